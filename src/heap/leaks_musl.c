#include "heap/leaks_musl.h"

#include "inspect/roots/ranges.h"
#include "util/scoped.h"

#define AREA_BYTES UINT64_C(4096) /* Whatever the size of a page. */
#define READ_BYTES (64 * AREA_BYTES)
#define UNIT_BYTES UINT64_C(16)
#define SLOT_HEADER_BYTES 4 /* Taken from the end of the slot before. */
#define METAS_PER_AREA 101

/* It describes a group: a unit that points back here, and then slots of one size. */
struct musl_meta {
	uint64_t prev, next, group;
	uint32_t available, freed;
	uint64_t last_slot : 5, is_freeable : 1, size_class : 6, mapped_areas : 52;
};

struct musl_meta_area {
	uint64_t secret, next;
	uint32_t count;
	struct musl_meta metas[METAS_PER_AREA];
};

static const uint16_t units_of_class[] = {
	1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
	36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
	584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191,
};

struct musl_walk {
	const struct mw_dump *dump;
	const mw_block_index *logged;
	mw_ranges slots;
	struct mw_map groups; /* By address. A small group lies in a slot of a larger one. */
};

static uint64_t stride_of(const struct musl_meta *meta)
{
	if (!meta->last_slot && meta->mapped_areas)
		return (uint64_t)meta->mapped_areas * AREA_BYTES - UNIT_BYTES;
	return meta->size_class < MW_COUNT(units_of_class)
		       ? units_of_class[meta->size_class] * UNIT_BYTES
		       : 0;
}

static bool has_logged(const mw_block_index *logged, struct mw_range slot)
{
	const size_t next = MW_FIRST_ABOVE(logged->items, logged->count, addr, slot.end);

	return next && logged->items[next - 1].addr >= slot.start;
}

static void add_group(struct musl_walk *walk, const struct musl_meta *meta, uint64_t meta_addr)
{
	const uint64_t stride = stride_of(meta);
	uint64_t back = 0;

	if (!stride || !meta->group || meta->group % UNIT_BYTES || meta->group > INT64_MAX)
		return;
	mw_dump_read(walk->dump, (struct mw_range){ meta->group, meta->group + sizeof(back) },
		     &back);
	if (back != meta_addr)
		return;
	mw_map_put(&walk->groups, meta->group);
	for (unsigned i = 0; i <= meta->last_slot; i++) {
		const uint64_t start = meta->group + UNIT_BYTES + i * stride;
		const struct mw_range slot = { start, start + stride - SLOT_HEADER_BYTES };

		if (!((meta->available | meta->freed) >> i & 1) && !has_logged(walk->logged, slot))
			MW_VEC_PUSH(&walk->slots, slot);
	}
}

/* The list of areas starts at a variable that a stripped musl does not name. */
static void search(struct musl_walk *walk, struct mw_range run, void *buffer)
{
	for (uint64_t start = run.start; start < run.end; start += READ_BYTES) {
		const uint64_t len_bytes = MW_MIN(run.end - start, READ_BYTES);

		mw_dump_read(walk->dump, (struct mw_range){ start, start + len_bytes }, buffer);
		for (uint64_t at = 0; at + AREA_BYTES <= len_bytes; at += AREA_BYTES) {
			const struct musl_meta_area *area = (const void *)((char *)buffer + at);
			const uint64_t first = start + at + offsetof(struct musl_meta_area, metas);

			for (size_t i = 0; area->count == METAS_PER_AREA && i < METAS_PER_AREA; i++)
				add_group(walk, &area->metas[i], first + i * sizeof(*area->metas));
		}
	}
}

void mw_leak_musl_visit_unlogged(const struct mw_dump *dump, const mw_block_index *logged,
				 mw_layout_visitor *visit, void *context)
{
	MW_FREED void *buffer = mw_resize(NULL, READ_BYTES, 1);
	struct musl_walk walk = { .dump = dump, .logged = logged };
	mw_ranges runs = { 0 };

	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];

		if ((vma->flags & (MW_F_WRITE | MW_F_SHARED)) == MW_F_WRITE && !vma->inode)
			mw_dump_pages(dump, (struct mw_range){ vma->start, vma->end },
				      MW_PAGES_WITH_DATA, &runs);
	}
	for (size_t i = 0; i < runs.count; i++)
		search(&walk, runs.items[i], buffer);

	size_t count = 0;

	for (size_t i = 0; i < walk.slots.count; i++)
		if (!mw_map_find(&walk.groups, walk.slots.items[i].start))
			walk.slots.items[count++] = walk.slots.items[i];
	walk.slots.count = count;
	mw_ranges_normalise(&walk.slots);
	for (size_t i = 0; i < walk.slots.count; i++)
		visit(context, walk.slots.items[i].start,
		      walk.slots.items[i].end - walk.slots.items[i].start);
	MW_VEC_FREE(&runs);
	MW_VEC_FREE(&walk.slots);
	mw_map_clear(&walk.groups);
}
