/* The tracer's side of the table of outer stacks, which agent/shared.h describes. */
#ifndef MW_HEAP_OUTER_H
#define MW_HEAP_OUTER_H

#include "agent/shared.h"
#include "core/stacks.h"
#include "runtimes/trail.h"

/* All zeros but `table` is an empty one. */
struct mw_outer {
	struct mw_outer_table *table;
	uint32_t node_count, check_count;
	uint32_t epoch;
	bool is_collecting;
};

/* The stack was unwound from the frame at pc and sp. */
void mw_outer_add(struct mw_outer *outer, uint64_t pc, uint64_t sp, const struct mw_trail *trail,
		  mw_stack_id stack);

/*
 * The table has either stacks from inside a collection, or none such. So the agent asks at the
 * start of each and again at its end, and no stack outlasts one.
 */
void mw_outer_set_collecting(struct mw_outer *outer, bool is_collecting);

void mw_outer_clear(struct mw_outer *outer);

#endif
