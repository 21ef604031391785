/*
 * When to read. Counts are made often, and show nearly every change. Walks are made when the counts
 * leave too much open. Walks that find a change may take a tenth of the time, and those that find
 * none very little, so the cost follows what the tree's memory does and not how busy it is.
 */
#include "measure/footprint/footprint.h"

#include "measure/footprint/evidence.h"
#include "measure/footprint/figures.h"
#include "measure/footprint/readings.h"
#include "measure/memfiles.h"
#include "measure/rss.h"
#include "target/hugetlb.h"
#include "util/clock.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

#define PERIOD_NS (20 * MW_MS)
#define QUIET_COUNT_PERIOD_NS (200 * MW_MS)
#define QUIET_ROUND_PERIOD_NS MW_SECOND
/* A change that lasts PROMISE_NS must be counted, and then walked. */
#define PROMISE_NS MW_SECOND
#define LONGEST_PERIOD_NS (450 * MW_MS)

/* A reading is followed by a pause of so many times its cost, within the periods above. */
#define COUNT_PAUSE_FACTOR 300
#define LEAST_COUNT_PAUSE_FACTOR 20 /* Also beyond them. */
#define WALK_PAUSE_FACTOR 30
/* Mappings make a walk dear. One that would only split a little of each waits longer. */
#define WORTHWHILE_BYTES_PER_AREA (32 * KIB)
#define SPLIT_PAUSE_FACTOR 100

/* An error is this share of the figure, in percent, or so many bytes if that is more. */
struct tolerance {
	uint64_t percent, least_bytes;
};

static const struct tolerance worth_a_walk = { 1, MIB };
static const struct tolerance worth_a_round = { 2, MIB };
static const struct tolerance worth_a_warning = { 3, 4 * MIB };
static const struct tolerance collapse = { 5, MIB };
static const struct tolerance higher_peak = { 1, 2 * MIB };
static const struct tolerance higher_pss_peak = { 2, 0 };
/* A small process is mostly libraries, whose share is far below its RSS. */
static const struct tolerance much_higher_pss_peak = { 2, 2 * MIB };

#define BOTH (MW_BIT(MW_FOOTPRINT) | MW_BIT(MW_PSS))

static uint64_t allowed(struct tolerance tolerance, uint64_t bytes)
{
	return MW_MAX(bytes / 100 * tolerance.percent, tolerance.least_bytes);
}

static uint64_t raised(struct tolerance tolerance, uint64_t bytes)
{
	return bytes + allowed(tolerance, bytes);
}

/* On a loaded machine, time on the clock says little of what a reading cost. */
static uint64_t cpu_ns(void)
{
	return mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void mark_estimate(struct mw_footprint *footprint, unsigned metrics)
{
	for (unsigned fresh = metrics & ~footprint->estimated; fresh; fresh &= fresh - 1)
		MW_MEASURER_SEND(&footprint->measurer, .kind = MW_EV_MEASURE,
				 .metric = (uint8_t)__builtin_ctz(fresh), .flags = MW_F_ESTIMATE);
	footprint->estimated |= metrics;
}

static void admit_miss(struct mw_footprint *footprint, unsigned metrics, const char *cause)
{
	bool both = metrics == BOTH;

	mark_estimate(footprint, metrics);
	if (!(metrics & ~footprint->warned))
		return;
	footprint->warned |= metrics;
	mw_feed_warn(footprint->measurer.feed, 0, both ? MW_WARN_MISSED_CHANGE : MW_WARN_MISSED_PSS,
		     "%s may have been higher than was seen: %s.",
		     both ? "The footprint and PSS" : "PSS", cause);
}

static void admit_slow_walks(struct mw_footprint *footprint, unsigned metrics)
{
	admit_miss(
		footprint, metrics,
		"shared pages changed hands faster than memwatch could afford to read page tables");
}

/* As mw_footprint_count. In a launch no release goes unseen, however late a count is. */
static bool count_all(struct mw_footprint *footprint)
{
	const struct mw_target *first = mw_tracer_next_target(footprint->measurer.tracer, NULL);

	footprint->churn_bytes = 0;

	bool goes_on = mw_footprint_count(footprint);
	uint64_t now_ns = mw_now_ns();

	if (first && first->attached && now_ns > footprint->count_ns + PROMISE_NS &&
	    footprint->churn_bytes > allowed(worth_a_warning, footprint->sent.bytes))
		admit_miss(footprint, BOTH,
			   "for over a second memwatch could not look, and memory came and went");
	footprint->count_ns = now_ns;
	return goes_on;
}

/* Ends every look. After walks it counts again, since what they found to be private may have been
 * freed by its other holder. */
static void conclude(struct mw_footprint *footprint, bool walked)
{
	bool several = mw_tracer_target_count(footprint->measurer.tracer) > 1;

	if (walked && several && !count_all(footprint))
		return;
	if (!footprint->changed && !mw_memfiles_may_have_changed(footprint->memfiles))
		return;
	mw_memfiles_sample(footprint->memfiles);

	struct mw_footprint_level level = mw_footprint_level(footprint);

	if ((several || walked) &&
	    (level.bytes > footprint->peak.bytes || level.pss_bytes > footprint->peak.pss_bytes) &&
	    !mw_footprint_count_falls(footprint))
		return;
	mw_footprint_send(footprint);
	if (mw_memfiles_is_estimate(footprint->memfiles))
		mark_estimate(footprint, MW_BIT(MW_FOOTPRINT));
	if (walked) {
		footprint->walked = footprint->sent;
		footprint->split_peak_bytes =
			MW_MAX(footprint->split_peak_bytes, footprint->sent.bytes);
	}
}

/* What the counts leave open. */
struct need {
	struct mw_footprint_level level, missing;
	uint64_t tolerance_bytes;
	bool at_peak, walks, round;
	/* The totals stand, and the kinds are off by little for what a walk costs. */
	bool can_wait;
};

static struct need find_need(const struct mw_footprint *footprint)
{
	struct need need = { .level = mw_footprint_level(footprint) };

	need.tolerance_bytes = allowed(worth_a_walk, need.level.bytes);
	need.at_peak = need.level.bytes > footprint->split_peak_bytes + need.tolerance_bytes;

	struct mw_footprint_error error =
		mw_footprint_error(footprint, need.at_peak, need.tolerance_bytes);

	need.missing.bytes = error.shared_bytes + error.hugetlb_bytes;
	need.missing.pss_bytes = error.shared_bytes + error.pss_bytes;
	need.round = error.hugetlb_bytes > need.tolerance_bytes ||
		     error.pss_bytes > allowed(worth_a_round, need.level.pss_bytes);

	bool totals_stand = !need.round && error.shared_bytes <= need.tolerance_bytes;

	need.walks =
		!totals_stand || error.kind_bytes > (need.at_peak ? 1 : 2) * need.tolerance_bytes;
	need.can_wait =
		totals_stand && mw_excess(error.kind_bytes, error.expected_bytes) <
					MW_MAX(error.most_area_count * WORTHWHILE_BYTES_PER_AREA,
					       need.level.bytes / MW_SMALL_GROWTH_DIVISOR);
	return need;
}

static bool takes_round(const struct mw_footprint *footprint, const struct need *need)
{
	return need->round || mw_tracer_target_count(footprint->measurer.tracer) <= 1;
}

/* Returns whether it got through. */
static bool meet_need(struct mw_footprint *footprint, const struct need *need)
{
	size_t count = mw_tracer_target_count(footprint->measurer.tracer);

	if (!takes_round(footprint, need))
		return mw_footprint_walk_some(footprint, need->at_peak, need->tolerance_bytes);
	mw_footprint_round(footprint, need->tolerance_bytes / 2 / MW_MAX(count, 1));
	return true;
}

/* The metrics that may be off by more than is promised. */
static unsigned doubtful_metrics(const struct need *need)
{
	if (need->missing.bytes > allowed(worth_a_warning, need->level.bytes))
		return BOTH;
	return need->missing.pss_bytes > allowed(worth_a_warning, need->level.pss_bytes)
		       ? MW_BIT(MW_PSS)
		       : 0;
}

static void note_overdue(struct mw_footprint *footprint, const struct need *need, uint64_t now_ns)
{
	unsigned metrics = doubtful_metrics(need);

	if (!metrics)
		footprint->overdue_ns = 0;
	else if (!footprint->overdue_ns)
		footprint->overdue_ns = now_ns;
	else if (now_ns - footprint->overdue_ns > PROMISE_NS - LONGEST_PERIOD_NS)
		admit_slow_walks(footprint, metrics);
}

static uint64_t pause_after(uint64_t cost_ns, uint64_t factor, uint64_t least_ns)
{
	return MW_MIN(MW_MAX(cost_ns * factor, least_ns), LONGEST_PERIOD_NS);
}

/* While a large tree is walked many processes wait, so there all walks share one budget. */
static struct mw_time_budget *budget_for(struct mw_footprint *footprint,
					 struct mw_time_budget *usual)
{
	return mw_tracer_target_count(footprint->measurer.tracer) >= MW_LARGE_TREE_COUNT
		       ? &footprint->large_tree_time
		       : usual;
}

static void walk_as_needed(struct mw_footprint *footprint, const struct need *need, uint64_t now_ns)
{
	const struct mw_footprint_level before = footprint->walked;
	uint64_t start_ns = cpu_ns();

	if (meet_need(footprint, need))
		footprint->overdue_ns = 0;
	else
		note_overdue(footprint, need, now_ns);
	conclude(footprint, true);

	uint64_t cost_ns = cpu_ns() - start_ns;
	bool useful = mw_distance(before.bytes, footprint->sent.bytes) > need->tolerance_bytes ||
		      mw_distance(before.pss_bytes, footprint->sent.pss_bytes) >
			      allowed(worth_a_walk, need->level.pss_bytes);

	mw_time_budget_spend(useful ? budget_for(footprint, &footprint->useful_time)
				    : &footprint->wasted_time,
			     now_ns, cost_ns);
	footprint->next_walk_ns = now_ns + pause_after(cost_ns, WALK_PAUSE_FACTOR, 0);
	footprint->next_split_ns = now_ns + cost_ns * SPLIT_PAUSE_FACTOR;
	/* It has done the work of a routine round. */
	if (takes_round(footprint, need))
		footprint->next_round_ns = now_ns + cost_ns * SPLIT_PAUSE_FACTOR;
	if (useful)
		mw_tracer_note_change(footprint->measurer.tracer);
}

static void observe_huge_pages(struct mw_footprint *footprint, struct mw_time_budget *time)
{
	MW_FOOTPRINT_FOREACH (space, footprint)
		mw_footprint_observe_huge_pages(footprint, space, time);
}

/* Shares also change through processes that are not watched, of which there is no sign. */
static void make_routine_round(struct mw_footprint *footprint, const struct need *need,
			       uint64_t now_ns)
{
	const struct mw_tracer *tracer = footprint->measurer.tracer;
	uint64_t start_ns = cpu_ns();

	mw_footprint_round(footprint,
			   need->tolerance_bytes / 2 / MW_MAX(mw_tracer_target_count(tracer), 1));
	conclude(footprint, true);
	mw_time_budget_spend(&footprint->routine_time, now_ns, cpu_ns() - start_ns);
	footprint->next_round_ns =
		now_ns + (mw_tracer_is_quiet(tracer) ? QUIET_ROUND_PERIOD_NS : PERIOD_NS);
	footprint->overdue_ns = 0;
	observe_huge_pages(footprint, &footprint->huge_time);
}

/* A change that the counts have shown is sure to be worth its walks. */
static bool can_afford(struct mw_footprint *footprint, const struct need *need, uint64_t now_ns)
{
	return mw_time_budget_left(budget_for(footprint, &footprint->useful_time), now_ns) &&
	       (mw_time_budget_left(&footprint->wasted_time, now_ns) ||
		mw_distance(need->level.bytes, footprint->walked.bytes) > need->tolerance_bytes);
}

/* A round in the midst of a large tree's exits is out of date before it ends. It may wait once. */
static bool is_collapsing(const struct mw_footprint *footprint, const struct need *need)
{
	return mw_tracer_target_count(footprint->measurer.tracer) >= MW_LARGE_TREE_COUNT &&
	       !footprint->overdue_ns && need->missing.bytes <= need->tolerance_bytes &&
	       raised(collapse, need->level.bytes) < footprint->tick_bytes;
}

static void count_after_fall(struct mw_footprint *footprint)
{
	footprint->next_count_ns =
		MW_MIN(footprint->next_count_ns,
		       MW_MAX(footprint->fall_count_ns, footprint->soonest_count_ns));
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;

	if (now_ns < footprint->next_count_ns)
		return;

	uint64_t start_ns = cpu_ns();

	if (!count_all(footprint))
		return;

	const struct need need = find_need(footprint);
	uint64_t cost_ns = cpu_ns() - start_ns;
	uint64_t pause_ns = pause_after(cost_ns, COUNT_PAUSE_FACTOR,
					mw_tracer_is_quiet(measurer->tracer) ? QUIET_COUNT_PERIOD_NS
									     : PERIOD_NS);

	footprint->soonest_count_ns = now_ns + cost_ns * LEAST_COUNT_PAUSE_FACTOR;
	footprint->next_count_ns = MW_MAX(now_ns + pause_ns, footprint->soonest_count_ns);
	if (now_ns < footprint->fall_count_ns)
		count_after_fall(footprint);

	bool waits = is_collapsing(footprint, &need);

	footprint->tick_bytes = need.level.bytes;
	if (!waits && need.walks &&
	    now_ns >= (need.can_wait ? footprint->next_split_ns : footprint->next_walk_ns) &&
	    can_afford(footprint, &need, now_ns)) {
		walk_as_needed(footprint, &need, now_ns);
	} else if (!waits && now_ns >= footprint->next_round_ns &&
		   mw_time_budget_left(&footprint->routine_time, now_ns)) {
		make_routine_round(footprint, &need, now_ns);
	} else {
		note_overdue(footprint, &need, now_ns);
		conclude(footprint, false);
	}
}

static void look_thoroughly(struct mw_footprint *footprint)
{
	if (!count_all(footprint))
		return;
	mw_footprint_round(footprint, 0);
	conclude(footprint, true);
	footprint->overdue_ns = 0;
}

/* Walks only if this may be a peak. */
static void look_before_release(struct mw_footprint *footprint, struct mw_target *target,
				uint64_t release_bytes, struct mw_time_budget *time,
				uint64_t now_ns)
{
	uint64_t start_ns = cpu_ns();

	if (!count_all(footprint))
		return;

	struct need need = find_need(footprint);
	uint64_t most_bytes = need.level.bytes + need.missing.bytes;
	bool peak = need.at_peak || most_bytes > raised(higher_peak, footprint->peak.bytes);
	bool pss_peak = need.level.pss_bytes + need.missing.pss_bytes >
			raised(higher_pss_peak, footprint->peak.pss_bytes);
	bool wanted =
		(peak || pss_peak) && need.walks &&
		!(need.can_wait && mw_footprint_peak_outlasts(footprint, target, release_bytes));
	struct mw_time_budget *walk_time = need.at_peak || doubtful_metrics(&need)
						   ? budget_for(footprint, &footprint->urgent_time)
						   : &footprint->refining_time;
	bool walks = wanted && mw_time_budget_left(walk_time, now_ns);

	need.round &= pss_peak || need.missing.bytes > need.tolerance_bytes;
	/* The kinds are near enough as they are. */
	if (!need.walks)
		footprint->split_peak_bytes = MW_MAX(footprint->split_peak_bytes, need.level.bytes);
	if (wanted && !(walks && meet_need(footprint, &need))) {
		if (doubtful_metrics(&need) == BOTH &&
		    most_bytes > raised(worth_a_warning, footprint->peak.bytes))
			admit_slow_walks(footprint, BOTH);
		else if (pss_peak && doubtful_metrics(&need))
			mark_estimate(footprint, MW_BIT(MW_PSS));
	}
	conclude(footprint, walks);
	mw_time_budget_spend(walks ? walk_time : time, now_ns, cpu_ns() - start_ns);
}

/*
 * The growth of the others' RSS since they were counted. A large tree's is summed anew only now and
 * then, or each of its exits would cost by the number of processes.
 */
static uint64_t others_growth_bytes(struct mw_footprint *footprint, const struct mw_target *stopped)
{
	const struct mw_tracer *tracer = footprint->measurer.tracer;
	uint64_t tree_bytes = mw_rss_tree_bytes(footprint->rss);
	uint64_t now_ns = mw_tracer_now_ns(tracer);

	if (mw_tracer_target_count(tracer) < MW_LARGE_TREE_COUNT ||
	    now_ns > footprint->growth.time_ns + PERIOD_NS ||
	    footprint->count_ns > footprint->growth.time_ns) {
		footprint->growth.bytes = 0;
		MW_TARGET_FOREACH (target, tracer)
			if (target != stopped)
				footprint->growth.bytes += mw_excess(
					mw_rss_bytes(footprint->rss, target),
					mw_footprint_space_of(footprint, target)->statm.rss_bytes);
		footprint->growth.time_ns = now_ns;
	} else {
		footprint->growth.bytes += mw_excess(tree_bytes, footprint->growth.tree_bytes);
	}
	footprint->growth.tree_bytes = tree_bytes;
	return footprint->growth.bytes;
}

/* Whether RSS leaves room for a peak of PSS that is higher by so much. */
static bool may_raise_pss(struct mw_footprint *footprint, const struct mw_target *target,
			  uint64_t rss_bytes, struct tolerance tolerance)
{
	return footprint->sent.pss_bytes + others_growth_bytes(footprint, target) +
		       mw_excess(rss_bytes,
				 mw_footprint_space_of(footprint, target)->statm.rss_bytes) >
	       raised(tolerance, footprint->peak.pss_bytes);
}

/* Whether statm alone shows a new peak. File pages may have gone while anonymous ones came. */
static bool has_grown(struct mw_footprint *footprint, struct mw_target *target, uint64_t rss_bytes)
{
	const struct mw_statm *counted = &mw_footprint_space_of(footprint, target)->statm;
	uint64_t bytes = footprint->sent.bytes + others_growth_bytes(footprint, target);
	uint64_t worth_bytes = raised(higher_peak, footprint->peak.bytes);
	struct mw_statm statm;

	if (may_raise_pss(footprint, target, rss_bytes, much_higher_pss_peak))
		return true;
	return bytes + mw_excess(rss_bytes, counted->anonymous_bytes) > worth_bytes &&
	       footprint->released_bytes > allowed(higher_peak, footprint->peak.bytes) &&
	       mw_tracer_read_statm(footprint->measurer.tracer, target, &statm) &&
	       bytes + mw_excess(statm.anonymous_bytes, counted->anonymous_bytes) > worth_bytes;
}

/* statm leaves hugetlb out, and status is read only on a machine that has such pages. */
static bool has_gained_hugetlb(struct mw_footprint *footprint, const struct mw_target *target,
			       uint64_t release_bytes, uint64_t now_ns)
{
	struct mw_counters counters;

	if (release_bytes < higher_peak.least_bytes)
		return false;
	if (now_ns >= footprint->next_pool_ns) {
		footprint->has_hugetlb_pool = mw_hugetlb_has_pool();
		footprint->next_pool_ns = now_ns + PROMISE_NS;
	}
	return footprint->has_hugetlb_pool && mw_counters_read(target->tid, 0, &counters) &&
	       footprint->sent.bytes + mw_excess(counters.hugetlb_bytes,
						 mw_footprint_space_of(footprint, target)
							 ->counters.hugetlb_bytes) >
		       raised(higher_peak, footprint->peak.bytes);
}

/* Since the last count, copies can have added only pages that were shared and counted once. */
static uint64_t most_copied_bytes(const struct mw_footprint *footprint)
{
	const struct mw_tracer *tracer = footprint->measurer.tracer;
	uint64_t bytes = 0;

	if (mw_tracer_target_count(tracer) >= MW_LARGE_TREE_COUNT)
		return mw_rss_tree_bytes(footprint->rss);
	MW_TARGET_FOREACH (target, tracer) {
		const struct mw_footprint_space *space = mw_footprint_space_of(footprint, target);

		bytes += space->is_counted && !target->attached
				 ? space->member.elsewhere_bytes
				 : mw_rss_bytes(footprint->rss, target);
	}
	return bytes;
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;
	struct mw_footprint_space *space = mw_footprint_space_of(footprint, target);
	uint64_t now_ns = mw_tracer_now_ns(measurer->tracer);
	uint64_t resident_bytes = MW_MIN(release_bytes, rss_bytes);
	uint64_t margin_bytes = allowed(higher_peak, footprint->peak.bytes);

	footprint->released_bytes += resident_bytes;

	bool matters = footprint->released_bytes > margin_bytes;
	/* Neither a copied page nor a memory file shows in RSS. */
	bool may_have_copied = matters && space->member.family &&
			       mw_member_has_relatives(&space->member) &&
			       most_copied_bytes(footprint) + footprint->sent.bytes >
				       footprint->peak.bytes + margin_bytes;
	bool peak_is_unsplit =
		footprint->sent.bytes > raised(worth_a_round, footprint->split_peak_bytes) &&
		mw_time_budget_left(budget_for(footprint, &footprint->urgent_time), now_ns) &&
		!mw_footprint_peak_outlasts(footprint, target, release_bytes);

	if (peak_is_unsplit || has_grown(footprint, target, rss_bytes) ||
	    has_gained_hugetlb(footprint, target, release_bytes, now_ns) ||
	    mw_memfiles_may_have_changed(footprint->memfiles) || may_have_copied) {
		if (mw_time_budget_left(&footprint->release_time, now_ns))
			look_before_release(footprint, target, release_bytes,
					    &footprint->release_time, now_ns);
		else
			mark_estimate(footprint, BOTH);
	} else if ((release_bytes >= higher_peak.least_bytes ||
		    may_raise_pss(footprint, target, rss_bytes, higher_pss_peak)) &&
		   mw_time_budget_left(&footprint->precaution_time, now_ns)) {
		/* Nor do swap and page tables. */
		look_before_release(footprint, target, release_bytes, &footprint->precaution_time,
				    now_ns);
	}
	if (resident_bytes > space->huge_bytes / 2)
		mw_footprint_observe_huge_pages(footprint, space, &footprint->urgent_huge_time);
	/* Otherwise what was read before it would stand for a whole pause, and prolong a spike. */
	if (resident_bytes > allowed(worth_a_warning, footprint->sent.bytes)) {
		footprint->fall_count_ns = now_ns + PERIOD_NS;
		count_after_fall(footprint);
	}
	if (matters)
		footprint->released_bytes = 0;
	space->released_bytes += release_bytes == UINT64_MAX ? 0 : resident_bytes;
}

static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)rss_bytes;
	if (mw_target_is_root(target))
		look_thoroughly((struct mw_footprint *)measurer);
}

static void on_fork(struct mw_measurer *measurer, struct mw_target *parent, struct mw_target *child)
{
	mw_footprint_fork((struct mw_footprint *)measurer, parent, child);
}

static void on_begin(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)rss_bytes;
	mw_footprint_count_copy((struct mw_footprint *)measurer, target);
}

static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;
	uint64_t start_ns = cpu_ns();

	if (target)
		return;
	look_thoroughly(footprint);
	mw_time_budget_spend(&footprint->routine_time, mw_now_ns(), cpu_ns() - start_ns);
}

static void on_refresh(struct mw_measurer *measurer)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;

	look_thoroughly(footprint);
	observe_huge_pages(footprint, &footprint->urgent_huge_time);
}

/* The core drops its figures, with no event of ours. */
static void on_end(struct mw_measurer *measurer, struct mw_target *target)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;
	struct mw_footprint_space *space = mw_footprint_space_of(footprint, target);

	for (size_t i = 0; i < MW_INDEX_COUNT; i++)
		footprint->sent.bytes = mw_excess(footprint->sent.bytes, space->sent_kind_bytes[i]);
	footprint->sent.pss_bytes = mw_excess(footprint->sent.pss_bytes, space->sent_bytes[MW_PSS]);
	if (space->member.family && !space->member.parent &&
	    mw_member_has_relatives(&space->member))
		footprint->next_count_ns = 0;
	mw_footprint_forget(footprint, space);
}

static void on_destroy(struct mw_measurer *measurer)
{
	struct mw_footprint *footprint = (struct mw_footprint *)measurer;

	MW_VEC_FREE(&footprint->values);
	MW_VEC_FREE(&footprint->found_families);
	mw_cross_check_release(&footprint->cross_check);
}

struct mw_measurer *mw_footprint_new(const struct mw_measurer *rss, struct mw_measurer *memfiles)
{
	struct mw_footprint *footprint = mw_alloc(1, sizeof(*footprint));

	footprint->measurer = (struct mw_measurer){
		.metrics = BOTH | MW_BIT(MW_FILECACHE) | MW_BIT(MW_PRIVATE),
		.target_state_bytes = sizeof(struct mw_footprint_space),
		.fork = on_fork,
		.begin = on_begin,
		.unreadable = mw_footprint_mark_unreadable,
		.baseline = on_baseline,
		.tick = on_tick,
		.refresh = on_refresh,
		.before_release = before_release,
		.before_end = before_end,
		.end = on_end,
		.destroy = on_destroy,
	};
	footprint->rss = rss;
	footprint->memfiles = memfiles;
	footprint->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	footprint->routine_time = (struct mw_time_budget){ 600, MW_MS, 0 };
	footprint->useful_time = (struct mw_time_budget){ 10, 250 * MW_MS, 0 };
	footprint->wasted_time = (struct mw_time_budget){ 200, 50 * MW_MS, 0 };
	footprint->urgent_time = (struct mw_time_budget){ 10, 250 * MW_MS, 0 };
	footprint->refining_time = (struct mw_time_budget){ 200, 10 * MW_MS, 0 };
	footprint->large_tree_time = (struct mw_time_budget){ 10, 250 * MW_MS, 0 };
	footprint->release_time = (struct mw_time_budget){ 20, 100 * MW_MS, 0 };
	footprint->precaution_time = (struct mw_time_budget){ 500, 2 * MW_MS, 0 };
	footprint->huge_time = (struct mw_time_budget){ 2000, 0, 0 };
	footprint->urgent_huge_time = (struct mw_time_budget){ 100, 200 * MW_MS, 0 };
	return &footprint->measurer;
}
