/* The tracer, for the files of trace/ only: the state of each job, and how they send events. */
#ifndef MW_TRACE_STATE_H
#define MW_TRACE_STATE_H

#include "core/core.h"
#include "target/mounts.h"
#include "trace/attach.h"
#include "trace/cgroup_poll.h"
#include "trace/debuggers/handover.h"
#include "trace/debuggers/proxy.h"
#include "trace/job_control.h"
#include "trace/left_out.h"
#include "trace/mapped_path.h"
#include "trace/measurer.h"
#include "trace/passed_brk.h"
#include "trace/proc_poll.h"
#include "trace/run_info.h"
#include "trace/titles.h"
#include "trace/tree.h"
#include "trace/wait.h"
#include "util/clock.h"

enum mw_tracer_phase {
	MW_FOLLOWING,
	MW_SUSPENDING, /* Threads are suspended as they stop. */
	MW_DETACHING,  /* Threads are let go as they stop. */
	MW_PASSIVE,
};

struct mw_tracer {
	struct mw_source source;
	struct mw_trace_setup setup;
	MW_VEC(struct mw_measurer *) measurers;
	struct mw_map syscalls;
	uint64_t page_bytes;
	uint64_t max_map_count; /* 0 if unknown. */

	/* How it traces. */
	enum mw_tracer_phase phase;
	pid_t suspending_pid; /* If not 0, MW_SUSPENDING concerns that process alone. */
	bool attached, filtered;
	bool saw_sandbox; /* A call that may have installed a seccomp filter. */
	uint16_t filter_tag;
	bool exact; /* Syscalls are seen; if not, maps is polled. */

	/* For the main loop. */
	uint64_t tick_ns;         /* When the next is due; 0: at once. */
	bool drain_wanted;        /* The agent has asked for it. */
	size_t lock_waiter_count; /* In all spaces. */

	struct mw_tracee_tree tree;
	struct mw_run_state run;
	struct mw_stop_queue queue;
	struct mw_job_control job;
	struct mw_attach_state attach;
	struct mw_proc_poll poll;
	struct mw_cgroup_poll cgroup_poll;
	struct mw_left_out left_out;
	struct mw_titles titles;
	struct mw_proxy proxy;
	struct mw_handover handover;
	struct mw_passed_calls passed;
	struct mw_passed_brk passed_brk;
	struct mw_last_library last_library;
	struct mw_mounts fuse_mounts;
};

static inline bool mw_is_suspending(const struct mw_tracer *tracer, const struct mw_task *task)
{
	return tracer->phase == MW_SUSPENDING && !task->is_spared &&
	       (!tracer->suspending_pid || task->process->pid == tracer->suspending_pid);
}

static inline uint64_t mw_tracer_clock(struct mw_tracer *tracer)
{
	uint64_t now_ns = mw_now_ns();

	if (!tracer->run.starting)
		tracer->setup.feed->now_ns = now_ns - tracer->run.start_ns;
	return now_ns;
}

/* Sends the event with the time of the last mw_tracer_clock. */
static inline void mw_tracer_send(const struct mw_tracer *tracer, struct mw_event *event)
{
	event->time_ns = tracer->setup.feed->now_ns;
	mw_sink_put(tracer->setup.feed->sink, event);
}

#define MW_SEND(tracer, ...) mw_tracer_send(tracer, &(struct mw_event){ __VA_ARGS__ })

/* Calls one hook of every observer that has it. */
#define MW_NOTIFY(tracer, hook, ...)                                                               \
	do {                                                                                       \
		for (size_t slot_ = 0; slot_ < (tracer)->setup.observers.count; slot_++) {         \
			struct mw_observer *observer_ = (tracer)->setup.observers.items[slot_];    \
			if (observer_->hook)                                                       \
				observer_->hook(observer_, __VA_ARGS__);                           \
		}                                                                                  \
	} while (0)

/* The same, of every measurer. */
#define MW_MEASURE(tracer, hook, ...)                                                              \
	do {                                                                                       \
		for (size_t slot_ = 0; slot_ < (tracer)->measurers.count; slot_++) {               \
			struct mw_measurer *measurer_ = (tracer)->measurers.items[slot_];          \
			if (measurer_->hook)                                                       \
				measurer_->hook(measurer_, ##__VA_ARGS__);                         \
		}                                                                                  \
	} while (0)

static inline mw_stack_id mw_tracer_label(const struct mw_tracer *tracer, const char *label)
{
	return mw_stacks_add_label(tracer->setup.feed->stacks, label);
}

/* For the next event: its id is not to be kept. */
static inline mw_string_id mw_tracer_transient(const struct mw_tracer *tracer, const char *text)
{
	return mw_stacks_add_transient_string(tracer->setup.feed->stacks, text);
}

static inline mw_string_id mw_tracer_string(const struct mw_tracer *tracer, const char *text)
{
	return mw_stacks_add_string(tracer->setup.feed->stacks, text);
}

static inline uint64_t mw_page_ceiling(const struct mw_tracer *tracer, uint64_t value)
{
	return (value + tracer->page_bytes - 1) & ~(tracer->page_bytes - 1);
}

#endif
