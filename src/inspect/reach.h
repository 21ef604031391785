/*
 * Who holds each block, and which are lost. Add the blocks, then call mw_block_set_index,
 * mw_graph_read and mw_reach_find.
 */
#ifndef MW_INSPECT_REACH_H
#define MW_INSPECT_REACH_H

#include "inspect/graph.h"

#define MW_NAMED_OWNERS 3
#define MW_LOST 0
#define MW_PARENT_IS_ROOT (UINT32_C(1) << 31)

/* The owners that hold a block together: the first few, by rank. */
struct mw_owner_set {
	uint32_t owners[MW_NAMED_OWNERS];
	uint32_t count;
	bool has_more;
};

struct mw_reach {
	MW_VEC(struct mw_owner_set) sets; /* Some may have no blocks. That at MW_LOST is empty. */
	uint32_t *set_of;                 /* For each block. */
	/*
	 * For each block: the one through which it was first reached; or MW_PARENT_IS_ROOT with an
	 * index into the root edges; or, for the root of a lost structure, MW_NO_BLOCK.
	 */
	uint32_t *parents;
	uint32_t *order; /* All blocks, each after its parent. */
};

#define MW_NO_OWNER UINT32_MAX

/* What a language's runtime knows of the blocks. */
struct mw_reach_rules {
	const bool *is_barrier; /* For each block: a script's variables reach it only directly. */
	/* The owner of a block that no root leads to, or MW_NO_OWNER if it is lost. */
	uint32_t (*keeper_of)(void *context, uint32_t block);
	void *context;
};

/*
 * It sorts the graph's root edges, and may add some. rules may be NULL. False if it was
 * interrupted. Release the result either way.
 */
bool mw_reach_find(struct mw_graph *graph, const struct mw_reach_rules *rules,
		   struct mw_progress *progress, struct mw_reach *reach);
void mw_reach_release(struct mw_reach *reach);

static inline bool mw_reach_is_lost(const struct mw_reach *reach, uint32_t block)
{
	return reach->set_of[block] == MW_LOST;
}

/* No other lost block leads to it; or it stands for a cycle to which none leads. */
static inline bool mw_reach_is_lost_root(const struct mw_reach *reach, uint32_t block)
{
	return reach->parents[block] == MW_NO_BLOCK;
}

/* "sessions", "by_id and by_name", "a, b, c and others". Not for MW_LOST. The caller frees it. */
char *mw_owner_set_name(const struct mw_graph *graph, const struct mw_owner_set *set);
enum mw_owner_kind mw_owner_set_kind(const struct mw_graph *graph, const struct mw_owner_set *set);

#endif
