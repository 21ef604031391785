/* How many live blocks of each sort one process has, without their addresses. */
#ifndef MW_CORE_BLOCK_COUNTS_H
#define MW_CORE_BLOCK_COUNTS_H

#include "core/event.h"

struct mw_block_counts;

struct mw_block_counts *mw_block_counts_new(void);
void mw_block_counts_free(struct mw_block_counts *counts);

/* Adds blocks with the event's metric, stack, detail, tid, size and weight. The sum wraps. */
void mw_block_counts_add(struct mw_block_counts *counts, const struct mw_event *event,
			 uint64_t count);

/* How many sorts have live blocks. */
size_t mw_block_counts_size(const struct mw_block_counts *counts);

/* Sends an MW_EV_HELD for each sort, in a fixed order. Its other fields are those of `base`. */
void mw_block_counts_send(const struct mw_block_counts *counts, const struct mw_event *base,
			  struct mw_sink *sink);

#endif
