#include "import/strace_ids.h"

void mw_strace_ids_note_child(struct mw_strace_ids *ids, int32_t tid)
{
	if (ids->began_bare && !ids->first)
		mw_map_put(&ids->seen, (uint64_t)tid)->number = true;
}

void mw_strace_ids_note_notice(struct mw_strace_ids *ids, const struct mw_strace_notice *notice)
{
	if (!notice->attached)
		return;
	if (ids->any_line) {
		ids->follows_children = true;
		mw_strace_ids_note_child(ids, notice->tid);
	} else if (!ids->first) {
		ids->first = notice->tid;
		ids->thread_count = notice->thread_count;
	}
}

void mw_strace_ids_note_line(struct mw_strace_ids *ids, int32_t tid)
{
	if (!ids->any_line)
		ids->began_bare = !tid;
	ids->any_line = true;
	if (!tid)
		return;
	ids->any_id = ids->follows_children = true;
	if (ids->began_bare && !ids->first)
		mw_map_put(&ids->seen, (uint64_t)tid);
}

void mw_strace_ids_decide(struct mw_strace_ids *ids)
{
	if (ids->first)
		return;
	MW_MAP_FOREACH (slot, &ids->seen)
		if (!slot->number && (!ids->first || slot->key < (uint64_t)ids->first))
			ids->first = (int32_t)slot->key;
}
