#include "query/leftovers.h"

#include <string.h>

#include "core/observed/threads.h"
#include "util/alloc.h"

/* The limit on depth cuts two stacks of one call at different callers. */
static bool have_same_callers(struct mw_frames *frames, mw_stack_id one, mw_stack_id other)
{
	const struct mw_stacks *stacks = mw_frames_stacks(frames);
	struct mw_user_part part = mw_frames_user_part(frames, one);
	struct mw_user_part other_part = mw_frames_user_part(frames, other);
	size_t count = MW_MIN(part.end - part.first, other_part.end - other_part.first);

	return count && !memcmp(mw_stacks_get(stacks, one)->frames + part.first,
				mw_stacks_get(stacks, other)->frames + other_part.first,
				count * sizeof(mw_frame_id));
}

static bool tells_of_unjoined(const struct mw_stacks *stacks, const struct mw_observation *seen)
{
	const int64_t *values = seen->values;

	return !strcmp(mw_stacks_string(stacks, seen->name), MW_OBSERVED_STARTER) &&
	       (values[MW_STARTER_OVERDUE] ||
		(values[MW_STARTER_IS_FINAL] &&
		 (values[MW_STARTER_UNJOINED] || values[MW_STARTER_STACKS_UNJOINED])));
}

static bool is_of_unjoined(struct mw_frames *frames, const struct mw_snapshot *snapshot,
			   const struct mw_site *site)
{
	const struct mw_process *process =
		site->process == MW_NO_PROCESS ? NULL : &snapshot->processes[site->process];

	for (size_t i = 0; i < snapshot->observation_count; i++) {
		const struct mw_observation *seen = &snapshot->observations[i];

		if ((!process || (seen->pid == process->pid && seen->part == process->part)) &&
		    seen->stack && tells_of_unjoined(mw_frames_stacks(frames), seen) &&
		    have_same_callers(frames, site->stack, seen->stack))
			return true;
	}
	return false;
}

bool mw_site_is_leftover(struct mw_frames *frames, const struct mw_snapshot *snapshot,
			 const struct mw_site *site)
{
	return mw_frames_leftover(frames, site->stack) &&
	       !(mw_frames_starts_thread(frames, site->stack) &&
		 is_of_unjoined(frames, snapshot, site));
}
