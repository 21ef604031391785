/*
 * Acting on a target while some of its threads are stopped: writing its memory, and making
 * syscalls in it. Should the tracer die at any point, the target recovers by itself.
 */
#ifndef MW_INJECT_REMOTE_H
#define MW_INJECT_REMOTE_H

#include <errno.h>

#include "arch/inject.h"
#include "trace/observer.h"

/* The errno value for a target that makes no call of ours, since it has syscall user dispatch. */
#define MW_REMOTE_DISPATCHES EPROTO
/* For one whose cgroup is frozen. */
#define MW_REMOTE_FROZEN ETIME
/* And for one whose threads are all in SME's streaming mode. */
#define MW_REMOTE_STREAMS ESTRPIPE

struct mw_remote;

/* Does nothing to the target yet. stopped is not empty, and outlives it. */
struct mw_remote *mw_remote_new(const struct mw_target *target, const pid_t *stopped,
				size_t stopped_count);

/* Leaves every thread as struct mw_observer asks. */
void mw_remote_free(struct mw_remote *remote);

const pid_t *mw_remote_threads(const struct mw_remote *remote, size_t *count);

/* Code too. These set errno when they fail. */
bool mw_remote_read(struct mw_remote *remote, uint64_t addr, void *out, size_t len_bytes);
bool mw_remote_write(struct mw_remote *remote, uint64_t addr, const void *bytes, size_t len_bytes);

/* As much as is mapped from addr on. */
size_t mw_remote_read_some(struct mw_remote *remote, uint64_t addr, void *out, size_t len_bytes);

/*
 * The target has our seccomp filter, and none that might answer munmap before it. Then each syscall
 * costs one stop instead of two or three. Not for mw_remote_spawn.
 */
void mw_remote_rely_on_filter(struct mw_remote *remote);

/* The result, or a negative errno value. */
int64_t mw_remote_syscall(struct mw_remote *remote, long number, const uint64_t args[6]);
#define MW_REMOTE_CALL(remote, number, ...)                                                        \
	mw_remote_syscall(remote, number, (const uint64_t[6]){ __VA_ARGS__ })

/* For a call that returns a descriptor. It is good for one more call, or until mw_remote_rest. */
int64_t mw_remote_open(struct mw_remote *remote, long number, const uint64_t args[6]);

/* A thread that we have added to a target. Its code lies in a cave, over the `covered` bytes. */
struct mw_spawned {
	pid_t tid;
	struct mw_detour detour;
	uint8_t covered[MW_DETOUR_MAX_BYTES];
};

/*
 * Adds a thread that blocks all signals, as struct mw_detour describes. It is on its way to its
 * first stop, traced with PTRACE_O_TRACESYSGOOD and _TRACECLONE; the target's threads must have
 * only the first of these. Returns 0 or an errno value, which is EPERM under a seccomp filter.
 */
int mw_remote_spawn(struct mw_remote *remote, struct mw_spawned *spawned);

/*
 * Gives the thread that made syscalls its own registers back, until the next one. False if it has
 * ended, or is frozen on its detour.
 */
bool mw_remote_rest(struct mw_remote *remote);

#endif
