/* Makes threads and processes of the ids in an strace log, and events of their calls. */
#ifndef MW_IMPORT_STRACE_TASKS_H
#define MW_IMPORT_STRACE_TASKS_H

#include "import/strace_gaps.h"
#include "import/strace_ids.h"

struct mw_strace_tasks;

/* gaps outlives it. */
struct mw_strace_tasks *mw_strace_tasks_new(const struct mw_feed *feed,
					    struct mw_strace_gaps *gaps);
void mw_strace_tasks_free(struct mw_strace_tasks *tasks);

/* Begins the run; `first` is its first call, or NULL if it has none. */
void mw_strace_tasks_begin(struct mw_strace_tasks *tasks, const struct mw_strace_record *first,
			   bool has_clock, uint64_t wall_ns);

/* A clone makes a task only if the log goes on to follow it. */
void mw_strace_tasks_apply(struct mw_strace_tasks *tasks, const struct mw_strace_record *record,
			   const struct mw_strace_ids *ids, uint64_t time_ns,
			   bool child_is_followed);
void mw_strace_tasks_end(struct mw_strace_tasks *tasks, uint64_t time_ns);

#endif
