#include "heap/usable.h"

#include <string.h>

#include "core/metric.h"
#include "heap/allocator_table.h"
#include "inject/agent_file.h"
#include "inject/functions.h"
#include "util/text.h"

#define USABLE_SIZE "malloc_usable_size"

struct search {
	struct mw_usable *usable;
	struct mw_functions *functions;
	bool has_jemalloc;
};

static uint64_t addr_of(struct mw_functions *functions, const char *prefix, const char *name)
{
	MW_FREED char *whole = mw_format("%s%s", prefix, name);
	const struct mw_elf_symbol *function = mw_functions_find(functions, whole);

	return function && !function->indirect ? function->addr : 0;
}

static uint64_t member_addr(struct mw_functions *functions, const char *prefix,
			    const struct mw_allocator_function *kind)
{
	if (kind->family == MW_FAMILY_PREFIXED)
		return addr_of(functions, prefix, kind->name);
	if (kind->family == MW_FAMILY_OPERATOR ? *prefix
					       : !*prefix || !mw_text_starts(kind->name, prefix))
		return 0;
	return addr_of(functions, "", kind->name);
}

/* A file may hold two allocators, and each can measure only its own blocks. */
static void add_family(struct search *search, const char *prefix, const char *name)
{
	const uint64_t usable_size = addr_of(search->functions, prefix, name);

	search->has_jemalloc |= addr_of(search->functions, prefix, "mallocx") != 0;
	for (const struct mw_allocator_function *kind = mw_allocator_functions;
	     usable_size && kind->name; kind++) {
		const uint64_t addr = member_addr(search->functions, prefix, kind);

		if (addr)
			mw_map_put(&search->usable->functions, addr)->number = usable_size;
	}
}

static void add_renamed(void *context, const struct mw_elf_symbol *function, const char *name)
{
	(void)name;
	if (!mw_text_ends(function->name, USABLE_SIZE))
		return;

	MW_FREED char *prefix = mw_format(
		"%.*s", (int)(strlen(function->name) - strlen(USABLE_SIZE)), function->name);

	add_family(context, prefix, USABLE_SIZE);
}

/*
 * glibc frees other threads' storage from an ending thread, after its destructors. jemalloc's free
 * allows for that, but its malloc_usable_size would set the thread up, never to be taken down.
 */
static void find_late_caller(struct mw_usable *usable, struct mw_functions *functions)
{
	const struct mw_image *image = usable->injection->target->image;
	const struct mw_elf_symbol *linked_in = mw_functions_find(functions, "_dl_deallocate_tls");

	if (linked_in) {
		usable->late_addr = linked_in->addr + usable->code->bias;
		usable->late_bytes = linked_in->len_bytes;
		return;
	}
	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);
		const char *path = code->module ? mw_module_path(code->module) : "";

		if (strstr(path, "/ld-linux") || strstr(path, "/ld-2.")) {
			usable->late_addr = code->addr;
			usable->late_bytes = code->len_bytes;
		}
	}
}

static void read_module(struct mw_usable *usable)
{
	MW_SCOPED(mw_functions) functions = mw_functions_new(usable->code->module);
	struct search search = { usable, functions, false };

	for (const char *const *prefix = mw_allocator_prefixes; *prefix; prefix++)
		add_family(&search, *prefix, USABLE_SIZE);
	add_family(&search, "tc_", "malloc_size");
	add_family(&search, "mi_", "usable_size");
	mw_functions_match(functions, "*" USABLE_SIZE, add_renamed, &search);
	usable->is_read = true;
	if (search.has_jemalloc)
		find_late_caller(usable, functions);
}

static bool has_entry(const struct mw_usable *usable, const struct mw_hook *hook, const char *name)
{
	return hook->entry == usable->injection->agent_addr + mw_agent_symbol(name);
}

/* The quick entries for sampling never see the block. */
static void edit(struct mw_hook_editor *editor, struct mw_hook *hook)
{
	struct mw_usable *usable = (struct mw_usable *)editor;
	struct mw_sized_hook data = { 0 };

	if (!usable->is_read)
		read_module(usable);

	const struct mw_map_slot *found =
		mw_map_find(&usable->functions, hook->addr - usable->code->bias);

	/* Of an allocator that we do not know, the function may be a stub or may need a lock. */
	if (!found || hook->style != MW_HOOK_ARGUMENTS) {
		usable->misses_some = true;
		return;
	}
	memcpy(&data.hook, hook->data, sizeof(data.hook));
	data.hook.op |= MW_HOOK_SIZED;
	data.usable_size = found->number + usable->code->bias;
	data.late_addr = usable->late_addr;
	data.late_bytes = usable->late_bytes;
	memcpy(hook->data, &data, sizeof(data));
	hook->data_words = sizeof(data) / sizeof(uint64_t);
	hook->shortcut = MW_SHORTCUT_NONE;
	if (has_entry(usable, hook, "mw_enter_malloc") ||
	    has_entry(usable, hook, "mw_enter_sampled_malloc"))
		hook->entry = mw_injection_symbol(usable->injection, "mw_enter_alloc");
	if (has_entry(usable, hook, "mw_enter_sampled_realloc"))
		hook->entry = mw_injection_symbol(usable->injection, "mw_enter_realloc");
	if (has_entry(usable, hook, "mw_enter_free") ||
	    has_entry(usable, hook, "mw_enter_sampled_free"))
		hook->entry = mw_injection_symbol(usable->injection, "mw_enter_sized_free");
}

void mw_usable_begin(struct mw_usable *usable, struct mw_injection *injection,
		     const struct mw_code *code)
{
	*usable = (struct mw_usable){ .editor = { edit }, .injection = injection, .code = code };
	injection->editor = &usable->editor;
}

bool mw_usable_end(struct mw_usable *usable)
{
	usable->injection->editor = NULL;
	mw_map_clear(&usable->functions);
	return !usable->misses_some;
}
