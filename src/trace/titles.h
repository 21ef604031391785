/* Notices when a process has rewritten its command line, which no syscall announces. */
#ifndef MW_TRACE_TITLES_H
#define MW_TRACE_TITLES_H

#include <stdbool.h>

#include "core/stacks.h"
#include "util/map.h"
#include "util/time_budget.h"

struct mw_traced_process;
struct mw_tracer;

struct mw_titles {
	struct mw_map ids; /* Of the texts that have been sent, by their hashes. */
	struct mw_time_budget routine_time, exit_time;
	size_t next_space; /* Where the last tick ran out of time. */
};

/* Of one process. */
struct mw_process_title {
	uint64_t command_hash; /* Of the text that is no title. */
	mw_string_id sent;
	unsigned new_count; /* Texts that it was the first to have. */
	uint64_t born_ns, next_ns;
};

void mw_titles_init(struct mw_titles *titles);
void mw_titles_release(struct mw_titles *titles);

/* After the event that gives the process the command just read, or else its parent's. */
void mw_title_begin(struct mw_tracer *tracer, struct mw_traced_process *process, bool executed);
void mw_title_inherit(struct mw_tracer *tracer, struct mw_traced_process *child,
		      const struct mw_traced_process *parent);
void mw_title_before_exit(struct mw_tracer *tracer, struct mw_traced_process *process);

void mw_titles_tick(struct mw_tracer *tracer, uint64_t now_ns);
void mw_titles_refresh(struct mw_tracer *tracer);

#endif
