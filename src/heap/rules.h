/* Publishing unwind rules to an agent. */
#ifndef MW_HEAP_RULES_H
#define MW_HEAP_RULES_H

#include "heap/rings.h"
#include "runtimes/trail.h"
#include "unwind/image.h"

/* All zeros but `table` is an empty one. */
struct mw_rules {
	struct mw_rule_entry *table;
	uint64_t *pcs; /* What each entry is for: the table itself is never read. */
	size_t count;
	bool overflowed;       /* It may have had rules for any range. */
	bool has_stack_switch; /* A copy of one stack will not do for a walk. */
	uint64_t lowest_pc, highest_pc;
};

void mw_rules_release(struct mw_rules *rules);

/* Unwinds a thread, and publishes the rules that the agent needs. trail may be NULL. */
mw_stack_id mw_rules_answer(struct mw_rules *rules, struct mw_image *image, pid_t tid,
			    const struct mw_unwind_request *request, struct mw_trail *trail);

/* Withdraws the rules for a range; returns whether it had any. */
bool mw_rules_forget(struct mw_rules *rules, uint64_t addr, uint64_t len_bytes);

#endif
