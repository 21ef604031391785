#include "core/block_counts.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/map.h"

enum key_word {
	METRIC,
	STACK,
	DETAIL,
	TID,
	SIZE,
	WEIGHT,
	KEY_WORDS
};

struct sort {
	uint64_t key[KEY_WORDS];
	uint64_t count;
	struct sort *next; /* With the same hash. */
};

struct mw_block_counts {
	struct mw_map chains; /* By hash. */
	size_t size;
};

struct mw_block_counts *mw_block_counts_new(void)
{
	return mw_alloc(1, sizeof(struct mw_block_counts));
}

void mw_block_counts_free(struct mw_block_counts *counts)
{
	if (!counts)
		return;
	MW_MAP_FOREACH (slot, &counts->chains) {
		for (struct sort *sort = slot->pointer, *next; sort; sort = next) {
			next = sort->next;
			free(sort);
		}
	}
	mw_map_clear(&counts->chains);
	free(counts);
}

void mw_block_counts_add(struct mw_block_counts *counts, const struct mw_event *event,
			 uint64_t count)
{
	const struct sort wanted = { .key = { [METRIC] = event->metric,
					      [STACK] = event->stack,
					      [DETAIL] = event->detail,
					      [TID] = (uint32_t)event->tid,
					      [SIZE] = event->block.size_bytes,
					      [WEIGHT] = event->block.weight_bytes } };
	uint64_t hash = mw_hash(wanted.key[STACK] << 32 | wanted.key[TID]) +
			mw_hash(wanted.key[SIZE] ^ wanted.key[DETAIL] << 32) + wanted.key[WEIGHT];
	struct mw_map_slot *slot = mw_map_put(&counts->chains, hash);
	struct sort *first = slot->pointer;
	struct sort **link = &first;

	while (*link && memcmp((*link)->key, wanted.key, sizeof(wanted.key)) != 0)
		link = &(*link)->next;
	if (!*link) {
		*link = mw_copy(&wanted, 1, sizeof(wanted));
		counts->size++;
	}

	struct sort *sort = *link;

	sort->count += count;
	if (!sort->count) {
		*link = sort->next;
		free(sort);
		counts->size--;
	}
	slot->pointer = first;
	if (!first)
		mw_map_remove(&counts->chains, hash);
}

size_t mw_block_counts_size(const struct mw_block_counts *counts)
{
	return counts->size;
}

static int by_key(const void *left, const void *right)
{
	const uint64_t *one = (*(const struct sort *const *)left)->key;
	const uint64_t *other = (*(const struct sort *const *)right)->key;

	for (size_t i = 0; i < KEY_WORDS; i++)
		if (one[i] != other[i])
			return one[i] < other[i] ? -1 : 1;
	return 0;
}

void mw_block_counts_send(const struct mw_block_counts *counts, const struct mw_event *base,
			  struct mw_sink *sink)
{
	MW_FREED const struct sort **sorts = mw_alloc(counts->size, sizeof(struct sort *));
	struct mw_event event = *base;
	size_t size = 0;

	MW_MAP_FOREACH (slot, &counts->chains)
		for (const struct sort *sort = slot->pointer; sort; sort = sort->next)
			sorts[size++] = sort;
	qsort(sorts, size, sizeof(struct sort *), by_key);
	event.kind = MW_EV_HELD;
	for (size_t i = 0; i < size; i++) {
		const uint64_t *key = sorts[i]->key;

		event.metric = (uint8_t)key[METRIC];
		event.stack = (mw_stack_id)key[STACK];
		event.detail = (mw_string_id)key[DETAIL];
		event.tid = (int32_t)key[TID];
		event.block.size_bytes = key[SIZE];
		event.block.weight_bytes = key[WEIGHT];
		event.block.count = sorts[i]->count;
		mw_sink_put(sink, &event);
	}
}
