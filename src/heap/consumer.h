/* The tracer's end of one running agent: reads its records, and answers its questions. */
#ifndef MW_HEAP_CONSUMER_H
#define MW_HEAP_CONSUMER_H

#include "heap/allocators.h"
#include "heap/custom/record.h"
#include "heap/python.h"
#include "heap/rings.h"

struct mw_consumer;

/* The injection has its shared memory for as long as this lives. custom may be NULL. */
struct mw_consumer *mw_consumer_new(struct mw_injection *injection, struct mw_heap_python *python,
				    struct mw_custom *custom);
void mw_consumer_free(struct mw_consumer *consumer);

/* At the end of a forked child, and at the start of one: see mw_rules_save. */
void mw_consumer_save_rules(struct mw_consumer *child, struct mw_consumer *parent);
void mw_consumer_restore_rules(struct mw_consumer *child, struct mw_consumer *parent);

struct mw_drained mw_consumer_drain(struct mw_consumer *consumer, enum mw_drain_extent extent);

/* From now on, calls of the malloc family are dropped. */
void mw_consumer_mute_heap(struct mw_consumer *consumer);

/* A new thread is stopped, and has not run. */
void mw_consumer_thread(struct mw_consumer *consumer, pid_t tid, bool alive);

/* The code in a range has gone, or is new. */
void mw_consumer_forget_code(struct mw_consumer *consumer, uint64_t addr, uint64_t len_bytes);

/* As the observer's hook of that name. */
void mw_consumer_pass_brk(struct mw_consumer *consumer, struct mw_brk_sink *sink);

#endif
