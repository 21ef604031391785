#include "inspect/block_set.h"

/* A longer gap, or a longer block, ends a run: it would make the cells of the others too coarse. */
#define RUN_GAP_BYTES (UINT64_C(4) << 20)
/* How far past its end a block is still found: as far as a tag in a pointer's low bits reaches. */
#define RUN_MARGIN_BYTES 8
#define BLOCKS_PER_CELL 2

bool mw_block_set_add(struct mw_block_set *blocks, uint64_t addr, uint64_t size_bytes)
{
	uint32_t count = mw_block_set_count(blocks);

	if (addr > MW_ADDRESS_MASK || size_bytes > MW_ADDRESS_MASK - addr || count == MW_MAX_BLOCKS)
		return false;
	if (!count)
		blocks->start = addr;
	else if (addr < blocks->end || addr == mw_block_addr(blocks, count - 1))
		return false;
	if (size_bytes >= MW_BLOCK_LARGE)
		mw_map_put(&blocks->large_sizes, count)->number = size_bytes;
	MW_VEC_PUSH(&blocks->packed,
		    addr << MW_BLOCK_SIZE_BITS | MW_MIN(size_bytes, MW_BLOCK_LARGE));
	blocks->end = addr + size_bytes;
	return true;
}

static void add_run(struct mw_block_set *blocks, uint32_t first, uint32_t last)
{
	struct mw_block_run run = {
		.start = mw_block_addr(blocks, first),
		.end = mw_block_addr(blocks, last) + mw_block_size(blocks, last) + RUN_MARGIN_BYTES,
		.first_cell = blocks->cells.count,
	};

	while ((run.end - run.start) >> run.cell_shift > (last - first) / BLOCKS_PER_CELL)
		run.cell_shift++;

	/* One more than the run needs, so that each cell has a next one. */
	size_t cell_count = ((run.end - run.start) >> run.cell_shift) + 2;

	MW_VEC_RESERVE(&blocks->cells, run.first_cell + cell_count);
	for (size_t cell = 0; cell < cell_count; cell++) {
		uint64_t addr = run.start + (cell << run.cell_shift);

		while (first < last && mw_block_addr(blocks, first + 1) <= addr)
			first++;
		blocks->cells.items[blocks->cells.count++] = first;
	}
	MW_VEC_PUSH(&blocks->runs, run);
}

void mw_block_set_index(struct mw_block_set *blocks)
{
	uint32_t count = mw_block_set_count(blocks);

	for (uint32_t first = 0, last = 0; last < count; last++) {
		if (last + 1 < count &&
		    mw_block_addr(blocks, last + 1) - mw_block_addr(blocks, last) < RUN_GAP_BYTES)
			continue;
		add_run(blocks, first, last);
		first = last + 1;
	}
	if (count)
		blocks->end += RUN_MARGIN_BYTES;
}

void mw_block_set_release(struct mw_block_set *blocks)
{
	MW_VEC_FREE(&blocks->packed);
	MW_VEC_FREE(&blocks->runs);
	MW_VEC_FREE(&blocks->cells);
	mw_map_clear(&blocks->large_sizes);
	*blocks = (struct mw_block_set){ 0 };
}

/* NULL if no block is near. *run is where to look first, and becomes the run that was found. */
static inline const uint32_t *cell_of(const struct mw_block_set *blocks, uint64_t addr,
				      const struct mw_block_run **run)
{
	if (!*run || addr < (*run)->start || addr >= (*run)->end - RUN_MARGIN_BYTES) {
		size_t above = MW_FIRST_ABOVE(blocks->runs.items, blocks->runs.count, start, addr);

		if (!above || addr > blocks->runs.items[above - 1].end)
			return NULL;
		*run = &blocks->runs.items[above - 1];
	}
	return &blocks->cells
			.items[(*run)->first_cell + ((addr - (*run)->start) >> (*run)->cell_shift)];
}

static inline uint32_t search_cell(const struct mw_block_set *blocks, const uint32_t *cell,
				   uint64_t addr)
{
	if (!cell)
		return MW_NO_BLOCK;

	uint32_t block = cell[0];

	for (uint32_t left = cell[1] - block + 1; left > 1; left -= left / 2)
		block += mw_block_addr(blocks, block + left / 2) <= addr ? left / 2 : 0;
	return block;
}

uint32_t mw_block_set_before(const struct mw_block_set *blocks, uint64_t addr)
{
	const struct mw_block_run *run = NULL;

	return search_cell(blocks, cell_of(blocks, addr, &run), addr);
}

/* A search misses the processor's cache twice. In steps, the misses of a batch overlap. */
void mw_block_set_before_each(const struct mw_block_set *blocks, const uint64_t *addrs,
			      size_t count, uint32_t *found)
{
	const struct mw_block_run *run = NULL;
	const uint32_t *cells[MW_BLOCK_BATCH];

	for (size_t i = 0; i < count; i++) {
		cells[i] = cell_of(blocks, addrs[i], &run);
		__builtin_prefetch(cells[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (cells[i])
			__builtin_prefetch(&blocks->packed.items[*cells[i]]);
	}
	for (size_t i = 0; i < count; i++)
		found[i] = search_cell(blocks, cells[i], addrs[i]);
}

uint32_t mw_block_set_find(const struct mw_block_set *blocks, uint64_t addr)
{
	uint32_t block = mw_block_set_before(blocks, addr);

	if (block == MW_NO_BLOCK ||
	    addr - mw_block_addr(blocks, block) >= mw_block_size(blocks, block))
		return MW_NO_BLOCK;
	return block;
}
