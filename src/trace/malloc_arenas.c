/*
 * A shared libc's own call is known by its stack, with or without symbols. In a static program,
 * only the header that malloc writes afterwards tells a heap from a reservation of the same shape.
 */
#include "trace/malloc_arenas.h"

#include <string.h>
#include <sys/mman.h>

#include "target/memory.h"
#include "target/pages.h"
#include "trace/state.h"
#include "util/text.h"

/* With 64-bit addresses, a heap has this size and alignment. */
#define HEAP_BYTES (UINT64_C(64) << 20)
/* mmap, the function that opens a heap, and the one that needs it. */
#define LIBC_FRAMES 3
#define MAX_CHECKS 64

/* How glibc's heap_info begins. It has 32 bytes, and from glibc 2.35 on 48. */
struct heap_header {
	uint64_t arena, previous, size_bytes, writable_bytes;
};

static bool is_in_libc(const struct mw_stacks *stacks, mw_frame_id frame)
{
	const char *path = mw_stacks_string(stacks, mw_stacks_frame(stacks, frame)->module);

	return path && (mw_text_starts(mw_text_basename(path), "libc.so.6") ||
			mw_text_starts(mw_text_basename(path), "libc-2."));
}

static bool is_known_caller(const struct mw_malloc_arenas *arenas, const struct mw_stack *stack)
{
	for (unsigned i = 0; stack->depth > 1 && i < arenas->caller_count; i++)
		if (arenas->callers[i] == stack->frames[1])
			return true;
	return false;
}

mw_stack_id mw_malloc_arenas_attribute(const struct mw_tracer *tracer,
				       const struct mw_traced_space *space,
				       const struct mw_call *call, mw_stack_id stack)
{
	const struct mw_stacks *stacks = tracer->setup.feed->stacks;

	if (!stack || (uint32_t)call->arg[2] != PROT_NONE ||
	    (uint32_t)call->arg[3] != (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE))
		return stack;

	const struct mw_stack *calls = mw_stacks_get(stacks, stack);
	uint32_t in_libc = 0;

	while (in_libc < MW_MIN(calls->depth, LIBC_FRAMES) &&
	       is_in_libc(stacks, calls->frames[in_libc]))
		in_libc++;
	return in_libc == LIBC_FRAMES || is_known_caller(&space->mappings.arenas, calls)
		       ? mw_tracer_label(tracer, MW_LABEL_MALLOC_ARENAS)
		       : stack;
}

static bool find_region(const struct mw_tracer *tracer, const struct mw_traced_space *space,
			uint64_t addr, struct mw_region *region)
{
	return mw_core_region(tracer->setup.feed->core, space->target.pid, addr, region) &&
	       region->start <= addr;
}

/* A writable part and a reserved one, either of which may be missing, from one traced call. */
static bool has_heap_shape(const struct mw_tracer *tracer, const struct mw_traced_space *space,
			   uint64_t heap, struct mw_region parts[2])
{
	if (!find_region(tracer, space, heap, &parts[0]) || parts[0].start != heap ||
	    parts[0].detail || parts[0].flags & ~(uint32_t)(MW_F_READ | MW_F_WRITE) ||
	    mw_stacks_label(tracer->setup.feed->stacks, parts[0].stack))
		return false;
	parts[1] = (struct mw_region){ 0 };
	return parts[0].end == heap + HEAP_BYTES ||
	       (find_region(tracer, space, parts[0].end, &parts[1]) && !parts[1].flags &&
		parts[1].stack == parts[0].stack && parts[1].end == heap + HEAP_BYTES);
}

void mw_malloc_arenas_note_writable(const struct mw_tracer *tracer, struct mw_traced_space *space,
				    uint64_t addr)
{
	struct mw_malloc_arenas *arenas = &space->mappings.arenas;
	uint64_t heap = addr - addr % HEAP_BYTES;
	struct mw_region parts[2];

	if (arenas->candidate_count == MW_ARENA_CANDIDATES ||
	    !has_heap_shape(tracer, space, heap, parts))
		return;
	for (unsigned i = 0; i < arenas->candidate_count; i++)
		if (arenas->candidates[i].addr == heap)
			return;
	arenas->candidates[arenas->candidate_count++] =
		(struct mw_arena_candidate){ heap, MAX_CHECKS };
}

static void note_resident(void *context, uint64_t start, uint64_t end)
{
	*(bool *)context = end > start;
}

/* Reading a page that is not there would make it, or wait for the program's userfaultfd. */
static bool has_heap_header(const struct mw_tracer *tracer, pid_t tid, uint64_t heap)
{
	MW_SCOPED(mw_pages) pages = mw_pages_open(tid);
	struct heap_header header;
	bool resident = false;

	if (pages)
		mw_pages_scan(pages, heap, heap + tracer->page_bytes, note_resident, &resident);
	if (!resident || !mw_memory_read(mw_memory_of(tid), heap, &header, sizeof(header)))
		return false;

	/* An arena follows the header of its first heap. */
	uint64_t header_bytes = header.arena % HEAP_BYTES;

	return (header_bytes == 32 || header_bytes == 48) &&
	       (header.previous ? header.previous % HEAP_BYTES == 0
				: header.arena == heap + header_bytes) &&
	       header.size_bytes && header.size_bytes <= header.writable_bytes &&
	       header.writable_bytes <= HEAP_BYTES &&
	       header.writable_bytes % tracer->page_bytes == 0;
}

/* The parts are restated, which is no call and adds to no total. */
static void move_to_label(const struct mw_tracer *tracer, struct mw_traced_space *space,
			  const struct mw_region parts[2])
{
	struct mw_malloc_arenas *arenas = &space->mappings.arenas;
	const struct mw_stack *stack = mw_stacks_get(tracer->setup.feed->stacks, parts[0].stack);

	if (stack->depth > 1 && arenas->caller_count < MW_ARENA_CALLERS &&
	    !is_known_caller(arenas, stack))
		arenas->callers[arenas->caller_count++] = stack->frames[1];
	MW_SEND(tracer, .kind = MW_EV_UNMAP, .flags = MW_F_MORE, .pid = space->target.pid,
		.range = { .addr = parts[0].start, .len_bytes = HEAP_BYTES });
	for (size_t i = 0; i < 2 && parts[i].end; i++)
		MW_SEND(tracer, .kind = MW_EV_MAP, .pid = space->target.pid,
			.flags = parts[i].flags | MW_F_CHECKPOINT | MW_F_MORE,
			.stack = mw_tracer_label(tracer, MW_LABEL_MALLOC_ARENAS),
			.region = { .addr = parts[i].start,
				    .len_bytes = parts[i].end - parts[i].start,
				    .resident_bytes = parts[i].resident_bytes,
				    .call_bytes = HEAP_BYTES,
				    .call_number = 0 });
	MW_SEND(tracer, .kind = MW_EV_TICK);
}

void mw_malloc_arenas_check(const struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_malloc_arenas *arenas = &space->mappings.arenas;

	for (unsigned i = arenas->candidate_count; i--;) {
		struct mw_arena_candidate *candidate = &arenas->candidates[i];
		struct mw_region parts[2];

		if (has_heap_shape(tracer, space, candidate->addr, parts)) {
			if (has_heap_header(tracer, space->target.tid, candidate->addr))
				move_to_label(tracer, space, parts);
			else if (--candidate->checks_left)
				continue;
		}
		*candidate = arenas->candidates[--arenas->candidate_count];
	}
}
