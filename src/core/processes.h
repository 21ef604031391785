/* The lives of processes and their threads. */
#ifndef MW_CORE_PROCESSES_H
#define MW_CORE_PROCESSES_H

#include "core/state.h"

/* NULL unless it is alive. */
struct mw_core_process *mw_processes_find(const struct mw_core *core, uint32_t part, int32_t pid);

struct mw_core_process *mw_processes_find_or_add(struct mw_core *core, uint32_t part, int32_t pid);

/* The event's process, which is created if it is unknown. */
static inline struct mw_core_process *mw_processes_get(struct mw_core *core,
						       const struct mw_event *event)
{
	if (!core->recent || core->recent->pid != event->pid || core->recent->part != event->part)
		core->recent = mw_processes_find_or_add(core, event->part, event->pid);
	return core->recent;
}

/* What stands for the run itself, for memory that no process holds. */
struct mw_core_process *mw_processes_of_run(struct mw_core *core, uint32_t part);

void mw_processes_start(struct mw_core *core, const struct mw_event *event);
void mw_processes_exec(struct mw_core *core, const struct mw_event *event);
void mw_processes_exit(struct mw_core *core, const struct mw_event *event);
void mw_processes_thread(struct mw_core *core, const struct mw_event *event);

/* The set of metrics that it has a figure for. */
unsigned mw_core_process_metrics(const struct mw_core *core, const struct mw_core_process *process);

/* Releases what it owns, which its site counters are not. */
void mw_core_process_clear(struct mw_core_process *process);

/* Replaces *command with the event's values. */
void mw_command_take(struct mw_command *command, const struct mw_event *event);
struct mw_command mw_command_copy(const struct mw_command *command);
struct mw_exit mw_exit_of(const struct mw_event *event);

#endif
