#include "findings/growing_owner.h"

#include <string.h>

#include "core/amount.h"
#include "query/contents.h"
#include "util/clock.h"
#include "util/units.h"

#define LEAST_BYTES (INT64_C(64) << 10)
#define LEAST_COUNT 32
/* With few new blocks: a buffer that was made larger. */
#define LEAST_BUFFER_BYTES (INT64_C(1) << 20)
#define BUFFER_DIVISOR 20
#define MOST_OWNERS 2
#define SMALL_DIVISOR 5 /* Of the growth of all owners. */
#define PATH_COLUMNS 100

/* A full cache replaces blocks with others of other sizes, which moves its bytes but not its count.
 */
static bool has_grown(const struct mw_held_row *owner)
{
	const int64_t *values = owner->values;
	int64_t growth = values[MW_HELD_GROWTH];

	return (growth >= LEAST_BYTES && values[MW_HELD_COUNT_GROWTH] >= LEAST_COUNT) ||
	       growth >= MW_MAX(LEAST_BUFFER_BYTES, values[MW_HELD_BYTES] / BUFFER_DIVISOR);
}

static void report(const struct mw_evidence *evidence, const struct mw_heap_contents *contents,
		   const struct mw_held_row *owner, mw_findings *findings)
{
	int64_t growth = owner->values[MW_HELD_GROWTH];
	MW_FREED char *path = mw_owner_path_text(evidence->stacks, owner, PATH_COLUMNS, false);
	uint64_t rate = mw_share((uint64_t)growth, MW_SECOND, contents->interval_ns);

	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "growing",
			.bytes = growth,
			.text = mw_format(
				"%s grew by %s in %s (%s/s), to %s%s: %s.", owner->name,
				mw_show_size(growth).text, mw_show_time(contents->interval_ns).text,
				mw_show_size((int64_t)rate).text,
				mw_show_size(owner->values[MW_HELD_BYTES]).text,
				contents->walked_count > 1 ? " over all processes" : "", path),
			.remedy =
				mw_format("To see the code that adds to it: memwatch --heap -p %d",
					  (int)owner->pid),
			.pid = owner->pid,
			.count = (uint64_t)MW_MAX(owner->values[MW_HELD_COUNT_GROWTH], 0),
			.owner = owner->name,
		});
}

void mw_find_growing_owner(const struct mw_evidence *evidence, mw_findings *findings)
{
	if (evidence->snapshot->source != MW_SOURCE_INSPECT)
		return;

	MW_HEAP_CONTENTS contents = mw_heap_contents_of(evidence->stacks, evidence->snapshot);
	int64_t held_growth =
		mw_minus(contents.sums[MW_CONTENTS_GROWTH], contents.sums[MW_CONTENTS_LOST_GROWTH]);
	size_t count = 0;

	for (size_t i = 0; contents.interval_ns && i < contents.owners.count && count < MOST_OWNERS;
	     i++) {
		const struct mw_held_row *owner = &contents.owners.items[i];
		int64_t growth = owner->values[MW_HELD_GROWTH];

		/* If the heap grew by much less, the blocks have only changed hands. */
		if (!has_grown(owner) || growth / 2 > held_growth ||
		    growth < held_growth / SMALL_DIVISOR || !strcmp(owner->name, MW_LABEL_OTHER))
			continue;
		report(evidence, &contents, owner, findings);
		count++;
	}
}
