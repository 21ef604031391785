/* An image of the test's own process, with a feed that counts warnings. */
#ifndef TESTS_STACK_RIG_H
#define TESTS_STACK_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/maps.h"
#include "unwind/code.h"
#include "unwind/walk.h"

#define RIG_DEPTH 8
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

struct rig {
	struct mw_sink sink;
	struct mw_feed feed;
	struct mw_modules *modules;
	struct mw_image *image;
	unsigned warnings;
	uint64_t seed;
};

static inline void rig_take(struct mw_sink *sink, const struct mw_event *event)
{
	((struct rig *)sink)->warnings += event->kind == MW_EV_WARNING;
}

static inline int rig_setup(void **state)
{
	struct rig *rig = mw_alloc(1, sizeof(*rig));

	rig->sink.take = rig_take;
	rig->feed = (struct mw_feed){ .sink = &rig->sink, .stacks = mw_stacks_new() };
	rig->modules = mw_modules_new(&rig->feed, RIG_DEPTH);
	rig->image = mw_image_new(rig->modules, getpid());
	*state = rig;
	return 0;
}

static inline int rig_teardown(void **state)
{
	struct rig *rig = *state;

	mw_image_free(rig->image);
	mw_modules_free(rig->modules);
	mw_stacks_free(rig->feed.stacks);
	free(rig);
	return 0;
}

static inline void rig_map_own_code(struct rig *rig)
{
	struct mw_maps maps = { 0 };

	assert_true(mw_proc_maps(getpid(), &maps));
	for (const struct mw_vma *at = maps.vmas.items; at < maps.vmas.items + maps.vmas.count;
	     at++) {
		const struct mw_code_range range = {
			.addr = at->start,
			.len_bytes = at->end - at->start,
			.file_offset = at->offset,
			.fd = -1,
			.path = *at->name ? at->name : NULL,
			.device = at->device,
			.inode = at->inode,
		};

		if (at->flags & MW_F_EXEC)
			mw_image_map(rig->image, getpid(), &range);
	}
	mw_proc_maps_release(&maps);
}

/* The frame of an instruction. */
static inline const struct mw_frame *rig_frame(struct rig *rig, uint64_t pc)
{
	const uint64_t returns[] = { pc + 1 };
	mw_stack_id stack = mw_image_intern(rig->image, returns, 1);

	return mw_stacks_frame(rig->feed.stacks, mw_stacks_get(rig->feed.stacks, stack)->frames[0]);
}

static inline const char *rig_name(struct rig *rig, uint64_t pc, bool quick)
{
	struct mw_symbol symbols[MW_MAX_INLINED];
	size_t count = mw_modules_resolve(rig->modules, rig_frame(rig, pc), quick, symbols);

	assert_in_range(count, 1, MW_MAX_INLINED);
	return symbols[count - 1].function;
}

#endif
