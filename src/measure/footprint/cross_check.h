/*
 * A page fault may copy a shared page, but in a busy process most do not. The kernel's count of all
 * anonymous memory around the tree, in its cgroup or else on the machine, says whether any did.
 */
#ifndef MW_MEASURE_FOOTPRINT_CROSS_CHECK_H
#define MW_MEASURE_FOOTPRINT_CROSS_CHECK_H

#include <sys/types.h>

#include "target/cgroup.h"

/* All zeros at first. */
struct mw_cross_check {
	char *membership; /* Of the processes that were added. */
	bool in_several;
	struct mw_cgroup cgroup;
	uint64_t all_bytes; /* 0 if it was not begun. */
	int64_t others_bytes;
};

/*
 * Before a round: clear it, add each process, and begin. After it, settle with what the tree has
 * resident. In this order, pages that are copied during the round show as a gap.
 */
void mw_cross_check_clear(struct mw_cross_check *check);
void mw_cross_check_add(struct mw_cross_check *check, pid_t tid);
void mw_cross_check_begin(struct mw_cross_check *check);
void mw_cross_check_settle(struct mw_cross_check *check, uint64_t tree_bytes);

/* The change since then that the tree's figure does not explain. Other processes add to it. */
uint64_t mw_cross_check_gap(const struct mw_cross_check *check, uint64_t tree_bytes);

void mw_cross_check_release(struct mw_cross_check *check);

#endif
