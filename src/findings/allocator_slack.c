#include "findings/allocator_slack.h"

#include <string.h>

#include "core/amount.h"
#include "query/contents.h"
#include "query/run.h"
#include "query/slack.h"
#include "util/units.h"

#define IN_USE_DIVISOR 4 /* Any heap that is in use has some. */
#define PIN_DIVISOR 4    /* What pins less than this part of the slack is not named. */

static bool is_most(const struct mw_observation *slack, enum mw_slack_value part)
{
	return slack->values[part] >= slack->values[MW_SLACK_BYTES] / 2;
}

static bool has_grown(const struct mw_observation *slack)
{
	return mw_is_notable(slack->values[MW_SLACK_RSS_GROWTH], slack->values[MW_SLACK_RSS]);
}

/* A program that frees everything on its way out has slack too, and is none the worse for it. */
static bool matters(const struct mw_evidence *evidence, const struct mw_observation *slack,
		    bool is_end)
{
	const struct mw_process *process = mw_slack_process(evidence->snapshot, slack);
	int64_t lasted_ns = slack->values[MW_SLACK_LASTED_NS];

	if (!process ||
	    slack->values[MW_SLACK_BYTES] < slack->values[MW_SLACK_IN_USE] / IN_USE_DIVISOR)
		return false;
	if (has_grown(slack) || (is_end && (process->alive || !slack->values[MW_SLACK_RSS])))
		return true;
	return lasted_ns >= MW_SLACK_LASTING_NS &&
	       (uint64_t)lasted_ns >=
		       (slack->last_ns - process->born_ns) / MW_SLACK_LASTING_DIVISOR;
}

struct verdict {
	const struct mw_observation *worst;
	bool is_end;
	int64_t bytes;
	uint64_t process_count;
};

static struct verdict judge(const struct mw_evidence *evidence, bool is_end)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	mw_slack_list list = mw_slack_at(evidence->stacks, snapshot,
					 is_end ? MW_SLACK_AT_END : MW_SLACK_AT_PEAK);
	bool is_now = is_end && mw_source_joins(snapshot->source);
	struct verdict verdict = { .is_end = is_end };

	/* Only after an attach or in an inspection are the processes seen at one time. */
	for (size_t i = 0; i < list.count && (is_now || !verdict.worst); i++) {
		if (!matters(evidence, list.items[i], is_end))
			continue;
		verdict.worst = verdict.worst ? verdict.worst : list.items[i];
		verdict.process_count++;
		mw_add(&verdict.bytes, list.items[i]->values[MW_SLACK_BYTES]);
	}
	MW_VEC_FREE(&list);
	if (!mw_is_notable(verdict.bytes,
			   snapshot->totals[MW_FOOTPRINT].at[is_now ? MW_AT_END : MW_AT_PEAK]))
		return (struct verdict){ 0 };
	return verdict;
}

static char *pins_by_stack(const struct mw_evidence *evidence, const struct mw_observation *slack,
			   struct mw_finding *finding)
{
	mw_slack_list pins = mw_slack_pins(evidence->stacks, evidence->snapshot, slack);
	const struct mw_observation *pin = pins.count ? pins.items[0] : NULL;

	MW_VEC_FREE(&pins);
	if (!pin || pin->values[MW_PIN_BYTES] < slack->values[MW_SLACK_BYTES] / PIN_DIVISOR)
		return NULL;

	MW_FREED char *code = mw_evidence_code(evidence, pin->stack);

	finding->stack = pin->stack;
	finding->count = (uint64_t)pin->values[MW_PIN_COUNT];
	return mw_format(
		" %s of it is pinned by %s block%s from %s.",
		mw_show_share(pin->values[MW_PIN_BYTES], slack->values[MW_SLACK_BYTES]).text,
		mw_show_count(finding->count).text, mw_plural(finding->count), code);
}

static const struct mw_held_row *pins_most(mw_held_rows *rows, int64_t slack_bytes)
{
	mw_held_rows_rank(rows, MW_HELD_PINNED);
	return rows->count && rows->items[0].values[MW_HELD_PINNED] >= slack_bytes / PIN_DIVISOR
		       ? &rows->items[0]
		       : NULL;
}

static char *pins_by_type(const struct mw_evidence *evidence, struct mw_finding *finding)
{
	MW_HEAP_CONTENTS contents = mw_heap_contents_of(evidence->stacks, evidence->snapshot);
	int64_t whole_bytes = contents.sums[MW_CONTENTS_FREE_RESIDENT];
	const struct mw_held_row *type = pins_most(&contents.types, whole_bytes);
	const struct mw_held_row *owner = pins_most(&contents.owners, whole_bytes);

	if (owner)
		finding->owner = owner->name;
	/* Two that each pin most of it are, for the most part, the same blocks. */
	if (type && owner &&
	    type->values[MW_HELD_PINNED] > whole_bytes - whole_bytes / PIN_DIVISOR &&
	    owner->values[MW_HELD_PINNED] > whole_bytes - whole_bytes / PIN_DIVISOR)
		return mw_format(" Most of it is pinned by blocks (%s) that %s holds.", type->name,
				 owner->name);
	if (owner)
		return mw_format(" %s of it is pinned by blocks that %s holds.",
				 mw_show_share(owner->values[MW_HELD_PINNED], whole_bytes).text,
				 owner->name);
	if (type)
		return mw_format(" %s of it is pinned by blocks of one type: %s.",
				 mw_show_share(type->values[MW_HELD_PINNED], whole_bytes).text,
				 type->name);
	return NULL;
}

static char *remedy_for_holes(void)
{
	return mw_strdup(
		"It is in holes between live blocks, which no setting gives back. Allocate the blocks that stay apart from those that go: first, or from a pool of their own.");
}

static char *remedy_for_glibc(const struct mw_observation *slack)
{
	bool is_spread =
		slack->values[MW_SLACK_ARENAS] > 2 && !is_most(slack, MW_SLACK_LARGEST_ARENA);
	const char *sharing = "";

	if (is_spread)
		sharing =
			has_grown(slack)
				? " Or set MALLOC_ARENA_MAX=1, so that threads reuse what others have freed."
				: " If its threads take turns, MALLOC_ARENA_MAX=1 lets them reuse what others have freed.";
	if (is_most(slack, MW_SLACK_TRIMMABLE))
		return mw_format("Call malloc_trim(0) after freeing much: it gives back %s.%s",
				 mw_show_size(slack->values[MW_SLACK_TRIMMABLE]).text, sharing);
	if (is_most(slack, MW_SLACK_AT_TOPS))
		return mw_format(
			"It is at the ends of the arenas, out of malloc_trim's reach. Set GLIBC_TUNABLES=glibc.malloc.trim_threshold=131072:glibc.malloc.mxfast=0, so that free gives it back.%s",
			sharing);
	return remedy_for_holes();
}

static char *remedy_for_jemalloc(const struct mw_observation *slack)
{
	if (!is_most(slack, MW_SLACK_TRIMMABLE))
		return remedy_for_holes();
	return mw_format(
		"%s is in whole pages, which jemalloc gives back only as it is called. Set MALLOC_CONF=dirty_decay_ms:0 to have them back at once (a renamed jemalloc has a prefix before that name).",
		mw_show_size(slack->values[MW_SLACK_TRIMMABLE]).text);
}

static char *amount_text(const struct mw_evidence *evidence, const struct verdict *verdict)
{
	const struct mw_observation *slack = verdict->worst;
	uint64_t arenas = (uint64_t)slack->values[MW_SLACK_ARENAS];
	bool is_now = verdict->is_end && mw_source_joins(evidence->snapshot->source);
	const char *when = verdict->is_end ? " at the end" : " at the peak";
	MW_FREED char *whose = evidence->snapshot->process_count > 1
				       ? mw_format(" of pid %d", slack->pid)
				       : mw_strdup("");

	return mw_format("%s%s %s free but resident%s, in %s malloc arena%s%s, beside %s in use.",
			 slack->values[MW_SLACK_IS_PARTIAL] ? "At least " : "",
			 mw_show_size(slack->values[MW_SLACK_BYTES]).text, is_now ? "is" : "was",
			 is_now ? "" : when, mw_show_count(arenas).text, mw_plural(arenas), whose,
			 mw_show_size(slack->values[MW_SLACK_IN_USE]).text);
}

void mw_find_allocator_slack(const struct mw_evidence *evidence, mw_findings *findings)
{
	struct verdict verdict = judge(evidence, true);

	if (!verdict.worst && !mw_source_joins(evidence->snapshot->source))
		verdict = judge(evidence, false);
	if (!verdict.worst)
		return;

	const struct mw_observation *slack = verdict.worst;
	struct mw_finding finding = { .kind = "allocator-slack",
				      .bytes = verdict.bytes,
				      .pid = slack->pid };
	MW_FREED char *amount = amount_text(evidence, &verdict);
	MW_FREED char *others = verdict.process_count > 1
					? mw_format(" In %s processes it is %s.",
						    mw_show_count(verdict.process_count).text,
						    mw_show_size(verdict.bytes).text)
					: mw_strdup("");
	MW_FREED char *pins = mw_is_inspection(evidence->snapshot)
				      ? pins_by_type(evidence, &finding)
				      : pins_by_stack(evidence, slack, &finding);

	finding.text = mw_format("%s%s%s", amount, pins ? pins : "", others);
	finding.remedy = strcmp(mw_stacks_label(evidence->stacks, slack->stack), "jemalloc") == 0
				 ? remedy_for_jemalloc(slack)
				 : remedy_for_glibc(slack);
	MW_VEC_PUSH(findings, finding);
}
