/*
 * A fork of a target that never runs the program.
 *
 * Somebody has to reap it. The target would keep it as a zombie if we were killed, and an orphan
 * goes with a SIGCHLD to a subreaper or a container's first process, which may be the target. So a
 * thread that we add forks it, with no exit signal, and waits for it: the program's own waits do
 * not see such a child, and a thread leaves no zombie. Once we are gone, both exit by themselves.
 *
 * The copy stops at its exit until its memory is free. If it went on, a read of ours could be the
 * last to hold that memory, and the OOM killer, which waits only for its victim, would take the
 * target next.
 */
#ifndef MW_INJECT_FROZEN_COPY_H
#define MW_INJECT_FROZEN_COPY_H

#include "inject/remote.h"
#include "target/maps.h"
#include "target/memory.h"

/* Calls come from the thread that traces the target, unless they say otherwise. */
struct mw_frozen_copy {
	pid_t pid;       /* 0 if there is none. */
	pid_t inner_pid; /* As the target would know it. */
	pid_t target_pid;
	struct mw_spawned parent;
	struct mw_memory target_memory;
};

/*
 * All threads of the target are stopped, and its image has only code that is never unloaded.
 * Returns 0 or an errno value; after a failure there is nothing to end.
 */
int mw_frozen_copy_make(struct mw_frozen_copy *copy, const struct mw_target *target,
			const pid_t *stopped, size_t stopped_count);

/*
 * Once the target runs again: makes the copy give up its descriptors and shared mappings, and be
 * the OOM killer's first choice.
 */
void mw_frozen_copy_isolate(struct mw_frozen_copy *copy, const struct mw_maps *maps);

/* Any thread may call these two. The second frees its memory at once. */
bool mw_frozen_copy_lives(pid_t copy);
void mw_frozen_copy_kill(const struct mw_frozen_copy *copy);

/* False if an exec has killed the added thread, so that the copy stays the target's zombie. */
bool mw_frozen_copy_end(struct mw_frozen_copy *copy);

/* Makes the target reap that zombie. It is stopped, as for mw_frozen_copy_make. */
void mw_frozen_copy_reap(const struct mw_frozen_copy *copy, const struct mw_target *target,
			 const pid_t *stopped, size_t stopped_count);

#endif
