/*
 * Reading an agent's lanes, in the one order of agent/shared.h. Whatever the shared memory holds,
 * and however it changes meanwhile, a drain stays in bounds and ends.
 */
#ifndef MW_HEAP_RING_H
#define MW_HEAP_RING_H

#include "heap/calls.h"

/* A stack that the agent could not unwind. */
struct mw_ask {
	uint64_t pc, sp, fp;
	uint64_t stuck_pc; /* The return address for which it had no rule. */
	const void *copy;  /* From sp on. If it is empty, the thread is waiting. */
	size_t copy_bytes;
};

/* What the records mean. Its owner embeds it. Every argument is the target's, and unchecked. */
struct mw_ring_reader {
	int32_t (*thread)(struct mw_ring_reader *reader, uint64_t key);
	mw_stack_id (*intern)(struct mw_ring_reader *reader, const uint64_t *returns, size_t count);
	mw_stack_id (*unwind)(struct mw_ring_reader *reader, int32_t tid, const struct mw_ask *ask);
	/* Whether a free from there may repeat one of the program's. */
	bool (*frees_again)(struct mw_ring_reader *reader, uint64_t pc);
	/* As mw_named_record. */
	void (*named)(struct mw_ring_reader *reader, struct mw_event *event, const uint64_t *words,
		      uint32_t count);
	struct mw_calls *heap;
};

struct mw_drained {
	bool any;     /* There were records. */
	bool brisk;   /* A lane would have filled had we slept a few times longer. */
	bool many;    /* A lane was filling up. */
	bool waited;  /* A thread was waiting for us. */
	bool corrupt; /* For good: nothing more is read. */
};

struct mw_ring;

struct mw_ring *mw_ring_new(struct mw_shared *shared, struct mw_ring_reader *reader);
void mw_ring_free(struct mw_ring *ring);

/* Delivers all that had been published when it began, as events of pid. */
struct mw_drained mw_ring_drain(struct mw_ring *ring, int32_t pid);

/* Code has come or gone, so addresses no longer mean what they did. */
void mw_ring_forget_callers(struct mw_ring *ring);
void mw_ring_forget_stacks(struct mw_ring *ring);

/* The last thread with this key has ended, and was drained: others may have its place and lane. */
void mw_ring_retire(struct mw_ring *ring, uint64_t key);

#endif
