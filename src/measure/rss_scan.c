#include "measure/rss_scan.h"

#include "core/core.h"
#include "target/hugetlb.h"
#include "target/kernel.h"

/* Less is scanned sooner than it is left out. The part of the whole bounds the number of calls. */
#define LEAST_SKIPPED_BYTES (UINT64_C(2) << 20)
#define SKIPPED_DIVISOR 64
/* Some pages of the kernel's, such as [vvar], are present and no part of RSS. */
#define UNCOUNTED_PAGES 16

/* Walks the regions in step with the runs of resident pages. */
struct rss_split {
	const struct mw_core *core;
	pid_t pid;
	mw_rss_changes *changes;
	struct mw_region region;
	bool has_region;
	uint64_t resident_bytes; /* Of that region. */
	uint64_t total_bytes;
	struct mw_hugetlb_ranges hugetlb;
};

/* Pages of hugetlbfs are present, but no part of RSS. */
static bool is_hugetlb(struct rss_split *split)
{
	return split->region.detail &&
	       mw_hugetlb_covers(&split->hugetlb, split->region.start, split->region.end);
}

static void close_region(struct rss_split *split)
{
	if (split->resident_bytes != split->region.resident_bytes && !is_hugetlb(split)) {
		MW_VEC_PUSH(split->changes, split->region.start);
		MW_VEC_PUSH(split->changes, split->resident_bytes);
		split->total_bytes += split->resident_bytes;
	} else {
		split->total_bytes += split->region.resident_bytes;
	}
	split->resident_bytes = 0;
	split->has_region =
		mw_core_region(split->core, split->pid, split->region.end, &split->region);
}

static void take_run(void *context, uint64_t start, uint64_t end)
{
	struct rss_split *split = context;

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
static uint64_t top_of(const struct rss_split *split)
{
	struct mw_region region;
	uint64_t top = 0;

	for (uint64_t step = UINT64_C(1) << 62; step; step /= 2)
		while (mw_core_region(split->core, split->pid, top + step - 1, &region))
			top = region.end;
	return top;
}

/* The end of the adjoining regions from there on that were wholly resident at the last scan. */
static uint64_t end_of_full(const struct rss_split *split, uint64_t addr)
{
	struct mw_region region;

	while (mw_core_region(split->core, split->pid, addr, &region) && region.start == addr &&
	       region.resident_bytes == region.end - region.start)
		addr = region.end;
	return addr;
}

/* Takes each long stretch of such regions for resident, and scans what lies before it. */
static bool skip_full(struct rss_split *split, struct mw_pages *pages, uint64_t *from)
{
	const uint64_t least_bytes =
		MW_MAX(LEAST_SKIPPED_BYTES,
		       mw_core_scanned_bytes(split->core, split->pid) / SKIPPED_DIVISOR);
	struct mw_region region;

	for (uint64_t at = *from; mw_core_region(split->core, split->pid, at, &region);) {
		const uint64_t end = end_of_full(split, region.start);

		at = MW_MAX(end, region.end);
		if (end - region.start < least_bytes)
			continue;
		if (!mw_pages_scan(pages, *from, region.start, take_run, split))
			return false;
		take_run(split, region.start, end);
		*from = end;
	}
	return true;
}

enum outcome {
	BROKE_OFF,
	SCANNED,
	SKIPPED_LOST_PAGES,
};

static enum outcome scan(const struct mw_measurer *measurer, struct mw_target *target,
			 struct mw_pages *pages, bool may_skip, mw_rss_changes *changes,
			 uint64_t *rss_bytes)
{
	struct rss_split split = { measurer->feed->core, target->pid, changes,
				   .hugetlb.tid = target->tid };
	struct mw_statm statm;

	changes->count = 0;
	split.has_region = mw_core_region(split.core, split.pid, 0, &split.region);

	const uint64_t bottom = split.region.start;
	uint64_t from = bottom;
	const bool is_whole = split.has_region && (!may_skip || skip_full(&split, pages, &from)) &&
			      mw_pages_scan(pages, from, top_of(&split), take_run, &split) &&
			      mw_tracer_read_statm(measurer->tracer, target, &statm);

	while (is_whole && split.has_region)
		close_region(&split);
	mw_hugetlb_release(&split.hugetlb);
	if (!is_whole)
		return BROKE_OFF;
	*rss_bytes = statm.rss_bytes;
	return from != bottom && split.total_bytes >
					 statm.rss_bytes +
						 UNCOUNTED_PAGES * (uint64_t)sysconf(_SC_PAGESIZE)
		       ? SKIPPED_LOST_PAGES
		       : SCANNED;
}

/*
 * A region that is wholly resident can only lose pages, and then the sum comes to more than RSS. So
 * a heap that grows costs by its new pages. That needs every mapping known, and an exact RSS.
 */
bool mw_rss_scan(const struct mw_measurer *measurer, struct mw_target *target,
		 struct mw_pages *pages, mw_rss_changes *changes, uint64_t *rss_bytes)
{
	const bool may_skip = !target->attached && mw_kernel_is_at_least(6, 16);
	enum outcome outcome = scan(measurer, target, pages, may_skip, changes, rss_bytes);

	if (outcome == SKIPPED_LOST_PAGES)
		outcome = scan(measurer, target, pages, false, changes, rss_bytes);
	return outcome == SCANNED;
}
