/* Faults of the program's with its blocks: their warnings, and the checks that users ask for. */
#ifndef MW_CORE_FAULTS_H
#define MW_CORE_FAULTS_H

#include "core/blocks.h"
#include "core/sharing.h"

enum mw_fault {
	MW_FAULT_UNKNOWN_FREE,
	MW_FAULT_DOUBLE_FREE,
	MW_FAULT_ALREADY_LIVE,
	MW_FAULT_FAILED,
	MW_FAULT_MISALIGNED,
	MW_FAULT_FALSE_SHARING,
	MW_FAULT_COUNT
};

struct mw_faults {
	struct mw_sink *next;
	struct mw_blocks_options options;
	bool checks; /* The options ask for one. */
	mw_string_id kinds[MW_FAULT_COUNT], texts[MW_FAULT_COUNT];
};

void mw_faults_init(struct mw_faults *faults, struct mw_stacks *stacks,
		    const struct mw_blocks_options *options, struct mw_sink *next);

/* Sends a warning with the thread, block and origin of the event that caused it. */
void mw_faults_warn(const struct mw_faults *faults, enum mw_fault fault,
		    const struct mw_event *cause, mw_stack_id stack);

/* Takes each MW_EV_ALLOC and MW_EV_RELEASE of one allocator in one process. */
void mw_faults_check(const struct mw_faults *faults, struct mw_sharing *lines,
		     const struct mw_event *event);

/* Whether this is a recorded warning from a check that is now made anew. */
bool mw_faults_supersede(const struct mw_faults *faults, const struct mw_event *warning);

#endif
