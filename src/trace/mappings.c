#include "trace/mappings.h"

#include <errno.h>
#include <string.h>

#include "target/capabilities.h"
#include "target/maps.h"
#include "target/proc.h"
#include "trace/fuse.h"
#include "trace/state.h"
#include "util/text.h"

#define ACCESS (MW_F_READ | MW_F_WRITE | MW_F_EXEC)

struct resync {
	struct mw_tracer *tracer;
	struct mw_traced_space *space;
	const struct mw_cause *cause;
	bool stack_is_old; /* The stack too was there before we came. */
	MW_VEC(struct mw_vma) code;
};

void mw_mappings_release(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t addr,
			 uint64_t len_bytes)
{
	struct mw_region region = { .end = addr };

	/* What the observers hold in store must be named while its code is still known. */
	while (space->begun && region.end < addr + len_bytes &&
	       mw_core_region(tracer->setup.feed->core, space->target.pid, region.end, &region) &&
	       region.start < addr + len_bytes) {
		if (region.flags & MW_F_EXEC) {
			mw_traced_space_drain(tracer, space);
			break;
		}
	}
	mw_image_unmap(space->target.image, addr, len_bytes);
	if (space->begun)
		MW_NOTIFY(tracer, release, &space->target, addr, len_bytes, false);
}

static void send_range(const struct resync *resync, struct mw_event event, uint64_t start,
		       uint64_t end)
{
	event.op = (uint8_t)resync->cause->op;
	event.flags |= resync->cause->flags;
	event.pid = resync->space->target.pid;
	event.tid = resync->cause->tid;
	event.range.addr = start;
	event.range.len_bytes = end - start;
	mw_tracer_send(resync->tracer, &event);
}

static bool next_region(const struct resync *resync, uint64_t addr, uint64_t end,
			struct mw_region *region)
{
	return addr < end &&
	       mw_core_region(resync->tracer->setup.feed->core, resync->space->target.pid, addr,
			      region) &&
	       region->start < end;
}

static void drop_range(const struct resync *resync, uint64_t start, uint64_t end)
{
	struct mw_region region;

	for (; next_region(resync, start, end, &region); start = region.end) {
		uint64_t from = MW_MAX(start, region.start);
		uint64_t to = MW_MIN(end, region.end);

		mw_mappings_release(resync->tracer, resync->space, from, to - from);
		send_range(resync, (struct mw_event){ .kind = MW_EV_UNMAP }, from, to);
	}
}

static void add_range(const struct resync *resync, const struct mw_vma *vma, uint64_t start,
		      uint64_t end)
{
	const struct mw_tracer *tracer = resync->tracer;
	struct mw_traced_space *space = resync->space;
	struct mw_event event = { .kind = MW_EV_MAP,
				  .flags = vma->flags,
				  .stack = resync->cause->stack,
				  .detail =
					  *vma->name ? mw_tracer_transient(tracer, vma->name) : 0 };
	uint64_t heap_start = mw_page_ceiling(tracer, space->mappings.brk_start);

	if (!strcmp(vma->name, "[stack]") && !resync->stack_is_old) {
		event.stack = mw_tracer_label(tracer, MW_LABEL_STACK);
		event.detail = 0;
	} else if (!strcmp(vma->name, "[heap]") && end > heap_start) {
		/* Without address randomisation the kernel joins the heap to the data before it. */
		if (start < heap_start)
			send_range(resync, event, start, heap_start);
		if (tracer->passed_brk.may_be_ahead)
			return; /* The call is about to be logged. */
		start = MW_MAX(start, heap_start);
		event.flags |= MW_F_BRK;
	}
	send_range(resync, event, start, end);
}

/* A file may have been replaced by another unseen; anonymous memory has nothing to tell it by. */
static bool is_other_file(const struct resync *resync, const struct mw_region *region,
			  const struct mw_vma *vma)
{
	const char *known = mw_stacks_string(resync->tracer->setup.feed->stacks, region->detail);

	if (!resync->space->mappings.untraced_gap || vma->flags & MW_F_SHARED)
		return false;
	if (!known || *known != '/')
		return *vma->name == '/';
	/* A renamed file keeps its mapping, so code alone is told apart by its name. */
	return *vma->name != '/' || (vma->flags & MW_F_EXEC && !mw_text_starts(vma->name, known));
}

static void match_vma(struct resync *resync, const struct mw_vma *vma)
{
	struct mw_region region;
	bool changed = false;
	uint64_t at = vma->start;

	for (; next_region(resync, at, vma->end, &region); at = region.end) {
		uint64_t from = MW_MAX(at, region.start);
		uint64_t to = MW_MIN(vma->end, region.end);

		if (at < from)
			add_range(resync, vma, at, from);
		changed |= at < from || (region.flags ^ vma->flags) & MW_F_EXEC;
		if (is_other_file(resync, &region, vma)) {
			drop_range(resync, from, to);
			add_range(resync, vma, from, to);
			changed = true;
		} else if ((region.flags ^ vma->flags) & ACCESS) {
			if (vma->flags & ~region.flags & MW_F_WRITE)
				mw_write_access_note_found(resync->tracer, resync->space, from, to);
			send_range(resync,
				   (struct mw_event){ .kind = MW_EV_PROTECT,
						      .flags = vma->flags & ACCESS },
				   from, to);
		}
	}
	if (at < vma->end)
		add_range(resync, vma, at, vma->end);
	if (vma->flags & MW_F_EXEC && (changed || at < vma->end))
		MW_VEC_PUSH(&resync->code, *vma);
}

static void add_code(const struct resync *resync, const struct mw_vma *vma)
{
	struct mw_target *target = &resync->space->target;
	struct mw_code_range range = mw_code_range_of(vma);

	range.would_deadlock = mw_fuse_may_be_served_by_target(resync->tracer, target->tid, &range);
	mw_image_map(target->image, target->tid, &range);
	if (resync->space->begun)
		MW_NOTIFY(resync->tracer, code, target,
			  resync->cause->stopped ? resync->cause->tid : 0, range.addr,
			  range.len_bytes);
}

/* Unseen calls may have moved the break; its page is all that matters. */
static void find_break(const struct resync *resync, const struct mw_maps *maps)
{
	struct mw_traced_space *space = resync->space;

	space->mappings.brk = space->mappings.brk_start;
	for (size_t i = 0; i < maps->vmas.count; i++)
		if (!strcmp(maps->vmas.items[i].name, "[heap]"))
			space->mappings.brk = MW_MAX(space->mappings.brk, maps->vmas.items[i].end);
}

static bool run(struct resync *resync)
{
	struct mw_traced_space *space = resync->space;
	struct mw_maps maps;
	uint64_t covered = 0;

	if (!mw_proc_maps(space->target.tid, &maps))
		return false;
	/* Releases come first, so that no peak is made up of things that never coexisted. */
	for (size_t i = 0; i < maps.vmas.count; i++) {
		drop_range(resync, covered, maps.vmas.items[i].start);
		covered = maps.vmas.items[i].end;
	}
	drop_range(resync, covered, UINT64_MAX);
	for (size_t i = 0; i < maps.vmas.count; i++)
		match_vma(resync, &maps.vmas.items[i]);
	if (space->mappings.untraced_gap)
		find_break(resync, &maps);
	for (size_t i = 0; i < resync->code.count; i++)
		add_code(resync, &resync->code.items[i]);
	MW_VEC_FREE(&resync->code);
	mw_proc_maps_release(&maps);
	return true;
}

bool mw_mappings_resync(struct mw_tracer *tracer, struct mw_traced_space *space,
			const struct mw_cause *cause)
{
	return run(&(struct resync){ .tracer = tracer, .space = space, .cause = cause });
}

static void give_up_on_mappings(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	for (unsigned metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (mw_metrics[metric].method == MW_BY_RANGES)
			MW_SEND(tracer, .kind = MW_EV_MEASURE, .metric = (uint8_t)metric,
				.flags = MW_F_MISSING, .pid = space->target.pid);
	MW_MEASURE(tracer, unreadable, &space->target);
	mw_run_mark_inexact(tracer);
	mw_feed_warn(
		tracer->setup.feed, space->target.pid, MW_WARN_UNREADABLE,
		"The mappings of a process could not be read (%s), so only its RSS is measured. For a program that is not dumpable, or that you may run but not read, run memwatch %s.",
		strerror(errno), mw_way_to_trace());
}

void mw_mappings_load(struct mw_tracer *tracer, struct mw_traced_space *space, const char *label)
{
	mw_mappings_load_with(tracer, space, label, mw_proc_starts(space->target.tid));
}

void mw_mappings_load_with(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const char *label, struct mw_proc_starts starts)
{
	const struct mw_cause cause = { .stack = mw_tracer_label(tracer, label) };
	struct resync resync = { tracer, space, &cause,
				 .stack_is_old = !strcmp(label, MW_LABEL_BEFORE_ATTACH) };
	struct mw_statm statm;

	space->mappings.brk_start = starts.brk;
	space->mappings.stack_start = starts.stack;
	space->mappings.untraced_gap = true;
	errno = 0;
	if (!run(&resync) && errno && errno != ENOENT && errno != ESRCH)
		give_up_on_mappings(tracer, space);
	space->mappings.untraced_gap =
		tracer->attached && (!tracer->exact || strcmp(label, MW_LABEL_IMAGE) != 0);
	if (mw_tracer_read_statm(tracer, &space->target, &statm))
		MW_MEASURE(tracer, begin, &space->target, statm.rss_bytes);
}

static int64_t gap_bytes(const struct mw_tracer *tracer, const struct mw_traced_space *space,
			 uint64_t size_bytes)
{
	return (int64_t)(size_bytes -
			 mw_core_mapped_bytes(tracer->setup.feed->core, space->target.pid));
}

void mw_mappings_verify(struct mw_tracer *tracer, struct mw_traced_space *space,
			uint64_t size_bytes)
{
	int64_t gap = gap_bytes(tracer, space, size_bytes);
	struct mw_statm statm;

	mw_malloc_arenas_check(tracer, space);
	if (!gap || gap == space->mappings.size_gap_bytes || space->lock.calls_running ||
	    space->mappings.unsettled_bytes)
		return;

	const char *label =
		space->mappings.untraced_gap ? MW_LABEL_NOT_TRACED : MW_LABEL_UNEXPLAINED;

	if (!mw_mappings_resync(tracer, space,
				&(struct mw_cause){ .stack = mw_tracer_label(tracer, label) }) &&
	    errno == EACCES)
		mw_run_mark_inexact(tracer);
	/* What maps cannot explain either is not worth a reading at every call. */
	space->mappings.size_gap_bytes = mw_tracer_read_statm(tracer, &space->target, &statm) &&
							 statm.size_bytes == size_bytes
						 ? gap_bytes(tracer, space, size_bytes)
						 : 0;
}
