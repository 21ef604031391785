#include "findings/spike.h"

#include "findings/blame.h"
#include "findings/collected_heap.h"
#include "findings/growing_risers.h"
#include "findings/heap_growth.h"
#include "findings/limit_words.h"
#include "query/headline.h"
#include "query/kinds.h"
#include "query/outlook.h"
#include "query/run.h"
#include "query/series.h"
#include "query/spikes.h"
#include "util/map.h"

#define LEAST_BYTES (INT64_C(16) << 20)
#define MOST_NAMED 2
#define NAMED_DIVISOR 5 /* Of a spike: what a second function needs to be named. */
/* Of the run: sites may be measured so much before or after the total. */
#define MARGIN_DIVISOR 32
#define NOISE_DIVISOR 32 /* Of a spike. */
#define INHERITED_DIVISOR                                                                          \
	8 /* Of a child's footprint: with less that is private, it only shares.                    \
	   */
/* So many like spikes of one function are its routine, if they fill a part of the run. */
#define ROUTINE_COUNT 4
#define ROUTINE_DIVISOR 3
#define MOST_APART 8 /* More like spikes than that are told as one, and are routine sooner. */
#define FREQUENT_DIVISOR 5

/* What one function, or one kind of memory, had of a spike. */
struct part {
	uint64_t key;
	int64_t bytes;
	struct mw_site largest; /* Its bytes are at[MW_AT_PEAK]. */
};

struct explained {
	struct mw_spike spike;
	struct part parts[MOST_NAMED]; /* Those with bytes. */
	int64_t sum_bytes;
	enum mw_blame blame;
	bool is_told;
};

/* The footprint may be counted long after a rise, so the other's top is followed back. */
static size_t foot_before(const int64_t *bytes, struct mw_spike spike, size_t top, size_t margin)
{
	const int64_t noise_bytes = spike.height_bytes / NOISE_DIVISOR;
	const int64_t foot_bytes = mw_minus(bytes[top], spike.height_bytes - noise_bytes);
	size_t foot = spike.from;

	for (size_t i = spike.from; i && mw_minus(bytes[i - 1], bytes[foot]) <= noise_bytes &&
				    (spike.from - i < margin || bytes[i] > foot_bytes);
	     i--)
		foot = bytes[i - 1] <= bytes[foot] ? i - 1 : foot;
	return foot;
}

/* The spike's points in another metric, whose readings come at other times. */
static struct mw_spike as_in(const struct mw_timeline *timeline, struct mw_spike spike,
			     enum mw_metric metric)
{
	const int64_t *bytes = timeline->bytes[metric];
	size_t margin = timeline->point_count / MARGIN_DIVISOR;
	size_t last = MW_MIN(spike.to + margin, timeline->point_count - 1);
	struct mw_spike other = spike;

	for (size_t i = spike.from; i <= spike.to; i++)
		if (mw_minus(bytes[i], timeline->rest_bytes[metric][i]) >
		    mw_minus(bytes[other.top], timeline->rest_bytes[metric][other.top]))
			other.top = i;
	other.from = foot_before(bytes, spike, other.top, margin);
	for (size_t i = spike.to + 1; i <= last; i++)
		other.to = bytes[i] < bytes[other.to] ? i : other.to;
	other.metric = metric;
	return other;
}

static int64_t share_of(const struct mw_series *series, const struct mw_spike *spike)
{
	int64_t before = mw_series_at(series, spike->from);
	int64_t after = mw_series_at(series, spike->to);

	return mw_minus(mw_series_at(series, spike->top), MW_MAX(before, after));
}

static int larger_first(const void *left, const void *right)
{
	const struct part *one = left;
	const struct part *other = right;

	if (one->bytes != other->bytes)
		return one->bytes > other->bytes ? -1 : 1;
	return (one->key > other->key) - (one->key < other->key);
}

static void add_up(const struct mw_evidence *evidence, struct mw_spike spike,
		   struct explained *result)
{
	const struct mw_timeline *timeline = &evidence->snapshot->timeline;
	MW_VEC(struct part) parts = { 0 };
	struct mw_map index = { 0 };

	MW_VEC_RESERVE(&parts, 1);
	for (size_t i = 0; i < timeline->series_count; i++) {
		const struct mw_series *series = &timeline->series[i];
		int64_t bytes = series->metric == spike.metric ? share_of(series, &spike) : 0;

		if (bytes <= 0)
			continue;

		const struct mw_site site = { .metric = spike.metric,
					      .stack = series->stack,
					      .detail = series->detail,
					      .process = MW_NO_PROCESS,
					      .at = { bytes } };
		uint64_t key = mw_blame_key(evidence, &site);
		struct mw_map_slot *slot = mw_map_put(&index, key);

		if (!slot->number) {
			MW_VEC_PUSH(&parts, (struct part){ .key = key });
			slot->number = parts.count;
		}

		struct part *part = &parts.items[slot->number - 1];

		mw_add(&part->bytes, bytes);
		mw_add(&result->sum_bytes, bytes);
		if (bytes > part->largest.at[MW_AT_PEAK])
			part->largest = site;
	}
	qsort(parts.items, parts.count, sizeof(*parts.items), larger_first);
	for (size_t i = 0; i < MW_MIN(parts.count, MOST_NAMED); i++)
		result->parts[i] = parts.items[i];
	MW_VEC_FREE(&parts);
	mw_map_clear(&index);
}

/* By the first metric that names the holder of most of it; else by the best hint, or by kind. */
static struct explained explain(const struct mw_evidence *evidence, struct mw_spike spike)
{
	static const enum mw_metric metrics[] = { MW_CUSTOM,  MW_HEAP, MW_MEMFILES,
						  MW_TOUCHED, MW_RSS,  MW_FOOTPRINT };
	struct explained best = { .spike = spike, .blame = MW_BLAME_NOBODY };

	for (size_t i = 0; i < MW_COUNT(metrics) && best.blame != MW_BLAME_HOLDER; i++) {
		struct explained one = { .spike = spike };

		if (!mw_metric_has_history(evidence->snapshot, metrics[i]))
			continue;
		add_up(evidence, as_in(&evidence->snapshot->timeline, spike, metrics[i]), &one);
		if (one.sum_bytes < spike.height_bytes / 2)
			continue;
		one.blame = mw_blame_of(evidence, &one.parts[0].largest);
		if (one.blame == MW_BLAME_OTHERS && spike.metric == MW_RSS)
			return one;
		/* A scratch buffer both grows a heap and touches its pages first. */
		if (metrics[i] == MW_RSS &&
		    mw_only_grew_a_heap(evidence, one.parts[0].largest.stack)) {
			best = (struct explained){ .spike = spike, .blame = MW_BLAME_NOBODY };
			continue;
		}
		if (one.blame < best.blame ||
		    (best.blame == MW_BLAME_NOBODY && metrics[i] == MW_FOOTPRINT))
			best = one;
	}
	return best;
}

/* The process that gained most in it. */
static uint32_t process_of(const struct mw_timeline *timeline, const struct mw_spike *spike)
{
	uint32_t process = MW_NO_PROCESS;
	int64_t most = 0;

	for (size_t i = 0; i < timeline->process_series_count; i++) {
		const struct mw_series *series = &timeline->process_series[i];

		if (series->metric == spike->metric && share_of(series, spike) > most) {
			most = share_of(series, spike);
			process = series->process;
		}
	}
	return process;
}

static void tell_whose(const struct mw_evidence *evidence, const struct explained *one, char **text)
{
	int64_t whole = MW_MAX(one->spike.height_bytes, one->sum_bytes);

	for (size_t i = 0; i < MOST_NAMED && one->parts[i].bytes; i++) {
		const struct part *part = &one->parts[i];
		enum mw_blame blame = mw_blame_of(evidence, &part->largest);
		bool is_kind = part->largest.metric == MW_FOOTPRINT;

		if ((i && (part->bytes < whole / NAMED_DIVISOR || blame != one->blame)) ||
		    (blame > MW_BLAME_HINT && !is_kind))
			return;

		MW_FREED char *name = is_kind ? mw_kind_words(evidence->stacks, &part->largest)
					      : mw_evidence_code(evidence, part->largest.stack);
		const struct mw_shown share = mw_show_share(part->bytes, whole);

		if (is_kind)
			mw_limit_append(text, " %s of it was %s.", share.text, name);
		else if (blame == MW_BLAME_HOLDER)
			mw_limit_append(text, " %s held %s of it.", name, share.text);
		else
			mw_limit_append(text, " As a hint only, %s %s %s of it.", name,
					part->largest.metric == MW_TOUCHED ? "first touched"
									   : "grew the heap by",
					share.text);
	}
}

static struct mw_timing timing_of(const struct mw_snapshot *snapshot, const struct mw_spike *spike)
{
	const struct mw_timeline *timeline = &snapshot->timeline;
	uint64_t to_ns = spike->to * timeline->step_ns;

	return (struct mw_timing){ .from_ns = (spike->from + 1) * timeline->step_ns,
				   .at_ns = timeline->instant_ns[spike->metric][spike->top],
				   .to_ns = MW_MIN(to_ns, snapshot->time_ns) };
}

static char *remedy_for(const struct mw_evidence *evidence, const struct explained *one,
			const struct mw_site *site)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	const struct mw_site *kind =
		one->parts[0].largest.metric == MW_FOOTPRINT && one->parts[0].bytes
			? &one->parts[0].largest
			: NULL;
	bool is_pythons = kind && mw_purpose_of(evidence->stacks, kind) == MW_PURPOSE_PYTHON;
	char *remedy = kind ? mw_collected_heap_remedy(evidence, kind) : NULL;

	if (remedy)
		return remedy;
	if (one->blame == MW_BLAME_HOLDER || snapshot->totals[MW_HEAP].has[MW_AT_PEAK])
		return mw_strdup("Have it hold less at once, or leave room for that.");
	return mw_blame_next_step(evidence, site, "which code holds it then",
				  is_pythons ? "--objects" : "--heap",
				  mw_longer_watch_ns(snapshot));
}

static struct mw_finding describe(const struct mw_evidence *evidence, const struct explained *one)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	const struct mw_spike *spike = &one->spike;
	const struct mw_site where = { .process = process_of(&snapshot->timeline, spike) };
	struct mw_finding finding = {
		.kind = MW_FINDING_SPIKE,
		.bytes = spike->height_bytes,
		.remedy = remedy_for(evidence, one, &where),
		.stack = one->blame <= MW_BLAME_HINT ? one->parts[0].largest.stack : 0,
		.pid = mw_blame_pid(evidence, &where),
		.timing = timing_of(snapshot, spike),
	};
	MW_FREED char *when = mw_moment_text(snapshot, finding.timing.at_ns);
	const char *subject =
		spike->metric == MW_FOOTPRINT ? "memory" : mw_metric_noun(spike->metric);

	mw_limit_append(&finding.text, "At %s %s spiked by %s, to %s, for %s%s.", when, subject,
			mw_show_size(spike->height_bytes).text,
			mw_show_size(snapshot->timeline.bytes[spike->metric][spike->top]).text,
			spike->to - spike->from <= 3 ? "under " : "",
			mw_show_time(finding.timing.to_ns - finding.timing.from_ns).text);
	if (mw_is_tree(snapshot) && where.process != MW_NO_PROCESS) {
		MW_FREED char *name = mw_limit_process_name(
			evidence, snapshot->processes[where.process].part, finding.pid);

		mw_limit_append(&finding.text, " Most was in %s.", name);
	}
	tell_whose(evidence, one, &finding.text);
	return finding;
}

static bool is_like(const struct explained *highest, const struct explained *other)
{
	return !other->is_told && other->parts[0].key == highest->parts[0].key &&
	       other->spike.height_bytes >= highest->spike.height_bytes / 2;
}

/* Tells the first of the spikes, which is the highest, and those that are like it. */
static void tell_alike(const struct mw_evidence *evidence, struct explained *all, size_t count,
		       mw_findings *findings)
{
	const struct mw_timeline *timeline = &evidence->snapshot->timeline;
	size_t like_count = 0;
	size_t width = 0;
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;

	for (size_t i = 0; i < count; i++) {
		if (!is_like(all, &all[i]))
			continue;
		like_count++;
		width += all[i].spike.width;
		first_ns = MW_MIN(first_ns,
				  timeline->instant_ns[all[i].spike.metric][all[i].spike.top]);
		last_ns = MW_MAX(last_ns,
				 timeline->instant_ns[all[i].spike.metric][all[i].spike.top]);
	}

	bool is_routine =
		like_count >= ROUTINE_COUNT &&
		width > timeline->point_count /
				(like_count > MOST_APART ? FREQUENT_DIVISOR : ROUTINE_DIVISOR);

	for (size_t i = 0; i < count; i++) {
		if (!is_like(all, &all[i]))
			continue;
		all[i].is_told = true;
		if (!is_routine && (!i || like_count <= MOST_APART))
			MW_VEC_PUSH(findings, describe(evidence, &all[i]));
	}
	if (is_routine || like_count <= MOST_APART)
		return;

	struct mw_finding *finding = &findings->items[findings->count - 1];
	MW_FREED char *first = mw_moment_text(evidence->snapshot, first_ns);

	finding->count = like_count;
	mw_limit_append(&finding->text,
			" It is the highest of %zu like it, about every %s from %s on.", like_count,
			mw_show_time((last_ns - first_ns) / (like_count - 1)).text, first);
}

static int higher_first(const void *left, const void *right)
{
	const struct mw_spike *one = &((const struct explained *)left)->spike;
	const struct mw_spike *other = &((const struct explained *)right)->spike;

	if (one->height_bytes != other->height_bytes)
		return one->height_bytes > other->height_bytes ? -1 : 1;
	return (one->top > other->top) - (one->top < other->top);
}

/* Whether the spike is a child's share of inherited pages, read before its parent's had fallen. */
static bool is_inherited(const struct mw_timeline *timeline, const struct mw_process *child,
			 const struct mw_spike *spike)
{
	int64_t private_bytes = child->totals[MW_PRIVATE].at[MW_AT_PEAK];
	int64_t bytes = child->totals[spike->metric].at[MW_AT_PEAK];

	return private_bytes > 0 && private_bytes < bytes / INHERITED_DIVISOR &&
	       bytes > spike->height_bytes / 2 &&
	       bytes <= timeline->bytes[spike->metric][spike->from];
}

/* A tree's RSS repeats shared pages, so a fork alone makes it rise. */
static bool is_of_a_fork(const struct mw_snapshot *snapshot, const struct mw_spike *spike)
{
	uint32_t process = process_of(&snapshot->timeline, spike);

	if (process == MW_NO_PROCESS)
		return spike->metric == MW_RSS;

	const struct mw_process *child = &snapshot->processes[process];

	return child->born_ns > spike->from * snapshot->timeline.step_ns &&
	       (spike->metric == MW_RSS || is_inherited(&snapshot->timeline, child, spike));
}

/* The index of the footprint's account of a spike of RSS; count if it has none. */
static size_t find_same(const struct explained *all, size_t count, const struct mw_spike *spike)
{
	size_t i = 0;

	while (i < count &&
	       (all[i].spike.metric == spike->metric || all[i].spike.from >= spike->to ||
		spike->from >= all[i].spike.to || all[i].spike.width > spike->width * 4 + 4))
		i++;
	return i;
}

void mw_find_spikes(const struct mw_evidence *evidence, mw_findings *findings)
{
	if (!mw_has_footprint(evidence->snapshot) || mw_is_inspection(evidence->snapshot))
		return;

	mw_spikes spikes = { 0 };

	/* RSS is read before every release, and so sees the brief ones that the footprint misses.
	 */
	mw_spikes_find(evidence->snapshot, MW_FOOTPRINT, LEAST_BYTES, &spikes);
	mw_spikes_find(evidence->snapshot, MW_RSS, LEAST_BYTES, &spikes);

	MW_FREED struct explained *all = mw_alloc(spikes.count + 1, sizeof(*all));
	size_t count = 0;

	for (size_t i = 0; i < spikes.count; i++) {
		const struct mw_spike *spike = &spikes.items[i];
		size_t at = find_same(all, count, spike);

		if (is_of_a_fork(evidence->snapshot, spike) ||
		    (at < count && (mw_is_tree(evidence->snapshot) ||
				    all[at].spike.height_bytes > spike->height_bytes / 4 * 3)))
			continue;

		const struct explained one = explain(evidence, *spike);

		if (one.blame == MW_BLAME_OTHERS)
			continue;
		all[at] = one;
		count += at == count;
	}
	MW_VEC_FREE(&spikes);
	qsort(all, count, sizeof(*all), higher_first);
	for (size_t i = 0; i < count; i++)
		if (!all[i].is_told)
			tell_alike(evidence, &all[i], count - i, findings);
}
