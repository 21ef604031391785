#include "findings/lost_blocks.h"

#include "core/amount.h"
#include "query/contents.h"
#include "util/units.h"

/* Most programs lose a little once, as they start. */
#define LEAST_BYTES (INT64_C(64) << 10)
#define SMALL_DIVISOR 500 /* Of the heap. */
#define ALWAYS_BYTES (INT64_C(4) << 20)
#define LEAST_GROWTH_BYTES (INT64_C(4) << 10)
#define LEAST_GROWTH_COUNT 8
#define MOST_TYPES 3
#define TYPE_DIVISOR 5 /* A type has a finding of its own from this fraction of what is lost. */

/* Each process is judged alone, since forked ones have all inherited the same lost blocks. */
static bool loses_much(const struct mw_observation *heap)
{
	const int64_t *values = heap->values;
	int64_t least = MW_MIN(values[MW_CONTENTS_IN_USE] / SMALL_DIVISOR, ALWAYS_BYTES);

	return !heap->stack && (values[MW_CONTENTS_LOST] >= MW_MAX(least, LEAST_BYTES) ||
				(values[MW_CONTENTS_LOST_GROWTH] >= LEAST_GROWTH_BYTES &&
				 values[MW_CONTENTS_LOST_COUNT_GROWTH] >= LEAST_GROWTH_COUNT));
}

static int64_t lost_from(const struct mw_held_row *type)
{
	return mw_plus(type->values[MW_HELD_LOST_ROOTS], type->values[MW_HELD_BELOW_LOST_ROOTS]);
}

static int most_lost_first(const void *left, const void *right)
{
	return (lost_from(left) < lost_from(right)) - (lost_from(left) > lost_from(right));
}

static char *roots_text(const struct mw_held_row *type)
{
	const int64_t *values = type->values;
	char *blocks = mw_type_count_text(type->name, values[MW_HELD_LOST_ROOT_COUNT]);

	if (!values[MW_HELD_BELOW_LOST_ROOTS])
		return blocks;

	struct mw_shown below = mw_show_size(values[MW_HELD_BELOW_LOST_ROOTS]);
	char *text = values[MW_HELD_LOST_ROOT_COUNT] == 1
			     ? mw_format("%s, and %s hangs off it", blocks, below.text)
			     : mw_format("%s (%s), and %s more hangs off them", blocks,
					 mw_show_size(values[MW_HELD_LOST_ROOTS]).text, below.text);

	free(blocks);
	return text;
}

static char *remedy_for(const struct mw_evidence *evidence, int32_t pid)
{
	if (mw_is_inspection_of(evidence->stacks, evidence->snapshot, MW_MODE_CORE_FILE))
		return mw_strdup(
			"To see the code that loses them, run the program under memwatch --leaks.");
	return mw_format("To see the code that loses more of them: memwatch --leaks -p %d",
			 (int)pid);
}

/* With others_bytes, the finding is about those too, which have many other types. */
static void report(const struct mw_evidence *evidence, const struct mw_heap_contents *contents,
		   const struct mw_held_row *type, int64_t others_bytes, mw_findings *findings)
{
	int64_t bytes = mw_plus(lost_from(type), others_bytes);
	bool is_first = type == contents->types.items;
	int64_t growth = is_first && !contents->doubt ? contents->sums[MW_CONTENTS_LOST_GROWTH] : 0;
	MW_FREED char *roots = roots_text(type);
	MW_FREED char *where =
		contents->heaps.count > 1
			? mw_format(" over all processes, the most in pid %d", (int)type->pid)
			: mw_strdup("");
	MW_FREED char *rise = growth >= LEAST_GROWTH_BYTES
				      ? mw_format(" In all, %s was lost in the last %s.",
						  mw_show_size(growth).text,
						  mw_show_time(contents->interval_ns).text)
				      : mw_strdup("");

	MW_VEC_PUSH(findings,
		    (struct mw_finding){
			    .kind = "leak",
			    .bytes = bytes,
			    .text = mw_format("%s is lost%s%s nothing points to %s.%s",
					      mw_show_size(bytes).text, where,
					      others_bytes ? ", of many types. For one," : ":",
					      roots, rise),
			    .remedy = remedy_for(evidence, type->pid),
			    .pid = type->pid,
			    .count = (uint64_t)type->values[MW_HELD_LOST_ROOT_COUNT],
		    });
}

void mw_find_lost_blocks(const struct mw_evidence *evidence, mw_findings *findings)
{
	bool any = false;

	for (const struct mw_observation *heap = NULL;
	     (heap = mw_evidence_next(evidence, MW_OBSERVED_HEAP, heap));)
		any |= loses_much(heap);
	if (!any)
		return;

	MW_HEAP_CONTENTS contents = mw_heap_contents_of(evidence->stacks, evidence->snapshot);
	const struct mw_held_row *types = contents.types.items;
	int64_t whole_bytes = 0;
	size_t count = 0;

	for (size_t i = 0; i < contents.types.count; i++)
		mw_add(&whole_bytes, lost_from(&types[i]));
	if (whole_bytes <= 0)
		return;
	qsort(contents.types.items, contents.types.count, sizeof(*types), most_lost_first);
	for (; count < MW_MIN(contents.types.count, MOST_TYPES) &&
	       lost_from(&types[count]) >= whole_bytes / TYPE_DIVISOR;
	     count++)
		report(evidence, &contents, &types[count], 0, findings);
	if (!count)
		report(evidence, &contents, types, mw_minus(whole_bytes, lost_from(types)),
		       findings);
}
