/* Looks, through /proc alone, at the descendants that the figures leave out. */
#ifndef MW_TRACE_LEFT_OUT_H
#define MW_TRACE_LEFT_OUT_H

#include "core/observed/children.h"
#include "core/stacks.h"
#include "target/proc.h"
#include "util/map.h"
#include "util/time_budget.h"

struct mw_tracer;

struct mw_left_out {
	struct mw_map processes; /* By id. */
	mw_pids unvisited;       /* In the look that is under way, which may take many ticks. */
	struct mw_time_budget time;
	uint64_t next_ns;

	/* What is sent. */
	pid_t first_root;
	mw_string_id roots;
	uint64_t values[MW_CHILDREN_VALUE_COUNT];
	struct mw_map titles; /* By the hash of the text. */
};

void mw_left_out_init(struct mw_left_out *left_out);
void mw_left_out_release(struct mw_left_out *left_out);

/* Its descendants, now and later, are left out with it. */
void mw_left_out_add(struct mw_tracer *tracer, pid_t pid, enum mw_left_out_reason reason);
/* It has ended, or is measured after all. */
void mw_left_out_remove(struct mw_left_out *left_out, pid_t pid);
bool mw_left_out_has(const struct mw_left_out *left_out, pid_t pid);

/* All of them at once, or as many as the time budget allows. */
void mw_left_out_look(struct mw_tracer *tracer);
void mw_left_out_tick(struct mw_tracer *tracer, uint64_t now_ns);

#endif
