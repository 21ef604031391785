#include "measure/copy_map.h"

/* Beyond it, those that are kept stand for the rest. */
#define MAX_WAITING_FAULTS (1 << 18)

/* Goes through runs by the number of a page among them all. */
struct page_cursor {
	const struct mw_page_run *run;
	uint64_t passed_bytes; /* In the runs before. */
};

void mw_copy_map_release(struct mw_copy_map *map)
{
	mw_touch_map_release(&map->copies);
	MW_VEC_FREE(&map->shared);
	MW_VEC_FREE(&map->faults);
}

void mw_copy_map_fault(struct mw_copy_map *map, uint64_t addr, mw_stack_id stack, uint64_t weight)
{
	if (!weight || map->faults.count >= MAX_WAITING_FAULTS)
		return;
	map->sampled_weight += weight;
	if (stack)
		MW_VEC_PUSH(&map->faults,
			    (struct mw_shared_fault){ addr - addr % map->copies.page_bytes, stack,
						      (double)weight, false });
}

static int by_page(const void *left, const void *right)
{
	const struct mw_shared_fault *one = left;
	const struct mw_shared_fault *other = right;

	return (one->page > other->page) - (one->page < other->page);
}

static void pass_run(struct page_cursor *cursor)
{
	cursor->passed_bytes += cursor->run->end - cursor->run->start;
	cursor->run++;
}

/* How many bytes of the runs lie below addr, which is in one of them. */
static uint64_t offset_of(struct page_cursor *cursor, uint64_t addr)
{
	while (cursor->run->end <= addr)
		pass_run(cursor);
	return cursor->passed_bytes + addr - cursor->run->start;
}

static void take_pages(struct page_cursor *cursor, uint64_t from, uint64_t to, mw_stack_id owner,
		       mw_page_runs *taken)
{
	while (from < to) {
		uint64_t start = cursor->run->start + from - cursor->passed_bytes;

		if (start >= cursor->run->end) {
			pass_run(cursor);
			continue;
		}

		uint64_t len_bytes = MW_MIN(to - from, cursor->run->end - start);

		mw_page_runs_append(taken, start, start + len_bytes, owner);
		from += len_bytes;
	}
}

/*
 * Each fault, in rising order, gets as many pages as it stands for, as near to it as they are.
 * Returns for how many there was no page.
 */
static uint64_t share_out(struct mw_copy_map *map, const mw_page_runs *unshared,
			  const struct mw_shared_fault *faults, size_t count)
{
	uint64_t page_bytes = map->copies.page_bytes;
	struct page_cursor finder = { .run = unshared->items };
	struct page_cursor taker = finder;
	mw_page_runs taken = { 0 };
	uint64_t page_count = 0;
	double all_weight = 0;

	for (size_t i = 0; i < unshared->count; i++)
		page_count += (unshared->items[i].end - unshared->items[i].start) / page_bytes;
	for (size_t i = 0; i < count; i++)
		all_weight += faults[i].weight;

	uint64_t quota = MW_MIN(page_count, (uint64_t)(all_weight + 0.5));
	uint64_t given = 0;
	uint64_t next = 0;
	double weight = 0;

	for (size_t i = 0; i < count && quota; i++) {
		weight += faults[i].weight;

		uint64_t wanted = (uint64_t)((double)quota * weight / all_weight + 0.5) - given;
		uint64_t own = offset_of(&finder, faults[i].page) / page_bytes;
		uint64_t first = MW_MAX(next, own - MW_MIN(own, wanted / 2));

		first = MW_MIN(first, page_count - (quota - given));
		next = first + wanted;
		given += wanted;
		take_pages(&taker, first * page_bytes, next * page_bytes, faults[i].stack, &taken);
	}
	mw_touch_map_assign(&map->copies, &taken);
	MW_VEC_FREE(&taken);
	return (uint64_t)(all_weight + 0.5) - quota;
}

/* Samples are lost and thinned out, so the kernel's count says what each stands for. */
static void count_writes(struct mw_copy_map *map, const mw_page_runs *unshared,
			 uint64_t fault_count)
{
	MW_FREED struct mw_shared_fault *writes = mw_alloc(map->faults.count + 1, sizeof(*writes));
	size_t write_count = 0;
	size_t waiting = 0;

	for (size_t i = 0; i < map->faults.count; i++) {
		struct mw_shared_fault fault = map->faults.items[i];
		bool has_waited = fault.scaled;

		if (!has_waited)
			fault.weight *= (double)(fault_count + map->early_count) /
					(double)map->sampled_weight;
		fault.scaled = true;
		if (mw_page_runs_hold(unshared, fault.page))
			writes[write_count++] = fault;
		else if (!has_waited && mw_page_runs_hold(&map->shared, fault.page))
			map->faults.items[waiting++] = fault;
	}
	map->faults.count = waiting;
	qsort(writes, write_count, sizeof(*writes), by_page);

	uint64_t spare_count = share_out(map, unshared, writes, write_count);

	map->early_count = MW_MIN(spare_count, fault_count);
}

void mw_copy_map_settle(struct mw_copy_map *map, const struct mw_sharing_scan *scan)
{
	mw_page_runs still = { 0 };
	mw_page_runs unshared = { 0 };

	mw_page_runs_split(&map->shared, &scan->shared, &still, NULL);
	mw_page_runs_split(&map->shared, &scan->exclusive, &unshared, NULL);
	MW_VEC_FREE(&map->shared);
	map->shared = still;
	if (scan->is_baseline || !still.count)
		map->faults.count = 0;
	count_writes(map, &unshared, scan->fault_count);
	map->sampled_weight = 0;
	if (!still.count)
		mw_touch_map_keep(&map->copies, &still);
	MW_VEC_FREE(&unshared);
}

void mw_copy_map_move(struct mw_copy_map *map, uint64_t start, uint64_t end, uint64_t new_start)
{
	const mw_page_runs none = { 0 };
	mw_page_runs gone = { 0 };

	if (new_start == start) {
		mw_page_runs_splice(&map->shared, start, end, &none, &gone);
		mw_touch_map_drop(&map->copies, start, end);
	} else {
		mw_page_runs_move(&map->shared, start, end, new_start, &gone);
		mw_touch_map_move(&map->copies, start, end, new_start);
	}
	MW_VEC_FREE(&gone);
}
