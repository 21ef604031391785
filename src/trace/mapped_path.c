#include "trace/mapped_path.h"

#include <string.h>
#include <sys/mman.h>

#include "target/proc.h"
#include "trace/tree.h"
#include "util/text.h"

bool mw_is_called_by_loader(const struct mw_stacks *stacks, mw_stack_id id)
{
	const struct mw_stack *stack = id ? mw_stacks_get(stacks, id) : NULL;

	if (!stack || !stack->depth)
		return false;

	const char *module =
		mw_stacks_string(stacks, mw_stacks_frame(stacks, stack->frames[0])->module);

	return module && mw_text_starts(mw_text_basename(module), "ld-linux");
}

char *mw_mapped_path(struct mw_last_library *last, const struct mw_stacks *stacks,
		     const struct mw_task *task, int fd)
{
	const struct mw_call *call = &task->call;
	const bool is_loaders = fd >= 0 && mw_is_called_by_loader(stacks, task->stack);
	const bool is_fixed = call->arg[3] & MAP_FIXED;

	if (is_loaders && is_fixed && task->tid == last->tid && fd == last->fd &&
	    call->result - last->addr < last->len_bytes)
		return mw_strdup(last->path);

	char *path = fd < 0 ? NULL : mw_proc_fd_path(task->tid, fd);

	last->tid = 0;
	if (is_loaders && !is_fixed && path && strlen(path) < sizeof(last->path)) {
		last->tid = task->tid;
		last->fd = fd;
		last->addr = call->result;
		last->len_bytes = call->arg[1];
		memcpy(last->path, path, strlen(path) + 1);
	}
	return path;
}
