/* Each thread's descriptor, its keys, and its block of each file's thread-local variables. */
#include <link.h>
#include <string.h>

#include "inspect/roots/state.h"
#include "symbols/data.h"
#include "symbols/file.h"
#include "target/pthreads.h"

#define MAX_LINK_MAPS 65536
#define MAX_DYNAMIC_ENTRIES 1024
#define MAX_MODULE_ID 4096

/* The files that have thread-local variables, by their module id less one. */
typedef MW_VEC(struct mw_root_file *) tls_files;

static struct mw_root_file *program_of(const struct mw_roots *roots)
{
	for (size_t i = 0; i < roots->files.count; i++)
		if (roots->files.items[i].is_program)
			return &roots->files.items[i];
	return NULL;
}

static uint64_t first_link_map(const struct mw_roots *roots, const struct mw_root_file *program)
{
	GElf_Phdr dynamic;
	size_t index = 0;

	if (!mw_elf_next_segment(mw_module_elf(program->module), PT_DYNAMIC, &index, &dynamic))
		return 0;
	for (uint64_t i = 0; i < MW_MIN(dynamic.p_memsz / sizeof(Elf64_Dyn), MAX_DYNAMIC_ENTRIES);
	     i++) {
		const uint64_t entry = program->bias + dynamic.p_vaddr + i * sizeof(Elf64_Dyn);

		if (mw_root_peek(roots, entry) == DT_DEBUG)
			return mw_root_peek(roots,
					    mw_root_peek(roots, entry + offsetof(Elf64_Dyn, d_un)) +
						    offsetof(struct r_debug, r_map));
	}
	return 0;
}

/* From 2.34 glibc tells debuggers where a link map has its module id: width, count, offset. */
static uint32_t module_id_offset(const struct mw_roots *roots)
{
	for (size_t i = 0; i < roots->files.count; i++) {
		const struct mw_root_file *file = &roots->files.items[i];
		const struct mw_elf_symbol *symbol =
			strstr(mw_module_path(file->module), "/libc.so.6")
				? mw_module_find_data(file->module,
						      "_thread_db_link_map_l_tls_modid")
				: NULL;
		uint32_t field[3];

		if (!symbol)
			continue;

		const struct mw_bytes bytes =
			mw_elf_loaded(mw_module_elf(file->module), symbol->addr);

		if (bytes.len >= sizeof(field))
			return ((const uint32_t *)memcpy(field, bytes.data, sizeof(field)))[2];
	}
	return 0;
}

/* Where it does not tell, ids follow the order of loading, which holds until a dlclose. */
static void find_files(const struct mw_roots *roots, tls_files *files)
{
	struct mw_root_file *program = program_of(roots);
	uint64_t map = program ? first_link_map(roots, program) : 0;
	const uint32_t id_offset = map ? module_id_offset(roots) : 0;

	if (!map && program && program->tls_bytes)
		MW_VEC_PUSH(files, program);
	for (size_t i = 0; map && i < MAX_LINK_MAPS; i++) {
		struct mw_root_file *file = mw_root_file_at(
			roots, mw_root_peek(roots, map + offsetof(struct link_map, l_ld)));
		const uint64_t id =
			id_offset ? mw_root_peek(roots, map + id_offset) : files->count + 1;

		if (file && file->tls_bytes && id && id <= MAX_MODULE_ID) {
			while (files->count < id)
				MW_VEC_PUSH(files, NULL);
			files->items[id - 1] = file;
		}
		map = mw_root_peek(roots, map + offsetof(struct link_map, l_next));
	}
}

/* The thread's vector of blocks. */
struct dtv {
	uint64_t addr, length, entry_bytes;
};

/*
 * On x86_64 the thread pointer leads to itself and then to the DTV. On aarch64 glibc has the DTV at
 * it, and musl just before it. musl's starts with its length, glibc's has it in the entry before.
 */
static struct dtv dtv_of(const struct mw_roots *roots, uint64_t pointer, bool is_glibc)
{
	const uint64_t word = MW_ROOT_WORD_BYTES;
	uint64_t at = is_glibc ? pointer : pointer - word;

	if (mw_root_peek(roots, pointer) == pointer)
		at = pointer + word;

	const uint64_t addr = mw_root_peek(roots, at);

	if (is_glibc)
		return (struct dtv){ addr, mw_root_peek(roots, addr - 2 * word), 2 * word };
	return (struct dtv){ addr, mw_root_peek(roots, addr), word };
}

static void add_blocks(struct mw_roots *roots, struct dtv dtv, const tls_files *files)
{
	for (size_t i = 0; i < MW_MIN(files->count, dtv.length); i++) {
		struct mw_root_file *file = files->items[i];
		const uint64_t start = mw_root_peek(roots, dtv.addr + (i + 1) * dtv.entry_bytes);
		const struct mw_vma *vma = mw_root_vma_at(roots, start);

		if (!file || !vma || file->tls_bytes > vma->end - start)
			continue;

		const struct mw_range block = { start, start + file->tls_bytes };

		mw_root_area_add(roots, (struct mw_root_area){ MW_AREA_TLS, block, .file = file });
		if (mw_root_is_excluded(roots, start))
			MW_VEC_PUSH(&roots->in_blocks, block);
	}
}

/* Returns whether the descriptor is glibc's. */
static bool add_descriptor(struct mw_roots *roots, uint64_t pointer)
{
	const struct mw_vma *vma = mw_root_vma_at(roots, pointer);
	uint64_t words[2 * (size_t)MW_PTHREAD_BYTES / sizeof(uint64_t)];

	if (!vma || pointer % sizeof(*words))
		return false;

	const struct mw_range around = { pointer - MW_MIN(pointer - vma->start, MW_PTHREAD_BYTES),
					 pointer + MW_MIN(vma->end - pointer, MW_PTHREAD_BYTES) };

	mw_dump_read(roots->dump, around, words);

	const uint64_t keys = mw_pthread_find_keys(words, around.start, around.end - around.start);
	struct mw_range descriptor = { pointer, around.end };

	if (keys && keys < pointer)
		descriptor = (struct mw_range){ around.start, pointer + sizeof(*words) };
	if (!mw_root_file_at(roots, pointer))
		mw_root_area_add(roots,
				 (struct mw_root_area){ MW_AREA_DESCRIPTOR, .range = descriptor });
	/* A static program's first descriptor is in the break, on the page where its heap begins.
	 */
	if (mw_root_is_excluded(roots, keys ? keys : pointer))
		MW_VEC_PUSH(&roots->in_blocks, descriptor);
	if (keys)
		mw_root_area_add(roots, (struct mw_root_area){
						MW_AREA_KEYS,
						.range = { keys, keys + MW_PTHREAD_KEYS_BYTES } });
	return keys != 0;
}

void mw_root_thread_locals_find(struct mw_roots *roots)
{
	tls_files files = { 0 };

	find_files(roots, &files);
	for (size_t i = 0; i < roots->dump->threads.count; i++) {
		const uint64_t pointer = roots->dump->threads.items[i].thread_pointer;

		if (pointer)
			add_blocks(roots, dtv_of(roots, pointer, add_descriptor(roots, pointer)),
				   &files);
	}
	MW_VEC_FREE(&files);
}
