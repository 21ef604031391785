#include "heap/outer.h"

#define MAX_NODES (MW_OUTER_NODES / 2)

/* An agent that sees the new epoch finds no old node, and one that sees a new check, that epoch. */
void mw_outer_clear(struct mw_outer *outer)
{
	if (!outer->node_count)
		return;
	for (uint32_t at = 0; at < MW_OUTER_NODES; at++)
		if (MW_LOAD(outer->table->nodes[at].key, RELAXED))
			MW_STORE(outer->table->nodes[at].key, 0, RELAXED);
	MW_STORE(outer->table->epoch, ++outer->epoch, RELEASE);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	outer->node_count = outer->check_count = 0;
}

void mw_outer_set_collecting(struct mw_outer *outer, bool is_collecting)
{
	if (is_collecting != outer->is_collecting)
		mw_outer_clear(outer);
	outer->is_collecting = is_collecting;
}

enum turn {
	TURN_OFF,      /* The trail leaves the node: *done and *key have moved past that check. */
	TURN_NONE,     /* The node has this stack already. */
	TURN_CONFLICT, /* The same words led its walk to others, so code has been replaced. */
};

static enum turn follow(const struct mw_outer_table *table, const struct mw_outer_node *node,
			const struct mw_trail *trail, size_t *done, uint64_t *key)
{
	const uint32_t first = MW_LOAD(node->first_check, RELAXED);
	const uint32_t count = MW_LOAD(node->check_count, RELAXED);

	for (uint32_t i = 0; i < count && *done < trail->checks.count; i++) {
		const struct mw_outer_check *theirs = &table->checks[(first + i) % MW_OUTER_CHECKS];
		const struct mw_outer_check ours = trail->checks.items[(*done)++];

		if (MW_LOAD(theirs->addr, RELAXED) != ours.addr)
			return TURN_CONFLICT;
		if (MW_LOAD(theirs->value, RELAXED) != ours.value) {
			*key = mw_outer_key(*key + i, ours.value);
			return TURN_OFF;
		}
	}
	return TURN_NONE;
}

void mw_outer_add(struct mw_outer *outer, uint64_t pc, uint64_t sp, const struct mw_trail *trail,
		  mw_stack_id stack)
{
	struct mw_outer_table *table = outer->table;
	struct mw_outer_node *node = NULL;
	uint64_t key = mw_outer_key(pc, sp);
	size_t done = 0;

	if (trail->is_incomplete || trail->checks.count > MW_OUTER_CHECKS)
		return;
	if (outer->node_count == MAX_NODES ||
	    trail->checks.count > MW_OUTER_CHECKS - outer->check_count)
		mw_outer_clear(outer);
	while ((node = mw_outer_find(table, key)) && MW_LOAD(node->key, RELAXED)) {
		const enum turn turn = follow(table, node, trail, &done, &key);

		/* It is added when it next comes. */
		if (turn == TURN_CONFLICT)
			mw_outer_clear(outer);
		if (turn != TURN_OFF)
			return;
	}
	if (!node)
		return;
	MW_STORE(node->stack, stack, RELAXED);
	MW_STORE(node->first_check, outer->check_count, RELAXED);
	MW_STORE(node->check_count, (uint32_t)(trail->checks.count - done), RELAXED);
	for (; done < trail->checks.count; done++) {
		struct mw_outer_check *check = &table->checks[outer->check_count++];

		MW_STORE(check->addr, trail->checks.items[done].addr, RELAXED);
		MW_STORE(check->value, trail->checks.items[done].value, RELAXED);
	}
	MW_STORE(node->key, key, RELEASE);
	outer->node_count++;
}
