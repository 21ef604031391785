/* The metric `copied`. It rides on the fault samples of measure/touched.c, which calls all this. */
#ifndef MW_MEASURE_COPIED_H
#define MW_MEASURE_COPIED_H

#include "measure/page_runs.h"
#include "trace/observer.h"

struct mw_copied;
struct mw_copied_space;

/* read_samples passes on the faults that are waiting. */
struct mw_copied *mw_copied_new(const struct mw_feed *feed, void (*read_samples)(void *context),
				void *context);
void mw_copied_free(struct mw_copied *copied);

struct mw_copied_space *mw_copied_add(struct mw_copied *copied, const struct mw_target *target);
/* The address space is gone. It sends no event. */
void mw_copied_remove(struct mw_copied_space *space);

/* resident: the pages of a process that may have forked, or been forked, before it was watched. */
void mw_copied_adopt(struct mw_copied_space *space, const mw_page_runs *resident);
/* resident: those of the child, soon after the fork. */
void mw_copied_fork(struct mw_copied_space *parent, struct mw_copied_space *child,
		    const mw_page_runs *resident);

void mw_copied_fault(struct mw_copied_space *space, uint64_t addr, mw_stack_id stack,
		     uint64_t weight);
/* As mw_copy_map_move. */
void mw_copied_move(struct mw_copied_space *space, uint64_t start, uint64_t end,
		    uint64_t new_start);
/* Copies that are not resident any more are lost. */
void mw_copied_keep(struct mw_copied_space *space, const mw_page_runs *resident);

/* Scans the space that has waited longest, if the time budget allows. */
void mw_copied_routine(struct mw_copied *copied);
/* Now or never: scans one with many faults waiting. */
void mw_copied_catch_up(struct mw_copied_space *space);
/* The same before its exit or exec; for its parent too, whose pages then stop being shared. */
void mw_copied_before_end(struct mw_copied_space *space);

#endif
