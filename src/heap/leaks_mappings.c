#include "heap/leaks_mappings.h"

#include <string.h>

#include "core/core.h"
#include "symbols/file.h"
#include "unwind/code.h"
#include "util/text.h"

struct finder {
	const struct mw_leak_scan *scan;
	struct mw_map functions; /* The mw_spans of each module met so far. */
	struct mw_map mappers;   /* By frame. */
};

static bool has_name(Elf *elf, const char *table, const char *name)
{
	Elf_Scn *section = mw_elf_section(elf, table);
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf && memmem(data->d_buf, data->d_size, name, strlen(name));
}

/* The agent does not see mi_heap_malloc and its kin. */
static bool may_use_own_heaps(const struct mw_image *image)
{
	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		struct mw_module *module = mw_image_code(image, i)->module;

		if (module && mw_module_intact(module) &&
		    !mw_text_starts(mw_text_basename(mw_module_path(module)), "libmimalloc") &&
		    (has_name(mw_module_elf(module), ".dynstr", "mi_heap_") ||
		     has_name(mw_module_elf(module), ".strtab", "mi_heap_")))
			return true;
	}
	return false;
}

/* tcmalloc puts functions of its own in the place of these, and the program calls those too. */
static bool is_wrapper(struct finder *finder, const struct mw_frame *frame)
{
	struct mw_module *module = (struct mw_module *)frame->code;

	if (!module || !frame->module || frame->language || !mw_module_intact(module))
		return true;

	struct mw_map_slot *slot = mw_map_put(&finder->functions, (uintptr_t)module);

	if (!slot->pointer) {
		slot->pointer = mw_alloc(1, sizeof(mw_spans));
		mw_symbols_index(mw_module_view(module), slot->pointer);
	}

	const struct mw_span *function = mw_spans_find(slot->pointer, frame->offset);

	return function &&
	       (strstr(function->name, "mmap") || strstr(function->name, "remap") ||
		mw_text_ends(function->name, "brk") || !strcmp(function->name, "syscall"));
}

/* The code that asked for the memory; 0 if the stack does not tell. */
static mw_frame_id mapper_of(struct finder *finder, const struct mw_region *region)
{
	const struct mw_stacks *stacks = finder->scan->feed->stacks;
	const struct mw_stack *stack = mw_stacks_get(stacks, region->stack);

	for (uint32_t i = 1; i < stack->depth; i++)
		if (!is_wrapper(finder, mw_stacks_frame(stacks, stack->frames[i])))
			return stack->frames[i];
	return 0;
}

/* The lowest region that ends above addr. */
static bool next_region(const struct mw_leak_scan *scan, uint64_t addr, struct mw_region *region)
{
	return mw_core_region(scan->feed->core, scan->dump->pid, addr, region);
}

static bool is_anonymous(const struct mw_leak_scan *scan, const struct mw_region *region)
{
	const struct mw_vma *vmas = scan->dump->maps.vmas.items;
	const size_t next = MW_FIRST_ABOVE(vmas, scan->dump->maps.vmas.count, start, region->start);

	return next && !vmas[next - 1].inode && !mw_stacks_label(scan->feed->stacks, region->stack);
}

static void release(struct finder *finder)
{
	MW_MAP_FOREACH (slot, &finder->functions) {
		MW_VEC_FREE((mw_spans *)slot->pointer);
		free(slot->pointer);
	}
	mw_map_clear(&finder->functions);
	mw_map_clear(&finder->mappers);
}

bool mw_leak_mappings_find(const struct mw_leak_scan *scan, const mw_ranges *blocks,
			   mw_ranges *mappings)
{
	struct finder finder = { .scan = scan };
	struct mw_region region = { 0 };

	if (blocks->count && may_use_own_heaps(scan->dump->image))
		return false;
	for (size_t i = 0; i < blocks->count; i++) {
		const uint64_t addr = blocks->items[i].start;

		if (addr < region.end || !next_region(scan, addr, &region) || region.start > addr ||
		    !is_anonymous(scan, &region))
			continue;
		MW_VEC_PUSH(mappings, (struct mw_range){ region.start, region.end });
		/* Python maps the stack of its frames with the code that maps its arenas. */
		if (!scan->has_objects && mapper_of(&finder, &region))
			mw_map_put(&finder.mappers, mapper_of(&finder, &region));
	}
	for (uint64_t addr = 0; finder.mappers.count && next_region(scan, addr, &region);
	     addr = region.end)
		if (is_anonymous(scan, &region) &&
		    mw_map_find(&finder.mappers, mapper_of(&finder, &region)))
			MW_VEC_PUSH(mappings, (struct mw_range){ region.start, region.end });
	release(&finder);
	return true;
}
