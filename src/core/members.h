/* The lives of processes and their threads. */
#ifndef MW_CORE_MEMBERS_H
#define MW_CORE_MEMBERS_H

#include "core/state.h"

/* NULL unless it is alive. */
struct mw_member *mw_members_find(const struct mw_core *core, uint32_t part, int32_t pid);

struct mw_member *mw_members_find_or_add(struct mw_core *core, uint32_t part, int32_t pid);

/* The event's process, which is created if it is unknown. */
static inline struct mw_member *mw_members_get(struct mw_core *core, const struct mw_event *event)
{
	if (!core->recent || core->recent->pid != event->pid || core->recent->part != event->part)
		core->recent = mw_members_find_or_add(core, event->part, event->pid);
	return core->recent;
}

void mw_members_start(struct mw_core *core, const struct mw_event *event);
void mw_members_exec(struct mw_core *core, const struct mw_event *event);
void mw_members_exit(struct mw_core *core, const struct mw_event *event);
void mw_members_thread(struct mw_core *core, const struct mw_event *event);

/* The set of metrics that it has a figure for. */
unsigned mw_member_metrics(const struct mw_core *core, const struct mw_member *member);

/* Releases what it owns, which its accounts are not. */
void mw_member_clear(struct mw_member *member);

/* Replaces *command with the event's values. */
void mw_command_take(struct mw_command *command, const struct mw_event *event);
struct mw_command mw_command_copy(const struct mw_command *command);
struct mw_exit mw_exit_of(const struct mw_event *event);

#endif
