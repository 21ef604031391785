#include "heap/backlog.h"

#include "util/alloc.h"
#include "util/clock.h"

#define TURN_WORDS 65536U /* For all threads together. */
#define LEAST_WINDOW_WORDS 4096U
#define TURN_NS (16 * MW_MS)
#define FULL_NS (200 * MW_MS)
#define PACED_NS (30 * MW_MS) /* After each sign that a child may still be starting. */
#define LONGEST_START_NS MW_SECOND

static void pace(struct mw_backlog *backlog, struct mw_shared_memory *shared, bool is_paced)
{
	if (is_paced == backlog->is_paced)
		return;

	const uint32_t rings = MW_LOAD(shared->rings_used, RELAXED);
	const uint32_t window_words = MW_MAX(TURN_WORDS / MW_MAX(rings, 1U), LEAST_WINDOW_WORDS);

	backlog->is_paced = is_paced;
	MW_STORE(shared->window_words, is_paced ? (uint32_t)mw_even(window_words) : 0, RELAXED);
}

void mw_backlog_note_fork(struct mw_backlog *backlog, struct mw_shared_memory *shared,
			  uint64_t now_ns)
{
	backlog->starting_until_ns = now_ns + LONGEST_START_NS;
	if (backlog->is_paced || now_ns >= backlog->full_until_ns)
		return;
	backlog->next_turn_ns = now_ns + TURN_NS;
	pace(backlog, shared, true);
}

void mw_backlog_note_drain(struct mw_backlog *backlog, struct mw_shared_memory *shared,
			   struct mw_drained drained, uint64_t started_ns, uint64_t now_ns)
{
	if (!drained.was_quiet && (drained.filling || (backlog->is_paced && drained.waited)))
		backlog->full_until_ns = now_ns + FULL_NS;
	pace(backlog, shared,
	     now_ns < backlog->full_until_ns &&
		     now_ns < MW_MIN(backlog->starting_until_ns, started_ns + PACED_NS));
	if (!backlog->is_paced || !drained.was_quiet)
		backlog->next_turn_ns =
			backlog->is_paced && drained.any && !drained.filling ? now_ns + TURN_NS : 0;
}
