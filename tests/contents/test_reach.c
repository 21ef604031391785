/* Random block sets and graphs, beside models that are too slow to be wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "inspect/nearest.h"
#include "inspect/types/class_names.h"
#include "util/scoped.h"

#define ROUNDS 2000
#define MAX_BLOCKS 40
#define MAX_OWNERS 6
#define BIT(n) (UINT64_C(1) << (n))

static uint64_t seed;

static uint32_t below(uint64_t bound)
{
	return (uint32_t)((mw_hash(++seed) >> 32) * bound >> 32);
}

/* Mostly small, but of every order of size. */
static uint64_t random_length(void)
{
	return below(8) ? below(100) : below(BIT(below(28)));
}

static void expect_found(const struct mw_block_set *set, const struct mw_range *ranges,
			 uint32_t count, uint64_t addr)
{
	uint32_t expected = MW_NO_BLOCK;

	for (uint32_t i = 0; i < count; i++) {
		if (ranges[i].start <= addr && addr < ranges[i].end)
			expected = i;
	}
	assert_int_equal(mw_block_set_find(set, addr), expected);
}

static void a_block_set_agrees_with_a_list(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		struct mw_block_set set = { 0 };
		struct mw_range ranges[MAX_BLOCKS];
		uint32_t count = below(MAX_BLOCKS);
		uint64_t addr = BIT(12 + below(35));

		for (uint32_t i = 0; i < count; i++) {
			ranges[i] = (struct mw_range){ addr, addr + random_length() };
			assert_true(mw_block_set_add(&set, addr, ranges[i].end - addr));
			assert_false(mw_block_set_add(&set, addr, 1));
			addr = MW_MAX(ranges[i].end, addr + 1) + (below(2) ? random_length() : 0);
		}
		mw_block_set_index(&set);
		expect_found(&set, ranges, count, 0);
		for (uint32_t i = 0; i < count; i++) {
			assert_int_equal(mw_block_size(&set, i), ranges[i].end - ranges[i].start);
			assert_int_equal(mw_block_set_before(&set, ranges[i].start), i);
			expect_found(&set, ranges, count, ranges[i].start - 1);
			expect_found(&set, ranges, count, ranges[i].start + random_length());
			expect_found(&set, ranges, count, ranges[i].end - 1);
			expect_found(&set, ranges, count, ranges[i].end);
		}
		mw_block_set_release(&set);
	}
}

/* Sets of blocks are bits. */
struct model {
	uint32_t count, owner_count;
	uint64_t next[MAX_BLOCKS], strong_next[MAX_BLOCKS], doubtful_next[MAX_BLOCKS];
	uint64_t rooted, strongly_rooted[MAX_OWNERS];
	struct mw_block_set blocks;
	struct mw_graph graph;
	struct mw_reach reach;
};

static uint64_t closure(const uint64_t *next, uint64_t blocks)
{
	for (uint64_t before = 0; blocks != before;) {
		before = blocks;
		for (int i = 0; i < MAX_BLOCKS; i++)
			blocks |= blocks & BIT(i) ? next[i] : 0;
	}
	return blocks;
}

static uint32_t random_edge(uint32_t count, uint64_t *any, uint64_t *strong, uint64_t *doubtful)
{
	uint32_t block = below(count);

	*any |= BIT(block);
	if (!below(6))
		return block | MW_EDGE_WEAK;
	if (doubtful && !below(3)) {
		*doubtful |= BIT(block);
		return block | MW_EDGE_DOUBTFUL;
	}
	*strong |= BIT(block);
	return block;
}

static void make_model(struct model *model, bool has_stacks, bool has_doubts)
{
	struct mw_graph *graph = &model->graph;
	uint32_t degree = 2 + below(3);

	*model = (struct model){ .count = 1 + below(MAX_BLOCKS),
				 .owner_count = below(MAX_OWNERS + 1) };
	graph->blocks = &model->blocks;
	graph->first_edges = mw_alloc(model->count + 1, sizeof(*graph->first_edges));
	for (uint32_t i = 0; i < model->count; i++) {
		mw_block_set_add(&model->blocks, BIT(16) * (i + 1), 1 + below(BIT(below(16))));
		for (uint32_t left = below(degree); left; left--)
			MW_VEC_PUSH(&graph->edges,
				    random_edge(model->count, &model->next[i],
						&model->strong_next[i],
						has_doubts ? &model->doubtful_next[i] : NULL));
		graph->first_edges[i + 1] = (uint32_t)graph->edges.count;
	}
	for (uint32_t i = 0; i < model->owner_count; i++)
		mw_graph_add_owner(graph, "owner", MW_OWNER_GLOBAL,
				   has_stacks && below(2) ? MW_RANK_PASSING : MW_RANK_LASTING);
	for (uint32_t left = 2 * model->owner_count; left; left--) {
		struct mw_root_edge edge = { .owner = below(model->owner_count) };

		edge.edge = random_edge(model->count, &model->rooted,
					&model->strongly_rooted[edge.owner], NULL);
		MW_VEC_PUSH(&graph->root_edges, edge);
	}
	mw_block_set_index(&model->blocks);
	assert_true(mw_reach_find(graph, NULL, NULL, &model->reach));
}

static void for_each_model(bool has_stacks, bool has_doubts,
			   void (*check)(const struct model *model))
{
	for (int round = 0; round < ROUNDS; round++) {
		struct model model;

		make_model(&model, has_stacks, has_doubts);
		check(&model);
		mw_reach_release(&model.reach);
		mw_graph_release(&model.graph);
		mw_block_set_release(&model.blocks);
	}
}

static void check_lost(const struct model *model)
{
	uint64_t held = closure(model->next, model->rooted), explained = held;

	for (uint32_t i = 0; i < model->count; i++) {
		assert_int_equal(mw_reach_is_lost(&model->reach, i), !(held & BIT(i)));
		if (!mw_reach_is_lost_root(&model->reach, i))
			continue;

		uint64_t below_root = closure(model->next, BIT(i));

		assert_true(mw_reach_is_lost(&model->reach, i));
		for (uint32_t other = 0; other < model->count; other++)
			assert_false(other != i && (below_root & BIT(other)) &&
				     mw_reach_is_lost_root(&model->reach, other));
		explained |= below_root;
	}
	assert_int_equal(explained, BIT(model->count) - 1);
}

static void what_no_root_leads_to_is_lost_under_the_fewest_roots(void **state)
{
	(void)state;
	for_each_model(true, true, check_lost);
}

/* A block's set starts with the lasting owners that lead to it, and has none that does not. */
static void check_owners(const struct model *model)
{
	for (uint32_t i = 0; i < model->count; i++) {
		const struct mw_owner_set *set = &model->reach.sets.items[model->reach.set_of[i]];
		uint32_t lasting = 0, all = 0, holders = 0;

		for (uint32_t owner = 0; owner < model->owner_count; owner++) {
			if (!(closure(model->strong_next, model->strongly_rooted[owner]) & BIT(i)))
				continue;
			all++;
			holders |= 1U << owner;
			if (model->graph.owners.items[owner].rank == MW_RANK_LASTING &&
			    lasting++ < MW_NAMED_OWNERS)
				assert_int_equal(set->owners[lasting - 1], owner);
		}
		for (uint32_t at = 0; all && at < set->count; at++)
			assert_true(holders & 1U << set->owners[at]);
		assert_true(set->count >= MW_MIN(lasting, MW_NAMED_OWNERS));
		if (all && (lasting == all || !lasting)) {
			assert_int_equal(set->count, MW_MIN(all, MW_NAMED_OWNERS));
			assert_int_equal(set->has_more, all > MW_NAMED_OWNERS);
		}
	}
}

static void a_block_has_the_owners_that_lead_to_it(void **state)
{
	(void)state;
	for_each_model(false, false, check_owners);
	for_each_model(true, false, check_owners);
}

static uint64_t cross_doubtful(const struct model *model, uint64_t blocks)
{
	uint64_t further = blocks;

	for (uint32_t i = 0; i < model->count; i++)
		further |= blocks & BIT(i) ? model->doubtful_next[i] : 0;
	return further;
}

static void check_nearest(const struct model *model)
{
	uint64_t reached[MAX_OWNERS], settled = 0;

	for (uint32_t owner = 0; owner < model->owner_count; owner++)
		reached[owner] = closure(model->strong_next, model->strongly_rooted[owner]);
	for (int doubts = 0; doubts < 5; doubts++) {
		for (uint32_t i = 0; i < model->count; i++) {
			const struct mw_owner_set *set =
				&model->reach.sets.items[model->reach.set_of[i]];
			uint32_t count = 0;

			for (uint32_t owner = 0; owner < model->owner_count; owner++) {
				if ((reached[owner] & ~settled & BIT(i)) &&
				    count++ < MW_NAMED_OWNERS)
					assert_int_equal(set->owners[count - 1], owner);
			}
			if (!count)
				continue;
			assert_int_equal(set->count + set->has_more,
					 MW_MIN(count, MW_NAMED_OWNERS + 1));
			settled |= BIT(i);
		}
		for (uint32_t owner = 0; owner < model->owner_count; owner++)
			reached[owner] =
				closure(model->strong_next, cross_doubtful(model, reached[owner]));
	}
}

static void the_owners_that_need_the_fewest_doubtful_edges_win(void **state)
{
	(void)state;
	for_each_model(false, true, check_nearest);
}

static void check_order(const struct model *model)
{
	uint64_t seen = 0;

	for (uint32_t i = 0; i < model->count; i++) {
		uint32_t block = model->reach.order[i], parent = model->reach.parents[block];

		if (!(parent & MW_PARENT_IS_ROOT))
			assert_true((seen & BIT(parent)) && (model->next[parent] & BIT(block)));
		else if (parent != MW_NO_BLOCK)
			assert_int_equal(mw_edge_block(model->graph.root_edges
							       .items[parent & ~MW_PARENT_IS_ROOT]
							       .edge),
					 block);
		seen |= BIT(block);
	}
	assert_int_equal(seen, BIT(model->count) - 1);
}

static void each_block_follows_a_parent_that_points_to_it(void **state)
{
	(void)state;
	for_each_model(true, true, check_order);
}

/* It may rename the owners of a crowded block, but only after ones that lead to it. */
static void the_nearest_owners_lead_to_their_blocks(void **state)
{
	static const mw_type_id type_of[MAX_BLOCKS];
	struct mw_type_table table;

	(void)state;
	mw_type_table_init(&table);
	for (int round = 0; round < ROUNDS; round++) {
		struct model model;

		make_model(&model, round % 2, false);
		assert_true(
			mw_nearest_owners_find(&model.graph, &table, type_of, NULL, &model.reach));
		check_lost(&model);
		check_order(&model);
		for (uint32_t i = 0; i < model.count; i++) {
			const struct mw_owner_set *set =
				&model.reach.sets.items[model.reach.set_of[i]];

			for (uint32_t at = 0; set->has_more && at < set->count; at++)
				assert_true(closure(model.next,
						    model.strongly_rooted[set->owners[at]]) &
					    BIT(i));
		}
		mw_reach_release(&model.reach);
		mw_graph_release(&model.graph);
		mw_block_set_release(&model.blocks);
	}
	mw_type_table_release(&table);
}

static void classes_are_named_as_they_were_written(void **state)
{
	static const char *const names[][2] = {
		{ "std::_Sp_counted_ptr_inplace<a::Job const, std::allocator<void>, (__gnu_cxx::_Lock_policy)2>",
		  "a::Job" },
		{ "std::__1::__shared_ptr_emplace<Pair<int, long>, std::__1::allocator<Pair<int, long> > >",
		  "Pair<int, long>" },
		{ "std::_Sp_counted_ptr<Job*, (__gnu_cxx::_Lock_policy)2>", "std::shared_ptr" },
		{ "Box<std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > >",
		  "Box<std::string>" },
		{ "(anonymous namespace)::Task<void (int, int)>", "Task<void (int, int)>" },
		{ "std::_Sp_counted_ptr_inplace<Cut<", "Cut<" },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(names); i++) {
		MW_FREED char *name = mw_class_name(names[i][0]);

		assert_string_equal(name, names[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_set_agrees_with_a_list),
		cmocka_unit_test(what_no_root_leads_to_is_lost_under_the_fewest_roots),
		cmocka_unit_test(a_block_has_the_owners_that_lead_to_it),
		cmocka_unit_test(the_owners_that_need_the_fewest_doubtful_edges_win),
		cmocka_unit_test(each_block_follows_a_parent_that_points_to_it),
		cmocka_unit_test(the_nearest_owners_lead_to_their_blocks),
		cmocka_unit_test(classes_are_named_as_they_were_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
