#include "measure/footprint/split.h"

#include <string.h>
#include <unistd.h>

#include "core/amount.h"
#include "core/memory_kinds.h"

#define MANY_AREAS 256 /* A walk then takes milliseconds. */
#define MOST_HELD_BACK_BYTES (UINT64_C(256) << 10)

static const struct mw_kind_name names[MW_INDEX_COUNT] = {
	[MW_USE_OTHER] = { .label = MW_KIND_OTHER },
	[MW_USE_MALLOC] = { .label = MW_KIND_MALLOC },
	[MW_USE_STACKS] = { .label = MW_KIND_THREAD_STACKS },
	[MW_USE_AGENT] = { .label = MW_LABEL_MEMWATCH },
	[MW_USE_GO] = { MW_KIND_RUNTIME_HEAP, MW_RUNTIME_GO },
	[MW_USE_JAVA] = { MW_KIND_RUNTIME_HEAP, MW_RUNTIME_JAVA },
	[MW_USE_V8] = { MW_KIND_RUNTIME_HEAP, MW_RUNTIME_V8 },
	[MW_USE_PYTHON] = { MW_KIND_RUNTIME_HEAP, MW_RUNTIME_PYTHON },
	[MW_INDEX_HUGE + MW_USE_OTHER] = { .label = MW_KIND_HUGE_PAGES },
	[MW_INDEX_HUGE + MW_USE_MALLOC] = { MW_KIND_HUGE_PAGES, MW_DETAIL_MALLOC },
	[MW_INDEX_HUGE + MW_USE_STACKS] = { MW_KIND_HUGE_PAGES, "thread stacks" },
	[MW_INDEX_HUGE + MW_USE_AGENT] = { MW_KIND_HUGE_PAGES, "memwatch" },
	[MW_INDEX_HUGE + MW_USE_GO] = { MW_KIND_HUGE_PAGES, MW_RUNTIME_GO },
	[MW_INDEX_HUGE + MW_USE_JAVA] = { MW_KIND_HUGE_PAGES, MW_RUNTIME_JAVA },
	[MW_INDEX_HUGE + MW_USE_V8] = { MW_KIND_HUGE_PAGES, MW_RUNTIME_V8 },
	[MW_INDEX_HUGE + MW_USE_PYTHON] = { MW_KIND_HUGE_PAGES, MW_RUNTIME_PYTHON },
	[MW_INDEX_COPIED] = { .label = MW_KIND_COPIED },
	[MW_INDEX_UNEXPLAINED] = { .label = MW_LABEL_UNEXPLAINED },
	[MW_INDEX_SWAP] = { .label = MW_KIND_SWAP },
	[MW_INDEX_HUGETLB] = { .label = MW_KIND_HUGETLB },
	[MW_INDEX_PAGE_TABLES] = { .label = MW_KIND_PAGE_TABLES },
	[MW_INDEX_MEMORY_FILES] = { .label = MW_KIND_MEMORY_FILES },
};

struct mw_kind_name mw_kind_name_of(enum mw_kind_index index)
{
	return names[index];
}

/* The most that the areas can have resident at the addresses of another. */
static uint64_t overlapping_bytes(const mw_areas *areas, const struct mw_area *other)
{
	uint64_t bytes = 0;

	for (size_t i = MW_FIRST_ABOVE(areas->items, areas->count, end, other->start);
	     i < areas->count && areas->items[i].start < other->end; i++) {
		const struct mw_area *area = &areas->items[i];
		uint64_t len_bytes =
			MW_MIN(area->end, other->end) - MW_MAX(area->start, other->start);

		bytes += MW_MIN(area->bytes, len_bytes);
	}
	return bytes;
}

static uint64_t inheritable_bytes(const struct mw_area *area, const mw_areas *parent_areas)
{
	uint64_t parent_bytes = parent_areas ? overlapping_bytes(parent_areas, area) : 0;

	return MW_MIN(area->shared_bytes, parent_bytes);
}

uint64_t mw_areas_inheritable_bytes(const mw_areas *areas, const mw_areas *parent_areas)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < areas->count; i++)
		bytes += inheritable_bytes(&areas->items[i], parent_areas);
	return bytes;
}

struct splitter {
	const struct mw_member *member;
	const mw_areas *parent_areas;
	uint64_t inheritable_bytes;
};

static uint64_t share_of(uint64_t bytes, uint64_t part, uint64_t whole)
{
	return whole ? mw_share(bytes, MW_MIN(part, whole), whole) : 0;
}

/* What older members count is first sought where the parent has pages. */
static uint64_t elsewhere_bytes(const struct splitter *splitter, const struct mw_area *area)
{
	const struct mw_member *member = splitter->member;
	uint64_t all_bytes = splitter->inheritable_bytes;
	uint64_t bytes = inheritable_bytes(area, splitter->parent_areas);

	return share_of(bytes, member->elsewhere_bytes, all_bytes) +
	       share_of(area->shared_bytes - bytes, mw_excess(member->elsewhere_bytes, all_bytes),
			mw_excess(member->shared_bytes, all_bytes));
}

/*
 * Pages that parent and child both have at one address, and do not share. Whichever of them wrote,
 * the second page is the child's. Each may also have mapped that address afresh, so if the fork was
 * not seen, the area must still share something.
 */
static uint64_t duplicate_bytes(const struct splitter *splitter, const struct mw_area *area)
{
	if (!splitter->parent_areas || area->use == MW_USE_AGENT ||
	    (splitter->member->inherited_bytes == MW_UNKNOWN_BYTES && !area->shared_bytes))
		return 0;

	uint64_t parent_bytes = overlapping_bytes(splitter->parent_areas, area);

	return mw_excess(MW_MIN(area->bytes, parent_bytes), elsewhere_bytes(splitter, area));
}

static void add_area(struct mw_split *split, const struct mw_area *area, uint64_t bytes)
{
	uint64_t huge_bytes = share_of(bytes, area->huge_bytes, area->bytes);

	split->kind_bytes[area->use] += bytes - huge_bytes;
	split->kind_bytes[MW_INDEX_HUGE + area->use] += huge_bytes;
}

static enum mw_kind_index most_changed(const struct mw_split *one, const struct mw_split *other)
{
	enum mw_kind_index found = other->changing;
	uint64_t most_bytes = 0;

	for (enum mw_kind_index i = 0; i < MW_INDEX_UNEXPLAINED; i++) {
		uint64_t bytes = mw_distance(one->kind_bytes[i], other->kind_bytes[i]);

		if (bytes > most_bytes) {
			most_bytes = bytes;
			found = i;
		}
	}
	return found;
}

void mw_split_renew(struct mw_split *split, struct mw_member *member, const mw_areas *areas,
		    const mw_areas *parent_areas)
{
	const struct splitter splitter = { member, parent_areas,
					   mw_areas_inheritable_bytes(areas, parent_areas) };
	struct mw_split fresh = { .area_count = areas->count };
	uint64_t all_duplicate_bytes = 0;

	for (size_t i = 0; i < areas->count; i++)
		all_duplicate_bytes += duplicate_bytes(&splitter, &areas->items[i]);

	/* No more can have been copied than was inherited and is no longer shared. */
	uint64_t unshared_bytes = mw_excess(member->inherited_bytes, member->elsewhere_bytes);
	uint64_t all_copied_bytes = MW_MIN(all_duplicate_bytes, unshared_bytes);
	uint64_t pool_bytes = member->parent ? 0 : member->family->pool_bytes;

	for (size_t i = 0; i < areas->count; i++) {
		const struct mw_area *area = &areas->items[i];
		uint64_t own_bytes = area->bytes - elsewhere_bytes(&splitter, area);
		uint64_t copied_bytes = share_of(duplicate_bytes(&splitter, area), all_copied_bytes,
						 all_duplicate_bytes);

		fresh.kind_bytes[MW_INDEX_COPIED] += copied_bytes;
		add_area(&fresh, area, own_bytes - copied_bytes);
		fresh.bytes += own_bytes;
	}
	/* The pool is other versions of pages that the oldest has. */
	fresh.kind_bytes[MW_INDEX_COPIED] += pool_bytes;
	fresh.bytes += pool_bytes;
	if (member->inherited_bytes == MW_UNKNOWN_BYTES && parent_areas)
		member->inherited_bytes = member->elsewhere_bytes + all_copied_bytes;
	fresh.changing = most_changed(&fresh, split);
	*split = fresh;
}

static void shrink(const struct mw_split *split, uint64_t bytes, uint64_t *kind_bytes)
{
	uint64_t excess_bytes = split->bytes - bytes;
	uint64_t first_bytes = MW_MIN(excess_bytes, kind_bytes[split->changing]);
	uint64_t old_bytes = split->bytes - first_bytes;

	kind_bytes[split->changing] -= first_bytes;
	for (size_t i = 0; i < MW_INDEX_UNEXPLAINED && old_bytes; i++) {
		uint64_t kept_bytes = mw_share(kind_bytes[i], bytes, old_bytes);

		old_bytes -= kind_bytes[i];
		bytes -= kept_bytes;
		kind_bytes[i] = kept_bytes;
	}
}

uint64_t mw_split_held_back_bytes(const struct mw_split *split, uint64_t bytes)
{
	if (mw_excess(bytes, split->bytes) <= MW_SMALL_GROWTH_BYTES)
		return 0;
	return split->area_count < MANY_AREAS ? (uint64_t)sysconf(_SC_PAGESIZE)
					      : MOST_HELD_BACK_BYTES;
}

uint64_t mw_split_expected_bytes(const struct mw_split *split)
{
	const enum mw_kind_index plain = (enum mw_kind_index)MW_USE_MALLOC;

	return split->changing == plain || split->changing == MW_INDEX_HUGE + plain
		       ? split->with_break_bytes
		       : 0;
}

void mw_split_fit(const struct mw_split *split, uint64_t bytes, uint64_t kind_bytes[MW_INDEX_COUNT])
{
	uint64_t growth_bytes = mw_excess(bytes, split->bytes);

	memcpy(kind_bytes, split->kind_bytes, sizeof(split->kind_bytes));
	kind_bytes[MW_INDEX_UNEXPLAINED] = 0;
	if (!growth_bytes) {
		shrink(split, bytes, kind_bytes);
		return;
	}

	bool small = mw_excess(growth_bytes, mw_split_expected_bytes(split)) <=
		     MW_MAX(MW_SMALL_GROWTH_BYTES, bytes / MW_SMALL_GROWTH_DIVISOR);

	kind_bytes[small ? split->changing : MW_INDEX_UNEXPLAINED] +=
		growth_bytes - mw_split_held_back_bytes(split, bytes);
}
