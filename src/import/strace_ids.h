/*
 * Who the lines with no id belong to. On stderr, strace leaves the id out while it has one task,
 * so the first task's id must be worked out from the lines that follow.
 */
#ifndef MW_IMPORT_STRACE_IDS_H
#define MW_IMPORT_STRACE_IDS_H

#include "import/strace_line.h"
#include "util/map.h"

struct mw_strace_ids {
	int32_t first;         /* The id of the first task, once it is known. */
	uint64_t thread_count; /* Of the first process, if strace attached to several. */
	bool any_line, began_bare, any_id, follows_children;
	struct mw_map seen; /* While `first` is sought: ids, and whether each is a child. */
};

void mw_strace_ids_note_child(struct mw_strace_ids *ids, int32_t tid);
void mw_strace_ids_note_notice(struct mw_strace_ids *ids, const struct mw_strace_notice *notice);

/* tid is 0 for a line with no id. */
void mw_strace_ids_note_line(struct mw_strace_ids *ids, int32_t tid);

/* Settles `first` if it can: the lowest id that the log does not show being born. */
void mw_strace_ids_decide(struct mw_strace_ids *ids);

#endif
