#include "trace/write_access.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "core/observed/calls.h"
#include "target/headroom.h"
#include "target/maps.h"
#include "trace/clone_exec.h"
#include "trace/state.h"

/* One look for pages that have become writable. */
struct search {
	struct mw_tracer *tracer;
	struct mw_traced_space *space;
	int maps; /* -1 until it is needed. */
	bool failed;
};

void mw_write_access_enable(struct mw_tracer *tracer)
{
	tracer->passed = (struct mw_passed_calls){ .enabled = true,
						   .has_commit_limit =
							   mw_headroom_commit_bytes() != INT64_MAX,
						   .time = { 50, 20 * MW_MS, 0 } };
	MW_SEND(tracer, .kind = MW_EV_OBSERVATION,
		.name = mw_tracer_string(tracer, MW_OBSERVED_PASSED_MPROTECT));
}

static void mark_estimate(struct mw_tracer *tracer)
{
	if (!tracer->passed.is_estimate)
		MW_SEND(tracer, .kind = MW_EV_MEASURE, .metric = MW_WRITABLE,
			.flags = MW_F_ESTIMATE);
	tracer->passed.is_estimate = true;
}

/* It takes the place of a hint within [start, end], or else of the oldest. */
static void add_hint(struct mw_write_access *access, uint64_t start, uint64_t end)
{
	unsigned at = 0;

	while (at < access->hint_count && (access->hints[at] < start || access->hints[at] > end))
		at++;
	if (at == MW_ACCESS_HINTS)
		at--;
	else if (at == access->hint_count)
		access->hint_count++;
	memmove(&access->hints[1], &access->hints[0], at * sizeof(*access->hints));
	access->hints[0] = end;
}

void mw_write_access_note_found(struct mw_tracer *tracer, struct mw_traced_space *space,
				uint64_t start, uint64_t end)
{
	const struct mw_call call = { MW_SYS_MPROTECT, MW_OP_MPROTECT,
				      .arg = { start, end - start, PROT_READ | PROT_WRITE } };

	if (!tracer->passed.enabled)
		return;
	space->mappings.access.has_grown = true;
	add_hint(&space->mappings.access, start, end);
	mw_malloc_arenas_note_writable(tracer, space, start);
	MW_MEASURE(tracer, call, &space->target, 0, &call, 0);
}

static bool next_region(const struct search *search, uint64_t addr, uint64_t end,
			struct mw_region *region)
{
	return addr < end &&
	       mw_core_region(search->tracer->setup.feed->core, search->space->target.pid, addr,
			      region) &&
	       region->start < end;
}

static bool next_writable_vma(struct search *search, uint64_t addr, struct mw_vma *vma)
{
	if (search->maps < 0 && !search->failed)
		search->maps = mw_proc_open(search->space->target.tid, "maps");
	if (!search->failed && mw_proc_next_writable_vma(search->maps, addr, vma))
		return true;
	if (!search->failed && errno != ENOENT) {
		search->tracer->passed.lacks_query |= errno == ENOTTY;
		search->failed = true;
	}
	return false;
}

/* Of a region that lacks write access as far as we know. */
static void search_region(struct search *search, const struct mw_region *region)
{
	struct mw_vma vma;

	for (uint64_t at = region->start;
	     at < region->end && next_writable_vma(search, at, &vma) && vma.start < region->end;
	     at = vma.end) {
		uint64_t from = MW_MAX(at, vma.start);
		uint64_t to = MW_MIN(region->end, vma.end);

		mw_write_access_note_found(search->tracer, search->space, from, to);
		MW_SEND(search->tracer, .kind = MW_EV_PROTECT, .pid = search->space->target.pid,
			.flags = vma.flags & ~(uint32_t)MW_F_SHARED,
			.range = { .addr = from, .len_bytes = to - from });
	}
}

/* Only regions that have all of `flags` count. Returns whether there was one. */
static bool search_range(struct search *search, uint64_t start, uint64_t end, uint32_t flags)
{
	struct mw_region region;
	bool any = false;

	for (; next_region(search, start, end, &region); start = region.end) {
		if ((region.flags & (flags | MW_F_WRITE)) == flags) {
			search_region(search, &region);
			any = true;
		}
	}
	return any;
}

static int64_t missing_bytes(const struct mw_tracer *tracer, const struct mw_traced_space *space,
			     const struct mw_statm *statm)
{
	return (int64_t)(statm->data_bytes -
			 mw_core_data_bytes(tracer->setup.feed->core, space->target.pid)) -
	       space->mappings.access.data_gap_bytes;
}

/* Other threads run on, so it may find more than statm showed. */
static bool search_hints(struct search *search, const struct mw_statm *statm)
{
	const struct mw_write_access before = search->space->mappings.access;

	for (unsigned i = 0; missing_bytes(search->tracer, search->space, statm) > 0; i++) {
		if (i == before.hint_count || search->failed)
			return false;
		search_range(search, before.hints[i], before.hints[i] + 1, 0);
	}
	return true;
}

/* What maps cannot explain either is not worth a reading at every call. */
static void read_all_mappings(struct mw_tracer *tracer, struct mw_traced_space *space,
			      const struct mw_statm *before)
{
	const struct mw_cause cause = { .stack = mw_tracer_label(tracer, MW_LABEL_UNEXPLAINED) };
	struct mw_statm after;

	if (!mw_mappings_resync(tracer, space, &cause) && errno == EACCES)
		mark_estimate(tracer);
	space->mappings.access.data_gap_bytes = 0;
	if (mw_tracer_read_statm(tracer, &space->target, &after) &&
	    after.data_bytes == before->data_bytes)
		space->mappings.access.data_gap_bytes = missing_bytes(tracer, space, &after);
}

/* Drops the ranges that need no more watching. */
static void search_shared(struct search *search)
{
	struct mw_write_access *access = &search->space->mappings.access;

	for (unsigned i = access->shared_count; i--;)
		if (!search_range(search, access->shared[i].start, access->shared[i].end,
				  MW_F_SHARED))
			access->shared[i] = access->shared[--access->shared_count];
}

/* Whether the region map has every call that the kernel has carried out. */
static bool is_settled(const struct mw_tracer *tracer, const struct mw_traced_space *space,
		       const struct mw_statm *statm)
{
	const int64_t taken_bytes = space->mappings.access.unsettled_bytes;

	if (taken_bytes && missing_bytes(tracer, space, statm) == taken_bytes)
		return false;
	return !space->lock.holder && !space->lock.execs_running &&
	       (!(space->mappings.unsettled_bytes || space->lock.calls_running) ||
		statm->size_bytes ==
			mw_core_mapped_bytes(tracer->setup.feed->core, space->target.pid));
}

struct request {
	uint64_t start, end; /* What a call is about to change. */
	bool with_shared;
};

static void catch_up(struct mw_tracer *tracer, struct mw_traced_space *space,
		     const struct mw_statm *statm, struct request request)
{
	const struct mw_core *core = tracer->setup.feed->core;
	struct mw_write_access *access = &space->mappings.access;
	struct search search = { tracer, space, -1, tracer->passed.lacks_query };
	int64_t before_bytes = mw_core_tree_bytes(core, MW_WRITABLE);
	int64_t missing = missing_bytes(tracer, space, statm);

	if (missing > 0)
		search_range(&search, request.start, request.end, 0);
	if (request.with_shared)
		search_shared(&search);
	if (missing < 0 || !search_hints(&search, statm) ||
	    (search.failed && (missing || (request.with_shared && access->shared_count))))
		read_all_mappings(tracer, space, statm);
	mw_drop_fd(&search.maps);

	int64_t found_bytes = mw_core_tree_bytes(core, MW_WRITABLE) - before_bytes;

	/* These pages may have been writable already when others were released. */
	if (found_bytes > 0 &&
	    access->unchecked_bytes + found_bytes > mw_core_tree_peak_bytes(core, MW_WRITABLE))
		mark_estimate(tracer);
	if (request.with_shared || !access->shared_count)
		access->unchecked_bytes = 0;
}

static bool can_afford(const struct mw_tracer *tracer)
{
	return mw_time_budget_left(&tracer->passed.time, mw_tracer_now_ns(tracer));
}

/* For a look that is only a precaution. Returns whether it was made. */
static bool catch_up_in_budget(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	uint64_t start_ns = mw_now_ns();
	struct mw_statm statm;
	bool looks = can_afford(tracer) && mw_tracer_read_statm(tracer, &space->target, &statm) &&
		     is_settled(tracer, space, &statm);

	if (looks)
		catch_up(tracer, space, &statm, (struct request){ .with_shared = true });
	mw_time_budget_spend(&tracer->passed.time, start_ns, looks ? mw_now_ns() - start_ns : 0);
	return looks;
}

static void note_unchecked(const struct mw_tracer *tracer, struct mw_traced_space *space)
{
	space->mappings.access.unchecked_bytes =
		MW_MAX(space->mappings.access.unchecked_bytes,
		       mw_core_tree_bytes(tracer->setup.feed->core, MW_WRITABLE));
}

/* The tree's peak may be made of what others have gained, or of shared pages. */
static void take_precautions(struct mw_tracer *tracer, const struct mw_traced_space *stopped)
{
	for (size_t i = 0; i < tracer->tree.spaces.count; i++) {
		struct mw_traced_space *space = tracer->tree.spaces.items[i];
		const struct mw_write_access *access = &space->mappings.access;

		if (space == stopped && !access->shared_count)
			continue;
		if (!(access->shared_count || access->has_grown || space->task_count > 1) ||
		    !can_afford(tracer) || !catch_up_in_budget(tracer, space))
			note_unchecked(tracer, space);
	}
}

static bool overlaps_shared(const struct mw_write_access *access, uint64_t start, uint64_t end)
{
	for (unsigned i = 0; i < access->shared_count; i++)
		if (access->shared[i].start < end && start < access->shared[i].end)
			return true;
	return false;
}

static bool may_lower(const struct mw_traced_space *space, const struct mw_call *call)
{
	switch (call->sys) {
	case MW_SYS_MMAP:
		return call->arg[3] & MAP_FIXED;
	case MW_SYS_BRK:
		return call->arg[0] && call->arg[0] < space->mappings.brk;
	case MW_SYS_MPROTECT:
		return !(call->arg[2] & PROT_WRITE);
	default:
		return call->sys == MW_SYS_MUNMAP || call->sys == MW_SYS_MREMAP ||
		       call->sys == MW_SYS_OPAQUE;
	}
}

static bool is_clone(const struct mw_call *call)
{
	return call->sys == MW_SYS_FORK || call->sys == MW_SYS_CLONE || call->sys == MW_SYS_CLONE3;
}

void mw_write_access_before_call(struct mw_tracer *tracer, struct mw_task *task,
				 const struct mw_statm *statm)
{
	struct mw_traced_space *space = task->process->space;
	const struct mw_write_access *access = &space->mappings.access;
	const struct mw_call *call = &task->call;

	if (!tracer->passed.enabled || !is_settled(tracer, space, statm))
		return;
	if (may_lower(space, call)) {
		uint64_t end = call->arg[0] + (call->sys == MW_SYS_BRK ? 0 : call->arg[1]);
		bool with_shared = call->sys == MW_SYS_OPAQUE || call->sys == MW_SYS_MREMAP ||
				   overlaps_shared(access, call->arg[0], end);

		catch_up(tracer, space, statm, (struct request){ call->arg[0], end, with_shared });
		take_precautions(tracer, space);
	} else if (is_clone(call) &&
		   (access->shared_count || missing_bytes(tracer, space, statm)) &&
		   !(mw_clone_flags(task) & CLONE_VM)) {
		/* Else the copy would seem to have made its pages writable itself. */
		catch_up(tracer, space, statm, (struct request){ .with_shared = true });
	}
}

void mw_write_access_before_end(struct mw_tracer *tracer, struct mw_traced_space *space,
				const struct mw_statm *statm)
{
	if (!tracer->passed.enabled || !is_settled(tracer, space, statm))
		return;
	catch_up(tracer, space, statm, (struct request){ .with_shared = true });
	take_precautions(tracer, space);
}

void mw_write_access_check(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const struct mw_statm *statm)
{
	if (tracer->passed.enabled && is_settled(tracer, space, statm))
		catch_up(tracer, space, statm, (struct request){ 0 });
}

/* When they are too many, the last range grows to take in the rest. */
static void add_shared(struct mw_write_access *access, uint64_t start, uint64_t end)
{
	struct mw_shared_range *last = &access->shared[MW_SHARED_RANGES - 1];

	for (unsigned i = 0; i < access->shared_count; i++)
		if (access->shared[i].start <= start && end <= access->shared[i].end)
			return;
	if (access->shared_count < MW_SHARED_RANGES)
		access->shared[access->shared_count++] = (struct mw_shared_range){ start, end };
	else
		*last = (struct mw_shared_range){ MW_MIN(last->start, start),
						  MW_MAX(last->end, end) };
}

static void note_shared(const struct mw_tracer *tracer, struct mw_traced_space *space,
			uint64_t start, uint64_t end)
{
	struct mw_region region = { .end = start };

	while (region.end < end &&
	       mw_core_region(tracer->setup.feed->core, space->target.pid, region.end, &region) &&
	       region.start < end)
		if ((region.flags & (MW_F_SHARED | MW_F_WRITE)) == MW_F_SHARED)
			add_shared(&space->mappings.access, region.start, region.end);
}

void mw_write_access_after_call(const struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	struct mw_write_access *access = &space->mappings.access;
	const struct mw_call *call = &task->call;
	bool writable = call->arg[2] & PROT_WRITE;

	if (!tracer->passed.enabled)
		return;
	if (call->sys == MW_SYS_MREMAP && access->shared_count) {
		note_shared(tracer, space, call->result, call->result + call->arg[2]);
	} else if (call->sys == MW_SYS_MPROTECT && writable) {
		add_hint(access, call->arg[0], call->arg[0] + call->arg[1]);
	} else if (call->sys == MW_SYS_MPROTECT) {
		note_shared(tracer, space, call->arg[0], call->arg[0] + call->arg[1]);
	} else if (call->sys == MW_SYS_MMAP && !writable && !(call->arg[3] & MAP_SHARED)) {
		if (call->arg[3] & MAP_ANONYMOUS)
			add_hint(access, call->result, call->result);
	} else if (call->sys == MW_SYS_MMAP && !writable &&
		   (call->arg[3] & MAP_ANONYMOUS ||
		    mw_proc_fd_is_writable(task->tid, (int)call->arg[4]))) {
		add_shared(access, call->result, call->result + call->arg[1]);
	}
}
