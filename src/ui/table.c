#include "ui/table.h"

#include <string.h>

#include "query/process_names.h"
#include "query/run.h"
#include "report/fields.h"

struct filling {
	struct mw_table *table, *last;
	struct mw_query *query;
	const struct mw_baselines *baselines;
	const struct mw_snapshot *now;
	struct mw_frames *frames;
	struct mw_map by_key; /* The indexes of the first `indexed` entries. */
	size_t indexed;
};

static struct mw_table_entry *add(struct filling *filling, uint64_t key, size_t index)
{
	struct mw_table *table = filling->table;

	MW_VEC_PUSH(&table->entries,
		    (struct mw_table_entry){ .key = key, .index = (uint32_t)index });

	return &table->entries.items[table->entries.count - 1];
}

/* The index is made on demand: most sites find their entry without it. */
static struct mw_table_entry *find(struct filling *filling, uint64_t key)
{
	struct mw_table_entry *entries = filling->table->entries.items;

	for (; filling->indexed < filling->table->entries.count; filling->indexed++)
		mw_map_put(&filling->by_key, entries[filling->indexed].key)->number =
			filling->indexed;

	const struct mw_map_slot *slot = mw_map_find(&filling->by_key, key);

	return slot ? &entries[slot->number] : NULL;
}

bool mw_query_finds(struct mw_query *query, struct mw_frames *frames, mw_stack_id stack,
		    mw_string_id text)
{
	struct mw_search *search = &query->search;

	return !search->text[0] || mw_search_in_stack(search, mw_frames_names(frames), stack) ||
	       mw_search_in_text(search, mw_stacks_string(mw_frames_stacks(frames), text));
}

static bool matches(const struct filling *filling, mw_stack_id stack, mw_string_id text)
{
	return mw_query_finds(filling->query, filling->frames, stack, text);
}

static bool lacks(const struct mw_snapshot *snapshot, uint32_t process, enum mw_metric metric)
{
	if (process >= snapshot->process_count)
		return false;

	const struct mw_total *total = &snapshot->processes[process].totals[metric];

	return !total->has[MW_AT_END] && !total->has[MW_AT_TOTAL];
}

bool mw_query_is_measured(const struct mw_query *query, const struct mw_snapshot *snapshot)
{
	for (uint32_t i = 0; query->scope.active && i < snapshot->process_count; i++)
		if (mw_table_key(snapshot, i, 0) == query->scope.process_key &&
		    lacks(snapshot, i, query->metric))
			return false;
	return mw_view_has_sites(snapshot, query->metric);
}

static struct mw_table_entry *add_owner(struct filling *filling, size_t index, uint32_t process,
					int32_t tid, int32_t id)
{
	struct mw_table_entry *entry =
		add(filling, mw_table_key(filling->now, process, (uint64_t)tid), index);

	entry->figures[MW_FIGURE_ID] = id;
	entry->unmeasured = lacks(filling->now, process, filling->query->metric);
	return entry;
}

static bool matches_id(const struct filling *filling, int32_t id)
{
	char text[sizeof("-2147483648")];

	snprintf(text, sizeof(text), "%d", (int)id);
	return mw_search_in_text(&filling->query->search, text);
}

uint64_t mw_table_key(const struct mw_snapshot *snapshot, uint32_t process, uint64_t id)
{
	if (process >= snapshot->process_count)
		return 0;

	const struct mw_process *owner = &snapshot->processes[process];

	return mw_hash(mw_hash((uint64_t)owner->part << 32 | (uint32_t)owner->pid) +
		       owner->born_ns) +
	       id;
}

static bool in_scope(const struct mw_scope *scope, const struct mw_snapshot *snapshot,
		     const struct mw_site *site)
{
	if (!scope->active)
		return true;
	return mw_table_key(snapshot, site->process, 0) == scope->process_key &&
	       (!scope->tid || site->tid == scope->tid);
}

static bool counts(void *context, const struct mw_snapshot *snapshot, const struct mw_site *site)
{
	const struct filling *filling = context;
	const struct mw_query *query = filling->query;

	return site->metric == query->metric &&
	       (query->tab != MW_TAB_SITES || (in_scope(&query->scope, snapshot, site) &&
					       matches(filling, site->stack, site->detail)));
}

/* In the view of processes or of threads. */
static struct mw_table_entry *entry_of(struct filling *filling, const struct mw_snapshot *snapshot,
				       const struct mw_site *site)
{
	if (!counts(filling, snapshot, site))
		return NULL;

	int32_t tid = filling->query->tab == MW_TAB_THREADS ? site->tid : 0;

	return find(filling, mw_table_key(snapshot, site->process, (uint64_t)tid));
}

static void add_site(const struct filling *filling, struct mw_table_entry *entry,
		     const struct mw_site *site)
{
	int64_t start_bytes = filling->baselines->at[MW_BASELINE] ? 0 : site->start_bytes;
	int64_t net_bytes = mw_site_net_bytes(site);
	int64_t weight = MW_MAX(net_bytes - site->start_bytes, 0);

	entry->figures[MW_FIGURE_HELD] += site->at[MW_AT_END];
	entry->figures[MW_FIGURE_GROWTH] += net_bytes - start_bytes;
	entry->figures[MW_FIGURE_RATE] += net_bytes;
	entry->figures[MW_FIGURE_CALLS] += (int64_t)mw_site_count(site);
	entry->figures[MW_FIGURE_TEMPORARY] += (int64_t)site->temporary_count;
	entry->figures[MW_FIGURE_PEAK] += site->at[MW_AT_PEAK];
	entry->figures[MW_FIGURE_TOTAL] += site->at[MW_AT_TOTAL];
	if (!entry->stack || weight > entry->stack_weight) {
		entry->stack = site->stack;
		entry->stack_weight = weight;
	}
}

static void add_sites(struct filling *filling)
{
	for (size_t i = 0; i < filling->now->site_count; i++) {
		struct mw_table_entry *entry =
			entry_of(filling, filling->now, &filling->now->sites[i]);

		if (entry)
			add_site(filling, entry, &filling->now->sites[i]);
	}
}

static bool is_narrowed(const struct mw_query *query)
{
	return query->scope.active || query->search.text[0];
}

static void make_rows(struct filling *filling, const struct mw_view *view)
{
	struct mw_snapshot *narrowed = &filling->table->narrowed;
	const struct mw_snapshot *source = filling->now;

	if (is_narrowed(filling->query)) {
		*narrowed = *source;
		narrowed->sites = mw_resize(NULL, source->site_count + 1, sizeof(struct mw_site));
		narrowed->site_count = 0;
		for (size_t i = 0; i < source->site_count; i++)
			if (counts(filling, source, &source->sites[i]))
				narrowed->sites[narrowed->site_count++] = source->sites[i];
		source = narrowed;
	}
	filling->table->rows = mw_rows_new(filling->frames, source, view);
}

/* Takes over the rows of the last table, if they would come out the same. */
static bool keep_rows(const struct filling *filling, const struct mw_view *view)
{
	struct mw_table *table = filling->table;
	struct mw_table *last = filling->last;

	if (!last->rows || !table->site_version || last->site_version != table->site_version ||
	    last->rows->view.metric != view->metric || last->rows->view.at != view->at)
		return false;
	table->rows = last->rows;
	table->rows->snapshot = filling->now;
	if (is_narrowed(filling->query)) {
		table->narrowed = *filling->now;
		table->narrowed.sites = last->narrowed.sites;
		table->narrowed.site_count = last->narrowed.site_count;
		table->rows->snapshot = &table->narrowed;
	}
	last->rows = NULL;
	last->narrowed.sites = NULL;
	return true;
}

static void list_sites(struct filling *filling)
{
	struct mw_table *table = filling->table;
	const struct mw_query *query = filling->query;
	const struct mw_view view = { .metric = query->metric,
				      .at = query->sort == MW_FIGURE_PEAK ? MW_AT_PEAK
					    : table->has[MW_FIGURE_HELD]  ? MW_AT_END
									  : MW_AT_TOTAL,
				      .by = query->by,
				      .by_pattern = query->by_pattern,
				      .suppressions = query->suppressions };

	if (!keep_rows(filling, &view)) {
		mw_table_release(filling->last);
		make_rows(filling, &view);
	}
	table->histories = query->scope.active ? NULL : mw_histories_new(table->rows);
	MW_VEC_RESERVE(&table->entries, table->rows->count);
	for (size_t i = 0; i < table->rows->count; i++)
		add_site(filling, add(filling, table->rows->items[i].key, i),
			 &table->rows->items[i].sum);
}

static void list_processes(struct filling *filling)
{
	for (uint32_t i = 0; i < filling->now->process_count; i++) {
		const struct mw_process *process = &filling->now->processes[i];
		MW_FREED char *command =
			mw_command_text(mw_frames_stacks(filling->frames), &process->command);

		if (!mw_search_in_text(&filling->query->search, command) &&
		    !matches(filling, 0, process->title) && !matches_id(filling, process->pid))
			continue;

		struct mw_table_entry *entry = add_owner(filling, i, i, 0, process->pid);

		entry->figures[MW_FIGURE_PRIVATE] = process->totals[MW_PRIVATE].at[MW_AT_END];
		entry->figures[MW_FIGURE_THREADS] = process->thread_counts.end;
		filling->table->has[MW_FIGURE_PRIVATE] |=
			process->totals[MW_PRIVATE].has[MW_AT_END];
		filling->table->has[MW_FIGURE_THREADS] |= process->thread_counts.peak > 0;
	}
	add_sites(filling);
}

/* Where some memory has no known thread, as after an attach, any thread may be its holder. */
static void doubt_idle_threads(const struct filling *filling)
{
	const struct mw_snapshot *now = filling->now;
	MW_FREED bool *has_unowned = mw_alloc(now->process_count + 1, sizeof(*has_unowned));

	for (const struct mw_site *site = now->sites; site < now->sites + now->site_count; site++)
		if (site->metric == filling->query->metric && !site->tid &&
		    site->at[MW_AT_END] > 0 && site->process < now->process_count)
			has_unowned[site->process] = true;
	for (size_t i = 0; i < filling->table->entries.count; i++) {
		struct mw_table_entry *entry = &filling->table->entries.items[i];

		entry->unmeasured |=
			!entry->stack && has_unowned[now->threads[entry->index].process];
	}
}

static void list_threads(struct filling *filling)
{
	for (size_t i = 0; i < filling->now->thread_count; i++) {
		const struct mw_thread *thread = &filling->now->threads[i];

		if (matches(filling, 0, thread->name) || matches_id(filling, thread->tid))
			add_owner(filling, i, thread->process, thread->tid, thread->tid);
	}
	add_sites(filling);
	doubt_idle_threads(filling);
}

static uint64_t mapping_key(const struct mw_snapshot *snapshot, const struct mw_mapping *mapping)
{
	return mw_table_key(snapshot, mapping->process, mapping->region.start);
}

static void list_mappings(struct filling *filling)
{
	for (size_t i = 0; i < filling->now->mapping_count; i++) {
		const struct mw_mapping *mapping = &filling->now->mappings[i];
		const struct mw_region *region = &mapping->region;

		if (!matches(filling, region->stack, region->detail))
			continue;

		struct mw_table_entry *entry = add(filling, mapping_key(filling->now, mapping), i);

		entry->stack = region->stack;
		entry->unmeasured = lacks(filling->now, mapping->process, MW_RSS);
		entry->figures[MW_FIGURE_HELD] = (int64_t)region->resident_bytes;
		entry->figures[MW_FIGURE_GROWTH] = (int64_t)region->resident_bytes;
		entry->figures[MW_FIGURE_RATE] = (int64_t)region->resident_bytes;
		entry->figures[MW_FIGURE_TOTAL] = (int64_t)(region->end - region->start);
		entry->figures[MW_FIGURE_ID] = (int64_t)region->start;
	}
}

static void list_warnings(struct filling *filling)
{
	for (size_t i = 0; i < filling->now->warning_count; i++) {
		const struct mw_warning *warning = &filling->now->warnings[i];

		if (!matches(filling, warning->stack, warning->text) &&
		    !matches(filling, 0, warning->kind))
			continue;

		struct mw_table_entry *entry = add(filling, i, i);

		entry->stack = warning->stack;
		entry->figures[MW_FIGURE_CALLS] = (int64_t)warning->count;
	}
}

/* Which of a region's pages were resident is not kept, so the share of a part may be unknown. */
static void subtract_share(struct mw_table_entry *entry, enum mw_figure figure,
			   const struct mw_region *old, const struct mw_region *part,
			   bool is_only_part)
{
	uint64_t common_bytes = MW_MIN(old->end, part->end) - MW_MAX(old->start, part->start);
	uint64_t old_bytes = old->end - old->start;
	bool is_same = common_bytes == old_bytes || (is_only_part && part->stack == old->stack);

	entry->figures[figure] -= (int64_t)(is_same ? old->resident_bytes
						    : MW_MIN(old->resident_bytes, common_bytes));
	entry->unknown[figure] |=
		!is_same && old->resident_bytes && old->resident_bytes < old_bytes;
}

/* Mappings come process by process, each one's rising by address. */
static void subtract_mappings(struct filling *filling, const struct mw_snapshot *then,
			      enum mw_figure figure)
{
	const struct mw_snapshot *now = filling->now;
	const struct mw_mapping *all = now->mappings;
	struct mw_map cursors = { 0 }; /* By process: its first mapping that may yet overlap one. */

	for (size_t i = now->mapping_count; i--;)
		mw_map_put(&cursors, mw_table_key(now, all[i].process, 0))->number = i;
	for (size_t i = 0; i < then->mapping_count; i++) {
		const struct mw_region *old = &then->mappings[i].region;
		struct mw_map_slot *cursor =
			mw_map_find(&cursors, mw_table_key(then, then->mappings[i].process, 0));

		if (!cursor)
			continue;

		size_t first = cursor->number;
		size_t end = first;

		for (;
		     end < now->mapping_count && all[end].process == all[cursor->number].process &&
		     all[end].region.start < old->end;
		     end++)
			first += all[end].region.end <= old->start;
		for (size_t at = first; at < end; at++) {
			struct mw_table_entry *entry = find(filling, mapping_key(now, &all[at]));

			if (entry)
				subtract_share(entry, figure, old, &all[at].region,
					       end - first == 1);
		}
		cursor->number = MW_MAX(end, cursor->number + 1) - 1;
	}
	mw_map_clear(&cursors);
}

/* Takes what each entry held in an earlier snapshot from one of its figures. */
static void subtract(struct filling *filling, const struct mw_snapshot *then, enum mw_figure figure)
{
	if (!then || !filling->table->has[figure])
		return;
	if (filling->query->tab == MW_TAB_MAPPINGS) {
		subtract_mappings(filling, then, figure);
		return;
	}
	if (then->site_version && then->site_version == filling->now->site_version) {
		for (size_t i = 0; i < filling->table->entries.count; i++)
			filling->table->entries.items[i].figures[figure] = 0;
		return;
	}
	if (filling->query->tab == MW_TAB_SITES) {
		MW_FREED int64_t *held =
			mw_rows_held_in(filling->table->rows, then, counts, filling);

		for (size_t i = 0; i < filling->table->entries.count; i++)
			filling->table->entries.items[i].figures[figure] -= held[i];
		return;
	}
	for (size_t i = 0; i < then->site_count; i++) {
		const struct mw_site *site = &then->sites[i];
		struct mw_table_entry *entry =
			site->at[MW_AT_END] ? entry_of(filling, then, site) : NULL;

		if (entry)
			entry->figures[figure] -= mw_site_net_bytes(site);
	}
}

static void find_figures(const struct filling *filling)
{
	const struct mw_query *query = filling->query;
	const struct mw_baselines *baselines = filling->baselines;
	bool *has = filling->table->has;
	bool mappings = query->tab == MW_TAB_MAPPINGS;
	const struct mw_total *total = &filling->now->totals[mappings ? MW_RSS : query->metric];
	bool has_start = mappings ? baselines->at[MW_FIRST] != NULL : mw_shows_growth(filling->now);

	if (query->tab == MW_TAB_WARNINGS) {
		has[MW_FIGURE_CALLS] = true;
		return;
	}
	has[MW_FIGURE_HELD] = total->has[MW_AT_END];
	has[MW_FIGURE_GROWTH] = has[MW_FIGURE_HELD] && (baselines->at[MW_BASELINE] || has_start);
	has[MW_FIGURE_RATE] = has[MW_FIGURE_HELD] && filling->now->has_clock;
	has[MW_FIGURE_CALLS] = !mappings && (total->count || query->metric == MW_MEMFILES);
	has[MW_FIGURE_TEMPORARY] =
		!mappings && total->has[MW_AT_END] && mw_metric_has_blocks(query->metric);
	has[MW_FIGURE_PEAK] = !mappings && total->has[MW_AT_PEAK];
	has[MW_FIGURE_TOTAL] = mappings || total->has[MW_AT_TOTAL];
	has[MW_FIGURE_ID] = query->tab != MW_TAB_SITES;
}

static bool is_shown(const struct filling *filling, const struct mw_table_entry *entry)
{
	if (filling->baselines->at[MW_BASELINE] && filling->table->has[MW_FIGURE_GROWTH])
		return entry->figures[MW_FIGURE_GROWTH] > 0;
	for (int figure = 0; figure < MW_FIGURE_COUNT; figure++)
		if (entry->figures[figure])
			return true;
	return false;
}

static void finish_entries(const struct filling *filling)
{
	struct mw_table *table = filling->table;
	size_t kept = 0;

	for (size_t i = 0; i < table->entries.count; i++) {
		struct mw_table_entry *entry = &table->entries.items[i];
		int64_t *rate = &entry->figures[MW_FIGURE_RATE];

		*rate = filling->baselines->at[MW_RATE_FROM]
				? mw_baselines_rate(filling->baselines, *rate)
				: 0;
		if (!is_shown(filling, entry))
			continue;
		for (int figure = 0; figure < MW_FIGURE_ID; figure++)
			table->sums[figure] += MW_MAX(entry->figures[figure], 0);
		table->entries.items[kept++] = *entry;
	}
	table->entries.count = kept;
}

static int compare(const void *one, const void *other, void *argument)
{
	const struct filling *filling = argument;
	const struct mw_table_entry *a = one;
	const struct mw_table_entry *b = other;
	const enum mw_figure order[] = { filling->table->sort, MW_FIGURE_HELD, MW_FIGURE_PEAK };
	int sign = filling->query->reversed == (filling->table->sort == MW_FIGURE_ID) ? 1 : -1;

	for (size_t i = 0; i < MW_COUNT(order); i++)
		if (a->figures[order[i]] != b->figures[order[i]])
			return a->figures[order[i]] > b->figures[order[i]] ? -sign : sign;
	return (a->index > b->index) - (a->index < b->index);
}

static enum mw_figure choose_sort(const struct mw_table *table, enum mw_figure wanted)
{
	const enum mw_figure order[] = { wanted, MW_FIGURE_HELD, MW_FIGURE_TOTAL };

	for (size_t i = 0; i < MW_COUNT(order); i++)
		if (table->has[order[i]])
			return order[i];
	return MW_FIGURE_CALLS;
}

void mw_table_fill(struct mw_table *table, struct mw_query *query,
		   const struct mw_baselines *baselines, struct mw_frames *frames,
		   bool same_filters)
{
	static void (*const list[MW_TAB_COUNT])(struct filling *) = {
		[MW_TAB_SITES] = list_sites,       [MW_TAB_PROCESSES] = list_processes,
		[MW_TAB_THREADS] = list_threads,   [MW_TAB_MAPPINGS] = list_mappings,
		[MW_TAB_WARNINGS] = list_warnings,
	};
	struct mw_table last = *table;
	struct filling filling = { table,  &last, query, baselines, baselines->at[MW_NOW],
				   frames, { 0 }, 0 };
	const struct mw_snapshot *start =
		query->tab == MW_TAB_MAPPINGS ? baselines->at[MW_FIRST] : NULL;

	*table = (struct mw_table){ .site_version = filling.now->site_version };
	if (!same_filters)
		mw_table_release(&last);
	find_figures(&filling);
	list[query->tab](&filling);
	mw_table_release(&last);
	subtract(&filling, baselines->at[MW_BASELINE] ? baselines->at[MW_BASELINE] : start,
		 MW_FIGURE_GROWTH);
	subtract(&filling, baselines->at[MW_RATE_FROM], MW_FIGURE_RATE);
	mw_map_clear(&filling.by_key);
	finish_entries(&filling);
	table->sort = choose_sort(table, query->sort);
	if (table->entries.count)
		qsort_r(table->entries.items, table->entries.count, sizeof(struct mw_table_entry),
			compare, &filling);
}

void mw_table_release(struct mw_table *table)
{
	mw_histories_free(table->histories);
	mw_rows_free(table->rows);
	free(table->narrowed.sites);
	free(table->entries.items);
	memset(table, 0, sizeof(*table));
}
