#include "findings/file_cache.h"

#include "core/observed/footprint.h"
#include "util/text.h"
#include "util/units.h"

/* A large program's own code comes to some tens of MiB, and is no news. */
#define LEAST_BYTES (INT64_C(64) << 20)

/* NULL unless one mapping is a good part of the bytes. */
static const struct mw_observation *largest_mapping(const struct mw_evidence *evidence,
						    int64_t bytes)
{
	const struct mw_observation *largest = NULL;

	for (const struct mw_observation *one = NULL;
	     (one = mw_evidence_next(evidence, MW_OBSERVED_MAPPED_FILE, one));)
		if (one->detail && mw_is_notable(one->values[MW_MAPPED_FILE_BYTES], bytes) &&
		    (!largest ||
		     one->values[MW_MAPPED_FILE_BYTES] > largest->values[MW_MAPPED_FILE_BYTES]))
			largest = one;
	return largest;
}

static mw_stack_id code_of(const struct mw_evidence *evidence, const struct mw_observation *mapping)
{
	return mapping && mapping->stack && !mw_stacks_label(evidence->stacks, mapping->stack)
		       ? mapping->stack
		       : 0;
}

static char *describe(const struct mw_evidence *evidence, const struct mw_observation *mapping,
		      int64_t bytes)
{
	if (!mapping)
		return mw_strdup("");

	int64_t file_bytes = mapping->values[MW_MAPPED_FILE_BYTES];
	mw_stack_id stack = code_of(evidence, mapping);
	MW_FREED char *code = stack ? mw_evidence_code(evidence, stack) : NULL;
	MW_FREED char *name = mw_text_printable(
		mw_text_basename(mw_stacks_string(evidence->stacks, mapping->detail)));

	return mw_format(" %s is %s%s%s.",
			 file_bytes > bytes / 2 ? "Most" : mw_show_size(file_bytes).text, name,
			 code ? ", mapped by " : "", code ? code : "");
}

void mw_find_file_cache(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_total *totals = evidence->snapshot->totals;
	int64_t bytes = totals[MW_FILECACHE].at[MW_AT_PEAK];
	int64_t needed_bytes = totals[MW_FOOTPRINT].at[MW_AT_PEAK];

	if (!totals[MW_FOOTPRINT].has[MW_AT_PEAK] || bytes < MW_MAX(LEAST_BYTES, needed_bytes))
		return;

	const struct mw_observation *mapping = largest_mapping(evidence, bytes);
	MW_FREED char *which = describe(evidence, mapping, bytes);

	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "file-cache",
			.bytes = bytes,
			.text = mw_format(
				"%s of RSS is file pages that the kernel can drop; the program needs only %s.%s",
				mw_show_size(bytes).text, mw_show_size(needed_bytes).text, which),
			.remedy = mw_strdup(
				"Size limits and budgets by the footprint (--max footprint=SIZE), not by RSS."),
			.stack = code_of(evidence, mapping),
			.pid = mapping ? mapping->pid : 0,
		});
}
