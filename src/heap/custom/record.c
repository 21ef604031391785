/*
 * From the agent's records of custom functions to events.
 *
 * When one custom allocator calls another, the block counts once, as the outer call asked for it.
 * But what is allocated within an allocator may also be a block in its own right, made by a
 * constructor or a finalizer. So a nested allocation is held back until its thread's next record
 * shows which it is: it is dropped if the outer call then returns the same memory.
 */
#include "heap/custom/record.h"

#include "heap/custom/arenas.h"
#include "heap/custom/state.h"

#define ONE_ARENA 1
#define MAX_INNER 1024
#define MAX_THREADS 4096
#define RARE __attribute__((noinline, cold))

struct block_span {
	uint64_t addr, size_bytes;
};

struct custom_thread {
	int32_t tid;
	bool is_holding;
	struct mw_event held;
	MW_VEC(struct block_span) inner; /* Nested allocations that were sent, oldest first. */
	uint64_t resized_addr;           /* The old block of the realloc that is under way, */
	uint64_t resized_bytes;          /* the size that it was asked for, */
	mw_stack_id resizer;             /* and its caller. */
	/* If its last record was a release: the function's id, and from its stack pointer. */
	bool has_freed;
	uint64_t freer, freer_depth;
};

/* The last function of a kind that was found to be plain. */
struct plain_function {
	uint32_t id; /* UINT32_MAX until there is one. */
	mw_string_id name;
};

struct mw_custom_space {
	struct mw_custom *custom;
	struct mw_sink *sampler;
	struct mw_sink *const *sink; /* That, or else the feed's. */
	struct mw_map threads;
	struct custom_thread *recent; /* Whose record is being taken. */
	MW_VEC(struct custom_thread *) holders;
	struct mw_arenas arenas;
	struct plain_function allocator, releaser;
	bool is_partial; /* As the core has been told. */
};

struct custom_record {
	const struct mw_custom_function *function;
	uint64_t id, flags, number;
	const uint64_t *values;
	uint64_t result;
};

static uint64_t role(struct custom_record record, enum mw_spec_role role)
{
	int8_t index = record.function->value_of[role];

	return index < 0 ? 0 : record.values[index];
}

static void put(const struct mw_custom_space *space, const struct mw_event *event)
{
	mw_sink_put(*space->sink, event);
}

static void stop_holding(struct mw_custom_space *space, struct custom_thread *thread)
{
	size_t at = 0;

	while (space->holders.items[at] != thread)
		at++;
	space->holders.items[at] = space->holders.items[--space->holders.count];
	thread->is_holding = false;
}

static RARE void send_held(struct mw_custom_space *space, struct custom_thread *thread)
{
	if (!thread->is_holding)
		return;
	stop_holding(space, thread);
	if (thread->inner.count < MAX_INNER && !(thread->held.flags & MW_F_FAILED))
		MW_VEC_PUSH(&thread->inner, (struct block_span){ thread->held.block.addr,
								 thread->held.block.size_bytes });
	put(space, &thread->held);
}

static void send_all_held(struct mw_custom_space *space)
{
	while (space->holders.count)
		send_held(space, space->holders.items[0]);
}

static void forget_threads(struct mw_custom_space *space)
{
	MW_MAP_FOREACH (slot, &space->threads) {
		struct custom_thread *thread = slot->pointer;

		MW_VEC_FREE(&thread->inner);
		free(thread);
	}
	mw_map_clear(&space->threads);
	space->recent = NULL;
}

static RARE struct custom_thread *thread_of(struct mw_custom_space *space, int32_t tid)
{
	space->recent = mw_map_pointer(&space->threads, (uint32_t)tid);
	if (space->recent)
		return space->recent;
	/* Nothing says when a thread ends. */
	if (space->threads.count == MAX_THREADS) {
		send_all_held(space);
		forget_threads(space);
	}
	space->recent = mw_alloc(1, sizeof(*space->recent));
	space->recent->tid = tid;
	mw_map_put(&space->threads, (uint32_t)tid)->pointer = space->recent;
	return space->recent;
}

static bool overlap(struct block_span a, struct block_span b)
{
	return a.addr == b.addr || b.addr - a.addr < a.size_bytes || a.addr - b.addr < b.size_bytes;
}

/*
 * Deals with what was logged during an allocator's call. Returns whether that has counted the
 * block already, as happens when something else was allocated after it.
 */
static RARE bool settle_inner(struct mw_custom_space *space, struct custom_thread *thread,
			      struct custom_record record, struct block_span block)
{
	const struct mw_event *held = &thread->held;
	uint64_t within = record.number;

	if (within && thread->is_holding &&
	    ((held->flags & MW_F_FAILED) ||
	     overlap(block, (struct block_span){ held->block.addr, held->block.size_bytes }))) {
		stop_holding(space, thread);
		return false;
	}
	send_held(space, thread);
	for (size_t at = thread->inner.count; block.addr && within && at; within--)
		if (overlap(block, thread->inner.items[--at]))
			return true;
	return false;
}

/*
 * A realloc that never returned was left by an exception or a longjmp, and its old block lives on.
 * When sampling, most returns are not logged, so nothing follows from a missing one.
 */
static RARE void settle_resize(const struct mw_custom *custom, struct mw_custom_space *space,
			       const struct mw_event *next, struct custom_record record)
{
	struct custom_thread *thread = space->recent;
	bool is_its_return = (record.flags & MW_CUSTOM_RETURNED) &&
			     role(record, MW_ROLE_PTR) == thread->resized_addr;

	if (record.flags & MW_CUSTOM_NESTED)
		return;
	if (!is_its_return && thread->resized_bytes && !custom->is_sampled) {
		struct mw_event failure = {
			.kind = MW_EV_ALLOC,
			.metric = MW_CUSTOM,
			.op = MW_OP_REALLOC,
			.flags = MW_F_FAILED,
			.pid = next->pid,
			.tid = next->tid,
			.stack = thread->resizer,
			.time_ns = next->time_ns,
			.block = { .addr = thread->resized_addr,
				   .size_bytes = thread->resized_bytes },
		};

		put(space, &failure);
	}
	thread->resized_addr = 0;
}

static void take_allocation(struct mw_custom *custom, struct mw_custom_space *space,
			    struct mw_event *event, struct custom_record record)
{
	struct custom_thread *thread = space->recent;
	uint64_t old_addr = role(record, MW_ROLE_PTR);
	struct block_span block = { record.result, role(record, MW_ROLE_SIZE) };
	bool is_counted =
		(record.number || thread->is_holding) && settle_inner(space, thread, record, block);
	bool is_nested = record.flags & MW_CUSTOM_NESTED;

	thread->has_freed = false;
	if (!is_nested)
		thread->inner.count = 0;
	/* No block for no bytes is no failure: that is how a realloc frees. */
	if (is_counted || (record.flags & MW_CUSTOM_UNSAMPLED) ||
	    (!block.addr && !block.size_bytes))
		return;
	event->kind = MW_EV_ALLOC;
	event->stack = mw_custom_stack(custom, (uint32_t)record.id, event->stack);
	event->flags = block.addr ? 0 : MW_F_FAILED;
	event->block.addr = block.addr ? block.addr : old_addr;
	event->block.size_bytes = block.size_bytes;
	event->block.arena = role(record, MW_ROLE_ARENA);
	if (custom->has_one_arena && !old_addr && record.function->value_of[MW_ROLE_ARENA] < 0)
		event->block.arena = ONE_ARENA;
	if (!is_nested) {
		put(space, event);
		return;
	}
	thread->held = *event;
	thread->is_holding = true;
	MW_VEC_PUSH(&space->holders, thread);
}

static RARE bool calls_itself(const struct mw_custom *custom, const struct mw_event *event,
			      const struct mw_custom_function *function)
{
	const struct mw_stack *stack = mw_stacks_get(custom->feed->stacks, event->stack);

	return stack->depth &&
	       mw_stacks_frame(custom->feed->stacks, stack->frames[0])->offset - function->addr <
		       function->len_bytes;
}

/* A free leaves no frame, so one that another has called, or jumped to, is known by its depth. */
static bool may_be_inner_free(const struct mw_custom *custom, const struct custom_thread *thread,
			      const struct mw_event *event, struct custom_record record)
{
	if (record.flags & MW_CUSTOM_NESTED)
		return true;
	if (!thread->has_freed || record.number > thread->freer_depth)
		return false;
	if (thread->freer != record.id)
		return true;
	return record.number < thread->freer_depth && calls_itself(custom, event, record.function);
}

static void take_release(const struct mw_custom *custom, struct mw_custom_space *space,
			 struct mw_event *event, struct custom_record record)
{
	struct custom_thread *thread = space->recent;
	uint64_t addr = role(record, MW_ROLE_PTR);
	bool is_nested = record.flags & MW_CUSTOM_NESTED;

	if (is_nested && addr == thread->resized_addr)
		return;
	/* A realloc frees after it has allocated, and has yet to say whose block that is. */
	if (thread->is_holding && (!is_nested || !thread->resized_addr))
		send_held(space, thread);
	for (size_t at = space->holders.count; at--;)
		if (space->holders.items[at]->held.block.addr == addr)
			send_held(space, space->holders.items[at]);
	event->kind = MW_EV_FREE;
	event->flags = may_be_inner_free(custom, thread, event, record) ? MW_F_PARTIAL : 0;
	if (record.function->action == MW_CUSTOM_RESIZE && !role(record, MW_ROLE_SIZE))
		event->flags |= MW_F_GONE;
	event->block.addr = addr;
	if (!is_nested && record.function->action == MW_CUSTOM_RESIZE) {
		thread->resized_addr = addr;
		thread->resized_bytes = role(record, MW_ROLE_SIZE);
		thread->resizer = event->stack;
	}
	thread->has_freed = true;
	thread->freer = record.id;
	thread->freer_depth = record.number;
	put(space, event);
}

static RARE void take_reset(struct mw_custom_space *space, const struct mw_event *event,
			    struct custom_record record)
{
	bool has_arena = record.function->value_of[MW_ROLE_ARENA] >= 0;
	uint64_t root = has_arena ? role(record, MW_ROLE_ARENA) : ONE_ARENA;

	send_all_held(space);
	for (uint64_t arena = root; arena; arena = mw_arenas_next(&space->arenas, root, arena)) {
		struct mw_event reset = *event;

		reset.kind = MW_EV_RESET;
		reset.block.arena = arena;
		put(space, &reset);
	}
}

static __attribute__((noinline)) void take_call(const struct mw_custom *custom,
						struct mw_event *event, struct custom_record record)
{
	uint64_t pairs[2 * MW_CUSTOM_VALUES];

	for (size_t i = 0; i < record.function->value_count; i++) {
		pairs[2 * i] = record.function->value_names[i];
		pairs[2 * i + 1] = record.values[i];
	}

	struct mw_event call = *event;

	call.kind = MW_EV_CALL;
	call.metric = 0;
	call.values = pairs;
	call.value_count = 2U * record.function->value_count;
	mw_sink_put(custom->feed->sink, &call);
}

/* The words are the target's, and may be anything. */
static bool read_record(const struct mw_custom *custom, const uint64_t *words, uint32_t count,
			struct custom_record *record)
{
	uint64_t id = count ? words[0] & (MW_CUSTOM_RETURNED - 1) : UINT64_MAX;

	if (id >= custom->functions.count)
		return false;

	const struct mw_custom_function *function = &custom->functions.items[id];
	bool returned = words[0] & MW_CUSTOM_RETURNED;

	if (count != 1U + function->value_count + returned ||
	    (returned != (function->action >= MW_CUSTOM_NOTE_RESULT) &&
	     function->action != MW_CUSTOM_RESIZE))
		return false;
	*record = (struct custom_record){ function,  id,
					  words[0],  words[0] >> MW_CUSTOM_NUMBER_SHIFT,
					  words + 1, returned ? words[count - 1] : 0 };
	return true;
}

static RARE void admit_gaps(struct mw_custom *custom, struct mw_custom_space *space,
			    struct mw_custom_module *module, int32_t pid)
{
	if (!module->was_used)
		mw_custom_search_first(custom, module);
	if (custom->is_partial && !space->is_partial)
		mw_custom_measure(custom, pid, MW_F_PARTIAL);
	space->is_partial = custom->is_partial;
}

static void take_any(struct mw_custom *custom, struct mw_custom_space *space,
		     struct mw_event *event, const uint64_t *words, uint32_t count)
{
	struct custom_record record;

	if (!read_record(custom, words, count, &record))
		return;

	enum mw_spec_kind kind = record.function->spec->kind;
	bool returned = record.flags & MW_CUSTOM_RETURNED;

	event->metric = MW_CUSTOM;
	event->op = kind == MW_SPEC_REALLOC ? MW_OP_REALLOC : MW_OP_NAMED;
	event->name = record.function->name;
	if (kind == MW_SPEC_PROBE) {
		take_call(custom, event, record);
		return;
	}
	if (!space->recent || space->recent->tid != event->tid)
		thread_of(space, event->tid);
	if (!record.function->module->was_used || space->is_partial != custom->is_partial)
		admit_gaps(custom, space, record.function->module, event->pid);
	if (space->recent->resized_addr)
		settle_resize(custom, space, event, record);
	if (kind == MW_SPEC_RESET)
		take_reset(space, event, record);
	else if (kind == MW_SPEC_ARENA)
		mw_arenas_link(&space->arenas,
			       returned ? record.result : role(record, MW_ROLE_ARENA),
			       role(record, MW_ROLE_PARENT));
	else if (returned)
		take_allocation(custom, space, event, record);
	else
		take_release(custom, space, event, record);
}

static __attribute__((noinline)) void take_afresh(struct mw_custom_space *space,
						  const struct mw_event *event, mw_stack_id caller,
						  const uint64_t *words, uint32_t count)
{
	struct mw_event fresh = {
		.pid = event->pid, .tid = event->tid, .stack = caller, .time_ns = event->time_ns
	};

	take_any(space->custom, space, &fresh, words, count);
}

/*
 * Nearly all records are of an unnested call of a plain function. For those, what follows does as
 * take_any would. Loads come before stores: where speculative store bypass is off, as in many
 * virtual machines, a load waits for the stores before it.
 */

/* Whether nothing that came before has a bearing on the thread's next record. */
static bool is_settled(const struct mw_custom_space *space, int32_t tid)
{
	return space->recent && space->recent->tid == tid && !space->holders.count &&
	       !space->recent->resized_addr && space->is_partial == space->custom->is_partial;
}

static void note_if_plain(const struct mw_custom *custom, struct plain_function *last, uint32_t id,
			  enum mw_custom_action action)
{
	if (id >= custom->functions.count)
		return;

	const struct mw_custom_function *function = &custom->functions.items[id];

	if (function->is_plain && function->action == action && function->module->was_used)
		*last = (struct plain_function){ id, function->name };
}

static inline bool put_plain_allocation(struct mw_custom_space *space, struct mw_event *event,
					mw_stack_id caller, uint32_t id, uint64_t addr,
					uint64_t size_bytes)
{
	struct custom_thread *thread = space->recent;
	struct mw_sink *sink = *space->sink;

	if (!addr || id != space->allocator.id || !is_settled(space, event->tid) ||
	    !mw_custom_has_stack(space->custom, id, caller))
		return false;
	event->stack = mw_custom_stack(space->custom, id, caller);
	event->name = space->allocator.name;
	event->kind = MW_EV_ALLOC;
	event->block.addr = addr;
	event->block.size_bytes = size_bytes;
	thread->has_freed = false;
	thread->inner.count = 0;
	mw_sink_put(sink, event);
	return true;
}

static __attribute__((noinline)) void take_other_allocation(struct mw_custom_space *space,
							    struct mw_event *event,
							    mw_stack_id caller, uint32_t id,
							    uint64_t addr, uint64_t size_bytes)
{
	const uint64_t words[] = { id | MW_CUSTOM_RETURNED, size_bytes, addr };

	note_if_plain(space->custom, &space->allocator, id, MW_CUSTOM_ALLOCATE);
	if (!put_plain_allocation(space, event, caller, id, addr, size_bytes))
		take_afresh(space, event, caller, words, MW_COUNT(words));
}

void mw_custom_allocated(struct mw_custom_space *space, struct mw_event *event, mw_stack_id caller,
			 uint32_t id, uint64_t addr, uint64_t size_bytes)
{
	if (!put_plain_allocation(space, event, caller, id, addr, size_bytes))
		take_other_allocation(space, event, caller, id, addr, size_bytes);
}

static inline bool put_plain_release(struct mw_custom_space *space, struct mw_event *event,
				     mw_stack_id caller, uint32_t id, uint64_t addr, uint64_t depth)
{
	struct custom_thread *thread = space->recent;
	struct mw_sink *sink = *space->sink;

	if (id != space->releaser.id || !is_settled(space, event->tid) ||
	    (thread->has_freed && (thread->freer != id || depth < thread->freer_depth)))
		return false;
	event->name = space->releaser.name;
	event->stack = caller;
	event->kind = MW_EV_FREE;
	event->block.addr = addr;
	event->block.size_bytes = 0;
	thread->has_freed = true;
	thread->freer = id;
	thread->freer_depth = depth;
	mw_sink_put(sink, event);
	return true;
}

static __attribute__((noinline)) void take_other_release(struct mw_custom_space *space,
							 struct mw_event *event, mw_stack_id caller,
							 uint32_t id, uint64_t addr, uint64_t depth)
{
	const uint64_t words[] = { id | depth << MW_CUSTOM_NUMBER_SHIFT, addr };

	note_if_plain(space->custom, &space->releaser, id, MW_CUSTOM_RELEASE);
	if (!put_plain_release(space, event, caller, id, addr, depth))
		take_afresh(space, event, caller, words, MW_COUNT(words));
}

void mw_custom_released(struct mw_custom_space *space, struct mw_event *event, mw_stack_id caller,
			uint32_t id, uint64_t addr, uint64_t depth)
{
	if (!put_plain_release(space, event, caller, id, addr, depth))
		take_other_release(space, event, caller, id, addr, depth);
}

void mw_custom_record(struct mw_custom_space *space, struct mw_event *event, const uint64_t *words,
		      uint32_t count)
{
	const uint64_t tag = count ? words[0] : 0;
	const uint32_t id = tag & (MW_CUSTOM_RETURNED - 1);
	const uint64_t number = tag >> MW_CUSTOM_NUMBER_SHIFT;

	if (count == 3 && tag == (id | MW_CUSTOM_RETURNED))
		mw_custom_allocated(space, event, event->stack, id, words[2], words[1]);
	else if (count == 2 && tag == (id | number << MW_CUSTOM_NUMBER_SHIFT))
		mw_custom_released(space, event, event->stack, id, words[1], number);
	else
		take_afresh(space, event, event->stack, words, count);
}

struct mw_custom_space *mw_custom_space_new(struct mw_custom *custom, struct mw_sink *sampler)
{
	struct mw_custom_space *space = mw_alloc(1, sizeof(*space));

	space->custom = custom;
	space->sampler = sampler;
	space->allocator.id = space->releaser.id = UINT32_MAX;
	space->sink = sampler ? &space->sampler : &custom->feed->sink;
	return space;
}

void mw_custom_space_free(struct mw_custom_space *space)
{
	if (!space)
		return;
	send_all_held(space);
	forget_threads(space);
	MW_VEC_FREE(&space->holders);
	mw_arenas_clear(&space->arenas);
	free(space);
}
