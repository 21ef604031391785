#include "core/rss_split.h"

#include "core/amount.h"
#include "util/alloc.h"

/* A gap is small below either of these, unless it would more than double the sites. */
#define SMALL_GAP_BYTES (UINT64_C(1) << 20)
#define SMALL_GAP_PERCENT 3

enum column {
	PEAK,
	END,
	START,
	COLUMN_COUNT
};

/* One process at one moment. */
struct balance {
	int64_t kernel_bytes, scanned_bytes;
	int64_t seen_bytes, given_bytes; /* So far, of the second and of the first. */
};

static int64_t *figure_of(struct mw_site *site, enum column column)
{
	if (column == START)
		return &site->start_bytes;
	return &site->at[column == PEAK ? MW_AT_PEAK : MW_AT_END];
}

static bool gap_is_small(const struct balance *balance)
{
	if (balance->kernel_bytes < 0 || balance->scanned_bytes <= 0)
		return false;

	uint64_t gap = (uint64_t)llabs(balance->kernel_bytes - balance->scanned_bytes);

	return gap <= (uint64_t)balance->scanned_bytes &&
	       gap <= MW_MAX(SMALL_GAP_BYTES,
			     mw_share((uint64_t)balance->kernel_bytes, SMALL_GAP_PERCENT, 100));
}

/* Rounding the running sum, not each share, gives whole pages and an exact total. */
static void scale(struct balance *balance, int64_t *bytes, uint64_t page_bytes)
{
	uint64_t due = (uint64_t)balance->kernel_bytes;

	mw_add(&balance->seen_bytes, *bytes);
	if (balance->seen_bytes != balance->scanned_bytes) {
		due = mw_share(due, (uint64_t)balance->seen_bytes,
			       (uint64_t)balance->scanned_bytes);
		due -= due % MW_MAX(1, page_bytes);
	}
	*bytes = mw_minus((int64_t)due, balance->given_bytes);
	balance->given_bytes = (int64_t)due;
}

static bool is_resident(const struct mw_site *site)
{
	return site->metric == MW_RSS && site->process != MW_NO_PROCESS;
}

static void reconcile(struct mw_snapshot *snapshot, struct balance *balances, enum column column,
		      struct mw_site *gaps)
{
	for (size_t i = 0; i < snapshot->site_count; i++)
		if (is_resident(&snapshot->sites[i]))
			mw_add(&balances[snapshot->sites[i].process].scanned_bytes,
			       *figure_of(&snapshot->sites[i], column));
	for (size_t i = 0; i < snapshot->site_count; i++) {
		struct mw_site *site = &snapshot->sites[i];

		if (!is_resident(site))
			continue;

		struct balance *balance = &balances[site->process];

		if (balance->kernel_bytes != balance->scanned_bytes && gap_is_small(balance))
			scale(balance, figure_of(site, column),
			      snapshot->parts[snapshot->processes[site->process].part].page_bytes);
	}
	for (size_t i = 0; i < snapshot->process_count; i++)
		if (!gap_is_small(&balances[i]))
			*figure_of(&gaps[i], column) =
				mw_minus(balances[i].kernel_bytes, balances[i].scanned_bytes);
}

void mw_rss_split_reconcile(struct mw_snapshot *snapshot, const int64_t *start_bytes,
			    mw_stack_id unexplained)
{
	MW_FREED struct balance *balances = mw_alloc(snapshot->process_count, sizeof(*balances));
	MW_FREED struct mw_site *gaps = mw_alloc(snapshot->process_count, sizeof(*gaps));

	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		for (size_t i = 0; i < snapshot->process_count; i++) {
			const struct mw_total *total = &snapshot->processes[i].totals[MW_RSS];
			const int64_t figures[] = { total->at_tree_peak, total->at[MW_AT_END],
						    start_bytes[i] };

			balances[i] = (struct balance){ .kernel_bytes = figures[column] };
		}
		reconcile(snapshot, balances, column, gaps);
	}
	for (uint32_t i = 0; i < snapshot->process_count; i++) {
		if (!gaps[i].at[MW_AT_PEAK] && !gaps[i].at[MW_AT_END] && !gaps[i].start_bytes)
			continue;
		gaps[i].metric = MW_RSS;
		gaps[i].stack = unexplained;
		gaps[i].process = i;
		snapshot->sites[snapshot->site_count++] = gaps[i];
	}
}
