/* Takes stops from the kernel, and serves them. */
#ifndef MW_TRACE_WAIT_H
#define MW_TRACE_WAIT_H

#include <sys/types.h>

#include "trace/idle_wait.h"
#include "trace/stop_hints.h"

struct mw_task;
struct mw_tracer;

struct mw_stop {
	pid_t tid;
	int status; /* As waitpid gives it. */
};

#define MW_STOP_BATCH 256

struct mw_stop_queue {
	struct mw_idle_wait idle;
	struct mw_stop_hints hints;
	struct mw_stop stops[MW_STOP_BATCH]; /* Taken from the kernel; those from `next` on wait. */
	size_t next, count;
	bool is_resumed; /* The thread of the stop at `next` has been, and may have stopped anew. */
	size_t cut_count; /* Batches that a signal's stop has ended since all threads were asked. */
	mw_pids round;    /* Those that have yet to be asked in turn. */
	uint64_t away_ns; /* When the tracer turned to other work; 0 once it is back. */
};

/* Handles stops until none waits and deadline_ns has come; false if a wake_fd cut it short. */
bool mw_wait_serve(struct mw_tracer *tracer, uint64_t deadline_ns, bool wakeable);

/* The thread is about to stop. Among many threads, this saves the search for it. */
void mw_wait_expect(struct mw_tracer *tracer, pid_t tid);

/* Queues a stop that was taken before the tracer was made. */
void mw_wait_push(struct mw_stop_queue *queue, struct mw_stop stop);
/* Whose stop is being served; 0 if none. */
pid_t mw_wait_current_tid(const struct mw_stop_queue *queue);
/* Takes tid's stop out of those that wait behind the current one, if it is there. */
bool mw_wait_take_queued(struct mw_stop_queue *queue, pid_t tid, struct mw_stop *stop);

/* Serves the stops that are there, about one for each thread at most, and never sleeps. */
void mw_wait_serve_pending(struct mw_tracer *tracer);

/*
 * After long work in an attach, serves stops for a moment. Else a thread would wait for one piece
 * of work at the entry of a call, and for the next at its exit.
 */
void mw_wait_catch_up(struct mw_tracer *tracer);

/*
 * Visits those of the tasks that still exist, and serves stops after every few, so that the first
 * need not wait for the last. It empties the list.
 */
void mw_wait_visit_tasks(struct mw_tracer *tracer, mw_pids *tids,
			 void (*visit)(struct mw_tracer *, struct mw_task *, void *),
			 void *context);

#endif
