/* A program's misuse of its heap: their warnings, and the checks that users ask for. */
#ifndef MW_CORE_HEAP_ERRORS_H
#define MW_CORE_HEAP_ERRORS_H

#include "core/blocks.h"
#include "core/sharing.h"

enum mw_heap_error {
	MW_HEAP_ERROR_UNKNOWN_FREE,
	MW_HEAP_ERROR_DOUBLE_FREE,
	MW_HEAP_ERROR_ALREADY_LIVE,
	MW_HEAP_ERROR_FAILED,
	MW_HEAP_ERROR_MISALIGNED,
	MW_HEAP_ERROR_FALSE_SHARING,
	MW_HEAP_ERROR_COUNT
};

struct mw_heap_errors {
	struct mw_sink *next;
	struct mw_blocks_options options;
	bool checks; /* The options ask for one. */
	mw_string_id kinds[MW_HEAP_ERROR_COUNT], texts[MW_HEAP_ERROR_COUNT];
};

void mw_heap_errors_init(struct mw_heap_errors *errors, struct mw_stacks *stacks,
			 const struct mw_blocks_options *options, struct mw_sink *next);

/* Sends a warning with the thread, block and origin of the event that caused it. */
void mw_heap_errors_warn(const struct mw_heap_errors *errors, enum mw_heap_error error,
			 const struct mw_event *cause, mw_stack_id stack);

/* Takes each MW_EV_ALLOC and MW_EV_RELEASE of one allocator in one process. */
void mw_heap_errors_check(const struct mw_heap_errors *errors, struct mw_sharing *lines,
			  const struct mw_event *event);

/* Whether this is a recorded warning from a check that is now made anew. */
bool mw_heap_errors_supersede(const struct mw_heap_errors *errors, const struct mw_event *warning);

#endif
