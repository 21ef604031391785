#include "findings/file_cache.h"

#include "util/units.h"

/* A large program's own code comes to some tens of MiB, and is no news. */
#define LEAST_BYTES (INT64_C(64) << 20)

void mw_find_file_cache(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_total *totals = evidence->snapshot->totals;
	int64_t bytes = totals[MW_FILECACHE].at[MW_AT_PEAK];
	int64_t needed_bytes = totals[MW_FOOTPRINT].at[MW_AT_PEAK];

	if (!totals[MW_FOOTPRINT].has[MW_AT_PEAK] || bytes < MW_MAX(LEAST_BYTES, needed_bytes))
		return;
	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "file-cache",
			.bytes = bytes,
			.text = mw_format(
				"%s of what was resident is file pages, which the kernel can drop and read again. The program needed %s.",
				mw_show_size(bytes).text, mw_show_size(needed_bytes).text),
			.remedy = mw_strdup(
				"Size limits and budgets by the footprint (--max footprint=SIZE), not by RSS."),
		});
}
