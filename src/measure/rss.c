/*
 * RSS: when to read it, and when to scan the page tables to split it among the mappings. It falls
 * almost only by a syscall or an exit, so a reading before each of those misses no peak.
 */
#include <errno.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "target/pages.h"
#include "trace/state.h"
#include "util/text.h"
#include "util/units.h"

#define DRIFT_DIVISOR 100       /* A split is renewed when it is off by one part in this many. */
#define FINE_DRIFT_DIVISOR 1000 /* The same, for a split that is likely to be reported. */
#define MISSED_PEAK_DIVISOR 50
/* Before Linux 6.16, two counters of RSS each lag by up to 32 pages per CPU. */
#define LAG_PAGES_PER_CPU 64
#define LEAST_MISSED_BYTES (UINT64_C(1) << 20)
#define OTHERS_STALE_NS (200 * MW_US)

bool mw_statm_read(const struct mw_tracer *tracer, struct mw_traced_space *space,
		   struct mw_statm *statm)
{
	char text[160];
	char *rest = NULL;

	if (space->statm < 0 || space->statm_tid != space->target.tid) {
		mw_drop_fd(&space->statm);
		space->statm_tid = space->target.tid;
		space->statm = mw_proc_open(space->target.tid, "statm");
		if (space->statm < 0 && (errno == EMFILE || errno == ENFILE))
			mw_feed_warn(
				tracer->setup.feed, 0, MW_WARN_NO_DESCRIPTORS,
				"memwatch ran out of descriptors, so resident memory is missing for some processes. Raise the limit (ulimit -n).");
	}

	ssize_t len = pread(space->statm, text, sizeof(text) - 1, 0);

	if (len <= 0)
		return false;
	text[len] = '\0';
	statm->size_bytes = strtoull(text, &rest, 10) * tracer->page_bytes;
	statm->rss_bytes = strtoull(rest, NULL, 10) * tracer->page_bytes;
	return statm->size_bytes != 0;
}

static void note_rss(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t rss_bytes)
{
	if (rss_bytes > space->rss_bytes &&
	    mw_core_at_rss_peak(tracer->setup.feed->core, space->target.pid, rss_bytes - 1))
		tracer->peak_unsplit = true;
	if (rss_bytes != space->rss_bytes)
		tracer->changed_ns = tracer->setup.feed->now_ns;
	tracer->tree_rss_bytes += rss_bytes - space->rss_bytes;
	space->rss_bytes = rss_bytes;
	space->most_rss_bytes = MW_MAX(space->most_rss_bytes, rss_bytes);
}

void mw_rss_send(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t rss_bytes)
{
	if (rss_bytes == space->rss_bytes &&
	    rss_bytes == mw_core_rss_bytes(tracer->setup.feed->core, space->target.pid))
		return;
	note_rss(tracer, space, rss_bytes);
	MW_SEND(tracer, .kind = MW_EV_SAMPLE, .metric = MW_RSS, .pid = space->target.pid,
		.amount.bytes = (int64_t)rss_bytes);
}

/* Walks the regions in step with the runs of resident pages. */
struct split {
	struct mw_tracer *tracer;
	pid_t pid;
	struct mw_region region;
	bool has_region;
	uint64_t resident_bytes;
};

/* Pages of hugetlbfs are present, but no part of RSS. */
static bool is_hugetlb(const struct split *split)
{
	const char *name =
		mw_stacks_string(split->tracer->setup.feed->stacks, split->region.detail);

	return name &&
	       (mw_text_starts(name, "/anon_hugepage") || mw_text_starts(name, "/dev/hugepages/"));
}

static void close_region(struct split *split)
{
	struct mw_tracer *tracer = split->tracer;

	if (split->resident_bytes != split->region.resident_bytes && !is_hugetlb(split)) {
		MW_VEC_PUSH(&tracer->values, split->region.start);
		MW_VEC_PUSH(&tracer->values, split->resident_bytes);
	}
	split->resident_bytes = 0;
	split->has_region = mw_core_region(tracer->setup.feed->core, split->pid, split->region.end,
					   &split->region);
}

static void take_run(void *context, uint64_t start, uint64_t end)
{
	struct split *split = context;

	while (split->has_region && split->region.start < end) {
		if (split->region.end > start)
			split->resident_bytes +=
				MW_MIN(end, split->region.end) - MW_MAX(start, split->region.start);
		if (split->region.end > end)
			return;
		close_region(split);
	}
}

/* The kernel refuses a scan that goes beyond the address space, whose size only it knows. */
static uint64_t top_of(const struct split *split)
{
	const struct mw_core *core = split->tracer->setup.feed->core;
	struct mw_region region;
	uint64_t top = 0;

	for (uint64_t step = UINT64_C(1) << 62; step; step /= 2)
		while (mw_core_region(core, split->pid, top + step - 1, &region))
			top = region.end;
	return top;
}

void mw_rss_scan(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	const struct mw_core *core = tracer->setup.feed->core;
	MW_SCOPED(mw_pages) pages = mw_pages_open(space->target.tid);
	struct split split = { tracer, space->target.pid, .has_region = false };
	struct mw_statm statm;
	uint64_t before_bytes = space->rss_bytes;

	mw_traced_space_drain(tracer, space);
	tracer->values.count = 0;
	split.has_region = mw_core_region(core, split.pid, 0, &split.region);
	if (pages && split.has_region &&
	    mw_pages_scan(pages, split.region.start, top_of(&split), take_run, &split) &&
	    mw_statm_read(tracer, space, &statm)) {
		while (split.has_region)
			close_region(&split);
		note_rss(tracer, space, statm.rss_bytes);
		MW_SEND(tracer, .kind = MW_EV_SAMPLE, .metric = MW_RSS, .flags = MW_F_SCAN,
			.pid = split.pid, .amount.bytes = (int64_t)statm.rss_bytes,
			.values = tracer->values.items,
			.value_count = (uint32_t)tracer->values.count);
	}
	space->scan_gap_bytes =
		(int64_t)(space->rss_bytes - mw_core_scanned_bytes(core, split.pid));
	/* A gap that came from growth during the scan is for the next one to close. */
	if (pages && space->rss_bytes != before_bytes)
		space->scan_gap_bytes = 0;
}

static bool has_drifted(const struct mw_tracer *tracer, const struct mw_traced_space *space,
			uint64_t divisor)
{
	uint64_t scanned = mw_core_scanned_bytes(tracer->setup.feed->core, space->target.pid);
	int64_t drift = (int64_t)(space->rss_bytes - scanned) - space->scan_gap_bytes;

	return (uint64_t)llabs(drift) > space->rss_bytes / divisor;
}

/* Whether it is not in the middle of losing pages that the region map still has. */
static bool is_steady(const struct mw_traced_space *space)
{
	return space->living_count && !space->execs_running && !space->releases_running;
}

static void scan_drifted(struct mw_tracer *tracer, const struct mw_traced_space *stopped,
			 uint64_t divisor)
{
	for (size_t i = 0; i < tracer->spaces.count; i++) {
		struct mw_traced_space *space = tracer->spaces.items[i];

		if ((space == stopped || is_steady(space)) && has_drifted(tracer, space, divisor))
			mw_rss_scan(tracer, space);
	}
	tracer->peak_unsplit = false;
}

/* Falls go first, or one process's rise would be added to another's past. */
static void read_all(struct mw_tracer *tracer, struct mw_traced_space *stopped,
		     uint64_t stopped_rss_bytes)
{
	uint64_t start_ns = mw_now_ns();

	for (size_t i = 0; i < tracer->spaces.count; i++) {
		struct mw_traced_space *space = tracer->spaces.items[i];
		struct mw_statm statm;

		space->fresh_rss_bytes = space->living_count ? space->rss_bytes : 0;
		if (space == stopped) {
			space->fresh_rss_bytes = stopped_rss_bytes;
		} else if (is_steady(space) && mw_statm_read(tracer, space, &statm)) {
			space->fresh_rss_bytes = statm.rss_bytes;
			if (tracer->exact)
				mw_mappings_verify(tracer, space, statm.size_bytes);
		} else if (space->living_count || space->users->root) {
			space->fresh_rss_bytes = UINT64_MAX;
		}
		if (space->fresh_rss_bytes <= space->rss_bytes)
			mw_rss_send(tracer, space, space->fresh_rss_bytes);
	}
	for (size_t i = 0; i < tracer->spaces.count; i++)
		if (tracer->spaces.items[i]->fresh_rss_bytes != UINT64_MAX)
			mw_rss_send(tracer, tracer->spaces.items[i],
				    tracer->spaces.items[i]->fresh_rss_bytes);
	tracer->others_read_ns = mw_now_ns();
	mw_time_budget_spend(&tracer->rss_time, start_ns, tracer->others_read_ns - start_ns);
}

void mw_rss_before_release(struct mw_tracer *tracer, struct mw_traced_space *space,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	uint64_t now_ns = tracer->start_ns + tracer->setup.feed->now_ns;
	bool matters = MW_MIN(release_bytes, rss_bytes) > tracer->tree_rss_bytes / DRIFT_DIVISOR;

	if (tracer->spaces.count > 1 && now_ns > tracer->others_read_ns + OTHERS_STALE_NS &&
	    (matters || mw_time_budget_left(&tracer->rss_time, now_ns)))
		read_all(tracer, space, rss_bytes);
	else
		mw_rss_send(tracer, space, rss_bytes);
	if (tracer->peak_unsplit)
		scan_drifted(tracer, space, matters ? FINE_DRIFT_DIVISOR : DRIFT_DIVISOR);
	mw_pss_before_release(tracer, space, release_bytes);
	if (space->begun)
		MW_NOTIFY(tracer, resident, &space->target, rss_bytes, true);
}

/* Reclaim, swapping and a truncated file take pages without a call; the kernel's mark shows it. */
static void check_high_water(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_status status;
	uint64_t seen = space->most_rss_bytes;

	if (tracer->attached || !mw_proc_status(space->target.tid, &status) ||
	    status.rss_peak_bytes <= seen + MW_MAX(seen / MISSED_PEAK_DIVISOR, LEAST_MISSED_BYTES))
		return;
	if (status.rss_peak_bytes <=
	    seen + (uint64_t)get_nprocs() * LAG_PAGES_PER_CPU * tracer->page_bytes)
		return;
	mw_feed_warn(
		tracer->setup.feed, space->target.pid, MW_WARN_MISSED_PEAK,
		"Process %d reached %s resident, says the kernel, but only %s was seen: pages left it without a call of its own. The time and split of that peak are unknown.",
		(int)space->target.pid, mw_show_size((int64_t)status.rss_peak_bytes).text,
		mw_show_size((int64_t)seen).text);
	if (tracer->spaces.count == 1)
		mw_rss_send(tracer, space, status.rss_peak_bytes);
	else
		MW_SEND(tracer, .kind = MW_EV_MEASURE, .metric = MW_RSS, .flags = MW_F_ESTIMATE);
	tracer->peak_unsplit = false;
}

void mw_rss_before_end(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_statm statm;

	/* A kill may have forestalled the last munmap, which stays recorded. */
	if (space->unsettled_bytes)
		space->size_gap_bytes = (int64_t)space->unsettled_bytes;
	space->unsettled_bytes = 0;
	if (!mw_statm_read(tracer, space, &statm))
		return;
	mw_mappings_verify(tracer, space, statm.size_bytes);
	mw_rss_before_release(tracer, space, statm.rss_bytes, UINT64_MAX);
	check_high_water(tracer, space);
	mw_rss_send(tracer, space, statm.rss_bytes);
	if (space->users->root) {
		read_all(tracer, space, statm.rss_bytes);
		scan_drifted(tracer, space, FINE_DRIFT_DIVISOR);
		mw_pss_before_end(tracer);
	}
}

/* It may be the last that we see: a thread that is killed as we resume it skips its exit stop. */
void mw_rss_before_thread_end(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_statm statm;

	if (is_steady(space) && mw_statm_read(tracer, space, &statm) &&
	    statm.rss_bytes > space->rss_bytes)
		mw_rss_before_release(tracer, space, statm.rss_bytes, 0);
}

static void read_running(struct mw_tracer *tracer)
{
	read_all(tracer, NULL, 0);
	for (size_t i = 0; i < tracer->spaces.count; i++) {
		struct mw_traced_space *space = tracer->spaces.items[i];

		if (space->begun && space->living_count && space->fresh_rss_bytes != UINT64_MAX)
			MW_NOTIFY(tracer, resident, &space->target, space->rss_bytes, false);
	}
}

void mw_rss_refresh(struct mw_tracer *tracer)
{
	read_running(tracer);
	scan_drifted(tracer, NULL, FINE_DRIFT_DIVISOR);
}

void mw_rss_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	if (!mw_time_budget_left(&tracer->rss_time, now_ns))
		return;
	read_running(tracer);

	/* The split of a rising peak is kept fresh, since the OOM killer gives no notice. */
	struct mw_time_budget *time =
		tracer->peak_unsplit ? &tracer->peak_scan_time : &tracer->idle_scan_time;

	now_ns = mw_now_ns();
	if (mw_time_budget_left(time, now_ns)) {
		scan_drifted(tracer, NULL, DRIFT_DIVISOR);
		mw_time_budget_spend(time, now_ns, mw_now_ns() - now_ns);
	}
}
