#include "measure/oom.h"

#include <string.h>

#include "core/observed/limits.h"
#include "measure/oom_cause.h"
#include "measure/oom_holders.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/time_budget.h"
#include "util/units.h"

/* Near the limit, the holders are looked up again after a rise by one part of it in this many. */
#define RISE_DIVISOR 50

struct oom_measurer {
	struct mw_measurer measurer;
	const struct mw_cgroup_watch *watch;
	unsigned moves;
	struct mw_oom_counters counters;
	struct mw_map root_groups; /* By pid, for when no one group is watched. */
	struct mw_map held;        /* By pid: the killed that were seen at their exit stop. */
	int64_t near_bytes;        /* What the limiter needed when it was last observed. */
	struct mw_time_budget near_time, kill_time;
};

static void observe(struct oom_measurer *oom, pid_t victim, const struct mw_oom_cause *cause,
		    struct mw_time_budget *time)
{
	const struct mw_measurer *measurer = &oom->measurer;
	struct mw_stacks *stacks = measurer->feed->stacks;
	const struct mw_cgroup *limiter = cause->limiter.folder ? &cause->limiter : NULL;
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct mw_holders holders = mw_holders_find(measurer, limiter, victim);
	uint64_t values[MW_SHORTAGE_VALUE_COUNT] = {
		[MW_SHORTAGE_CAUSE] = cause->cause,
		[MW_SHORTAGE_LIMIT_BYTES] = (uint64_t)cause->limit_bytes,
		[MW_SHORTAGE_NEEDED_BYTES] = (uint64_t)cause->charge.needed_bytes,
		[MW_SHORTAGE_IS_UNCERTAIN] = victim && !cause->is_certain,
	};

	memcpy(values + MW_SHORTAGE_KINDS, cause->charge.kinds, sizeof(cause->charge.kinds));
	MW_MEASURER_SEND(
		measurer, .kind = MW_EV_OBSERVATION, .pid = victim,
		.name = mw_stacks_add_string(stacks, MW_OBSERVED_SHORTAGE),
		.detail = mw_stacks_add_string(stacks, limiter ? mw_cgroup_name(limiter) : NULL),
		.values = values, .value_count = MW_SHORTAGE_VALUE_COUNT);
	mw_holders_send(measurer, &holders, victim);
	mw_time_budget_spend(time, mw_tracer_now_ns(measurer->tracer),
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void warn(const struct oom_measurer *oom, pid_t pid, const struct mw_oom_cause *cause)
{
	const struct mw_feed *feed = oom->measurer.feed;
	const char *verb = cause->is_certain ? "killed" : "probably killed";
	struct mw_shown limit = mw_show_size(cause->limit_bytes);

	if (cause->limiter.folder)
		mw_feed_warn(feed, pid, MW_WARN_OOM_KILL,
			     "The OOM killer %s process %d. Its %scgroup %s is limited to %s.",
			     verb, pid, cause->cause == MW_SHORTAGE_OF_ANCESTOR ? "ancestor " : "",
			     mw_cgroup_name(&cause->limiter), limit.text);
	else
		mw_feed_warn(
			feed, pid, MW_WARN_OOM_KILL,
			"The OOM killer %s process %d. No cgroup in sight was found at its limit; the machine has %s.",
			verb, pid, limit.text);
}

static void explain(struct oom_measurer *oom, pid_t pid, const struct mw_cgroup *cgroup,
		    bool seen_killed)
{
	struct mw_oom_cause cause;

	if (!mw_oom_cause_find(&oom->counters, cgroup, oom->watch, &cause))
		return;
	cause.is_certain &= seen_killed;
	warn(oom, pid, &cause);
	/* A group may be killed as a whole. */
	if (mw_time_budget_left(&oom->kill_time, mw_tracer_now_ns(oom->measurer.tracer)))
		observe(oom, pid, &cause, &oom->kill_time);
	mw_cgroup_clear(&cause.limiter);
}

/* Acts on what the cgroup's measurer has just read. */
static void check_watch(struct oom_measurer *oom)
{
	const struct mw_cgroup_watch *watch = oom->watch;
	int64_t needed_bytes = watch->limiter_charge.needed_bytes;

	if (watch->moves != oom->moves) {
		mw_oom_counters_note(&oom->counters, &watch->group);
		oom->moves = watch->moves;
		oom->near_bytes = 0;
	}
	if (!mw_is_near_limit(needed_bytes, watch->limit_bytes) ||
	    needed_bytes <= oom->near_bytes + watch->limit_bytes / RISE_DIVISOR ||
	    !mw_time_budget_left(&oom->near_time, mw_tracer_now_ns(oom->measurer.tracer)))
		return;

	struct mw_oom_cause near = { .cause = mw_cgroup_equals(&watch->limiter, &watch->group)
						      ? MW_SHORTAGE_OF_GROUP
						      : MW_SHORTAGE_OF_ANCESTOR,
				     .limiter = watch->limiter,
				     .limit_bytes = watch->limit_bytes,
				     .charge = watch->limiter_charge };

	mw_charge_trim(&near.charge, near.limit_bytes);
	observe(oom, 0, &near, &oom->near_time);
	oom->near_bytes = needed_bytes;
}

static struct mw_cgroup group_of(pid_t tid)
{
	MW_FREED char *membership = mw_proc_read(tid, "cgroup", NULL);

	return mw_cgroup_find(membership);
}

static void free_group(struct mw_cgroup *cgroup)
{
	if (cgroup)
		mw_cgroup_clear(cgroup);
	free(cgroup);
}

static void forget_root(struct oom_measurer *oom, pid_t pid)
{
	free_group(mw_map_pointer(&oom->root_groups, (uint64_t)pid));
	mw_map_remove(&oom->root_groups, (uint64_t)pid);
}

static void on_root(struct mw_measurer *measurer, pid_t pid)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;

	if (!oom->counters.is_started && oom->watch->group.folder) {
		mw_oom_counters_note(&oom->counters, &oom->watch->group);
		return;
	}

	struct mw_cgroup cgroup = group_of(pid);

	mw_oom_counters_note(&oom->counters, &cgroup);
	forget_root(oom, pid);
	mw_map_put(&oom->root_groups, (uint64_t)pid)->pointer = mw_copy(&cgroup, 1, sizeof(cgroup));
}

static void on_change(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)target;
	(void)rss_bytes;
	check_watch((struct oom_measurer *)measurer);
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	(void)release_bytes;
	on_change(measurer, target, rss_bytes);
}

static void on_refresh(struct mw_measurer *measurer)
{
	check_watch((struct oom_measurer *)measurer);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	(void)now_ns;
	check_watch((struct oom_measurer *)measurer);
}

static void on_killed(struct mw_measurer *measurer, pid_t pid, pid_t tid)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;

	mw_map_put(&oom->held, (uint64_t)pid);
	if (!mw_oom_counters_have_risen(&oom->counters))
		return;

	MW_CGROUP_CLEARED cgroup = group_of(tid);

	explain(oom, pid, &cgroup, true);
}

static void on_process_exit(struct mw_measurer *measurer, pid_t pid, const int *status, bool root)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;
	const struct mw_cgroup *own = mw_map_pointer(&oom->root_groups, (uint64_t)pid);
	const struct mw_cgroup *watched = &oom->watch->group;
	bool killed = status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL;

	if (!mw_map_remove(&oom->held, (uint64_t)pid) && (killed || (!status && root)) &&
	    mw_oom_counters_have_risen(&oom->counters))
		explain(oom, pid, own && !watched->folder ? own : watched, killed);
	forget_root(oom, pid);
}

static void on_destroy(struct mw_measurer *measurer)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;

	MW_MAP_FOREACH (slot, &oom->root_groups)
		free_group(slot->pointer);
	mw_map_clear(&oom->root_groups);
	mw_map_clear(&oom->held);
	mw_oom_counters_clear(&oom->counters);
}

struct mw_measurer *mw_oom_new(const struct mw_measurer *cgroup)
{
	struct oom_measurer *oom = mw_alloc(1, sizeof(*oom));

	oom->measurer = (struct mw_measurer){ .root = on_root,
					      .begin = on_change,
					      .tick = on_tick,
					      .refresh = on_refresh,
					      .leave = on_refresh,
					      .before_release = before_release,
					      .before_end = on_change,
					      .killed = on_killed,
					      .exit = on_process_exit,
					      .destroy = on_destroy };
	oom->watch = mw_cgroup_watch_of(cgroup);
	oom->near_time = (struct mw_time_budget){ 100, 50 * MW_MS, 0 };
	oom->kill_time = (struct mw_time_budget){ 10, 500 * MW_MS, 0 };
	return &oom->measurer;
}
