#include "query/slack.h"

#include <string.h>

#include "util/scoped.h"
#include "util/units.h"

/* A walk near the peak so far is out of date once RSS has risen by this part more. */
#define PEAK_DIVISOR 5

_Static_assert((int)MW_SLACK_BYTES == (int)MW_PIN_BYTES, "one order serves both");

static int largest_first(const void *left, const void *right)
{
	const struct mw_observation *one = *(const struct mw_observation *const *)left;
	const struct mw_observation *other = *(const struct mw_observation *const *)right;

	if (one->values[MW_SLACK_BYTES] != other->values[MW_SLACK_BYTES])
		return one->values[MW_SLACK_BYTES] > other->values[MW_SLACK_BYTES] ? -1 : 1;
	return (one > other) - (one < other);
}

static mw_slack_list ranked(mw_slack_list list)
{
	if (list.count)
		qsort((void *)list.items, list.count, sizeof(const struct mw_observation *),
		      largest_first);
	return list;
}

static bool is_text(const struct mw_stacks *stacks, mw_string_id id, const char *text)
{
	return id && !strcmp(mw_stacks_string(stacks, id), text);
}

const struct mw_process *mw_slack_process(const struct mw_snapshot *snapshot,
					  const struct mw_observation *slack)
{
	for (size_t i = snapshot->process_count; i-- > 0;)
		if (snapshot->processes[i].pid == slack->pid &&
		    snapshot->processes[i].part == slack->part)
			return &snapshot->processes[i];
	return NULL;
}

static bool is_at_peak(const struct mw_snapshot *snapshot, const struct mw_observation *slack)
{
	const struct mw_process *process = mw_slack_process(snapshot, slack);
	int64_t peak_bytes = process ? MW_MAX(process->totals[MW_RSS].at[MW_AT_PEAK], 0) : 0;

	return slack->values[MW_SLACK_RSS] >= peak_bytes - peak_bytes / PEAK_DIVISOR;
}

mw_slack_list mw_slack_at(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			  const char *moment)
{
	mw_slack_list list = { 0 };

	for (size_t i = 0; i < snapshot->observation_count; i++) {
		const struct mw_observation *one = &snapshot->observations[i];

		if (is_text(stacks, one->name, MW_OBSERVED_SLACK) &&
		    is_text(stacks, one->detail, moment) && one->values[MW_SLACK_WALK] &&
		    one->values[MW_SLACK_BYTES] >= 0 && mw_stacks_label(stacks, one->stack) &&
		    (strcmp(moment, MW_SLACK_AT_PEAK) != 0 || is_at_peak(snapshot, one)))
			MW_VEC_PUSH(&list, one);
	}
	return ranked(list);
}

mw_slack_list mw_slack_pins(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			    const struct mw_observation *slack)
{
	mw_slack_list list = { 0 };

	for (size_t i = 0; i < snapshot->observation_count; i++) {
		const struct mw_observation *one = &snapshot->observations[i];

		if (one->pid == slack->pid && one->part == slack->part &&
		    one->detail == slack->detail &&
		    one->values[MW_PIN_WALK] == slack->values[MW_SLACK_WALK] &&
		    is_text(stacks, one->name, MW_OBSERVED_PIN))
			MW_VEC_PUSH(&list, one);
	}
	return ranked(list);
}

static char *amount_text(const struct mw_observation *slack)
{
	return mw_format("%s%s", slack->values[MW_SLACK_IS_PARTIAL] ? "at least " : "",
			 mw_show_size(slack->values[MW_SLACK_BYTES]).text);
}

static char *text_of(const struct mw_observation *peak, const struct mw_observation *end,
		     bool says_pid)
{
	const struct mw_observation *first = peak ? peak : end;
	MW_FREED char *whose = says_pid ? mw_format("pid %d: ", first->pid) : mw_strdup("");
	MW_FREED char *amount = amount_text(first);
	MW_FREED char *later = peak && end ? amount_text(end) : NULL;

	return mw_format("%s%s free but resident at the %s%s%s%s", whose, amount,
			 peak ? "peak" : "end", later ? ", " : "", later ? later : "",
			 later ? " at the end" : "");
}

/* RSS may be at its peak still, but such slack is not what raised it. */
static bool came_with_exit(const struct mw_snapshot *snapshot, const struct mw_observation *slack,
			   const struct mw_observation *end)
{
	const struct mw_process *process = mw_slack_process(snapshot, end);
	const uint64_t age_ns =
		end->last_ns - slack->last_ns + (uint64_t)slack->values[MW_SLACK_LASTED_NS];

	return process && !process->alive && end->values[MW_SLACK_RSS] &&
	       !slack->values[MW_SLACK_RSS_GROWTH] &&
	       age_ns < MW_MIN(MW_SLACK_LASTING_NS,
			       (end->last_ns - process->born_ns) / MW_SLACK_LASTING_DIVISOR);
}

/* Of the process that has most: those of a tree peak at different times, and may share pages. */
char *mw_slack_text(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot)
{
	mw_slack_list peaks = mw_slack_at(stacks, snapshot, MW_SLACK_AT_PEAK);
	mw_slack_list ends = mw_slack_at(stacks, snapshot, MW_SLACK_AT_END);
	const struct mw_observation *peak = peaks.count ? peaks.items[0] : NULL;
	const struct mw_observation *end = NULL;

	for (size_t i = 0; i < ends.count && !end; i++)
		if (!peak || (ends.items[i]->pid == peak->pid && ends.items[i]->part == peak->part))
			end = ends.items[i];
	MW_VEC_FREE(&peaks);
	MW_VEC_FREE(&ends);
	if (end && came_with_exit(snapshot, peak ? peak : end, end)) {
		MW_FREED char *text = text_of(NULL, end, snapshot->process_count > 1);

		return mw_format("%s, after frees just before the exit", text);
	}
	return peak || end ? text_of(peak, end, snapshot->process_count > 1) : NULL;
}
