#include "measure/footprint/readings.h"

#include <errno.h>

#include "core/amount.h"
#include "core/core.h"
#include "measure/footprint/evidence.h"
#include "target/capabilities.h"
#include "target/hugetlb.h"
#include "target/proc.h"
#include "util/clock.h"

#define SLICE_NS (100 * MW_MS) /* Stops wait meanwhile. */
#define SPLIT_DIVISOR 100
#define LITTLE_DIVISOR 40
/* Below this a walk costs more for the mappings that it lists than for the pages. */
#define SMALL_PROCESS_BYTES (UINT64_C(16) << 20)

static uint64_t total_of(const struct mw_counters *counters)
{
	return counters->anonymous_bytes + counters->swap_bytes;
}

uint64_t mw_footprint_swap_bytes(const struct mw_footprint_space *space)
{
	uint64_t own_bytes = mw_member_own_bytes(&space->member);
	uint64_t bytes = mw_excess(space->counters.swap_bytes, space->swap_elsewhere_bytes);

	/* What is not resident must be swap. */
	return MW_MAX(MW_MIN(bytes, own_bytes),
		      MW_MIN(mw_excess(own_bytes, space->counters.anonymous_bytes),
			     space->counters.swap_bytes));
}

uint64_t mw_footprint_anonymous_bytes(const struct mw_footprint_space *space)
{
	return mw_member_own_bytes(&space->member) - mw_footprint_swap_bytes(space);
}

static uint64_t tree_anonymous_bytes(const struct mw_footprint *footprint)
{
	uint64_t bytes = 0;

	MW_FOOTPRINT_FOREACH (space, footprint)
		bytes += mw_footprint_anonymous_bytes(space);
	return bytes;
}

static struct mw_family *found_family(const struct mw_footprint *footprint, uint64_t stack_start)
{
	for (size_t i = 0; i < footprint->found_families.count; i++)
		if (footprint->found_families.items[i]->stack_start == stack_start)
			return footprint->found_families.items[i];
	return NULL;
}

/* Puts the newest member in its place by age, and has each follow its parent if that is older. */
static void place_by_age(struct mw_footprint_space *space)
{
	struct mw_member **members = space->member.family->members.items;
	size_t at = space->member.family->members.count - 1;
	struct mw_status status = { 0 };

	for (;
	     at && mw_footprint_space_of_member(members[at - 1])->start_ticks > space->start_ticks;
	     at--)
		members[at] = members[at - 1];
	members[at] = &space->member;
	if (!at) {
		if (mw_member_has_relatives(&space->member))
			members[1]->parent = &space->member;
		return;
	}
	mw_proc_status(space->target->tid, &status);
	space->member.parent = members[0];
	for (size_t i = 1; i < at; i++)
		if (mw_footprint_space_of_member(members[i])->target->pid == status.parent)
			space->member.parent = members[i];
}

/* Forks that were not seen show in the first stack, which an exec puts at a new address. */
static void enrol(struct mw_footprint *footprint, struct mw_target *target)
{
	struct mw_footprint_space *space = mw_footprint_space_of(footprint, target);

	if (space->target)
		return;

	uint64_t stack_start = target->attached ? mw_proc_stack_start(target->tid) : 0;
	struct mw_family *family = stack_start ? found_family(footprint, stack_start) : NULL;

	space->target = target;
	mw_member_join(&space->member, family, NULL);
	if (!stack_start)
		return;
	space->start_ticks = mw_proc_start_ticks(target->pid);
	space->member.family->stack_start = stack_start;
	if (!family)
		MW_VEC_PUSH(&footprint->found_families, space->member.family);
	place_by_age(space);
}

void mw_footprint_fork(struct mw_footprint *footprint, struct mw_target *parent,
		       struct mw_target *child)
{
	struct mw_footprint_space *original = mw_footprint_space_of(footprint, parent);
	struct mw_footprint_space *copy = mw_footprint_space_of(footprint, child);

	enrol(footprint, parent);
	if (!original->member.family)
		return;
	copy->target = child;
	copy->libraries = original->libraries;
	copy->most_file_bytes = original->most_file_bytes;
	copy->member.forked = true;
	mw_member_join(&copy->member, original->member.family, &original->member);
}

void mw_footprint_forget(struct mw_footprint *footprint, struct mw_footprint_space *space)
{
	struct mw_member *member = &space->member;
	struct mw_family *family = member->family;

	if (!family)
		return;
	for (size_t i = 0; !mw_member_has_relatives(member) && i < footprint->found_families.count;
	     i++)
		if (footprint->found_families.items[i] == family)
			footprint->found_families.items[i] =
				footprint->found_families.items[--footprint->found_families.count];
	footprint->unsettled.bytes += space->hugetlb_bytes;
	footprint->unsettled.pss_bytes += space->pss.file_bytes + space->pss.shmem_bytes +
					  MW_MIN(space->pss.anonymous_bytes, member->shared_bytes);
	footprint->changed = true;
	mw_member_leave(member);
	MW_VEC_FREE(&space->areas);
}

static void shift_pss(struct mw_footprint_space *space, uint64_t gain_bytes, uint64_t loss_bytes)
{
	uint64_t bytes = mw_excess(space->pss.anonymous_bytes + gain_bytes, loss_bytes);

	space->pss.anonymous_bytes = MW_MIN(bytes, space->counters.anonymous_bytes);
}

static void take_first_count(struct mw_footprint_space *space, bool at_fork)
{
	space->is_counted = true;
	mw_member_start(&space->member, total_of(&space->counters), at_fork);
	if (space->member.elsewhere_bytes)
		space->swap_elsewhere_bytes = space->counters.swap_bytes;
	if (space->member.shared_bytes)
		space->shared_swap_bytes = space->counters.swap_bytes;
	if (at_fork)
		space->round_counters = space->counters;
	shift_pss(space, mw_footprint_anonymous_bytes(space), 0);
}

/* A fault that brought no new page may have copied one. */
static void take_count(struct mw_footprint *footprint, struct mw_footprint_space *space,
		       const struct mw_counters *before)
{
	const struct mw_counters *now = &space->counters;
	uint64_t fault_bytes =
		mw_excess(now->fault_count, before->fault_count) * footprint->page_bytes;
	uint64_t growth_bytes = mw_excess(now->anonymous_bytes, before->anonymous_bytes);
	uint64_t fall_bytes = mw_excess(before->anonymous_bytes, now->anonymous_bytes);
	uint64_t other_bytes = mw_excess(fault_bytes, growth_bytes);

	footprint->churn_bytes += other_bytes;
	space->released_bytes += fall_bytes;
	/* One fault may bring a huge page, so then growth says nothing of the others. */
	mw_member_count(&space->member, total_of(now),
			space->huge_bytes ? fault_bytes : other_bytes);
	shift_pss(space, growth_bytes, fall_bytes);
}

/* In a large tree, statm stands in for the dearer status while a process changes little. */
static bool read_counters(const struct mw_footprint *footprint, struct mw_footprint_space *space,
			  const struct mw_statm *statm)
{
	const struct mw_counters *full = &space->full_counters;
	uint64_t fault_count = mw_counters_read_faults(space->target->tid);
	uint64_t moved_bytes = (fault_count - full->fault_count) * footprint->page_bytes +
			       mw_distance(statm->anonymous_bytes, full->anonymous_bytes);

	if (footprint->may_skip_status && moved_bytes < full->anonymous_bytes / LITTLE_DIVISOR &&
	    statm->rss_bytes - statm->anonymous_bytes == full->file_bytes + full->shmem_bytes) {
		space->counters.anonymous_bytes = statm->anonymous_bytes;
		space->counters.fault_count = fault_count;
		return true;
	}
	if (!mw_counters_read(space->target->tid, fault_count, &space->counters))
		return false;
	space->full_counters = space->counters;
	return true;
}

static void follow_break(const struct mw_footprint *footprint, struct mw_footprint_space *space,
			 const struct mw_counters *before)
{
	int64_t bytes = 0;

	if (!mw_core_held(footprint->measurer.feed->core, 0, space->target->pid, MW_BRK, &bytes))
		return;

	const uint64_t rise_bytes = mw_excess((uint64_t)bytes, space->brk_bytes);
	const uint64_t growth_bytes =
		mw_excess(space->counters.anonymous_bytes, before->anonymous_bytes);

	/* A rise that stays mostly untouched says nothing of the growth. */
	if (rise_bytes <= 2 * growth_bytes)
		space->split.with_break_bytes += MW_MIN(rise_bytes, growth_bytes);
	space->brk_bytes = (uint64_t)bytes;
}

/* False if it has no memory any more. */
static bool count_space(struct mw_footprint *footprint, struct mw_footprint_space *space,
			bool at_fork)
{
	struct mw_target *target = space->target;
	const struct mw_counters before = space->counters;
	struct mw_statm statm;

	if (!mw_target_is_alive(target) ||
	    !mw_tracer_read_statm(footprint->measurer.tracer, target, &statm))
		return false;
	if (!space->is_counted && clock_getcpuclockid(target->pid, &space->cpu_clock) != 0)
		space->cpu_clock = CLOCK_MONOTONIC;

	/* A process that has not run has had no fault. Reclaim shows in statm. */
	uint64_t cpu_ns = mw_clock_ns(space->cpu_clock);

	if (cpu_ns && cpu_ns == space->cpu_ns && statm.rss_bytes == space->statm.rss_bytes &&
	    statm.anonymous_bytes == space->statm.anonymous_bytes)
		return true;
	if (!read_counters(footprint, space, &statm))
		return false;
	space->cpu_ns = cpu_ns;
	space->statm = statm;
	follow_break(footprint, space, &before);
	space->has_rested = false;
	footprint->changed = true;
	if (space->is_counted)
		take_count(footprint, space, &before);
	else
		take_first_count(space, at_fork);
	return true;
}

/*
 * A child takes its shares from every holder of its pages, which moves the tree's PSS only if some
 * are outside it. To a walk that overlapped the fork, the child itself was such a one.
 */
static uint64_t outsiders_pss_bytes(const struct mw_family *family)
{
	uint64_t all_bytes = 0;
	uint64_t pss_bytes = 0;

	for (size_t i = 0; i < family->members.count; i++) {
		const struct mw_footprint_space *space =
			mw_footprint_space_of_member(family->members.items[i]);

		all_bytes += mw_footprint_anonymous_bytes(space);
		pss_bytes += space->pss.anonymous_bytes;
	}
	return mw_excess(all_bytes, pss_bytes);
}

void mw_footprint_count_copy(struct mw_footprint *footprint, struct mw_target *child)
{
	struct mw_footprint_space *space = mw_footprint_space_of(footprint, child);
	struct mw_member *parent = space->member.parent;

	if (!space->member.forked || !parent || space->is_counted)
		return;
	if (!mw_footprint_space_of_member(parent)->is_counted)
		count_space(footprint, mw_footprint_space_of_member(parent), false);
	count_space(footprint, space, true);

	uint64_t moved_bytes = MW_MIN(outsiders_pss_bytes(parent->family),
				      mw_footprint_space_of_member(parent)->pss.anonymous_bytes);

	footprint->unsettled.pss_bytes = MW_MAX(footprint->unsettled.pss_bytes, moved_bytes);
}

/*
 * One that cannot be read counts nothing for now. It leaves its family only at its end, since the
 * thread that is read may merely be the first to go.
 */
static void count_as_empty(struct mw_footprint *footprint, struct mw_footprint_space *space)
{
	if (!mw_target_is_alive(space->target)) {
		mw_footprint_forget(footprint, space);
	} else if (space->is_counted && space->member.bytes) {
		const struct mw_counters before = space->counters;

		space->counters = (struct mw_counters){ .fault_count = before.fault_count };
		space->full_counters = space->counters;
		space->cpu_ns = 0;
		space->has_rested = false;
		footprint->changed = true;
		take_count(footprint, space, &before);
	}
}

bool mw_footprint_count(struct mw_footprint *footprint)
{
	const struct mw_tracer *tracer = footprint->measurer.tracer;
	bool root_lives = false;
	bool root_ended = false;

	MW_TARGET_FOREACH (target, tracer)
		enrol(footprint, target);
	MW_TARGET_FOREACH (target, tracer) {
		struct mw_footprint_space *space = mw_footprint_space_of(footprint, target);

		space->is_gone = !space->member.family || !count_space(footprint, space, false);
		root_lives |= mw_target_is_root(target) && !space->is_gone;
		root_ended |= mw_target_is_root(target) && space->is_gone;
	}
	if (root_ended && !root_lives)
		return false;
	MW_TARGET_FOREACH (target, tracer)
		if (mw_footprint_space_of(footprint, target)->is_gone)
			count_as_empty(footprint, mw_footprint_space_of(footprint, target));
	return true;
}

bool mw_footprint_count_falls(struct mw_footprint *footprint)
{
	MW_FOOTPRINT_FOREACH (space, footprint) {
		struct mw_statm statm;

		if (space->is_gone ||
		    (mw_tracer_read_statm(footprint->measurer.tracer, space->target, &statm) &&
		     statm.anonymous_bytes >= space->statm.anonymous_bytes) ||
		    count_space(footprint, space, false))
			continue;
		if (mw_target_is_root(space->target))
			return false;
		count_as_empty(footprint, space);
	}
	return true;
}

static uint64_t kind_error(const struct mw_footprint_space *space, bool at_peak)
{
	uint64_t bytes = mw_footprint_anonymous_bytes(space);

	if (space->refused)
		return 0;
	return MW_MIN(bytes, mw_distance(bytes, space->split.bytes) +
				     (at_peak ? space->released_bytes : 0));
}

static uint64_t expected_bytes(const struct mw_footprint_space *space)
{
	return MW_MIN(mw_excess(mw_footprint_anonymous_bytes(space), space->split.bytes),
		      mw_split_expected_bytes(&space->split));
}

static uint64_t shared_error(const struct mw_footprint_space *space)
{
	return mw_member_has_relatives(&space->member) ? space->member.unsure_bytes : 0;
}

static bool is_oldest(const struct mw_footprint_space *space)
{
	return space->member.family->members.items[0] == &space->member;
}

struct mw_footprint_error mw_footprint_error(const struct mw_footprint *footprint, bool at_peak,
					     uint64_t tolerance_bytes)
{
	struct mw_footprint_error error = { .hugetlb_bytes = footprint->unsettled.bytes,
					    .pss_bytes = footprint->unsettled.pss_bytes };
	uint64_t checked_bytes = 0; /* Of those that the cross-check is known to cover. */
	uint64_t lone_bytes = 0;    /* Its pages are all its own, but not its shares of them. */

	MW_FOOTPRINT_FOREACH (space, footprint) {
		const struct mw_counters *now = &space->counters;
		const struct mw_counters *then = &space->round_counters;
		uint64_t bytes = shared_error(space) +
				 (is_oldest(space) ? space->member.family->unsure_bytes : 0);

		*(space->in_round ? &checked_bytes : &error.shared_bytes) += bytes;
		error.kind_bytes += kind_error(space, at_peak);
		error.expected_bytes += expected_bytes(space);
		error.most_area_count = MW_MAX(error.most_area_count, space->areas.count);
		if (space->refused)
			continue;
		if (mw_tracer_target_count(footprint->measurer.tracer) > 1)
			error.hugetlb_bytes += mw_distance(now->hugetlb_bytes, then->hugetlb_bytes);
		error.pss_bytes += mw_distance(now->file_bytes, then->file_bytes) +
				   mw_distance(now->shmem_bytes, then->shmem_bytes);
		lone_bytes += space->member.unsure_bytes - shared_error(space);
	}

	uint64_t gap_bytes = checked_bytes + lone_bytes > tolerance_bytes
				     ? mw_cross_check_gap(&footprint->cross_check,
							  tree_anonymous_bytes(footprint))
				     : UINT64_MAX;

	error.shared_bytes += MW_MIN(checked_bytes, gap_bytes);
	error.pss_bytes += MW_MIN(lone_bytes, gap_bytes);
	return error;
}

void mw_footprint_mark_unreadable(struct mw_measurer *measurer, struct mw_target *target)
{
	static const enum mw_metric walked_metrics[] = { MW_PSS, MW_FILECACHE };

	mw_footprint_space_of((struct mw_footprint *)measurer, target)->refused = true;
	for (size_t i = 0; i < MW_COUNT(walked_metrics); i++)
		MW_MEASURER_SEND(measurer, .kind = MW_EV_MEASURE,
				 .metric = (uint8_t)walked_metrics[i], .flags = MW_F_MISSING,
				 .pid = target->pid);
}

static void note_failure(struct mw_footprint *footprint, struct mw_footprint_space *space)
{
	struct mw_measurer *measurer = &footprint->measurer;

	if (errno != EACCES)
		return;
	MW_MEASURER_SEND(measurer, .kind = MW_EV_MEASURE, .metric = MW_PSS, .flags = MW_F_ESTIMATE);
	mw_footprint_mark_unreadable(measurer, space->target);
	mw_feed_warn(
		measurer->feed, space->target->pid, MW_WARN_UNREADABLE,
		"A process is not dumpable or has changed its ids, so its PSS, its stacks and the split of its RSS are missing. Run memwatch %s.",
		mw_way_to_trace());
}

static bool can_walk(const struct mw_footprint_space *space)
{
	return space->is_counted && !space->is_gone && !space->refused;
}

/* It leaves the areas with the space, for renew_split. */
static bool walk_space(struct mw_footprint *footprint, struct mw_footprint_space *space,
		       struct mw_map *hugetlb_pages, struct mw_page_walk *walk)
{
	const struct mw_page_walk_request request = { footprint->measurer.feed, space->target,
						      &space->libraries,
						      space->counters.shmem_bytes, hugetlb_pages };

	if (!can_walk(space))
		return false;
	if (space->has_rested && space->statm.rss_bytes < SMALL_PROCESS_BYTES &&
	    mw_page_walk_renew(space->target->tid, &space->sums)) {
		*walk = space->sums;
		space->released_bytes = 0;
		footprint->changed = true;
		return true;
	}
	if (!mw_page_walk_read(&request, walk)) {
		note_failure(footprint, space);
		return false;
	}
	mw_footprint_observe_file(footprint, space, walk);
	MW_VEC_FREE(&space->areas);
	space->areas = walk->areas;
	walk->areas = (mw_areas){ 0 };
	space->sums = *walk;
	space->huge_bytes = walk->huge_bytes;
	space->shared_swap_bytes = walk->shared_swap_bytes;
	space->released_bytes = 0;
	space->is_walked = space->has_rested = footprint->changed = true;
	return true;
}

/*
 * munmap takes a mapping out of smaps before it takes its pages out of the counters. Those that
 * the walk did not find may be shared ones on their way out, and must not pass for private.
 */
static uint64_t shared_bytes_of(const struct mw_footprint_space *space,
				const struct mw_page_walk *walk)
{
	uint64_t unseen_bytes =
		mw_excess(space->member.bytes, walk->anonymous_bytes + walk->swap_bytes);

	return walk->shared_bytes + walk->shared_swap_bytes +
	       MW_MIN(unseen_bytes, space->member.shared_bytes);
}

static const mw_areas *parent_areas_of(const struct mw_footprint_space *space)
{
	const struct mw_footprint_space *parent =
		mw_footprint_space_of_member(space->member.parent);

	return parent && parent->is_walked ? &parent->areas : NULL;
}

static void renew_split(struct mw_footprint_space *space)
{
	struct mw_member *member = &space->member;

	space->swap_elsewhere_bytes =
		member->shared_bytes ? mw_share(space->shared_swap_bytes, member->elsewhere_bytes,
						member->shared_bytes)
				     : 0;
	mw_split_renew(&space->split, member, &space->areas, parent_areas_of(space));
}

static void walk_member(struct mw_footprint *footprint, struct mw_footprint_space *space)
{
	uint64_t elsewhere_bytes = space->member.elsewhere_bytes;
	struct mw_page_walk walk;

	if (!walk_space(footprint, space, NULL, &walk))
		return;
	mw_member_walked(&space->member, shared_bytes_of(space, &walk));

	uint64_t copied_bytes = elsewhere_bytes - space->member.elsewhere_bytes;
	uint64_t pss_bytes = space->pss.anonymous_bytes + copied_bytes;

	/* A copy adds one page to the tree's PSS. What this process cannot hold went to others. */
	shift_pss(space, copied_bytes, 0);
	footprint->unsettled.pss_bytes += pss_bytes - space->pss.anonymous_bytes;
	renew_split(space);
}

/* The next count will apply changes that the walk, which found walked_bytes, has seen already. */
static void take_anonymous_pss(struct mw_footprint *footprint, struct mw_footprint_space *space,
			       uint64_t pss_bytes, uint64_t walked_bytes)
{
	uint64_t counted_bytes = space->counters.anonymous_bytes;

	space->pss.anonymous_bytes = mw_excess(pss_bytes, mw_excess(walked_bytes, counted_bytes));
	footprint->unsettled.pss_bytes += mw_excess(counted_bytes, walked_bytes);
}

/* Any process may share a file's pages, so their shares are taken only from all at once. */
static void take_round(struct mw_footprint_space *space, const struct mw_proportional *pss,
		       uint64_t hugetlb_bytes)
{
	space->pss.file_bytes = pss->file_bytes;
	space->pss.shmem_bytes = pss->shmem_bytes;
	space->hugetlb_bytes = hugetlb_bytes;
	space->round_counters = space->counters;
	space->in_round = true;
}

/* With hugetlb_pages, it is part of a round. */
static void walk_family(struct mw_footprint *footprint, struct mw_family *family,
			struct mw_map *hugetlb_pages)
{
	uint64_t distinct_bytes = 0;

	for (size_t i = 0; i < family->members.count; i++) {
		struct mw_member *member = family->members.items[i];
		struct mw_footprint_space *space = mw_footprint_space_of_member(member);
		struct mw_page_walk walk;

		member->in_pool = walk_space(footprint, space, hugetlb_pages, &walk);
		if (!member->in_pool)
			continue;
		member->shared_bytes = shared_bytes_of(space, &walk);
		distinct_bytes += walk.shared_pss_bytes;
		take_anonymous_pss(footprint, space, walk.pss.anonymous_bytes,
				   walk.anonymous_bytes);
		if (!hugetlb_pages)
			continue;
		take_round(space, &walk.pss, walk.hugetlb_bytes);
		space->round_walk_ns = mw_tracer_now_ns(footprint->measurer.tracer);
	}
	mw_family_walked(family, distinct_bytes);
	/* What a parent shares at addresses where its own parent has nothing, it has made itself.
	 */
	for (size_t i = 0; family->pool_bytes && i < family->members.count; i++) {
		struct mw_footprint_space *parent =
			mw_footprint_space_of_member(family->members.items[i]->parent);

		if (parent && parent->member.in_pool && parent_areas_of(parent))
			mw_member_claim(&parent->member,
					mw_areas_inheritable_bytes(&parent->areas,
								   parent_areas_of(parent)));
	}
	for (size_t i = 0; i < family->members.count; i++)
		if (family->members.items[i]->in_pool)
			renew_split(mw_footprint_space_of_member(family->members.items[i]));
}

/* For a process that shares no anonymous page and whose kinds stand, the sums are enough. */
static bool read_pss_alone(struct mw_footprint *footprint, struct mw_footprint_space *space,
			   uint64_t tolerance_bytes)
{
	struct mw_proportional pss;
	bool shares = false;

	if (!can_walk(space) || mw_member_has_relatives(&space->member) ||
	    space->member.shared_bytes || space->counters.hugetlb_bytes ||
	    kind_error(space, true) >
		    MW_MAX(tolerance_bytes, space->member.bytes / SPLIT_DIVISOR) ||
	    mw_footprint_has_file_news(space) ||
	    !mw_page_walk_read_pss(space->target->tid, &pss, &shares) || shares)
		return false;
	take_anonymous_pss(footprint, space, pss.anonymous_bytes, pss.anonymous_bytes);
	take_round(space, &pss, 0);
	footprint->changed = true;
	return true;
}

/* As at an exit, which is first taken for a release. */
static bool was_just_walked(const struct mw_footprint *footprint,
			    const struct mw_footprint_space *space)
{
	const struct mw_tracer *tracer = footprint->measurer.tracer;

	return mw_tracer_target_count(tracer) == 1 && space->has_rested &&
	       space->round_walk_ns == mw_tracer_now_ns(tracer);
}

static void begin_cross_check(struct mw_footprint *footprint)
{
	bool wanted = false;

	mw_cross_check_clear(&footprint->cross_check);
	MW_FOOTPRINT_FOREACH (space, footprint) {
		if (space->member.shared_bytes || (space->target->attached && !space->in_round)) {
			mw_cross_check_add(&footprint->cross_check, space->target->tid);
			wanted = true;
		}
	}
	if (wanted)
		mw_cross_check_begin(&footprint->cross_check);
}

void mw_footprint_round(struct mw_footprint *footprint, uint64_t tolerance_bytes)
{
	struct mw_map hugetlb_pages = { 0 };

	begin_cross_check(footprint);
	footprint->may_skip_status =
		mw_tracer_target_count(footprint->measurer.tracer) >= MW_LARGE_TREE_COUNT &&
		!mw_hugetlb_has_pool(); /* Only status shows those pages, of which one fault brings
					   megabytes. */
	footprint->unsettled = (struct mw_footprint_level){ 0 };
	MW_FOOTPRINT_FOREACH (space, footprint)
		if (is_oldest(space) && !was_just_walked(footprint, space) &&
		    !read_pss_alone(footprint, space, tolerance_bytes))
			walk_family(footprint, space->member.family, &hugetlb_pages);
	mw_map_clear(&hugetlb_pages);
	mw_cross_check_settle(&footprint->cross_check, tree_anonymous_bytes(footprint));
}

struct candidate {
	struct mw_footprint_space *space;
	uint64_t error_bytes;
};

static int worst_first(const void *left, const void *right)
{
	const struct candidate *one = left;
	const struct candidate *other = right;

	return (one->error_bytes < other->error_bytes) - (one->error_bytes > other->error_bytes);
}

/* Copies are told by the parent's areas. */
static void walk_with_parent(struct mw_footprint *footprint, struct mw_footprint_space *space,
			     uint64_t tolerance_bytes)
{
	struct mw_footprint_space *parent = mw_footprint_space_of_member(space->member.parent);

	if (parent && (!parent->is_walked || kind_error(parent, false) > tolerance_bytes))
		walk_member(footprint, parent);
	walk_member(footprint, space);
}

bool mw_footprint_walk_some(struct mw_footprint *footprint, bool at_peak, uint64_t tolerance_bytes)
{
	MW_VEC(struct candidate) candidates = { 0 };
	uint64_t until_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) + SLICE_NS;
	uint64_t left_bytes = 0;
	bool in_time = true;

	MW_VEC_RESERVE(&candidates, 1);
	MW_FOOTPRINT_FOREACH (space, footprint) {
		uint64_t bytes = shared_error(space) + kind_error(space, at_peak);

		MW_VEC_PUSH(&candidates, (struct candidate){ space, bytes });
		left_bytes += bytes;
	}
	qsort(candidates.items, candidates.count, sizeof(*candidates.items), worst_first);
	for (size_t i = 0; in_time && left_bytes > tolerance_bytes / 2; i++) {
		in_time = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns;
		if (in_time)
			walk_with_parent(footprint, candidates.items[i].space, tolerance_bytes);
		left_bytes -= candidates.items[i].error_bytes;
	}
	MW_VEC_FREE(&candidates);
	MW_FOOTPRINT_FOREACH (space, footprint)
		if (in_time && is_oldest(space) &&
		    space->member.family->unsure_bytes > tolerance_bytes / 2)
			walk_family(footprint, space->member.family, NULL);
	return in_time;
}
