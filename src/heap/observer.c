#include "heap/observer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "arch/inject.h"
#include "heap/backlog.h"
#include "heap/consumer.h"
#include "heap/usable.h"
#include "inject/sandbox.h"
#include "target/proc.h"
#include "trace/measurer.h"
#include "util/clock.h"

/* The longer since a thread last needed us, the longer we sleep. */
#define SHORTEST_PERIOD_NS (100 * MW_US)
#define LONGEST_PERIOD_NS (5 * MW_MS)
#define QUIET_TIME_PER_PERIOD 32
/* Threads that have logged nothing for so long, and could wake us, are looked at less often. */
#define IDLE_AFTER_NS MW_SECOND
#define IDLE_PERIOD_NS (25 * MW_MS)
/* A measured block needs no stack, so many more can be taken than are sampled. */
#define SIZED_PER_SAMPLE 16

enum heap_state {
	HEAP_NOT_FOUND,
	HEAP_WATCHED,
	HEAP_LOST, /* And the user has been told. */
};

struct code_range {
	uint64_t addr, len_bytes;
};

struct heap_process {
	struct mw_injection injection;
	struct mw_heap_python python;
	struct mw_consumer *consumer;    /* While the agent is on. */
	MW_VEC(struct code_range) files; /* The code that we have looked at. */
	struct mw_backlog backlog;
	uint64_t high_rate_until_ns;
	pid_t forked_from; /* Or 0. */
	char *program;
	uint32_t flags; /* For MW_EV_MEASURE. */
	enum heap_state state;
	bool failure_reported;
	bool has_code, is_dynamic; /* Of the files that we have looked at. */
	bool is_joining;           /* It was running, and we are looking at the code that it had. */
};

struct heap_observer {
	struct mw_observer observer;
	const struct mw_feed *feed;
	const struct mw_heap_options *options;
	struct mw_custom *custom;
	MW_VEC(struct heap_process *) consuming;
	/* The pids that we have left, and may come back to: whether the jumps stayed. */
	struct mw_map left;
	uint64_t needed_ns, awake_until_ns;
	uint64_t started_ns; /* When a process last began, mapped code or ended. */
};

static struct heap_observer *heap_of(struct mw_observer *observer)
{
	return (struct heap_observer *)observer;
}

static struct heap_process *process_of(const struct mw_observer *observer,
				       const struct mw_target *target)
{
	return *mw_observer_state(observer, target);
}

static void measure_heap(const struct heap_observer *heap, const struct heap_process *process,
			 uint32_t flags)
{
	struct mw_event event = { .kind = MW_EV_MEASURE,
				  .metric = MW_HEAP,
				  .flags = process->flags | flags,
				  .pid = process->injection.target->pid,
				  .time_ns = heap->feed->now_ns };

	if (heap->options->malloc)
		mw_sink_put(heap->feed->sink, &event);
}

static void measure_custom(const struct heap_observer *heap, const struct heap_process *process,
			   uint32_t flags)
{
	if (heap->custom)
		mw_custom_measure(heap->custom, process->injection.target->pid,
				  process->flags | flags);
}

static void measure_older(const struct heap_observer *heap, const struct heap_process *process,
			  bool can_measure)
{
	mw_sink_put(heap->feed->sink, &(struct mw_event){ .kind = MW_EV_OLDER,
							  .metric = MW_HEAP,
							  .flags = can_measure ? 0 : MW_F_MISSING,
							  .pid = process->injection.target->pid,
							  .time_ns = heap->feed->now_ns });
}

static void lose_heap(const struct heap_observer *heap, struct heap_process *process,
		      const char *reason)
{
	if (process->state == HEAP_LOST || !heap->options->malloc)
		return;
	process->state = HEAP_LOST;
	measure_heap(heap, process, MW_F_MISSING);
	mw_feed_warn(heap->feed, process->injection.target->pid, MW_WARN_NO_HEAP,
		     "The heap of %s is not measured: %s", process->program, reason);
	if (process->consumer)
		mw_consumer_mute_heap(process->consumer);
}

/* It has given up its address space, or is about to, and so has no heap to miss. */
static bool is_gone(const struct mw_target *target)
{
	MW_FREED char *path = mw_proc_link(target->tid, "exe");
	struct mw_status status;

	return (!path && errno == ENOENT) ||
	       (mw_proc_status(target->tid, &status) && status.is_killed);
}

static void report_failure(const struct heap_observer *heap, struct heap_process *process)
{
	if (!process->injection.failure || process->failure_reported)
		return;
	process->failure_reported = true;
	if (process->state == HEAP_NOT_FOUND && is_gone(process->injection.target)) {
		process->has_code = false;
		return;
	}
	lose_heap(heap, process, process->injection.failure);
	measure_custom(heap, process, MW_F_MISSING);
	if (heap->custom)
		mw_feed_warn(heap->feed, process->injection.target->pid, MW_WARN_NO_AGENT,
			     "The named functions of %s are not watched: %s", process->program,
			     process->injection.failure);
}

/* A dynamic program has yet to load its C library, and one with no code was already on its way out.
 */
static void report_no_malloc(const struct heap_observer *heap, struct heap_process *process)
{
	if (process->state == HEAP_NOT_FOUND && process->has_code && !process->is_dynamic)
		lose_heap(
			heap, process,
			"no malloc was found in it. If it is static and stripped, keep its symbols or "
			"install its debug file; if it has an allocator of its own, see --alloc.");
}

static void consume_if_started(struct heap_observer *heap, struct heap_process *process)
{
	if (process->consumer || !process->injection.shared)
		return;
	process->consumer = mw_consumer_new(&process->injection, &process->python, heap->custom);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): its items are pointers. */
	MW_VEC_PUSH(&heap->consuming, process);
	measure_custom(heap, process, 0);
	if (process->state == HEAP_LOST || !heap->options->malloc)
		mw_consumer_mute_heap(process->consumer);
	heap->awake_until_ns = heap->feed->now_ns + IDLE_AFTER_NS;
	/* Its first calls will wait for unwind rules, and cannot wake us. */
	if (!process->injection.target->filtered) {
		heap->needed_ns = heap->feed->now_ns;
		heap->observer.drain_period_ns = SHORTEST_PERIOD_NS;
	}
}

static void report_no_growth(const struct heap_observer *heap, const struct heap_process *process)
{
	const struct mw_shared_memory *shared = process->injection.shared;
	const int cause = (int)MW_LOAD(shared->growth_error, RELAXED);
	const char *why =
		"its limit on address space was reached, or the addresses were taken (see ulimit -v)";

	if (cause == EAGAIN)
		why = "its limit on locked memory was reached (see ulimit -l)";
	else if (cause == EPERM)
		why = "its seccomp filter may forbid mremap";
	else if (cause != ENOMEM)
		why = strerror(cause);
	if (cause)
		mw_feed_warn(
			heap->feed, process->injection.target->pid, MW_WARN_AGENT_LIMITED,
			"The agent could not map more memory in %s: %s. So its threads took turns to log, which is slower; %s.",
			process->program, why,
			MW_LOAD(shared->lost, RELAXED) ? "some calls were lost"
						       : "no call was lost");
}

static void stop_consuming(struct heap_observer *heap, struct heap_process *process)
{
	if (!process->consumer)
		return;

	uint64_t lost = MW_LOAD(process->injection.shared->lost, RELAXED);

	report_no_growth(heap, process);
	if (lost) {
		mw_feed_warn(
			heap->feed, process->injection.target->pid, MW_WARN_CALLS_LOST,
			"%" PRIu64
			" calls of %s could not be logged: too many threads, or signal handlers, were in the agent at once.",
			lost, process->program);
		if (process->state == HEAP_WATCHED)
			measure_heap(heap, process, MW_F_ESTIMATE);
		measure_custom(heap, process, MW_F_ESTIMATE);
	}
	mw_consumer_free(process->consumer);
	process->consumer = NULL;
	for (size_t i = 0; i < heap->consuming.count; i++)
		if (heap->consuming.items[i] == process)
			heap->consuming.items[i] = heap->consuming.items[--heap->consuming.count];
}

/* What has been measured stays, as an estimate. */
static void give_up(struct heap_observer *heap, struct heap_process *process,
		    enum mw_warning_kind kind, const char *what, const char *remedy)
{
	mw_feed_warn(heap->feed, process->injection.target->pid, kind,
		     "%s %s, so its figures end there. %s", process->program, what, remedy);
	if (process->state == HEAP_WATCHED)
		measure_heap(heap, process, MW_F_ESTIMATE);
	measure_custom(heap, process, MW_F_ESTIMATE);
	MW_STORE(process->injection.shared->lost, 0, RELAXED);
	MW_STORE(process->injection.shared->growth_error, 0, RELAXED);
	stop_consuming(heap, process);
	mw_injection_stop(&process->injection);
	process->injection.failure = mw_format("it %s.", what);
	process->failure_reported = true;
	process->state = HEAP_LOST;
}

/* Returns whether there is more to come at once. */
static bool drain_one(struct heap_observer *heap, struct heap_process *process,
		      enum mw_drain_extent extent)
{
	struct mw_drained drained = mw_consumer_drain(process->consumer, extent);

	mw_injection_follow_growth(&process->injection);
	mw_backlog_note_drain(&process->backlog, process->injection.shared, drained,
			      heap->started_ns, heap->feed->now_ns);
	if (drained.high_rate && !drained.copied)
		process->high_rate_until_ns = heap->feed->now_ns + LONGEST_PERIOD_NS;
	/* Under the filter, a thread that waits has woken us. */
	if (drained.high_rate || drained.copied || (process->backlog.is_paced && drained.any) ||
	    (drained.waited && !process->injection.target->filtered))
		heap->needed_ns = heap->feed->now_ns;
	if (drained.any || !process->injection.target->filtered)
		heap->awake_until_ns = heap->feed->now_ns + IDLE_AFTER_NS;
	if (drained.corrupt)
		give_up(heap, process, MW_WARN_AGENT_CORRUPT, "has written over the agent's memory",
			"Look for a wild pointer.");
	return drained.filling;
}

static bool on_drain(struct mw_observer *observer, struct mw_target *target)
{
	struct heap_observer *heap = heap_of(observer);
	bool filling = false;

	if (target) {
		struct heap_process *process = process_of(observer, target);

		return process && process->consumer &&
		       drain_one(heap, process,
				 process->backlog.is_paced ? MW_DRAIN_QUIETLY : MW_DRAIN_ALL);
	}
	for (size_t i = heap->consuming.count; i--;)
		filling |= drain_one(
			heap, heap->consuming.items[i],
			mw_backlog_extent(&heap->consuming.items[i]->backlog, heap->feed->now_ns));

	uint64_t period_ns = (heap->feed->now_ns - heap->needed_ns) / QUIET_TIME_PER_PERIOD;

	observer->drain_period_ns =
		MW_MIN(MW_MAX(period_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
	if (heap->feed->now_ns > heap->awake_until_ns)
		observer->drain_period_ns = IDLE_PERIOD_NS;
	return filling;
}

/* Events take the time of their drain. At a high rate, the routine ones are frequent enough. */
static void on_before_call(struct mw_observer *observer, struct mw_target *target)
{
	struct heap_process *process = process_of(observer, target);

	if (process && process->consumer && !process->backlog.is_paced &&
	    heap_of(observer)->feed->now_ns >= process->high_rate_until_ns)
		drain_one(heap_of(observer), process, MW_DRAIN_SOME);
}

static void hook_heap(struct heap_observer *heap, struct heap_process *process,
		      const struct mw_code *code)
{
	MW_FREED char *reason = NULL;
	struct mw_usable usable;

	/* An allocator that is loaded later has no older blocks. */
	if (process->is_joining)
		mw_usable_begin(&usable, &process->injection, code);

	enum mw_allocator_outcome outcome = mw_allocators_hook(&process->injection, code, &reason);
	bool is_hooked = outcome == MW_ALLOCATOR_HOOKED || outcome == MW_ALLOCATOR_PARTLY_HOOKED;
	bool is_sized = process->is_joining && mw_usable_end(&usable);

	/* Python's own allocator cannot be asked for the size of a small object. */
	if (is_hooked && process->is_joining)
		measure_older(heap, process, is_sized && !heap->options->objects);
	if (outcome == MW_ALLOCATOR_FAILED && !process->injection.failure)
		lose_heap(heap, process, reason);
	if (is_hooked && process->state == HEAP_NOT_FOUND) {
		process->state = HEAP_WATCHED;
		measure_heap(heap, process, 0);
	}
	if (outcome == MW_ALLOCATOR_PARTLY_HOOKED && process->state == HEAP_WATCHED) {
		measure_heap(heap, process, MW_F_PARTIAL);
		mw_feed_warn(
			heap->feed, process->injection.target->pid, MW_WARN_HEAP_GAP,
			"%s also uses its allocator directly. Those calls are not seen, and wrong frees are not reported.",
			process->program);
	}
}

static bool is_known(const struct heap_process *process, const struct mw_code *code)
{
	for (size_t i = 0; i < process->files.count; i++)
		if (code->addr - process->files.items[i].addr < process->files.items[i].len_bytes)
			return true;
	return false;
}

static bool has_interpreter(struct mw_module *module)
{
	size_t index = 0;
	GElf_Phdr segment;

	return mw_elf_next_segment(mw_module_elf(module), PT_INTERP, &index, &segment);
}

/* Loading the agent changes the image, so its list is copied first. */
static void hook_new_code(struct heap_observer *heap, struct heap_process *process)
{
	const struct mw_image *image = process->injection.target->image;
	MW_VEC(struct mw_code) fresh = { 0 };

	for (size_t i = 0; i < mw_image_code_count(image); i++)
		if (mw_image_code(image, i)->module && !is_known(process, mw_image_code(image, i)))
			MW_VEC_PUSH(&fresh, *mw_image_code(image, i));
	for (size_t i = 0; i < fresh.count && !process->injection.failure; i++) {
		const struct mw_code *code = &fresh.items[i];

		MW_VEC_PUSH(&process->files, (struct code_range){ code->addr, code->len_bytes });
		process->has_code = true;
		process->is_dynamic |= has_interpreter(code->module);
		if (heap->options->malloc && process->state != HEAP_LOST)
			hook_heap(heap, process, code);
		if (heap->custom && !process->injection.failure)
			mw_custom_code(heap->custom, &process->injection, code);
		mw_heap_python_find(&process->python, &process->injection, code);
	}
	MW_VEC_FREE(&fresh);
}

static void open_remote(struct heap_process *process, const pid_t *stopped, size_t count)
{
	if (count && stopped[0])
		process->injection.remote =
			mw_remote_new(process->injection.target, stopped, count);
}

static void close_remote(struct heap_observer *heap, struct heap_process *process)
{
	mw_heap_python_update(&process->python, &process->injection);
	mw_remote_free(process->injection.remote);
	process->injection.remote = NULL;
	process->injection.code_may_run = false;
	heap->started_ns = heap->feed->now_ns;
	report_failure(heap, process);
	consume_if_started(heap, process);
}

static struct heap_process *new_process(const struct heap_observer *heap, struct mw_target *target,
					bool partial)
{
	struct heap_process *process = mw_alloc(1, sizeof(*process));

	process->injection =
		(struct mw_injection){ .feed = heap->feed,
				       .options = { .sample_bytes = heap->options->sample_bytes,
						    .depth = heap->options->depth,
						    .watches_guards = heap->options->objects,
						    .force = heap->options->force },
				       .target = target };
	process->python.wants_frames = mw_image_reads_scripts(target->image);
	process->python.wants_objects = heap->options->objects;
	process->flags =
		(partial ? MW_F_PARTIAL : 0) | (heap->options->sample_bytes ? MW_F_ESTIMATE : 0);
	*mw_observer_state(&heap->observer, target) = process;
	return process;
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

static bool needs_loader(struct mw_observer *observer, struct mw_module *loader)
{
	return heap_of(observer)->custom || mw_allocators_are_named(loader);
}

static void on_begin(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	struct heap_observer *heap = heap_of(observer);
	bool is_running = has_run(target, stopped, count);
	struct heap_process *process = new_process(heap, target, is_running);

	process->program = program_name(target);
	if (mw_map_remove(&heap->left, (uint64_t)target->pid)) {
		process->flags |= MW_F_ESTIMATE;
		mw_feed_warn(heap->feed, target->pid, MW_WARN_HEAP_GAP,
			     "Blocks that %s freed while memwatch was stopped still count as held.",
			     process->program);
	}
	open_remote(process, stopped, count);
	process->injection.code_may_run = target->attached;
	mw_injection_check(&process->injection);
	if (target->attached && process->injection.remote && !process->injection.failure)
		mw_injection_recover(&process->injection);
	process->is_joining = is_running && heap->options->malloc;
	if (process->is_joining)
		process->injection.options.sized_sample_bytes =
			MW_MAX(heap->options->sample_bytes / SIZED_PER_SAMPLE, 1);
	hook_new_code(heap, process);
	process->is_joining = false;
	close_remote(heap, process);
	if (is_running)
		report_no_malloc(heap, process);
	if (process->state == HEAP_NOT_FOUND)
		measure_heap(heap, process, MW_F_MISSING); /* Until its C library is mapped. */
}

static void on_fork(struct mw_observer *observer, struct mw_target *parent, struct mw_target *child,
		    pid_t tid)
{
	struct heap_observer *heap = heap_of(observer);
	struct heap_process *old = process_of(observer, parent);

	if (!old)
		return;
	if (old->consumer)
		mw_backlog_note_fork(&old->backlog, old->injection.shared, heap->feed->now_ns);

	struct heap_process *process = new_process(heap, child, true);

	process->program = mw_strdup(old->program);
	process->forked_from = parent->pid;
	process->state = old->state;
	process->python = old->python;
	process->failure_reported = old->failure_reported;
	process->has_code = old->has_code;
	process->is_dynamic = old->is_dynamic;
	mw_injection_inherit(&process->injection, &old->injection);
	for (size_t i = 0; i < old->files.count; i++)
		MW_VEC_PUSH(&process->files, old->files.items[i]);
	open_remote(process, &tid, 1);
	if (old->consumer && mw_injection_start(&process->injection) &&
	    process->state == HEAP_WATCHED)
		measure_heap(heap, process, 0);
	else if (process->state == HEAP_LOST)
		measure_heap(heap, process, MW_F_MISSING);
	close_remote(heap, process);
	if (process->consumer && old->consumer)
		mw_consumer_restore_rules(process->consumer, old->consumer);
}

static void on_thread(struct mw_observer *observer, struct mw_target *target, pid_t tid, bool alive)
{
	(void)observer;
	if (process_of(observer, target) && process_of(observer, target)->consumer)
		mw_consumer_thread(process_of(observer, target)->consumer, tid, alive);
}

static void on_code(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		    uint64_t addr, uint64_t len_bytes)
{
	struct heap_process *process = process_of(observer, target);
	const struct mw_code *code = mw_image_code_at(target->image, addr);

	if (!process || !code || !code->module || is_known(process, code))
		return;
	if (process->consumer)
		mw_consumer_forget_code(process->consumer, addr, len_bytes);
	open_remote(process, &tid, 1);
	hook_new_code(heap_of(observer), process);
	close_remote(heap_of(observer), process);
}

static void on_pass_brk(struct mw_observer *observer, struct mw_target *target,
			struct mw_brk_sink *sink)
{
	const struct heap_process *process = process_of(observer, target);

	if (process && process->consumer)
		mw_consumer_pass_brk(process->consumer, sink);
}

static void on_before_unmap(struct mw_observer *observer, struct mw_target *target)
{
	const struct heap_process *process = process_of(observer, target);

	if (process)
		mw_heap_python_forget_pages(&process->python, &process->injection);
}

static void on_release(struct mw_observer *observer, struct mw_target *target, uint64_t addr,
		       uint64_t len_bytes, bool keeps_mapping)
{
	struct heap_process *process = process_of(observer, target);

	(void)observer;
	if (!process || keeps_mapping)
		return;
	mw_heap_python_forget_pages(&process->python, &process->injection);
	for (size_t i = process->files.count; i--;) {
		struct code_range file = process->files.items[i];

		if (file.addr - addr >= len_bytes)
			continue;
		process->files.items[i] = process->files.items[--process->files.count];
		mw_heap_python_release(&process->python, &process->injection, file.addr,
				       file.len_bytes);
		if (process->consumer)
			mw_consumer_forget_code(process->consumer, file.addr, file.len_bytes);
	}
}

static void on_sandbox(struct mw_observer *observer, struct mw_target *target, pid_t tid,
		       uint64_t program)
{
	struct heap_process *process = process_of(observer, target);

	on_drain(observer, target);
	if (!process || !process->consumer || process->injection.options.force)
		return;
	if (!program) {
		give_up(heap_of(observer), process, MW_WARN_AGENT_SANDBOXED,
			"has entered seccomp's strict mode, which forbids the agent's syscalls",
			"Turn its sandbox off to measure the rest.");
	} else if (!mw_sandbox_allows_agent(tid, program)) {
		give_up(heap_of(observer), process, MW_WARN_AGENT_SANDBOXED,
			"has installed a seccomp filter that may forbid the agent's syscalls",
			"--force takes that risk.");
	} else {
		mw_sandbox_restrict_agent(tid, program, process->injection.shared);
	}
}

static void close_process(struct heap_observer *heap, struct mw_target *target,
			  const pid_t *stopped, size_t count)
{
	struct heap_process *process = process_of(&heap->observer, target);

	if (!process)
		return;
	heap->started_ns = heap->feed->now_ns;
	for (size_t i = 0; process->consumer && i < heap->consuming.count; i++)
		if (heap->consuming.items[i]->injection.target->pid == process->forked_from)
			mw_consumer_save_rules(process->consumer,
					       heap->consuming.items[i]->consumer);
	on_drain(&heap->observer, target);
	stop_consuming(heap, process);
	report_no_malloc(heap, process);
	open_remote(process, stopped, count);
	mw_injection_stop(&process->injection);
	mw_remote_free(process->injection.remote);
	mw_journal_release(&process->injection.journal);
	MW_VEC_FREE(&process->files);
	free(process->injection.failure);
	free(process->program);
	free(process);
	*mw_observer_state(&heap->observer, target) = NULL;
}

static void on_leave(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		     size_t count)
{
	const struct heap_process *process = process_of(observer, target);
	const bool keeps_jumps = !count && process && process->injection.agent_addr;

	close_process(heap_of(observer), target, stopped, count);
	mw_map_put(&heap_of(observer)->left, (uint64_t)target->pid)->number = keeps_jumps;
}

/* Not at a Ctrl-Z, after which the jumps get another chance. */
static void on_detach(struct mw_observer *observer, struct mw_target *target, const pid_t *stopped,
		      size_t count)
{
	const struct heap_observer *heap = heap_of(observer);
	const struct mw_map_slot *left = mw_map_find(&heap->left, (uint64_t)target->pid);

	(void)stopped, (void)count;
	if (!left || !left->number || !mw_target_is_alive(target) ||
	    !mw_proc_living_thread(target->pid))
		return;

	MW_FREED char *program = program_name(target);

	mw_feed_warn(
		heap->feed, target->pid, MW_WARN_AGENT_LEFT,
		"memwatch could not stop every thread of %s at the detach, so the agent's jumps stay in its code. They only pass calls on. An attach with --heap that can stop them all takes them out.",
		program);
}

static void on_end(struct mw_observer *observer, struct mw_target *target)
{
	close_process(heap_of(observer), target, NULL, 0);
	mw_map_remove(&heap_of(observer)->left, (uint64_t)target->pid);
}

static struct mw_error *on_finish(struct mw_observer *observer)
{
	return heap_of(observer)->custom ? mw_custom_finish(heap_of(observer)->custom) : NULL;
}

static void on_destroy(struct mw_observer *observer)
{
	struct heap_observer *heap = heap_of(observer);

	mw_custom_free(heap->custom);
	mw_map_clear(&heap->left);
	MW_VEC_FREE(&heap->consuming);
	free(heap);
}

struct mw_observer *mw_heap_observer_new(const struct mw_feed *feed,
					 const struct mw_heap_options *options)
{
	struct heap_observer *heap = mw_alloc(1, sizeof(*heap));

	heap->observer = (struct mw_observer){
		.needs_stops = true,
		.varies_period = true,
		.needs_loader = needs_loader,
		.begin = on_begin,
		.fork = on_fork,
		.thread = on_thread,
		.code = on_code,
		.before_call = on_before_call,
		.pass_brk = on_pass_brk,
		.before_unmap = on_before_unmap,
		.release = on_release,
		.sandbox = on_sandbox,
		.drain = on_drain,
		.leave = on_leave,
		.detach = on_detach,
		.end = on_end,
		.finish = on_finish,
		.destroy = on_destroy,
	};
	heap->feed = feed;
	heap->options = options;
	if (options->specs)
		heap->custom = mw_custom_new(feed, options->specs, options->sample_bytes != 0);
	return &heap->observer;
}
