/* Steps through the chunks of a segment, and checks each against the header that follows it. */
#ifndef MW_INSPECT_ALLOCATORS_GLIBC_CHUNKS_H
#define MW_INSPECT_ALLOCATORS_GLIBC_CHUNKS_H

#include <string.h>

#include "inspect/allocators/glibc/state.h"

enum mw_chunks_end {
	MW_CHUNKS_DAMAGED,
	MW_CHUNKS_AT_TOP,
	MW_CHUNKS_AT_FENCEPOST,
};

struct mw_chunks {
	struct mw_glibc *glibc;
	uint64_t limit, top;
	uint64_t forbidden_bits; /* In a size field. */
	uint64_t addr, bytes;    /* Of the current chunk. After the last, addr is where they end. */
	bool is_free;
	struct mw_chunk_header next;
};

struct mw_chunks mw_chunks_of(struct mw_glibc *glibc, const struct mw_glibc_segment *segment);

/* After mw_chunks_next has returned false. Steps over fenceposts. */
enum mw_chunks_end mw_chunks_finish(struct mw_chunks *chunks);

/* Moves the window to addr. False if the user wants no more. */
bool mw_chunks_fill(struct mw_chunks *chunks, uint64_t addr);

static inline bool mw_chunks_read(struct mw_chunks *chunks, uint64_t addr,
				  struct mw_chunk_header *header)
{
	const struct mw_glibc *glibc = chunks->glibc;

	if ((addr < glibc->in_window.start || addr + sizeof(*header) > glibc->in_window.end) &&
	    !mw_chunks_fill(chunks, addr))
		return false;
	memcpy(header, glibc->window + (addr - glibc->in_window.start), sizeof(*header));
	return true;
}

static inline bool mw_chunks_fit(const struct mw_chunks *chunks, uint64_t addr,
				 struct mw_chunk_header header)
{
	return !(header.size & chunks->forbidden_bits) &&
	       mw_chunk_bytes(header) <= chunks->limit - addr;
}

static inline bool mw_chunks_next(struct mw_chunks *chunks)
{
	uint64_t addr = chunks->addr += chunks->bytes;
	uint64_t bytes = mw_chunk_bytes(chunks->next);
	struct mw_chunk_header next;

	chunks->bytes = 0;
	if (addr == chunks->top || bytes < MW_CHUNK_MIN_BYTES ||
	    !mw_chunks_fit(chunks, addr, chunks->next) ||
	    addr + bytes + MW_CHUNK_HEADER_BYTES > chunks->limit ||
	    (addr < chunks->top && addr + bytes > chunks->top))
		return false;
	chunks->bytes = bytes;
	if (!mw_chunks_read(chunks, addr + bytes, &next)) {
		chunks->bytes = 0;
		return false;
	}
	/* What is before the top is in use, also while the top's header is not written yet. */
	chunks->is_free = !(next.size & MW_CHUNK_PREV_IN_USE) && addr + bytes != chunks->top;
	if (addr + bytes != chunks->top && (!mw_chunks_fit(chunks, addr + bytes, next) ||
					    (chunks->is_free && next.prev_size != bytes))) {
		chunks->bytes = 0;
		return false;
	}
	chunks->next = next;
	return true;
}

#endif
