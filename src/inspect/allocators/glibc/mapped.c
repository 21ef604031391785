/* Finds the chunks that have a mapping of their own. malloc only counts them. */

#include "inspect/allocators/glibc/state.h"
#include "util/bytes.h"

/* With transparent huge pages, so many zeros may be resident before an aligned chunk's header. */
#define MAX_ZERO_BYTES (UINT64_C(4) << 20)

enum {
	HUGETLB = 1, /* A flag in prev_size, from 2.43. */
	STEP_BYTES = 4096,
};

struct found {
	uint64_t count, bytes;
};

/* The header at base + offset, if it is one of a chunk that is mapped from base on. */
static bool read_chunk(struct mw_glibc *glibc, uint64_t base, uint64_t offset,
		       struct mw_glibc_segment *segment)
{
	const struct mw_dump *dump = glibc->walk->dump;
	struct mw_chunk_header header;

	if (!mw_memory_read(dump->memory, base + offset, &header, sizeof(header)) ||
	    (header.prev_size & ~(uint64_t)HUGETLB) != offset ||
	    header.size % MW_CHUNK_HEADER_BYTES != MW_CHUNK_IS_MMAPPED)
		return false;

	uint64_t bytes = mw_chunk_bytes(header);
	uint64_t end = mw_align_up(base + offset + bytes, dump->page_bytes);
	/* From 2.43 the size leaves room for a header after it, as other chunks have. */
	uint64_t spare_bytes = end - (base + offset + bytes);

	*segment = (struct mw_glibc_segment){ base, end, base + offset,
					      .mapped_block_bytes = bytes - MW_CHUNK_HEADER_BYTES +
								    spare_bytes / 2 };
	return bytes >= MW_CHUNK_MIN_BYTES && end > base + offset &&
	       (!spare_bytes || spare_bytes == MW_CHUNK_HEADER_BYTES);
}

/* How far from the start of the range the first word that is not zero is; 0 if it is far. */
static uint64_t first_word(struct mw_glibc *glibc, struct mw_range range)
{
	const struct mw_dump *dump = glibc->walk->dump;
	uint8_t bytes[STEP_BYTES];
	mw_ranges runs = { 0 };
	uint64_t read_bytes = 0;
	uint64_t offset = 0;

	mw_dump_pages(dump, range, MW_PAGES_WITH_DATA, &runs);
	for (size_t i = 0; i < runs.count; i++)
		for (uint64_t addr = runs.items[i].start;
		     addr < runs.items[i].end && !offset && read_bytes < MAX_ZERO_BYTES &&
		     mw_memory_read(dump->memory, addr, bytes, sizeof(bytes));
		     addr += sizeof(bytes), read_bytes += sizeof(bytes)) {
			size_t skipped = addr == range.start ? MW_CHUNK_HEADER_BYTES : 0;
			size_t zeros = skipped +
				       mw_count_zeros((struct mw_bytes){ bytes + skipped,
									 sizeof(bytes) - skipped });

			if (zeros < sizeof(bytes))
				offset = addr + zeros - range.start;
		}
	MW_VEC_FREE(&runs);
	return mw_align_down(offset, MW_CHUNK_HEADER_BYTES);
}

/*
 * memalign writes a second header, and leaves the first, which realloc does not keep up. Nothing
 * is written between the two.
 */
static bool read_mapping(struct mw_glibc *glibc, uint64_t base, struct mw_glibc_segment *segment)
{
	struct mw_glibc_segment aligned;

	if (!read_chunk(glibc, base, 0, segment))
		return false;

	const struct mw_vma *vma = mw_walk_vma(glibc->walk, base);
	uint64_t offset =
		vma ? first_word(glibc, (struct mw_range){ base, MW_MIN(vma->end, segment->end) })
		    : 0;

	if (offset && read_chunk(glibc, base, offset, &aligned))
		*segment = aligned;
	return mw_walk_is_mapped(glibc->walk, (struct mw_range){ base, segment->end });
}

static bool is_complete(const struct mw_glibc *glibc, const struct found *found)
{
	return glibc->has_parameters &&
	       (found->bytes >= glibc->mapped_bytes || found->count >= glibc->mapped_count);
}

/* Tries the start of the run and what follows each chunk; or every page. Returns how far it got. */
static uint64_t search_run(struct mw_glibc *glibc, struct mw_range run, bool every_page,
			   struct found *found)
{
	uint64_t page_bytes = glibc->walk->dump->page_bytes;
	uint64_t addr = mw_align_up(run.start, page_bytes);
	struct mw_glibc_segment segment;

	while (addr < run.end && !is_complete(glibc, found) &&
	       mw_walk_go_on(glibc->walk, 0, glibc->system_bytes))
		if (read_mapping(glibc, addr, &segment)) {
			MW_VEC_PUSH(&glibc->segments, segment);
			found->count++;
			found->bytes += segment.end - segment.start;
			addr = segment.end;
		} else if (every_page) {
			addr += page_bytes;
		} else {
			break;
		}
	return addr;
}

static void search(struct mw_glibc *glibc, bool every_page, struct found *found)
{
	mw_ranges ranges = { 0 };
	mw_ranges runs = { 0 };
	uint64_t reached = 0;

	mw_glibc_unclaimed(glibc, &ranges);
	for (size_t i = 0; i < ranges.count && !is_complete(glibc, found); i++) {
		runs.count = 0;
		mw_dump_pages(glibc->walk->dump, ranges.items[i], MW_PAGES_WITH_DATA, &runs);
		for (size_t j = 0; j < runs.count; j++) {
			struct mw_range run = runs.items[j];

			run.start = MW_MAX(run.start, reached);
			if (every_page || run.start == MW_MAX(ranges.items[i].start, reached))
				reached = search_run(glibc, run, every_page, found);
		}
	}
	MW_VEC_FREE(&runs);
	MW_VEC_FREE(&ranges);
	mw_glibc_order_segments(glibc);
}

/* The kernel merges neighbouring mappings, so a chunk may start anywhere in one. Few do. */
void mw_glibc_find_mapped(struct mw_glibc *glibc)
{
	struct found found = { 0 };

	/* The search reads a word of each page of another allocator's, such as Python's. */
	if (glibc->walk->for_slack && glibc->has_parameters) {
		glibc->walk->layout->mapped =
			(struct mw_arena_figures){ .in_use_bytes = glibc->mapped_bytes,
						   .count = glibc->mapped_count };
		mw_glibc_order_segments(glibc);
		return;
	}
	search(glibc, false, &found);
	search(glibc, true, &found);
	if (glibc->has_parameters && !is_complete(glibc, &found))
		mw_walk_damage(glibc->walk, glibc->mapped_bytes - found.bytes,
			       "some blocks with mappings of their own cannot be found");
}
