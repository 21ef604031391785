#include "inspect/allocators/glibc/chunks.h"

enum {
	WINDOW_BYTES = 128 * 1024,
	/* After a chunk this large, the next is likely large too, and its contents are no use. */
	LARGE_CHUNK_BYTES = 16 * 1024,
	SMALL_READ_BYTES = 1024,
	WINDOW_GROWTH = 4,
	MISALIGNED = 8,
};

/* Small chunks may be only a few between large ones, so the reads grow step by step. */
static uint64_t next_read_bytes(const struct mw_glibc *glibc)
{
	const uint64_t last_bytes = glibc->in_window.end - glibc->in_window.start;

	return MW_MIN(WINDOW_BYTES, WINDOW_GROWTH * MW_MAX(last_bytes, SMALL_READ_BYTES));
}

bool mw_chunks_fill(struct mw_chunks *chunks, uint64_t addr)
{
	struct mw_glibc *glibc = chunks->glibc;
	const struct mw_dump *dump = glibc->walk->dump;
	bool is_sparse = !chunks->bytes || chunks->bytes >= LARGE_CHUNK_BYTES;
	uint64_t end =
		is_sparse ? mw_align_up(addr + 1, SMALL_READ_BYTES) : addr + next_read_bytes(glibc);

	if (glibc->walk->is_interrupted || addr + MW_CHUNK_HEADER_BYTES > chunks->limit)
		return false;
	if (!glibc->window)
		glibc->window = mw_resize(NULL, WINDOW_BYTES, 1);
	end = MW_MIN(end, chunks->limit);
	if (!is_sparse || !mw_memory_read(dump->memory, addr, glibc->window, end - addr))
		mw_dump_read(dump, (struct mw_range){ addr, end }, glibc->window);
	glibc->in_window = (struct mw_range){ addr, end };
	glibc->read_bytes += is_sparse ? chunks->bytes : end - addr;
	return mw_walk_go_on(glibc->walk, MW_MIN(glibc->read_bytes, glibc->system_bytes),
			     glibc->system_bytes);
}

struct mw_chunks mw_chunks_of(struct mw_glibc *glibc, const struct mw_glibc_segment *segment)
{
	struct mw_range range = { segment->first_chunk, segment->end };
	uint64_t top = glibc->arenas.items[segment->arena].top;
	struct mw_chunks chunks = {
		.glibc = glibc,
		.limit = mw_walk_readable_end(glibc->walk, range),
		.top = top >= range.start && top < range.end ? top : 0,
		.forbidden_bits = MISALIGNED | MW_CHUNK_IS_MMAPPED |
				  (segment->arena ? 0 : MW_CHUNK_NON_MAIN_ARENA),
		.addr = range.start,
	};

	/* If it cannot be read, the size of 0 ends the walk. */
	(void)mw_chunks_read(&chunks, range.start, &chunks.next);
	return chunks;
}

/* Up to three headers of size 16 reach a page's end. In a thread's heap the last has size 0. */
enum mw_chunks_end mw_chunks_finish(struct mw_chunks *chunks)
{
	uint64_t end = mw_align_up(chunks->addr + 1, chunks->glibc->walk->dump->page_bytes);
	struct mw_chunk_header header;

	if (chunks->addr == chunks->top)
		return MW_CHUNKS_AT_TOP;
	if (end > chunks->limit || end - chunks->addr > 3 * (uint64_t)MW_CHUNK_HEADER_BYTES)
		return MW_CHUNKS_DAMAGED;
	for (uint64_t addr = chunks->addr; addr < end; addr += MW_CHUNK_HEADER_BYTES) {
		bool is_last = addr + MW_CHUNK_HEADER_BYTES == end;

		if (!mw_chunks_read(chunks, addr, &header) ||
		    (mw_chunk_bytes(header) != MW_CHUNK_HEADER_BYTES &&
		     !(is_last && header.size == MW_CHUNK_PREV_IN_USE)))
			return MW_CHUNKS_DAMAGED;
	}
	chunks->addr = end;
	return MW_CHUNKS_AT_FENCEPOST;
}
