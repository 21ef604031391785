/* A core leaves out code and constants. They come from the files, if those are the same builds. */
#include "inspect/dump/core.h"
#include "symbols/file.h"
#include "util/text.h"

#define DELETED_MARK " (deleted)"
#define MAX_NAMED_FILES 4

/* The first page of a file of code, as the core has it. */
struct head {
	Elf64_Ehdr *bytes;
	Elf *elf; /* NULL if it is not there, or is no ELF header. */
	bool is_held;
};

static struct head read_head(const struct mw_dump *dump, const struct mw_core_file *file)
{
	struct head head = { .bytes = mw_alloc(dump->page_bytes, 1) };

	head.is_held = file->head_addr &&
		       mw_memory_read(dump->memory, file->head_addr, head.bytes, dump->page_bytes);
	if (head.is_held && !memcmp(head.bytes, ELFMAG, SELFMAG) &&
	    head.bytes->e_ident[EI_CLASS] == ELFCLASS64) {
		/* The section headers were never loaded. */
		head.bytes->e_shoff = head.bytes->e_shnum = head.bytes->e_shstrndx = 0;
		head.elf = elf_memory((char *)head.bytes, dump->page_bytes);
	}
	return head;
}

static bool has_same_segments(Elf *one, Elf *other)
{
	GElf_Phdr ours;
	GElf_Phdr theirs;
	size_t at = 0;

	for (size_t i = 0; mw_elf_next_segment(one, PT_LOAD, &i, &ours);)
		if (!mw_elf_next_segment(other, PT_LOAD, &at, &theirs) ||
		    memcmp(&ours, &theirs, sizeof(ours)) != 0)
			return false;
	return at != 0;
}

static bool is_same_build(const struct mw_core_source *core, Elf *head, Elf *elf,
			  const struct stat *status)
{
	/* With nothing to compare, it must not have been touched since. */
	if (!head)
		return status->st_ctim.tv_sec <= core->status.st_mtim.tv_sec;

	struct mw_bytes wanted = mw_elf_build_id(head);
	struct mw_bytes found = mw_elf_build_id(elf);

	/* A separate debug file has the same build id, but not the same segments. */
	return has_same_segments(head, elf) &&
	       (!wanted.len ||
		(wanted.len == found.len && !memcmp(wanted.data, found.data, found.len)));
}

static void try_path(const struct mw_core_source *core, struct mw_core_file *file, Elf *head,
		     const char *path)
{
	struct stat status;
	Elf *elf = file->elf || stat(path, &status) != 0 ? NULL : mw_elf_open(path);

	if (!elf)
		return;
	if (is_same_build(core, head, elf, &status)) {
		file->elf = elf;
		file->found_path = mw_strdup(path);
		file->inode = status.st_ino;
	} else {
		file->trouble = head ? "another build" : "newer than the core";
		mw_elf_close(elf);
	}
}

static void look_for(const struct mw_core_source *core, struct mw_core_file *file, Elf *head,
		     const char *core_path)
{
	MW_FREED char *path = mw_strdup(file->path);

	if (mw_text_ends(path, DELETED_MARK))
		path[strlen(path) - strlen(DELETED_MARK)] = '\0';

	MW_FREED char *beside = mw_format("%.*s%s", (int)(mw_text_basename(core_path) - core_path),
					  core_path, mw_text_basename(path));

	file->trouble = "missing";
	try_path(core, file, head, path);
	try_path(core, file, head, beside);
}

/* Of a mapping that gcore has left out, and so one that was never written to. */
static uint32_t flags_by_segments(Elf *elf, const struct mw_core_segment *segment)
{
	const uint64_t end = segment->file_offset + (segment->end - segment->start);
	GElf_Phdr load;

	for (size_t i = 0; mw_elf_next_segment(elf, PT_LOAD, &i, &load);)
		if (load.p_flags & PF_X && load.p_offset >= segment->file_offset &&
		    load.p_offset + load.p_filesz <= end)
			return MW_F_READ | MW_F_EXEC;
	return MW_F_READ;
}

void mw_core_find_files(struct mw_dump *dump, const char *core_path)
{
	struct mw_core_source *core = mw_core_source_of(dump);
	MW_FREED struct head *heads = mw_alloc(core->files.count + 1, sizeof(*heads));

	if (!core->files.items)
		return;
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < core->segments.count; i++) {
		const struct mw_core_segment *segment = &core->segments.items[i];
		struct mw_core_file *file = mw_core_file_of(core, segment);

		if (file && !segment->file_offset && !file->head_addr)
			file->head_addr = segment->start;
		if (file && segment->flags & MW_F_EXEC && !(segment->flags & MW_F_SHARED))
			file->is_code = true;
	}
	for (size_t i = 0; i < core->files.count; i++) {
		struct mw_core_file *file = &core->files.items[i];

		heads[i] = read_head(dump, file);
		file->is_code = heads[i].elf || (file->is_code && !heads[i].is_held);
		if (file->is_code)
			look_for(core, file, heads[i].elf, core_path);
		if (!heads[i].elf) {
			free(heads[i].bytes);
			heads[i].bytes = NULL;
		}
	}
	for (size_t i = 0; i < core->segments.count; i++) {
		struct mw_core_segment *segment = &core->segments.items[i];

		if (segment->file && !segment->flags && !segment->offset)
			segment->flags = flags_by_segments(heads[segment->file - 1].elf, segment);
	}
	for (size_t i = 0; i < core->files.count; i++) {
		elf_end(heads[i].elf);
		free(heads[i].bytes);
	}
}

void mw_core_map_code(struct mw_dump *dump, struct mw_modules *modules)
{
	const struct mw_core_source *core = mw_core_source_of(dump);

	/* Its id may be another process's by now. */
	dump->image = mw_image_new(modules, 0);
	for (size_t i = 0; i < core->segments.count; i++) {
		const struct mw_core_segment *segment = &core->segments.items[i];
		const struct mw_core_file *file = mw_core_file_of(core, segment);
		struct mw_code_range range = { .addr = segment->start,
					       .len_bytes = segment->end - segment->start,
					       .file_offset = segment->file_offset,
					       .fd = -1,
					       .core = &dump->memory };

		if (file && file->is_code) {
			range.path = file->elf ? file->found_path : file->path;
			range.inode = file->inode;
		} else if (segment->start == core->vdso_addr) {
			range.path = "[vdso]";
		}
		if (segment->flags & MW_F_EXEC)
			mw_image_map(dump->image, 0, &range);
	}
}

void mw_core_warn_of_files(const struct mw_feed *feed, const struct mw_dump *dump)
{
	const struct mw_core_source *core = mw_core_source_of(dump);
	char *list = mw_strdup("");
	size_t count = 0;

	for (size_t i = 0; i < core->files.count; i++) {
		const struct mw_core_file *file = &core->files.items[i];

		if (!file->is_code || file->elf || ++count > MAX_NAMED_FILES)
			continue;

		char *longer = mw_format("%s%s%s is %s", list, count > 1 ? ", " : "", file->path,
					 file->trouble);

		free(list);
		list = longer;
	}

	MW_FREED char *others =
		count > MAX_NAMED_FILES
			? mw_format(", and %zu more files are not at hand", count - MAX_NAMED_FILES)
			: mw_strdup("");

	if (count)
		mw_feed_warn(
			feed, dump->pid, MW_WARN_CORE_FILES,
			"Some types, variables and frames have no name: %s%s. Copy the builds that the process ran into the core's folder.",
			list, others);
	free(list);
}
