/* Seeded random events, against a model that keeps every page and block and adds them all up. */
#include <string.h>

#include "core/block_table.h"
#include "rig.h"

enum {
	PIDS = 4,
	PAGES = 300,
	LONGEST = 12,
	BLOCKS = 24,
	SEEDS = 16,
	STEPS = 3000
};

struct page {
	mw_stack_id stack; /* 0 if it is not mapped. */
	uint32_t flags;
};

struct process {
	bool alive;
	struct page pages[PAGES];
	struct {
		mw_stack_id stack;
		int64_t bytes;
	} blocks[BLOCKS];
};

/* By metric and stack; stack 0 has the sum. */
struct figures {
	int64_t bytes[MW_METRIC_COUNT][STACK_COUNT + 1];
};

struct model {
	struct rig *rig;
	uint64_t seed;
	struct process processes[PIDS + 1];
	struct figures peak, total, leaked;
};

static const enum mw_metric modelled[] = { MW_MAPPED, MW_WRITABLE, MW_BRK, MW_HEAP };

static void add(struct figures *figures, enum mw_metric metric, mw_stack_id stack, int64_t bytes)
{
	if (stack) {
		figures->bytes[metric][stack] += bytes;
		figures->bytes[metric][0] += bytes;
	}
}

static void add_page(struct figures *figures, struct page page)
{
	add(figures, MW_MAPPED, page.stack, PAGE);
	add(figures, MW_WRITABLE, page.stack, page.flags & MW_F_WRITE ? PAGE : 0);
	add(figures, MW_BRK, page.stack, page.flags & MW_F_BRK ? PAGE : 0);
}

static void add_blocks(struct figures *figures, const struct process *process)
{
	for (size_t i = 0; i < BLOCKS; i++)
		add(figures, MW_HEAP, process->blocks[i].stack, process->blocks[i].bytes);
}

static struct figures add_up(const struct model *model)
{
	struct figures now = { 0 };

	for (size_t pid = 1; pid <= PIDS; pid++) {
		add_blocks(&now, &model->processes[pid]);
		for (size_t i = 0; i < PAGES; i++)
			add_page(&now, model->processes[pid].pages[i]);
	}
	return now;
}

static uint64_t pick(struct model *model, uint64_t bound)
{
	return random_below(&model->seed, bound);
}

static void fill(struct model *model, struct page *pages, uint64_t count, struct page page)
{
	for (uint64_t i = 0; i < count; i++) {
		pages[i] = page;
		add_page(&model->total, page);
	}
}

static void protect(struct model *model, struct page *pages, uint64_t count, uint32_t access)
{
	for (uint64_t i = 0; i < count; i++) {
		if (access & ~pages[i].flags & MW_F_WRITE)
			add(&model->total, MW_WRITABLE, pages[i].stack, PAGE);
		pages[i].flags = (pages[i].flags & MW_F_BRK) | access;
	}
}

static void change_pages(struct model *model, int32_t pid)
{
	struct page *pages = model->processes[pid].pages;
	uint64_t first = pick(model, PAGES - LONGEST);
	uint64_t count = 1 + pick(model, LONGEST);
	uint64_t old = pick(model, PAGES - LONGEST);
	uint64_t old_count = pick(model, LONGEST);
	struct mw_event event = {
		.kind = (uint8_t)(MW_EV_MAP + pick(model, 5)),
		.flags = pick(model, 2) ? RW : MW_F_READ,
		.pid = pid,
		.range = { .addr = first * PAGE,
			   .len_bytes = count * PAGE,
			   .old_addr = old * PAGE,
			   .old_len_bytes = old_count * PAGE },
	};

	event.stack = (mw_stack_id)(1 + pick(model, STACK_COUNT));
	event.tid = (int32_t)pick(model, 3);
	if (event.kind == MW_EV_MAP) {
		event.flags |= pick(model, 3) ? 0 : MW_F_BRK;
		fill(model, pages + first, count, (struct page){ event.stack, event.flags });
	} else if (event.kind == MW_EV_UNMAP) {
		fill(model, pages + first, count, (struct page){ 0 });
	} else if (event.kind == MW_EV_PROTECT) {
		protect(model, pages + first, count, event.flags);
	} else if (event.kind == MW_EV_REMAP && pages[old].stack) {
		struct page moved = { event.stack, pages[old].flags };

		event.flags = pick(model, 4) ? 0 : MW_F_KEEP_OLD;
		fill(model, pages + old, event.flags ? 0 : old_count, (struct page){ 0 });
		fill(model, pages + first, count, moved);
	}
	put_event(model->rig, event);
}

static void change_block(struct model *model, int32_t pid)
{
	struct process *process = &model->processes[pid];
	uint64_t at = pick(model, BLOCKS);

	process->blocks[at].stack =
		pick(model, 2) ? 0 : (mw_stack_id)(1 + pick(model, STACK_COUNT));
	process->blocks[at].bytes = (int64_t)pick(model, 20) << (pick(model, 20) ? 0 : 30);
	add(&model->total, MW_HEAP, process->blocks[at].stack, process->blocks[at].bytes);
	if (process->blocks[at].stack)
		allocate(model->rig, pid, process->blocks[at].stack, (at + 1) * 16,
			 (uint64_t)process->blocks[at].bytes);
	else
		deallocate(model->rig, pid, (at + 1) * 16);
}

/* The model has no residency; it is there to test that the sites of rss always add up. */
static void scan(struct model *model, int32_t pid)
{
	uint64_t values[] = { pick(model, PAGES) * PAGE, 0 };

	values[1] = pick(model, LONGEST) * PAGE;
	PUT(model->rig, .kind = MW_EV_SAMPLE, .metric = MW_RSS, .flags = MW_F_SCAN, .pid = pid,
	    .values = values, .value_count = 2,
	    .amount = { .bytes = (int64_t)pick(model, PAGES) * PAGE });
}

static void take_step(struct model *model)
{
	int32_t pid = (int32_t)(1 + pick(model, PIDS));
	int32_t parent = (int32_t)(1 + pick(model, PIDS));
	struct process *process = &model->processes[pid];
	uint64_t choice = pick(model, 1000);

	model->rig->time_ns += pick(model, 1000000);
	if (!process->alive) {
		memcpy(process->pages, model->processes[parent].pages,
		       parent == pid ? 0 : sizeof(process->pages));
		process->alive = true;
		spawn(model->rig, pid, parent, MW_F_FORKED);
	} else if (choice < 3) {
		if (choice)
			add_blocks(&model->leaked, process);
		*process = (struct process){ .alive = !choice };
		PUT(model->rig, .kind = choice ? MW_EV_EXIT : MW_EV_EXEC, .pid = pid);
	} else if (choice < 150) {
		scan(model, pid);
	} else if (choice < 750) {
		change_pages(model, pid);
	} else {
		change_block(model, pid);
	}
}

static void compare(struct model *model, const struct figures *now)
{
	look(model->rig);
	for (size_t i = 0; i < MW_COUNT(modelled); i++) {
		enum mw_metric metric = modelled[i];

		for (mw_stack_id stack = 1; stack <= STACK_COUNT; stack++) {
			assert_int_equal(held(model->rig, metric, stack, MW_AT_PEAK),
					 model->peak.bytes[metric][stack]);
			assert_int_equal(held(model->rig, metric, stack, MW_AT_TOTAL),
					 model->total.bytes[metric][stack]);
			assert_int_equal(held(model->rig, metric, stack, MW_AT_END),
					 now->bytes[metric][stack] +
						 model->leaked.bytes[metric][stack]);
		}
	}
}

static void every_figure_equals_the_models(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		RIG(.core = { .by_thread = seed & 1, .by_size = seed & 2, .histograms = seed & 8 });
		struct model model = { .rig = rig, .seed = seed << 32 };

		for (size_t step = 1; step <= STEPS; step++) {
			take_step(&model);

			struct figures now = add_up(&model);

			for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
				if (now.bytes[metric][0] > model.peak.bytes[metric][0])
					memcpy(model.peak.bytes[metric], now.bytes[metric],
					       sizeof(now.bytes[metric]));
			if (step % 20 == 0)
				compare(&model, &now);
		}
	}
}

static void add_and_take_at_random(uint64_t count, uint64_t steps)
{
	MW_FREED bool *is_live = mw_alloc(count, sizeof(*is_live));
	MW_FREED struct mw_block_table *live = mw_alloc(1, sizeof(*live));
	uint64_t seed = 0;

	for (uint64_t step = 0; step < steps; step++) {
		uint64_t at = step < count ? step : random_below(&seed, count);
		/* Full windows, then ever emptier ones, and at last one block in each. */
		struct mw_block block = { .addr = (at + 1) * 8 << (at * 12 / count),
					  .size_bytes = at };

		if (step < count || random_below(&seed, 2)) {
			assert_int_equal(mw_block_table_add(live, &block), !is_live[at]);
			is_live[at] = true;
		} else {
			assert_int_equal(mw_block_table_take(live, block.addr, &block),
					 is_live[at]);
			assert_int_equal(block.size_bytes, at);
			is_live[at] = false;
		}
	}
	mw_block_table_clear(live);
}

static void the_table_of_blocks_loses_none_as_it_grows(void **state)
{
	(void)state;
	add_and_take_at_random(300000, 1200000);
	for (uint64_t count = 1; count <= MW_SMALL_TABLE_BLOCKS; count *= 2) {
		add_and_take_at_random(count, 50 * count);
		add_and_take_at_random(count + 1, 50 * count);
	}
}

static void mix_a_few_beside(uint64_t other_count)
{
	uint64_t sizes[8] = { 0 }; /* Two places in each of four windows; 0: not live. */
	MW_FREED struct mw_block_table *live = mw_alloc(1, sizeof(*live));
	uint64_t seed = 0;

	for (uint64_t i = 1; i <= other_count; i++)
		assert_true(mw_block_table_add(live, &(struct mw_block){ .addr = i << 20 }));
	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t at = random_below(&seed, MW_COUNT(sizes));
		struct mw_block block = { .addr = (at + 2) * 2048, .size_bytes = step };

		if (!random_below(&seed, 3)) {
			assert_int_equal(mw_block_table_add(live, &block), !sizes[at]);
			sizes[at] = sizes[at] ? sizes[at] : step;
		} else {
			assert_int_equal(mw_block_table_take(live, block.addr, &block)
						 ? block.size_bytes
						 : 0,
					 sizes[at]);
			sizes[at] = 0;
		}
	}
	mw_block_table_clear(live);
}

static void a_few_blocks_that_come_and_go_are_kept_apart(void **state)
{
	(void)state;
	mix_a_few_beside(0);
	mix_a_few_beside(MW_SMALL_TABLE_BLOCKS);
}

static uint64_t odd_number(uint64_t *seed)
{
	uint64_t number = random_below(seed, 40);

	return random_below(seed, 8) ? number : (0 - number) >> random_below(seed, 3);
}

static void senseless_events_do_no_harm(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 20; round++) {
		RIG(.core = { .by_thread = round & 1, .by_size = round & 2, .histograms = true },
		    .blocks = { .alignment = 8, .false_sharing = true });
		uint64_t seed = round << 32;

		for (size_t step = 0; step < 20000; step++) {
			uint64_t values[4];
			struct mw_event event = { .values = values, .name = 1, .detail = 1 };

			event.kind = (uint8_t)random_below(&seed, MW_EV_COUNT);
			event.metric = (uint8_t)random_below(&seed, MW_METRIC_COUNT);
			event.op = (uint8_t)random_below(&seed, MW_OP_COUNT);
			event.flags = (uint32_t)random_below(&seed, UINT32_MAX) &
				      ~(uint32_t)MW_F_TOTAL_ONLY;
			event.flags &= (uint32_t)random_below(&seed, UINT32_MAX);
			event.part = (uint32_t)random_below(&seed, 2);
			event.pid = (int32_t)random_below(&seed, PIDS);
			event.tid = (int32_t)random_below(&seed, PIDS);
			event.stack = (mw_stack_id)random_below(&seed, STACK_COUNT);
			event.value_count = (uint32_t)random_below(&seed, MW_COUNT(values) + 1);
			for (size_t i = 0; i < MW_COUNT(event.word); i++)
				event.word[i] = values[i % MW_COUNT(values)] = odd_number(&seed);
			rig->time_ns = step > 19000 ? odd_number(&seed) : step << 16;
			put_event(rig, event);
			if (step % 5000 == 0 || step == 19999) {
				MW_SCOPED(mw_snapshot) snapshot = mw_core_snapshot(rig->core, true);

				assert_in_range(snapshot->timeline.point_count, 1, 512);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_figure_equals_the_models),
		cmocka_unit_test(the_table_of_blocks_loses_none_as_it_grows),
		cmocka_unit_test(a_few_blocks_that_come_and_go_are_kept_apart),
		cmocka_unit_test(senseless_events_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
