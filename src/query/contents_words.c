#include "query/contents_words.h"

#include <string.h>

#include "util/units.h"

#define NOTABLE_TRIM_BYTES (INT64_C(1) << 20)

static char *why_not_walked(const struct mw_heap_contents *contents)
{
	if (!contents->heaps.count)
		return mw_strdup("not read");
	if (!contents->allocator)
		return mw_strdup("no malloc that memwatch knows was found in it");
	return mw_format("%s's, whose blocks could not be listed", contents->allocator);
}

char *mw_contents_heap_text(const struct mw_heap_contents *contents)
{
	const int64_t *sums = contents->sums;

	if (!contents->walked_count)
		return why_not_walked(contents);

	MW_FREED char *growth =
		contents->interval_ns
			? mw_format(" (%s)", mw_show_change(sums[MW_CONTENTS_GROWTH]).text)
			: mw_strdup("");

	return mw_format("%s%s%s in use%s, in %s block%s of %s%s",
			 contents->method == MW_READ_RUNNING ? "about " : "",
			 contents->is_partial ? "at least " : "",
			 mw_show_size(sums[MW_CONTENTS_IN_USE]).text, growth,
			 mw_show_count((uint64_t)sums[MW_CONTENTS_COUNT]).text,
			 mw_plural((uint64_t)sums[MW_CONTENTS_COUNT]),
			 !contents->allocator                    ? "malloc"
			 : !strcmp(contents->allocator, "glibc") ? "glibc's malloc"
								 : contents->allocator,
			 sums[MW_CONTENTS_POOLED] ? " and Python's" : "");
}

char *mw_contents_sum_text(const struct mw_heap_contents *contents)
{
	size_t count = contents->walked_count;

	if (!count || contents->heaps.count == 1)
		return NULL;
	if (count == contents->heaps.count)
		return mw_format("summed over %zu processes; what a fork shares counts in each",
				 count);
	return mw_format("of %zu of the %zu processes; the others' blocks could not be listed%s",
			 count, contents->heaps.count,
			 count > 1 ? ". What a fork shares counts in each" : "");
}

char *mw_contents_lost_text(const struct mw_heap_contents *contents)
{
	struct mw_shown size = mw_show_size(contents->sums[MW_CONTENTS_LOST]);
	uint64_t count = (uint64_t)contents->sums[MW_CONTENTS_LOST_COUNT];

	if (!contents->walked_count)
		return NULL;
	if (!count)
		return mw_strdup(contents->is_partial || contents->method == MW_READ_RUNNING
					 ? "none found, in what could be read"
					 : "nothing: a pointer leads to every block");
	if (contents->doubt)
		return mw_format("not known: no pointer to %s was found, but %s", size.text,
				 contents->doubt);
	return mw_format("%s, in %s block%s that nothing points to", size.text,
			 mw_show_count(count).text, mw_plural(count));
}

char *mw_contents_slack_text(const struct mw_heap_contents *contents)
{
	const int64_t *sums = contents->sums;

	if (!contents->walked_count)
		return NULL;

	bool is_glibc = contents->allocator && !strcmp(contents->allocator, "glibc");
	MW_FREED char *trim = is_glibc && sums[MW_CONTENTS_TRIMMABLE] >= NOTABLE_TRIM_BYTES
				      ? mw_format("; malloc_trim frees %s",
						  mw_show_size(sums[MW_CONTENTS_TRIMMABLE]).text)
				      : mw_strdup("");

	return mw_format("%s free but resident%s",
			 mw_show_size(sums[MW_CONTENTS_FREE_RESIDENT]).text, trim);
}
