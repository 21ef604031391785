/*
 * The walkers of allocators, on a process that the input makes up. Its first byte says whether the
 * library is jemalloc. Then come writes: an offset, a word, and how often to write it, each time 16
 * bytes further on and 16 higher, which is what a row of empty bins looks like.
 */
#include <string.h>

#include "core/event.h"
#include "inspect/allocators/layout.h"
#include "inspect/dump/source.h"
#include "targets.h"

#define BASE (UINT64_C(1) << 30)
#define PART_BYTES (UINT64_C(256) << 10)
#define MEMORY_BYTES (UINT64_C(6) << 20)
#define FAKE_PAGE_BYTES UINT64_C(4096)
#define PAGE_COUNT (MEMORY_BYTES / FAKE_PAGE_BYTES)

struct fake_process {
	struct mw_dump_source source;
	uint8_t *pages[PAGE_COUNT];
};

static size_t read_some(const struct mw_memory_reader *reader, uint64_t addr, void *out,
			size_t len_bytes)
{
	const struct fake_process *process = (const struct fake_process *)reader;
	size_t done = 0;

	while (done < len_bytes && addr + done - BASE < MEMORY_BYTES) {
		const uint8_t *page = process->pages[(addr + done - BASE) / FAKE_PAGE_BYTES];
		size_t offset = (addr + done) % FAKE_PAGE_BYTES;
		size_t part = MW_MIN(len_bytes - done, FAKE_PAGE_BYTES - offset);

		if (page)
			memcpy((uint8_t *)out + done, page + offset, part);
		else
			memset((uint8_t *)out + done, 0, part);
		done += part;
	}
	return done;
}

static void fill(struct fake_process *process, struct mw_bytes input)
{
	uint32_t offset = 0;
	uint64_t word = 0;
	uint8_t count = 0;

	while (fuzz_take(&input, &offset, sizeof(offset)) &&
	       fuzz_take(&input, &word, sizeof(word)) && fuzz_take(&input, &count, sizeof(count)))
		for (; count--; offset += 16, word += 16) {
			uint64_t at = offset % MEMORY_BYTES / sizeof(word) * sizeof(word);
			uint8_t **page = &process->pages[at / FAKE_PAGE_BYTES];

			if (!*page)
				*page = mw_alloc(FAKE_PAGE_BYTES, 1);
			memcpy(*page + at % FAKE_PAGE_BYTES, &word, sizeof(word));
		}
	for (uint64_t i = 0; i < PAGE_COUNT; i++)
		if (process->pages[i])
			mw_runs_append(&process->source.with_data, BASE + i * FAKE_PAGE_BYTES,
				       BASE + (i + 1) * FAKE_PAGE_BYTES);
	process->source.resident = process->source.with_data;
}

static void take_block(void *context, uint64_t addr, uint64_t size_bytes)
{
	mw_ranges *blocks = context;

	if (!size_bytes || (blocks->count && blocks->items[blocks->count - 1].end > addr))
		abort();
	MW_VEC_PUSH(blocks, (struct mw_range){ addr, addr + size_bytes });
}

/* What the readers of a layout count on. */
static void check(const struct mw_heap_layout *layout, const mw_ranges *blocks)
{
	struct mw_arena_figures total = mw_heap_layout_total(layout);

	if (total.count != blocks->count || total.trimmable_bytes > total.free_resident_bytes ||
	    total.free_resident_bytes > total.free_bytes ||
	    total.in_use_bytes + total.free_bytes > 2 * MEMORY_BYTES)
		abort();
	for (size_t i = 0; i < blocks->count; i++) {
		size_t own = mw_runs_first_ending_after(&layout->own, blocks->items[i].start);

		if (own == layout->own.count ||
		    layout->own.items[own].start > blocks->items[i].start)
			abort();
	}
	for (size_t i = 0; i < layout->pins.count; i++) {
		size_t block = mw_runs_first_ending_after(blocks, layout->pins.items[i].addr);

		if (block == blocks->count ||
		    blocks->items[block].start != layout->pins.items[i].addr)
			abort();
	}
}

void fuzz_heap(struct mw_bytes input)
{
	uint8_t has_jemalloc = 0;

	if (!fuzz_take(&input, &has_jemalloc, sizeof(has_jemalloc)))
		return;

	struct fake_process process = { .source.reader = { read_some } };
	const uint32_t flags = MW_F_READ | MW_F_WRITE;
	struct mw_vma vmas[] = {
		{ BASE, BASE + PART_BYTES, .flags = flags, .name = "" },
		{ BASE + PART_BYTES, BASE + PART_BYTES + 2 * FAKE_PAGE_BYTES, .flags = flags,
		  .name = has_jemalloc & 1 ? "/libjemalloc.so.2" : "/libc.so.6" },
		{ BASE + 2 * PART_BYTES, BASE + 3 * PART_BYTES, .flags = flags, .name = "[heap]" },
		{ BASE + 3 * PART_BYTES, BASE + MEMORY_BYTES, .flags = flags, .name = "" },
	};
	struct mw_dump_thread thread = { .thread_pointer =
						 BASE + 4 * PART_BYTES + FAKE_PAGE_BYTES };
	struct mw_dump dump = { .page_bytes = FAKE_PAGE_BYTES,
				.memory = { 1, -1, &process.source.reader },
				.maps.vmas = { vmas, MW_COUNT(vmas), 0 },
				.threads = { &thread, 1, 0 },
				.source = &process.source };
	struct mw_heap_layout layout;
	mw_ranges blocks = { 0 };

	fill(&process, input);
	mw_heap_layout_read(&dump, NULL, NULL, take_block, &blocks, &layout);
	check(&layout, &blocks);
	mw_heap_layout_release(&layout);
	MW_VEC_FREE(&blocks);
	MW_VEC_FREE(&process.source.with_data);
	for (size_t i = 0; i < PAGE_COUNT; i++)
		free(process.pages[i]);
}
