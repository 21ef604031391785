#include "inspect/allocators/kinds.h"

#include <string.h>

#include "inspect/allocators/glibc/glibc.h"
#include "inspect/allocators/jemalloc/jemalloc.h"
#include "unwind/code.h"
#include "util/text.h"

/* Beside another malloc, glibc's has this much at most: the loader and libc may still call it. */
#define IDLE_BYTES (UINT64_C(1) << 20)

static const struct mw_allocator_kind glibc = { "glibc", .size = mw_glibc_size,
						.walk = mw_glibc_walk };

/* musl comes last: its programs may bring one of the others. */
static const struct mw_allocator_kind others[] = {
	{ "jemalloc", "libjemalloc", .marks = { "<jemalloc>: ", "dirty_decay_ms" },
	  mw_jemalloc_size, mw_jemalloc_walk },
	{ "tcmalloc", "libtcmalloc", .marks = { "TCMALLOC_", "MALLOC: " } },
	{ "mimalloc", "libmimalloc", .marks = { "mimalloc: warning: ", "mimalloc: error: " } },
	{ "musl", "ld-musl-", .marks = { "No error information", "Illegal byte sequence" } },
};

struct presence {
	const char *path; /* NULL if it is not there. */
	bool is_malloc;   /* Its file defines malloc itself. */
};

static struct mw_bytes constants_of(Elf *elf)
{
	Elf_Scn *section = mw_elf_section(elf, ".rodata");
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return mw_elf_bytes(elf);

	struct mw_bytes bytes = mw_elf_loaded(elf, header.sh_addr);

	return (struct mw_bytes){ bytes.data, MW_MIN(bytes.len, header.sh_size) };
}

static bool has_text(struct mw_bytes bytes, const char *text)
{
	return bytes.len && memmem(bytes.data, bytes.len, text, strlen(text));
}

static const struct mw_allocator_kind *kind_by_name(const char *path)
{
	for (size_t i = 0; i < MW_COUNT(others); i++)
		if (mw_text_starts(mw_text_basename(path), others[i].file_prefix))
			return &others[i];
	return NULL;
}

const struct mw_allocator_kind *mw_allocator_in(struct mw_module *module)
{
	const struct mw_allocator_kind *kind = kind_by_name(mw_module_path(module));
	Elf *elf = kind ? NULL : mw_module_elf(module);
	struct mw_bytes bytes = elf ? constants_of(elf) : (struct mw_bytes){ 0 };
	size_t count = 0;

	for (size_t i = 0; i < MW_COUNT(others); i++)
		if (has_text(bytes, others[i].marks[0]) && has_text(bytes, others[i].marks[1])) {
			kind = kind ? kind : &others[i];
			count++;
		}
	/* A file with the marks of all has a table like ours. */
	return count == MW_COUNT(others) ? NULL : kind;
}

static void note_malloc(void *is_malloc, const struct mw_elf_symbol *symbol)
{
	if (!strcmp(symbol->name, "malloc"))
		*(bool *)is_malloc = true;
}

static void find_others(const struct mw_heap_walk *walk, struct presence *found)
{
	const struct mw_dump *dump = walk->dump;
	const struct mw_module *last = NULL;

	/* A core names the libraries also where they are missing. */
	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_allocator_kind *kind = kind_by_name(dump->maps.vmas.items[i].name);

		if (kind)
			found[kind - others] =
				(struct presence){ dump->maps.vmas.items[i].name, true };
	}
	for (size_t i = 0; dump->image && i < mw_image_code_count(dump->image); i++) {
		const struct mw_code *code = mw_image_code(dump->image, i);
		const struct mw_vma *vma = mw_walk_vma(walk, code->addr);
		struct mw_module *module = vma ? code->module : NULL;
		const struct mw_allocator_kind *kind =
			module && module != last ? mw_allocator_in(module) : NULL;

		last = module;
		if (!kind || found[kind - others].is_malloc)
			continue;
		found[kind - others].path = vma->name;
		mw_module_functions(module, note_malloc, &found[kind - others].is_malloc);
	}
}

static bool has_glibc(const struct mw_dump *dump)
{
	for (size_t i = 0; i < dump->maps.vmas.count; i++)
		if (mw_glibc_is_library(dump->maps.vmas.items[i].name))
			return true;
	return false;
}

const struct mw_allocator_kind *mw_allocator_choose(struct mw_heap_walk *walk, const char **beside)
{
	struct presence found[MW_COUNT(others)] = { 0 };
	uint64_t glibc_bytes = glibc.size(walk);

	find_others(walk, found);
	*beside = NULL;
	for (size_t i = 0; i < MW_COUNT(others); i++) {
		const struct mw_allocator_kind *kind = &others[i];

		if (!found[i].path)
			continue;
		walk->path = found[i].path;
		if (!glibc_bytes || (found[i].is_malloc && glibc_bytes < IDLE_BYTES) ||
		    (kind->size && kind->size(walk) > glibc_bytes)) {
			*beside = glibc_bytes ? glibc.name : NULL;
			return kind;
		}
		*beside = *beside ? *beside : kind->name;
	}
	return glibc_bytes || has_glibc(walk->dump) ? &glibc : NULL;
}
