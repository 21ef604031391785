#include "inspect/rows.h"

#include <string.h>

#include "inspect/paths.h"
#include "inspect/types/looks.h"
#include "util/scoped.h"

#define MAX_OWNERS 1000
#define BLOCKS_PER_REPORT 262144
#define PREFETCH_BLOCKS 16
/* DWARF is slow to read, so only owners that a first screen could show get a variable. */
#define NAMED_VARIABLES 12
#define MIN_SHARE_FOR_VARIABLE 100
/* More than libstdc++ keeps for exceptions. */
#define MIN_BYTES_FOR_VARIABLE (UINT64_C(80) << 10)
#define SAMPLED_TYPES 200

struct type_sum {
	struct mw_type_contents row;
	mw_type_id id;
	uint32_t sampled; /* One of its blocks. */
};

struct owner_sum {
	struct mw_owner_contents row;
	uint32_t set;
	uint32_t main_edge; /* The root edge through which most is held. */
	uint64_t main_bytes;
};

struct sums {
	const struct mw_known_blocks *known;
	struct type_sum *types;   /* By id, until they are sorted. */
	struct owner_sum *owners; /* By set, likewise. */
	struct edge_sum {
		uint64_t bytes;
		uint32_t set;
	} * edges; /* By root edge. */
	struct mw_paths paths;
};

static void add_pins(struct sums *sums, const struct mw_heap_layout *layout)
{
	const struct mw_known_blocks *known = sums->known;

	for (size_t i = 0; i < layout->pins.count; i++) {
		struct mw_pin pin = layout->pins.items[i];
		uint32_t block = mw_block_set_find(known->graph->blocks, pin.addr);

		if (block == MW_NO_BLOCK)
			continue;
		sums->types[known->type_of[block]].row.pinned_bytes += pin.pinned_bytes;
		sums->owners[known->reach->set_of[block]].row.pinned_bytes += pin.pinned_bytes;
	}
}

static void add_to_type(struct sums *sums, uint32_t block, struct mw_amount amount)
{
	const struct mw_reach *reach = sums->known->reach;
	struct type_sum *type = &sums->types[sums->known->type_of[block]];
	uint64_t count = type->row.in_use.count + amount.count;

	/* The first block of a type is often unlike the many; this one is in their later half. */
	if (amount.count && !(count & (count - 1)))
		type->sampled = block;
	mw_amount_add(&type->row.in_use, amount);
	if (mw_reach_is_lost(reach, block))
		mw_amount_add(&type->row.lost, amount);
	if (mw_reach_is_lost_root(reach, block))
		mw_amount_add(&type->row.lost_roots, amount);
}

/*
 * Takes a block after its parent. To need no more memory, it then replaces the block's set with its
 * path, and its parent with the root edge at the top of its parents.
 */
static void add_block(struct sums *sums, uint32_t block)
{
	const struct mw_known_blocks *known = sums->known;
	struct mw_reach *reach = known->reach;
	struct mw_amount amount = { mw_block_size(known->graph->blocks, block),
				    !known->is_part || !known->is_part[block] };
	uint32_t set = reach->set_of[block], parent = reach->parents[block];
	bool is_top = parent & MW_PARENT_IS_ROOT;
	uint32_t top = is_top ? parent : reach->parents[parent];
	uint32_t path = mw_paths_step(&sums->paths, is_top ? MW_NO_PATH : reach->set_of[parent],
				      set, known->type_of[block]);

	add_to_type(sums, block, amount);
	mw_amount_add(&sums->owners[set].row.held, amount);
	mw_amount_add(&sums->paths.rows.items[path].own, amount);
	if (top != MW_NO_BLOCK) {
		struct edge_sum *edge = &sums->edges[top & ~MW_PARENT_IS_ROOT];

		if (is_top)
			edge->set = set;
		if (edge->set == set)
			edge->bytes += amount.bytes;
	}
	reach->set_of[block] = path;
	reach->parents[block] = top;
}

static int compare_amounts(struct mw_amount a, struct mw_amount b)
{
	if (a.bytes != b.bytes)
		return a.bytes > b.bytes ? -1 : 1;
	return (a.count < b.count) - (a.count > b.count);
}

static int larger_type_first(const void *left, const void *right)
{
	const struct type_sum *a = left, *b = right;
	int order = compare_amounts(a->row.in_use, b->row.in_use);

	return order ? order : a->id - b->id;
}

static int larger_owner_first(const void *left, const void *right)
{
	const struct owner_sum *a = left, *b = right;
	int order = compare_amounts(a->row.held, b->row.held);

	return order ? order : (a->set > b->set) - (a->set < b->set);
}

static bool is_empty(struct mw_amount amount)
{
	return !amount.bytes && !amount.count;
}

/* Returns the index of each type's row. */
static size_t *list_types(struct sums *sums, struct mw_contents *contents)
{
	const struct mw_known_blocks *known = sums->known;
	const struct mw_block_set *blocks = known->graph->blocks;
	size_t count = known->table->types.count, *indexes = mw_alloc(count, sizeof(*indexes));

	for (size_t id = 0; id < count; id++)
		sums->types[id].id = (mw_type_id)id;
	qsort(sums->types, count, sizeof(*sums->types), larger_type_first);
	for (size_t i = 0; i < count && !is_empty(sums->types[i].row.in_use); i++) {
		struct type_sum *type = &sums->types[i];
		uint64_t addr = mw_block_addr(blocks, type->sampled);

		type->row.name = mw_strdup(known->table->types.items[type->id].name);
		if (known->show_contents && i < SAMPLED_TYPES && type->row.in_use.count)
			type->row.sample = mw_looks_sample(
				known->dump,
				(struct mw_range){ addr,
						   addr + mw_block_size(blocks, type->sampled) });
		indexes[type->id] = i;
		mw_amount_add(&contents->in_use, type->row.in_use);
		mw_amount_add(&contents->lost, type->row.lost);
		MW_VEC_PUSH(&contents->types, type->row);
	}
	return indexes;
}

static void find_main_edges(struct sums *sums)
{
	for (uint32_t edge = 0; edge < sums->known->graph->root_edges.count; edge++) {
		struct owner_sum *owner = &sums->owners[sums->edges[edge].set];

		if (sums->edges[edge].bytes > owner->main_bytes) {
			owner->main_bytes = sums->edges[edge].bytes;
			owner->main_edge = edge;
		}
	}
}

static char *variable_of(const struct mw_known_blocks *known, const struct owner_sum *owner)
{
	/* In a table of pointers, no one word stands for the rest. */
	if (!owner->main_bytes || owner->main_bytes < owner->row.held.bytes / 4)
		return NULL;

	struct mw_root_edge edge = known->graph->root_edges.items[owner->main_edge];
	const char *name =
		edge.place ? mw_roots_variable(known->roots, mw_graph_root_word(known->graph, edge))
			   : NULL;

	return name ? mw_strdup(name) : NULL;
}

static void merge_owner(struct owner_sum *into, struct owner_sum *from)
{
	mw_amount_add(&into->row.held, from->row.held);
	into->row.pinned_bytes += from->row.pinned_bytes;
	if (into->row.kind != from->row.kind)
		into->row.kind = MW_OWNER_SEVERAL;
	free(from->row.name);
	from->row = (struct mw_owner_contents){ 0 };
}

/* Sets that have one name become one, as do the smallest. Returns the set that each went into. */
static uint32_t *name_owners(struct sums *sums, struct owner_sum *owners, size_t count)
{
	const struct mw_known_blocks *known = sums->known;
	uint32_t *merged = mw_alloc(known->reach->sets.count, sizeof(*merged));
	struct mw_map named = { 0 };

	for (size_t i = 0; i < count && !is_empty(owners[i].row.held); i++) {
		const struct mw_owner_set *set = &known->reach->sets.items[owners[i].set];
		struct mw_owner_contents *row = &owners[i].row;

		row->name = i < MAX_OWNERS ? mw_owner_set_name(known->graph, set)
					   : mw_strdup("other owners");
		row->kind = mw_owner_set_kind(known->graph, set);

		struct mw_map_slot *slot =
			mw_map_put(&named, mw_hash_bytes(row->name, strlen(row->name)));

		if (slot->pointer)
			merge_owner(slot->pointer, &owners[i]);
		else
			slot->pointer = &owners[i];
		merged[owners[i].set] = ((struct owner_sum *)slot->pointer)->set;
	}
	mw_map_clear(&named);
	return merged;
}

/* Returns the index of each set's row. */
static size_t *list_owners(struct sums *sums, struct mw_contents *contents)
{
	size_t set_count = sums->known->reach->sets.count, count = set_count - 1;
	size_t *indexes = mw_alloc(set_count, sizeof(*indexes));
	struct owner_sum *owners = sums->owners + 1; /* Without the lost. */

	find_main_edges(sums);
	for (uint32_t set = 0; set < set_count; set++)
		sums->owners[set].set = set;
	qsort(owners, count, sizeof(*owners), larger_owner_first);

	MW_FREED uint32_t *merged = name_owners(sums, owners, count);

	qsort(owners, count, sizeof(*owners), larger_owner_first);
	for (size_t i = 0; i < count && owners[i].row.name; i++) {
		if (i < NAMED_VARIABLES &&
		    owners[i].row.held.bytes >=
			    MW_MAX(MIN_BYTES_FOR_VARIABLE,
				   contents->in_use.bytes / MIN_SHARE_FOR_VARIABLE))
			owners[i].row.variable = variable_of(sums->known, &owners[i]);
		owners[i].row.typical = MW_NO_INDEX;
		indexes[owners[i].set] = i;
		MW_VEC_PUSH(&contents->owners, owners[i].row);
	}
	indexes[MW_LOST] = MW_NO_INDEX;
	for (size_t set = 1; set < set_count; set++)
		indexes[set] = indexes[merged[set]];
	return indexes;
}

/* The order jumps about in the arrays, but is known ahead. */
MW_PREFETCHER void prefetch_block(const struct mw_known_blocks *known, uint32_t block)
{
	__builtin_prefetch(&known->graph->blocks->packed.items[block]);
	__builtin_prefetch(&known->reach->set_of[block]);
	__builtin_prefetch(&known->reach->parents[block]);
	__builtin_prefetch(&known->type_of[block]);
}

MW_PREFETCHER void prefetch_parent(const struct mw_reach *reach, uint32_t block)
{
	uint32_t parent = reach->parents[block];

	if (parent & MW_PARENT_IS_ROOT)
		return;
	__builtin_prefetch(&reach->set_of[parent]);
	__builtin_prefetch(&reach->parents[parent]);
}

static bool add_blocks(struct sums *sums, struct mw_progress *progress)
{
	uint32_t count = mw_block_set_count(sums->known->graph->blocks);
	const uint32_t *order = sums->known->reach->order;

	for (uint32_t i = 0; i < count; i++) {
		if (i % BLOCKS_PER_REPORT == 0 &&
		    !mw_progress_go_on(progress, "adding up", i, count))
			return false;
		if (count - i > PREFETCH_BLOCKS) {
			prefetch_block(sums->known, order[i + PREFETCH_BLOCKS]);
			prefetch_parent(sums->known->reach, order[i + PREFETCH_BLOCKS / 2]);
		}
		add_block(sums, order[i]);
	}
	return true;
}

bool mw_rows_sum(const struct mw_known_blocks *known, struct mw_progress *progress,
		 struct mw_contents *contents)
{
	size_t set_count = known->reach->sets.count;
	MW_FREED struct type_sum *types = mw_alloc(known->table->types.count, sizeof(*types));
	MW_FREED struct owner_sum *owners = mw_alloc(set_count, sizeof(*owners));
	MW_FREED struct edge_sum *edges = mw_alloc(known->graph->root_edges.count, sizeof(*edges));
	struct sums sums = { known, types, owners, edges, { .table = known->table } };

	add_pins(&sums, &contents->layout);

	bool is_done = add_blocks(&sums, progress);

	if (is_done) {
		MW_FREED size_t *type_rows = list_types(&sums, contents);
		MW_FREED size_t *owner_rows = list_owners(&sums, contents);

		mw_paths_finish(&sums.paths, owner_rows, set_count, type_rows, contents);
	}
	mw_paths_release(&sums.paths);
	return is_done;
}
