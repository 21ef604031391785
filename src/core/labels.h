/* Stacks of labels, which name the steps from an owner to a block. */
#ifndef MW_CORE_LABELS_H
#define MW_CORE_LABELS_H

#include "core/stacks.h"

/* The label as a new innermost frame on `outer`, which may be 0. */
mw_stack_id mw_labels_add(struct mw_stacks *stacks, mw_stack_id outer, const char *label);

size_t mw_labels_count(const struct mw_stacks *stacks, mw_stack_id stack);

/* Counted from the outermost. NULL past the last, and "" for a frame without a name. */
const char *mw_labels_get(const struct mw_stacks *stacks, mw_stack_id stack, size_t index);

#endif
