/* Blocks, their errors and their histograms, from hand-built events. */
#include "core/block_index.h"
#include "core/block_table.h"
#include "core/value_counts.h"
#include "core/warnings.h"
#include "rig.h"

static void resize(struct rig *rig, uint64_t old_addr, uint64_t addr, uint64_t size_bytes,
		   uint32_t flags)
{
	PUT(rig, .kind = MW_EV_FREE, .metric = MW_HEAP, .op = MW_OP_REALLOC, .pid = 1, .tid = 1,
	    .block = { .addr = old_addr });
	PUT(rig, .kind = MW_EV_ALLOC, .metric = MW_HEAP, .op = MW_OP_REALLOC, .pid = 1, .tid = 1,
	    .stack = STACK_B, .flags = flags, .block = { .addr = addr, .size_bytes = size_bytes });
}

static void allocate_in(struct rig *rig, int32_t tid, uint64_t arena, uint64_t addr,
			uint64_t size_bytes)
{
	PUT(rig, .kind = MW_EV_ALLOC, .metric = MW_HEAP, .pid = 1, .tid = tid, .stack = STACK_A,
	    .block = { .addr = addr, .size_bytes = size_bytes, .weight_bytes = 0, .arena = arena });
}

static void a_realloc_is_one_call_that_releases_and_allocates(void **state)
{
	(void)state;
	RIG(.core.histograms = true);

	allocate(rig, 1, STACK_A, 64, 100);
	resize(rig, 64, 512, 150, 0);
	PUT(rig, .kind = MW_EV_FREE, .metric = MW_HEAP, .op = MW_OP_REALLOC, .flags = MW_F_GONE,
	    .pid = 1, .block = { .addr = 512 });

	const struct mw_call_stats *calls = &look(rig)->calls[MW_HEAP];

	assert_int_equal(rig->snapshot->totals[MW_HEAP].at[MW_AT_PEAK], 150);
	assert_int_equal(rig->snapshot->totals[MW_HEAP].at[MW_AT_TOTAL], 250);
	assert_int_equal(calls->op_counts[MW_OP_REALLOC], 2);
	assert_int_equal(calls->op_counts[MW_OP_FREE], 0);
	assert_int_equal(calls->realloc_old.bins[0].value, 100);
	assert_int_equal(calls->realloc_new.bins[0].value, 150);
}

static void a_failed_realloc_leaves_the_block_as_it_was(void **state)
{
	(void)state;
	RIG(0);

	allocate(rig, 1, STACK_A, 64, 100);
	resize(rig, 64, 64, UINT64_MAX, MW_F_FAILED);

	const struct mw_total *total = &look(rig)->totals[MW_HEAP];

	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_END), 100);
	assert_int_equal(total->at[MW_AT_TOTAL], 100);
	assert_int_equal(total->count, 1);
	assert_int_equal(total->temporary_count, 0);
	deallocate(rig, 1, 64);
	assert_int_equal(look(rig)->warning_count, 1);
	assert_int_equal(warned(rig, "failed-allocation"), 1);
}

static void heap_errors_are_told_apart_and_counted(void **state)
{
	(void)state;
	RIG(0);

	allocate(rig, 1, STACK_A, 64, 48);
	allocate(rig, 1, STACK_B, 64, 10);
	deallocate(rig, 1, 0);
	deallocate(rig, 1, 72);
	assert_int_equal(look(rig)->totals[MW_HEAP].at[MW_AT_END], 10);
	for (int i = 0; i < 3; i++)
		deallocate(rig, 1, 64);
	assert_int_equal(look(rig)->warning_count, 3);
	assert_int_equal(warned(rig, "already-live"), 1);
	assert_int_equal(warned(rig, "unknown-free"), 1);
	assert_int_equal(warned(rig, "double-free"), 2);
	assert_int_equal(rig->snapshot->warnings[2].stack, STACK_B);
}

static void blocks_that_were_never_seen_are_no_error(void **state)
{
	(void)state;
	RIG(0);

	allocate(rig, 1, STACK_A, 64, 48);
	spawn(rig, 2, 1, MW_F_FORKED);
	deallocate(rig, 2, 64);
	PUT(rig, .kind = MW_EV_MEASURE, .metric = MW_HEAP, .pid = 3, .flags = MW_F_PARTIAL);
	deallocate(rig, 3, 64);
	PUT(rig, .kind = MW_EV_FREE, .metric = MW_HEAP, .pid = 1, .flags = MW_F_PARTIAL,
	    .block = { .addr = 128 });
	assert_int_equal(look(rig)->warning_count, 0);
	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_END), 48);
	PUT(rig, .kind = MW_EV_EXEC, .pid = 3);
	deallocate(rig, 3, 64);
	look(rig);
	assert_int_equal(warned(rig, "unknown-free"), 1);
}

static void leaks_of_processes_add_up_past_the_peak(void **state)
{
	(void)state;
	RIG(0);

	for (int32_t pid = 1; pid <= 3; pid++) {
		allocate(rig, pid, STACK_B, 64, 7);
		PUT(rig, .kind = MW_EV_EXEC, .pid = pid);
		allocate(rig, pid, STACK_A, 64, 100);
		PUT(rig, .kind = MW_EV_EXIT, .pid = pid);
	}
	assert_int_equal(look(rig)->totals[MW_HEAP].at[MW_AT_PEAK], 100);
	assert_int_equal(rig->snapshot->totals[MW_HEAP].at[MW_AT_END], 300);
}

static void a_block_is_temporary_until_its_thread_allocates_again(void **state)
{
	(void)state;
	RIG(0);

	allocate(rig, 1, STACK_A, 64, 1);
	allocate(rig, 1, STACK_B, 128, 1);
	allocate_in(rig, 2, 0, 256, 1);
	deallocate(rig, 1, 128);
	deallocate(rig, 1, 64);
	assert_int_equal(look(rig)->totals[MW_HEAP].temporary_count, 1);
	assert_int_equal(rig->snapshot->sites[1].temporary_count, 1);
}

static void a_reset_frees_its_arena_alone(void **state)
{
	(void)state;
	RIG(0);

	for (uint64_t i = 1; i <= 100; i++)
		allocate_in(rig, 1, 1 + i % 2, i * 16, i % 2 ? 3 : 1000);
	deallocate(rig, 1, 32);
	deallocate(rig, 1, 1600);
	resize(rig, 800, 5000, 2000, 0);
	PUT(rig, .kind = MW_EV_RESET, .metric = MW_HEAP, .pid = 1, .block = { .arena = 1 });
	assert_int_equal(look(rig)->totals[MW_HEAP].at[MW_AT_END], 50 * 3);
	assert_int_equal(rig->snapshot->warning_count, 0);
}

static void an_allocator_without_free_has_only_a_total(void **state)
{
	(void)state;
	RIG(0);

	PUT(rig, .kind = MW_EV_MEASURE, .metric = MW_HEAP, .flags = MW_F_TOTAL_ONLY);
	allocate(rig, 1, STACK_A, 64, 10);
	allocate(rig, 1, STACK_A, 64, 10);

	const struct mw_total *total = &look(rig)->totals[MW_HEAP];

	assert_false(total->has[MW_AT_PEAK] || total->has[MW_AT_END]);
	assert_int_equal(total->at[MW_AT_TOTAL], 20);
	assert_int_equal(rig->snapshot->warning_count, 0);
}

static void a_launcher_does_not_pass_for_the_program(void **state)
{
	(void)state;
	RIG(0);

	allocate(rig, 1, STACK_A, 64, 1000);
	PUT(rig, .kind = MW_EV_EXEC, .pid = 1);
	PUT(rig, .kind = MW_EV_MEASURE, .metric = MW_HEAP, .pid = 1, .flags = MW_F_MISSING);
	assert_false(look(rig)->totals[MW_HEAP].has[MW_AT_PEAK]);
	assert_int_equal(rig->snapshot->site_count, 0);
}

static void sampled_blocks_scale_bytes_and_counts(void **state)
{
	(void)state;
	RIG(0);

	for (uint64_t i = 1; i <= 100; i++)
		PUT(rig, .kind = MW_EV_ALLOC, .metric = MW_HEAP, .pid = 1, .stack = STACK_A,
		    .block = { .addr = i * 1024, .size_bytes = 1000, .weight_bytes = 1500 });
	deallocate(rig, 1, 1024);
	assert_int_equal(look(rig)->totals[MW_HEAP].count, 150);
	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_END), 99 * 1500);
}

static void alignment_allows_for_its_offset(void **state)
{
	(void)state;
	RIG(.blocks = { .alignment = 16, .alignment_offset = 8 });

	allocate(rig, 1, STACK_A, 24, 1);
	allocate(rig, 1, STACK_B, 32, 1);
	assert_int_equal(look(rig)->warning_count, 1);
	assert_int_equal(rig->snapshot->warnings[0].addr, 32);
}

static void only_live_blocks_share_a_line(void **state)
{
	(void)state;
	RIG(.blocks.false_sharing = true);

	allocate_in(rig, 2, 0, 1024, 1000);
	deallocate(rig, 1, 1024);
	allocate_in(rig, 3, 0, 1024, 70);
	allocate_in(rig, 4, 0, 1152, 8);
	assert_int_equal(look(rig)->warning_count, 0);
	allocate_in(rig, 4, 0, 1120, 8);
	look(rig);
	assert_int_equal(warned(rig, "false-sharing"), 1);
	assert_int_equal(rig->snapshot->warnings[0].addr, 1088);
}

static void probes_count_calls_and_values(void **state)
{
	(void)state;
	RIG(0);
	mw_string_id function = mw_stacks_add_string(rig->stacks, "reserve");
	mw_string_id name = mw_stacks_add_string(rig->stacks, "n");

	for (uint64_t i = 0; i < 5; i++)
		PUT(rig, .kind = MW_EV_CALL, .pid = 1, .name = function,
		    .values = (uint64_t[]){ name, i % 2 }, .value_count = 2);

	const struct mw_probe_stats *probe = look(rig)->probes;

	assert_int_equal(probe->count, 5);
	assert_int_equal(probe->values[0].histogram.bin_count, 2);
	assert_int_equal(probe->values[0].histogram.bins[0].count, 3);
}

static void sizes_and_warnings_are_bounded(void **state)
{
	(void)state;
	const uint64_t count = 3 * (uint64_t)MW_COUNTED_EXACT_VALUES;

	RIG(.core = { .histograms = true, .by_size = true });
	for (uint64_t i = 1; i <= count; i++)
		allocate(rig, 1, STACK_A, i * 16, i);
	for (uint64_t i = 1; i <= count; i++) {
		MW_FREED char *text = mw_format("%u", (unsigned)(i % 5000));

		deallocate(rig, 1, i * 16);
		PUT(rig, .kind = MW_EV_WARNING, .name = 1,
		    .detail = mw_stacks_add_string(rig->stacks, text));
	}

	const struct mw_histogram *sizes = &look(rig)->calls[MW_HEAP].sizes;

	assert_true(sizes->rounded);
	assert_in_range(sizes->bin_count, 1, MW_COUNTED_EXACT_VALUES + 100);
	assert_int_equal(rig->snapshot->site_count, sizes->bin_count);
	assert_int_equal(rig->snapshot->totals[MW_HEAP].at[MW_AT_PEAK], count * (count + 1) / 2);
	for (size_t i = 0; i < rig->snapshot->site_count; i++)
		assert_int_equal(rig->snapshot->sites[i].at[MW_AT_END], 0);
	assert_in_range(rig->snapshot->warning_count, 1, 2 * MW_WARNINGS_WITH_STACKS + 1);
	assert_true(warned(rig, "more-warnings") > 0);
}

/* Every mix of a huge size, a weight, an arena and a detail. */
static struct mw_block odd_block(uint64_t number)
{
	return (struct mw_block){
		.addr = number * 32,
		.size_bytes = (number & 1 ? UINT64_C(3) << 30 : 0) + number,
		.weight_bytes = number & 2 ? number + 1 : 0,
		.arena = number & 4 ? 1 + number % 3 : 0,
		.detail = number & 8 ? (mw_string_id)number : 0,
	};
}

static void a_live_block_comes_back_as_it_went_in(void **state)
{
	struct mw_block_table live = { 0 };
	struct mw_block taken;

	(void)state;
	for (uint64_t count = MW_SMALL_TABLE_BLOCKS / 2; count <= MW_SMALL_TABLE_BLOCKS * 4;
	     count *= 2) {
		for (uint64_t i = 1; i <= count; i++) {
			struct mw_block block = odd_block(i);

			assert_true(mw_block_table_add(&live, &block));
		}
		for (uint64_t i = 0; i < count; i++) {
			struct mw_block block = odd_block(1 + i * 7 % count);

			assert_true(mw_block_table_take(&live, block.addr, &taken));
			assert_int_equal(taken.size_bytes, block.size_bytes);
			assert_int_equal(taken.weight_bytes, block.weight_bytes);
			assert_int_equal(taken.arena, block.arena);
			assert_int_equal(taken.detail, block.detail);
		}
		assert_int_equal(mw_block_table_any_in(&live, 1), 0);
	}
	mw_block_table_clear(&live);
}

/* Slots are dense at first and then far apart, so that blocks stand in windows and alone. */
static uint64_t slot_addr(uint64_t slot)
{
	return 4096 + (slot < 1500 ? slot * 40 : slot * 8200);
}

static void assert_index_holds(const struct rig *rig, const struct mw_block *model, size_t slots)
{
	mw_block_index index = mw_block_index_of(rig->blocks, 0, 1, MW_HEAP);
	size_t live = 0;

	for (size_t i = 0; i < slots; i++) {
		uint64_t last = slot_addr(i) + MW_MAX(model[i].size_bytes, 1) - 1;
		const struct mw_block *found = mw_block_index_find(&index, last);

		assert_null(mw_block_index_find(&index, last + 1));
		assert_int_equal(found ? found->addr : 0, model[i].addr);
		if (!found)
			continue;
		assert_ptr_equal(found, &index.items[live++]);
		assert_ptr_equal(mw_block_index_find(&index, slot_addr(i)), found);
		assert_int_equal(found->size_bytes, model[i].size_bytes);
		assert_int_equal(found->arena, model[i].arena);
		assert_int_equal(found->tid, model[i].tid);
	}
	assert_int_equal(index.count, live);
	assert_null(mw_block_index_find(&index, 1));
	MW_VEC_FREE(&index);
}

static void a_pointer_into_a_live_block_finds_it(void **state)
{
	static struct mw_block model[2000];
	uint64_t seed = 1;

	(void)state;
	RIG();
	for (int step = 1; step <= 20000; step++) {
		uint64_t slot = random_below(&seed, MW_COUNT(model));

		/* Twice in a row leaves a lone block in the table's cached slot. */
		for (uint64_t times = 1 + random_below(&seed, 2); times; times--) {
			struct mw_block *block = &model[slot];

			if (block->addr) {
				deallocate(rig, 1, block->addr);
				*block = (struct mw_block){ 0 };
				continue;
			}
			*block = (struct mw_block){ .addr = slot_addr(slot),
						    .size_bytes = random_below(&seed, 39),
						    .arena = random_below(&seed, 3),
						    .tid = 1 + step % 4 };
			allocate_in(rig, block->tid, block->arena, block->addr, block->size_bytes);
		}
		if (step % 100 == 0)
			assert_index_holds(rig, model, MW_COUNT(model));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_realloc_is_one_call_that_releases_and_allocates),
		cmocka_unit_test(a_failed_realloc_leaves_the_block_as_it_was),
		cmocka_unit_test(heap_errors_are_told_apart_and_counted),
		cmocka_unit_test(blocks_that_were_never_seen_are_no_error),
		cmocka_unit_test(leaks_of_processes_add_up_past_the_peak),
		cmocka_unit_test(a_block_is_temporary_until_its_thread_allocates_again),
		cmocka_unit_test(a_reset_frees_its_arena_alone),
		cmocka_unit_test(a_live_block_comes_back_as_it_went_in),
		cmocka_unit_test(a_pointer_into_a_live_block_finds_it),
		cmocka_unit_test(an_allocator_without_free_has_only_a_total),
		cmocka_unit_test(a_launcher_does_not_pass_for_the_program),
		cmocka_unit_test(sampled_blocks_scale_bytes_and_counts),
		cmocka_unit_test(alignment_allows_for_its_offset),
		cmocka_unit_test(only_live_blocks_share_a_line),
		cmocka_unit_test(probes_count_calls_and_values),
		cmocka_unit_test(sizes_and_warnings_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
