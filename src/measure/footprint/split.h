/* The footprint of one address space, by kind. */
#ifndef MW_MEASURE_FOOTPRINT_SPLIT_H
#define MW_MEASURE_FOOTPRINT_SPLIT_H

#include "measure/footprint/family.h"
#include "measure/footprint/uses.h"

/* Up to either of these, growth since a walk is taken to be of the kind that was changing then. */
#define MW_SMALL_GROWTH_BYTES (UINT64_C(1) << 20)
#define MW_SMALL_GROWTH_DIVISOR 10

/* The sites. First comes each enum mw_use in base pages. */
enum mw_kind_index {
	MW_INDEX_HUGE = MW_USE_COUNT, /* And then each in huge pages. */
	MW_INDEX_COPIED = 2 * MW_USE_COUNT,
	MW_INDEX_UNEXPLAINED,
	MW_INDEX_SWAP,
	MW_INDEX_HUGETLB,
	MW_INDEX_PAGE_TABLES,
	MW_INDEX_MEMORY_FILES,
	MW_INDEX_COUNT
};

struct mw_kind_name {
	const char *label, *detail;
};

struct mw_kind_name mw_kind_name_of(enum mw_kind_index index);

/* Of resident anonymous pages, as a walk found them. */
struct mw_split {
	uint64_t kind_bytes[MW_INDEX_UNEXPLAINED];
	uint64_t bytes;
	size_t area_count;
	enum mw_kind_index changing; /* The kind that changed most since the walk before. */
	uint64_t with_break_bytes;   /* Growth since then that came as the break rose by as much. */
};

/* How much of what the areas share lies where the parent has pages too. */
uint64_t mw_areas_inheritable_bytes(const mw_areas *areas, const mw_areas *parent_areas);

/* parent_areas may be NULL. This settles the member's inherited_bytes, if those were unknown. */
void mw_split_renew(struct mw_split *split, struct mw_member *member, const mw_areas *areas,
		    const mw_areas *parent_areas);

/*
 * A peak keeps its first split. So of growth that no walk has placed a little is held back, and the
 * next walk makes a new peak. Where walks are dear it is enough to outlast small releases.
 */
uint64_t mw_split_held_back_bytes(const struct mw_split *split, uint64_t bytes);

/* So much more growth counts as small: it came with the break's rise, and malloc's was changing. */
uint64_t mw_split_expected_bytes(const struct mw_split *split);

/* Fills the kinds up to MW_INDEX_UNEXPLAINED for a total that has since become `bytes`. */
void mw_split_fit(const struct mw_split *split, uint64_t bytes,
		  uint64_t kind_bytes[MW_INDEX_COUNT]);

#endif
