#include "measure/rss.h"

#include <sys/sysinfo.h>

#include "core/core.h"
#include "measure/rss_scan.h"
#include "measure/unscanned.h"
#include "target/counters.h"
#include "target/pages.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/time_budget.h"
#include "util/units.h"

#define DRIFT_DIVISOR 100       /* A split is renewed when it is off by one part in this many. */
#define FINE_DRIFT_DIVISOR 1000 /* The same, for a split that is likely to be reported. */
#define MISSED_PEAK_DIVISOR 50
#define LEAST_MISSED_BYTES (UINT64_C(1) << 20)
/* A spike below the peak gets a split too if it is this large, and one part in so many of the tree.
 */
#define LEAST_SPIKE_BYTES (UINT64_C(8) << 20)
#define SPIKE_DIVISOR 8
#define OTHERS_STALE_NS (200 * MW_US)

struct rss_measurer {
	struct mw_measurer measurer;
	uint64_t page_bytes, tree_bytes;
	uint64_t others_read_ns;
	pid_t killed_pid;
	bool peak_unsplit; /* The peak was passed, and no scan has followed. */
	struct mw_time_budget read_time, peak_scan_time, spike_scan_time, idle_scan_time;
	mw_rss_changes changes; /* Scratch space for an event. */
};

struct rss_space {
	uint64_t bytes, most_bytes;
	uint64_t fresh_bytes;   /* What read_all found; UINT64_MAX if it could not tell. */
	int64_t scan_gap_bytes; /* RSS less the regions' sum, just after the last scan. */
};

static struct rss_space *space_of(const struct rss_measurer *rss, const struct mw_target *target)
{
	return mw_measurer_state(&rss->measurer, target);
}

uint64_t mw_rss_bytes(const struct mw_measurer *measurer, const struct mw_target *target)
{
	return space_of((const struct rss_measurer *)measurer, target)->bytes;
}

uint64_t mw_rss_tree_bytes(const struct mw_measurer *measurer)
{
	return ((const struct rss_measurer *)measurer)->tree_bytes;
}

static void note_rss(struct rss_measurer *rss, const struct mw_target *target, uint64_t rss_bytes)
{
	struct rss_space *space = space_of(rss, target);

	/*
	 * A release is scanned beforehand, but the OOM reaper gives no notice, and may be only part
	 * of the way through. An attach may miss releases, so there a small fall says nothing.
	 */
	const uint64_t least_fall_bytes =
		space->bytes / (target->attached ? 2 : MISSED_PEAK_DIVISOR);

	if (rss->peak_unsplit && rss_bytes + least_fall_bytes < space->bytes &&
	    mw_core_at_rss_peak(rss->measurer.feed->core, target->pid, space->bytes) &&
	    mw_core_rss_bytes(rss->measurer.feed->core, target->pid) == space->bytes)
		mw_unscanned_send(&rss->measurer, target->pid, space->bytes);
	if (rss_bytes > space->bytes &&
	    mw_core_at_rss_peak(rss->measurer.feed->core, target->pid, rss_bytes - 1))
		rss->peak_unsplit = true;
	if (rss_bytes != space->bytes)
		mw_tracer_note_change(rss->measurer.tracer);
	rss->tree_bytes += rss_bytes - space->bytes;
	space->bytes = rss_bytes;
	space->most_bytes = MW_MAX(space->most_bytes, rss_bytes);
}

static void send_rss(struct rss_measurer *rss, const struct mw_target *target, uint64_t rss_bytes)
{
	if (rss_bytes == space_of(rss, target)->bytes &&
	    rss_bytes == mw_core_rss_bytes(rss->measurer.feed->core, target->pid))
		return;
	note_rss(rss, target, rss_bytes);
	MW_MEASURER_SEND(&rss->measurer, .kind = MW_EV_SAMPLE, .metric = MW_RSS, .pid = target->pid,
			 .amount.bytes = (int64_t)rss_bytes);
}

static void scan(struct rss_measurer *rss, struct mw_target *target)
{
	struct rss_space *space = space_of(rss, target);
	MW_SCOPED(mw_pages) pages = mw_pages_open(target->tid);
	uint64_t before_bytes = space->bytes;
	uint64_t rss_bytes = 0;

	mw_tracer_drain(rss->measurer.tracer, target);
	if (pages && mw_rss_scan(&rss->measurer, target, pages, &rss->changes, &rss_bytes)) {
		note_rss(rss, target, rss_bytes);
		MW_MEASURER_SEND(&rss->measurer, .kind = MW_EV_SAMPLE, .metric = MW_RSS,
				 .flags = MW_F_SCAN, .pid = target->pid,
				 .amount.bytes = (int64_t)rss_bytes, .values = rss->changes.items,
				 .value_count = (uint32_t)rss->changes.count);
	}
	space->scan_gap_bytes =
		(int64_t)(space->bytes -
			  mw_core_scanned_bytes(rss->measurer.feed->core, target->pid));
	/* A gap that came from growth during the scan is for the next one to close. */
	if (pages && space->bytes != before_bytes)
		space->scan_gap_bytes = 0;
}

/* The change of RSS that no scan has placed. */
static int64_t drift_bytes(const struct rss_measurer *rss, const struct mw_target *target)
{
	const struct rss_space *space = space_of(rss, target);
	uint64_t scanned = mw_core_scanned_bytes(rss->measurer.feed->core, target->pid);

	return (int64_t)(space->bytes - scanned) - space->scan_gap_bytes;
}

static bool has_drifted(const struct rss_measurer *rss, const struct mw_target *target,
			uint64_t divisor)
{
	return (uint64_t)llabs(drift_bytes(rss, target)) > space_of(rss, target)->bytes / divisor;
}

static bool is_steady(const struct mw_target *target)
{
	return mw_target_is_alive(target) && !mw_target_is_losing_pages(target);
}

static void scan_drifted(struct rss_measurer *rss, const struct mw_target *stopped,
			 uint64_t divisor)
{
	const uint64_t before_bytes = rss->tree_bytes;

	MW_TARGET_FOREACH (target, rss->measurer.tracer) {
		if ((target == stopped || is_steady(target)) && has_drifted(rss, target, divisor))
			scan(rss, target);
	}
	/* What came during the scans may be the last growth, which no later reading would show. */
	rss->peak_unsplit &= rss->tree_bytes > before_bytes;
}

/* Falls go first, or one process's rise would be added to another's past. */
static void read_all(struct rss_measurer *rss, const struct mw_target *stopped,
		     uint64_t stopped_rss_bytes)
{
	struct mw_tracer *tracer = rss->measurer.tracer;
	uint64_t start_ns = mw_now_ns();

	MW_TARGET_FOREACH (target, tracer) {
		struct rss_space *space = space_of(rss, target);
		struct mw_statm statm;

		space->fresh_bytes = 0;
		if (target == stopped) {
			space->fresh_bytes = stopped_rss_bytes;
		} else if (is_steady(target) && mw_tracer_read_statm(tracer, target, &statm)) {
			space->fresh_bytes = statm.rss_bytes;
			mw_tracer_check_size(tracer, target, &statm);
		} else if (mw_target_is_alive(target) || mw_target_is_root(target)) {
			space->fresh_bytes = UINT64_MAX;
		}
		if (space->fresh_bytes <= space->bytes)
			send_rss(rss, target, space->fresh_bytes);
	}
	MW_TARGET_FOREACH (target, tracer) {
		uint64_t fresh_bytes = space_of(rss, target)->fresh_bytes;

		if (fresh_bytes != UINT64_MAX)
			send_rss(rss, target, fresh_bytes);
	}
	rss->others_read_ns = mw_now_ns();
	mw_time_budget_spend(&rss->read_time, start_ns, rss->others_read_ns - start_ns);
}

static void on_begin(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	send_rss((struct rss_measurer *)measurer, target, rss_bytes);
}

static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	if (target)
		scan((struct rss_measurer *)measurer, target);
}

static void scan_if_spike(struct rss_measurer *rss, struct mw_target *target, uint64_t now_ns)
{
	if (drift_bytes(rss, target) <
		    (int64_t)MW_MAX(LEAST_SPIKE_BYTES, rss->tree_bytes / SPIKE_DIVISOR) ||
	    !mw_time_budget_left(&rss->spike_scan_time, now_ns))
		return;

	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	scan(rss, target);
	mw_time_budget_spend(&rss->spike_scan_time, now_ns,
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	struct rss_measurer *rss = (struct rss_measurer *)measurer;
	uint64_t now_ns = mw_tracer_now_ns(measurer->tracer);
	bool matters = MW_MIN(release_bytes, rss_bytes) > rss->tree_bytes / DRIFT_DIVISOR;

	if (mw_tracer_target_count(measurer->tracer) > 1 &&
	    now_ns > rss->others_read_ns + OTHERS_STALE_NS &&
	    (matters || mw_time_budget_left(&rss->read_time, now_ns)))
		read_all(rss, target, rss_bytes);
	else
		send_rss(rss, target, rss_bytes);
	if (rss->peak_unsplit)
		scan_drifted(rss, target, matters ? FINE_DRIFT_DIVISOR : DRIFT_DIVISOR);
	else
		scan_if_spike(rss, target, now_ns);
}

/* Reclaim, swapping and a truncated file take pages without a call; the kernel's mark shows it. */
static void check_high_water(struct rss_measurer *rss, const struct mw_target *target,
			     uint64_t rss_bytes)
{
	struct mw_status status;
	uint64_t seen = space_of(rss, target)->most_bytes;

	if (target->attached || !mw_proc_status(target->tid, &status) ||
	    status.rss_peak_bytes <= seen + MW_MAX(seen / MISSED_PEAK_DIVISOR, LEAST_MISSED_BYTES))
		return;
	if (status.rss_peak_bytes <=
	    seen + mw_counters_rss_error_pages((uint64_t)get_nprocs()) * rss->page_bytes)
		return;
	mw_feed_warn(
		rss->measurer.feed, target->pid, MW_WARN_MISSED_PEAK,
		"Process %d reached %s resident, says the kernel, but only %s was seen: pages left it without a call of its own. The time and split of that peak are unknown.",
		(int)target->pid, mw_show_size((int64_t)status.rss_peak_bytes).text,
		mw_show_size((int64_t)seen).text);
	if (mw_tracer_target_count(rss->measurer.tracer) == 1) {
		send_rss(rss, target, status.rss_peak_bytes);
		/* The peak of one that was killed, and has been or is being reaped, is that of its
		 * last mappings. */
		if (target->pid == rss->killed_pid &&
		    status.rss_bytes < MW_MAX(status.rss_peak_bytes / 2, rss_bytes))
			mw_unscanned_send(&rss->measurer, target->pid, status.rss_peak_bytes);
	} else {
		MW_MEASURER_SEND(&rss->measurer, .kind = MW_EV_MEASURE, .metric = MW_RSS,
				 .flags = MW_F_ESTIMATE);
	}
	rss->peak_unsplit = false;
}

static void on_killed(struct mw_measurer *measurer, pid_t pid, pid_t tid)
{
	(void)tid;
	((struct rss_measurer *)measurer)->killed_pid = pid;
}

static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	struct rss_measurer *rss = (struct rss_measurer *)measurer;

	check_high_water(rss, target, rss_bytes);
	send_rss(rss, target, rss_bytes);
	if (mw_target_is_root(target)) {
		read_all(rss, target, rss_bytes);
		scan_drifted(rss, target, FINE_DRIFT_DIVISOR);
	}
}

/* It may be the last that we see: a thread that is killed as we resume it skips its exit stop. */
static void before_thread_end(struct mw_measurer *measurer, struct mw_target *target)
{
	struct mw_statm statm;

	if (is_steady(target) && mw_tracer_read_statm(measurer->tracer, target, &statm) &&
	    statm.rss_bytes > mw_rss_bytes(measurer, target))
		mw_tracer_before_release(measurer->tracer, target, statm.rss_bytes, 0);
}

static void read_running(struct rss_measurer *rss)
{
	read_all(rss, NULL, 0);
	MW_TARGET_FOREACH (target, rss->measurer.tracer) {
		const struct rss_space *space = space_of(rss, target);

		if (mw_target_is_alive(target) && space->fresh_bytes != UINT64_MAX)
			mw_tracer_tell_rss(rss->measurer.tracer, target, space->bytes);
	}
}

static void on_refresh(struct mw_measurer *measurer)
{
	struct rss_measurer *rss = (struct rss_measurer *)measurer;

	read_running(rss);
	scan_drifted(rss, NULL, FINE_DRIFT_DIVISOR);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct rss_measurer *rss = (struct rss_measurer *)measurer;

	if (!mw_time_budget_left(&rss->read_time, now_ns))
		return;
	read_running(rss);

	/* The split of a rising peak is kept fresh, since the OOM killer gives no notice. */
	struct mw_time_budget *time =
		rss->peak_unsplit ? &rss->peak_scan_time : &rss->idle_scan_time;

	now_ns = mw_now_ns();
	if (mw_time_budget_left(time, now_ns)) {
		scan_drifted(rss, NULL, DRIFT_DIVISOR);
		mw_time_budget_spend(time, now_ns, mw_now_ns() - now_ns);
	}
}

static void on_end(struct mw_measurer *measurer, struct mw_target *target)
{
	((struct rss_measurer *)measurer)->tree_bytes -= mw_rss_bytes(measurer, target);
}

static void on_destroy(struct mw_measurer *measurer)
{
	MW_VEC_FREE(&((struct rss_measurer *)measurer)->changes);
}

struct mw_measurer *mw_rss_new(void)
{
	struct rss_measurer *rss = mw_alloc(1, sizeof(*rss));

	rss->measurer = (struct mw_measurer){ .metrics = MW_BIT(MW_RSS),
					      .target_state_bytes = sizeof(struct rss_space),
					      .begin = on_begin,
					      .baseline = on_baseline,
					      .tick = on_tick,
					      .refresh = on_refresh,
					      .leave = on_refresh,
					      .before_release = before_release,
					      .before_thread_end = before_thread_end,
					      .before_end = before_end,
					      .killed = on_killed,
					      .end = on_end,
					      .destroy = on_destroy };
	rss->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	rss->read_time = (struct mw_time_budget){ 400, 2 * MW_MS, 0 };
	rss->peak_scan_time = (struct mw_time_budget){ 10, 10 * MW_MS, 0 };
	rss->spike_scan_time = (struct mw_time_budget){ 50, 20 * MW_MS, 0 };
	rss->idle_scan_time = (struct mw_time_budget){ 200, MW_MS, 0 };
	return &rss->measurer;
}
