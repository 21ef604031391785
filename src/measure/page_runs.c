#include "measure/page_runs.h"

#include <string.h>

void mw_page_runs_append(mw_page_runs *runs, uint64_t start, uint64_t end, mw_stack_id owner)
{
	struct mw_page_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;

	if (start >= end)
		return;
	if (last && last->end == start && last->owner == owner)
		last->end = end;
	else
		MW_VEC_PUSH(runs, (struct mw_page_run){ start, end, owner });
}

void mw_page_runs_collect(void *runs, uint64_t start, uint64_t end)
{
	mw_page_runs_append(runs, start, end, 0);
}

static size_t first_ending_after(const mw_page_runs *runs, uint64_t addr)
{
	return MW_FIRST_ABOVE(runs->items, runs->count, end, addr);
}

bool mw_page_runs_hold(const mw_page_runs *runs, uint64_t addr)
{
	size_t index = first_ending_after(runs, addr);

	return index < runs->count && runs->items[index].start <= addr;
}

void mw_page_runs_split(const mw_page_runs *runs, const mw_page_runs *other, mw_page_runs *inside,
			mw_page_runs *outside)
{
	size_t k = 0;

	for (size_t i = 0; i < runs->count; i++) {
		const struct mw_page_run *run = &runs->items[i];

		for (uint64_t at = run->start; at < run->end;) {
			while (k < other->count && other->items[k].end <= at)
				k++;

			uint64_t start = k < other->count ? other->items[k].start : UINT64_MAX;
			uint64_t end = MW_MIN(run->end, start <= at ? other->items[k].end : start);
			mw_page_runs *into = start <= at ? inside : outside;

			if (into)
				mw_page_runs_append(into, at, end, run->owner);
			at = end;
		}
	}
}

void mw_page_runs_unite(mw_page_runs *runs, const mw_page_runs *added, mw_page_runs *cut)
{
	mw_page_runs kept = { 0 };

	mw_page_runs_split(runs, added, cut, &kept);
	runs->count = 0;
	for (size_t k = 0, a = 0; k < kept.count || a < added->count;) {
		bool adds = k == kept.count ||
			    (a < added->count && added->items[a].start < kept.items[k].start);
		const struct mw_page_run *run = adds ? &added->items[a++] : &kept.items[k++];

		mw_page_runs_append(runs, run->start, run->end, run->owner);
	}
	MW_VEC_FREE(&kept);
}

void mw_page_runs_splice(mw_page_runs *runs, uint64_t start, uint64_t end, const mw_page_runs *with,
			 mw_page_runs *cut)
{
	size_t first = first_ending_after(runs, start);
	size_t last = first;
	mw_page_runs put = { 0 };

	for (; last < runs->count && runs->items[last].start < end; last++)
		mw_page_runs_append(cut, MW_MAX(runs->items[last].start, start),
				    MW_MIN(runs->items[last].end, end), runs->items[last].owner);
	if (first == last && !with->count)
		return;
	if (first < last)
		mw_page_runs_append(&put, runs->items[first].start, start,
				    runs->items[first].owner);
	for (size_t i = 0; i < with->count; i++)
		MW_VEC_PUSH(&put, with->items[i]);
	if (first < last)
		mw_page_runs_append(&put, end, runs->items[last - 1].end,
				    runs->items[last - 1].owner);

	size_t after = runs->count - last;

	runs->count = first + put.count + after;
	MW_VEC_RESERVE(runs, runs->count);
	memmove(runs->items + first + put.count, runs->items + last, after * sizeof(*runs->items));
	for (size_t i = 0; i < put.count; i++)
		runs->items[first + i] = put.items[i];
	MW_VEC_FREE(&put);
}

void mw_page_runs_move(mw_page_runs *runs, uint64_t start, uint64_t end, uint64_t new_start,
		       mw_page_runs *cut)
{
	uint64_t shift = new_start - start;
	mw_page_runs moving = { 0 };

	mw_page_runs_splice(runs, start, end, &(mw_page_runs){ 0 }, &moving);
	for (size_t i = 0; i < moving.count; i++) {
		moving.items[i].start += shift;
		moving.items[i].end += shift;
	}
	mw_page_runs_splice(runs, new_start, end + shift, &moving, cut);
	MW_VEC_FREE(&moving);
}
