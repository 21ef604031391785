#include "heap/threads.h"

#include "util/vec.h"

#define MAX_KEYS (1 << 20) /* A target can make keys up. */

typedef MW_VEC(pid_t) users;

void mw_thread_keys_release(struct mw_thread_keys *threads)
{
	MW_MAP_FOREACH (slot, &threads->users) {
		MW_VEC_FREE((users *)slot->pointer);
		free(slot->pointer);
	}
	mw_map_clear(&threads->users);
	mw_map_clear(&threads->keys);
}

static void add_user(struct mw_thread_keys *threads, pid_t tid, uint64_t key)
{
	struct mw_map_slot *slot = mw_map_put(&threads->users, key);

	if (!slot->pointer)
		slot->pointer = mw_alloc(1, sizeof(users));
	MW_VEC_PUSH((users *)slot->pointer, tid);
}

void mw_thread_keys_add(struct mw_thread_keys *threads, pid_t tid, uint64_t key)
{
	if (!key || mw_map_find(&threads->keys, (uint64_t)tid))
		return;
	mw_map_put(&threads->keys, (uint64_t)tid)->number = key;
	add_user(threads, tid, key);
}

uint64_t mw_thread_keys_remove(struct mw_thread_keys *threads, pid_t tid)
{
	const struct mw_map_slot *slot = mw_map_find(&threads->keys, (uint64_t)tid);

	if (!slot)
		return 0;

	uint64_t key = slot->number;
	users *tids = mw_map_pointer(&threads->users, key);
	size_t left = 0;

	mw_map_remove(&threads->keys, (uint64_t)tid);
	for (size_t i = 0; i < tids->count; i++)
		if (tids->items[i] != tid)
			tids->items[left++] = tids->items[i];
	tids->count = left;
	if (left)
		return 0;
	MW_VEC_FREE(tids);
	free(tids);
	mw_map_remove(&threads->users, key);
	return key;
}

pid_t mw_thread_keys_find(struct mw_thread_keys *threads, uint64_t key, pid_t first)
{
	const users *tids = mw_map_pointer(&threads->users, key);

	if (tids)
		return tids->items[tids->count - 1];
	if (threads->users.count < MAX_KEYS)
		add_user(threads, first, key);
	return first;
}
