/* Paths with their common beginnings merged. All zeros is an empty one. */
#ifndef MW_EXPORT_TREE_H
#define MW_EXPORT_TREE_H

#include "util/map.h"
#include "util/vec.h"

#define MW_TREE_ROOT 0

struct mw_node {
	uint32_t parent, label;
	uint32_t first_child, next_sibling; /* After mw_tree_link; MW_TREE_ROOT stands for none. */
	uint64_t bytes;
};

struct mw_tree {
	MW_VEC(struct mw_node) nodes; /* A parent comes before its children. */
	struct mw_map children;
};

/* Each adds bytes to a node, which it makes if need be, and returns its index. */
uint32_t mw_tree_root(struct mw_tree *tree, uint64_t bytes);
uint32_t mw_tree_child(struct mw_tree *tree, uint32_t parent, uint32_t label, uint64_t bytes);

/* Chains each node's children, the largest first. */
void mw_tree_link(struct mw_tree *tree);
void mw_tree_release(struct mw_tree *tree);

#endif
