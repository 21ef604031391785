#include "unwind/merge.h"

#include "unwind/state.h"

static bool has_calls(const struct mw_image_runtime *loaded)
{
	return loaded->state && loaded->runtime->calls;
}

struct mw_script_calls mw_merge_read_calls(struct mw_image *image, struct mw_memory memory,
					   uint64_t thread_pointer)
{
	struct mw_modules *modules = image->modules;
	size_t count = 0;

	MW_VEC_RESERVE(&modules->calls, modules->depth);
	/* A program with an interpreter of its own may also load the library, which stays idle. */
	for (size_t i = 0; i < image->runtimes.count && !count; i++) {
		const struct mw_image_runtime *loaded = &image->runtimes.items[i];

		if (has_calls(loaded))
			count = loaded->runtime->calls(loaded->state, memory, thread_pointer,
						       modules->calls.items, modules->depth);
	}
	return (struct mw_script_calls){ modules->calls.items, count };
}

static bool runs_one_call(const struct mw_image *image, uint64_t pc)
{
	for (size_t i = 0; i < image->runtimes.count; i++) {
		const struct mw_image_runtime *loaded = &image->runtimes.items[i];

		if (has_calls(loaded) && loaded->runtime->runs_scripts_at(loaded->state, pc))
			return true;
	}
	return false;
}

/* How many of the calls the native frame at `place` runs. Another place follows it. */
static size_t count_run_by(const struct mw_image *image, const struct mw_frame_place *place,
			   struct mw_script_calls calls)
{
	size_t count = 0;

	if (calls.count && !calls.items[0].anchor)
		return runs_one_call(image, place->pc);
	while (count < calls.count && place[0].sp <= calls.items[count].anchor &&
	       calls.items[count].anchor < place[1].sp)
		count++;
	return count;
}

static void take_calls(struct mw_modules *modules, struct mw_script_calls *calls, size_t count)
{
	for (; count; count--, calls->count--)
		MW_VEC_PUSH(&modules->merged, calls->items++->frame);
}

mw_stack_id mw_merge(struct mw_image *image, size_t native_count, struct mw_script_calls calls)
{
	struct mw_modules *modules = image->modules;

	calls.count = MW_MIN(calls.count, modules->depth);
	modules->merged.count = 0;
	for (size_t i = 0; i < native_count; i++) {
		if (i + 1 < native_count)
			take_calls(modules, &calls,
				   count_run_by(image, &modules->places.items[i], calls));
		MW_VEC_PUSH(&modules->merged, modules->frames[i]);
	}
	take_calls(modules, &calls, calls.count);
	return mw_stacks_add(modules->feed->stacks,
			     &(struct mw_stack){ .frames = modules->merged.items,
						 .depth = (uint32_t)modules->merged.count });
}
