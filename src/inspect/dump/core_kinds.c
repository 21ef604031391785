/* The footprint of a core. It has no page tables or swap, and a page of zeros looks untouched. */
#include "inspect/dump/core.h"
#include "measure/footprint/split.h"

static uint64_t data_bytes(const struct mw_dump *dump, uint64_t start, uint64_t end)
{
	mw_ranges runs = { 0 };
	uint64_t bytes = 0;

	mw_dump_pages(dump, (struct mw_range){ start, end }, MW_PAGES_RESIDENT, &runs);
	for (size_t i = 0; i < runs.count; i++)
		bytes += runs.items[i].end - runs.items[i].start;
	MW_VEC_FREE(&runs);
	return bytes;
}

static uint64_t data_bytes_within(const struct mw_dump *dump, const mw_ranges *ranges,
				  const struct mw_area *area)
{
	mw_ranges parts = { 0 };
	uint64_t bytes = 0;

	mw_runs_append_within(&parts, ranges, (struct mw_range){ area->start, area->end });
	for (size_t i = 0; i < parts.count; i++)
		bytes += data_bytes(dump, parts.items[i].start, parts.items[i].end);
	MW_VEC_FREE(&parts);
	return bytes;
}

static bool has_thread(const struct mw_dump *dump, const struct mw_vma *vma)
{
	for (size_t i = 0; i < dump->threads.count; i++)
		if (dump->threads.items[i].thread_pointer - vma->start < vma->end - vma->start)
			return true;
	return false;
}

static mw_areas list_areas(const struct mw_dump *dump)
{
	mw_areas areas = { 0 };

	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];
		struct mw_area area = { vma->start, vma->end, .use = mw_use_by_name(vma),
					/* A core does not tell. */
					.no_reserve = true };

		if (!(vma->flags & MW_F_WRITE) || vma->flags & MW_F_SHARED)
			continue;
		/* gcore shows a guard as readable. */
		area.may_be_stack = (i && vma[-1].end == vma->start && !vma[-1].inode &&
				     !(vma[-1].flags & MW_F_WRITE)) ||
				    has_thread(dump, vma);
		MW_VEC_PUSH(&areas, area);
	}
	return areas;
}

static void send_kind(const struct mw_feed *feed, pid_t pid, enum mw_kind_index index,
		      uint64_t bytes)
{
	const struct mw_kind_name name = mw_kind_name_of(index);
	const struct mw_event event = { .kind = MW_EV_SAMPLE,
					.time_ns = feed->now_ns,
					.metric = MW_FOOTPRINT,
					.pid = pid,
					.stack = mw_stacks_add_label(feed->stacks, name.label),
					.detail = mw_stacks_add_string(feed->stacks, name.detail),
					.amount.bytes = (int64_t)bytes };

	mw_sink_put(feed->sink, &event);
}

void mw_dump_send_kinds(const struct mw_feed *feed, const struct mw_dump *dump,
			const mw_ranges *of_malloc)
{
	const struct mw_core_source *core = mw_core_source_of(dump);
	const struct mw_core_file *program =
		mw_core_file_of(core, mw_core_segment_at(core, core->entry_addr));
	const struct mw_saved_space space = { dump->memory, &dump->maps, dump->page_bytes,
					      program ? program->elf : NULL };
	mw_areas areas = list_areas(dump);
	uint64_t bytes[MW_INDEX_COUNT] = { 0 };

	mw_uses_find_saved(&space, &areas);
	for (size_t i = 0; i < areas.count; i++) {
		const struct mw_area *area = &areas.items[i];
		uint64_t malloc_bytes = data_bytes_within(dump, of_malloc, area);

		bytes[MW_USE_MALLOC] += malloc_bytes;
		bytes[area->use] +=
			mw_excess(data_bytes(dump, area->start, area->end), malloc_bytes);
	}
	MW_VEC_FREE(&areas);
	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];

		if (vma->flags & MW_F_SHARED)
			bytes[MW_INDEX_MEMORY_FILES] += data_bytes(dump, vma->start, vma->end);
	}
	for (enum mw_kind_index i = 0; i < MW_INDEX_COUNT; i++)
		if (bytes[i])
			send_kind(feed, dump->pid, i, bytes[i]);
}
