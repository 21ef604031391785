/*
 * One search, breadth first, from all roots at once. A block is crowded if it has more owners than
 * its set names. The search enters it by any sure edge, and every other block only from its parent.
 */
#include "inspect/nearest.h"

#include "util/scoped.h"

#define SMALL_DIVISOR 64 /* Of the blocks, and of their bytes. */
#define BLOCKS_PER_REPORT 65536

struct search {
	const struct mw_graph *graph;
	const struct mw_type_table *table;
	const mw_type_id *type_of;
	struct mw_reach *reach;
	struct mw_map sets; /* The numbers of those made here, by their owners. */
	bool *is_queued;
	uint32_t *queue, queued;
};

static const struct mw_owner_set *set_at(const struct mw_reach *reach, uint32_t block)
{
	return &reach->sets.items[reach->set_of[block]];
}

/* An interpreter's objects have rules of their own. */
static bool is_crowded(const struct search *search, uint32_t block)
{
	const struct mw_owner_set *set = set_at(search->reach, block);

	return set->has_more && search->graph->owners.items[set->owners[0]].rank >= MW_RANK_LASTING;
}

static bool is_much_crowded(const struct search *search)
{
	const struct mw_block_set *blocks = search->graph->blocks;
	uint64_t all_bytes = 0;
	uint64_t crowded_bytes = 0;
	uint32_t crowded_count = 0;

	for (uint32_t block = 0; block < mw_block_set_count(blocks); block++) {
		all_bytes += mw_block_size(blocks, block);
		if (is_crowded(search, block)) {
			crowded_bytes += mw_block_size(blocks, block);
			crowded_count++;
		}
	}
	return crowded_bytes > all_bytes / SMALL_DIVISOR ||
	       crowded_count > mw_block_set_count(blocks) / SMALL_DIVISOR;
}

static uint32_t with_others(struct search *search, struct mw_owner_set set)
{
	struct mw_map_slot *slot = mw_map_put(
		&search->sets, mw_hash_bytes(set.owners, set.count * sizeof(*set.owners)));

	if (!slot->number) {
		set.has_more = true;
		slot->number = search->reach->sets.count;
		MW_VEC_PUSH(&search->reach->sets, set);
	}
	return (uint32_t)slot->number;
}

static void enqueue(struct search *search, uint32_t block, uint32_t parent)
{
	search->is_queued[block] = true;
	search->reach->parents[block] = parent;
	search->queue[search->queued++] = block;
}

/*
 * A global with a name says most. Other words are often stale or in passing, and count only where
 * they lead to an object of a known class.
 */
static bool may_enter(const struct search *search, uint32_t owner, uint32_t edge)
{
	const struct mw_graph_owner *by = &search->graph->owners.items[owner];
	uint32_t block = mw_edge_block(edge);

	return edge == block && is_crowded(search, block) &&
	       ((by->rank == MW_RANK_LASTING && !by->is_nameless) ||
		search->table->types.items[search->type_of[block]].kind == MW_TYPE_CLASS);
}

/* An owner that has entered goes on by any sure edge. */
static bool leads_on(const struct search *search, uint32_t block, uint32_t edge)
{
	if (is_crowded(search, block))
		return edge == mw_edge_block(edge) && is_crowded(search, edge);
	return !mw_reach_is_lost(search->reach, block) &&
	       may_enter(search, set_at(search->reach, block)->owners[0], edge);
}

static bool are_alike(const struct mw_graph_owner *one, const struct mw_graph_owner *other)
{
	return one->rank == other->rank && one->is_nameless == other->is_nameless &&
	       one->points_to_a_start == other->points_to_a_start;
}

/* The edges of one owner are adjacent. */
static void enter_from_root(struct search *search, uint32_t at)
{
	const struct mw_graph_owner *owners = search->graph->owners.items;
	struct mw_root_edge edge = search->graph->root_edges.items[at];
	uint32_t block = mw_edge_block(edge.edge);
	struct mw_owner_set set = { 0 };

	if (!may_enter(search, edge.owner, edge.edge))
		return;
	if (search->is_queued[block]) {
		set = *set_at(search->reach, block);
		if (set.count == MW_NAMED_OWNERS || set.owners[set.count - 1] == edge.owner ||
		    !are_alike(&owners[edge.owner], &owners[set.owners[0]]))
			return;
	} else {
		enqueue(search, block, MW_PARENT_IS_ROOT | at);
	}
	set.owners[set.count++] = edge.owner;
	search->reach->set_of[block] = with_others(search, set);
}

static void enter_from_roots(struct search *search, bool points_to_a_start)
{
	const struct mw_graph *graph = search->graph;

	for (uint32_t at = 0; at < graph->root_edges.count; at++) {
		if (graph->owners.items[graph->root_edges.items[at].owner].points_to_a_start ==
		    points_to_a_start)
			enter_from_root(search, at);
	}
}

static void follow_edges(struct search *search, uint32_t block)
{
	const struct mw_graph *graph = search->graph;
	struct mw_reach *reach = search->reach;

	for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1]; at++) {
		uint32_t edge = graph->edges.items[at];
		uint32_t target = mw_edge_block(edge);

		if (search->is_queued[target] ||
		    (reach->parents[target] != block && !leads_on(search, block, edge)))
			continue;
		if (is_crowded(search, target))
			reach->set_of[target] = with_others(search, *set_at(reach, block));
		enqueue(search, target, block);
	}
}

bool mw_nearest_owners_find(const struct mw_graph *graph, const struct mw_type_table *table,
			    const mw_type_id *type_of, struct mw_progress *progress,
			    struct mw_reach *reach)
{
	struct search search = {
		.graph = graph, .table = table, .type_of = type_of, .reach = reach
	};
	uint32_t count = mw_block_set_count(graph->blocks);
	bool goes_on = true;

	if (graph->is_cut || !is_much_crowded(&search))
		return true;

	MW_FREED bool *is_queued = mw_alloc(count, sizeof(*is_queued));

	search.is_queued = is_queued;
	search.queue = reach->order;
	/* A pool is named after the variable that has its start, and not after what is in it. */
	enter_from_roots(&search, true);
	enter_from_roots(&search, false);
	for (uint32_t block = 0; block < count; block++) {
		if (!is_queued[block] && (reach->parents[block] & MW_PARENT_IS_ROOT))
			enqueue(&search, block, reach->parents[block]);
	}
	for (uint32_t i = 0; i < search.queued && goes_on; i++) {
		follow_edges(&search, search.queue[i]);
		goes_on = i % BLOCKS_PER_REPORT ||
			  mw_progress_go_on(progress, "finding the nearest owners", i, count);
	}
	mw_map_clear(&search.sets);
	return goes_on;
}
