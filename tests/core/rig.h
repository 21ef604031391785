/* A core behind its pairing stage, and short ways to feed it hand-built events. */
#ifndef MW_TESTS_CORE_RIG_H
#define MW_TESTS_CORE_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/blocks.h"
#include "core/core.h"
#include "util/alloc.h"

#define PAGE INT64_C(16384)
#define MIB (INT64_C(1) << 20)
#define RW (MW_F_READ | MW_F_WRITE)

/* Stacks that every rig has. */
enum {
	STACK_A = 1,
	STACK_B,
	STACK_C,
	STACK_D,
	STACK_COUNT = STACK_D
};

struct rig {
	struct mw_stacks *stacks;
	struct mw_core *core;
	struct mw_blocks *blocks;
	struct mw_snapshot *snapshot; /* The last that `look` took. */
	uint64_t time_ns;
};

struct rig_options {
	struct mw_core_options core;
	struct mw_blocks_options blocks;
	enum mw_source_kind source;
};

/* A run that has begun, and measures every metric. */
struct rig *rig_new(struct rig_options options);
void rig_free(struct rig *rig);
MW_DEFINE_DROP(rig)
#define RIG(...) MW_SCOPED(rig) rig = rig_new((struct rig_options){ __VA_ARGS__ })

/* Stamps the event with the rig's time. */
void put_event(struct rig *rig, struct mw_event event);
#define PUT(rig, ...) put_event(rig, (struct mw_event){ __VA_ARGS__ })

/* Ranges are in pages. */
void map(struct rig *rig, int32_t pid, mw_stack_id stack, uint64_t first, uint64_t count,
	 uint32_t flags);
void unmap(struct rig *rig, int32_t pid, uint64_t first, uint64_t count);
void spawn(struct rig *rig, int32_t pid, int32_t parent, uint32_t flags);
void allocate(struct rig *rig, int32_t pid, mw_stack_id stack, uint64_t addr, uint64_t size_bytes);
void deallocate(struct rig *rig, int32_t pid, uint64_t addr);

/* Takes a snapshot, and checks that its sites add up to its totals. */
const struct mw_snapshot *look(struct rig *rig);

/* Of the last snapshot. */
int64_t held(const struct rig *rig, enum mw_metric metric, mw_stack_id stack, enum mw_moment at);
uint64_t warned(const struct rig *rig, const char *kind);

uint64_t random_below(uint64_t *seed, uint64_t bound);

#endif
