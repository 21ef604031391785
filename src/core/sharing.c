#include "core/sharing.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

struct user {
	int32_t tid;
	uint32_t blocks;
};

struct line {
	uint32_t count;
	struct user users[];
};

static uint32_t offset_of(const struct line *line, int32_t tid)
{
	uint32_t at = 0;

	while (at < line->count && line->users[at].tid != tid)
		at++;
	return at;
}

void mw_sharing_enter(struct mw_sharing *lines, uint64_t line, int32_t tid)
{
	struct mw_map_slot *slot = mw_map_put(&lines->lines, line);
	struct line *entry = slot->pointer;
	uint32_t at = entry ? offset_of(entry, tid) : 0;

	if (at == MW_LINE_BYTES)
		return;
	if (!entry || at == entry->count) {
		entry = mw_resize(entry, 1, sizeof(*entry) + (at + 1) * sizeof(struct user));
		entry->count = at + 1;
		entry->users[at] = (struct user){ .tid = tid };
		slot->pointer = entry;
	}
	entry->users[at].blocks++;
}

void mw_sharing_leave(struct mw_sharing *lines, uint64_t line, int32_t tid)
{
	struct line *entry = mw_map_pointer(&lines->lines, line);
	uint32_t at = entry ? offset_of(entry, tid) : 0;

	if (!entry || at == entry->count || --entry->users[at].blocks)
		return;
	entry->count--;
	memmove(&entry->users[at], &entry->users[at + 1],
		(entry->count - at) * sizeof(struct user));
	if (!entry->count) {
		mw_map_remove(&lines->lines, line);
		free(entry);
	}
}

uint32_t mw_sharing_threads(const struct mw_sharing *lines, uint64_t line,
			    uint64_t tids[MW_LINE_BYTES])
{
	const struct line *entry = mw_map_pointer(&lines->lines, line);
	uint32_t count = entry ? entry->count : 0;

	for (uint32_t i = 0; i < count; i++)
		tids[i] = (uint32_t)entry->users[i].tid;
	return count;
}

void mw_sharing_clear(struct mw_sharing *lines)
{
	MW_MAP_FOREACH (slot, &lines->lines)
		free(slot->pointer);
	mw_map_clear(&lines->lines);
}
