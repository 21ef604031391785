#include "measure/touched.h"

#include <errno.h>
#include <string.h>

#include "core/core.h"
#include "measure/copied.h"
#include "measure/fault_sampler.h"
#include "measure/first_touch.h"
#include "measure/page_charges.h"
#include "target/capabilities.h"
#include "target/pages.h"
#include "target/proc.h"
#include "unwind/scripts.h"
#include "unwind/walk.h"
#include "util/clock.h"

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"

/* A scan is followed by a rest of so many times its cost: as a rule, and when it is now or never.
 */
#define ROUTINE_REST 100
#define URGENT_REST 10
#define LEAST_REST_NS (10 * MW_MS)
#define CHEAP_SCAN_NS (5 * MW_MS)
#define CALL_GRACE_NS (20 * MW_MS)
#define NOTABLE_GROWTH_SHARE 100

#define GLIBC_HEAP_BYTES (UINT64_C(64) << 20) /* Its size and its alignment. */

#define BUSY_DRAIN_NS (2 * MW_MS)
#define BUSY_SAMPLES 32
#define STAY_BUSY_NS (50 * MW_MS)
#define ADD_THREADS_SLICE_NS (2 * MW_MS)
#define ADD_THREADS_ROUNDS 3
#define SEEK_THREADS_NS (250 * MW_MS)

/* One address space. */
struct touched_space {
	struct mw_target *target;
	struct mw_touch_map touches;
	struct mw_copied_space *copies;
	bool has_baseline, changed, away;
	bool may_share_unseen; /* It may have forked, or been forked, before we came. */
	unsigned rounds_left;  /* Of looking for threads that are not sampled yet. */
	size_t added_count;
	uint64_t scanned_ns, scan_cost_ns, hold_until_ns;
	uint64_t rss_bytes, least_rss_bytes; /* The least since the last scan. */
	uint64_t most_scanned_rss_bytes;
};

struct touched {
	struct mw_observer observer;
	const struct mw_feed *feed;
	struct mw_sampler *sampler;
	struct mw_copied *copied;
	bool refused, started, warned, warned_of_losses;
	struct mw_map watches; /* By pid. */
	uint64_t busy_until_ns;
	uint64_t seek_threads_ns; /* When to look for new ones; 0 while they inherit events. */
};

static struct touched_space *watch_of(const struct mw_observer *observer,
				      const struct mw_target *target)
{
	return *mw_observer_state(observer, target);
}

static void warn_refused(const struct touched *touched, int cause)
{
	MW_FREED char *level = mw_read_small_file(PARANOID_PATH);
	const char *remedy =
		"It takes kernel.perf_event_paranoid at 2 or less (see sysctl), and in a container " MW_CAP_TEXT(
			PERFMON) ".";

	if (cause == ENOMEM)
		remedy = "Raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.";
	else if (cause == EMFILE)
		remedy = "Raise `ulimit -n`.";
	if (level)
		level[strcspn(level, "\n")] = '\0';
	mw_feed_warn(
		touched->feed, 0, MW_WARN_NO_PERF,
		"Page faults cannot be sampled (%s; perf_event_paranoid is %s), so `touched` and `copied` are not measured. %s",
		strerror(cause), level ? level : "missing", remedy);
}

static void warn_partial(struct touched *touched, pid_t pid, int cause)
{
	MW_FREED char *remedy = cause == EMFILE ? mw_strdup("Raise `ulimit -n`.")
						: mw_format("Run memwatch %s.", mw_way_to_trace());

	if (!touched->warned)
		mw_feed_warn(
			touched->feed, pid, MW_WARN_PARTIAL_PERF,
			"The page faults of process %d cannot all be sampled (%s), so `touched` lacks some stacks. %s",
			(int)pid, strerror(cause), remedy);
	touched->warned = true;
}

static void send_changes(const struct touched *touched, struct touched_space *watch)
{
	mw_page_charges_send(touched->feed, watch->target->pid, MW_TOUCHED, &watch->touches);
}

static bool has_python_frame(const struct mw_stacks *stacks, mw_stack_id id)
{
	const struct mw_stack *stack = mw_stacks_get(stacks, id);

	for (uint32_t i = 0; i < stack->depth; i++)
		if (mw_stacks_frame(stacks, stack->frames[i])->language == MW_PYTHON)
			return true;
	return false;
}

/* One call reserves such a heap for everything that its threads will allocate. */
static bool is_in_thread_heap(const struct mw_core *core, pid_t pid, const struct mw_region *region)
{
	const uint64_t heap = region->start & -GLIBC_HEAP_BYTES;
	struct mw_region first;

	return mw_core_region(core, pid, heap, &first) && first.start == heap &&
	       first.stack == region->stack && region->end - heap <= GLIBC_HEAP_BYTES;
}

/* A sample has no Python frames, which are not on the stack. The call that mapped the page may. */
static mw_stack_id owner_of(const struct touched *touched, const struct mw_target *target,
			    uint64_t addr, mw_stack_id sampled)
{
	const struct mw_core *core = touched->feed->core;
	struct mw_region region;

	return mw_image_has_chained_scripts(target->image) &&
			       mw_core_region(core, target->pid, addr, &region) &&
			       region.start <= addr && region.stack &&
			       has_python_frame(touched->feed->stacks, region.stack) &&
			       !is_in_thread_heap(core, target->pid, &region)
		       ? region.stack
		       : sampled;
}

static void take_sample(void *context, const struct mw_fault_sample *sample)
{
	struct touched *touched = context;
	struct touched_space *watch = mw_map_pointer(&touched->watches, (uint64_t)sample->pid);

	if (!watch || !sample->regs.arch)
		return;

	const struct mw_walk walk = { .regs = &sample->regs,
				      .copy = sample->stack,
				      .copy_addr = sample->regs.dwarf[sample->regs.arch->dwarf_sp],
				      .copy_bytes = sample->stack_bytes };
	mw_stack_id stack = mw_image_walk(watch->target->image, &walk);

	watch->changed = true;
	watch->touches.unsampled_faults += sample->unsampled;
	mw_touch_map_fault(&watch->touches, sample->addr,
			   owner_of(touched, watch->target, sample->addr, stack), sample->weight);
	mw_copied_fault(watch->copies, sample->addr, stack,
			MW_MAX(sample->weight, sample->unsampled));
}

static void read_samples(void *context)
{
	struct touched *touched = context;
	size_t count = mw_sampler_read(touched->sampler, take_sample, touched);
	uint64_t now_ns = mw_now_ns();

	if (mw_sampler_pace(touched->sampler, now_ns) || count >= BUSY_SAMPLES)
		touched->busy_until_ns = now_ns + STAY_BUSY_NS;
	touched->observer.drain_period_ns = now_ns < touched->busy_until_ns ? BUSY_DRAIN_NS : 0;
	if (!touched->warned_of_losses && mw_sampler_guesses_much(touched->sampler)) {
		touched->warned_of_losses = true;
		mw_feed_warn(
			touched->feed, 0, MW_WARN_LOST_SAMPLES,
			"Many samples of page faults did not fit their buffers, so the shares of `touched` and `copied` are rough; the totals are not affected. Larger buffers take a higher `ulimit -l`, or " MW_CAP_TEXT(
				IPC_LOCK) ".");
	}
}

static void announce(const struct touched *touched, pid_t pid, uint32_t flags)
{
	struct mw_event event = { .kind = MW_EV_MEASURE,
				  .metric = MW_TOUCHED,
				  .flags = flags,
				  .pid = pid,
				  .time_ns = touched->feed->now_ns };

	mw_sink_put(touched->feed->sink, &event);
	event.metric = MW_COPIED;
	mw_sink_put(touched->feed->sink, &event);
}

static void scan(struct touched *touched, struct touched_space *watch)
{
	uint64_t began_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	MW_SCOPED(mw_pages) pages = mw_pages_open(watch->target->tid);
	bool forbidden = !pages && (errno == EACCES || errno == EPERM);
	mw_page_runs resident = { 0 };
	/* Our own stack lies just below the top of what any process is given. */
	uint64_t top = UINT64_MAX >> __builtin_clzll((uintptr_t)__builtin_frame_address(0));
	bool whole = pages && mw_pages_scan(pages, 0, top + 1 - watch->touches.page_bytes,
					    mw_page_runs_collect, &resident);

	watch->scan_cost_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	if (whole && !watch->has_baseline) {
		watch->has_baseline = true;
		watch->touches.runs = resident;
		resident = (mw_page_runs){ 0 };
		if (watch->may_share_unseen)
			mw_copied_adopt(watch->copies, &watch->touches.runs);
	} else if (whole) {
		read_samples(touched);
		mw_touch_map_settle(&watch->touches, &resident);
		send_changes(touched, watch);
		mw_copied_keep(watch->copies, &resident);
	} else if (forbidden && !watch->has_baseline && !watch->scanned_ns) {
		announce(touched, watch->target->pid, MW_F_MISSING);
		warn_partial(touched, watch->target->pid, EACCES);
	}
	MW_VEC_FREE(&resident);
	watch->changed = false;
	watch->scanned_ns = mw_now_ns();
	watch->least_rss_bytes = watch->rss_bytes;
	watch->most_scanned_rss_bytes = MW_MAX(watch->most_scanned_rss_bytes, watch->rss_bytes);
}

static bool has_rested(const struct touched_space *watch, uint64_t times_cost, uint64_t least_ns)
{
	return mw_now_ns() - watch->scanned_ns >=
	       MW_MAX(watch->scan_cost_ns * times_cost, least_ns);
}

static bool is_due(const struct touched_space *watch)
{
	return watch->changed && has_rested(watch, ROUTINE_REST, LEAST_REST_NS);
}

static bool has_grown_past(const struct touched_space *watch, uint64_t bytes)
{
	return watch->rss_bytes > bytes + bytes / NOTABLE_GROWTH_SHARE;
}

/* Whether to scan while a thread waits to release pages. A new peak is worth the most. */
static bool is_worth_a_wait(const struct touched_space *watch)
{
	if (has_grown_past(watch, watch->most_scanned_rss_bytes) &&
	    watch->scan_cost_ns < CHEAP_SCAN_NS)
		return true;
	return is_due(watch) ||
	       (has_grown_past(watch, watch->least_rss_bytes) && has_rested(watch, URGENT_REST, 0));
}

/* Gives events to the threads that cannot have inherited any, for as long as a slice of time. */
static void add_threads(struct touched *touched, struct touched_space *watch)
{
	uint64_t start_ns = mw_now_ns();
	mw_pids tids = { 0 };
	bool added = false;
	size_t done = 0;
	int cause = 0;

	mw_proc_threads(watch->target->pid, &tids);

	/* Each slice lists the threads anew, which among thousands takes longer than a short one.
	 */
	uint64_t listed_ns = mw_now_ns();
	uint64_t until_ns = listed_ns + MW_MAX(ADD_THREADS_SLICE_NS, 2 * (listed_ns - start_ns));

	for (; done < tids.count && !cause && !(added && mw_now_ns() > until_ns); done++) {
		if (!mw_sampler_wants(touched->sampler, tids.items[done]))
			continue;
		cause = mw_sampler_add(touched->sampler, tids.items[done]);
		cause = cause == ESRCH ? 0 : cause;
		watch->added_count++;
		added = true;
	}
	/* Those created meanwhile may get events twice, which costs time but no bytes. */
	if (cause || (done == tids.count && (!added || tids.count == 1)))
		watch->rounds_left = 0;
	else if (done == tids.count || watch->added_count > ADD_THREADS_ROUNDS * tids.count)
		watch->rounds_left--;
	if (cause) {
		watch->touches.kernel_fill = watch->touches.no_stack;
		warn_partial(touched, watch->target->pid, cause);
	}
	MW_VEC_FREE(&tids);
}

static bool start_sampler(struct touched *touched)
{
	if (touched->sampler || touched->refused)
		return !touched->refused;
	touched->sampler = mw_sampler_new();
	touched->refused = !touched->sampler;
	if (touched->refused)
		warn_refused(touched, errno);
	else
		announce(touched, 0, MW_F_ESTIMATE);
	return !touched->refused;
}

static struct touched_space *add_watch(struct touched *touched, struct mw_target *target)
{
	struct touched_space *watch = mw_alloc(1, sizeof(*watch));

	watch->target = target;
	watch->copies = mw_copied_add(touched->copied, target);
	watch->touches = (struct mw_touch_map){
		.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
		.kernel_fill = mw_stacks_add_label(touched->feed->stacks, MW_LABEL_KERNEL_FILL),
		.no_stack = mw_stacks_add_label(touched->feed->stacks, MW_LABEL_NO_STACK),
		.misses_moves = target->attached,
	};
	*mw_observer_state(&touched->observer, target) = watch;
	mw_map_put(&touched->watches, (uint64_t)target->pid)->pointer = watch;
	return watch;
}

/* Its page faults count like any others. */
static bool needs_loader(struct mw_observer *observer, struct mw_module *loader)
{
	(void)observer, (void)loader;
	return true;
}

static void on_begin(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t stopped_count)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = watch_of(observer, target);

	(void)stopped;
	(void)stopped_count;
	if (watch) {
		watch->away = false;
		watch->changed = true;
		watch->touches.unsampled_faults++;
		return;
	}
	if (touched->refused)
		return;
	watch = add_watch(touched, target);
	/* Later ones come by exec, and keep their events. An attach is not to be kept waiting. */
	watch->rounds_left = touched->started && !target->joined ? 0 : ADD_THREADS_ROUNDS;
	watch->may_share_unseen = target->attached && watch->rounds_left;
	if (target->attached && !touched->started)
		return;
	touched->started = true;
	if (!start_sampler(touched))
		return;
	scan(touched, watch);
	if (watch->rounds_left)
		add_threads(touched, watch);
}

static void on_fork(struct mw_observer *observer, struct mw_target *parent, struct mw_target *child,
		    pid_t tid)
{
	struct touched *touched = (struct touched *)observer;

	(void)tid;
	if (touched->refused || !watch_of(observer, parent))
		return;

	struct touched_space *watch = add_watch(touched, child);

	watch->rounds_left = watch_of(observer, parent)->rounds_left;
	watch->touches.kernel_fill = watch_of(observer, parent)->touches.kernel_fill;
	scan(touched, watch);
	mw_copied_fork(watch_of(observer, parent)->copies, watch->copies, &watch->touches.runs);
}

/* NULL unless the target is being sampled. */
static struct touched_space *active_watch(const struct touched *touched,
					  const struct mw_target *target)
{
	return touched->sampler ? watch_of(&touched->observer, target) : NULL;
}

static void on_resident(struct mw_observer *observer, struct mw_target *target, uint64_t rss_bytes,
			bool may_shrink)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = active_watch(touched, target);

	if (!watch)
		return;
	watch->changed |= rss_bytes != watch->rss_bytes;
	watch->rss_bytes = rss_bytes;
	watch->least_rss_bytes = MW_MIN(watch->least_rss_bytes, rss_bytes);
	if (!may_shrink)
		return;
	if (is_worth_a_wait(watch))
		scan(touched, watch);
	else
		read_samples(
			touched); /* While the regions that name their Python lines are there. */
	/* A scan during the call would take pages that are moving for new ones. */
	watch->hold_until_ns = mw_now_ns() + CALL_GRACE_NS;
}

static void on_release(struct mw_observer *observer, struct mw_target *target, uint64_t addr,
		       uint64_t len_bytes, bool keeps_mapping)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = active_watch(touched, target);

	if (!watch)
		return;
	(void)keeps_mapping;
	read_samples(touched);
	mw_touch_map_drop(&watch->touches, addr, addr + len_bytes);
	mw_copied_move(watch->copies, addr, addr + len_bytes, addr);
	send_changes(touched, watch);
}

static void on_move(struct mw_observer *observer, struct mw_target *target, uint64_t old_addr,
		    uint64_t addr, uint64_t len_bytes)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = active_watch(touched, target);

	if (!watch)
		return;
	read_samples(touched);
	mw_touch_map_move(&watch->touches, old_addr, old_addr + len_bytes, addr);
	mw_copied_move(watch->copies, old_addr, old_addr + len_bytes, addr);
	send_changes(touched, watch);
}

/* Takes the place of inheritance, where that has proved too dear. */
static void seek_threads(struct touched *touched, uint64_t now_ns)
{
	if (mw_sampler_limit_copies(touched->sampler, now_ns)) {
		touched->seek_threads_ns = now_ns;
		mw_feed_warn(
			touched->feed, 0, MW_WARN_PARTIAL_PERF,
			"Threads or processes start so often that sampling each on this many CPUs would slow the program. Those that live under half a second now go unsampled, so `touched` lacks their stacks. --heap names what they allocate.");
	}
	if (!touched->seek_threads_ns || now_ns < touched->seek_threads_ns)
		return;
	touched->seek_threads_ns = now_ns + SEEK_THREADS_NS;
	mw_sampler_forget_ended(touched->sampler);
	MW_MAP_FOREACH (slot, &touched->watches) {
		struct touched_space *watch = slot->pointer;

		watch->rounds_left = 1;
		watch->added_count = 0;
		watch->touches.kernel_fill = watch->touches.no_stack;
	}
}

/* Returns whether there is more to do at once. */
static bool do_routine(struct touched *touched)
{
	uint64_t now_ns = mw_now_ns();
	bool adding = false;

	seek_threads(touched, now_ns);
	MW_MAP_FOREACH (slot, &touched->watches) {
		struct touched_space *watch = slot->pointer;

		if (watch->rounds_left && !watch->has_baseline)
			scan(touched, watch);
		if (watch->rounds_left)
			add_threads(touched, watch);
		if (!watch->rounds_left && !watch->away && now_ns >= watch->hold_until_ns &&
		    is_due(watch))
			scan(touched, watch);
		adding |= watch->rounds_left > 0;
		if (mw_now_ns() - now_ns > LEAST_REST_NS)
			break;
	}
	mw_copied_routine(touched->copied);
	return adding;
}

static bool on_drain(struct mw_observer *observer, struct mw_target *target)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = target ? watch_of(observer, target) : NULL;

	if (!touched->watches.count || !start_sampler(touched))
		return false;
	touched->started = true;
	read_samples(touched);
	if (!target)
		return do_routine(touched);
	if (watch && watch->changed &&
	    (has_grown_past(watch, watch->least_rss_bytes) || has_rested(watch, URGENT_REST, 0)))
		scan(touched, watch);
	if (watch)
		mw_copied_catch_up(watch->copies);
	return false;
}

static void on_before_end(struct mw_observer *observer, struct mw_target *target)
{
	struct touched_space *watch = active_watch((struct touched *)observer, target);

	if (watch)
		mw_copied_before_end(watch->copies);
}

static void on_leave(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t stopped_count)
{
	struct touched_space *watch = watch_of(observer, target);

	(void)observer;
	(void)stopped;
	(void)stopped_count;
	if (watch)
		watch->away = true;
}

static void on_end(struct mw_observer *observer, struct mw_target *target)
{
	struct touched *touched = (struct touched *)observer;
	struct touched_space *watch = watch_of(observer, target);

	if (!watch)
		return;
	/* By its value: the space may have passed to another of the processes that shared it. */
	MW_MAP_FOREACH (slot, &touched->watches) {
		if (slot->pointer == watch) {
			mw_map_remove(&touched->watches, slot->key);
			break;
		}
	}
	mw_touch_map_release(&watch->touches);
	mw_copied_remove(watch->copies);
	free(watch);
	*mw_observer_state(observer, target) = NULL;
}

static void on_destroy(struct mw_observer *observer)
{
	struct touched *touched = (struct touched *)observer;

	mw_sampler_free(touched->sampler);
	mw_copied_free(touched->copied);
	mw_map_clear(&touched->watches);
	free(touched);
}

struct mw_observer *mw_touched_new(const struct mw_feed *feed)
{
	struct touched *touched = mw_alloc(1, sizeof(*touched));

	touched->feed = feed;
	touched->copied = mw_copied_new(feed, read_samples, touched);
	touched->observer = (struct mw_observer){ .needs_loader = needs_loader,
						  .begin = on_begin,
						  .fork = on_fork,
						  .resident = on_resident,
						  .release = on_release,
						  .move = on_move,
						  .drain = on_drain,
						  .before_end = on_before_end,
						  .leave = on_leave,
						  .end = on_end,
						  .destroy = on_destroy };
	return &touched->observer;
}
