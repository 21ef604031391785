/* PSS: only the kernel can divide shared pages, and asking it is slow, so it is sampled. */
#include <errno.h>

#include "trace/state.h"

#define PERIOD_NS (20 * MW_MS)
#define QUIET_PERIOD_NS MW_SECOND
/* A release is worth a sample if the peak may have risen by one part in this many. */
#define GROWTH_DIVISOR 50

static bool is_losing_pages(const struct mw_traced_space *space)
{
	return space->execs_running || space->releases_running;
}

static void mark_estimate(struct mw_tracer *tracer)
{
	if (!tracer->pss_estimated)
		MW_SEND(tracer, .kind = MW_EV_MEASURE, .metric = MW_PSS, .flags = MW_F_ESTIMATE);
	tracer->pss_estimated = true;
}

static void give_up_on(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	space->pss_refused = true;
	mark_estimate(tracer);
	MW_SEND(tracer, .kind = MW_EV_MEASURE, .metric = MW_PSS, .flags = MW_F_MISSING,
		.pid = space->target.pid);
	mw_feed_warn(
		tracer->setup.feed, space->target.pid, MW_WARN_UNREADABLE,
		"A process is not dumpable, so its PSS, its stacks and the split of its RSS are missing. Root can read them.");
}

static bool read_pss(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t *pss_bytes)
{
	MW_FREED char *text = mw_proc_read(space->target.tid, "smaps_rollup", NULL);

	if (!text && errno == EACCES && !space->pss_refused)
		give_up_on(tracer, space);
	*pss_bytes = text ? mw_proc_field(text, "Pss:") * 1024 : 0;
	return text && *text;
}

static void sample_space(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	uint64_t pss_bytes = 0;

	/* The last figure of the command, or of a process attached to, stands as its `end`. */
	if ((space->living_count && read_pss(tracer, space, &pss_bytes)) || !space->users->root)
		space->pss_bytes = pss_bytes;
	space->rss_at_pss_bytes = space->rss_bytes;
	if (space->pss_refused) {
		space->pss_bytes = 0;
		return;
	}
	MW_VEC_PUSH(&tracer->values, (uint64_t)space->target.pid);
	MW_VEC_PUSH(&tracer->values, space->pss_bytes);
}

void mw_pss_sample(struct mw_tracer *tracer)
{
	uint64_t sum_bytes = 0;

	/* A share that one process gives up goes to the others: read before them, it counts twice.
	 */
	tracer->values.count = 0;
	for (int losers = 0; losers <= 1; losers++) {
		for (size_t i = 0; i < tracer->spaces.count; i++) {
			if (is_losing_pages(tracer->spaces.items[i]) == losers) {
				sample_space(tracer, tracer->spaces.items[i]);
				sum_bytes += tracer->spaces.items[i]->pss_bytes;
			}
		}
	}
	tracer->pss_peak_bytes = MW_MAX(tracer->pss_peak_bytes, sum_bytes);
	tracer->next_pss_ns =
		mw_now_ns() + (mw_tracer_is_quiet(tracer) ? QUIET_PERIOD_NS : PERIOD_NS);
	MW_SEND(tracer, .kind = MW_EV_SAMPLE, .metric = MW_PSS, .values = tracer->values.items,
		.value_count = (uint32_t)tracer->values.count);
}

static bool sample_within(struct mw_tracer *tracer, struct mw_time_budget *time)
{
	uint64_t start_ns = mw_now_ns();

	if (!mw_time_budget_left(time, start_ns))
		return false;
	mw_pss_sample(tracer);
	mw_time_budget_spend(time, start_ns, mw_now_ns() - start_ns);
	return true;
}

/* The last sample, plus all growth of RSS since. */
static uint64_t likely_bytes(const struct mw_tracer *tracer)
{
	uint64_t sum_bytes = 0;

	for (size_t i = 0; i < tracer->spaces.count; i++) {
		const struct mw_traced_space *space = tracer->spaces.items[i];

		sum_bytes +=
			space->rss_bytes > space->rss_at_pss_bytes
				? space->pss_bytes + (space->rss_bytes - space->rss_at_pss_bytes)
				: MW_MIN(space->pss_bytes, space->rss_bytes);
	}
	return sum_bytes;
}

void mw_pss_before_release(struct mw_tracer *tracer, const struct mw_traced_space *space,
			   uint64_t release_bytes)
{
	uint64_t margin_bytes = tracer->pss_peak_bytes / GROWTH_DIVISOR;
	uint64_t worth_bytes = tracer->pss_peak_bytes + margin_bytes;

	if (tracer->tree_rss_bytes <= worth_bytes)
		return;

	/* Writing to a page that is shared with a parent or child adds to PSS, and not to RSS. */
	bool may_have_copied = space->copy_on_write && tracer->spaces.count > 1 &&
			       MW_MIN(release_bytes, space->rss_bytes) > margin_bytes;

	if (!may_have_copied && likely_bytes(tracer) <= worth_bytes)
		return;
	if (!sample_within(tracer, &tracer->urgent_pss_time))
		mark_estimate(tracer);
}

void mw_pss_before_end(struct mw_tracer *tracer)
{
	for (size_t i = 0; i < tracer->spaces.count; i++) {
		const struct mw_traced_space *space = tracer->spaces.items[i];

		if (tracer->spaces.count > 1 || space->rss_bytes != space->rss_at_pss_bytes ||
		    space->copy_on_write) {
			mw_pss_sample(tracer);
			return;
		}
	}
}

void mw_pss_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	if (now_ns >= tracer->next_pss_ns)
		sample_within(tracer, &tracer->pss_time);
}
