/*
 * RSS less the live blocks is slack, headers, and memory that is not malloc's. Each walk tells the
 * three apart, so between walks the slack can be estimated for nothing.
 */
#include "heap/slack.h"

#include <string.h>

#include "core/core.h"
#include "heap/slack_look.h"
#include "util/clock.h"
#include "util/time_budget.h"

#define MS UINT64_C(1000000)
#define NOTABLE_BYTES (INT64_C(16) << 20)

enum {
	NOTABLE_DIVISOR = 5,    /* Of RSS. */
	NEAR_PEAK_DIVISOR = 20, /* Likewise. */
	RISE_DIVISOR = 4,       /* Slack that has risen by this part is not the same any more. */
	TIME_DIVISOR = 50,
	BURST_MS = 50,
	/* A walk holds the target up: it is given up after this, or a part of the time so far. */
	LIMIT_MS = 200,
	LIMIT_DIVISOR = 20,
	/* Whoever samples has asked for low cost, so then slack must also last to get a walk. */
	SAMPLED_LIMIT_MS = 20,
	SAMPLED_LASTING_MS = 500,
	DETACHED_LIMIT_MS = 3000,
	/* A walk that was given up is tried again with so much more time a byte. */
	RETRY_FACTOR = 2,
	CHUNK_HEADER_BYTES = 8,
};

struct slack_process {
	int64_t rss_bytes, peak_rss_bytes;
	int64_t other_bytes;  /* Of RSS. Blocks that were never touched make it negative. */
	double held_factor;   /* What blocks take, over what was asked for. */
	int64_t steady_bytes; /* The estimate has been about this since steady_ns. */
	uint64_t steady_ns;
	int64_t first_rss_bytes; /* When notable slack was first measured; or 0. */
	int64_t peak_slack_bytes, peak_slack_rss_bytes;
	/* The limit of a walk that ran out of time, over what was held. */
	double failed_ns_per_byte;
	const char *allocator; /* Of what has been sent; or NULL. */
	bool has_ended, is_detached;
};

struct slack_observer {
	struct mw_observer observer;
	const struct mw_feed *feed;
	const struct mw_blocks *blocks;
	struct mw_observer *heap;
	struct mw_time_budget budget;
	uint64_t walk_count;
	struct mw_map senders; /* By pid: the allocator of a program that has ended. */
};

static struct slack_observer *slack_of(struct mw_observer *observer)
{
	return (struct slack_observer *)observer;
}

static struct slack_process *process_of(const struct mw_observer *observer,
					const struct mw_target *target)
{
	void **state = mw_observer_state(observer, target);

	if (!*state)
		*state = mw_copy(&(struct slack_process){ .held_factor = 1 }, 1,
				 sizeof(struct slack_process));
	return *state;
}

static bool is_notable(const struct slack_process *process, int64_t bytes)
{
	return bytes >= NOTABLE_BYTES && bytes >= process->rss_bytes / NOTABLE_DIVISOR;
}

static bool is_near(int64_t bytes, int64_t peak_bytes)
{
	return bytes >= peak_bytes - peak_bytes / NEAR_PEAK_DIVISOR;
}

static bool has_risen(int64_t bytes, int64_t from_bytes)
{
	return bytes > from_bytes + from_bytes / RISE_DIVISOR;
}

static int64_t held_bytes(const struct slack_observer *slack, const struct mw_target *target)
{
	int64_t bytes = 0;

	return mw_core_held(slack->feed->core, 0, target->pid, MW_HEAP, &bytes) ? bytes : 0;
}

static int64_t gap_bytes(const struct slack_process *process, int64_t held)
{
	return process->rss_bytes - (int64_t)((double)held * process->held_factor);
}

static int64_t estimate(const struct slack_observer *slack, struct slack_process *process,
			const struct mw_target *target)
{
	int64_t gap = gap_bytes(process, held_bytes(slack, target));

	process->other_bytes = MW_MIN(process->other_bytes, gap);

	int64_t bytes = gap - process->other_bytes;

	if (has_risen(bytes, process->steady_bytes))
		process->steady_ns = slack->feed->now_ns;
	if (has_risen(bytes, process->steady_bytes) || has_risen(process->steady_bytes, bytes))
		process->steady_bytes = bytes;
	if (!is_notable(process, bytes))
		process->first_rss_bytes = 0;
	return bytes;
}

static void calibrate(struct slack_process *process, const struct mw_target *target, int64_t held,
		      struct mw_arena_figures total)
{
	int64_t bytes = (int64_t)total.free_resident_bytes;
	double taken = (double)(total.in_use_bytes + total.count * CHUNK_HEADER_BYTES);

	/* After an attach or a fork, the blocks that are counted are only the new ones. */
	if (!target->attached && held >= NOTABLE_BYTES / 2 && taken > (double)held &&
	    taken < 4.0 * (double)held)
		process->held_factor = taken / (double)held;
	process->other_bytes = gap_bytes(process, held) - bytes;
	process->steady_bytes = bytes;
	if (!is_notable(process, bytes))
		process->first_rss_bytes = 0;
	else if (!process->first_rss_bytes)
		process->first_rss_bytes = process->rss_bytes;
}

static void report(struct slack_observer *slack, struct slack_process *process, pid_t pid,
		   const struct mw_heap_layout *layout)
{
	int64_t bytes = (int64_t)mw_heap_layout_total(layout).free_resident_bytes;
	int64_t growth =
		process->first_rss_bytes ? process->rss_bytes - process->first_rss_bytes : 0;
	const uint64_t known[MW_SLACK_VALUE_COUNT] = {
		[MW_SLACK_WALK] = ++slack->walk_count,
		[MW_SLACK_RSS] = (uint64_t)process->rss_bytes,
		[MW_SLACK_LASTED_NS] = slack->feed->now_ns - process->steady_ns,
		[MW_SLACK_RSS_GROWTH] = (uint64_t)MW_MAX(growth, 0),
	};

	if (!is_notable(process, bytes) && !process->allocator)
		return;
	process->allocator = layout->allocator;
	if (is_near(process->rss_bytes, process->peak_rss_bytes) &&
	    bytes >= process->peak_slack_bytes) {
		process->peak_slack_bytes = bytes;
		process->peak_slack_rss_bytes = process->rss_bytes;
		mw_slack_look_send(slack->feed, slack->blocks, pid, MW_SLACK_AT_PEAK, layout,
				   known);
	}
	if (process->has_ended)
		mw_slack_look_send(slack->feed, slack->blocks, pid, MW_SLACK_AT_END, layout, known);
}

static double ns_per_byte(uint64_t limit_ns, int64_t held)
{
	return (double)limit_ns / (double)MW_MAX(held, 1);
}

static void look(struct slack_observer *slack, struct slack_process *process,
		 const struct mw_target *target, uint64_t limit_ns)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t held = held_bytes(slack, target);
	struct mw_heap_layout layout;

	if (mw_slack_look(target, limit_ns, &layout)) {
		calibrate(process, target, held, mw_heap_layout_total(&layout));
		report(slack, process, target->pid, &layout);
	} else if (!layout.is_walked) {
		calibrate(process, target, held, (struct mw_arena_figures){ 0 });
	} else if (mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns >= limit_ns) {
		process->failed_ns_per_byte = ns_per_byte(limit_ns, held);
	}
	if (layout.beside || (layout.allocator && strcmp(layout.allocator, "glibc") != 0))
		mw_slack_send_unseen(slack->feed, target);
	mw_heap_layout_release(&layout);
	mw_time_budget_spend(&slack->budget, slack->feed->now_ns,
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static bool is_sampled(const struct slack_observer *slack, const struct mw_target *target)
{
	return mw_blocks_coverage(slack->blocks, 0, target->pid, MW_HEAP) == MW_BLOCKS_STALE;
}

static uint64_t limit_of(const struct slack_observer *slack, const struct mw_target *target)
{
	if (is_sampled(slack, target))
		return MW_MAX(SAMPLED_LIMIT_MS * MS, slack->feed->now_ns / TIME_DIVISOR);
	return MW_MAX(LIMIT_MS * MS, slack->feed->now_ns / LIMIT_DIVISOR);
}

/* A walk costs by the number of blocks. */
static bool may_end_in_time(const struct slack_observer *slack, const struct slack_process *process,
			    const struct mw_target *target)
{
	return ns_per_byte(limit_of(slack, target), held_bytes(slack, target)) >=
	       RETRY_FACTOR * process->failed_ns_per_byte;
}

static bool is_peak_worth_a_look(const struct slack_process *process, int64_t bytes)
{
	return is_notable(process, bytes) && is_near(process->rss_bytes, process->peak_rss_bytes) &&
	       has_risen(bytes, process->peak_slack_bytes);
}

static void on_resident(struct mw_observer *observer, struct mw_target *target, uint64_t rss_bytes,
			bool may_shrink)
{
	struct slack_observer *slack = slack_of(observer);
	struct slack_process *process = process_of(observer, target);

	(void)may_shrink;
	process->rss_bytes = (int64_t)rss_bytes;
	process->peak_rss_bytes = MW_MAX(process->peak_rss_bytes, process->rss_bytes);
	if (!is_near(process->peak_slack_rss_bytes, process->peak_rss_bytes))
		process->peak_slack_bytes = 0;
	if (process->has_ended || process->rss_bytes < NOTABLE_BYTES ||
	    !is_peak_worth_a_look(process, estimate(slack, process, target)) ||
	    !mw_time_budget_left(&slack->budget, slack->feed->now_ns) ||
	    !may_end_in_time(slack, process, target) ||
	    (is_sampled(slack, target) &&
	     slack->feed->now_ns < process->steady_ns + SAMPLED_LASTING_MS * MS))
		return;
	/* The estimate may be high only because blocks are waiting in the rings. */
	slack->heap->drain(slack->heap, target);
	if (is_peak_worth_a_look(process, estimate(slack, process, target)))
		look(slack, process, target, limit_of(slack, target));
}

/* One that has shown slack always gets its last look; the others, while there is time. */
static void on_before_end(struct mw_observer *observer, struct mw_target *target)
{
	struct slack_observer *slack = slack_of(observer);
	struct slack_process *process = process_of(observer, target);

	if (process->has_ended)
		return;
	process->has_ended = true;
	if (process->rss_bytes < NOTABLE_BYTES)
		return;
	slack->heap->drain(slack->heap, target);
	if (is_notable(process, estimate(slack, process, target)) &&
	    (process->allocator || mw_time_budget_left(&slack->budget, slack->feed->now_ns)))
		look(slack, process, target, limit_of(slack, target));
}

/* What was sent of the pid's last program does not hold for the next. */
static void on_begin(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	static const uint64_t withdrawn[MW_SLACK_VALUE_COUNT];
	struct slack_observer *slack = slack_of(observer);
	struct mw_heap_layout layout = { .allocator = mw_map_pointer(&slack->senders,
								     (uint64_t)target->pid) };

	(void)stopped, (void)count;
	if (mw_map_remove(&slack->senders, (uint64_t)target->pid))
		mw_slack_send(slack->feed, target->pid, MW_SLACK_AT_END, &layout, withdrawn);
}

/* A child's RSS has its parent's blocks, which it does not count as its own. */
static void on_fork(struct mw_observer *observer, struct mw_target *parent, struct mw_target *child,
		    pid_t tid)
{
	(void)tid;
	process_of(observer, child)->other_bytes = process_of(observer, parent)->rss_bytes;
}

static void on_detach(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		      size_t count)
{
	(void)stopped, (void)count;
	process_of(observer, target)->is_detached = true;
}

/* After a detach nothing waits for us, and frees of older blocks have not been in the estimate. */
static void on_end(struct mw_observer *observer, struct mw_target *target)
{
	struct slack_observer *slack = slack_of(observer);
	struct slack_process *process = process_of(observer, target);

	if (process->is_detached && !process->has_ended && process->rss_bytes >= NOTABLE_BYTES) {
		struct mw_target running = *target;

		running.tid = mw_proc_living_thread(target->pid);
		process->has_ended = true;
		if (running.tid)
			look(slack, process, &running, DETACHED_LIMIT_MS * MS);
	}
	if (process->allocator)
		mw_map_put(&slack->senders, (uint64_t)target->pid)->pointer =
			(void *)process->allocator;
	free(process);
	*mw_observer_state(observer, target) = NULL;
}

static void on_destroy(struct mw_observer *observer)
{
	mw_map_clear(&slack_of(observer)->senders);
	free(observer);
}

struct mw_observer *mw_slack_observer_new(const struct mw_feed *feed,
					  const struct mw_blocks *blocks, struct mw_observer *heap)
{
	struct slack_observer *slack = mw_alloc(1, sizeof(*slack));

	*slack = (struct slack_observer){
		.observer = { .begin = on_begin,
			      .fork = on_fork,
			      .resident = on_resident,
			      .before_end = on_before_end,
			      .detach = on_detach,
			      .end = on_end,
			      .destroy = on_destroy },
		.feed = feed,
		.blocks = blocks,
		.heap = heap,
		.budget = { .divisor = TIME_DIVISOR, .burst_ns = BURST_MS * MS },
	};
	return &slack->observer;
}
