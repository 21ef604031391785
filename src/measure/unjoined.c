#include "measure/unjoined.h"

#include "core/core.h"
#include "target/proc.h"
#include "target/pthreads.h"

#define LARGEST_STACK_BYTES (UINT64_C(1) << 30)

void mw_unjoined_clear(struct mw_unjoined *unjoined)
{
	MW_MAP_FOREACH (slot, &unjoined->threads)
		free(slot->pointer);
	mw_map_clear(&unjoined->threads);
}

void mw_unjoined_add(struct mw_unjoined *unjoined, const struct mw_ended_thread *thread)
{
	struct mw_map_slot *slot = mw_map_put(&unjoined->threads, thread->tid_addr);
	void *replaced = slot->pointer;

	slot->pointer = mw_copy(thread, 1, sizeof(*thread));
	free(replaced);
}

void mw_unjoined_remove(struct mw_unjoined *unjoined, uint64_t tid_addr)
{
	free(mw_map_pointer(&unjoined->threads, tid_addr));
	mw_map_remove(&unjoined->threads, tid_addr);
}

void mw_unjoined_check(struct mw_unjoined *unjoined, const struct mw_target *target)
{
	MW_VEC(uint64_t) released = { 0 };

	MW_MAP_FOREACH (slot, &unjoined->threads) {
		const struct mw_ended_thread *thread = slot->pointer;

		if (!mw_pthread_is_unjoined(mw_memory_of(target->tid), slot->key, thread->tid))
			MW_VEC_PUSH(&released, slot->key);
	}
	for (size_t i = 0; i < released.count; i++)
		mw_unjoined_remove(unjoined, released.items[i]);
	MW_VEC_FREE(&released);
}

static bool is_guarded_stack(const struct mw_region *region, const struct mw_region *below)
{
	return region->flags == (MW_F_READ | MW_F_WRITE) && !below->flags &&
	       below->end == region->start && region->end - region->start <= LARGEST_STACK_BYTES;
}

void mw_unjoined_search(struct mw_unjoined *unjoined, const struct mw_feed *feed,
			const struct mw_target *target)
{
	bool inherited = !unjoined->searched && mw_proc_is_fork(target->pid);
	struct mw_region below = { 0 };

	unjoined->searched = true;
	for (struct mw_region region; mw_core_region(feed->core, target->pid, below.end, &region);
	     below = region) {
		if (!is_guarded_stack(&region, &below))
			continue;

		const struct mw_ended_thread thread = {
			.tid_addr = mw_pthread_find_unjoined(mw_memory_of(target->tid),
							     region.start, region.end),
			.starter = mw_stacks_label(feed->stacks, region.stack) ? 0 : region.stack,
			.ended_ns = feed->now_ns,
			.inherited = inherited,
		};

		if (thread.tid_addr && !mw_map_find(&unjoined->threads, thread.tid_addr))
			mw_unjoined_add(unjoined, &thread);
	}
}

bool mw_unjoined_stack_of(const struct mw_ended_thread *thread, const struct mw_feed *feed,
			  pid_t pid, struct mw_region *region)
{
	return mw_core_region(feed->core, pid, thread->tid_addr, region) &&
	       region->start <= thread->tid_addr && !(region->flags & MW_F_BRK) &&
	       region->end - thread->tid_addr <= MW_PTHREAD_TOP_BYTES;
}
