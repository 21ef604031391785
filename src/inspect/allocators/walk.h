/* What the walkers of all allocators share: ways to read a dump, and where their results go. */
#ifndef MW_INSPECT_ALLOCATORS_WALK_H
#define MW_INSPECT_ALLOCATORS_WALK_H

#include "inspect/allocators/layout.h"

struct mw_heap_walk {
	const struct mw_dump *dump;
	struct mw_progress *progress;
	mw_layout_visitor *visit; /* May be NULL. */
	void *context;
	struct mw_heap_layout *layout;
	bool for_slack; /* As mw_heap_layout_read_slack. */

	const char *path; /* Of the file that the allocator is in, unless that is glibc. */
	bool is_interrupted;
	char *damage; /* The first thing that was wrong, as a clause; or NULL. */
	uint64_t unwalked_bytes;
	struct mw_walk_line *lines;
};

void mw_walk_release(struct mw_heap_walk *walk);

/* False once the user wants no more. */
bool mw_walk_go_on(struct mw_heap_walk *walk, uint64_t done, uint64_t total);

/* Notes that the answer is partial, and how much of the heap it lacks, if that is known. */
void mw_walk_damage(struct mw_heap_walk *walk, uint64_t unwalked_bytes, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Reads through a cache, for following links. False outside private, writable mappings. */
bool mw_walk_peek(struct mw_heap_walk *walk, uint64_t addr, void *out, size_t len_bytes);

/* The same for one word, which is 0 if it cannot be read. */
uint64_t mw_walk_word(struct mw_heap_walk *walk, uint64_t addr);

/* The mapping that holds addr, or NULL. */
const struct mw_vma *mw_walk_vma(const struct mw_heap_walk *walk, uint64_t addr);

/* Whether mappings cover all of the range. */
bool mw_walk_is_mapped(const struct mw_heap_walk *walk, struct mw_range range);

/* The first address of the range that the dump lacks, or its end. */
uint64_t mw_walk_readable_end(const struct mw_heap_walk *walk, struct mw_range range);

bool mw_vma_is_private_data(const struct mw_vma *vma);

/* Whether it is what an allocator gets from the kernel: private, writable, and of no real file. */
bool mw_vma_may_be_heap(const struct mw_vma *vma);

/* How many bytes of the range lie in the runs, which rise. */
uint64_t mw_runs_overlap(const mw_ranges *runs, struct mw_range range);

/* Sorts items whose first member is a uint64_t, by that. */
void mw_sort_by_address(void *items, size_t count, size_t item_bytes);
#define MW_SORT_BY_ADDRESS(vec)                                                                    \
	mw_sort_by_address((vec)->items, (vec)->count, sizeof(*(vec)->items))

/* unit is a power of two. */
static inline uint64_t mw_align_down(uint64_t addr, uint64_t unit)
{
	return addr & ~(unit - 1);
}

static inline uint64_t mw_align_up(uint64_t addr, uint64_t unit)
{
	return mw_align_down(addr + unit - 1, unit);
}

#endif
