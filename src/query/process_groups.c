#include "query/process_groups.h"

#include <string.h>

#include "core/amount.h"
#include "core/event.h"
#include "query/headline.h"
#include "query/process_names.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/map.h"
#include "util/text.h"
#include "util/units.h"

#define DIGITS "0123456789"
#define LONGEST_TITLE 100
#define FEWEST_COLUMNS 24 /* Of a command. */
/* An outlier has so many times the median of its like, and so much more than that. */
#define OUTLIER_FACTOR 2
#define OUTLIER_BYTES (INT64_C(4) << 20)
#define TINY_DIVISOR 20  /* Of the tree's peak. */
#define BRIEF_DIVISOR 20 /* Of the run. */
#define MODEST_DIVISOR 4 /* Of the tree's peak: what a passing helper may hold of its own. */

struct candidate {
	uint64_t key; /* Equal for like processes. */
	int64_t bytes;
	uint32_t index;
};

int64_t mw_process_bytes(const struct mw_snapshot *snapshot, const struct mw_process *process,
			 enum mw_metric metric, enum mw_moment at)
{
	const struct mw_total *total = &process->totals[metric];

	if (!total->has[at])
		return 0;
	if (at != MW_AT_PEAK)
		return total->at[at];
	return mw_headline_metric(snapshot) == MW_MAPPED ? total->at_tree_peak
							 : process->at_headline[metric];
}

/* The text with a star for each number. */
static char *without_numbers(const char *text)
{
	char *masked = mw_strdup(text);
	char *out = masked;

	while (*text) {
		size_t digits = strspn(text, DIGITS);

		*out++ = (char)(digits ? '*' : *text);
		text += MW_MAX(digits, 1);
	}
	*out = '\0';
	return masked;
}

/* After its client, "10.0.0.7(5432)" or "[local]", a PostgreSQL backend says what it is doing. */
static char *without_activity(char *title)
{
	char *client_end = mw_text_starts(title, "postgres: ") ? strpbrk(title, ")]") : NULL;

	if (client_end)
		client_end[1] = '\0';
	return title;
}

static uint64_t likeness_of(const struct mw_stacks *stacks, const struct mw_process *process)
{
	MW_FREED char *title = without_activity(mw_process_title(stacks, process));
	MW_FREED char *masked = without_numbers(title);

	return mw_hash_bytes(masked, strlen(masked));
}

static int by_key_then_size(const void *left, const void *right)
{
	const struct candidate *one = left;
	const struct candidate *other = right;

	if (one->key != other->key)
		return one->key < other->key ? -1 : 1;
	if (one->bytes != other->bytes)
		return one->bytes > other->bytes ? -1 : 1;
	return one->index < other->index ? -1 : 1;
}

static size_t find_candidates(const struct mw_stacks *stacks,
			      const struct mw_process_groups *groups, struct candidate *candidates)
{
	const struct mw_snapshot *snapshot = groups->snapshot;
	struct mw_map likenesses = { 0 };
	size_t count = 0;

	for (uint32_t i = 0; i < snapshot->process_count; i++) {
		const struct mw_process *process = &snapshot->processes[i];
		int64_t bytes = mw_process_bytes(snapshot, process, groups->metric, groups->at);

		if (bytes <= 0)
			continue;
		candidates[count] = (struct candidate){ likeness_of(stacks, process), bytes, i };
		mw_map_put(&likenesses, mw_process_key(process->part, process->pid))->number =
			candidates[count++].key;
	}
	for (size_t i = 0; i < count; i++) {
		const struct mw_process *process = &snapshot->processes[candidates[i].index];
		const struct mw_map_slot *parent =
			mw_map_find(&likenesses, mw_process_key(process->part, process->parent));

		if (parent && parent->number == candidates[i].key)
			candidates[i].key = mw_hash(candidates[i].key);
	}
	mw_map_clear(&likenesses);
	qsort(candidates, count, sizeof(*candidates), by_key_then_size);
	return count;
}

static struct mw_process_group *add_group(struct mw_process_groups *groups,
					  const struct candidate *candidates, size_t first,
					  size_t end)
{
	struct mw_process_group *group = &groups->items[groups->count++];

	*group = (struct mw_process_group){ .members = groups->members + first,
					    .count = end - first,
					    .most_bytes = candidates[first].bytes,
					    .least_bytes = candidates[end - 1].bytes };
	for (size_t i = first; i < end; i++) {
		const struct mw_process *process =
			&groups->snapshot->processes[candidates[i].index];
		const struct mw_thread_counts *threads = &process->thread_counts;

		groups->members[i] = candidates[i].index;
		mw_add(&group->bytes, candidates[i].bytes);
		mw_add(&group->private_bytes,
		       mw_process_bytes(groups->snapshot, process, MW_PRIVATE, groups->at));
		mw_add(&group->start_bytes, process->start_bytes[groups->metric]);
		group->threads += groups->at == MW_AT_PEAK ? threads->peak : threads->end;
		group->start_threads += threads->start;
	}
	return group;
}

static bool stands_out(int64_t bytes, int64_t median_bytes)
{
	return bytes / OUTLIER_FACTOR >= median_bytes && bytes - median_bytes >= OUTLIER_BYTES;
}

static int largest_first(const void *left, const void *right)
{
	const struct mw_process_group *one = left;
	const struct mw_process_group *other = right;

	if (one->bytes != other->bytes)
		return one->bytes > other->bytes ? -1 : 1;
	return one->members[0] < other->members[0] ? -1 : 1;
}

struct mw_process_groups *mw_process_groups_new(const struct mw_stacks *stacks,
						const struct mw_snapshot *snapshot,
						enum mw_moment at)
{
	struct mw_process_groups *groups = mw_alloc(1, sizeof(*groups));

	*groups = (struct mw_process_groups){
		.snapshot = snapshot,
		.metric = mw_headline_metric(snapshot),
		.at = at,
		.items = mw_alloc(snapshot->process_count, sizeof(*groups->items)),
		.members = mw_alloc(snapshot->process_count, sizeof(*groups->members)),
	};

	MW_FREED struct candidate *candidates =
		mw_alloc(snapshot->process_count, sizeof(*candidates));
	size_t count = find_candidates(stacks, groups, candidates);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && candidates[end].key == candidates[first].key)
			end++;

		int64_t median_bytes = candidates[first + (end - first - 1) / 2].bytes;

		/* The outliers of a merge are its files, which views rank by themselves. */
		for (;
		     snapshot->part_count <= 1 && stands_out(candidates[first].bytes, median_bytes);
		     first++)
			add_group(groups, candidates, first, first + 1)->is_outlier = true;
		add_group(groups, candidates, first, end);
	}
	qsort(groups->items, groups->count, sizeof(*groups->items), largest_first);
	return groups;
}

void mw_process_groups_free(struct mw_process_groups *groups)
{
	if (!groups)
		return;
	free(groups->items);
	free(groups->members);
	free(groups);
}

/* " ×8, 41 to 97 MiB each" */
static char *spread_of(const struct mw_process_group *group, bool utf8)
{
	struct mw_shown least = mw_show_size(group->least_bytes);
	struct mw_shown most = mw_show_size(group->most_bytes);
	bool equal = !strcmp(least.text, most.text);
	char *unit = strchr(least.text, ' ');

	if (mw_text_ends(most.text, unit))
		*unit = '\0';
	return mw_format(" %s%s, %s%s%s each", utf8 ? "×" : "x", mw_show_count(group->count).text,
			 equal ? "" : least.text, equal ? "" : " to ", most.text);
}

/* A number that is not the same in both becomes a star. The two are alike. */
static void star_differences(char *title, const char *other)
{
	char *out = title;

	while (*title) {
		size_t len = MW_MAX(strspn(title, DIGITS), 1);
		size_t other_len = strspn(other, DIGITS) ? strspn(other, DIGITS) : *other != '\0';
		bool same = len == other_len && !strncmp(title, other, len);

		memmove(out, same ? title : "*", same ? len : 1);
		out += same ? len : 1;
		title += len;
		other += other_len;
	}
	*out = '\0';
}

static char *common_title(const struct mw_stacks *stacks, const struct mw_process_groups *groups,
			  const struct mw_process_group *group,
			  char *(*title_of)(const struct mw_stacks *, const struct mw_process *))
{
	const struct mw_process *processes = groups->snapshot->processes;
	char *title = title_of(stacks, &processes[group->members[0]]);

	for (size_t i = 1; i < group->count; i++) {
		MW_FREED char *other = title_of(stacks, &processes[group->members[i]]);

		star_differences(without_activity(title), without_activity(other));
	}
	return title;
}

char *mw_process_group_text(const struct mw_stacks *stacks, const struct mw_process_groups *groups,
			    const struct mw_process_group *group, size_t columns, bool utf8)
{
	const struct mw_process *largest = &groups->snapshot->processes[group->members[0]];
	MW_FREED char *label = mw_process_label(stacks, groups->snapshot, largest);
	MW_FREED char *which =
		group->count > 1
			? spread_of(group, utf8)
			: mw_format(" (%s%s)", label, group->is_outlier ? ", an outlier" : "");
	MW_FREED char *title = common_title(stacks, groups, group, mw_process_title);

	if (strlen(title) + mw_text_width(which) > columns) {
		free(title);
		title = common_title(stacks, groups, group, mw_process_short_title);
	}

	MW_FREED char *fitted = mw_text_fit(
		title,
		largest->title ? LONGEST_TITLE
			       : MW_MAX(columns, FEWEST_COLUMNS + mw_text_width(which)) -
					 mw_text_width(which),
		utf8);

	return mw_format("%s%s", fitted, which);
}

/* Whether it is a steady part of the tree: it was not brief, and is there at the peak or now. */
static bool is_steady(const struct mw_snapshot *snapshot, const struct mw_process *process)
{
	enum mw_metric metric = mw_headline_metric(snapshot);

	return process->alive || (process->ended_ns - process->born_ns >=
					  MW_MIN(MW_SECOND, snapshot->time_ns / BRIEF_DIVISOR) &&
				  mw_process_bytes(snapshot, process, metric, MW_AT_PEAK) > 0);
}

bool mw_has_notable_children(const struct mw_snapshot *snapshot)
{
	enum mw_metric metric = mw_headline_metric(snapshot);
	/* Between a fork and an exec, a helper has a share of all that its parent holds. */
	enum mw_metric own = metric == MW_FOOTPRINT ? MW_PRIVATE : metric;
	int64_t whole_bytes = snapshot->totals[metric].at[MW_AT_PEAK];
	int64_t passing_bytes = 0;
	size_t steady_count = 0;

	for (size_t i = 1; i < snapshot->process_count; i++) {
		const struct mw_process *process = &snapshot->processes[i];

		if (process->part ||
		    process->totals[own].at[MW_AT_PEAK] > whole_bytes / MODEST_DIVISOR)
			return true;
		if (!is_steady(snapshot, process))
			mw_add(&passing_bytes,
			       mw_process_bytes(snapshot, process, own, MW_AT_PEAK));
		/* Several are workers, however little they have added to what they inherited. */
		else if (++steady_count > 1 ||
			 process->totals[metric].at[MW_AT_PEAK] > whole_bytes / TINY_DIVISOR)
			return true;
	}
	return passing_bytes > whole_bytes / MODEST_DIVISOR;
}
