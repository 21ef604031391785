#include "measure/first_touch.h"

/* Between scans of a huge process; beyond it, faults only count as unsampled. */
#define MAX_WAITING_FAULTS (1 << 18)
/* A fault is sampled as it begins, and may then wait for a disk or clear a huge page. */
#define MAX_MISSES 8
/* Sampled counts are rough, so this many pages may go to a sample for each fault missed. */
#define PAGES_PER_UNSAMPLED_FAULT 2

/* Finds owners for the pages that are new in a scan, in rising order. */
struct settling {
	struct mw_touch_map *touches;
	mw_page_runs runs;
	const struct mw_page_fault *first, *next, *last; /* The faults on new pages. */
	uint64_t unsampled_bytes, vanished_bytes;
	size_t vanished_index;
};

void mw_touch_map_release(struct mw_touch_map *touches)
{
	MW_VEC_FREE(&touches->runs);
	MW_VEC_FREE(&touches->faults);
	MW_VEC_FREE(&touches->vanished);
	mw_map_clear(&touches->gained);
	mw_map_clear(&touches->lost);
}

static void add_bytes(struct mw_map *totals, mw_stack_id owner, uint64_t bytes)
{
	if (owner && bytes)
		mw_map_put(totals, owner)->number += bytes;
}

static void lose(struct mw_touch_map *touches, const mw_page_runs *gone)
{
	for (size_t i = 0; i < gone->count; i++) {
		const struct mw_page_run *run = &gone->items[i];

		add_bytes(&touches->lost, run->owner, run->end - run->start);
		if (touches->misses_moves)
			MW_VEC_PUSH(&touches->vanished, *run);
	}
}

void mw_touch_map_fault(struct mw_touch_map *touches, uint64_t addr, mw_stack_id stack,
			uint32_t weight)
{
	const struct mw_page_fault fault = { addr - addr % touches->page_bytes, stack, weight,
					     (uint32_t)touches->faults.count, 0 };

	if (touches->faults.count < MAX_WAITING_FAULTS)
		MW_VEC_PUSH(&touches->faults, fault);
	else
		touches->unsampled_faults += weight;
}

/* The latest first: a read may have brought only the zero page, and a write the real one. */
static int by_page(const void *left, const void *right)
{
	const struct mw_page_fault *a = left;
	const struct mw_page_fault *b = right;

	if (a->page != b->page)
		return a->page < b->page ? -1 : 1;
	return (a->order < b->order) - (a->order > b->order);
}

/* Takes out the faults on fresh pages, one for each and in order. The caller frees them. */
static struct mw_page_fault *take_faults(struct mw_touch_map *touches, const mw_page_runs *resident,
					 const mw_page_runs *fresh, size_t *count)
{
	struct mw_page_fault *all = touches->faults.items;
	struct mw_page_fault *taken = mw_alloc(touches->faults.count + 1, sizeof(*taken));
	size_t waiting = 0;

	if (touches->faults.count)
		qsort(all, touches->faults.count, sizeof(*all), by_page);
	for (size_t i = 0; i < touches->faults.count; i++) {
		if (mw_page_runs_hold(fresh, all[i].page)) {
			if (!*count || taken[*count - 1].page != all[i].page)
				taken[(*count)++] = all[i];
		} else if (all[i].misses < MAX_MISSES &&
			   !mw_page_runs_hold(resident, all[i].page)) {
			all[i].misses++;
			all[i].order = 0;
			all[waiting++] = all[i];
		}
	}
	touches->faults.count = waiting;
	return taken;
}

static void give(struct settling *settling, uint64_t start, uint64_t end, mw_stack_id owner)
{
	mw_page_runs_append(&settling->runs, start, end, owner);
	add_bytes(&settling->touches->gained, owner, end - start);
}

/* Shares pages between the faults on either side; there is at least one. */
static void give_to_nearest(struct settling *settling, uint64_t start, uint64_t end)
{
	const struct mw_page_fault *next = settling->next;
	uint64_t cut = next == settling->first ? start : end;

	if (next != settling->first && next != settling->last) {
		cut = next->page - (next->page - next[-1].page) / 2;
		cut -= cut % settling->touches->page_bytes;
		cut = MW_MIN(MW_MAX(cut, start), end);
	}
	if (start < cut)
		give(settling, start, cut, next[-1].stack);
	if (cut < end)
		give(settling, cut, end, next->stack);
}

/* Pages that appear with no fault just as others vanish have been moved, and keep their owners. */
static void give_as_moved(struct settling *settling, uint64_t start, uint64_t end)
{
	settling->vanished_bytes -= end - start;
	while (start < end) {
		struct mw_page_run *from =
			&settling->touches->vanished.items[settling->vanished_index];
		uint64_t len = MW_MIN(end - start, from->end - from->start);

		give(settling, start, start + len, from->owner);
		start += len;
		from->start += len;
		settling->vanished_index += from->start == from->end;
	}
}

/* Pages that no sampled fault can have brought. */
static void give_distant(struct settling *settling, uint64_t start, uint64_t end)
{
	const struct mw_touch_map *touches = settling->touches;
	bool has_faults = settling->first != settling->last;
	uint64_t explained = has_faults ? settling->unsampled_bytes : 0;

	if (end - start > explained && settling->vanished_bytes >= (end - start) / 2) {
		uint64_t moved = MW_MIN(end - start, settling->vanished_bytes);

		give_as_moved(settling, start, start + moved);
		start += moved;
	}
	if (end - start <= explained) {
		settling->unsampled_bytes -= end - start;
		give_to_nearest(settling, start, end);
	} else {
		give(settling, start, end,
		     touches->unsampled_faults ? touches->no_stack : touches->kernel_fill);
	}
}

/*
 * Pages between two faults. One fault fills at most what one page table covers, be it with a huge
 * page or with the neighbours of a file's page.
 */
static void give_between(struct settling *settling, uint64_t start, uint64_t end)
{
	uint64_t page_bytes = settling->touches->page_bytes;
	uint64_t table_mask = page_bytes * (page_bytes / sizeof(uint64_t)) - 1;
	const struct mw_page_fault *next = settling->next;
	uint64_t left = start;
	uint64_t right = end;

	if (next != settling->first)
		left = MW_MIN(MW_MAX((next[-1].page | table_mask) + 1, start), end);
	if (next != settling->last)
		right = MW_MAX(MW_MIN(next->page & ~table_mask, end), start);
	if (left > right) {
		give_to_nearest(settling, start, end);
		return;
	}
	if (start < left)
		give(settling, start, left, next[-1].stack);
	if (left < right)
		give_distant(settling, left, right);
	if (right < end)
		give(settling, right, end, next->stack);
}

static void give_run(struct settling *settling, const struct mw_page_run *run)
{
	uint64_t at = run->start;

	for (; settling->next != settling->last && settling->next->page < run->end;
	     settling->next++) {
		give_between(settling, at, settling->next->page);
		at = settling->next->page + settling->touches->page_bytes;
		give(settling, settling->next->page, at, settling->next->stack);
	}
	give_between(settling, at, run->end);
}

static void merge(struct settling *settling, const mw_page_runs *kept, const mw_page_runs *fresh)
{
	for (size_t k = 0, f = 0; k < kept->count || f < fresh->count;) {
		if (k == kept->count ||
		    (f < fresh->count && fresh->items[f].start < kept->items[k].start)) {
			give_run(settling, &fresh->items[f++]);
		} else {
			const struct mw_page_run *run = &kept->items[k++];

			mw_page_runs_append(&settling->runs, run->start, run->end, run->owner);
		}
	}
}

void mw_touch_map_settle(struct mw_touch_map *touches, const mw_page_runs *resident)
{
	mw_page_runs kept = { 0 };
	mw_page_runs gone = { 0 };
	mw_page_runs fresh = { 0 };
	size_t count = 0;

	mw_page_runs_split(&touches->runs, resident, &kept, &gone);
	mw_page_runs_split(resident, &touches->runs, NULL, &fresh);
	lose(touches, &gone);

	MW_FREED struct mw_page_fault *faults = take_faults(touches, resident, &fresh, &count);
	struct settling settling = {
		.touches = touches,
		.first = faults,
		.next = faults,
		.last = faults + count,
		.unsampled_bytes =
			touches->unsampled_faults * PAGES_PER_UNSAMPLED_FAULT * touches->page_bytes,
	};

	for (size_t i = 0; i < touches->vanished.count; i++)
		settling.vanished_bytes +=
			touches->vanished.items[i].end - touches->vanished.items[i].start;
	merge(&settling, &kept, &fresh);
	MW_VEC_FREE(&touches->runs);
	touches->runs = settling.runs;
	touches->unsampled_faults = 0;
	MW_VEC_FREE(&touches->vanished);
	MW_VEC_FREE(&kept);
	MW_VEC_FREE(&gone);
	MW_VEC_FREE(&fresh);
}

void mw_touch_map_drop(struct mw_touch_map *touches, uint64_t start, uint64_t end)
{
	const mw_page_runs none = { 0 };
	mw_page_runs gone = { 0 };
	size_t waiting = 0;

	mw_page_runs_splice(&touches->runs, start, end, &none, &gone);
	lose(touches, &gone);
	for (size_t i = 0; i < touches->faults.count; i++) {
		const struct mw_page_fault *fault = &touches->faults.items[i];

		if (fault->page < start || fault->page >= end) {
			touches->faults.items[waiting++] = *fault;
		} else if (!fault->misses && !mw_page_runs_hold(&gone, fault->page)) {
			add_bytes(&touches->gained, fault->stack,
				  fault->weight * touches->page_bytes);
			add_bytes(&touches->lost, fault->stack,
				  fault->weight * touches->page_bytes);
		}
	}
	touches->faults.count = waiting;
	MW_VEC_FREE(&gone);
}

void mw_touch_map_move(struct mw_touch_map *touches, uint64_t start, uint64_t end,
		       uint64_t new_start)
{
	uint64_t shift = new_start - start;
	mw_page_runs gone = { 0 };

	mw_page_runs_move(&touches->runs, start, end, new_start, &gone);
	lose(touches, &gone);
	for (size_t i = 0; i < touches->faults.count; i++)
		if (touches->faults.items[i].page >= start && touches->faults.items[i].page < end)
			touches->faults.items[i].page += shift;
	MW_VEC_FREE(&gone);
}

void mw_touch_map_assign(struct mw_touch_map *touches, const mw_page_runs *runs)
{
	mw_page_runs replaced = { 0 };

	if (!runs->count)
		return;
	mw_page_runs_unite(&touches->runs, runs, &replaced);
	lose(touches, &replaced);
	for (size_t i = 0; i < runs->count; i++)
		add_bytes(&touches->gained, runs->items[i].owner,
			  runs->items[i].end - runs->items[i].start);
	MW_VEC_FREE(&replaced);
}

void mw_touch_map_keep(struct mw_touch_map *touches, const mw_page_runs *resident)
{
	mw_page_runs kept = { 0 };
	mw_page_runs gone = { 0 };

	mw_page_runs_split(&touches->runs, resident, &kept, &gone);
	lose(touches, &gone);
	MW_VEC_FREE(&touches->runs);
	touches->runs = kept;
	MW_VEC_FREE(&gone);
}
