#include "heap/observer.h"

#include <inttypes.h>

#include "arch/inject.h"
#include "heap/listener.h"
#include "inject/sandbox.h"
#include "target/proc.h"
#include "util/clock.h"

/* The longer since a thread last needed us, the longer we sleep. */
#define SHORTEST_PERIOD_NS (100 * MW_US)
#define LONGEST_PERIOD_NS (5 * MW_MS)
#define CALM_PER_PERIOD 32
/* Threads that have logged nothing for so long, and could wake us, are looked at less often. */
#define IDLE_AFTER_NS MW_SECOND
#define IDLE_PERIOD_NS (25 * MW_MS)

enum heap_state {
	HEAP_NOT_FOUND,
	HEAP_WATCHED,
	HEAP_LOST, /* And the user has been told. */
};

struct range {
	uint64_t addr, len_bytes;
};

struct watch {
	struct mw_injection process;
	struct mw_listener *listener; /* While the agent is on. */
	MW_VEC(struct range) files;   /* The code that we have looked at. */
	char *program;
	uint32_t flags; /* For MW_EV_MEASURE. */
	enum heap_state heap;
	bool failure_told;
};

struct probe {
	struct mw_observer observer;
	const struct mw_feed *feed;
	const struct mw_heap_options *options;
	struct mw_allocators *allocators;
	struct mw_named *named;
	MW_VEC(struct watch *) listening;
	struct mw_map left; /* The pids that we have left, and may come back to. */
	uint64_t needed_ns, awake_until_ns;
};

static struct probe *probe_of(struct mw_observer *observer)
{
	return (struct probe *)observer;
}

static struct watch *watch_of(const struct mw_observer *observer, const struct mw_target *target)
{
	return *mw_observer_state(observer, target);
}

static void measure_heap(const struct probe *probe, const struct watch *watch, uint32_t flags)
{
	struct mw_event event = { .kind = MW_EV_MEASURE,
				  .metric = MW_HEAP,
				  .flags = watch->flags | flags,
				  .pid = watch->process.target->pid,
				  .time_ns = probe->feed->now_ns };

	if (probe->options->malloc)
		mw_sink_put(probe->feed->sink, &event);
}

static void measure_named(const struct probe *probe, const struct watch *watch, uint32_t flags)
{
	if (probe->named)
		mw_named_measure(probe->named, watch->process.target->pid, watch->flags | flags);
}

static void lose_heap(const struct probe *probe, struct watch *watch, const char *reason)
{
	if (watch->heap == HEAP_LOST || !probe->options->malloc)
		return;
	watch->heap = HEAP_LOST;
	measure_heap(probe, watch, MW_F_MISSING);
	mw_feed_warn(probe->feed, watch->process.target->pid, MW_WARN_NO_HEAP,
		     "The heap of %s is not measured: %s", watch->program, reason);
	if (watch->listener)
		mw_listener_mute_heap(watch->listener);
}

static void tell_failure(const struct probe *probe, struct watch *watch)
{
	if (!watch->process.failure || watch->failure_told)
		return;
	watch->failure_told = true;
	lose_heap(probe, watch, watch->process.failure);
	measure_named(probe, watch, MW_F_MISSING);
	if (probe->named)
		mw_feed_warn(probe->feed, watch->process.target->pid, MW_WARN_NO_AGENT,
			     "The named functions of %s are not watched: %s", watch->program,
			     watch->process.failure);
}

static void tell_no_malloc(const struct probe *probe, struct watch *watch)
{
	if (watch->heap == HEAP_NOT_FOUND)
		lose_heap(
			probe, watch,
			"no malloc was found in it. If it is static and stripped, keep its symbols or "
			"install its debug file; if it has an allocator of its own, see --alloc.");
}

static void listen_if_started(struct probe *probe, struct watch *watch)
{
	if (watch->listener || !watch->process.shared)
		return;
	watch->listener = mw_listener_new(&watch->process, probe->allocators, probe->named);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): its items are pointers. */
	MW_VEC_PUSH(&probe->listening, watch);
	measure_named(probe, watch, 0);
	if (watch->heap == HEAP_LOST)
		mw_listener_mute_heap(watch->listener);
	probe->needed_ns = probe->feed->now_ns;
	probe->observer.drain_period_ns = SHORTEST_PERIOD_NS;
}

static void stop_listening(struct probe *probe, struct watch *watch)
{
	if (!watch->listener)
		return;

	uint64_t lost = MW_LOAD(watch->process.shared->lost, RELAXED);

	if (lost) {
		mw_feed_warn(
			probe->feed, watch->process.target->pid, MW_WARN_CALLS_LOST,
			"%" PRIu64
			" calls of %s could not be logged: too many threads, or signal handlers, were in the agent at once.",
			lost, watch->program);
		if (watch->heap == HEAP_WATCHED)
			measure_heap(probe, watch, MW_F_ESTIMATE);
		measure_named(probe, watch, MW_F_ESTIMATE);
	}
	mw_listener_free(watch->listener);
	watch->listener = NULL;
	for (size_t i = 0; i < probe->listening.count; i++)
		if (probe->listening.items[i] == watch)
			probe->listening.items[i] =
				probe->listening.items[--probe->listening.count];
}

/* What has been measured stays, as an estimate. */
static void give_up(struct probe *probe, struct watch *watch, enum mw_warning_kind kind,
		    const char *what, const char *remedy)
{
	mw_feed_warn(probe->feed, watch->process.target->pid, kind,
		     "%s %s, so its figures end there. %s", watch->program, what, remedy);
	if (watch->heap == HEAP_WATCHED)
		measure_heap(probe, watch, MW_F_ESTIMATE);
	measure_named(probe, watch, MW_F_ESTIMATE);
	MW_STORE(watch->process.shared->lost, 0, RELAXED);
	stop_listening(probe, watch);
	mw_injection_stop(&watch->process);
	watch->process.failure = mw_format("it %s.", what);
	watch->failure_told = true;
	watch->heap = HEAP_LOST;
}

/* Returns whether there is more to come at once. */
static bool drain_one(struct probe *probe, struct watch *watch)
{
	struct mw_drained drained = mw_listener_drain(watch->listener);

	/* Under the filter, a thread that waits has woken us. */
	if (drained.brisk || (drained.waited && !watch->process.target->filtered))
		probe->needed_ns = probe->feed->now_ns;
	if (drained.any || !watch->process.target->filtered)
		probe->awake_until_ns = probe->feed->now_ns + IDLE_AFTER_NS;
	if (drained.corrupt)
		give_up(probe, watch, MW_WARN_AGENT_CORRUPT, "has written over the agent's memory",
			"Look for a wild pointer.");
	return drained.many;
}

static bool on_drain(struct mw_observer *observer, struct mw_target *target)
{
	struct probe *probe = probe_of(observer);
	bool many = false;

	if (target)
		return watch_of(observer, target) && watch_of(observer, target)->listener &&
		       drain_one(probe, watch_of(observer, target));
	for (size_t i = probe->listening.count; i--;)
		many |= drain_one(probe, probe->listening.items[i]);

	uint64_t period_ns = (probe->feed->now_ns - probe->needed_ns) / CALM_PER_PERIOD;

	observer->drain_period_ns =
		MW_MIN(MW_MAX(period_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
	if (probe->feed->now_ns > probe->awake_until_ns)
		observer->drain_period_ns = IDLE_PERIOD_NS;
	return many;
}

static void hook_heap(struct probe *probe, struct watch *watch, const struct mw_code *code)
{
	MW_FREED char *reason = NULL;
	enum mw_allocator_outcome outcome =
		mw_allocators_hook(probe->allocators, &watch->process, code, &reason);

	if (outcome == MW_ALLOCATOR_FAILED && !watch->process.failure)
		lose_heap(probe, watch, reason);
	if (outcome >= MW_ALLOCATOR_HOOKED && watch->heap == HEAP_NOT_FOUND) {
		watch->heap = HEAP_WATCHED;
		measure_heap(probe, watch, 0);
	}
	if (outcome == MW_ALLOCATOR_PARTLY_HOOKED && watch->heap == HEAP_WATCHED) {
		measure_heap(probe, watch, MW_F_PARTIAL);
		mw_feed_warn(
			probe->feed, watch->process.target->pid, MW_WARN_HEAP_GAP,
			"%s also uses its allocator directly. Those calls are not seen, and wrong frees are not reported.",
			watch->program);
	}
}

static bool is_known(const struct watch *watch, const struct mw_code *code)
{
	for (size_t i = 0; i < watch->files.count; i++)
		if (code->addr - watch->files.items[i].addr < watch->files.items[i].len_bytes)
			return true;
	return false;
}

/* Loading the agent changes the image, so its list is copied first. */
static void hook_new_code(struct probe *probe, struct watch *watch)
{
	const struct mw_image *image = watch->process.target->image;
	MW_VEC(struct mw_code) fresh = { 0 };

	for (size_t i = 0; i < mw_image_code_count(image); i++)
		if (mw_image_code(image, i)->module && !is_known(watch, mw_image_code(image, i)))
			MW_VEC_PUSH(&fresh, *mw_image_code(image, i));
	for (size_t i = 0; i < fresh.count && !watch->process.failure; i++) {
		const struct mw_code *code = &fresh.items[i];

		MW_VEC_PUSH(&watch->files, (struct range){ code->addr, code->len_bytes });
		if (probe->options->malloc && watch->heap != HEAP_LOST)
			hook_heap(probe, watch, code);
		if (probe->named && !watch->process.failure)
			mw_named_code(probe->named, &watch->process, code);
	}
	MW_VEC_FREE(&fresh);
}

static void enter(struct watch *watch, const pid_t *stopped, size_t count)
{
	if (count && stopped[0])
		watch->process.remote = mw_remote_new(watch->process.target, stopped, count);
}

static void withdraw(struct probe *probe, struct watch *watch)
{
	mw_remote_free(watch->process.remote);
	watch->process.remote = NULL;
	watch->process.code_may_run = false;
	tell_failure(probe, watch);
	listen_if_started(probe, watch);
}

static struct watch *new_watch(const struct probe *probe, struct mw_target *target, bool partial)
{
	struct watch *watch = mw_alloc(1, sizeof(*watch));

	watch->process = (struct mw_injection){ .feed = probe->feed,
						.options = probe->options,
						.target = target };
	watch->flags =
		(partial ? MW_F_PARTIAL : 0) | (probe->options->sample_bytes ? MW_F_ESTIMATE : 0);
	*mw_observer_state(&probe->observer, target) = watch;
	return watch;
}

static char *program_name(const struct mw_target *target)
{
	char *path = mw_proc_link(target->tid, "exe");

	return path ? path : mw_format("process %d", target->pid);
}

/* A thread that has just executed a program has not yet set its thread pointer up. */
static bool has_run(const struct mw_target *target, const pid_t *stopped, size_t count)
{
	return target->attached && (count != 1 || mw_injector_native()->thread_pointer(stopped[0]));
}

static void on_begin(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	struct probe *probe = probe_of(observer);
	bool is_running = has_run(target, stopped, count);
	struct watch *watch = new_watch(probe, target, is_running);

	watch->program = program_name(target);
	if (mw_map_remove(&probe->left, (uint64_t)target->pid)) {
		watch->flags |= MW_F_ESTIMATE;
		mw_feed_warn(probe->feed, target->pid, MW_WARN_HEAP_GAP,
			     "Blocks that %s freed while memwatch was stopped still count as held.",
			     watch->program);
	}
	enter(watch, stopped, count);
	watch->process.code_may_run = target->attached;
	mw_injection_check(&watch->process);
	if (target->attached && watch->process.remote && !watch->process.failure)
		mw_injection_recover(&watch->process);
	hook_new_code(probe, watch);
	withdraw(probe, watch);
	if (is_running)
		tell_no_malloc(probe, watch);
	else if (watch->heap == HEAP_NOT_FOUND)
		measure_heap(probe, watch, MW_F_MISSING); /* Until its C library is mapped. */
}

static void on_fork(struct mw_observer *observer, struct mw_target *parent, struct mw_target *child,
		    pid_t tid)
{
	struct probe *probe = probe_of(observer);
	const struct watch *old = watch_of(observer, parent);

	if (!old)
		return;

	struct watch *watch = new_watch(probe, child, true);

	watch->program = mw_strdup(old->program);
	watch->heap = old->heap;
	watch->failure_told = old->failure_told;
	watch->process.failure = old->process.failure ? mw_strdup(old->process.failure) : NULL;
	watch->process.agent_addr = old->process.agent_addr;
	watch->process.shared_addr = old->process.shared_addr;
	mw_journal_copy(&watch->process.journal, &old->process.journal);
	for (size_t i = 0; i < old->files.count; i++)
		MW_VEC_PUSH(&watch->files, old->files.items[i]);
	enter(watch, &tid, 1);
	if (old->listener && mw_injection_start(&watch->process) && watch->heap == HEAP_WATCHED)
		measure_heap(probe, watch, 0);
	else if (watch->heap == HEAP_LOST)
		measure_heap(probe, watch, MW_F_MISSING);
	withdraw(probe, watch);
}

static void on_thread(struct mw_observer *observer, struct mw_target *target, pid_t tid, bool alive)
{
	(void)observer;
	if (watch_of(observer, target) && watch_of(observer, target)->listener)
		mw_listener_thread(watch_of(observer, target)->listener, tid, alive);
}

static void on_code(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		    uint64_t addr, uint64_t len_bytes)
{
	struct watch *watch = watch_of(observer, target);
	const struct mw_code *code = mw_image_code_at(target->image, addr);

	if (!watch || !code || !code->module || is_known(watch, code))
		return;
	if (watch->listener)
		mw_listener_forget_code(watch->listener, addr, len_bytes);
	enter(watch, &tid, 1);
	hook_new_code(probe_of(observer), watch);
	withdraw(probe_of(observer), watch);
}

static void on_release(struct mw_observer *observer, struct mw_target *target, uint64_t addr,
		       uint64_t len_bytes, bool keeps_mapping)
{
	struct watch *watch = watch_of(observer, target);

	(void)observer;
	for (size_t i = watch && !keeps_mapping ? watch->files.count : 0; i--;) {
		struct range file = watch->files.items[i];

		if (file.addr - addr >= len_bytes)
			continue;
		watch->files.items[i] = watch->files.items[--watch->files.count];
		if (watch->listener)
			mw_listener_forget_code(watch->listener, file.addr, file.len_bytes);
	}
}

static void on_sandbox(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		       uint64_t program)
{
	struct watch *watch = watch_of(observer, target);

	on_drain(observer, target);
	if (watch && watch->listener && !watch->process.options->force && program &&
	    !mw_sandbox_allows_agent(tid, program))
		give_up(probe_of(observer), watch, MW_WARN_AGENT_SANDBOXED,
			"has installed a seccomp filter that may forbid the agent's syscalls",
			"--force takes that risk.");
}

static void close_watch(struct probe *probe, struct mw_target *target, const pid_t *stopped,
			size_t count)
{
	struct watch *watch = watch_of(&probe->observer, target);

	if (!watch)
		return;
	on_drain(&probe->observer, target);
	stop_listening(probe, watch);
	tell_no_malloc(probe, watch);
	enter(watch, stopped, count);
	mw_injection_stop(&watch->process);
	mw_remote_free(watch->process.remote);
	mw_journal_release(&watch->process.journal);
	MW_VEC_FREE(&watch->files);
	free(watch->process.failure);
	free(watch->program);
	free(watch);
	*mw_observer_state(&probe->observer, target) = NULL;
}

static void on_leave(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	close_watch(probe_of(observer), target, stopped, count);
	mw_map_put(&probe_of(observer)->left, (uint64_t)target->pid);
}

static void on_end(struct mw_observer *observer, struct mw_target *target)
{
	close_watch(probe_of(observer), target, NULL, 0);
	mw_map_remove(&probe_of(observer)->left, (uint64_t)target->pid);
}

static struct mw_error *on_finish(struct mw_observer *observer)
{
	return probe_of(observer)->named ? mw_named_finish(probe_of(observer)->named) : NULL;
}

static void on_destroy(struct mw_observer *observer)
{
	struct probe *probe = probe_of(observer);

	mw_named_free(probe->named);
	mw_allocators_free(probe->allocators);
	mw_map_clear(&probe->left);
	MW_VEC_FREE(&probe->listening);
	free(probe);
}

struct mw_observer *mw_heap_observer_new(const struct mw_feed *feed,
					 const struct mw_heap_options *options)
{
	struct probe *probe = mw_alloc(1, sizeof(*probe));

	probe->observer = (struct mw_observer){
		.needs_stops = true,
		.varies_period = true,
		.begin = on_begin,
		.fork = on_fork,
		.thread = on_thread,
		.code = on_code,
		.release = on_release,
		.sandbox = on_sandbox,
		.drain = on_drain,
		.leave = on_leave,
		.end = on_end,
		.finish = on_finish,
		.destroy = on_destroy,
	};
	probe->feed = feed;
	probe->options = options;
	probe->allocators = mw_allocators_new();
	probe->named = options->specs ? mw_named_new(feed, options) : NULL;
	return &probe->observer;
}
