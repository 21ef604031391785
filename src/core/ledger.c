/* A treap: a search tree by address that is also a heap by the hash of each node's index. */
#include "core/ledger.h"

#include "util/map.h"

enum {
	LOWER,
	HIGHER
};

/* Index 0 is "none". */
static struct mw_ledger_node *node_at(const struct mw_ledger *ledger, uint32_t index)
{
	return &ledger->nodes.items[index - 1];
}

static bool outranks(uint32_t index, uint32_t other)
{
	return mw_hash(index) > mw_hash(other);
}

static uint32_t *link_toward(const struct mw_ledger *ledger, uint32_t index, uint64_t start)
{
	struct mw_ledger_node *node = node_at(ledger, index);

	return &node->child[start > node->piece.region.start ? HIGHER : LOWER];
}

struct mw_piece *mw_ledger_find(const struct mw_ledger *ledger, uint64_t addr)
{
	struct mw_piece *found = NULL;

	for (uint32_t index = ledger->root; index;) {
		struct mw_ledger_node *node = node_at(ledger, index);
		bool above = node->piece.region.end > addr;

		if (above)
			found = &node->piece;
		index = node->child[above ? LOWER : HIGHER];
	}
	return found;
}

static uint32_t take_node(struct mw_ledger *ledger)
{
	uint32_t index = ledger->spare;

	if (index) {
		ledger->spare = node_at(ledger, index)->child[LOWER];
		return index;
	}
	MW_VEC_RESERVE(&ledger->nodes, ledger->nodes.count + 1);
	return (uint32_t)++ledger->nodes.count;
}

void mw_ledger_insert(struct mw_ledger *ledger, struct mw_piece piece)
{
	uint32_t index = take_node(ledger);
	struct mw_ledger_node *node = node_at(ledger, index);
	uint32_t *link = &ledger->root;

	node->piece = piece;
	while (*link && outranks(*link, index))
		link = link_toward(ledger, *link, piece.region.start);

	/* The new node takes the place of a subtree, which is dealt out to its two sides. */
	uint32_t *ends[] = { &node->child[LOWER], &node->child[HIGHER] };

	for (uint32_t rest = *link; rest;) {
		bool lower = node_at(ledger, rest)->piece.region.start < piece.region.start;
		int side = lower ? LOWER : HIGHER;

		*ends[side] = rest;
		ends[side] = link_toward(ledger, rest, piece.region.start);
		rest = *ends[side];
	}
	*ends[LOWER] = *ends[HIGHER] = 0;
	*link = index;
}

void mw_ledger_remove(struct mw_ledger *ledger, uint64_t start)
{
	uint32_t *link = &ledger->root;

	while (*link && node_at(ledger, *link)->piece.region.start != start)
		link = link_toward(ledger, *link, start);
	if (!*link)
		return;

	struct mw_ledger_node *node = node_at(ledger, *link);
	uint32_t rest[] = { node->child[LOWER], node->child[HIGHER] };

	node->child[LOWER] = ledger->spare;
	ledger->spare = *link;
	while (rest[LOWER] && rest[HIGHER]) {
		int side = outranks(rest[LOWER], rest[HIGHER]) ? LOWER : HIGHER;

		*link = rest[side];
		link = link_toward(ledger, rest[side], start);
		rest[side] = *link;
	}
	*link = rest[LOWER] ? rest[LOWER] : rest[HIGHER];
}

struct mw_ledger mw_ledger_fork(const struct mw_ledger *ledger)
{
	struct mw_ledger copy = *ledger;

	copy.nodes.items = mw_copy(copy.nodes.items, copy.nodes.count, sizeof(*copy.nodes.items));
	copy.nodes.capacity = copy.nodes.count;
	for (size_t i = 0; i < copy.nodes.count; i++)
		copy.nodes.items[i].piece.region.resident_bytes = 0;
	return copy;
}

void mw_ledger_clear(struct mw_ledger *ledger)
{
	free(ledger->nodes.items);
	*ledger = (struct mw_ledger){ 0 };
}
