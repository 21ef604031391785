#include "trace/calls.h"

#include <errno.h>
#include <sys/mman.h>

#include "target/hugetlb.h"
#include "target/memory.h"
#include "target/proc.h"
#include "trace/fuse.h"
#include "trace/privileges.h"
#include "trace/segments.h"
#include "trace/state.h"
#include "trace/stops.h"
#include "util/compat.h"

/* Up to this size a release is over in microseconds, and is recorded without a stop at its exit. */
#define QUICK_RELEASE_BYTES (UINT64_C(256) * 1024)

static uint32_t access_of(uint64_t protection)
{
	return (protection & PROT_READ ? MW_F_READ : 0) |
	       (protection & PROT_WRITE ? MW_F_WRITE : 0) |
	       (protection & PROT_EXEC ? MW_F_EXEC : 0);
}

static struct mw_event event_for(const struct mw_task *task, enum mw_event_kind kind, uint64_t addr,
				 uint64_t len_bytes)
{
	return (struct mw_event){ .kind = kind,
				  .op = (uint8_t)task->call.op,
				  .pid = task->process->pid,
				  .tid = task->tid,
				  .stack = task->stack,
				  .range = { .addr = addr, .len_bytes = len_bytes } };
}

static bool find_region(const struct mw_tracer *tracer, const struct mw_task *task, uint64_t addr,
			struct mw_region *region)
{
	return mw_core_region(tracer->setup.feed->core, task->process->pid, addr, region);
}

static void resync(struct mw_tracer *tracer, struct mw_task *task, bool stopped)
{
	const struct mw_cause cause = { task->stack ? task->stack
						    : mw_tracer_label(tracer, MW_LABEL_UNEXPLAINED),
					task->call.op, task->tid, stopped, 0 };

	tracer->last_library.tid = 0;
	mw_mappings_resync(tracer, task->process->space, &cause);
}

/* The most that the call can take out of the address space, or out of memory. */
static uint64_t release_bytes(const struct mw_traced_space *space, const struct mw_call *call)
{
	switch (call->sys) {
	case MW_SYS_BRK:
		return call->arg[0] && call->arg[0] < space->mappings.brk
			       ? space->mappings.brk - call->arg[0]
			       : 0;
	case MW_SYS_MMAP:
		return call->arg[3] & MAP_FIXED ? call->arg[1] : 0;
	case MW_SYS_MUNMAP:
	case MW_SYS_MADVISE:
		return call->arg[1];
	case MW_SYS_MREMAP:
		return call->arg[3] & MREMAP_FIXED || call->arg[2] < call->arg[1]
			       ? MW_MAX(call->arg[1], call->arg[2])
			       : 0;
	case MW_SYS_OPAQUE:
		return UINT64_MAX;
	default:
		return 0;
	}
}

static bool allocates(const struct mw_traced_space *space, const struct mw_call *call)
{
	return call->sys == MW_SYS_MMAP || call->sys == MW_SYS_MREMAP ||
	       call->sys == MW_SYS_OPAQUE ||
	       (call->sys == MW_SYS_BRK && call->arg[0] > space->mappings.brk);
}

/* Each mapping has a page at least. */
static bool may_reach_map_count(const struct mw_tracer *tracer, const struct mw_task *task)
{
	return mw_core_mapped_bytes(tracer->setup.feed->core, task->process->pid) /
		       tracer->page_bytes >=
	       tracer->max_map_count;
}

/* A hole in one of the kernel's mappings makes two, which it refuses at vm.max_map_count. */
static bool may_be_refused(const struct mw_tracer *tracer, const struct mw_task *task,
			   const struct mw_region *region)
{
	struct mw_region other;

	if (!may_reach_map_count(tracer, task))
		return false;
	return find_region(tracer, task, region->start - 1, &other) && other.end == region->start &&
	       other.flags == region->flags && other.detail == region->detail &&
	       find_region(tracer, task, region->end, &other) && other.start == region->end &&
	       other.flags == region->flags && other.detail == region->detail;
}

/* As a loader does with each file's relocated data. Should it fail, statm will show that. */
static bool makes_data_read_only(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_call *call = &task->call;
	struct mw_region region;

	return tracer->passed.enabled && call->arg[2] == PROT_READ && !call->has_key &&
	       call->arg[1] && find_region(tracer, task, call->arg[0], &region) &&
	       region.start <= call->arg[0] && region.end >= call->arg[0] + call->arg[1] &&
	       region.flags == (MW_F_READ | MW_F_WRITE) && region.detail &&
	       !may_reach_map_count(tracer, task);
}

/* Whether the call is sure enough to succeed, and quick enough, to be recorded at its entry. */
static bool is_quick(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_call *call = &task->call;
	struct mw_region region;

	if (!tracer->filtered || task->process->space->mappings.has_seals ||
	    call->arg[0] % tracer->page_bytes || call->arg[1] > QUICK_RELEASE_BYTES)
		return false;
	if (call->sys == MW_SYS_MADVISE)
		return true;
	/* With a second thread, the next call must not start before this one has taken effect. */
	if (task->process->space->task_count != 1)
		return false;
	if (call->sys == MW_SYS_MPROTECT)
		return makes_data_read_only(tracer, task);
	return call->sys == MW_SYS_MUNMAP && find_region(tracer, task, call->arg[0], &region) &&
	       region.start == call->arg[0] &&
	       region.end == region.start + mw_page_ceiling(tracer, call->arg[1]) &&
	       !may_be_refused(tracer, task, &region);
}

static void record_unmap(struct mw_tracer *tracer, struct mw_task *task, uint64_t addr,
			 uint64_t len_bytes)
{
	struct mw_event event = event_for(task, MW_EV_UNMAP, addr, len_bytes);

	mw_mappings_release(tracer, task->process->space, addr, len_bytes);
	mw_tracer_send(tracer, &event);
}

static void record_discard(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_event event = event_for(task, MW_EV_DISCARD, task->call.arg[0],
					  mw_page_ceiling(tracer, task->call.arg[1]));

	if (space->begun)
		MW_NOTIFY(tracer, release, &space->target, event.range.addr, event.range.len_bytes,
			  true);
	mw_tracer_send(tracer, &event);
}

static void record_read_only(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_call call = task->call;
	struct mw_event event =
		event_for(task, MW_EV_PROTECT, call.arg[0], mw_page_ceiling(tracer, call.arg[1]));

	call.sys = MW_SYS_MPROTECT;
	event.flags = MW_F_READ;
	space->mappings.access.unsettled_bytes = (int64_t)event.range.len_bytes;
	mw_tracer_send(tracer, &event);
	MW_MEASURE(tracer, call, &space->target, task->tid, &call, 0);
}

static void remember_exec_path(struct mw_task *task, bool filtered)
{
	struct mw_traced_process *process = task->process;

	free(process->exec_path);
	process->exec_path =
		mw_privileges_are_kept(filtered)
			? NULL
			: mw_memory_read_path(mw_memory_of(task->tid),
					      task->call.arg[task->call.sys == MW_SYS_EXECVEAT]);
}

/* What a launch has not seen, such as a stack's growth, can be found before the next release. */
static bool only_adds(const struct mw_tracer *tracer, const struct mw_traced_space *space,
		      const struct mw_call *call)
{
	return tracer->passed.enabled && (call->sys == MW_SYS_MMAP || call->sys == MW_SYS_BRK) &&
	       !release_bytes(space, call);
}

static void measure_before(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_statm statm;

	space->mappings.unsettled_bytes = 0;
	space->mappings.access.unsettled_bytes = 0;
	if (task->call.sys == MW_SYS_EXECVE || task->call.sys == MW_SYS_EXECVEAT) {
		remember_exec_path(task, tracer->filtered);
		if (!space->users->next_user)
			mw_traced_space_before_end(tracer, space);
	} else if (only_adds(tracer, space, &task->call)) {
		mw_malloc_arenas_check(tracer, space);
	} else if (mw_tracer_read_statm(tracer, &space->target, &statm)) {
		uint64_t release = release_bytes(space, &task->call);

		mw_mappings_verify(tracer, space, statm.size_bytes);
		mw_write_access_before_call(tracer, task, &statm);
		if (release)
			mw_tracer_before_release(tracer, &space->target, statm.rss_bytes, release);
	}
}

static void add_code(struct mw_tracer *tracer, struct mw_task *task, struct mw_code_range *range)
{
	struct mw_traced_space *space = task->process->space;

	range->would_deadlock = mw_fuse_may_be_served_by_target(tracer, task->tid, range);
	mw_image_map(space->target.image, task->tid, range);
	space->target.is_returning = mw_task_will_just_continue(tracer, task);
	if (space->begun)
		MW_NOTIFY(tracer, code, &space->target, task->tid, range->addr, range->len_bytes);
	space->target.is_returning = false;
}

static void record_mmap(struct mw_tracer *tracer, struct mw_task *task)
{
	const struct mw_call *call = &task->call;
	struct mw_event event =
		event_for(task, MW_EV_MAP, call->result, mw_page_ceiling(tracer, call->arg[1]));
	int fd = call->arg[3] & MAP_ANONYMOUS ? -1 : (int)call->arg[4];
	MW_FREED char *path =
		mw_mapped_path(&tracer->last_library, tracer->setup.feed->stacks, task, fd);

	event.flags = access_of(call->arg[2]) | (call->arg[3] & MAP_SHARED ? MW_F_SHARED : 0);
	event.detail = mw_tracer_transient(tracer, path);
	event.stack = mw_malloc_arenas_attribute(tracer, task->process->space, call, task->stack);
	if (call->arg[3] & MAP_FIXED)
		mw_mappings_release(tracer, task->process->space, event.range.addr,
				    event.range.len_bytes);
	mw_tracer_send(tracer, &event);
	if (event.flags & MW_F_EXEC)
		add_code(tracer, task,
			 &(struct mw_code_range){ .addr = event.range.addr,
						  .len_bytes = event.range.len_bytes,
						  .file_offset = call->arg[5],
						  .fd = fd,
						  .path = path });
}

/* With no stop at the exit, the stack must be read before the thread runs on. */
static void record_if_loaders(struct mw_tracer *tracer, struct mw_task *task,
			      const struct mw_regs *regs)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_call *call = &task->call;

	task->stack = mw_image_unwind(space->target.image, task->tid, regs);
	if (!mw_is_called_by_loader(tracer->setup.feed->stacks, task->stack))
		return;
	call->result = call->arg[0];
	if (call->arg[2] & PROT_WRITE)
		space->mappings.access.unsettled_bytes =
			-(int64_t)mw_page_ceiling(tracer, call->arg[1]);
	record_mmap(tracer, task);
	MW_MEASURE(tracer, call, &space->target, task->tid, call, task->stack);
	call->sys = MW_SYS_NONE;
}

bool mw_call_start(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_call *call = &task->call;
	struct mw_regs regs;

	mw_passed_brk_catch_up(tracer, space);

	bool unwind =
		allocates(space, call) && mw_image_read_regs(space->target.image, task->tid, &regs);

	task->stack = 0;
	task->call_recorded = false;
	task->call_releases = release_bytes(space, call) > QUICK_RELEASE_BYTES;
	if (space->begun)
		MW_NOTIFY(tracer, before_call, &space->target);
	measure_before(tracer, task);
	space->mappings.is_relocated |= call->sys == MW_SYS_MPROTECT && call->arg[2] == PROT_READ;
	if (unwind && mw_segment_is_sure(tracer, task) && !may_reach_map_count(tracer, task)) {
		record_if_loaders(tracer, task, &regs);
		unwind = false;
	}

	bool quick = is_quick(tracer, task);
	enum mw_sys sys = call->sys;

	if (quick || (sys == MW_SYS_BRK && !call->arg[0] && !tracer->attached))
		call->sys = MW_SYS_NONE;
	if (quick && sys == MW_SYS_MUNMAP && space->begun)
		MW_NOTIFY(tracer, before_unmap, &space->target);
	mw_task_resume(tracer, task, 0);

	/* From here on the kernel works beside us. The thread's stack stays as it is until the
	 * exit. */
	if (unwind) {
		task->stack = mw_image_unwind(space->target.image, task->tid, &regs);
		mw_privileges_check_stack(tracer, task);
		mw_passed_brk_offer(tracer, task, regs.pc);
	}
	if (quick && sys == MW_SYS_MADVISE) {
		record_discard(tracer, task);
	} else if (quick && sys == MW_SYS_MPROTECT) {
		record_read_only(tracer, task);
	} else if (quick) {
		space->mappings.unsettled_bytes = mw_page_ceiling(tracer, call->arg[1]);
		record_unmap(tracer, task, call->arg[0], space->mappings.unsettled_bytes);
	}
	return call->sys != MW_SYS_NONE;
}

void mw_call_start_file(struct mw_tracer *tracer, struct mw_task *task)
{
	uint64_t flags = 0;

	/* The flags are the first member of struct open_how. */
	if (task->call.sys == MW_SYS_OPENAT2 &&
	    !(mw_memory_read(mw_memory_of(task->tid), task->call.arg[2], &flags, sizeof(flags)) &&
	      mw_open_creates(flags)))
		task->call.sys = MW_SYS_NONE;
	task->stack = 0;
	task->call_recorded = false;
	mw_task_resume(tracer, task, 0);
}

static void record_brk(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	uint64_t before = mw_page_ceiling(tracer, space->mappings.brk);
	uint64_t after = mw_page_ceiling(tracer, task->call.result);
	struct mw_event event = event_for(task, MW_EV_MAP, before, after - before);

	/* A refused brk returns the old break, not an errno. */
	space->mappings.brk = task->call.result;
	event.flags = MW_F_READ | MW_F_WRITE | MW_F_BRK;
	if (!before || task->call.result != task->call.arg[0])
		return;
	if (after > before)
		mw_tracer_send(tracer, &event);
	else if (after < before)
		record_unmap(tracer, task, after, before - after);
}

/* In maps, what a move has replaced may look just like what took its place. */
static void record_replaced(struct mw_tracer *tracer, struct mw_task *task, uint64_t old_addr,
			    uint64_t len_bytes)
{
	const uint64_t end = old_addr + len_bytes;
	struct mw_region region;

	for (uint64_t at = old_addr;
	     at < end && find_region(tracer, task, at, &region) && region.start < end;
	     at = region.end) {
		uint64_t from = MW_MAX(at, region.start);

		record_unmap(tracer, task, task->call.result + (from - old_addr),
			     MW_MIN(end, region.end) - from);
	}
}

/* The agent grows its own mapping from inside the program's malloc. */
static bool is_agents(const struct mw_tracer *tracer, const struct mw_task *task)
{
	struct mw_region region;

	return task->call.sys == MW_SYS_MREMAP && tracer->setup.observers.count &&
	       find_region(tracer, task, task->call.arg[0], &region) &&
	       region.start <= task->call.arg[0] &&
	       region.stack == mw_tracer_label(tracer, MW_LABEL_MEMWATCH);
}

static void record_mremap(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	const struct mw_call *call = &task->call;
	struct mw_event event =
		event_for(task, MW_EV_REMAP, call->result, mw_page_ceiling(tracer, call->arg[2]));
	uint64_t old_addr = call->arg[0];
	uint64_t old_bytes = mw_page_ceiling(tracer, call->arg[1]);
	uint64_t kept_bytes = MW_MIN(old_bytes, event.range.len_bytes);
	struct mw_region region;

	/* Shrinking, and since Linux 6.17 moving, may span mappings of several kinds, and holes. */
	if (!find_region(tracer, task, old_addr, &region) || region.start > old_addr ||
	    region.flags & MW_F_EXEC ||
	    (region.end < old_addr + kept_bytes && kept_bytes == event.range.len_bytes)) {
		if (call->arg[3] & MREMAP_FIXED)
			record_replaced(tracer, task, old_addr, kept_bytes);
		mw_mappings_resync(
			tracer, space,
			&(struct mw_cause){ task->stack, call->op, task->tid, true, MW_F_MORE });
		MW_SEND(tracer, .kind = MW_EV_TICK);
		return;
	}
	if (is_agents(tracer, task))
		event.stack = region.stack;
	event.flags = call->arg[3] & MREMAP_DONTUNMAP ? MW_F_KEEP_OLD : 0;
	event.range.old_addr = old_addr;
	event.range.old_len_bytes = old_bytes;
	if (call->arg[3] & MREMAP_FIXED)
		mw_mappings_release(tracer, space, event.range.addr, event.range.len_bytes);
	if (old_bytes > kept_bytes)
		mw_mappings_release(tracer, space, old_addr + kept_bytes, old_bytes - kept_bytes);
	if (space->begun && kept_bytes && old_addr != event.range.addr)
		MW_NOTIFY(tracer, move, &space->target, old_addr, event.range.addr, kept_bytes);
	mw_tracer_send(tracer, &event);
}

static void record_mprotect(struct mw_tracer *tracer, struct mw_task *task)
{
	const struct mw_call *call = &task->call;
	struct mw_event event =
		event_for(task, MW_EV_PROTECT, call->arg[0], mw_page_ceiling(tracer, call->arg[1]));
	struct mw_region region;
	bool runs = call->arg[2] & PROT_EXEC;

	/* Only maps knows how far the first goes, and which part of a file the second makes code.
	 */
	if (call->arg[2] & (PROT_GROWSDOWN | PROT_GROWSUP) ||
	    (runs && find_region(tracer, task, call->arg[0], &region) && region.detail)) {
		resync(tracer, task, true);
		return;
	}
	event.flags = access_of(call->arg[2]);
	if (event.flags == (MW_F_READ | MW_F_WRITE))
		mw_malloc_arenas_note_writable(tracer, task->process->space, call->arg[0]);
	mw_tracer_send(tracer, &event);
	if (runs && event.range.len_bytes)
		add_code(tracer, task,
			 &(struct mw_code_range){ event.range.addr, event.range.len_bytes,
						  .fd = -1 });
}

/* The kernel rounds the length up to a huge page, and only maps says which size that was. */
static bool may_be_huge(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_call *call = &task->call;

	if (call->arg[3] & (MAP_HUGETLB | MAP_ANONYMOUS))
		return call->arg[3] & MAP_HUGETLB;
	return mw_hugetlb_may_round(task->tid, (int)call->arg[4], call->result,
				    mw_page_ceiling(tracer, call->arg[1]));
}

static void record_success(struct mw_tracer *tracer, struct mw_task *task)
{
	const struct mw_call *call = &task->call;

	if (call->sys == MW_SYS_OPAQUE || task->call_recorded ||
	    (call->sys == MW_SYS_MMAP && may_be_huge(tracer, task)))
		resync(tracer, task, true);
	else if (call->sys == MW_SYS_MMAP)
		record_mmap(tracer, task);
	else if (call->sys == MW_SYS_MUNMAP)
		record_unmap(tracer, task, call->arg[0], mw_page_ceiling(tracer, call->arg[1]));
	else if (call->sys == MW_SYS_BRK)
		record_brk(tracer, task);
	else if (call->sys == MW_SYS_MREMAP)
		record_mremap(tracer, task);
	else if (call->sys == MW_SYS_MPROTECT)
		record_mprotect(tracer, task);
	else if (call->sys == MW_SYS_MADVISE)
		record_discard(tracer, task);
	mw_write_access_after_call(tracer, task);
}

/* It works upward from its first page, and checks its arguments before it starts on a mapping. */
static bool protects_halfway(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_call *call = &task->call;
	struct mw_region first;

	return call->arg[1] > tracer->page_bytes &&
	       find_region(tracer, task, call->arg[0], &first) && first.start <= call->arg[0] &&
	       ((int32_t)call->result != -EINVAL || call->arg[1] > first.end - call->arg[0]);
}

/* Such a call may have done part of its work before it failed. */
static bool fails_halfway(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_call *call = &task->call;

	return (call->sys == MW_SYS_MPROTECT && protects_halfway(tracer, task)) ||
	       (call->sys == MW_SYS_MMAP && call->arg[3] & MAP_FIXED) ||
	       (call->sys == MW_SYS_MREMAP && call->arg[3] & MREMAP_FIXED);
}

/* Whether recording needs nothing more from the thread, so that it can run on meanwhile. */
static bool records_alone(const struct mw_task *task)
{
	const struct mw_call *call = &task->call;

	if (call->failed || task->call_recorded)
		return false;
	if (call->sys == MW_SYS_MMAP)
		return call->arg[3] & MAP_ANONYMOUS &&
		       !(call->arg[3] & (MAP_HUGETLB | MAP_FIXED)) && !(call->arg[2] & PROT_EXEC);
	if (call->sys == MW_SYS_BRK)
		return call->result == call->arg[0] &&
		       call->result > task->process->space->mappings.brk;
	return call->sys == MW_SYS_MPROTECT &&
	       !(call->arg[2] & ~(uint64_t)(PROT_READ | PROT_WRITE));
}

static void tell_measurers(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_target *target = &task->process->space->target;
	struct mw_call call = task->call;
	mw_stack_id stack = task->stack;
	struct mw_regs regs;

	if (call.failed && (mw_call_makes_file(&call) || is_agents(tracer, task)))
		return;
	if (call.sys == MW_SYS_BRK && call.arg[0] > call.result)
		call.failed = true;
	if (!stack && call.failed && (int32_t)call.result == -ENOMEM &&
	    mw_image_read_regs(target->image, task->tid, &regs))
		stack = mw_image_unwind(target->image, task->tid, &regs);
	if (call.sys == MW_SYS_BRK && call.failed)
		call.result = (uint64_t)-ENOMEM;
	MW_MEASURE(tracer, call, target, task->tid, &call, stack);
}

void mw_call_record(struct mw_tracer *tracer, struct mw_task *task)
{
	enum mw_sys sys = task->call.sys;
	bool early = records_alone(task);

	if (early) {
		task->call.sys = MW_SYS_NONE;
		mw_task_resume(tracer, task, 0);
		task->call.sys = sys;
	}
	if (!task->call.failed)
		record_success(tracer, task);
	else if (fails_halfway(tracer, task) || task->call_recorded)
		resync(tracer, task, true);
	tell_measurers(tracer, task);
	task->call.sys = MW_SYS_NONE;
	if (!early)
		mw_task_resume(tracer, task, 0);
	mw_mapping_lock_leave(tracer, task);
}

/* A call that populates much memory may be the very one that gets the process killed. */
void mw_call_record_early(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_statm statm;

	if (!task->call_running || task->call.sys != MW_SYS_MMAP || task->call.arg[3] & MAP_FIXED ||
	    task->call_recorded || space->lock.calls_running != 1 ||
	    !mw_tracer_read_statm(tracer, &space->target, &statm) ||
	    statm.size_bytes < mw_core_mapped_bytes(tracer->setup.feed->core, space->target.pid) +
				       task->call.arg[1])
		return;
	resync(tracer, task, false);
	task->call_recorded = true;
}

/* A kill skips the stops that end a call or an exec, though their work may be done. */
void mw_call_record_killed(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;

	if (task->call_running && task->call_is_exec && space->task_count == 1)
		task->stack = mw_tracer_label(tracer, MW_LABEL_IMAGE);
	else if (space->lock.holder != task)
		return;
	resync(tracer, task, false);
}
