#include "heap/custom/arenas.h"

#include <stdlib.h>

#include "util/alloc.h"

struct node {
	uint64_t arena;
	struct node *parent, *first_child, *next;
	struct node **link; /* The pointer that leads here from the parent or a sibling. */
};

static struct node *node_of(struct mw_arenas *arenas, uint64_t arena)
{
	struct mw_map_slot *slot = mw_map_put(&arenas->nodes, arena);

	if (!slot->pointer)
		slot->pointer = mw_copy(&(struct node){ .arena = arena }, 1, sizeof(struct node));
	return slot->pointer;
}

static void detach(struct node *node)
{
	if (node->link)
		*node->link = node->next;
	if (node->next)
		node->next->link = node->link;
	node->parent = node->next = NULL;
	node->link = NULL;
}

void mw_arenas_link(struct mw_arenas *arenas, uint64_t arena, uint64_t parent)
{
	if (!arena)
		return;

	struct node *node = node_of(arenas, arena);

	detach(node);
	while (node->first_child)
		detach(node->first_child);
	if (!parent || parent == arena)
		return;
	node->parent = node_of(arenas, parent);
	node->link = &node->parent->first_child;
	node->next = *node->link;
	if (node->next)
		node->next->link = &node->next;
	*node->link = node;
}

uint64_t mw_arenas_next(const struct mw_arenas *arenas, uint64_t root, uint64_t arena)
{
	const struct node *node = mw_map_pointer(&arenas->nodes, arena);

	if (node && node->first_child)
		return node->first_child->arena;
	for (; node && node->arena != root; node = node->parent)
		if (node->next)
			return node->next->arena;
	return 0;
}

void mw_arenas_clear(struct mw_arenas *arenas)
{
	MW_MAP_FOREACH (slot, &arenas->nodes)
		free(slot->pointer);
	mw_map_clear(&arenas->nodes);
}
