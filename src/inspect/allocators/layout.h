/* What an allocator's own structures say of its heap. */
#ifndef MW_INSPECT_ALLOCATORS_LAYOUT_H
#define MW_INSPECT_ALLOCATORS_LAYOUT_H

#include "inspect/dump/dump.h"
#include "inspect/progress.h"

struct mw_arena_figures {
	uint64_t in_use_bytes, count; /* Usable sizes. What a thread's cache holds is free. */
	uint64_t free_bytes, free_resident_bytes;
	uint64_t trimmable_bytes; /* What malloc_trim, or the allocator's like, would give back. */
};

/* A live block that keeps free pages from going back to the kernel. */
struct mw_pin {
	uint64_t addr;
	uint64_t pinned_bytes; /* Each free and resident byte counts under one pin at most. */
};

struct mw_heap_layout {
	const char *allocator; /* "glibc", "jemalloc", "tcmalloc", "mimalloc", "musl"; or NULL. */
	bool is_walked;        /* If not, only the name is known. */
	bool is_partial;       /* Some of it was corrupt or missing, and a warning has said what. */
	const char *beside; /* Another that is linked in, used or not, and not walked; or NULL. */
	MW_VEC(struct mw_arena_figures) arenas;
	struct mw_arena_figures mapped; /* Blocks that have a mapping of their own. */
	uint64_t cached_bytes;          /* The part of free_bytes that is in threads' caches. */
	uint64_t top_bytes; /* The part of free_resident_bytes that is at the ends of the arenas. */
	MW_VEC(struct mw_pin) pins; /* Rising. A block is there once at most. */
	/* Its heaps, free chunks included, and its own state. No root lies in them. Rising. */
	mw_ranges own;
};

/* Hears of each block in use, in rising order of address. size_bytes is its usable size. */
typedef void mw_layout_visitor(void *context, uint64_t addr, uint64_t size_bytes);

/* visit may be NULL. False if it was interrupted. Release the layout either way. */
bool mw_heap_layout_read(const struct mw_dump *dump, const struct mw_feed *feed,
			 struct mw_progress *progress, mw_layout_visitor *visit, void *context,
			 struct mw_heap_layout *layout);

/* The same, quicker: `own` may lack the blocks with mappings of their own, which have no slack. */
bool mw_heap_layout_read_slack(const struct mw_dump *dump, struct mw_progress *progress,
			       struct mw_heap_layout *layout);

/* The sum of its arenas and its mapped blocks. */
struct mw_arena_figures mw_heap_layout_total(const struct mw_heap_layout *layout);
void mw_heap_layout_release(struct mw_heap_layout *layout);

#endif
