/* The tables of tasks, processes and address spaces, and the events that mirror them. */
#ifndef MW_TRACE_TREE_H
#define MW_TRACE_TREE_H

#include "target/proc.h"
#include "target/statm.h"
#include "trace/mapping_lock.h"
#include "trace/mappings.h"
#include "trace/observer.h"
#include "trace/syscalls.h"
#include "trace/titles.h"

struct mw_tracer;

/* An address space. */
struct mw_traced_space {
	struct mw_target target;
	size_t index; /* In the tree's list. */
	/* Its processes, oldest first; the first gives target.pid. */
	struct mw_traced_process *users;
	size_t task_count, living_count; /* Living tasks have not reached their exit stop. */
	bool begun;                      /* The observers know it. */
	struct mw_statm_file statm;
	struct mw_mapping_lock lock;
	struct mw_mappings mappings;
	void **measurer_states;
};

/* A target is the first member of its space. */
static inline struct mw_traced_space *mw_traced_space_of(const struct mw_target *target)
{
	return (struct mw_traced_space *)target;
}

/* A process. */
struct mw_traced_process {
	pid_t pid;
	struct mw_traced_space *space; /* NULL if it is followed but not measured. */
	struct mw_traced_process *next_user;
	struct mw_task *tasks;
	bool root;        /* The command, one given by id, or one attached without its parent. */
	bool given;       /* By id. */
	bool untraceable; /* It could not be seized, and is polled in any mode. */
	bool left_free;   /* Its parent was handed over, and might attach to it unseen. */
	bool unlisted;    /* The last listing of the cgroup lacked it. */
	uint64_t start_ticks;   /* After an attach: tells it from a later process with its id. */
	uint64_t entered_ticks; /* On the same clock: when it entered the tree. */
	bool execed;            /* It is between the exec event and the next exit of a call. */
	bool runs_ahead;        /* It has gone past the exit of execve without a stop. */
	char *exec_path;        /* What it last passed to execve. */
	struct mw_process_title title;
};

/* A thread. */
struct mw_task {
	pid_t tid;
	struct mw_traced_process *process;
	struct mw_task *next, *previous, *next_waiting;
	bool seized;
	bool exiting;
	bool held;                     /* We have taken its stop, and have yet to resume it. */
	bool suspended, group_stopped; /* Held by mw_tracer_suspend. */
	bool is_new;                   /* It has not had its first stop. */
	pid_t forked_from;             /* Of the first thread of a copy, until that stop. */
	bool is_vforked; /* Its name is read while the kernel is at its first call, mostly an exec.
			  */
	mw_string_id name;
	unsigned free_stops; /* Those to come that are of our own making, and cost it no work. */
	bool at_entry;       /* Its last syscall stop, of an attach, was an entry. */
	bool is_active;      /* It has had a stop that was not free. */
	bool is_spared;      /* A suspension has yet to come to it. */

	struct mw_call call; /* sys is MW_SYS_NONE between calls that matter. */
	bool waits_for_lock;
	bool call_running, call_is_exec; /* It counts in calls_running, or in execs_running. */
	bool call_releases;              /* It counts in releases_running too. */
	bool call_recorded;              /* Its mappings were read from maps while it ran. */
	mw_stack_id stack;
	bool restore_untraced; /* Its first argument is to get CLONE_UNTRACED back. */

	/* For a tracer of the program's own, where we have no filter. */
	bool may_attach;            /* It was made with CLONE_UNTRACED, as such a tracer is. */
	unsigned watched_calls;     /* In light mode: how many more of its syscalls stop it. */
	bool wanted;                /* It is to be let go at its next stop. */
	uint64_t promised_until_ns; /* It has been, and is not to be seized again before then. */
};

struct mw_tracee_tree {
	struct mw_map tasks, processes; /* By id. */
	/* Stopped tasks whose parent has yet to report their creation: since when. */
	struct mw_map unannounced;
	MW_VEC(struct mw_traced_space *) spaces;
	size_t seized_count, suspended_count, root_count;
};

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
void mw_process_make_root(struct mw_tracer *tracer, struct mw_traced_process *process);
/* Leaves the process an empty space, and one task, which it returns, with the process's id. */
struct mw_task *mw_process_exec(struct mw_tracer *tracer, struct mw_traced_process *process);
/* status is as waitpid gives it, or NULL if unknown. */
void mw_process_exit(struct mw_tracer *tracer, struct mw_traced_process *process,
		     const int *status);
/* The last step of an exit, and the only one for a process that lives on unmeasured. */
void mw_process_remove(struct mw_tracer *tracer, struct mw_traced_process *process,
		       const int *status);
void mw_traced_space_begin(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const pid_t *stopped, size_t count);
/* At the exit stop of its last thread, once the observers have been told. */
void mw_traced_space_release_files(struct mw_tracer *tracer, const struct mw_task *last);
void mw_traced_space_announce(struct mw_tracer *tracer, struct mw_traced_space *space);
void mw_traced_space_drain(struct mw_tracer *tracer, struct mw_traced_space *space);
/* Just before an exit or an exec ends it. */
void mw_traced_space_before_end(struct mw_tracer *tracer, struct mw_traced_space *space);
/* For a loop in which processes may come and go. The caller frees the list. */
mw_pids mw_tree_pids(const struct mw_tracee_tree *tree);
void mw_tree_send_end(struct mw_tracer *tracer, const int *status);
void mw_tree_name_threads(struct mw_tracer *tracer);
void mw_tree_release(struct mw_tracer *tracer);

#endif
