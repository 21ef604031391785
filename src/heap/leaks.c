#include "heap/leaks.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/core.h"
#include "heap/leaks_exit.h"
#include "heap/leaks_scan.h"

#define STILL_RAN                                                                                  \
	"it was still running when the watch ended. Have it exit, or attach to it with -p."

struct leaks_process {
	char *program;
	struct mw_exiting_threads killed;
	struct mw_dump *copy; /* Taken at the detach, and yet to be scanned. */
	bool is_from_start;
	bool is_settled;     /* It has been scanned, or cannot be. */
	const char *failure; /* Why it was not scanned, and the remedy; or NULL. */
};

struct leaks_observer {
	struct mw_observer observer;
	const struct mw_feed *feed;
	const struct mw_heap_options *options;
	const struct mw_blocks *blocks;
	struct mw_observer *heap;
	/* By pid, the text of a warning. An exec takes it back: its blocks are gone, not lost. */
	struct mw_map unscanned;
	int64_t promised_bytes; /* To the copies, which all live until the detach is over. */
};

static struct leaks_observer *leaks_of(struct mw_observer *observer)
{
	return (struct leaks_observer *)observer;
}

static struct leaks_process *process_of(const struct mw_observer *observer,
					const struct mw_target *target)
{
	return *mw_observer_state(observer, target);
}

static void add_process(const struct mw_observer *observer, const struct mw_target *target)
{
	struct leaks_process *process = mw_alloc(1, sizeof(*process));
	char *path = mw_proc_link(target->tid, "exe");

	process->program = path ? path : mw_format("process %d", target->pid);
	process->failure = STILL_RAN;
	*mw_observer_state(observer, target) = process;
}

/* The caller frees it. */
static char *take_warning(struct leaks_observer *leaks, pid_t pid)
{
	char *text = mw_map_pointer(&leaks->unscanned, (uint64_t)pid);

	mw_map_remove(&leaks->unscanned, (uint64_t)pid);
	return text;
}

static void on_begin(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	(void)stopped, (void)count;
	free(take_warning(leaks_of(observer), target->pid));
	if (!process_of(observer, target))
		add_process(observer, target);
	process_of(observer, target)->is_from_start = !target->attached;
}

static void on_fork(struct mw_observer *observer, struct mw_target *parent, struct mw_target *child,
		    pid_t tid)
{
	MW_FREED char *earlier = take_warning(leaks_of(observer), child->pid);

	(void)parent, (void)tid;
	if (earlier)
		mw_feed_warn(leaks_of(observer)->feed, child->pid, MW_WARN_NOT_SCANNED, "%s",
			     earlier);
	add_process(observer, child);
}

static void note_block(void *has_any, const struct mw_block *block)
{
	(void)block;
	*(bool *)has_any = true;
}

/* Settles it if no scan is needed, or none would be true. */
static bool needs_scan(const struct leaks_observer *leaks, struct leaks_process *process, pid_t pid)
{
	int64_t held_bytes = 0;
	bool has_any = false;

	if (process->is_settled)
		return false;
	process->is_settled = true;
	if (!mw_core_held(leaks->feed->core, 0, pid, MW_HEAP, &held_bytes)) {
		process->failure = NULL; /* A warning has said why it has no heap. */
		return false;
	}
	if (mw_blocks_coverage(leaks->blocks, 0, pid, MW_HEAP) == MW_BLOCKS_STALE) {
		process->failure =
			"some of its calls were missed, so a freed block might pass for a lost one.";
		return false;
	}
	mw_blocks_visit(leaks->blocks, 0, pid, MW_HEAP, note_block, &has_any);
	if (!has_any) {
		process->failure = NULL;
		mw_leaks_send_begin(leaks->feed, pid);
	}
	process->is_settled = !has_any;
	return has_any;
}

static void scan(const struct leaks_observer *leaks, struct leaks_process *process,
		 const struct mw_dump *dump)
{
	const struct mw_leak_scan request = { .feed = leaks->feed,
					      .blocks = leaks->blocks,
					      .dump = dump,
					      .program = process->program,
					      .is_from_start = process->is_from_start,
					      .has_objects = leaks->options->objects };

	process->is_settled = true;
	process->failure = mw_leaks_scan(&request);
}

static void on_exit_stop(struct mw_observer *observer, struct mw_target *target, pid_t tid,
			 int status, bool is_last)
{
	struct leaks_observer *leaks = leaks_of(observer);
	struct leaks_process *process = process_of(observer, target);

	if (!process || process->is_settled)
		return;
	/* The OOM killer's reaper empties its memory meanwhile, and whoever killed it is waiting.
	 */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
		process->failure =
			"it was killed with SIGKILL. Let it exit, or end it with another signal.";
		return;
	}
	process->failure = "its threads could not all be seen as they ended.";
	if (!mw_exiting_threads_gather(&process->killed, target->pid, tid, status, is_last))
		return;
	leaks->heap->drain(leaks->heap, target);
	if (!needs_scan(leaks, process, target->pid))
		return;

	MW_SCOPED(mw_dump) dump = mw_exiting_threads_dump(&process->killed, target, tid);

	scan(leaks, process, dump);
}

static void on_detach(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		      size_t count)
{
	struct leaks_process *process = process_of(observer, target);

	if (!process || !needs_scan(leaks_of(observer), process, target->pid))
		return;
	process->failure = "its threads could not all be stopped at the detach.";
	if (!count)
		return;

	struct mw_dump *dump = mw_dump_copy_of_stopped(target, stopped, count,
						       &leaks_of(observer)->promised_bytes);

	if (dump->method == MW_DUMP_COPY) {
		process->copy = dump;
		return;
	}
	scan(leaks_of(observer), process, dump);
	mw_dump_free(dump);
}

static void on_detached(struct mw_observer *observer, struct mw_target *target)
{
	struct leaks_process *process = process_of(observer, target);

	if (!process || !process->copy)
		return;
	scan(leaks_of(observer), process, process->copy);
	mw_dump_free(process->copy);
	process->copy = NULL;
}

static void on_end(struct mw_observer *observer, struct mw_target *target)
{
	struct leaks_observer *leaks = leaks_of(observer);
	struct leaks_process *process = process_of(observer, target);

	if (!process)
		return;
	on_detached(observer, target);
	needs_scan(leaks, process, target->pid);
	if (process->failure) {
		free(take_warning(leaks, target->pid));
		mw_map_put(&leaks->unscanned, (uint64_t)target->pid)->pointer =
			mw_format("%s was not scanned for lost blocks: %s", process->program,
				  process->failure);
	}
	mw_exiting_threads_release(&process->killed);
	free(process->program);
	free(process);
	*mw_observer_state(observer, target) = NULL;
}

static struct mw_error *on_finish(struct mw_observer *observer)
{
	const struct leaks_observer *leaks = leaks_of(observer);

	MW_MAP_FOREACH (slot, &leaks->unscanned)
		mw_feed_warn(leaks->feed, (int32_t)slot->key, MW_WARN_NOT_SCANNED, "%s",
			     (const char *)slot->pointer);
	return NULL;
}

static void on_destroy(struct mw_observer *observer)
{
	struct leaks_observer *leaks = leaks_of(observer);

	MW_MAP_FOREACH (slot, &leaks->unscanned)
		free(slot->pointer);
	mw_map_clear(&leaks->unscanned);
	free(leaks);
}

struct mw_observer *mw_leaks_observer_new(const struct mw_feed *feed,
					  const struct mw_heap_options *options,
					  const struct mw_blocks *blocks, struct mw_observer *heap)
{
	struct leaks_observer *leaks = mw_alloc(1, sizeof(*leaks));

	*leaks = (struct leaks_observer){
		.observer = { .needs_stops = true,
			      .begin = on_begin,
			      .fork = on_fork,
			      .exit = on_exit_stop,
			      .detach = on_detach,
			      .detached = on_detached,
			      .end = on_end,
			      .finish = on_finish,
			      .destroy = on_destroy },
		.feed = feed,
		.options = options,
		.blocks = blocks,
		.heap = heap,
	};
	return &leaks->observer;
}
