/*
 * Reading an agent's rings, in the one order of agent/shared.h. Whatever the shared memory holds,
 * and however it changes meanwhile, a drain stays in bounds and ends.
 */
#ifndef MW_HEAP_RINGS_H
#define MW_HEAP_RINGS_H

#include "heap/calls.h"
#include "heap/older.h"
#include "trace/observer.h"
#include "unwind/merge.h"

struct mw_custom_space;

/* A stack that the agent could not unwind. */
struct mw_unwind_request {
	uint64_t pc, sp, fp;
	uint64_t stuck_pc; /* The return address for which it had no rule. */
	const void *copy;  /* From sp on. If it is empty, the thread is waiting. */
	size_t copy_bytes;
	struct mw_script_calls calls;
	bool is_outer; /* It starts at a script's frame: the agent has those within. */
};

/* What the records mean. Its owner embeds it. Every argument is the target's, and unchecked. */
struct mw_ring_reader {
	int32_t (*thread)(struct mw_ring_reader *reader, uint64_t key);
	mw_stack_id (*intern)(struct mw_ring_reader *reader, const uint64_t *returns, size_t count);
	mw_stack_id (*unwind)(struct mw_ring_reader *reader, int32_t tid,
			      const struct mw_unwind_request *request);
	/* Whether a free from there may repeat one of the program's. */
	bool (*frees_again)(struct mw_ring_reader *reader, uint64_t pc);
	struct mw_custom_space *space; /* NULL without custom functions. */
	struct mw_calls *heap;
	struct mw_older_blocks *older; /* NULL unless blocks are measured. */
	struct mw_brk_sink *brk;       /* NULL unless such calls may pass. */

	/* For Python. Without these, its records are bad ones. */
	void (*python_started)(struct mw_ring_reader *reader);
	mw_frame_id (*name_call)(struct mw_ring_reader *reader, const struct mw_symbol *call);
	mw_stack_id (*merge)(struct mw_ring_reader *reader, const uint64_t *returns, size_t count,
			     struct mw_script_calls calls);
};

struct mw_drained {
	bool any;       /* There were records. */
	bool high_rate; /* A ring would have filled had we slept a few times longer. */
	bool copied;    /* A thread sent its stack, and goes on doing so until it has the rule. */
	bool filling;   /* A ring was filling up. */
	bool waited;    /* A thread was waiting for us. */
	bool was_quiet; /* Writers were given no room. */
	bool corrupt;   /* For good: nothing more is read. */
};

struct mw_rings;

struct mw_rings *mw_rings_new(struct mw_shared_memory *shared, struct mw_ring_reader *reader);
void mw_rings_free(struct mw_rings *rings);

enum mw_drain_extent {
	MW_DRAIN_ALL,  /* That had been published when it began. */
	MW_DRAIN_SOME, /* The oldest of that. If any is left, `filling` asks for another drain. */
	/* After these two, writers get no room until a drain of another kind. */
	MW_DRAIN_QUIETLY, /* All. */
	MW_DRAIN_AHEAD,   /* So little that a stop hardly waits. */
};

/* Delivers records as events of pid. */
struct mw_drained mw_rings_drain(struct mw_rings *rings, int32_t pid, enum mw_drain_extent extent);

/* Code has come or gone, so addresses no longer mean what they did. */
void mw_rings_forget_callers(struct mw_rings *rings);
void mw_rings_forget_stacks(struct mw_rings *rings);

/* Holds the Python frames that later records may refer to. */
void mw_rings_hold_calls(const struct mw_rings *rings, struct mw_stacks *stacks,
			 struct mw_frame_holds *holds);

/* The last thread with this key has ended, and was drained: others may have its entry and ring. */
void mw_rings_retire(struct mw_rings *rings, uint64_t key);

#endif
