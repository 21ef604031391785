#include "findings/huge_pages.h"

#include <string.h>

#include "core/amount.h"
#include "core/event.h"
#include "core/memory_kinds.h"
#include "core/observed/footprint.h"
#include "util/map.h"
#include "util/units.h"

static void find_latest_samples(const struct mw_evidence *evidence, struct mw_map *samples)
{
	for (const struct mw_observation *one = NULL;
	     (one = mw_evidence_next(evidence, MW_OBSERVED_HUGE_PAGES, one));) {
		struct mw_map_slot *slot = mw_map_put(samples, mw_process_key(one->part, one->pid));
		const struct mw_observation *known = slot->pointer;

		if (!known || one->last_ns > known->last_ns)
			slot->pointer = (void *)one;
	}
}

static int64_t unused_share(const struct mw_observation *sample, int64_t bytes)
{
	int64_t sampled_bytes = sample->values[MW_HUGE_PAGES_SAMPLED_BYTES];
	int64_t unused_bytes = sample->values[MW_HUGE_PAGES_UNUSED_BYTES];

	if (bytes <= 0 || unused_bytes <= 0 || unused_bytes > sampled_bytes)
		return 0;
	return (int64_t)mw_share((uint64_t)MW_MIN(bytes, sample->values[MW_HUGE_PAGES_BYTES]),
				 (uint64_t)unused_bytes, (uint64_t)sampled_bytes);
}

void mw_find_huge_pages(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	enum mw_moment at = mw_source_joins(snapshot->source) ? MW_AT_END : MW_AT_PEAK;
	struct mw_map samples = { 0 };
	const struct mw_observation *worst = NULL;
	int64_t huge_bytes = 0;
	int64_t unused_bytes = 0;
	int64_t worst_bytes = 0;

	find_latest_samples(evidence, &samples);
	for (size_t i = 0; samples.count && i < snapshot->site_count; i++) {
		const struct mw_site *site = &snapshot->sites[i];
		const char *kind = site->metric == MW_FOOTPRINT && site->process != MW_NO_PROCESS
					   ? mw_stacks_label(evidence->stacks, site->stack)
					   : NULL;

		if (!kind || strcmp(kind, MW_KIND_HUGE_PAGES) != 0)
			continue;

		const struct mw_process *process = &snapshot->processes[site->process];
		const struct mw_observation *sample =
			mw_map_pointer(&samples, mw_process_key(process->part, process->pid));
		int64_t bytes = sample ? unused_share(sample, site->at[at]) : 0;

		mw_add(&huge_bytes, site->at[at]);
		mw_add(&unused_bytes, bytes);
		if (bytes > worst_bytes) {
			worst_bytes = bytes;
			worst = sample;
		}
	}
	mw_map_clear(&samples);
	if (!worst || unused_bytes < huge_bytes / 2 ||
	    !mw_is_notable(unused_bytes, snapshot->totals[MW_FOOTPRINT].at[at]))
		return;

	bool has_code = worst->stack && !mw_stacks_label(evidence->stacks, worst->stack);
	MW_FREED char *code = has_code ? mw_evidence_code(evidence, worst->stack) : NULL;

	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "huge-pages",
			.bytes = unused_bytes,
			.text = mw_format(
				"About %s of %s in transparent huge pages holds only zeros: one write makes a whole huge page resident.%s%s%s",
				mw_show_size(unused_bytes).text, mw_show_size(huge_bytes).text,
				code ? " Mapped by " : "", code ? code : "", code ? "." : ""),
			.remedy = mw_strdup(
				"Use madvise(MADV_NOHUGEPAGE) there, or call prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) at the start."),
			.stack = has_code ? worst->stack : 0,
			.pid = worst->pid,
		});
}
