/* Publishing unwind rules to an agent. */
#ifndef MW_HEAP_RULES_H
#define MW_HEAP_RULES_H

#include "heap/rings.h"
#include "runtimes/trail.h"
#include "unwind/image.h"
#include "util/map.h"

struct mw_rules {
	struct mw_shared_memory *shared; /* It is never read. */
	uint32_t shift;
	struct mw_map packed;  /* By return address. */
	struct mw_map taken;   /* The indexes of their entries. */
	bool overflowed;       /* It may have had rules for any range. */
	bool has_stack_switch; /* A copy of one stack will not do for a walk. */
	uint64_t lowest_pc, highest_pc;
};

void mw_rules_init(struct mw_rules *rules, struct mw_shared_memory *shared);
void mw_rules_release(struct mw_rules *rules);

/* Unwinds a thread, and publishes the rules that the agent needs. trail may be NULL. */
mw_stack_id mw_rules_answer(struct mw_rules *rules, struct mw_image *image, pid_t tid,
			    const struct mw_unwind_request *request, struct mw_trail *trail);

/*
 * The children of one process tend to run the same code, and each would wait for its rules. So the
 * first few that one has needed are saved, and the next starts with those that hold for it too.
 */
void mw_rules_save(const struct mw_rules *rules, struct mw_map *saved);
void mw_rules_restore(struct mw_rules *rules, struct mw_image *image, const struct mw_map *saved);

/* Withdraws the rules for a range; returns whether it had any. */
bool mw_rules_forget(struct mw_rules *rules, uint64_t addr, uint64_t len_bytes);

#endif
