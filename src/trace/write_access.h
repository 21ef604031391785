/*
 * glibc opens a thread's arena a page at a time, so the filter lets a small mprotect to PROT_READ |
 * PROT_WRITE pass. Such a call needs no stack, since its pages stay under the one that mapped them.
 * And `writable` cannot peak before the next call that lowers it, so that is when we catch up.
 */
#ifndef MW_TRACE_WRITE_ACCESS_H
#define MW_TRACE_WRITE_ACCESS_H

#include "target/statm.h"
#include "util/time_budget.h"

#define MW_ACCESS_HINTS 64
#define MW_SHARED_RANGES 8

struct mw_task;
struct mw_traced_space;
struct mw_tracer;

/* Of a run. */
struct mw_passed_calls {
	bool enabled, is_estimate;
	bool has_commit_limit; /* Overcommit is strict. */
	bool lacks_query;      /* The kernel has no PROCMAP_QUERY. */
	struct mw_time_budget time;
};

/* Of an address space. A fork copies it. */
struct mw_write_access {
	int64_t data_gap_bytes; /* statm's data less the region map's, after the last reading. */
	/* The data that a recorded call has yet to take away, perhaps; negative if it adds some. */
	int64_t unsettled_bytes;
	uint64_t hints[MW_ACCESS_HINTS]; /* Where write access is likely to spread; latest first. */
	unsigned hint_count;
	/* Shared memory that lacks write access and may be given it. statm would not show that. */
	struct mw_shared_range {
		uint64_t start, end;
	} shared[MW_SHARED_RANGES];
	unsigned shared_count;
	bool has_grown;          /* Without a stop, at some time. */
	int64_t unchecked_bytes; /* The tree's most at a release before which it was not read. */
};

void mw_write_access_enable(struct mw_tracer *tracer);

/* The task is held at the entry of its call, and statm is fresh. */
void mw_write_access_before_call(struct mw_tracer *tracer, struct mw_task *task,
				 const struct mw_statm *statm);
/* Its call has succeeded, and is recorded. */
void mw_write_access_after_call(const struct mw_tracer *tracer, struct mw_task *task);
void mw_write_access_before_end(struct mw_tracer *tracer, struct mw_traced_space *space,
				const struct mw_statm *statm);
/* At any other time that statm is fresh. */
void mw_write_access_check(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const struct mw_statm *statm);

/* Pages have been found writable, and are about to be recorded so. */
void mw_write_access_note_found(struct mw_tracer *tracer, struct mw_traced_space *space,
				uint64_t start, uint64_t end);

#endif
