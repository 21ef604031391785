#include "findings/growing_owner.h"

#include <string.h>

#include "core/amount.h"
#include "query/contents.h"
#include "query/run.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

#define LEAST_BYTES (INT64_C(64) << 10)
#define LEAST_COUNT 32
/* With few new blocks: a buffer that was made larger. */
#define LEAST_BUFFER_BYTES (INT64_C(1) << 20)
#define BUFFER_DIVISOR 20
#define LEAST_SPREAD_BYTES (INT64_C(512) << 10)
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

/* Whether `shared` is a row of several owners, and `name` is one of them. */
static bool is_among(const char *name, const char *shared)
{
	for (const char *at = shared; *name && (at = strstr(at, name)); at++) {
		const char *after = at + strlen(name);

		if ((at == shared || at[-1] == ' ') && (*after || at != shared) &&
		    (!*after || *after == ',' || mw_text_starts(after, " and ")))
			return true;
	}
	return false;
}

/* A passing pointer moves blocks between an owner's row and one that it shares. That is no growth.
 */
static struct mw_held_row without_moves(const mw_held_rows *owners, struct mw_held_row owner)
{
	for (size_t i = 0; i < owners->count; i++) {
		const struct mw_held_row *other = &owners->items[i];

		if (other->values[MW_HELD_GROWTH] >= 0 ||
		    !(is_among(owner.name, other->name) || is_among(other->name, owner.name)))
			continue;
		mw_add(&owner.values[MW_HELD_GROWTH], other->values[MW_HELD_GROWTH]);
		mw_add(&owner.values[MW_HELD_COUNT_GROWTH], other->values[MW_HELD_COUNT_GROWTH]);
	}
	return owner;
}

static char *remedy_for(int32_t pid)
{
	return mw_format("To see the code that adds to it: memwatch --heap -p %d", (int)pid);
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
			.remedy = remedy_for(owner->pid),
			.pid = owner->pid,
			.count = (uint64_t)MW_MAX(owner->values[MW_HELD_COUNT_GROWTH], 0),
			.owner = owner->name,
		});
}

/* For growth that is spread over many owners, or whose owners changed between the looks. */
static void report_type(const struct mw_heap_contents *contents, int64_t held_growth,
			mw_findings *findings)
{
	const struct mw_held_row *best = NULL;
	int64_t best_growth = 0;

	for (size_t i = 0; i < contents->types.count; i++) {
		const struct mw_held_row *type = &contents->types.items[i];
		int64_t growth =
			mw_minus(type->values[MW_HELD_GROWTH], type->values[MW_HELD_LOST_GROWTH]);

		if (growth > best_growth && has_grown(type) &&
		    strcmp(type->name, MW_LABEL_OTHER) != 0) {
			best = type;
			best_growth = growth;
		}
	}
	if (!best || held_growth < MW_MAX(LEAST_SPREAD_BYTES, best_growth / 2))
		return;

	const struct mw_observation *heap = contents->heaps.items[0];

	for (size_t i = 1; i < contents->heaps.count; i++)
		if (contents->heaps.items[i]->values[MW_CONTENTS_GROWTH] >
		    heap->values[MW_CONTENTS_GROWTH])
			heap = contents->heaps.items[i];
	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "growing",
			.bytes = held_growth,
			.text = mw_format(
				"What the heap holds grew by %s in %s, with no one owner behind it. The type that grew most is %s, by %s.",
				mw_show_size(held_growth).text,
				mw_show_time(contents->interval_ns).text, best->name,
				mw_show_size(best_growth).text),
			.remedy = remedy_for(heap->pid),
			.pid = heap->pid,
		});
}

void mw_find_growing_owner(const struct mw_evidence *evidence, mw_findings *findings)
{
	if (!mw_is_inspection(evidence->snapshot))
		return;

	MW_HEAP_CONTENTS contents = mw_heap_contents_of(evidence->stacks, evidence->snapshot);
	int64_t held_growth =
		mw_minus(contents.sums[MW_CONTENTS_GROWTH], contents.sums[MW_CONTENTS_LOST_GROWTH]);
	size_t count = 0;

	for (size_t i = 0;
	     i < contents.owners.count && count < MOST_OWNERS && contents.interval_ns &&
	     contents.owners.items[i].values[MW_HELD_GROWTH] >= LEAST_BYTES;
	     i++) {
		const struct mw_held_row owner =
			without_moves(&contents.owners, contents.owners.items[i]);
		int64_t growth = owner.values[MW_HELD_GROWTH];

		/* If the heap grew by much less, the blocks have only changed hands. */
		if (!has_grown(&owner) || growth / 2 > held_growth ||
		    growth < held_growth / SMALL_DIVISOR || !strcmp(owner.name, MW_LABEL_OTHER))
			continue;
		report(evidence, &contents, &owner, findings);
		count++;
	}
	if (contents.interval_ns && !count)
		report_type(&contents, held_growth, findings);
}
