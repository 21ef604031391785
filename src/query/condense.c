#include "query/condense.h"

#include <string.h>

#include "core/amount.h"
#include "query/title.h"
#include "util/alloc.h"
#include "util/map.h"

#define CANDIDATES_PER_ROW 6 /* So many are titled, for each row that a screen shows. */

/* Moves each of the first rows into an earlier one with its title, and leaves it empty. */
static void merge_alike(struct mw_rows *rows, size_t candidates, unsigned columns)
{
	MW_FREED uint32_t *moved_to = mw_alloc(candidates, sizeof(*moved_to));
	struct mw_map by_title = { 0 };

	for (size_t i = 0; i < candidates; i++) {
		MW_FREED char *title = mw_row_title(rows, &rows->items[i], columns, true);
		struct mw_map_slot *slot =
			mw_map_put(&by_title, mw_hash_bytes(title, strlen(title)));

		slot->number = slot->number ? slot->number : i + 1;
		moved_to[i] = (uint32_t)slot->number - 1;
		if (moved_to[i] != i) {
			mw_row_absorb(&rows->items[moved_to[i]], &rows->items[i]);
			rows->items[i].value = 0;
		}
	}
	for (size_t i = 0; i < rows->snapshot->site_count; i++)
		if (rows->row_of_site[i] < candidates)
			rows->row_of_site[i] = moved_to[rows->row_of_site[i]];
	mw_map_clear(&by_title);
}

/* The function in which more than half of a row's value lies, or NULL. */
static const char *bulk_of(const struct mw_rows *rows, uint32_t index)
{
	struct mw_map by_function = { 0 };
	const char *bulk = NULL;

	for (size_t i = 0; i < rows->snapshot->site_count && !bulk; i++) {
		const struct mw_site *site = &rows->snapshot->sites[i];
		const char *function = rows->row_of_site[i] == index
					       ? mw_frames_quick_caller(rows->frames, site->stack)
					       : NULL;

		if (!function || *function == '[')
			continue;

		struct mw_map_slot *slot =
			mw_map_put(&by_function, mw_hash_bytes(function, strlen(function)));

		slot->number += (uint64_t)mw_view_value(&rows->view, site);
		if ((int64_t)slot->number > rows->items[index].value / 2)
			bulk = function;
	}
	mw_map_clear(&by_function);
	return bulk;
}

/* "1 other site" would take the line that the site itself needs. */
static bool folds_one(const struct mw_rows *rows)
{
	size_t count = 0;
	size_t large = 0;

	for (size_t i = 0; i < rows->count && rows->items[i].kind == MW_ROW_SITES; i++) {
		count += rows->items[i].value != 0;
		large += rows->items[i].value >= rows->view.least;
	}
	return count == MW_MIN(large, rows->view.limit) + 1;
}

static struct mw_rows *condense(struct mw_frames *frames, const struct mw_snapshot *snapshot,
				const struct mw_view *view, unsigned columns)
{
	struct mw_view all = *view;

	all.limit = 0;
	all.least = 0;
	all.drop_empty = view->by != MW_BY_PROCESS;

	struct mw_rows *rows = mw_rows_new(frames, snapshot, &all);
	size_t candidates = 0;

	while (candidates < rows->count && candidates / CANDIDATES_PER_ROW < view->limit &&
	       rows->items[candidates].kind == MW_ROW_SITES &&
	       rows->items[candidates].value > view->least / CANDIDATES_PER_ROW)
		candidates++;
	if (view->by == MW_BY_DEFAULT)
		merge_alike(rows, candidates, columns);
	rows->view.limit = view->limit;
	/* With many sites that are all small, the largest are still the best there is to show. */
	rows->view.least = rows->count && rows->items[0].value < view->least ? 1 : view->least;
	if (rows->view.least && folds_one(rows)) {
		rows->view.limit = 0;
		rows->view.least = 0;
	}
	mw_rows_rank(rows, rows->items, rows->count);
	for (uint32_t i = 1; i < rows->count && view->by == MW_BY_DEFAULT; i++)
		if (rows->items[i].kind == MW_ROW_OTHERS &&
		    rows->items[i].value > rows->items[i - 1].value)
			rows->items[i].name = bulk_of(rows, i);
	return rows;
}

/* Whether the folded rows outweigh the shown ones, and no one function accounts for them. */
static bool is_scattered(const struct mw_rows *rows)
{
	int64_t shown = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].kind == MW_ROW_OTHERS)
			return rows->items[i].value > shown && !rows->items[i].name;
		shown = mw_plus(shown, rows->items[i].value);
	}
	return false;
}

struct mw_rows *mw_rows_new_condensed(struct mw_frames *frames, const struct mw_snapshot *snapshot,
				      const struct mw_view *view, unsigned columns)
{
	struct mw_rows *rows = condense(frames, snapshot, view, columns);
	struct mw_view coarse = *view;

	if (view->by != MW_BY_DEFAULT || !is_scattered(rows))
		return rows;
	mw_rows_free(rows);
	coarse.coarse = true;
	return condense(frames, snapshot, &coarse, columns);
}
