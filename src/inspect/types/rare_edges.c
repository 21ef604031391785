#include "inspect/types/rare_edges.h"

#include "util/scoped.h"

/* Fewer than one block in so many is few. */
#define RARITY 8
#define MAX_GROUPED_BYTES 1024
#define RECENT_PAIRS 256
#define PREFETCH_EDGES 16

struct census {
	struct mw_graph *graph;
	const mw_type_id *type_of;
	uint64_t *block_counts;    /* By type. */
	struct mw_map edge_counts; /* By pair of types. */
	struct recent_pair {
		uint32_t pair;
		uint64_t count; /* Not in the map yet; later, whether the pair is rare. */
	} recent[RECENT_PAIRS];
};

static inline uint32_t pair_at(const struct census *census, uint32_t block, uint32_t at)
{
	const struct mw_graph *graph = census->graph;

	if (graph->edges.count - at > PREFETCH_EDGES)
		__builtin_prefetch(
			&census->type_of[mw_edge_block(graph->edges.items[at + PREFETCH_EDGES])]);
	return (uint32_t)census->type_of[block] << 16 |
	       census->type_of[mw_edge_block(graph->edges.items[at])];
}

static inline struct recent_pair *recent_of(struct census *census, uint32_t pair)
{
	return &census->recent[((pair >> 16) * 31 + pair) % RECENT_PAIRS];
}

static void flush(struct census *census, struct recent_pair *recent)
{
	if (recent->count)
		mw_map_put(&census->edge_counts, recent->pair)->number += recent->count;
	*recent = (struct recent_pair){ 0 };
}

static void count_pairs(struct census *census)
{
	const struct mw_graph *graph = census->graph;

	for (uint32_t block = 0; block < mw_block_set_count(graph->blocks); block++) {
		census->block_counts[census->type_of[block]]++;
		for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1];
		     at++) {
			uint32_t pair = pair_at(census, block, at);
			struct recent_pair *recent = recent_of(census, pair);

			if (recent->pair != pair) {
				flush(census, recent);
				recent->pair = pair;
			}
			recent->count++;
		}
	}
	for (size_t i = 0; i < RECENT_PAIRS; i++)
		flush(census, &census->recent[i]);
}

static bool is_rare(const struct census *census, const struct mw_map_slot *pair)
{
	return pair->number * RARITY < MW_MIN(census->block_counts[pair->key >> 16],
					      census->block_counts[pair->key & UINT16_MAX]);
}

static void mark_edges(struct census *census)
{
	struct mw_graph *graph = census->graph;

	for (uint32_t block = 0; block < mw_block_set_count(graph->blocks); block++) {
		for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1];
		     at++) {
			uint32_t pair = pair_at(census, block, at);
			struct recent_pair *recent = recent_of(census, pair);

			if (recent->pair != pair)
				*recent = (struct recent_pair){
					pair,
					is_rare(census, mw_map_find(&census->edge_counts, pair))
				};
			if (recent->count)
				graph->edges.items[at] |= MW_EDGE_DOUBTFUL;
		}
	}
}

void mw_doubt_rare_edges(struct mw_graph *graph, const struct mw_type_table *table,
			 const mw_type_id *type_of)
{
	MW_FREED uint64_t *block_counts = mw_alloc(table->types.count, sizeof(*block_counts));
	struct census census = { .graph = graph, .type_of = type_of, .block_counts = block_counts };
	bool has_rare = false;

	count_pairs(&census);
	MW_MAP_FOREACH (pair, &census.edge_counts)
		has_rare |= is_rare(&census, pair);
	if (has_rare)
		mark_edges(&census);
	mw_map_clear(&census.edge_counts);
}

bool mw_ends_in_pointer(const struct mw_heap_piece *piece, uint64_t size_bytes)
{
	if (!piece->pointer_count)
		return false;

	const struct mw_pointer *last = &piece->pointers[piece->pointer_count - 1];

	return (last->word + UINT64_C(1)) * sizeof(uint64_t) == size_bytes &&
	       size_bytes <= MAX_GROUPED_BYTES && mw_edge_block(last->edge) != piece->block &&
	       (piece->pointer_count == 1 || last[-1].edge != last->edge);
}

/* Its number has the count of the group's blocks, above that of those that end in a pointer. */
static struct mw_map_slot *group_of(struct mw_map *groups, const struct mw_graph *graph,
				    const mw_type_id *type_of, uint32_t block)
{
	uint64_t key = MW_MIN(mw_block_size(graph->blocks, block), MAX_GROUPED_BYTES + 1) << 16 |
		       type_of[block];
	struct mw_map_slot *slot = mw_map_find(groups, key);

	return slot ? slot : mw_map_put(groups, key);
}

void mw_doubt_last_words(struct mw_graph *graph, const mw_type_id *type_of,
			 const bool *ends_in_pointer)
{
	uint32_t count = graph->is_cut ? 0 : mw_block_set_count(graph->blocks);
	struct mw_map groups = { 0 };

	for (uint32_t block = 0; block < count; block++)
		group_of(&groups, graph, type_of, block)->number +=
			(UINT64_C(1) << 32) + ends_in_pointer[block];
	for (uint32_t block = 0; block < count; block++) {
		if (!ends_in_pointer[block])
			continue;

		uint64_t counts = group_of(&groups, graph, type_of, block)->number;

		if (4 * (counts & UINT32_MAX) < 3 * (counts >> 32))
			graph->edges.items[graph->first_edges[block + 1] - 1] |= MW_EDGE_DOUBTFUL;
	}
	mw_map_clear(&groups);
}
