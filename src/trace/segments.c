#include "trace/segments.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "trace/state.h"

/* The kernel's heuristic refuses more than the machine has. */
#define MOST_WRITABLE_BYTES (UINT64_C(16) << 20)

static bool may_be_writable(const struct mw_tracer *tracer, const struct mw_task *task)
{
	struct rlimit limit;

	return task->call.arg[1] <= MOST_WRITABLE_BYTES && !tracer->passed.has_commit_limit &&
	       prlimit(task->tid, RLIMIT_DATA, NULL, &limit) == 0 &&
	       limit.rlim_cur == RLIM_INFINITY;
}

static bool is_within_library(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const uint64_t addr = task->call.arg[0];
	const uint64_t len_bytes = task->call.arg[1];
	struct mw_region region;

	return addr % tracer->page_bytes == 0 && len_bytes &&
	       mw_core_region(tracer->setup.feed->core, task->process->pid, addr, &region) &&
	       region.start <= addr && region.end - addr >= len_bytes && region.detail &&
	       !(region.flags & (MW_F_WRITE | MW_F_SHARED));
}

/* Code may be refused by a mount or a security module, and its file is opened at the exit. */
bool mw_segment_is_sure(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_traced_space *space = task->process->space;
	const struct mw_call *call = &task->call;

	if (call->sys != MW_SYS_MMAP || !tracer->passed.enabled || space->mappings.is_relocated ||
	    space->task_count != 1 ||
	    (call->arg[3] & ~(uint64_t)(MAP_DENYWRITE | MAP_ANONYMOUS)) !=
		    (MAP_FIXED | MAP_PRIVATE) ||
	    !is_within_library(tracer, task))
		return false;
	return call->arg[2] == PROT_READ ||
	       (call->arg[2] == (PROT_READ | PROT_WRITE) && may_be_writable(tracer, task));
}
