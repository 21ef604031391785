/*
 * Each owner in turn searches the graph breadth first, and adds itself to the set of each block
 * that it meets. A full set stops the search, so no block is visited more than MW_NAMED_OWNERS + 1
 * times.
 * The doubtful edges that the owners of a rank meet are where their next round starts.
 */
#include "inspect/reach.h"

#include "util/scoped.h"
#include "util/text.h"

/* Past this many sets, a further owner of a block is one of the "others". */
#define MAX_SETS 65536
#define LAST_ROUND 8 /* In it, no edge is doubted. */
#define BLOCKS_PER_REPORT 65536
#define PREFETCH_BLOCKS 8
#define PREFETCH_EDGES 4
/*
 * A thread at work, or a stale word, often points into a global's structure. A passing owner shares
 * it only through blocks of its own, and only if it is at most this many times as large as those.
 */
#define SHARE_RATIO 64

struct set_state {
	enum mw_owner_rank rank; /* Of its first owner. */
	uint64_t lasting_bytes;  /* What its lasting owners held before the passing ones came. */
	uint32_t joiner, joined; /* The latest turn to meet it, and the set that made. */
	unsigned round;
	uint32_t with_others; /* The same set with has_more, or 0. */
};

/* A doubtful edge that an owner has met. */
struct detour {
	uint32_t owner, parent, block;
};

typedef MW_VEC(struct detour) detours;

struct search {
	const struct mw_graph *graph;
	const struct mw_reach_rules *rules;
	struct mw_progress *progress;
	struct mw_reach *reach;
	MW_VEC(struct set_state) states; /* For each set. */
	uint32_t reached;                /* The length of the order. */
	uint32_t *alone;                 /* For each owner: the set of just itself, or 0. */
	uint32_t *queue, queued;
	uint64_t steps;
	bool is_interrupted, has_lasting_bytes;

	enum mw_owner_rank rank;
	unsigned round;
	detours detours; /* For the next round. */
	uint32_t owner, turn;
	uint64_t share_bytes; /* It may share lasting sets that are smaller than this. */
	bool has_met_lasting;
};

static bool go_on(struct search *search)
{
	if (++search->steps % BLOCKS_PER_REPORT == 0 && !search->is_interrupted)
		search->is_interrupted =
			!mw_progress_go_on(search->progress, "following pointers", search->reached,
					   mw_block_set_count(search->graph->blocks));
	return !search->is_interrupted;
}

static uint32_t add_set(struct search *search, struct mw_owner_set set, uint32_t from)
{
	struct mw_reach *reach = search->reach;
	uint32_t number = (uint32_t)reach->sets.count;
	struct set_state state = {
		.rank = from == MW_LOST ? search->rank : search->states.items[from].rank,
		.lasting_bytes = search->states.items[from].lasting_bytes,
		.joiner = search->turn,
		.joined = number,
		.round = search->round,
	};

	MW_VEC_PUSH(&reach->sets, set);
	MW_VEC_PUSH(&search->states, state);
	return number;
}

static uint32_t make_joined(struct search *search, uint32_t from)
{
	struct mw_owner_set set = search->reach->sets.items[from];

	for (uint32_t i = 0; i < set.count; i++) {
		if (set.owners[i] == search->owner)
			return from;
	}
	if (set.has_more)
		return from;
	if (from == MW_LOST || (set.count < MW_NAMED_OWNERS && search->states.count < MAX_SETS)) {
		set.owners[set.count++] = search->owner;
		if (from == MW_LOST)
			search->alone[search->owner] = (uint32_t)search->states.count;
		return add_set(search, set, from);
	}
	if (!search->states.items[from].with_others) {
		set.has_more = true;

		uint32_t number = add_set(search, set, from);

		search->states.items[from].with_others = number;
	}
	return search->states.items[from].with_others;
}

/* The set with the present owner in it. */
static inline uint32_t joined(struct search *search, uint32_t from)
{
	if (search->states.items[from].joiner != search->turn) {
		uint32_t number = make_joined(search, from);

		search->states.items[from].joiner = search->turn;
		search->states.items[from].joined = number;
	}
	return search->states.items[from].joined;
}

/* The rank before each of these is its lasting one. */
static bool is_passing(enum mw_owner_rank rank)
{
	return rank == MW_RANK_SCRIPT_LOCAL || rank == MW_RANK_PASSING;
}

static bool may_share(struct search *search, uint32_t set)
{
	const struct set_state *state = &search->states.items[set];

	if (state->rank == search->rank)
		return state->round == search->round;
	if (!is_passing(search->rank) || state->rank + 1 != search->rank)
		return false;
	search->has_met_lasting = true;
	return state->lasting_bytes < search->share_bytes;
}

static void place(struct search *search, uint32_t block, uint32_t parent)
{
	search->reach->parents[block] = parent;
	search->reach->order[search->reached++] = block;
}

static inline void meet(struct search *search, uint32_t edge, uint32_t parent)
{
	if (edge & MW_EDGE_WEAK)
		return;

	uint32_t block = mw_edge_block(edge), *set = &search->reach->set_of[block];

	if (search->rank <= MW_RANK_SCRIPT_LOCAL && search->rules &&
	    !(parent & MW_PARENT_IS_ROOT) && search->rules->is_barrier[block])
		return;
	if ((edge & MW_EDGE_DOUBTFUL) && search->round < LAST_ROUND) {
		if (*set == MW_LOST)
			MW_VEC_PUSH(&search->detours,
				    (struct detour){ search->owner, parent, block });
		return;
	}
	if (*set == MW_LOST)
		place(search, block, parent);
	else if (!may_share(search, *set))
		return;

	uint32_t with_owner = joined(search, *set);

	if (with_owner != *set) {
		*set = with_owner;
		search->queue[search->queued++] = block;
	}
}

MW_PREFETCHER void prefetch_target(const struct search *search, uint32_t edge)
{
	uint32_t block = mw_edge_block(search->graph->edges.items[edge]);

	__builtin_prefetch(&search->reach->set_of[block]);
	__builtin_prefetch(&search->reach->parents[block]);
}

/* A visit reads three arrays, each at a place that the one before gives. */
MW_PREFETCHER void prefetch_visits(const struct search *search, uint32_t at)
{
	const struct mw_graph *graph = search->graph;

	if (search->queued - at <= 3 * PREFETCH_BLOCKS)
		return;
	__builtin_prefetch(&graph->first_edges[search->queue[at + 3 * PREFETCH_BLOCKS]]);
	__builtin_prefetch(
		&graph->edges.items[graph->first_edges[search->queue[at + 2 * PREFETCH_BLOCKS]]]);

	const uint32_t *first = &graph->first_edges[search->queue[at + PREFETCH_BLOCKS]];

	for (uint32_t edge = first[0]; edge < first[1] && edge - first[0] < PREFETCH_EDGES; edge++)
		prefetch_target(search, edge);
}

static void follow_queue(struct search *search)
{
	const struct mw_graph *graph = search->graph;

	for (uint32_t i = 0; i < search->queued && go_on(search); i++) {
		uint32_t block = search->queue[i];

		prefetch_visits(search, i);
		for (uint32_t at = graph->first_edges[block], end = graph->first_edges[block + 1];
		     at < end; at++) {
			if (end - at > 2 * PREFETCH_BLOCKS)
				prefetch_target(search, at + 2 * PREFETCH_BLOCKS);
			meet(search, graph->edges.items[at], block);
		}
	}
}

static void count_lasting_bytes(struct search *search)
{
	const struct mw_block_set *blocks = search->graph->blocks;

	for (uint32_t block = 0; block < mw_block_set_count(blocks); block++)
		search->states.items[search->reach->set_of[block]].lasting_bytes +=
			mw_block_size(blocks, block);
	search->has_lasting_bytes = true;
}

static void share_lasting(struct search *search)
{
	if (!search->has_lasting_bytes)
		count_lasting_bytes(search);
	for (uint32_t i = 0; i < search->queued; i++)
		search->share_bytes +=
			SHARE_RATIO * mw_block_size(search->graph->blocks, search->queue[i]);
	follow_queue(search);
}

static void start_turn(struct search *search, uint32_t owner)
{
	search->owner = owner;
	search->turn++;
	search->share_bytes = 0;
	search->queued = 0;
}

static void finish_turn(struct search *search)
{
	search->has_met_lasting = false;
	follow_queue(search);
	if (search->has_met_lasting)
		share_lasting(search);
}

static void search_from_detours(struct search *search)
{
	detours starts = search->detours;

	search->detours = (detours){ 0 };
	search->round++;
	for (size_t at = 0; at < starts.count && go_on(search);) {
		start_turn(search, starts.items[at].owner);
		for (; at < starts.count && starts.items[at].owner == search->owner; at++)
			meet(search, starts.items[at].block, starts.items[at].parent);
		finish_turn(search);
	}
	MW_VEC_FREE(&starts);
}

/* Returns the index of the next rank's first root edge. */
static uint32_t search_from_rank(struct search *search, uint32_t at)
{
	const struct mw_root_edge *edges = search->graph->root_edges.items;
	const struct mw_graph_owner *owners = search->graph->owners.items;
	size_t count = search->graph->root_edges.count;

	search->rank = owners[edges[at].owner].rank;
	search->round = 0;
	search->has_lasting_bytes = false;
	while (at < count && owners[edges[at].owner].rank == search->rank && go_on(search)) {
		start_turn(search, edges[at].owner);
		for (; at < count && edges[at].owner == search->owner; at++)
			meet(search, edges[at].edge, MW_PARENT_IS_ROOT | at);
		finish_turn(search);
	}
	while (search->detours.count)
		search_from_detours(search);
	return at;
}

/* Each round makes sets of its own, which may be equal to those of another. */
static void merge_equal_sets(struct search *search)
{
	struct mw_reach *reach = search->reach;
	MW_FREED uint32_t *merged = mw_alloc(reach->sets.count, sizeof(*merged));
	struct mw_map first = { 0 };

	for (uint32_t number = MW_LOST + 1; number < reach->sets.count; number++) {
		const struct mw_owner_set *set = &reach->sets.items[number];
		struct mw_map_slot *slot = mw_map_put(
			&first, mw_hash_bytes(set->owners, set->count * sizeof(*set->owners)) +
					set->has_more);

		if (!slot->number)
			slot->number = number;
		merged[number] = (uint32_t)slot->number;
	}
	for (uint32_t block = 0; first.count + 1 < reach->sets.count &&
				 block < mw_block_set_count(search->graph->blocks);
	     block++)
		reach->set_of[block] = merged[reach->set_of[block]];
	mw_map_clear(&first);
}

/* Gives what is still unheld, and any edge leads to, the set of the block that the edge is in. */
static void follow_all_edges(struct search *search, uint32_t from)
{
	const struct mw_graph *graph = search->graph;
	struct mw_reach *reach = search->reach;
	uint32_t count = mw_block_set_count(graph->blocks);

	for (; from < search->reached && search->reached < count && go_on(search); from++) {
		uint32_t block = reach->order[from];

		for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1];
		     at++) {
			uint32_t target = mw_edge_block(graph->edges.items[at]);

			if (reach->set_of[target] == MW_LOST) {
				reach->set_of[target] = reach->set_of[block];
				place(search, target, block);
			}
		}
	}
}

static void hold_by_root_edge(struct search *search, uint32_t at)
{
	struct mw_root_edge edge = search->graph->root_edges.items[at];
	uint32_t block = mw_edge_block(edge.edge), *alone = &search->alone[edge.owner];

	if (search->reach->set_of[block] != MW_LOST)
		return;
	if (!*alone)
		*alone = add_set(search,
				 (struct mw_owner_set){ .owners = { edge.owner }, .count = 1 },
				 MW_LOST);
	search->reach->set_of[block] = *alone;
	place(search, block, MW_PARENT_IS_ROOT | at);
}

static void follow_weak_edges(struct search *search)
{
	for (uint32_t at = 0; at < search->graph->root_edges.count; at++)
		hold_by_root_edge(search, at);
	follow_all_edges(search, 0);
}

static void ask_keepers(struct search *search, struct mw_graph *graph)
{
	for (uint32_t block = 0; block < mw_block_set_count(graph->blocks) && go_on(search);
	     block++) {
		if (search->reach->set_of[block] != MW_LOST)
			continue;

		uint32_t owner = search->rules->keeper_of(search->rules->context, block);

		if (owner == MW_NO_OWNER)
			continue;
		MW_VEC_PUSH(&graph->root_edges,
			    (struct mw_root_edge){ .owner = owner, .edge = block });
		hold_by_root_edge(search, (uint32_t)graph->root_edges.count - 1);
		follow_all_edges(search, search->reached - 1);
	}
}

static bool take_as_root(struct search *search, uint32_t block)
{
	if (search->reach->set_of[block] != MW_LOST)
		return false;
	search->reach->set_of[block] = UINT32_MAX; /* Until forget_lost. */
	place(search, block, MW_NO_BLOCK);
	follow_all_edges(search, search->reached - 1);
	return true;
}

static void forget_lost(struct search *search, uint32_t held_count)
{
	while (search->reached > held_count)
		search->reach->set_of[search->reach->order[--search->reached]] = MW_LOST;
}

/*
 * No block that starts a search is reached from an earlier one. So when those blocks are tried
 * again, latest first, just one is left for each block or cycle to which nothing else leads.
 */
static void find_lost_roots(struct search *search)
{
	uint32_t count = mw_block_set_count(search->graph->blocks), held_count = search->reached;

	search->queued = 0;
	for (uint32_t block = 0; search->reached < count && go_on(search); block++) {
		if (take_as_root(search, block))
			search->queue[search->queued++] = block;
	}
	forget_lost(search, held_count);
	while (search->queued && go_on(search))
		take_as_root(search, search->queue[--search->queued]);
	forget_lost(search, held_count);
}

static int by_rank_and_owner(const void *left, const void *right, void *context)
{
	const struct mw_graph_owner *owners = context;
	const struct mw_root_edge *a = left, *b = right;

	if (owners[a->owner].rank != owners[b->owner].rank)
		return owners[a->owner].rank < owners[b->owner].rank ? -1 : 1;
	if (owners[a->owner].is_nameless != owners[b->owner].is_nameless)
		return owners[a->owner].is_nameless ? 1 : -1;
	/* Stacks are scanned from the innermost frame on, whose name says the least. */
	if (a->owner != b->owner)
		return (a->owner < b->owner) != (owners[a->owner].rank == MW_RANK_PASSING) ? -1 : 1;
	return (a->place > b->place) - (a->place < b->place);
}

bool mw_reach_find(struct mw_graph *graph, const struct mw_reach_rules *rules,
		   struct mw_progress *progress, struct mw_reach *reach)
{
	uint32_t count = mw_block_set_count(graph->blocks);
	MW_FREED uint32_t *queue = mw_alloc(count, sizeof(*queue));
	MW_FREED uint32_t *alone = mw_alloc(graph->owners.count, sizeof(*alone));
	struct search search = {
		.graph = graph,
		.rules = rules,
		.progress = progress,
		.reach = reach,
		.queue = queue,
		.alone = alone,
	};

	*reach = (struct mw_reach){
		.set_of = mw_alloc(count, sizeof(*reach->set_of)),
		.parents = mw_alloc(count, sizeof(*reach->parents)),
		.order = mw_alloc(count, sizeof(*reach->order)),
	};
	MW_VEC_PUSH(&reach->sets, (struct mw_owner_set){ 0 });
	MW_VEC_PUSH(&search.states, (struct set_state){ 0 });
	if (graph->root_edges.count)
		qsort_r(graph->root_edges.items, graph->root_edges.count,
			sizeof(*graph->root_edges.items), by_rank_and_owner, graph->owners.items);
	for (uint32_t at = 0; at < graph->root_edges.count && go_on(&search);)
		at = search_from_rank(&search, at);
	follow_weak_edges(&search);
	if (rules)
		ask_keepers(&search, graph);
	merge_equal_sets(&search);
	find_lost_roots(&search);
	MW_VEC_FREE(&search.states);
	return !search.is_interrupted;
}

void mw_reach_release(struct mw_reach *reach)
{
	MW_VEC_FREE(&reach->sets);
	free(reach->set_of);
	free(reach->parents);
	free(reach->order);
	*reach = (struct mw_reach){ 0 };
}

char *mw_owner_set_name(const struct mw_graph *graph, const struct mw_owner_set *set)
{
	const char *names[MW_NAMED_OWNERS + 1];

	for (uint32_t i = 0; i < set->count; i++)
		names[i] = graph->owners.items[set->owners[i]].name;
	names[set->count] = "others";
	return mw_text_join(names, set->count + set->has_more, " and ");
}

enum mw_owner_kind mw_owner_set_kind(const struct mw_graph *graph, const struct mw_owner_set *set)
{
	enum mw_owner_kind kind = graph->owners.items[set->owners[0]].kind;

	for (uint32_t i = 1; i < set->count; i++) {
		if (graph->owners.items[set->owners[i]].kind != kind)
			return MW_OWNER_SEVERAL;
	}
	return kind;
}
