#include "measure/threads.h"

#include <string.h>
#include <sys/syscall.h>

#include "core/core.h"
#include "core/observed/threads.h"
#include "measure/unjoined.h"
#include "target/proc.h"
#include "target/pthreads.h"
#include "unwind/code.h"
#include "unwind/walk.h"
#include "util/clock.h"
#include "util/time_budget.h"

#define FIRST_STEP_NS (250 * MW_MS)
#define COUNTS_PER_STEP 4
#define LOOK_PERIOD_NS (500 * MW_MS)
#define OVERDUE_NS MW_SECOND
/* The core keeps a bounded number of observations, so fewer threads than this get none. */
#define NOTABLE_THREADS 8
#define ROUTINE_SAMPLES 32

struct starter {
	uint64_t values[MW_STARTER_VALUE_COUNT], sent[MW_STARTER_VALUE_COUNT];
	uint64_t last_start_ns, sent_start_ns;
	bool was_sent;
};

struct running_thread {
	uint64_t tid_addr;
	mw_stack_id starter;
};

struct thread_history {
	uint64_t values[MW_THREAD_COUNT_VALUE_COUNT];
	uint64_t step_began_ns, next_count_ns, least_count;
	bool notable, changed;
};

/* One address space. */
struct threaded_space {
	struct mw_map starters; /* By stack. */
	struct mw_map running;  /* By tid: those whose start was seen. */
	struct mw_unjoined unjoined;
	struct thread_history history;
	size_t killed_count;
	uint64_t next_look_ns;
	uint64_t searched_bytes, searched_count; /* Mapped, and threads, at the last search. */
};

struct threads {
	struct mw_measurer measurer;
	struct mw_time_budget look_time;
};

static void observe(const struct mw_measurer *measurer, const struct mw_target *target,
		    const char *name, mw_stack_id stack, const uint64_t *values, uint32_t count)
{
	MW_MEASURER_SEND(measurer, .kind = MW_EV_OBSERVATION, .pid = target->pid, .stack = stack,
			 .name = mw_stacks_add_string(measurer->feed->stacks, name),
			 .values = values, .value_count = count);
}

static struct starter *starter_of(struct threaded_space *space, mw_stack_id stack)
{
	struct mw_map_slot *slot = mw_map_put(&space->starters, stack);

	if (!slot->pointer)
		slot->pointer = mw_alloc(1, sizeof(struct starter));
	return slot->pointer;
}

static void on_thread_start(struct mw_measurer *measurer, struct mw_target *target,
			    const struct mw_thread_start *start)
{
	struct threaded_space *space = mw_measurer_state(measurer, target);
	struct running_thread thread = { .tid_addr = start->tid_addr };
	struct mw_regs regs;

	if (mw_image_read_regs(target->image, start->starter_tid, &regs))
		thread.starter = mw_image_unwind(target->image, start->starter_tid, &regs);
	if (thread.starter && mw_stacks_label(measurer->feed->stacks, thread.starter))
		thread.starter = 0;

	struct starter *starter = starter_of(space, thread.starter);
	struct mw_map_slot *slot = mw_map_put(&space->running, (uint64_t)start->tid);
	void *unseen_end = slot->pointer;

	slot->pointer = mw_copy(&thread, 1, sizeof(thread));
	free(unseen_end);
	mw_unjoined_remove(&space->unjoined, thread.tid_addr);
	starter->last_start_ns = measurer->feed->now_ns;
	starter->values[MW_STARTER_RUNNING]++;
	starter->values[MW_STARTER_MOST_RUNNING] = MW_MAX(starter->values[MW_STARTER_MOST_RUNNING],
							  starter->values[MW_STARTER_RUNNING]);
}

/* Else it is killed, by the exit or exec of its process. */
static bool ends_by_itself(pid_t tid)
{
	struct mw_regset regset;

	return mw_regset_read(tid, &regset) &&
	       (regset.arch != mw_arch_native() ||
		mw_regset_get(&regset, regset.arch->syscall_slot) == SYS_exit);
}

static void on_thread_exit(struct mw_measurer *measurer, struct mw_target *target, pid_t tid)
{
	struct threaded_space *space = mw_measurer_state(measurer, target);

	if (!ends_by_itself(tid)) {
		space->killed_count++;
		return;
	}

	MW_FREED struct running_thread *thread = mw_map_pointer(&space->running, (uint64_t)tid);

	if (!thread)
		return;
	mw_map_remove(&space->running, (uint64_t)tid);
	starter_of(space, thread->starter)->values[MW_STARTER_RUNNING]--;
	if (thread->tid_addr)
		mw_unjoined_add(&space->unjoined,
				&(struct mw_ended_thread){ .tid_addr = thread->tid_addr,
							   .tid = tid,
							   .starter = thread->starter,
							   .ended_ns = measurer->feed->now_ns });
}

static void add_point(struct thread_history *history)
{
	uint64_t *points = &history->values[MW_THREADS_POINTS];
	uint64_t *count = &history->values[MW_THREADS_POINT_COUNT];

	points[(*count)++] = history->least_count;
	history->step_began_ns += history->values[MW_THREADS_STEP_NS];
	history->least_count = history->values[MW_THREADS_AT_LAST];
	history->changed = true;
	if (*count < MW_THREAD_COUNT_POINTS)
		return;
	*count /= 2;
	for (size_t i = 0; i < *count; i++)
		points[i] = MW_MIN(points[2 * i], points[2 * i + 1]);
	history->values[MW_THREADS_STEP_NS] *= 2;
}

/* In light mode the tracer's list of threads may be seconds old. */
static uint64_t thread_count(const struct threaded_space *space, const struct mw_target *target)
{
	uint64_t count =
		target->attached && !space->killed_count ? mw_proc_thread_count(target->pid) : 0;

	/* A process that has just died still lists its first thread. */
	return count > 1 ? count : mw_target_thread_count(target) + space->killed_count;
}

static void count_threads(struct threaded_space *space, const struct mw_target *target,
			  uint64_t now_ns)
{
	struct thread_history *history = &space->history;
	uint64_t count = thread_count(space, target);

	if (!history->values[MW_THREADS_STEP_NS]) {
		history->values[MW_THREADS_STEP_NS] = FIRST_STEP_NS;
		history->values[MW_THREADS_AT_FIRST] = history->least_count = count;
		history->step_began_ns = now_ns;
	}
	history->changed |= count != history->values[MW_THREADS_AT_LAST];
	history->next_count_ns = now_ns + history->values[MW_THREADS_STEP_NS] / COUNTS_PER_STEP;
	history->notable |= count >= NOTABLE_THREADS;
	history->values[MW_THREADS_AT_LAST] = count;
	history->least_count = MW_MIN(history->least_count, count);
	while (now_ns - history->step_began_ns >= history->values[MW_THREADS_STEP_NS])
		add_point(history);
}

/* A batch is often joined in order, so its quick threads wait for as long as a slow one runs. */
static bool is_overdue(const struct mw_ended_thread *thread, const struct starter *starter,
		       uint64_t now_ns)
{
	uint64_t due_ns = thread->ended_ns + OVERDUE_NS;

	return now_ns >= due_ns &&
	       (!starter->values[MW_STARTER_RUNNING] || starter->last_start_ns >= due_ns);
}

static void count_unjoined(const struct mw_feed *feed, struct threaded_space *space, pid_t pid,
			   const struct mw_ended_thread *thread)
{
	struct starter *starter = starter_of(space, thread->starter);
	struct mw_region region;

	starter->values[MW_STARTER_UNJOINED]++;
	starter->values[MW_STARTER_OVERDUE] += is_overdue(thread, starter, feed->now_ns);
	if (!mw_unjoined_stack_of(thread, feed, pid, &region))
		return;
	starter->values[MW_STARTER_UNJOINED_MAPPED_BYTES] += region.end - region.start;
	starter->values[MW_STARTER_UNJOINED_RESIDENT_BYTES] +=
		MW_MAX(region.resident_bytes, (uint64_t)sysconf(_SC_PAGESIZE));
	if (!mw_stacks_label(feed->stacks, region.stack))
		starter_of(space, region.stack)->values[MW_STARTER_STACKS_UNJOINED]++;
}

static void send_starter(const struct mw_measurer *measurer, const struct mw_target *target,
			 mw_stack_id stack, struct starter *starter)
{
	uint64_t *values = starter->values;

	if (!starter->was_sent && values[MW_STARTER_MOST_RUNNING] < NOTABLE_THREADS &&
	    !values[MW_STARTER_OVERDUE] &&
	    !(values[MW_STARTER_IS_FINAL] &&
	      (values[MW_STARTER_UNJOINED] || values[MW_STARTER_STACKS_UNJOINED])))
		return;
	if (starter->sent_start_ns == starter->last_start_ns &&
	    !memcmp(values, starter->sent, sizeof(starter->sent)))
		return;
	values[MW_STARTER_LAST_START_AGE_NS] = measurer->feed->now_ns - starter->last_start_ns;
	observe(measurer, target, MW_OBSERVED_STARTER, stack, values, MW_STARTER_VALUE_COUNT);
	memcpy(starter->sent, values, sizeof(starter->sent));
	starter->sent_start_ns = starter->last_start_ns;
	starter->was_sent = true;
}

static void look(const struct mw_measurer *measurer, const struct mw_target *target, bool is_final)
{
	struct threaded_space *space = mw_measurer_state(measurer, target);

	count_threads(space, target, measurer->feed->now_ns);
	if (space->history.notable && space->history.changed)
		observe(measurer, target, MW_OBSERVED_THREAD_COUNTS, 0, space->history.values,
			MW_THREAD_COUNT_VALUE_COUNT);
	space->history.changed = false;

	mw_unjoined_check(&space->unjoined, target);
	MW_MAP_FOREACH (slot, &space->starters) {
		struct starter *starter = slot->pointer;

		for (size_t i = MW_STARTER_UNJOINED; i <= MW_STARTER_STACKS_UNJOINED; i++)
			starter->values[i] = 0;
	}
	MW_MAP_FOREACH (slot, &space->unjoined.threads)
		if (!((const struct mw_ended_thread *)slot->pointer)->inherited)
			count_unjoined(measurer->feed, space, target->pid, slot->pointer);
	MW_MAP_FOREACH (slot, &space->starters) {
		struct starter *starter = slot->pointer;

		starter->values[MW_STARTER_IS_FINAL] = is_final;
		send_starter(measurer, target, (mw_stack_id)slot->key, starter);
	}
}

/* After an attach, threads may have begun or ended unseen. */
static void search_if_changed(const struct mw_measurer *measurer, const struct mw_target *target)
{
	struct threaded_space *space = mw_measurer_state(measurer, target);
	uint64_t mapped_bytes = mw_core_mapped_bytes(measurer->feed->core, target->pid);
	uint64_t count = mw_target_thread_count(target);

	if (!target->attached || space->killed_count ||
	    (mapped_bytes == space->searched_bytes && count == space->searched_count))
		return;
	space->searched_bytes = mapped_bytes;
	space->searched_count = count;
	mw_unjoined_search(&space->unjoined, measurer->feed, target);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct threads *threads = (struct threads *)measurer;
	struct mw_target *next = NULL;
	uint64_t due_ns = now_ns;

	MW_TARGET_FOREACH (target, measurer->tracer) {
		struct threaded_space *space = mw_measurer_state(measurer, target);

		if (!mw_target_is_alive(target))
			continue;
		if (measurer->feed->now_ns >= space->history.next_count_ns)
			count_threads(space, target, measurer->feed->now_ns);
		if (space->next_look_ns < due_ns && !space->killed_count) {
			due_ns = space->next_look_ns;
			next = target;
		}
	}
	if (!next || !mw_time_budget_left(&threads->look_time, now_ns))
		return;

	struct threaded_space *space = mw_measurer_state(measurer, next);
	uint64_t began_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	space->next_look_ns = now_ns + LOOK_PERIOD_NS;
	search_if_changed(measurer, next);
	look(measurer, next, false);
	mw_time_budget_spend(&threads->look_time, now_ns,
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static void on_refresh(struct mw_measurer *measurer)
{
	MW_TARGET_FOREACH (target, measurer->tracer) {
		if (!mw_target_is_alive(target))
			continue;
		search_if_changed(measurer, target);
		look(measurer, target, false);
	}
}

static void on_before_end(struct mw_measurer *measurer, struct mw_target *target,
			  uint64_t rss_bytes)
{
	(void)rss_bytes;
	look(measurer, target, true);
}

static bool is_code(const void *image, uint64_t addr)
{
	return mw_image_code_at(image, addr) != NULL;
}

/* Who started the threads from before an attach is lost, but not what they were to run. */
static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	mw_pids tids = { 0 };
	struct mw_map votes = { 0 };
	size_t sample_count = 0;

	if (!target || mw_target_thread_count(target) < NOTABLE_THREADS)
		return;
	mw_proc_threads(target->pid, &tids);
	for (size_t i = 1; i < tids.count; i += 1 + tids.count / ROUTINE_SAMPLES, sample_count++)
		mw_map_put(&votes, mw_pthread_routine(tids.items[i], is_code, target->image))
			->number++;
	MW_MAP_FOREACH (slot, &votes) {
		uint64_t as_return = slot->key + 1;

		if (slot->key && slot->number > sample_count / 2)
			observe(measurer, target, MW_OBSERVED_THREAD_ROUTINE,
				mw_image_intern(target->image, &as_return, 1), NULL, 0);
	}
	mw_map_clear(&votes);
	MW_VEC_FREE(&tids);
}

static void on_end(struct mw_measurer *measurer, struct mw_target *target)
{
	struct threaded_space *space = mw_measurer_state(measurer, target);

	MW_MAP_FOREACH (slot, &space->starters)
		free(slot->pointer);
	MW_MAP_FOREACH (slot, &space->running)
		free(slot->pointer);
	mw_map_clear(&space->starters);
	mw_map_clear(&space->running);
	mw_unjoined_clear(&space->unjoined);
}

struct mw_measurer *mw_threads_new(void)
{
	struct threads *threads = mw_alloc(1, sizeof(*threads));

	threads->look_time = (struct mw_time_budget){ 500, 10 * MW_MS, 0 };
	threads->measurer = (struct mw_measurer){
		.target_state_bytes = sizeof(struct threaded_space),
		.baseline = on_baseline,
		.tick = on_tick,
		.refresh = on_refresh,
		.thread_start = on_thread_start,
		.thread_exit = on_thread_exit,
		.before_end = on_before_end,
		.end = on_end,
	};
	return &threads->measurer;
}
