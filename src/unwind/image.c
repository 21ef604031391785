#include "unwind/image.h"

#include <string.h>

#include "unwind/state.h"

struct mw_image *mw_image_new(struct mw_modules *modules, pid_t pid)
{
	struct mw_image *image = mw_alloc(1, sizeof(*image));

	image->modules = modules;
	image->pid = pid;
	image->stack_bytes = modules->stack_bytes;
	return image;
}

struct mw_image *mw_image_fork(const struct mw_image *parent, pid_t pid)
{
	struct mw_image *image = mw_image_new(parent->modules, pid);

	for (size_t i = 0; i < parent->ranges.count; i++)
		MW_VEC_PUSH(&image->ranges, parent->ranges.items[i]);
	for (size_t i = 0; i < parent->used.count; i++) {
		struct mw_used_module used = parent->used.items[i];

		if (used.module == parent->generated)
			continue;
		mw_module_pool_use(image->modules->pool, used.module);
		MW_VEC_PUSH(&image->used, (struct mw_used_module){ used.module, true });
	}
	for (size_t i = 0; parent->runtimes.count && i < image->ranges.count; i++)
		mw_scripts_add(image, &image->ranges.items[i].code);
	return image;
}

struct mw_modules *mw_image_modules(const struct mw_image *image)
{
	return image->modules;
}

void mw_image_free(struct mw_image *image)
{
	if (!image)
		return;
	if (image->modules->busiest == image)
		image->modules->busiest = NULL;
	mw_scripts_release(image);
	mw_stacks_release_frames(image->modules->feed->stacks, &image->script_frames);
	mw_image_drop_modules(image, true);
	MW_VEC_FREE(&image->used);
	MW_VEC_FREE(&image->ranges);
	mw_map_clear(&image->pc_infos);
	free(image);
}

static uint64_t end_of(const struct mw_mapped_code *range)
{
	return range->code.addr + range->code.len_bytes;
}

static size_t first_ending_after(const struct mw_image *image, uint64_t addr)
{
	size_t next = MW_FIRST_ABOVE(image->ranges.items, image->ranges.count, code.addr, addr);

	return next && end_of(&image->ranges.items[next - 1]) > addr ? next - 1 : next;
}

/* Puts `count` ranges in the place of those in [first, last). */
static void replace(struct mw_image *image, size_t first, size_t last,
		    const struct mw_mapped_code *ranges, size_t count)
{
	size_t after = image->ranges.count - last;

	image->ranges.count = first + count + after;
	MW_VEC_RESERVE(&image->ranges, image->ranges.count);
	memmove(image->ranges.items + first + count, image->ranges.items + last,
		after * sizeof(*ranges));
	memcpy(image->ranges.items + first, ranges, count * sizeof(*ranges));
}

/* Sets *had_file if some of it was no generated code. */
static bool cut_out(struct mw_image *image, uint64_t addr, uint64_t len_bytes, bool *had_file)
{
	const struct mw_mapped_code *ranges = image->ranges.items;
	uint64_t end = addr + MW_MIN(len_bytes, UINT64_MAX - addr);
	size_t first = first_ending_after(image, addr);
	size_t last = first;
	struct mw_mapped_code kept[2];
	size_t kept_count = 0;

	for (; len_bytes && last < image->ranges.count && ranges[last].code.addr < end; last++)
		*had_file |= ranges[last].code.module || ranges[last].agent;
	if (last == first)
		return false;
	if (ranges[first].code.addr < addr) {
		kept[kept_count] = ranges[first];
		kept[kept_count++].code.len_bytes = addr - ranges[first].code.addr;
	}
	if (end_of(&ranges[last - 1]) > end) {
		kept[kept_count] = ranges[last - 1];
		kept[kept_count].code.addr = end;
		kept[kept_count++].code.len_bytes = end_of(&ranges[last - 1]) - end;
	}
	replace(image, first, last, kept, kept_count);
	return true;
}

/* Runtimes flip the protection of generated code all the time; its pc infos stay. */
static void forget_unmapped_files(struct mw_image *image)
{
	mw_map_clear(&image->pc_infos);
	mw_scripts_prune(image);
	mw_image_drop_modules(image, false);
}

bool mw_image_unmap(struct mw_image *image, uint64_t addr, uint64_t len_bytes)
{
	bool had_file = false;
	bool had_code = cut_out(image, addr, len_bytes, &had_file);

	if (had_file)
		forget_unmapped_files(image);
	return had_code;
}

static void insert(struct mw_image *image, const struct mw_mapped_code *range)
{
	bool had_file = false;

	if (image->generated && (range->code.module || range->agent))
		mw_map_clear(&image->pc_infos);
	cut_out(image, range->code.addr, range->code.len_bytes, &had_file);

	size_t index = first_ending_after(image, range->code.addr);

	replace(image, index, index, range, 1);
	if (had_file)
		forget_unmapped_files(image);
}

void mw_image_map_agent(struct mw_image *image, uint64_t addr, uint64_t len_bytes, const void *elf,
			size_t elf_bytes)
{
	const struct mw_mapped_code range = { .code = { addr, len_bytes, addr, NULL },
					      .agent = mw_module_cache_agent(image->modules->cache,
									     elf, elf_bytes) };

	insert(image, &range);
}

static bool is_known(const struct mw_image *image, const struct mw_code_range *range)
{
	const struct mw_code *code = mw_image_code_at(image, range->addr);
	const struct mw_mapped_code *known = (const struct mw_mapped_code *)code;

	if (known && known->agent && range->fd < 0)
		return true;
	if (!known || end_of(known) < range->addr + range->len_bytes || range->fd >= 0)
		return false;
	if (!range->path)
		return !code->module;
	if (code->module && !mw_image_reads_module(image, code->module))
		return false;
	return range->inode && known->inode == range->inode &&
	       known->file_start == range->addr - range->file_offset;
}

void mw_image_map(struct mw_image *image, pid_t tid, const struct mw_code_range *range)
{
	if (!range->len_bytes || is_known(image, range))
		return;

	struct mw_mapped_code added = {
		.code = { .addr = range->addr, .len_bytes = range->len_bytes },
		.file_start = range->addr - range->file_offset,
	};

	if (range->path)
		added.code.module =
			mw_module_cache_find(image->modules->cache, tid, range, &added.inode);
	if (added.code.module) {
		mw_image_add_module(image, added.code.module);
		added.code.bias = mw_module_bias(added.code.module, range);
	}
	insert(image, &added);
	mw_scripts_add(image, &added.code);
}

size_t mw_image_code_count(const struct mw_image *image)
{
	return image->ranges.count;
}

const struct mw_code *mw_image_code(const struct mw_image *image, size_t index)
{
	return &image->ranges.items[index].code;
}

const struct mw_code *mw_image_code_at(const struct mw_image *image, uint64_t addr)
{
	size_t index = first_ending_after(image, addr);

	if (index == image->ranges.count || image->ranges.items[index].code.addr > addr)
		return NULL;
	return mw_image_code(image, index);
}

struct mw_module *mw_image_find_module(const struct mw_image *image, ino_t inode,
				       uint64_t len_bytes)
{
	for (size_t i = 0; inode && i < image->ranges.count; i++)
		if (image->ranges.items[i].inode == inode &&
		    image->ranges.items[i].code.len_bytes == len_bytes)
			return image->ranges.items[i].code.module;
	return NULL;
}

static struct mw_module *module_of(struct mw_image *image, const struct mw_mapped_code *range)
{
	if (range->code.module || range->agent)
		return range->agent ? range->agent : range->code.module;
	if (!image->generated) {
		image->generated = mw_module_cache_add_generated(image->modules->cache, image->pid);
		mw_image_add_module(image, image->generated);
	}
	image->generated_pc_count++;
	return image->generated;
}

struct mw_pc_info *mw_image_learn_pc(struct mw_image *image, uint64_t pc)
{
	const struct mw_code *code = mw_image_code_at(image, pc);
	struct mw_modules *modules = image->modules;

	if (!code)
		return NULL;

	struct mw_module *module = module_of(image, (const struct mw_mapped_code *)code);
	struct mw_pc_info *info = mw_pc_info_of(module, modules->feed->stacks, pc - code->bias);

	if (!info)
		return NULL;
	mw_module_cache_warn(modules->cache, module, image->pid);
	mw_map_put(&image->pc_infos, pc)->pointer = info;
	return info;
}
