/*
 * jemalloc maps each page's address to its extent through a radix tree of two levels. The root is
 * among its variables, and a leaf is known by entries whose extents lead back to them.
 */
#include <string.h>

#include "inspect/allocators/jemalloc/state.h"

#define WORD_BYTES sizeof(uint64_t)
#define MAX_DATA_BYTES (UINT64_C(256) << 20)

enum {
	ADDRESS_BITS = 48,
	DESCRIPTOR_ALIGNMENT = 128,
	LEAF_ALIGNMENT = 64,
	/* An entry has the size class above the address, and these below it. */
	ENTRY_IS_SLAB = 1,
	ENTRY_STATE_SHIFT = 2,
	/* Fields of a descriptor's first word. */
	ARENA_BITS = 12,
	SLAB_SHIFT = 12,
	STATE_SHIFT = 17,
	STATE_BITS = 3,
	CLASS_SHIFT = 20,
	CLASS_BITS = 8,
	FREE_COUNT_SHIFT = 28,
	/* So many entries that are wrong, before any that is right, and it is no leaf. */
	MAX_FALSE_ENTRIES = 4,
	WORDS_AT_ONCE = 512,
};

static const unsigned page_shifts[] = { 12, 14, 16 };

static uint64_t field(uint64_t word, unsigned shift, unsigned bits)
{
	return (word >> shift) & ((UINT64_C(1) << bits) - 1);
}

static unsigned leaf_bits(unsigned page_shift)
{
	return (ADDRESS_BITS - page_shift + 1) / 2;
}

typedef bool word_visitor(void *context, uint64_t addr, uint64_t word);

/* Visits the words that are not zero, until the visitor returns false. */
static void visit_words(struct mw_heap_walk *walk, struct mw_range range, word_visitor *visit,
			void *context)
{
	uint64_t words[WORDS_AT_ONCE];
	mw_ranges runs = { 0 };
	bool goes_on = true;

	mw_dump_pages(walk->dump, range, MW_PAGES_WITH_DATA, &runs);
	for (size_t i = 0; i < runs.count; i++)
		for (uint64_t addr = runs.items[i].start; addr < runs.items[i].end && goes_on;
		     addr += sizeof(words)) {
			size_t count = MW_MIN(sizeof(words), runs.items[i].end - addr) / WORD_BYTES;

			goes_on = mw_walk_go_on(walk, 0, 0);
			mw_dump_read(walk->dump,
				     (struct mw_range){ addr, addr + count * WORD_BYTES }, words);
			for (size_t j = 0; j < count && goes_on; j++)
				goes_on = !words[j] ||
					  visit(context, addr + j * WORD_BYTES, words[j]);
		}
	MW_VEC_FREE(&runs);
}

struct leaf {
	struct mw_jemalloc *jemalloc;
	uint64_t addr;
	unsigned page_shift;
	uint64_t true_count, false_count;
};

static bool read_extent(const struct leaf *leaf, uint64_t entry, struct mw_extent *extent)
{
	struct {
		uint64_t bits, addr, size;
	} found;
	uint64_t descriptor = mw_align_down(field(entry, 0, ADDRESS_BITS), DESCRIPTOR_ALIGNMENT);
	uint64_t page_bytes = UINT64_C(1) << leaf->page_shift;

	if (!mw_walk_peek(leaf->jemalloc->walk, descriptor, &found, sizeof(found)))
		return false;

	uint64_t start = mw_align_down(found.addr, page_bytes);

	*extent = (struct mw_extent){
		.start = start,
		.end = start + mw_align_down(found.size, page_bytes),
		.descriptor = descriptor,
		.block_offset = (uint32_t)(found.addr - start),
		.arena = (uint16_t)field(found.bits, 0, ARENA_BITS),
		/* A slab holds at most a page of 8-byte blocks. */
		.free_count = (uint16_t)field(found.bits, FREE_COUNT_SHIFT, leaf->page_shift - 2),
		.state = (uint8_t)field(found.bits, STATE_SHIFT, STATE_BITS),
		.size_class = (uint8_t)field(found.bits, CLASS_SHIFT, CLASS_BITS),
		.is_slab = field(found.bits, SLAB_SHIFT, 1),
	};
	return mw_walk_is_mapped(leaf->jemalloc->walk,
				 (struct mw_range){ extent->start, extent->end });
}

/* Only the entry of an extent's first page is kept up in all of these. */
static bool agrees(const struct mw_extent *extent, uint64_t entry)
{
	return extent->state == field(entry, ENTRY_STATE_SHIFT, STATE_BITS) &&
	       (extent->state != MW_EXTENT_ACTIVE || (extent->size_class == entry >> ADDRESS_BITS &&
						      extent->is_slab == (entry & ENTRY_IS_SLAB)));
}

/* An extent has an entry for its first and last page, and a slab for each. */
static bool take_entry(void *context, uint64_t addr, uint64_t entry)
{
	struct leaf *leaf = context;
	uint64_t index = (addr - leaf->addr) / WORD_BYTES;
	struct mw_extent extent;

	if (!field(entry, 0, ADDRESS_BITS))
		return true;
	if (!read_extent(leaf, entry, &extent))
		return ++leaf->false_count < MAX_FALSE_ENTRIES || leaf->true_count;

	unsigned bits = leaf_bits(leaf->page_shift);
	uint64_t page = field(index - (extent.start >> leaf->page_shift), 0, bits);

	if (page >= (extent.end - extent.start) >> leaf->page_shift ||
	    (!page && !agrees(&extent, entry)))
		return ++leaf->false_count < MAX_FALSE_ENTRIES || leaf->true_count;
	if (!page) {
		MW_VEC_PUSH(&leaf->jemalloc->extents, extent);
		leaf->true_count++;
	}
	return true;
}

static bool take_leaf(struct mw_jemalloc *jemalloc, uint64_t addr, unsigned page_shift)
{
	struct leaf leaf = { jemalloc, addr, .page_shift = page_shift };
	struct mw_range range = { addr, addr + (WORD_BYTES << leaf_bits(page_shift)) };
	size_t count = jemalloc->extents.count;

	if (mw_walk_is_mapped(jemalloc->walk, range))
		visit_words(jemalloc->walk, range, take_entry, &leaf);
	if (leaf.true_count <= leaf.false_count) {
		jemalloc->extents.count = count;
		return false;
	}
	jemalloc->unsound_count += leaf.false_count;
	return true;
}

struct root_search {
	struct mw_jemalloc *jemalloc;
	struct mw_map tried;
};

static bool try_pointer(void *context, uint64_t addr, uint64_t word)
{
	struct root_search *search = context;
	struct mw_jemalloc *jemalloc = search->jemalloc;
	const struct mw_vma *vma = word % LEAF_ALIGNMENT ? NULL : mw_walk_vma(jemalloc->walk, word);

	(void)addr;
	if (!vma || !mw_vma_may_be_heap(vma) || mw_map_put(&search->tried, word)->number++)
		return true;
	if (jemalloc->page_shift)
		take_leaf(jemalloc, word, jemalloc->page_shift);
	for (size_t i = 0; i < MW_COUNT(page_shifts) && !jemalloc->page_shift; i++)
		if (take_leaf(jemalloc, word, page_shifts[i]))
			jemalloc->page_shift = page_shifts[i];
	return true;
}

static void drop_overlaps(struct mw_jemalloc *jemalloc)
{
	struct mw_extent *extents = jemalloc->extents.items;
	size_t kept = 0;

	MW_SORT_BY_ADDRESS(&jemalloc->extents);
	for (size_t i = 0; i < jemalloc->extents.count; i++)
		if (!kept || extents[i].start >= extents[kept - 1].end)
			extents[kept++] = extents[i];
		else
			jemalloc->unsound_count++;
	jemalloc->extents.count = kept;
}

/* The root is too large for the file's last page, and goes on in the mapping after it. */
void mw_jemalloc_find_extents(struct mw_jemalloc *jemalloc)
{
	const struct mw_maps *maps = &jemalloc->walk->dump->maps;
	struct root_search search = { .jemalloc = jemalloc };

	for (size_t i = 0; i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];
		struct mw_range range = { vma->start, vma->end };

		if (!mw_vma_is_private_data(vma) || strcmp(vma->name, jemalloc->walk->path) != 0)
			continue;
		if (i + 1 < maps->vmas.count && vma[1].start == vma->end &&
		    mw_vma_may_be_heap(&vma[1]))
			range.end = vma[1].end;
		range.end = range.start + MW_MIN(range.end - range.start, MAX_DATA_BYTES);
		visit_words(jemalloc->walk, range, try_pointer, &search);
	}
	mw_map_clear(&search.tried);
	drop_overlaps(jemalloc);
}
