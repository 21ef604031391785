#include "report/formats/trie.h"

#include "util/scoped.h"

uint32_t mw_trie_root(struct mw_trie *tree, uint64_t bytes)
{
	if (!tree->nodes.count)
		MW_VEC_PUSH(&tree->nodes, (struct mw_node){ 0 });
	tree->nodes.items[MW_TRIE_ROOT].bytes += bytes;
	return MW_TRIE_ROOT;
}

uint32_t mw_trie_child(struct mw_trie *tree, uint32_t parent, uint32_t label, uint64_t bytes)
{
	struct mw_map_slot *slot = mw_map_put(&tree->children, (uint64_t)parent << 32 | label);

	if (!slot->number) {
		slot->number = tree->nodes.count;
		MW_VEC_PUSH(&tree->nodes, (struct mw_node){ .parent = parent, .label = label });
	}
	tree->nodes.items[slot->number].bytes += bytes;
	return (uint32_t)slot->number;
}

static int smallest_first(const void *one, const void *other, void *nodes)
{
	const struct mw_node *a = (const struct mw_node *)nodes + *(const uint32_t *)one;
	const struct mw_node *b = (const struct mw_node *)nodes + *(const uint32_t *)other;

	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? -1 : 1;
	return (a < b) - (a > b);
}

void mw_trie_link(struct mw_trie *tree)
{
	mw_trie_root(tree, 0);

	size_t count = tree->nodes.count - 1;
	struct mw_node *nodes = tree->nodes.items;
	MW_FREED uint32_t *order = mw_alloc(count + 1, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = (uint32_t)i + 1;
	qsort_r(order, count, sizeof(*order), smallest_first, nodes);
	for (size_t i = 0; i < count; i++) {
		struct mw_node *parent = &nodes[nodes[order[i]].parent];

		nodes[order[i]].next_sibling = parent->first_child;
		parent->first_child = order[i];
	}
}

void mw_trie_release(struct mw_trie *tree)
{
	MW_VEC_FREE(&tree->nodes);
	mw_map_clear(&tree->children);
}
