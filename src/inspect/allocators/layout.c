#include "inspect/allocators/kinds.h"
#include "util/units.h"

static void merge_pins(struct mw_heap_layout *layout)
{
	struct mw_pin *pins = layout->pins.items;
	size_t kept = 0;

	MW_SORT_BY_ADDRESS(&layout->pins);
	for (size_t i = 0; i < layout->pins.count; i++)
		if (kept && pins[kept - 1].addr == pins[i].addr)
			pins[kept - 1].pinned_bytes += pins[i].pinned_bytes;
		else
			pins[kept++] = pins[i];
	layout->pins.count = kept;
}

static void merge_own(struct mw_heap_layout *layout)
{
	struct mw_range *own = layout->own.items;
	size_t kept = 0;

	MW_SORT_BY_ADDRESS(&layout->own);
	for (size_t i = 0; i < layout->own.count; i++)
		if (kept && own[kept - 1].end >= own[i].start)
			own[kept - 1].end = MW_MAX(own[kept - 1].end, own[i].end);
		else
			own[kept++] = own[i];
	layout->own.count = kept;
}

static void warn_of_damage(const struct mw_heap_walk *walk, const struct mw_feed *feed)
{
	char *missing =
		walk->unwalked_bytes
			? mw_format(" %s of it is in none of the figures; what that points to "
				    "counts as held.",
				    mw_show_size((int64_t)MW_MIN(walk->unwalked_bytes,
								 (uint64_t)INT64_MAX))
					    .text)
			: mw_strdup("");

	mw_feed_warn(feed, walk->dump->pid, MW_WARN_PARTIAL_HEAP,
		     "%s's heap was read only in part: %s.%s", walk->layout->allocator,
		     walk->damage, missing);
	free(missing);
}

static bool read_layout(struct mw_heap_walk *walk, const struct mw_feed *feed)
{
	struct mw_heap_layout *layout = walk->layout;

	*layout = (struct mw_heap_layout){ 0 };

	const struct mw_allocator_kind *kind = mw_allocator_choose(walk, &layout->beside);

	layout->allocator = kind ? kind->name : NULL;
	if (kind && kind->walk)
		kind->walk(walk);
	merge_pins(layout);
	merge_own(layout);
	if (walk->damage && feed && !walk->is_interrupted)
		warn_of_damage(walk, feed);
	mw_walk_release(walk);
	return !walk->is_interrupted;
}

bool mw_heap_layout_read(const struct mw_dump *dump, const struct mw_feed *feed,
			 struct mw_progress *progress, mw_layout_visitor *visit, void *context,
			 struct mw_heap_layout *layout)
{
	struct mw_heap_walk walk = { dump, progress, visit, context, .layout = layout };

	return read_layout(&walk, feed);
}

bool mw_heap_layout_read_slack(const struct mw_dump *dump, struct mw_progress *progress,
			       struct mw_heap_layout *layout)
{
	struct mw_heap_walk walk = { dump, progress, .layout = layout, .for_slack = true };

	return read_layout(&walk, NULL);
}

struct mw_arena_figures mw_heap_layout_total(const struct mw_heap_layout *layout)
{
	struct mw_arena_figures total = layout->mapped;

	for (size_t i = 0; i < layout->arenas.count; i++) {
		const struct mw_arena_figures *arena = &layout->arenas.items[i];

		total.in_use_bytes += arena->in_use_bytes;
		total.count += arena->count;
		total.free_bytes += arena->free_bytes;
		total.free_resident_bytes += arena->free_resident_bytes;
		total.trimmable_bytes += arena->trimmable_bytes;
	}
	return total;
}

void mw_heap_layout_release(struct mw_heap_layout *layout)
{
	MW_VEC_FREE(&layout->arenas);
	MW_VEC_FREE(&layout->pins);
	MW_VEC_FREE(&layout->own);
}
