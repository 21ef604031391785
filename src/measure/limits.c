#include "measure/limits.h"

#include <errno.h>
#include <sys/mman.h>

#include "core/core.h"
#include "core/observed/limits.h"
#include "measure/limits_resources.h"
#include "target/proc.h"
#include "trace/syscalls.h"
#include "util/clock.h"
#include "util/time_budget.h"

/* A smaller process is not worth reading its limits for, until a call fails. */
#define LEAST_BYTES (INT64_C(16) << 20)
/* Limits are looked at again after a rise by one part in this many. */
#define RISE_DIVISOR 50
#define PERIOD_NS (100 * MW_MS)
/* Mappings are first counted when so many may have been added, and again no sooner than that. */
#define FEWEST_ADDED 1024
/* mremap wants this many to spare. */
#define SPARE_MAPPINGS 6
/* A second attempt asks for at least one part in this many of what the last one did. */
#define RETRY_DIVISOR 8

/* What a call adds to the address space. */
struct map_request {
	int64_t bytes, data_bytes;
	int64_t replaced_bytes;
	bool reserves, replaces_with_data;
};

/* A thread's failures since its last success. An allocator tries several ways for one block. */
struct failure_run {
	pid_t tid;
	mw_stack_id stack; /* Of the first, as are the next two. */
	enum mw_resource resource;
	uint64_t values[MW_FAILED_CALL_VALUE_COUNT];
	int64_t last_bytes;
};

struct limits_space {
	MW_VEC(struct failure_run) failures;
	int64_t checked_bytes[MW_MAPPINGS];      /* Of the resources that count bytes. */
	int64_t most_added, added_at_next_count; /* Mappings, since they were counted. */
	int64_t near[MW_RESOURCE_COUNT];         /* The most that was observed. */
};

struct limits_measurer {
	struct mw_measurer measurer;
	int64_t page_bytes;
	uint64_t next_ns;
	/* Reservations may fail at every malloc, and must leave time for a real failure. */
	struct mw_time_budget routine_time, failure_time, reservation_time;
};

static int64_t whole_pages(const struct limits_measurer *limits, uint64_t bytes)
{
	int64_t size_bytes = (int64_t)MW_MIN(bytes, INT64_MAX / 2);

	return (size_bytes + limits->page_bytes - 1) / limits->page_bytes * limits->page_bytes;
}

static uint64_t break_of(const struct mw_measurer *measurer, const struct mw_target *target)
{
	uint64_t end = mw_proc_starts(target->tid).brk;
	struct mw_region region;

	while (mw_core_region(measurer->feed->core, target->pid, end, &region) &&
	       region.flags & MW_F_BRK)
		end = region.end;
	return end;
}

static struct map_request mmap_request(const struct mw_measurer *measurer,
				       const struct mw_target *target, const struct mw_call *call,
				       int64_t bytes)
{
	const bool is_data = call->arg[2] & PROT_WRITE && !(call->arg[3] & MAP_SHARED);
	const int64_t replaced_bytes =
		call->failed && call->arg[3] & MAP_FIXED
			? mw_resource_within(measurer, MW_ADDRESS_SPACE, target, call->arg[0],
					     call->arg[0] + (uint64_t)bytes)
			: 0;

	return (struct map_request){
		.bytes = bytes - replaced_bytes,
		.data_bytes = is_data ? bytes - replaced_bytes : 0,
		.reserves = !(call->arg[3] & MAP_STACK) &&
			    (call->arg[2] == PROT_NONE || call->arg[3] & MAP_NORESERVE),
		.replaced_bytes = replaced_bytes,
		.replaces_with_data = is_data && replaced_bytes,
	};
}

static struct map_request request_of(const struct limits_measurer *limits,
				     const struct mw_target *target, const struct mw_call *call)
{
	const struct mw_measurer *measurer = &limits->measurer;
	int64_t bytes = whole_pages(limits, call->arg[1]);
	uint64_t end = call->arg[0] + (uint64_t)bytes;
	bool writes = call->arg[2] & PROT_WRITE;

	switch (call->sys) {
	case MW_SYS_MMAP:
		return mmap_request(measurer, target, call, bytes);
	case MW_SYS_MREMAP:
		bytes = whole_pages(limits, call->arg[2]) - bytes;
		writes = mw_resource_within(measurer, MW_DATA, target, call->arg[0], end) != 0;
		return (struct map_request){ .bytes = bytes, .data_bytes = writes ? bytes : 0 };
	case MW_SYS_BRK:
		bytes = whole_pages(limits, call->arg[0]) -
			whole_pages(limits, break_of(measurer, target));
		return (struct map_request){ .bytes = bytes, .data_bytes = bytes };
	case MW_SYS_MPROTECT:
		bytes = mw_resource_within(measurer, MW_ADDRESS_SPACE, target, call->arg[0], end) -
			mw_resource_within(measurer, MW_DATA, target, call->arg[0], end);
		return (struct map_request){ .data_bytes = writes ? bytes : 0 };
	default:
		return (struct map_request){ 0 };
	}
}

static bool lacked_memory(const struct mw_call *call)
{
	return call->failed && (int32_t)call->result == -ENOMEM && call->op != MW_OP_NONE;
}

static void send_failure(const struct mw_measurer *measurer, const struct mw_target *target,
			 const struct failure_run *run)
{
	struct mw_stacks *stacks = measurer->feed->stacks;

	MW_MEASURER_SEND(measurer, .kind = MW_EV_OBSERVATION, .pid = target->pid,
			 .stack = run->stack,
			 .name = mw_stacks_add_string(stacks, MW_OBSERVED_FAILED_CALL),
			 .detail = mw_stacks_add_string(stacks, mw_resource_names[run->resource]),
			 .values = run->values, .value_count = MW_FAILED_CALL_VALUE_COUNT);
}

/* ENOMEM has many causes. Fills in the run if one of the limits explains it. */
static bool find_limit(const struct mw_measurer *measurer, const struct mw_target *target,
		       const struct map_request *request, struct failure_run *run)
{
	const int64_t asked[MW_RESOURCE_COUNT] = { request->bytes, request->data_bytes,
						   SPARE_MAPPINGS };

	for (enum mw_resource resource = 0; resource < MW_RESOURCE_COUNT; resource++) {
		/* Data in place of other mappings is refused only once the limit is passed. */
		if (asked[resource] <= 0 && !(resource == MW_DATA && request->replaces_with_data))
			continue;

		struct mw_resource_use use = mw_resource_read(resource, target);

		if (!use.limit || asked[resource] <= use.limit - use.used)
			continue;
		run->resource = resource;
		run->values[MW_FAILED_CALL_LIMIT] = (uint64_t)use.limit;
		run->values[MW_FAILED_CALL_USED] = (uint64_t)use.used;
		run->values[MW_FAILED_CALL_ASKED] =
			resource == MW_MAPPINGS ? 1 : (uint64_t)asked[resource];
		run->values[MW_FAILED_CALL_REPLACED] = (uint64_t)request->replaced_bytes;
		mw_resource_observe(measurer, resource, target, use);
		return true;
	}
	return false;
}

static struct failure_run *run_of(const struct limits_space *space, pid_t tid)
{
	for (size_t i = 0; i < space->failures.count; i++)
		if (space->failures.items[i].tid == tid)
			return &space->failures.items[i];
	return NULL;
}

static void take_failure(struct limits_measurer *limits, struct mw_target *target, pid_t tid,
			 const struct mw_call *call, mw_stack_id stack)
{
	struct limits_space *space = mw_measurer_state(&limits->measurer, target);
	struct map_request request = request_of(limits, target, call);
	struct failure_run *earlier = run_of(space, tid);
	struct mw_time_budget *time =
		request.reserves ? &limits->reservation_time : &limits->failure_time;
	uint64_t start_ns = mw_now_ns();

	if (earlier && (request.reserves || !earlier->values[MW_FAILED_CALL_RESERVES])) {
		if (request.reserves == earlier->values[MW_FAILED_CALL_RESERVES])
			earlier->last_bytes = MW_MAX(request.bytes, request.data_bytes);
		return;
	}
	if (!mw_time_budget_left(time, start_ns))
		return;

	struct failure_run run = { .tid = tid,
				   .stack = stack,
				   .values = { [MW_FAILED_CALL_OP] = call->op,
					       [MW_FAILED_CALL_RESERVES] = request.reserves },
				   .last_bytes = MW_MAX(request.bytes, request.data_bytes) };

	if (find_limit(&limits->measurer, target, &request, &run)) {
		send_failure(&limits->measurer, target, &run);
		if (earlier)
			*earlier = run;
		else
			MW_VEC_PUSH(&space->failures, run);
	}
	mw_time_budget_spend(time, start_ns, mw_now_ns() - start_ns);
}

/*
 * A program that gives up allocates too, if only to print why. And one that has used up the
 * resource gets more only by giving some back.
 */
static bool is_retry(const struct failure_run *run, const struct map_request *request,
		     mw_stack_id stack)
{
	bool is_like = stack == run->stack || request->bytes >= run->last_bytes / RETRY_DIVISOR;

	if (run->values[MW_FAILED_CALL_RESERVES])
		return is_like || request->reserves;
	return is_like && !request->reserves &&
	       !mw_is_near_limit((int64_t)run->values[MW_FAILED_CALL_USED],
				 (int64_t)run->values[MW_FAILED_CALL_LIMIT]);
}

static void take_success(struct limits_measurer *limits, struct mw_target *target, pid_t tid,
			 const struct mw_call *call, mw_stack_id stack)
{
	struct limits_space *space = mw_measurer_state(&limits->measurer, target);
	struct failure_run *run = run_of(space, tid);

	if (!run || !stack || call->sys == MW_SYS_MUNMAP || call->sys == MW_SYS_MPROTECT)
		return;

	struct map_request request = request_of(limits, target, call);

	if (is_retry(run, &request, stack)) {
		run->values[MW_FAILED_CALL_RETRIED] = true;
		send_failure(&limits->measurer, target, run);
	}
	*run = space->failures.items[--space->failures.count];
}

static struct mw_resource_use check(struct limits_measurer *limits, struct mw_target *target,
				    enum mw_resource resource)
{
	struct limits_space *space = mw_measurer_state(&limits->measurer, target);
	struct mw_resource_use use = mw_resource_read(resource, target);

	if (mw_is_near_limit(use.used, use.limit) && use.used > space->near[resource]) {
		space->near[resource] = use.used;
		mw_resource_observe(&limits->measurer, resource, target, use);
	}
	return use;
}

/* They are counted again only when they may be near the limit. */
static void count_mappings(struct limits_measurer *limits, struct mw_target *target)
{
	struct limits_space *space = mw_measurer_state(&limits->measurer, target);
	struct mw_resource_use use = check(limits, target, MW_MAPPINGS);
	int64_t room = use.limit - use.limit / 10 - use.used;

	space->most_added = 0;
	space->added_at_next_count = MW_MAX(room, use.limit / RISE_DIVISOR);
}

static void check_sizes(struct limits_measurer *limits, struct mw_target *target)
{
	static const enum mw_metric metrics[] = {
		[MW_ADDRESS_SPACE] = MW_MAPPED, [MW_DATA] = MW_WRITABLE
	};
	struct limits_space *space = mw_measurer_state(&limits->measurer, target);

	for (enum mw_resource resource = 0; resource < MW_COUNT(metrics); resource++) {
		int64_t *checked_bytes = &space->checked_bytes[resource];
		int64_t bytes = 0;

		if (mw_core_held(limits->measurer.feed->core, 0, target->pid, metrics[resource],
				 &bytes) &&
		    bytes >= MW_MAX(LEAST_BYTES, *checked_bytes + *checked_bytes / RISE_DIVISOR)) {
			check(limits, target, resource);
			*checked_bytes = bytes;
		}
	}
}

static bool is_count_due(const struct limits_space *space)
{
	return space->most_added >= MW_MAX(FEWEST_ADDED, space->added_at_next_count);
}

static void on_call(struct mw_measurer *measurer, struct mw_target *target, pid_t tid,
		    const struct mw_call *call, mw_stack_id stack)
{
	struct limits_measurer *limits = (struct limits_measurer *)measurer;
	struct limits_space *space = mw_measurer_state(measurer, target);

	if (lacked_memory(call))
		take_failure(limits, target, tid, call, stack);
	else if (space->failures.count && !call->failed && call->op != MW_OP_NONE)
		take_success(limits, target, tid, call, stack);
	/* Any other call may cut a mapping in three. */
	space->most_added += call->sys == MW_SYS_MMAP && !(call->arg[3] & MAP_FIXED) ? 1 : 2;
	if (!is_count_due(space))
		return;

	uint64_t start_ns = mw_tracer_now_ns(measurer->tracer);

	if (mw_time_budget_left(&limits->routine_time, start_ns)) {
		uint64_t cpu_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		count_mappings(limits, target);
		mw_time_budget_spend(&limits->routine_time, start_ns,
				     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	(void)rss_bytes;
	if (release_bytes >= LEAST_BYTES)
		check_sizes((struct limits_measurer *)measurer, target);
}

/* A count that was put off for lack of time has its last chance. */
static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)rss_bytes;
	if (is_count_due(mw_measurer_state(measurer, target)))
		count_mappings((struct limits_measurer *)measurer, target);
}

/* Calls that were made before an attach, or in light mode, are not seen. */
static void on_refresh(struct mw_measurer *measurer)
{
	MW_TARGET_FOREACH (target, measurer->tracer) {
		if (!mw_target_is_alive(target))
			continue;
		check_sizes((struct limits_measurer *)measurer, target);
		if (target->attached)
			count_mappings((struct limits_measurer *)measurer, target);
	}
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct limits_measurer *limits = (struct limits_measurer *)measurer;

	if (now_ns < limits->next_ns)
		return;
	limits->next_ns = now_ns + PERIOD_NS;
	MW_TARGET_FOREACH (target, measurer->tracer) {
		if (mw_target_is_alive(target))
			check_sizes(limits, target);
	}
}

static void on_end(struct mw_measurer *measurer, struct mw_target *target)
{
	MW_VEC_FREE(&((struct limits_space *)mw_measurer_state(measurer, target))->failures);
}

struct mw_measurer *mw_limits_new(void)
{
	struct limits_measurer *limits = mw_alloc(1, sizeof(*limits));

	limits->measurer = (struct mw_measurer){ .target_state_bytes = sizeof(struct limits_space),
						 .tick = on_tick,
						 .refresh = on_refresh,
						 .leave = on_refresh,
						 .call = on_call,
						 .before_release = before_release,
						 .before_end = before_end,
						 .end = on_end };
	limits->page_bytes = sysconf(_SC_PAGESIZE);
	limits->routine_time = (struct mw_time_budget){ 100, MW_SECOND, 0 };
	limits->failure_time = (struct mw_time_budget){ 20, MW_SECOND, 0 };
	limits->reservation_time = (struct mw_time_budget){ 100, 100 * MW_MS, 0 };
	return &limits->measurer;
}
