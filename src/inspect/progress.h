/* How long work says where it is, and learns that it should stop. */
#ifndef MW_INSPECT_PROGRESS_H
#define MW_INSPECT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct mw_progress {
	/* task is a few words, such as "reading the heap". False: the user wants no more. */
	bool (*report)(struct mw_progress *progress, const char *task, uint64_t done,
		       uint64_t total);
};

/* Call it every few milliseconds. progress may be NULL. After false, results are to be dropped. */
static inline bool mw_progress_go_on(struct mw_progress *progress, const char *task, uint64_t done,
				     uint64_t total)
{
	return !progress || progress->report(progress, task, done, total);
}

#endif
