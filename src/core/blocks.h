/* The stage that pairs each free with its block, ahead of the recorder and the core. */
#ifndef MW_CORE_BLOCKS_H
#define MW_CORE_BLOCKS_H

#include "core/block_overflow.h"
#include "core/event.h"

struct mw_blocks_options {
	uint64_t alignment, alignment_offset; /* Warn of blocks off it; 0: do not check. */
	bool false_sharing;
};

struct mw_blocks;

/*
 * Hands every event on to next, but MW_EV_FREE and MW_EV_RESET as an MW_EV_RELEASE per block that
 * they end. Fills in a realloc's old size, and adds a warning for each heap error.
 * Events of a recording are paired already, and pass through the checks alone.
 */
struct mw_blocks *mw_blocks_new(struct mw_stacks *stacks, const struct mw_blocks_options *options,
				struct mw_sink *next);
/* Before the first event. */
void mw_blocks_send_to(struct mw_blocks *blocks, struct mw_sink *next);
void mw_blocks_free(struct mw_blocks *blocks);
MW_DEFINE_DROP(mw_blocks)

struct mw_sink *mw_blocks_sink(struct mw_blocks *blocks);

/* The blocks that are live in a process, in no order. Those of a recording are not kept. */
void mw_blocks_visit(const struct mw_blocks *blocks, uint32_t part, int32_t pid,
		     enum mw_metric metric, mw_block_visitor *visit, void *context);

enum mw_blocks_coverage {
	MW_BLOCKS_ALL,   /* As far as the calls that were seen can tell. */
	MW_BLOCKS_SOME,  /* Others may be in use: inherited, unseen, or in a realloc. */
	MW_BLOCKS_STALE, /* Calls were missed, so some of those that are visited may be free. */
};

enum mw_blocks_coverage mw_blocks_coverage(const struct mw_blocks *blocks, uint32_t part,
					   int32_t pid, enum mw_metric metric);

#endif
