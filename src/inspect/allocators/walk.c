#include "inspect/allocators/walk.h"

#include <string.h>

#include "core/event.h"
#include "util/text.h"

enum {
	LINE_BYTES = 2048, /* It divides every page size. */
	LINE_COUNT = 4096,
};

struct mw_walk_line {
	uint64_t addr;
	uint8_t *bytes; /* Allocated on first use: most walks follow few links. */
};

void mw_walk_release(struct mw_heap_walk *walk)
{
	free(walk->damage);
	for (size_t i = 0; walk->lines && i < LINE_COUNT; i++)
		free(walk->lines[i].bytes);
	free(walk->lines);
}

bool mw_walk_go_on(struct mw_heap_walk *walk, uint64_t done, uint64_t total)
{
	if (!walk->is_interrupted &&
	    !mw_progress_go_on(walk->progress, "reading the heap", done, total))
		walk->is_interrupted = true;
	return !walk->is_interrupted;
}

void mw_walk_damage(struct mw_heap_walk *walk, uint64_t unwalked_bytes, const char *format, ...)
{
	va_list args;

	walk->layout->is_partial = true;
	walk->unwalked_bytes += unwalked_bytes;
	if (walk->damage)
		return;
	va_start(args, format);
	walk->damage = mw_vformat(format, args);
	va_end(args);
}

const struct mw_vma *mw_walk_vma(const struct mw_heap_walk *walk, uint64_t addr)
{
	const struct mw_maps *maps = &walk->dump->maps;
	size_t index = MW_FIRST_ABOVE(maps->vmas.items, maps->vmas.count, end, addr);

	return index < maps->vmas.count && maps->vmas.items[index].start <= addr
		       ? &maps->vmas.items[index]
		       : NULL;
}

bool mw_walk_is_mapped(const struct mw_heap_walk *walk, struct mw_range range)
{
	if (range.end <= range.start)
		return false;
	while (range.start < range.end) {
		const struct mw_vma *vma = mw_walk_vma(walk, range.start);

		if (!vma)
			return false;
		range.start = vma->end;
	}
	return true;
}

uint64_t mw_walk_readable_end(const struct mw_heap_walk *walk, struct mw_range range)
{
	const mw_ranges *missing = &walk->dump->missing;

	for (size_t i = 0; i < missing->count; i++)
		if (missing->items[i].end > range.start && missing->items[i].start < range.end)
			range.end = MW_MAX(range.start, missing->items[i].start);
	return range.end;
}

bool mw_vma_is_private_data(const struct mw_vma *vma)
{
	return (vma->flags & (MW_F_READ | MW_F_WRITE | MW_F_SHARED)) == (MW_F_READ | MW_F_WRITE);
}

bool mw_vma_may_be_heap(const struct mw_vma *vma)
{
	return mw_vma_is_private_data(vma) &&
	       (!*vma->name || !strcmp(vma->name, "[heap]") ||
		mw_text_starts(vma->name, "[anon:") || mw_text_starts(vma->name, "/anon_hugepage"));
}

static const struct mw_walk_line *line_at(struct mw_heap_walk *walk, uint64_t addr)
{
	if (!addr)
		return NULL;
	if (!walk->lines)
		walk->lines = mw_alloc(LINE_COUNT, sizeof(*walk->lines));

	struct mw_walk_line *line = &walk->lines[addr / LINE_BYTES % LINE_COUNT];

	if (line->addr == addr)
		return line;

	const struct mw_vma *vma = mw_walk_vma(walk, addr);

	if (!vma || !mw_vma_is_private_data(vma))
		return NULL;
	if (!line->bytes)
		line->bytes = mw_resize(NULL, LINE_BYTES, 1);
	line->addr = mw_memory_read(walk->dump->memory, addr, line->bytes, LINE_BYTES) ? addr : 0;
	return line->addr ? line : NULL;
}

bool mw_walk_peek(struct mw_heap_walk *walk, uint64_t addr, void *out, size_t len_bytes)
{
	for (size_t done = 0; done < len_bytes;) {
		size_t offset = (addr + done) % LINE_BYTES;
		size_t part = MW_MIN(len_bytes - done, LINE_BYTES - offset);
		const struct mw_walk_line *line = line_at(walk, addr + done - offset);

		if (!line)
			return false;
		memcpy((uint8_t *)out + done, line->bytes + offset, part);
		done += part;
	}
	return true;
}

uint64_t mw_walk_word(struct mw_heap_walk *walk, uint64_t addr)
{
	uint64_t word = 0;

	return mw_walk_peek(walk, addr, &word, sizeof(word)) ? word : 0;
}

uint64_t mw_runs_overlap(const mw_ranges *runs, struct mw_range range)
{
	uint64_t bytes = 0;

	if (range.end <= range.start)
		return 0;
	for (size_t i = MW_FIRST_ABOVE(runs->items, runs->count, end, range.start);
	     i < runs->count && runs->items[i].start < range.end; i++)
		bytes += MW_MIN(runs->items[i].end, range.end) -
			 MW_MAX(runs->items[i].start, range.start);
	return bytes;
}

static int by_address(const void *left, const void *right)
{
	uint64_t one = *(const uint64_t *)left;
	uint64_t other = *(const uint64_t *)right;

	return (one > other) - (one < other);
}

void mw_sort_by_address(void *items, size_t count, size_t item_bytes)
{
	for (size_t i = 1; i < count; i++)
		if (by_address((char *)items + (i - 1) * item_bytes,
			       (char *)items + i * item_bytes) > 0) {
			qsort(items, count, item_bytes, by_address);
			return;
		}
}
