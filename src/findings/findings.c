#include "findings/findings.h"

#include <string.h>

#include "findings/file_cache.h"

static mw_finder *const finders[] = {
	mw_find_file_cache,
};

static int most_important_first(const void *left, const void *right)
{
	const struct mw_finding *one = left;
	const struct mw_finding *other = right;

	if (one->is_failure != other->is_failure)
		return one->is_failure ? -1 : 1;
	if (one->bytes != other->bytes)
		return one->bytes > other->bytes ? -1 : 1;
	return strcmp(one->text, other->text);
}

mw_findings mw_findings_of(const struct mw_snapshot *snapshot, struct mw_frames *frames,
			   const struct mw_report_options *options)
{
	const struct mw_evidence evidence = { snapshot, options, frames, mw_frames_stacks(frames) };
	mw_findings findings = { 0 };

	MW_VEC_RESERVE(&findings, 1);
	for (size_t i = 0; i < MW_COUNT(finders); i++)
		finders[i](&evidence, &findings);
	qsort(findings.items, findings.count, sizeof(*findings.items), most_important_first);
	return findings;
}

void mw_findings_clear(mw_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->items[i].text);
		free(findings->items[i].remedy);
	}
	MW_VEC_FREE(findings);
}
