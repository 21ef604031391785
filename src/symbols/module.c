#include "symbols/module.h"

#include "symbols/state.h"

#define MOST_COPIED_BYTES (128 << 10)

struct mw_module *mw_module_new(const char *path)
{
	struct mw_module *module = mw_alloc(1, sizeof(*module));
	pthread_mutexattr_t kind;

	/* Running out of memory may leave it locked, and the same thread then writes the report. */
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&module->names.lock, &kind);
	pthread_mutexattr_destroy(&kind);
	module->path = path ? mw_strdup(path) : NULL;
	return module;
}

static void free_values(struct mw_map *map)
{
	MW_MAP_FOREACH (slot, map)
		free(slot->pointer);
	mw_map_clear(map);
}

void mw_module_free(struct mw_module *module, struct mw_stacks *stacks)
{
	mw_module_close(module, stacks);
	free_values(&module->names.texts);
	free_values(&module->names.saved);
	pthread_mutex_destroy(&module->names.lock);
	mw_map_clear(&module->frames);
	free(module->path);
	free(module);
}

void mw_module_open(struct mw_module *module, Elf *const elves[2], pid_t tid)
{
	pthread_mutex_lock(&module->names.lock);
	module->state = MW_MODULE_OPEN;
	module->fingerprint = mw_elf_fingerprint(elves[0]);
	module->view = (struct mw_elf_view){ .elf = elves[0], .path = module->path, .pid = tid };
	module->names.view =
		(struct mw_elf_view){ .elf = elves[1], .path = module->path, .pid = tid };
	pthread_mutex_unlock(&module->names.lock);
}

static bool maps_file(const struct mw_module *module)
{
	return !module->recovered && !module->is_copied;
}

static void release_view(const struct mw_module *module, struct mw_elf_view *view)
{
	if (maps_file(module))
		mw_elf_release_file(view->elf);
	mw_elf_view_release_debug_files(view);
}

void mw_module_release(struct mw_module *module, const struct mw_runtime_names *runtime, pid_t tid)
{
	pthread_mutex_lock(&module->names.lock);
	if (tid)
		module->names.view.pid = tid;
	mw_module_save_names(module, runtime);
	release_view(module, &module->view);
	release_view(module, &module->names.view);
	module->state = MW_MODULE_RELEASED;
	pthread_mutex_unlock(&module->names.lock);
}

/* A script may run a small program thousands of times, and wait for each release. */
static bool is_worth_a_copy(const struct mw_module *module)
{
	return mw_elf_bytes(module->view.elf).len <= MOST_COPIED_BYTES;
}

static bool regain_view(const struct mw_module *module, struct mw_elf_view *view, int fd, pid_t tid)
{
	view->pid = tid;
	if (maps_file(module) && view->elf &&
	    !(is_worth_a_copy(module) ? mw_elf_copy_file(view->elf, fd)
				      : mw_elf_regain_file(view->elf, fd)))
		return false;
	return mw_elf_view_regain_debug_files(view);
}

bool mw_module_regain(struct mw_module *module, int fd, pid_t tid)
{
	pthread_mutex_lock(&module->names.lock);
	if (regain_view(module, &module->view, fd, tid) &&
	    regain_view(module, &module->names.view, fd, tid) &&
	    (!module->view.elf || mw_elf_fingerprint(module->view.elf) == module->fingerprint)) {
		module->state = MW_MODULE_OPEN;
		module->is_copied = is_worth_a_copy(module);
	} else {
		release_view(module, &module->view);
		release_view(module, &module->names.view);
	}
	pthread_mutex_unlock(&module->names.lock);
	return module->state == MW_MODULE_OPEN;
}

void mw_module_reopen(struct mw_module *module)
{
	MW_CLOSED int fd = module->state == MW_MODULE_RELEASED
				   ? mw_file_open_version(module->path, module->version)
				   : -1;

	if (fd >= 0)
		mw_module_regain(module, fd, 0);
}

static void close_names(struct mw_name_state *names)
{
	free(names->runtime_table);
	mw_lines_free(names->lines);
	MW_VEC_FREE(&names->symbols);
	mw_elf_view_close(&names->view);
	names->runtime_table = NULL;
	names->lines = NULL;
	names->indexed = false;
}

void mw_module_close(struct mw_module *module, struct mw_stacks *stacks)
{
	mw_module_drop_notes(module, stacks);
	MW_VEC_FREE(&module->unsaved);
	MW_VEC_FREE(&module->data.symbols);
	MW_VEC_FREE(&module->data.by_addr);
	MW_VEC_FREE(&module->data.by_tls_offset);
	module->data.is_built = false;
	mw_elf_view_close(&module->view);

	pthread_mutex_lock(&module->names.lock);
	close_names(&module->names);
	mw_perfmap_free(module->perfmap);
	free(module->recovered);
	module->perfmap = NULL;
	module->recovered = NULL;
	module->is_copied = false;
	module->state = MW_MODULE_CLOSED;
	pthread_mutex_unlock(&module->names.lock);
}

void mw_module_keep(struct mw_module *module)
{
	module->users++;
}

void *mw_module_find_note(const struct mw_module *module, const struct mw_note_kind *kind)
{
	return mw_map_pointer(&module->notes, (uintptr_t)kind);
}

void *mw_module_note(struct mw_module *module, const struct mw_note_kind *kind)
{
	const struct mw_map_slot *known = mw_map_find(&module->notes, (uintptr_t)kind);

	if (known)
		return known->pointer;

	void *note = kind->make(module);

	mw_map_put(&module->notes, (uintptr_t)kind)->pointer = note;
	return note;
}

void mw_module_drop_notes(struct mw_module *module, struct mw_stacks *stacks)
{
	MW_MAP_FOREACH (slot, &module->notes) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is its address. */
		const struct mw_note_kind *kind = (const struct mw_note_kind *)(uintptr_t)slot->key;

		if (kind->destroy)
			kind->destroy(slot->pointer);
	}
	mw_map_clear(&module->notes);
	mw_stacks_release_frames(stacks, &module->holds);
}

uint64_t mw_module_bias(const struct mw_module *module, const struct mw_code_range *range)
{
	uint64_t bias = range->addr - range->file_offset;
	uint64_t shift = 0;
	GElf_Phdr load;

	/* Segments may share a page of the file, and then it is the code that was meant. */
	for (size_t i = 0; mw_elf_next_segment(module->view.elf, PT_LOAD, &i, &load);) {
		if (load.p_offset >= range->file_offset + range->len_bytes ||
		    load.p_offset + load.p_filesz <= range->file_offset)
			continue;
		shift = load.p_vaddr - load.p_offset;
		if (load.p_flags & PF_X)
			break;
	}
	return bias - shift;
}

static void find_extent(struct mw_module *module)
{
	GElf_Phdr load;

	module->start_addr = UINT64_MAX;
	for (size_t i = 0; mw_elf_next_segment(module->view.elf, PT_LOAD, &i, &load);) {
		module->start_addr = MW_MIN(module->start_addr, load.p_vaddr);
		module->end_addr = MW_MAX(module->end_addr, load.p_vaddr + load.p_memsz);
	}
}

bool mw_module_spans(struct mw_module *module, uint64_t addr)
{
	if (!module->start_addr && !module->end_addr)
		find_extent(module);
	return addr >= module->start_addr && addr < module->end_addr;
}

bool mw_module_is_released(const struct mw_module *module)
{
	return module->state != MW_MODULE_OPEN;
}

bool mw_module_intact(const struct mw_module *module)
{
	return mw_view_intact(module, &module->view);
}

mw_frame_id mw_module_frame(struct mw_module *module, struct mw_stacks *stacks, uint64_t addr)
{
	if (!module->path && !module->perfmap)
		return 0;

	const struct mw_frame frame = { .module = mw_stacks_add_transient_string(stacks,
										 module->path),
					.has_offset = true,
					.offset = addr,
					.code = module };

	if (!mw_map_find(&module->frames, addr)) {
		mw_map_put(&module->frames, addr);
		MW_VEC_PUSH(&module->unsaved, addr);
	}
	return mw_stacks_hold_frame(stacks, &module->holds, &frame);
}

void mw_module_forget_frame(struct mw_module *module, uint64_t addr)
{
	size_t kept = 0;

	mw_map_remove(&module->frames, addr);
	free(mw_map_pointer(&module->names.saved, addr));
	mw_map_remove(&module->names.saved, addr);

	/* A process that goes on generating code saves no names until it ends. */
	if (module->unsaved.count <= 2 * module->frames.count)
		return;
	for (size_t i = 0; i < module->unsaved.count; i++)
		if (mw_map_find(&module->frames, module->unsaved.items[i]))
			module->unsaved.items[kept++] = module->unsaved.items[i];
	module->unsaved.count = kept;
}

struct mw_elf_view *mw_module_view(struct mw_module *module)
{
	return &module->view;
}

const char *mw_module_path(const struct mw_module *module)
{
	return module->path;
}

Elf *mw_module_elf(struct mw_module *module)
{
	return module->view.elf;
}

Dwarf *mw_module_dwarf(struct mw_module *module)
{
	return mw_elf_view_dwarf(&module->view);
}

bool mw_module_functions(struct mw_module *module, mw_elf_symbol_visitor *visit, void *context)
{
	return mw_symbols_visit(&module->view, visit, context);
}
