#include "core/blocks.h"

#include "core/amount.h"
#include "core/block_table.h"
#include "core/heap_errors.h"

#define FREED_BITS 11 /* A second free is told from an unknown one for about 2^this blocks. */
#define MAX_THREADS 65536
#define SEES_NOT_ALL (MW_F_PARTIAL | MW_F_ESTIMATE)

struct thread {
	int32_t tid;
	uint64_t newest_addr;
	/* The release that began a realloc, until the allocation that ends it. */
	bool resizing;
	uint32_t resized_flags;
	struct mw_block resized;
};

/* One allocator in one address space. */
struct heap {
	uint32_t part;
	int32_t pid;
	uint8_t metric;
	bool inherited; /* It was forked, with blocks that are not in `live`. */
	uint32_t flags; /* Of MW_EV_MEASURE. */
	bool has_unknown_free;
	uint32_t serial;
	struct thread *recent;
	struct mw_map threads;
	struct mw_sharing lines;
	struct mw_block_table live;
};

struct freed {
	uint64_t addr;
	mw_stack_id stack;
	uint32_t serial; /* Of its heap. */
};

struct mw_blocks {
	struct mw_sink sink;
	struct mw_heap_errors errors;
	struct mw_event
		release; /* Used over and over: clearing a new one costs as much as filling it. */
	struct heap *recent;
	struct mw_map heaps[MW_METRIC_COUNT]; /* By part and pid; pid 0 has the flags of all. */
	uint32_t serial;
	struct freed freed[1 << FREED_BITS];
};

static void forget_threads(struct heap *heap)
{
	MW_MAP_FOREACH (slot, &heap->threads)
		free(slot->pointer);
	mw_map_clear(&heap->threads);
	heap->recent = NULL;
}

static void empty_heap(struct mw_blocks *blocks, struct heap *heap)
{
	forget_threads(heap);
	mw_sharing_clear(&heap->lines);
	mw_block_table_clear(&heap->live);
	heap->inherited = heap->has_unknown_free = false;
	heap->flags &= ~(uint32_t)MW_F_PARTIAL;
	heap->serial = ++blocks->serial;
}

static struct heap *find_heap(struct mw_blocks *blocks, uint32_t part, int32_t pid, uint8_t metric)
{
	const struct heap *all = mw_map_pointer(&blocks->heaps[metric], mw_process_key(part, 0));
	struct mw_map_slot *slot = mw_map_put(&blocks->heaps[metric], mw_process_key(part, pid));

	if (!slot->pointer) {
		struct heap *heap = mw_alloc(1, sizeof(*heap));

		heap->part = part;
		heap->pid = pid;
		heap->metric = metric;
		heap->flags = all ? all->flags : 0;
		heap->serial = ++blocks->serial;
		slot->pointer = heap;
	}
	return slot->pointer;
}

static inline struct heap *heap_of(struct mw_blocks *blocks, const struct mw_event *event)
{
	const struct heap *heap = blocks->recent;

	if (!heap || heap->pid != event->pid || heap->metric != event->metric ||
	    heap->part != event->part)
		blocks->recent = find_heap(blocks, event->part, event->pid, event->metric);
	return blocks->recent;
}

static struct thread *find_thread(struct heap *heap, int32_t tid)
{
	struct thread *thread = mw_map_pointer(&heap->threads, (uint32_t)tid);

	if (thread)
		return thread;
	/* A source need not say when a thread ends. */
	if (heap->threads.count >= MAX_THREADS)
		forget_threads(heap);
	thread = mw_alloc(1, sizeof(*thread));
	thread->tid = tid;
	mw_map_put(&heap->threads, (uint32_t)tid)->pointer = thread;
	return thread;
}

static inline struct thread *thread_of(struct heap *heap, int32_t tid)
{
	if (!heap->recent || heap->recent->tid != tid)
		heap->recent = find_thread(heap, tid);
	return heap->recent;
}

static inline struct freed *freed_slot(struct mw_blocks *blocks, uint64_t addr)
{
	return &blocks->freed[addr * MW_GOLDEN_RATIO >> (64 - FREED_BITS)];
}

static inline void hand_on(struct mw_blocks *blocks, struct heap *heap,
			   const struct mw_event *event)
{
	mw_sink_put(blocks->errors.next, event);
	if (blocks->errors.checks)
		mw_heap_errors_check(&blocks->errors, &heap->lines, event);
}

static inline void release(struct mw_blocks *blocks, struct heap *heap,
			   const struct mw_event *cause, const struct mw_block *block, uint8_t op,
			   uint32_t flags)
{
	struct mw_event *event = &blocks->release;

	event->metric = cause->metric;
	event->op = op;
	event->flags = flags;
	event->part = cause->part;
	event->pid = cause->pid;
	event->tid = block->tid;
	event->stack = block->stack;
	event->name = cause->name;
	event->detail = block->detail;
	event->time_ns = cause->time_ns;
	event->block.addr = block->addr;
	event->block.size_bytes = block->size_bytes;
	event->block.weight_bytes = block->weight_bytes;
	event->block.arena = block->arena;
	event->block.freeing_tid = (uint32_t)cause->tid;
	event->origin = cause->origin;
	hand_on(blocks, heap, event);
}

static void replace(struct mw_blocks *blocks, struct heap *heap, const struct mw_event *event,
		    const struct mw_block *block)
{
	struct mw_block old;

	if (!(heap->flags & SEES_NOT_ALL))
		mw_heap_errors_warn(&blocks->errors, MW_HEAP_ERROR_ALREADY_LIVE, event,
				    event->stack);
	if (mw_block_table_take(&heap->live, block->addr, &old))
		release(blocks, heap, event, &old, MW_OP_NONE, 0);
	mw_block_table_add(&heap->live, block);
}

static void take_failure(struct mw_blocks *blocks, struct heap *heap, const struct mw_event *event)
{
	struct thread *thread = thread_of(heap, event->tid);

	if (thread->resizing && thread->resized.addr == event->block.addr &&
	    mw_block_table_add(&heap->live, &thread->resized))
		release(blocks, heap, event, &thread->resized, event->op,
			thread->resized_flags | MW_F_FAILED);
	thread->resizing = false;
	mw_sink_put(blocks->errors.next, event);
	mw_heap_errors_warn(&blocks->errors, MW_HEAP_ERROR_FAILED, event, event->stack);
}

static inline void take_alloc(struct mw_blocks *blocks, struct heap *heap,
			      const struct mw_event *event)
{
	struct thread *thread = thread_of(heap, event->tid);
	uint32_t flags = (heap->flags | event->flags) & MW_F_TOTAL_ONLY;
	struct mw_block block = {
		event->block.addr,
		event->block.size_bytes,
		event->block.weight_bytes,
		event->block.arena,
		event->stack,
		event->detail,
		event->tid,
	};

	if (thread->resizing && mw_op_resizes(event->op)) {
		flags |= MW_F_RESIZED;
		if (!block.arena)
			block.arena = thread->resized.arena;
	}
	if (!(flags & MW_F_TOTAL_ONLY) && block.addr && !mw_block_table_add(&heap->live, &block))
		replace(blocks, heap, event, &block);
	thread->resizing = false;
	thread->newest_addr = block.addr;
	if (!flags) {
		hand_on(blocks, heap, event);
		return;
	}

	struct mw_event marked = *event;

	marked.flags |= flags;
	if (flags & MW_F_RESIZED)
		marked.block.old_size_bytes = thread->resized.size_bytes;
	hand_on(blocks, heap, &marked);
}

static void take_unpaired_free(struct mw_blocks *blocks, struct heap *heap,
			       const struct mw_event *event)
{
	const struct freed *freed = freed_slot(blocks, event->block.addr);

	if (event->flags & MW_F_PARTIAL)
		return;
	heap->has_unknown_free |= event->block.addr != 0;
	mw_sink_put(blocks->errors.next, event);
	if (!event->block.addr || ((heap->flags | event->flags) & (SEES_NOT_ALL | MW_F_TOTAL_ONLY)))
		return;
	if (freed->addr == event->block.addr && freed->serial == heap->serial)
		mw_heap_errors_warn(&blocks->errors, MW_HEAP_ERROR_DOUBLE_FREE, event,
				    event->stack ? event->stack : freed->stack);
	else if (!heap->inherited)
		mw_heap_errors_warn(&blocks->errors, MW_HEAP_ERROR_UNKNOWN_FREE, event,
				    event->stack);
}

static inline void take_free(struct mw_blocks *blocks, struct heap *heap,
			     const struct mw_event *event)
{
	struct thread *thread = thread_of(heap, event->tid);
	uint32_t flags = event->flags & (MW_F_MORE | MW_F_GONE);
	struct mw_block block;

	thread->resizing = false;
	if (!event->block.addr || !mw_block_table_take(&heap->live, event->block.addr, &block)) {
		take_unpaired_free(blocks, heap, event);
		return;
	}
	/* Between two sampled blocks lie others that were not seen. */
	if (thread->newest_addr == block.addr && block.tid == event->tid && !block.weight_bytes)
		flags |= MW_F_TEMPORARY;
	if (mw_event_begins_realloc(event)) {
		thread->resizing = true;
		thread->resized = block;
		thread->resized_flags = flags & MW_F_TEMPORARY;
	}
	*freed_slot(blocks, block.addr) = (struct freed){ block.addr, block.stack, heap->serial };
	release(blocks, heap, event, &block, event->op, flags);
}

static void take_reset(struct mw_blocks *blocks, struct heap *heap, const struct mw_event *event)
{
	struct mw_block block;

	for (uint64_t addr; (addr = mw_block_table_any_in(&heap->live, event->block.arena)) &&
			    mw_block_table_take(&heap->live, addr, &block);)
		release(blocks, heap, event, &block, MW_OP_NONE, 0);
	mw_sink_put(blocks->errors.next, event);
}

static void take_measure(struct mw_blocks *blocks, const struct mw_event *event)
{
	uint32_t flags = event->flags & (SEES_NOT_ALL | MW_F_TOTAL_ONLY);

	heap_of(blocks, event)->flags |= flags;
	if (event->pid)
		return;
	MW_MAP_FOREACH (slot, &blocks->heaps[event->metric]) {
		struct heap *heap = slot->pointer;

		if (heap->part == event->part)
			heap->flags |= flags;
	}
}

static void start_process(struct mw_blocks *blocks, const struct mw_event *event, uint8_t metric)
{
	const struct heap *parent =
		mw_map_pointer(&blocks->heaps[metric],
			       mw_process_key(event->part, (int32_t)event->process.parent));

	if (!(event->flags & (MW_F_FORKED | MW_F_SHARED)))
		return;

	struct heap *child = find_heap(blocks, event->part, event->pid, metric);

	child->flags |= parent ? parent->flags : 0;
	child->inherited = true;
}

static void follow_process(struct mw_blocks *blocks, const struct mw_event *event, uint8_t metric)
{
	uint64_t key = mw_process_key(event->part, event->pid);
	struct heap *heap = mw_map_pointer(&blocks->heaps[metric], key);

	if (heap && event->kind == MW_EV_THREAD) {
		free(mw_map_pointer(&heap->threads, (uint32_t)event->tid));
		mw_map_remove(&heap->threads, (uint32_t)event->tid);
		heap->recent = NULL;
	} else if (heap) {
		empty_heap(blocks, heap);
	}
	if (event->kind == MW_EV_PROCESS)
		start_process(blocks, event, metric);
	if (event->kind == MW_EV_EXIT) {
		mw_map_remove(&blocks->heaps[metric], key);
		free(heap);
		blocks->recent = NULL;
	}
}

static __attribute__((noinline)) void take_other(struct mw_blocks *blocks,
						 const struct mw_event *event)
{
	uint8_t kind = event->kind;

	if (kind == MW_EV_WARNING && mw_heap_errors_supersede(&blocks->errors, event))
		return;
	if (kind == MW_EV_MEASURE && mw_metric_has_blocks(event->metric))
		take_measure(blocks, event);
	if (kind == MW_EV_PROCESS || kind == MW_EV_EXEC || kind == MW_EV_EXIT ||
	    (kind == MW_EV_THREAD && (event->flags & MW_F_GONE))) {
		for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++)
			if (mw_metric_has_blocks(metric))
				follow_process(blocks, event, metric);
	}
	mw_sink_put(blocks->errors.next, event);
}

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_blocks *blocks = (struct mw_blocks *)sink;

	if (!mw_event_is_of_block(event) || !mw_metric_has_blocks(event->metric)) {
		take_other(blocks, event);
		return;
	}

	struct heap *heap = heap_of(blocks, event);
	bool paired = event->flags & MW_F_PAIRED;

	if (event->kind == MW_EV_RELEASE || (paired && event->kind == MW_EV_ALLOC))
		hand_on(blocks, heap, event);
	else if (paired)
		mw_sink_put(blocks->errors.next, event);
	else if (event->kind == MW_EV_FREE)
		take_free(blocks, heap, event);
	else if (event->kind == MW_EV_RESET)
		take_reset(blocks, heap, event);
	else if (event->flags & MW_F_FAILED)
		take_failure(blocks, heap, event);
	else
		take_alloc(blocks, heap, event);
}

struct mw_blocks *mw_blocks_new(struct mw_stacks *stacks, const struct mw_blocks_options *options,
				struct mw_sink *next)
{
	static const struct mw_blocks_options none;
	struct mw_blocks *blocks = mw_alloc(1, sizeof(*blocks));

	blocks->sink.take = take;
	blocks->release.kind = MW_EV_RELEASE;
	mw_heap_errors_init(&blocks->errors, stacks, options ? options : &none, next);
	return blocks;
}

void mw_blocks_send_to(struct mw_blocks *blocks, struct mw_sink *next)
{
	blocks->errors.next = next;
}

void mw_blocks_free(struct mw_blocks *blocks)
{
	if (!blocks)
		return;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		MW_MAP_FOREACH (slot, &blocks->heaps[metric]) {
			empty_heap(blocks, slot->pointer);
			free(slot->pointer);
		}
		mw_map_clear(&blocks->heaps[metric]);
	}
	free(blocks);
}

struct mw_sink *mw_blocks_sink(struct mw_blocks *blocks)
{
	return &blocks->sink;
}

void mw_blocks_visit(const struct mw_blocks *blocks, uint32_t part, int32_t pid,
		     enum mw_metric metric, mw_block_visitor *visit, void *context)
{
	const struct heap *heap = mw_map_pointer(&blocks->heaps[metric], mw_process_key(part, pid));

	if (heap)
		mw_block_table_visit(&heap->live, visit, context);
}

enum mw_blocks_coverage mw_blocks_coverage(const struct mw_blocks *blocks, uint32_t part,
					   int32_t pid, enum mw_metric metric)
{
	const struct heap *heap = mw_map_pointer(&blocks->heaps[metric], mw_process_key(part, pid));

	if (heap && (heap->flags & MW_F_ESTIMATE))
		return MW_BLOCKS_STALE;
	if (!heap || heap->inherited || heap->has_unknown_free)
		return MW_BLOCKS_SOME;
	MW_MAP_FOREACH (slot, &heap->threads)
		if (((const struct thread *)slot->pointer)->resizing)
			return MW_BLOCKS_SOME;
	return MW_BLOCKS_ALL;
}
