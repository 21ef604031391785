#include "measure/pss.h"

#include <errno.h>

#include "core/memory_kinds.h"
#include "measure/rss.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/scoped.h"
#include "util/time_budget.h"

#define PERIOD_NS (20 * MW_MS)
#define QUIET_PERIOD_NS MW_SECOND
/* A release is worth a sample if the peak may have risen by one part in this many. */
#define GROWTH_DIVISOR 50

struct pss_measurer {
	struct mw_measurer measurer;
	const struct mw_measurer *rss;
	uint64_t peak_bytes, next_ns;
	bool estimated;
	struct mw_time_budget routine_time, urgent_time;
	MW_VEC(uint64_t) values; /* Scratch space for an event. */
};

struct pss_space {
	uint64_t bytes, rss_bytes; /* At the last sample. */
	uint64_t anonymous_bytes, swap_bytes, table_bytes, file_bytes, private_bytes;
	bool copy_on_write, refused;
};

static struct pss_space *space_of(const struct pss_measurer *pss, const struct mw_target *target)
{
	return mw_measurer_state(&pss->measurer, target);
}

static void mark_estimate(struct pss_measurer *pss)
{
	if (!pss->estimated)
		MW_MEASURER_SEND(&pss->measurer, .kind = MW_EV_MEASURE, .metric = MW_PSS,
				 .flags = MW_F_ESTIMATE);
	pss->estimated = true;
}

static void mark_missing(struct mw_measurer *measurer, struct mw_target *target)
{
	for (unsigned metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (measurer->metrics & MW_BIT(metric))
			MW_MEASURER_SEND(measurer, .kind = MW_EV_MEASURE, .metric = (uint8_t)metric,
					 .flags = MW_F_MISSING, .pid = target->pid);
}

static void give_up_on(struct pss_measurer *pss, struct mw_target *target)
{
	space_of(pss, target)->refused = true;
	mark_estimate(pss);
	mark_missing(&pss->measurer, target);
	mw_feed_warn(
		pss->measurer.feed, target->pid, MW_WARN_UNREADABLE,
		"A process is not dumpable, so its PSS, its stacks and the split of its RSS are missing. Root can read them.");
}

static bool read_pss(struct pss_measurer *pss, struct mw_target *target, uint64_t *pss_bytes)
{
	MW_FREED char *text = mw_proc_read(target->tid, "smaps_rollup", NULL);

	if (!text && errno == EACCES && !space_of(pss, target)->refused)
		give_up_on(pss, target);
	*pss_bytes = text ? mw_proc_field(text, "Pss:") * 1024 : 0;
	if (!text || !*text)
		return false;

	struct pss_space *space = space_of(pss, target);
	MW_FREED char *status = mw_proc_read(target->tid, "status", NULL);

	space->anonymous_bytes = mw_proc_field(text, "Pss_Anon:") * 1024;
	space->swap_bytes = mw_proc_field(text, "SwapPss:") * 1024;
	space->file_bytes = mw_proc_field(text, "Pss_File:") * 1024;
	space->private_bytes =
		MW_MIN(space->anonymous_bytes, mw_proc_field(text, "Private_Dirty:") * 1024);
	space->table_bytes = status ? mw_proc_field(status, "VmPTE:") * 1024 : 0;
	return true;
}

static void send_figure(struct pss_measurer *pss, const struct mw_target *target,
			enum mw_metric metric, const char *kind, uint64_t bytes)
{
	MW_MEASURER_SEND(&pss->measurer, .kind = MW_EV_SAMPLE, .metric = (uint8_t)metric,
			 .flags = MW_F_MORE, .pid = target->pid,
			 .stack = kind ? mw_stacks_add_label(pss->measurer.feed->stacks, kind) : 0,
			 .amount.bytes = space_of(pss, target)->bytes ? (int64_t)bytes : 0);
}

static uint64_t sample_space(struct pss_measurer *pss, struct mw_target *target)
{
	struct pss_space *space = space_of(pss, target);
	uint64_t pss_bytes = 0;

	/* The last figure of the command, or of a process attached to, stands as its `end`. */
	if ((mw_target_is_alive(target) && read_pss(pss, target, &pss_bytes)) ||
	    !mw_target_is_root(target))
		space->bytes = pss_bytes;
	space->rss_bytes = mw_rss_bytes(pss->rss, target);
	if (space->refused) {
		space->bytes = 0;
		return 0;
	}
	send_figure(pss, target, MW_FOOTPRINT, MW_KIND_OTHER, space->anonymous_bytes);
	send_figure(pss, target, MW_FOOTPRINT, MW_KIND_PAGE_TABLES, space->table_bytes);
	if (space->swap_bytes)
		send_figure(pss, target, MW_FOOTPRINT, MW_KIND_SWAP, space->swap_bytes);
	send_figure(pss, target, MW_FILECACHE, NULL, space->file_bytes);
	send_figure(pss, target, MW_PRIVATE, NULL, space->private_bytes);
	MW_VEC_PUSH(&pss->values, (uint64_t)target->pid);
	MW_VEC_PUSH(&pss->values, space->bytes);
	return space->bytes;
}

static void sample(struct pss_measurer *pss)
{
	const struct mw_tracer *tracer = pss->measurer.tracer;
	uint64_t sum_bytes = 0;

	pss->values.count = 0;
	/* A share that one process gives up goes to the others: read first, it counts twice. */
	for (int losers = 0; losers <= 1; losers++) {
		MW_TARGET_FOREACH (target, tracer) {
			if (mw_target_is_losing_pages(target) == losers)
				sum_bytes += sample_space(pss, target);
		}
	}
	pss->peak_bytes = MW_MAX(pss->peak_bytes, sum_bytes);
	pss->next_ns = mw_now_ns() + (mw_tracer_is_quiet(tracer) ? QUIET_PERIOD_NS : PERIOD_NS);
	MW_MEASURER_SEND(&pss->measurer, .kind = MW_EV_SAMPLE, .metric = MW_PSS,
			 .values = pss->values.items, .value_count = (uint32_t)pss->values.count);
}

static bool sample_within(struct pss_measurer *pss, struct mw_time_budget *time)
{
	uint64_t start_ns = mw_now_ns();

	if (!mw_time_budget_left(time, start_ns))
		return false;
	sample(pss);
	mw_time_budget_spend(time, start_ns, mw_now_ns() - start_ns);
	return true;
}

/* The last sample, plus all growth of RSS since. */
static uint64_t likely_bytes(const struct pss_measurer *pss)
{
	uint64_t sum_bytes = 0;

	MW_TARGET_FOREACH (target, pss->measurer.tracer) {
		const struct pss_space *space = space_of(pss, target);
		uint64_t rss_bytes = mw_rss_bytes(pss->rss, target);

		sum_bytes += rss_bytes > space->rss_bytes
				     ? space->bytes + (rss_bytes - space->rss_bytes)
				     : MW_MIN(space->bytes, rss_bytes);
	}
	return sum_bytes;
}

static void on_fork(struct mw_measurer *measurer, struct mw_target *parent, struct mw_target *child)
{
	const struct pss_measurer *pss = (struct pss_measurer *)measurer;

	space_of(pss, parent)->copy_on_write = true;
	space_of(pss, child)->copy_on_write = true;
}

static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	if (!target)
		sample((struct pss_measurer *)measurer);
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	struct pss_measurer *pss = (struct pss_measurer *)measurer;
	uint64_t margin_bytes = pss->peak_bytes / GROWTH_DIVISOR;
	uint64_t worth_bytes = pss->peak_bytes + margin_bytes;

	(void)rss_bytes; /* A scan may have given a newer figure. */
	if (mw_rss_tree_bytes(pss->rss) <= worth_bytes)
		return;

	/* Writing to a page that is shared with a parent or child adds to PSS, and not to RSS. */
	bool may_have_copied = space_of(pss, target)->copy_on_write &&
			       mw_tracer_target_count(measurer->tracer) > 1 &&
			       MW_MIN(release_bytes, mw_rss_bytes(pss->rss, target)) > margin_bytes;

	if (!may_have_copied && likely_bytes(pss) <= worth_bytes)
		return;
	if (!sample_within(pss, &pss->urgent_time))
		mark_estimate(pss);
}

static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	struct pss_measurer *pss = (struct pss_measurer *)measurer;
	const struct pss_space *space = space_of(pss, target);

	(void)rss_bytes;
	if (mw_target_is_root(target) &&
	    (mw_tracer_target_count(measurer->tracer) > 1 || space->copy_on_write ||
	     mw_rss_bytes(pss->rss, target) != space->rss_bytes))
		sample(pss);
}

static void on_refresh(struct mw_measurer *measurer)
{
	sample((struct pss_measurer *)measurer);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct pss_measurer *pss = (struct pss_measurer *)measurer;

	if (now_ns >= pss->next_ns)
		sample_within(pss, &pss->routine_time);
}

static void on_destroy(struct mw_measurer *measurer)
{
	MW_VEC_FREE(&((struct pss_measurer *)measurer)->values);
}

struct mw_measurer *mw_pss_new(const struct mw_measurer *rss)
{
	struct pss_measurer *pss = mw_alloc(1, sizeof(*pss));

	pss->measurer = (struct mw_measurer){ .metrics = MW_BIT(MW_PSS) | MW_BIT(MW_FOOTPRINT) |
							 MW_BIT(MW_FILECACHE) | MW_BIT(MW_PRIVATE),
					      .target_state_bytes = sizeof(struct pss_space),
					      .fork = on_fork,
					      .unreadable = mark_missing,
					      .baseline = on_baseline,
					      .tick = on_tick,
					      .refresh = on_refresh,
					      .before_release = before_release,
					      .before_end = before_end,
					      .destroy = on_destroy };
	pss->rss = rss;
	pss->routine_time = (struct mw_time_budget){ 200, MW_MS, 0 };
	pss->urgent_time = (struct mw_time_budget){ 10, 250 * MW_MS, 0 };
	return &pss->measurer;
}
