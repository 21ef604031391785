/* What the tracer tells the heap observer and the fault sampler. Every call is on the tracer's
 * thread. */
#ifndef MW_TRACE_OBSERVER_H
#define MW_TRACE_OBSERVER_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/source.h"
#include "trace/idle_wait.h"
#include "unwind/code.h"
#include "util/vec.h"

/* How the name of the memfd that the agent shares with us begins. */
#define MW_AGENT_MEMFD_PREFIX "memwatch-agent-"
#define MW_AGENT_PATH_PREFIX "/memfd:" MW_AGENT_MEMFD_PREFIX

/*
 * Our filter lets an injected mmap or memfd_create pass if it has this as its fifth argument, which
 * the kernel ignores in memfd_create and for anonymous memory. Each tracer has its own, since one
 * memwatch may run under another.
 */
static inline uint64_t mw_injected_mark(pid_t tracer)
{
	return UINT64_C(0x6d77c3e5a7d92b4f) ^ (uint32_t)tracer;
}

/* One address space. */
struct mw_target {
	pid_t pid; /* A process that uses it: events about the space carry this pid. */
	pid_t tid; /* A live thread, for /proc: the first may have ended. */
	struct mw_image *image;
	struct mw_idle_wait *idle; /* For a hook that waits for a stop; or NULL. */
	bool attached;             /* We did not launch it. */
	bool filtered;             /* It has our seccomp filter. */
	bool lacks_sandbox; /* It is filtered, and no process has asked for another filter. */
	/*
	 * During `fork` or `code`: the stopped thread is the only one, stands at the end of a
	 * syscall that will not be restarted, and will next get a plain PTRACE_CONT.
	 */
	bool is_returning;
	bool debugged; /* It began under a tracer of the program's own, which may patch its code. */
	bool sanitized; /* The heap observer has found a sanitizer in it, and left it alone. */
	bool joined;    /* It came after the attach, and may have inherited nothing of ours. */
	void **states;  /* By observer; see mw_observer_state. */
};

/* A call of brk that does not stop. It is told of beforehand, and again if it has succeeded. */
struct mw_brk_call {
	pid_t tid;
	mw_stack_id callers; /* Its stack without brk's own frame. */
	uint64_t addr;
	bool is_done;
};

struct mw_brk_sink {
	void (*put)(struct mw_brk_sink *sink, struct mw_brk_call call);
};

/*
 * Any hook may be NULL. The tracer has sent its own events, and brought the image up to date,
 * before it calls one.
 *
 * A hook that is given stopped threads may run them (to inject a syscall, say), waiting for each
 * by its id. It leaves each in a ptrace stop that is not a signal's, which the tracer will resume
 * with no signal; it loses no signal; and it only peeks (WNOWAIT) at a thread's death. It reports
 * what it maps with MW_EV_MAP under MW_LABEL_MEMWATCH, since the tracer does not see those calls.
 */
struct mw_observer {
	bool needs_stops; /* The tracer stays attached in light mode, for forks and execs. */
	size_t index;     /* Among the tracer's observers, which sets it. */

	/* Unless so, `begin` may wait until this dynamic loader has made its first memory call. */
	bool (*needs_loader)(struct mw_observer *observer, struct mw_module *loader);
	/*
	 * After an exec (its one thread is at the exit of execve, or of that call), or after an
	 * attach (all threads are in PTRACE_EVENT_STOP, perhaps a group stop; none if the tracer
	 * does not stop them).
	 * Called again for the same target when the tracer comes back after `leave`.
	 */
	void (*begin)(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		      size_t stopped_count);
	/* The child's one thread is in its first stop; if tid is 0, it is running. */
	void (*fork)(struct mw_observer *observer, struct mw_target *parent,
		     struct mw_target *child, pid_t tid);
	/* For each thread, after `begin` (while it is stopped, if any are) and `fork` too; `alive`
	 * is false when it has ended. */
	void (*thread)(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		       bool alive);
	/* tid is at the exit of the call that made the range executable; other threads run. In
	 * light mode the range is found later, and tid is 0. */
	void (*code)(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		     uint64_t addr, uint64_t len_bytes);
	/* A thread is held before a memory call, whose events will have the present time. */
	void (*before_call)(struct mw_observer *observer, struct mw_target *target);
	/* Calls that raise the break may pass the filter if they go to the sink; NULL ends that. */
	void (*pass_brk)(struct mw_observer *observer, struct mw_target *target,
			 struct mw_brk_sink *sink);
	/* The only thread is held before a munmap, and will run on without waiting for `release`.
	 */
	void (*before_unmap)(struct mw_observer *observer, struct mw_target *target);
	/* The range is unmapped or replaced, or (with keeps_mapping) its pages are discarded. */
	void (*release)(struct mw_observer *observer, struct mw_target *target, uint64_t addr,
			uint64_t len_bytes, bool keeps_mapping);
	/*
	 * The tracer has read the RSS: on its timer, before a detach, or (may_shrink) while it
	 * holds a thread that is about to release pages, execute or exit.
	 */
	void (*resident)(struct mw_observer *observer, struct mw_target *target, uint64_t rss_bytes,
			 bool may_shrink);
	/*
	 * tid is held before it installs a seccomp filter. program is the address of its
	 * sock_fprog, or 0 for strict mode.
	 */
	void (*sandbox)(struct mw_observer *observer, struct mw_target *target, pid_t tid,
			uint64_t program);
	/* An mremap took the pages along; `release` is not called for them. */
	void (*move)(struct mw_observer *observer, struct mw_target *target, uint64_t old_addr,
		     uint64_t addr, uint64_t len_bytes);
	/*
	 * Sends the events that are waiting, and returns whether there were many, in which case the
	 * tracer does not sleep. With target NULL it is the routine call, at least every
	 * drain_period_ns, and does a bounded amount of work. With a target it takes all that is
	 * published: before a fork, an exec, an exit, a change to code and a detach.
	 */
	bool (*drain)(struct mw_observer *observer, struct mw_target *target);
	uint64_t drain_period_ns; /* 0: the tracer's own tick of 10 ms or more. */
	bool varies_period;       /* A stop may change it, so it is read again before each sleep. */
	/* The address space is about to go, by an exit or an exec. It follows `resident`. */
	void (*before_end)(struct mw_observer *observer, struct mw_target *target);
	/*
	 * tid is in its exit stop, and no other process uses the address space. status is as
	 * waitpid would give it. With is_last, all other threads have been let go from theirs.
	 */
	void (*exit)(struct mw_observer *observer, struct mw_target *target, pid_t tid, int status,
		     bool is_last);
	/* Before a detach, and before Ctrl-Z; all threads are stopped as for `begin`, or none. */
	void (*leave)(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		      size_t stopped_count);
	/* After `leave`, with the same threads, if the tracer will not come back. */
	void (*detach)(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		       size_t stopped_count);
	/* Then, when the threads run on untraced, and before the last figures are read. */
	void (*detached)(struct mw_observer *observer, struct mw_target *target);
	/*
	 * The last call for a target. It may be gone, or may run on (after a detach, or as a daemon
	 * that outlives the command) with nobody draining.
	 */
	void (*end)(struct mw_observer *observer, struct mw_target *target);
	/* After the last drain of the run; may send warnings. An error gives exit status 125. */
	struct mw_error *(*finish)(struct mw_observer *observer);
	void (*destroy)(struct mw_observer *observer);
};

typedef MW_VEC(struct mw_observer *) mw_observers;

/* Where an observer keeps what it knows of a target. NULL at first. */
static inline void **mw_observer_state(const struct mw_observer *observer,
				       const struct mw_target *target)
{
	return &target->states[observer->index];
}

#endif
