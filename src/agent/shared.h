/*
 * The memory that the agent and the tracer share. Freestanding: both include it.
 *
 * It starts as zeros, and the tracer may zero it again at any instant once it has left, so it holds
 * no pointers and zero is harmless in every field. The tracer believes nothing that it reads here.
 *
 * The tracer maps all of it. The target starts with MW_FIRST_BYTES, and the agent extends that
 * mapping in place when it needs what lies further on: see agent/growth.c.
 *
 * Each thread logs into a ring of its own, which has one writer, so a thread that is descheduled or
 * killed inside the agent holds up nobody. One order holds across the rings all the same:
 *
 * 1. A release is published before the allocator is called and an allocation after it returns. So
 *    if two records concern one block, or the program orders them by any means, the publication of
 *    the first happens before the writer of the second starts on it.
 * 2. Before each record a writer loads `sequence`. Unless that is the sequence number it took last,
 *    it takes the next one and logs that. By coherence of that one word, the second of two ordered
 *    records of different rings has the higher number. A thread that runs alone takes no new
 *    numbers, and so needs no atomic operation.
 * 3. The reader takes a number itself, then loads every head, and merges the records of lower
 *    numbers in their order. If it sees the second record, then that writer loaded `sequence`
 * before the reader changed it, and the first record's head had been stored before that. Both
 * x86_64 and aarch64 make a store visible to all other processors at once, so the reader, whose
 * loads follow its change, sees the first record too.
 * 4. A head is stored with release and loaded with acquire, which covers the words below it; a tail
 *    likewise, which keeps the writer off words that are still being read.
 *
 * tests/heap/order.pml checks this with store buffers.
 */
#ifndef MW_AGENT_SHARED_H
#define MW_AGENT_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtimes/check.h"
#include "runtimes/python/chain.h"

#define MW_LOAD(object, order) __atomic_load_n(&(object), __ATOMIC_##order)
#define MW_STORE(object, value, order) __atomic_store_n(&(object), (value), __ATOMIC_##order)
#define MW_OWN_LINE __attribute__((aligned(64)))
#define MW_SPREAD UINT64_C(0x9e3779b97f4a7c15)

enum {
	MW_RINGS = 256,
	MW_WIDE_RINGS = 12,  /* The first threads to allocate tend to be the busy ones. */
	MW_SPARE_RINGS = 8,  /* The last: lent for one call to a thread that has none to use. */
	MW_FIRST_SPARES = 2, /* Those that are mapped from the start. */
	MW_OWN_RINGS = MW_RINGS - MW_SPARE_RINGS,
	MW_WIDE_RING_WORDS = 1 << 17,
	MW_NARROW_RING_WORDS = 1 << 12,
	MW_THREAD_BITS = 12,
	MW_MORE_THREAD_BITS = 14,
	MW_FIRST_THREAD_TRIES = 16, /* The others are in the second table. */
	MW_THREAD_TRIES = MW_FIRST_THREAD_TRIES + 64,
	MW_RULE_BITS = 16,
	MW_MARK_BITS = 16,
	MW_SENT_BITS = 12,
	MW_STACK_CACHE_BITS = 10,
	MW_STACK_CACHE_CHECKS = 1 << 14,
	MW_WALK_FRAMES = 272, /* The most that the agent unwinds itself. */
	MW_KEPT_FRAMES = 352,
	MW_RECORD_WORDS = 2,
	MW_REQUEST_WORDS = 3,
	MW_COPY_SHARE = 8, /* A copy of the stack takes no more than this part of a ring. */
	MW_MAX_WORDS = 16, /* More than those, in an MW_RECORD_CUSTOM. */
	MW_CALL_BITS = 11,
	MW_PYTHON_FRAMES = 256,
	MW_PYTHON_PAGES = 1024,
	MW_OUTER_NODES = 1 << 14,
	MW_OUTER_CHECKS = 1 << 17,
	MW_OUTER_TRIES = 32,
};

/* Records */

/* A record is a value, a tag, and perhaps more words, padded to an even number. */
enum mw_record_kind {
	MW_RECORD_NONE,
	MW_RECORD_SEQUENCE, /* value: the thread pointer; rest: the sequence number. */
	MW_RECORD_ALLOC,    /* value: the block; op, slot; high: the size. */
	MW_RECORD_FREE,     /* value: the block; op; rest: the return address. */
	/* value: the block; op, slot; high: whether it failed (then value is the old block); size.
	 */
	MW_RECORD_ODD_ALLOC,
	/* op: an enum mw_stack_part. */
	MW_RECORD_STACK,
	/*
	 * Fills MW_SLOT_REQUESTED. value: a return address; then sp, fp, the return address whose
	 * rule was wanted, and `high` words of the stack from sp on. With none, the thread waits.
	 * op: an enum mw_request_kind.
	 */
	MW_RECORD_REQUEST,
	MW_RECORD_CUSTOM, /* op: an enum mw_custom_form. */
};

/* The two processors pass every word of a ring between them, so the commonest records are brief. */
enum mw_custom_form {
	/* value: the return address; slot, or MW_SLOT_CALLER; high: a count; that many words. */
	MW_CUSTOM_WHOLE,
	MW_CUSTOM_WHOLE_RELEASE, /* The same, and brief releases have its return address. */
	MW_CUSTOM_BRIEF_RELEASE, /* value: the block; rest: the hook's id, and above it the number.
				  */
	MW_CUSTOM_BRIEF_ALLOC,   /* value: the block; slot; high: the id, and above it the size. */
};

#define MW_BRIEF_ID_BITS 12

enum mw_request_kind {
	MW_REQUEST_NATIVE,
	MW_REQUEST_MERGED, /* The ring's chain is the thread's. */
	MW_REQUEST_OUTER,  /* From a script's frame. The answer also goes to the ring's outer_stack.
			    */
};

enum mw_stack_part {
	/* Fills a slot. value: a hash; high: counts of frames kept and new; those, outermost first.
	 */
	MW_STACK_NATIVE,
	MW_STACK_MERGED, /* The same, with the ring's chain merged in. */
	/*
	 * Fills a slot for calls. value: the line and the texts' widths; high: the lengths of the
	 * name and the file; those, each padded to words.
	 */
	MW_STACK_CALL,
	/* The ring's Python frames. high: counts as above; for each, a place and a call's slot. */
	MW_STACK_CHAIN,
	MW_STACK_PYTHON_STARTED, /* The thread waits. */
};

enum {
	MW_CALL_NAME_WIDTH_SHIFT = 32,
	MW_CALL_FILE_WIDTH_SHIFT = 40,
	MW_LINK_PLACE_SHIFT = 16,
};

/* What an MW_RECORD_FREE may have in place of an enum mw_op. */
enum {
	/* After an attach. Two words follow the first two: the usable size, and the one named. */
	MW_OP_SIZED_ALLOC = 26, /* The size that was asked for. It is logged as well, or sampled. */
	MW_OP_SIZED_RESTORE,    /* None: a realloc of the block has failed. */
	MW_OP_SIZED_FREE,       /* The op of the free that this stands for. */
	MW_OP_OBJECT_FREE,      /* These two may be of an object from before the hooks. */
	MW_OP_OBJECT_RESIZE,
	MW_OP_REALLOC_TO_ZERO, /* A realloc to no bytes, whose release stands alone. */
};

/* What an MW_RECORD_ALLOC may have in its place. value: the new break; high: whether it is done. */
#define MW_OP_RAISED_BREAK 31

/* A ring's slots cache the stacks that were sent recently, so that a repeat is only an index. */
enum {
	MW_SLOT_REQUESTED = 1 << MW_SENT_BITS,
	MW_SLOT_CALLER,
};

enum {
	MW_TAG_OP_SHIFT = 3,
	MW_TAG_REST_SHIFT = 8, /* Either `rest`, or `slot` and `high`. */
	MW_TAG_HIGH_SHIFT = 24,
	MW_TAG_KEPT_SHIFT = 16, /* Within `high`. */
};

static inline uint64_t mw_tag(unsigned kind, unsigned op, uint64_t rest)
{
	return kind | op << MW_TAG_OP_SHIFT | rest << MW_TAG_REST_SHIFT;
}

static inline uint64_t mw_tag_with_slot(unsigned kind, unsigned op, unsigned slot, uint64_t high)
{
	return mw_tag(kind, op, slot) | high << MW_TAG_HIGH_SHIFT;
}

static inline uint64_t mw_even(uint64_t count)
{
	return count + (count & 1);
}

static inline uint32_t mw_words_of(uint32_t len_bytes)
{
	return (len_bytes + 7) / 8;
}

/* Unwind rules */

/* A struct mw_rule in one word. Zero is none. */
enum {
	MW_PACKED_VALID = 1,
	MW_PACKED_FROM_FP = 2,
	MW_PACKED_END = 4,
	MW_PACKED_TRACER_ONLY = 8, /* Only the tracer can unwind this frame. */
	MW_PACKED_GUESSED = 16,
	MW_PACKED_REALIGNED = 32, /* The CFA is saved at that offset, and the caller's fp at fp. */
	MW_PACKED_SCRIPT = 64,    /* Only with MW_PACKED_TRACER_ONLY, which has no offsets. */
	MW_PACKED_CFA_SHIFT = 6,
	MW_PACKED_RA_SHIFT = 32,
	MW_PACKED_FP_SHIFT = 48,
};

/* check is the return address XOR the rule, so that a torn entry matches nothing. */
struct mw_rule_entry {
	uint64_t check, rule;
};

/* Each page that is touched costs two faults, so a few rules are kept to the table's start. */
static inline uint32_t mw_rule_home(uint64_t pc, uint32_t shift)
{
	return (uint32_t)(pc * MW_SPREAD >> (64 - MW_RULE_BITS)) >> shift % 32;
}

/* Threads */

#define MW_THREAD_GONE 1 /* In `key`: the entry may be used again, but ends no search. */
#define MW_THREAD_BARE 2 /* The key of a thread that has no thread pointer. */
#define MW_NO_RING 1     /* In `ring_at`: all were taken. */

enum mw_stream {
	MW_STREAM_HEAP,
	MW_STREAM_CUSTOM,
	MW_STREAM_COUNT
};

struct mw_agent_thread {
	uint64_t key;     /* Its thread pointer. */
	uint64_t guard;   /* Where on its stack the outermost allocator call is marked, or 0. */
	uint64_t random;  /* The sampler's state. */
	uint64_t ring_at; /* The offset of its own ring, or 0. */
	int64_t until_sample[MW_STREAM_COUNT];
	uint64_t custom[2]; /* For the hooks of custom functions. */
} MW_OWN_LINE;

static inline uint32_t mw_thread_home(uint64_t key, unsigned bits)
{
	return (uint32_t)(key * MW_SPREAD >> (64 - bits));
}

/* Thread rings */

/* A frame of the last stack. */
struct mw_kept_frame {
	uint64_t pc, sp, fp;
	uint64_t hash;   /* Of its pc and those outside it. */
	uint32_t checks; /* How many of the ring's checks cover the frames outside it. */
	bool needs_fp;   /* Those frames depend on fp. */
};

/* A word of the stack, and what it held. */
struct mw_check {
	uint64_t offset; /* From the last stack's stack_low, or a cached stack's sp. */
	uint64_t value;
};

/* A frame of the stack that is being unwound. */
struct mw_new_frame {
	uint64_t pc, sp, fp, rule;
};

/* The last stack that was unwound for a ring. The tracer never reads it. */
struct mw_last_stack {
	uint64_t stack_low, stack_high; /* Found to be readable. */
	uint64_t root;                  /* The highest outermost frame seen between them, or 0. */
	uint32_t generation;
	uint32_t count;      /* Of frames, outermost first. */
	uint32_t sent_count; /* How many of them the last MW_RECORD_STACK had. */
	uint32_t to_script; /* How many are fresh if a walk has stopped at a script's, with that. */
	bool cut;           /* The outermost of them has a caller. */
	struct mw_kept_frame frames[MW_KEPT_FRAMES];
	struct mw_check checks[3 * MW_KEPT_FRAMES];
	struct mw_new_frame fresh[MW_WALK_FRAMES];
	uint64_t sent[1 << MW_SENT_BITS]; /* The hash of each slot's stack. */
};

struct mw_cached_stack {
	uint64_t sp, pc, fp, hash;
	uint16_t first_check, checks;
	bool needs_fp;
};

/* Earlier stacks, for the wide rings: see agent/stack_cache.h. */
struct mw_stack_cache {
	uint32_t checks_used;
	struct mw_cached_stack entries[1 << MW_STACK_CACHE_BITS];
	struct mw_check checks[MW_STACK_CACHE_CHECKS];
};

struct mw_python_link {
	uint64_t key, place;
};

/* What agent/python.c keeps for a ring. The tracer never reads it. */
struct mw_python_memo {
	uint64_t pages[MW_PYTHON_PAGES];   /* Found to be readable. */
	uint64_t calls[1 << MW_CALL_BITS]; /* The key of each slot's call. */
	uint32_t unmappings;               /* The count when `pages` was last emptied. */
	uint32_t link_count;
	struct mw_python_link links[MW_PYTHON_FRAMES]; /* The last chain, outermost first. */
	struct mw_python_frame frames[MW_PYTHON_FRAMES];
};

/* Heads and tails count words, and wrap. */
struct mw_thread_ring {
	MW_OWN_LINE uint32_t head;
	MW_OWN_LINE uint32_t tail;
	uint32_t waiting; /* The writer sleeps on `tail`. */
	uint32_t outer_stack;
	MW_OWN_LINE uint64_t owner; /* A thread's key, or 0. */
	uint64_t busy;              /* The stack pointer of the call that is using it, or 0. */
	uint64_t sequence;
	uint32_t limit;      /* The head may go this far without a look at the tail. */
	uint32_t mask;       /* mw_ring_words - 1. */
	uint64_t release_pc; /* Of the last MW_CUSTOM_WHOLE_RELEASE, or 0. */
	struct mw_last_stack last;
	struct mw_python_memo python;
};

struct mw_narrow_ring {
	struct mw_thread_ring ring;
	uint64_t words[MW_NARROW_RING_WORDS];
};

struct mw_wide_ring {
	struct mw_thread_ring ring;
	uint64_t words[MW_WIDE_RING_WORDS];
	struct mw_stack_cache cache;
};

static inline uint32_t mw_ring_words(uint32_t index)
{
	return index < MW_WIDE_RINGS ? MW_WIDE_RING_WORDS : MW_NARROW_RING_WORDS;
}

static inline uint64_t *mw_words_of_ring(struct mw_thread_ring *ring)
{
	return (uint64_t *)(ring + 1);
}

/*
 * Outer stacks
 *
 * Only the tracer can unwind Java's and JavaScript's frames, or follow Go to another stack. It
 * notes here which words it read from the first such frame outwards, so that the agent can know
 * that part of a stack again.
 *
 * The nodes form a tree. A node's stack is the answer if all its checks hold. Where one fails, the
 * word that is there instead gives the key of another node, which has the checks from there on.
 * Nodes never change within an epoch.
 */

/* With a stack's id in the low half, it takes the place of the outermost return address. */
#define MW_OUTER_TAG (UINT64_C(0xffffffff) << 32)

struct mw_outer_node {
	uint64_t key; /* 0 in a free one. */
	uint32_t first_check, check_count;
	uint32_t stack;
};

struct mw_outer_table {
	uint32_t epoch;
	struct mw_outer_node nodes[MW_OUTER_NODES];
	struct mw_outer_check checks[MW_OUTER_CHECKS];
};

/* A root's key is of its frame's pc and stack pointer. */
static inline uint64_t mw_outer_key(uint64_t first, uint64_t second)
{
	uint64_t key = first * MW_SPREAD;

	key = ((key ^ key >> 32) + second) * MW_SPREAD;
	return (key ^ key >> 32) | 1;
}

/* The node with that key, or else a free one for it, or NULL. */
static inline struct mw_outer_node *mw_outer_find(struct mw_outer_table *table, uint64_t key)
{
	for (uint32_t tries = 0; tries < MW_OUTER_TRIES; tries++) {
		struct mw_outer_node *node = &table->nodes[((key >> 32) + tries) % MW_OUTER_NODES];
		const uint64_t found = MW_LOAD(node->key, RELAXED);

		if (found == key || !found)
			return node;
	}
	return NULL;
}

/* Python */

#define MW_GENERATION_PYTHON (UINT32_C(1) << 31) /* In `generation`: see mw_control.python. */

struct mw_python_control {
	struct mw_python python;
	uint64_t get_state; /* PyGILState_GetThisThreadState, while frames are wanted. */
	bool is_awaited;    /* It is mapped, and has yet to start. */

	/* The agent's own. */
	bool is_finalizing;
	uint32_t looks; /* For the start, by calls that were not sampled. */
};

/* Sampling */

#define MW_MARK_STUCK UINT8_MAX

enum {
	MW_MARK_SHIFT = 4,
	MW_MARK_AREA_SHIFT = 20,
	MW_MARK_AREA_SPREAD = 0x9e37,
};

/* Neighbouring blocks have neighbouring marks, which spares the cache. */
static inline uint32_t mw_mark_index(uint64_t addr)
{
	return (uint32_t)((addr >> MW_MARK_SHIFT) +
			  (addr >> MW_MARK_AREA_SHIFT) * MW_MARK_AREA_SPREAD) &
	       ((1 << MW_MARK_BITS) - 1);
}

/* A count that has overflowed stays as it is. It makes a bounded number of tries. */
static inline void mw_mark_add(uint8_t *marks, uint64_t addr, int change)
{
	uint8_t *mark = &marks[mw_mark_index(addr)];
	uint8_t count = MW_LOAD(*mark, RELAXED);

	for (unsigned tries = 0; tries < UINT8_MAX && count != MW_MARK_STUCK; tries++)
		if (__atomic_compare_exchange_n(mark, &count, (uint8_t)(count + change), false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return;
}

/* The whole */

struct mw_shared_memory {
	uint32_t tracer;     /* A robust futex: the kernel clears its id when the tracer dies. */
	uint32_t generation; /* Changes when code does: the stacks sent so far are stale. */
	uint32_t rule_shift; /* For mw_rule_home. */
	uint32_t rings_used; /* Of those that are not spare. */
	uint32_t spares_used;
	uint32_t unmappings; /* Counted in a process that has Python. */
	uint32_t must_wait; /* A copy of the stack is not enough to unwind it: scripts' frames move.
			     */
	uint64_t lost;      /* Calls that could not be logged. */
	uint64_t grower;    /* The key of the thread that is extending the mapping, or 0. */
	uint32_t mapped_bytes; /* In the target. */
	uint32_t growth_error; /* Why the mapping could not be extended, as errno has it; or 0. */
	uint32_t growth_turns; /* Counts those that have ended; other threads sleep on it. */
	uint32_t may_not_grow, may_not_ask_stack; /* A seccomp filter might forbid the syscalls. */
	uint32_t may_log_brk;
	MW_OWN_LINE uint64_t sequence;
	uint32_t window_words; /* If not 0, a writer waits when it is so far ahead of the tracer. */
	uint32_t draining;     /* The tracer needs no waking. */
	/* Counts of the live sampled blocks by mw_mark_index. The tracer counts them down. */
	MW_OWN_LINE uint8_t marks[1 << MW_MARK_BITS];
	struct mw_rule_entry rules[1 << MW_RULE_BITS]; /* Open addressing; the tracer writes. */
	struct mw_agent_thread threads[1 << MW_THREAD_BITS];
	uint32_t code_versions[1 << MW_CODE_VERSION_BITS]; /* Changed by a code object's death. */
	struct mw_narrow_ring first_spares[MW_FIRST_SPARES];
	/* From the second of these on, in the order in which programs come to need things. */
	struct mw_wide_ring wide[MW_WIDE_RINGS];
	struct mw_narrow_ring more_spares[MW_SPARE_RINGS - MW_FIRST_SPARES];
	struct mw_outer_table outer;
	struct mw_narrow_ring narrow[MW_OWN_RINGS - MW_WIDE_RINGS];
	struct mw_agent_thread more_threads[1 << MW_MORE_THREAD_BITS];
};

/* The mapping grows by multiples of this, which are whole pages of any size. */
#define MW_GROWTH_BYTES (256 << 10)
#define MW_TO_MAP(bytes) (((bytes) + MW_GROWTH_BYTES - 1) / MW_GROWTH_BYTES * MW_GROWTH_BYTES)
#define MW_FIRST_BYTES MW_TO_MAP(offsetof(struct mw_shared_memory, wide[1]))
#define MW_MOST_BYTES MW_TO_MAP(sizeof(struct mw_shared_memory))

static inline uint64_t mw_ring_offset(uint32_t index)
{
	const uint64_t narrow_bytes = sizeof(struct mw_narrow_ring);

	if (index < MW_WIDE_RINGS)
		return offsetof(struct mw_shared_memory, wide) +
		       index * sizeof(struct mw_wide_ring);
	if (index < MW_OWN_RINGS)
		return offsetof(struct mw_shared_memory, narrow) +
		       (index - MW_WIDE_RINGS) * narrow_bytes;
	index -= MW_OWN_RINGS;
	if (index < MW_FIRST_SPARES)
		return offsetof(struct mw_shared_memory, first_spares) + index * narrow_bytes;
	return offsetof(struct mw_shared_memory, more_spares) +
	       (index - MW_FIRST_SPARES) * narrow_bytes;
}

static inline struct mw_thread_ring *mw_ring_at(struct mw_shared_memory *shared, uint32_t index)
{
	return (struct mw_thread_ring *)((char *)shared + mw_ring_offset(index));
}

/* Where a thread may be found, at the first step and those that follow. */
static inline struct mw_agent_thread *mw_thread_entry(struct mw_shared_memory *shared, uint64_t key,
						      uint32_t step)
{
	const bool is_first = step < MW_FIRST_THREAD_TRIES;
	const unsigned bits = is_first ? MW_THREAD_BITS : MW_MORE_THREAD_BITS;

	return (is_first ? shared->threads : shared->more_threads) +
	       ((mw_thread_home(key, bits) + step) & ((1U << bits) - 1));
}

/* The agent's only variable. A fork zeroes it; the tracer writes it while no thread runs. */
struct mw_control {
	struct mw_shared_memory *shared; /* NULL: the agent is off. */
	uint64_t sample_bytes;           /* 0: every call. */
	/*
	 * After an attach, a block of Z usable bytes is measured with the chance Z over this; 0:
	 * none is. Its address decides, so that its allocation and its free agree.
	 */
	uint64_t sized_sample_bytes;
	uint64_t seed;
	uint32_t depth;
	bool has_tls;        /* Thread pointers are set up. */
	bool can_wake;       /* A call of munmap stops at the tracer, and so wakes it. */
	bool watches_guards; /* Some entries must learn of every call of malloc under them. */
	struct mw_python_control python; /* Written at any time. */
	/*
	 * One thread counts its sampled calls of malloc down here, where a stub finds the count
	 * fastest. It does so whatever its guard: gaps have no memory, so it is no bias that
	 * inner calls use some up. The key is 0 until a thread has a thread pointer and samples,
	 * and MW_THREAD_GONE if none may count here.
	 */
	uint64_t favoured_key;
	MW_OWN_LINE uint64_t favoured_until_sample;
};

/* Hooks */

/* Precedes each stub in the target. An entry of the agent is handed its address. */
struct mw_hook_site {
	uint64_t original; /* Behaves as the function did. */
	uint64_t entry;
	uint64_t data[]; /* The hook's own. */
};

#define MW_NO_ARGUMENT UINT8_MAX

/* The data of a hook on the malloc family. Arguments count from 0. */
struct mw_heap_hook {
	/* For operator new, the malloc or memalign to call; for mw_enter_preserving, the entry. */
	uint64_t substitute;
	uint8_t op; /* enum mw_op */
	uint8_t size, factor, pointer, alignment;
};

#define MW_HOOK_SIZED 0x80 /* In its `op`: the data is one of these. */

struct mw_sized_hook {
	struct mw_heap_hook hook;
	uint64_t usable_size;           /* The allocator's malloc_usable_size. */
	uint64_t late_addr, late_bytes; /* Code from whose calls that must not be called. */
};

/* The data of a hook in a table of Python's allocator. */
struct mw_object_hook {
	uint32_t op;            /* enum mw_op */
	uint32_t padding_bytes; /* What Python's debug allocator has added to the size. */
};

#endif
