/* Paths with their common beginnings merged. All zeros is an empty one. */
#ifndef MW_REPORT_FORMATS_TRIE_H
#define MW_REPORT_FORMATS_TRIE_H

#include "util/map.h"
#include "util/vec.h"

#define MW_TRIE_ROOT 0
#define MW_TRIE_MAX_DEPTH 8192 /* For a tree that is walked by recursion. */

struct mw_node {
	uint32_t parent, label;
	uint32_t first_child, next_sibling; /* After mw_trie_link; MW_TRIE_ROOT stands for none. */
	uint64_t bytes;
};

struct mw_trie {
	MW_VEC(struct mw_node) nodes; /* A parent comes before its children. */
	struct mw_map children;
};

/* Each adds bytes to a node, which it makes if need be, and returns its index. */
uint32_t mw_trie_root(struct mw_trie *tree, uint64_t bytes);
uint32_t mw_trie_child(struct mw_trie *tree, uint32_t parent, uint32_t label, uint64_t bytes);

/* Chains each node's children, the largest first. */
void mw_trie_link(struct mw_trie *tree);
void mw_trie_release(struct mw_trie *tree);

#endif
