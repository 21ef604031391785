/* Which block points to which, and which the roots point to. It holds none of the heap's data. */
#ifndef MW_INSPECT_GRAPH_H
#define MW_INSPECT_GRAPH_H

#include "inspect/block_set.h"
#include "inspect/roots/roots.h"

/*
 * An edge is the number of the block that it leads to. It has this bit if the word may as well be
 * no pointer to that block. Such an edge keeps a block from being lost, but shares no ownership.
 */
#define MW_EDGE_WEAK (UINT32_C(1) << 31)

/*
 * The word is a pointer, but may be left from an earlier use of its block. Of the owners that lead
 * to a block, it belongs to those that need the fewest such edges.
 */
#define MW_EDGE_DOUBTFUL (UINT32_C(1) << 30)

static inline uint32_t mw_edge_block(uint32_t edge)
{
	return edge & ~(MW_EDGE_WEAK | MW_EDGE_DOUBTFUL);
}

/* An owner does not, as a rule, share what one of an earlier rank holds. */
enum mw_owner_rank {
	MW_RANK_SCRIPT_GLOBAL, /* These two come first: an interpreter leads everywhere. */
	MW_RANK_SCRIPT_LOCAL,
	MW_RANK_INTERPRETER,
	MW_RANK_LASTING, /* A global. */
	MW_RANK_PASSING, /* A thread's or a mapping's words, which are often stale. */
};

struct mw_graph_owner {
	char *name;
	enum mw_owner_kind kind;
	enum mw_owner_rank rank;
	bool is_nameless;       /* It comes after the others of its rank. */
	bool points_to_a_start; /* Of some block, and not only into the middle. */
};

#define MW_IN_REGISTER (UINT64_C(1) << 63)

/* An edge from an owner. */
struct mw_root_edge {
	/* The word's address; MW_IN_REGISTER with an index into the registers; or 0 if it has none.
	 */
	uint64_t place;
	uint32_t owner, edge;
};

struct mw_graph {
	const struct mw_block_set *blocks;
	uint32_t *first_edges; /* For each block, and one more: an index into the edges. */
	MW_VEC(uint32_t) edges;
	MW_VEC(struct mw_graph_owner) owners;
	MW_VEC(struct mw_root_edge) root_edges;
	MW_VEC(struct mw_root_word) registers;
	bool is_cut; /* There were more edges than can be numbered, so nothing is surely lost. */
};

struct mw_pointer {
	uint32_t word; /* An index into the piece's words. */
	uint32_t edge;
};

/* Adjacent words of a block or a root. Each block has a first piece, which may be empty. */
struct mw_heap_piece {
	uint32_t block; /* MW_NO_BLOCK for a root. */
	bool is_first;
	uint64_t addr;
	const uint64_t *words;
	size_t count;
	struct mw_pointer *pointers; /* The words that lead to blocks, in order. */
	size_t pointer_count;
};

/* Sees each piece before its pointers become edges, and may drop some of them. */
struct mw_piece_visitor {
	void (*visit)(void *context, struct mw_heap_piece *piece);
	void *context;
};

/*
 * Reads the blocks, which are indexed and outlive the graph, and the roots. visitor may be NULL.
 * False if it was interrupted. Release the graph either way.
 */
bool mw_graph_read(const struct mw_dump *dump, struct mw_roots *roots,
		   const struct mw_block_set *blocks, const struct mw_piece_visitor *visitor,
		   struct mw_progress *progress, struct mw_graph *graph);
void mw_graph_release(struct mw_graph *graph);

/* Of an edge that has a place. */
struct mw_root_word mw_graph_root_word(const struct mw_graph *graph, struct mw_root_edge edge);

/* Copies the name, and returns the owner's number. */
uint32_t mw_graph_add_owner(struct mw_graph *graph, const char *name, enum mw_owner_kind kind,
			    enum mw_owner_rank rank);

#endif
