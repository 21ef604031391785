/* What the files of the tracer share: its tasks, processes and address spaces. */
#ifndef MW_TRACE_STATE_H
#define MW_TRACE_STATE_H

#include <sys/wait.h>

#include "core/core.h"

#include "target/maps.h"
#include "trace/idle_wait.h"
#include "trace/measurer.h"
#include "trace/syscalls.h"
#include "trace/tracer.h"
#include "util/clock.h"
#include "util/time_budget.h"

/* An address space. */
struct mw_traced_space {
	struct mw_target target;
	struct mw_traced_process
		*users; /* Its processes, oldest first; the first gives target.pid. */
	size_t task_count, living_count; /* Living tasks have not reached their exit stop. */
	bool begun;                      /* The observers know it. */
	size_t index;                    /* In the list of spaces. */
	void **measurer_states;
	struct mw_statm_file statm;
	uint64_t brk_start, brk, stack_start;

	/* Calls that change mappings take turns; see mapping_lock.c. */
	struct mw_task *holder, *waiting, *last_waiting;
	uint64_t taken_ns;
	unsigned calls_running; /* More than one only after a turn has been cut short. */
	bool calls_block;
	unsigned execs_running, releases_running;
	uint64_t
		unsettled_bytes; /* Of a munmap that is recorded, and may not be carried out yet. */

	int64_t size_gap_bytes; /* VmSize less the region map, as the last reading of maps left it.
				 */
	bool untraced_gap;      /* Calls may have gone unseen since maps was last read. */
};

/* A process. */
struct mw_traced_process {
	pid_t pid;
	struct mw_traced_space *space; /* NULL if it is followed but not measured. */
	struct mw_traced_process *next_user;
	struct mw_task *tasks;
	bool root;            /* The command, or named with -p. */
	uint64_t start_ticks; /* After an attach: tells it from a later process with its id. */
	bool execed;          /* It is between the exec event and the end of that call. */
	char *exec_path;      /* What it last passed to execve. */
};

/* A thread. */
struct mw_task {
	pid_t tid;
	struct mw_traced_process *process;
	struct mw_task *next, *previous, *next_waiting;
	bool seized;
	bool exiting;
	bool held;                     /* We have taken its stop, and have yet to resume it. */
	bool suspended, group_stopped; /* Held by a halt. */
	bool is_new;                   /* It has not had its first stop. */
	pid_t forked_from;             /* Of the first thread of a copy, until that stop. */
	mw_string_id name;

	struct mw_call call; /* sys is MW_SYS_NONE between calls that matter. */
	bool waits_for_lock;
	bool call_running, call_is_exec; /* It counts in calls_running, or in execs_running. */
	bool call_releases;              /* It counts in releases_running too. */
	bool call_recorded;              /* Its mappings were read from maps while it ran. */
	mw_stack_id stack;
	bool restore_untraced; /* Its first argument is to get CLONE_UNTRACED back. */
};

enum mw_tracer_phase {
	MW_FOLLOWING,
	MW_SUSPENDING, /* Threads are suspended as they stop. */
	MW_DETACHING,  /* Threads are let go as they stop. */
	MW_PASSIVE,
};

struct mw_stop {
	pid_t tid;
	int status; /* As waitpid gives it. */
};

#define MW_STOP_BATCH 256

struct mw_tracer {
	struct mw_source source;
	struct mw_trace_setup setup;
	MW_VEC(struct mw_measurer *) measurers;
	struct mw_map syscalls;
	struct mw_map tasks, processes; /* By id. */
	struct mw_map
		unannounced; /* Stopped tasks whose creation is yet to be announced: since when. */
	struct mw_map existing_children; /* Children that were there before an attach. */
	MW_VEC(struct mw_traced_space *) spaces;
	size_t seized_count, suspended_count, root_count;
	uint64_t page_bytes, start_ns;

	enum mw_tracer_phase phase;
	bool attached, filtered;
	bool exact;       /* Syscalls are seen; if not, maps is polled. */
	bool holds_tasks; /* After an attach: threads are to be seized. */
	bool observing;   /* After an attach: the observers are told of each new space at once. */
	bool starting;    /* Events get time 0. */
	bool ended, inexact;
	pid_t command_pid;
	struct mw_job job;
	bool job_changed;
	bool drain_wanted; /* The agent has asked for it. */

	struct mw_idle_wait idle;
	struct mw_stop stops[MW_STOP_BATCH]; /* Taken from the kernel; those from next_stop wait. */
	size_t next_stop, stop_count;
	uint64_t tick_ns; /* When the next is due; 0: at once. */
	size_t lock_waiter_count, free_stops;

	struct mw_time_budget maps_time, processes_time, stop_time;
	uint64_t next_maps_ns, next_processes_ns;
	uint64_t paused_ns, settled_ns;
	uint64_t changed_ns; /* When RSS last did, in the run's time. */
	bool too_costly;
	MW_VEC(uint64_t) values; /* Scratch space for an event. */
};

static inline uint64_t mw_tracer_clock(struct mw_tracer *tracer)
{
	uint64_t now_ns = mw_now_ns();

	if (!tracer->starting)
		tracer->setup.feed->now_ns = now_ns - tracer->start_ns;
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

static inline mw_string_id mw_tracer_string(const struct mw_tracer *tracer, const char *text)
{
	return mw_stacks_add_string(tracer->setup.feed->stacks, text);
}

static inline uint64_t mw_page_ceiling(const struct mw_tracer *tracer, uint64_t value)
{
	return (value + tracer->page_bytes - 1) & ~(tracer->page_bytes - 1);
}

/* tree.c: the tables, and the events of creation and exit. */
struct mw_task *mw_task_add(struct mw_tracer *tracer, struct mw_traced_process *process, pid_t tid);
void mw_task_set_seized(struct mw_tracer *tracer, struct mw_task *task, bool seized);
void mw_task_announce(struct mw_tracer *tracer, struct mw_task *task);
void mw_task_mark_exiting(struct mw_task *task);
void mw_task_remove(struct mw_tracer *tracer, struct mw_task *task);
/* kinship is MW_F_SHARED, MW_F_FORKED or 0; with 0 the caller fills the new space. */
struct mw_traced_process *mw_process_add(struct mw_tracer *tracer, pid_t pid,
					 const struct mw_traced_process *parent, pid_t parent_pid,
					 uint32_t kinship);
struct mw_traced_process *mw_process_add_unmeasured(struct mw_tracer *tracer, pid_t pid);
/* Leaves the process an empty space, and one task, which it returns, with the process's id. */
struct mw_task *mw_process_exec(struct mw_tracer *tracer, struct mw_traced_process *process);
/* status is as waitpid gives it, or NULL if unknown. */
void mw_process_exit(struct mw_tracer *tracer, struct mw_traced_process *process,
		     const int *status);
void mw_traced_space_begin(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const pid_t *stopped, size_t count);
void mw_traced_space_announce(struct mw_tracer *tracer, struct mw_traced_space *space);
void mw_traced_space_drain(struct mw_tracer *tracer, struct mw_traced_space *space);
/* Just before an exit or an exec ends it. */
void mw_traced_space_before_end(struct mw_tracer *tracer, struct mw_traced_space *space);
void mw_tree_send_end(struct mw_tracer *tracer, const int *status);
void mw_tree_name_threads(struct mw_tracer *tracer);
void mw_tree_release(struct mw_tracer *tracer);

/* run_info.c: what a run is, and what qualifies its figures. */
void mw_run_begin(struct mw_tracer *tracer, enum mw_source_kind source, pid_t pid,
		  char *const *argv);
/* Puts the process's command into tracer->values. */
void mw_run_read_command(struct mw_tracer *tracer, pid_t pid);
void mw_run_mark_inexact(struct mw_tracer *tracer);
void mw_run_check_privileges(struct mw_tracer *tracer, const struct mw_traced_process *process);

/* wait.c */
/* Handles stops until there is a lull and deadline_ns has come; false if a wake_fd cut it short. */
bool mw_wait_serve(struct mw_tracer *tracer, uint64_t deadline_ns, bool wakeable);

/* stops.c */
void mw_stop_handle(struct mw_tracer *tracer, struct mw_stop stop);
void mw_task_resume(struct mw_tracer *tracer, struct mw_task *task, int signal);
void mw_stop_pass(struct mw_tracer *tracer, struct mw_stop stop);
bool mw_task_is_at_entry(const struct mw_task *task);

/* clone_exec.c */
void mw_clone_prepare(struct mw_task *task);
void mw_clone_event(struct mw_tracer *tracer, struct mw_task *parent, int event);
void mw_clone_first_stop(struct mw_tracer *tracer, struct mw_task *task);
void mw_clone_restore_flags(struct mw_task *task);
void mw_clone_adopt_unannounced(struct mw_tracer *tracer, uint64_t now_ns);
void mw_exec_event(struct mw_tracer *tracer, struct mw_traced_process *process);
void mw_exec_finish(struct mw_tracer *tracer, struct mw_task *task);

/* mapping_lock.c */
void mw_mapping_lock_enter(struct mw_tracer *tracer, struct mw_task *task);
/* The task's call is over, or will never be; the next that waits may go. */
void mw_mapping_lock_leave(struct mw_tracer *tracer, struct mw_task *task);
void mw_mapping_lock_check(struct mw_tracer *tracer, struct mw_traced_space *space,
			   uint64_t now_ns);

/* calls.c */
/* Measures what the call may destroy, and resumes the task. Returns whether its exit is awaited. */
bool mw_call_start(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record_early(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record_killed(struct mw_tracer *tracer, struct mw_task *task);

/* mappings.c: makes the region map agree with /proc/PID/maps. */
struct mw_cause {
	mw_stack_id stack; /* Of what is new. */
	enum mw_op op;
	pid_t tid;
	bool stopped;   /* tid is at the exit of the call. */
	uint32_t flags; /* For every event. */
};
bool mw_mappings_resync(struct mw_tracer *tracer, struct mw_traced_space *space,
			const struct mw_cause *cause);
/* The first reading of a space: everything goes under label, but a new program's stack. */
void mw_mappings_load(struct mw_tracer *tracer, struct mw_traced_space *space, const char *label);
void mw_mappings_verify(struct mw_tracer *tracer, struct mw_traced_space *space,
			uint64_t size_bytes);
void mw_mappings_release(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t addr,
			 uint64_t len_bytes);

/* proc_poll.c: finds, through /proc, what ptrace does not announce. */
/* Returns whether it found a thread that was new. */
bool mw_poll_threads(struct mw_tracer *tracer, struct mw_traced_process *process);
void mw_poll_note_existing_children(struct mw_tracer *tracer,
				    const struct mw_traced_process *process);
/* Finds the children that were created just before their parents were seized. */
void mw_poll_children(struct mw_tracer *tracer);
void mw_poll_processes(struct mw_tracer *tracer);
void mw_poll_maps(struct mw_tracer *tracer, bool all);
void mw_poll_tick(struct mw_tracer *tracer, uint64_t now_ns);

/* attach.c */
/* Returns an errno value. */
int mw_attach_seize(struct mw_tracer *tracer, struct mw_task *task);
void mw_attach_charge_stop(struct mw_tracer *tracer, uint64_t cost_ns, uint64_t now_ns);
void mw_attach_tick(struct mw_tracer *tracer);
void mw_attach_leave(struct mw_tracer *tracer);

#endif
