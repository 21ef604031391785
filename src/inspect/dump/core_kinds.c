/* The footprint of a core. It has no page tables or swap, and a page of zeros looks untouched. */
#include "inspect/dump/core.h"
#include "measure/footprint/split.h"
#include "symbols/file.h"

#define MAX_BREAK_GAP_BYTES (UINT64_C(1) << 31) /* The kernel leaves a random one, of less. */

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

/* Where the program's variables end. */
static uint64_t program_end(const struct mw_core_source *core, const struct mw_core_file *program)
{
	uint64_t end = 0;
	uint64_t first = UINT64_MAX;
	GElf_Phdr load;

	for (size_t i = 0; mw_elf_next_segment(program->elf, PT_LOAD, &i, &load);) {
		first = MW_MIN(first, load.p_vaddr);
		end = program->head_addr + (load.p_vaddr - first) + load.p_memsz;
	}
	for (size_t i = 0; i < core->segments.count; i++)
		if (mw_core_file_of(core, &core->segments.items[i]) == program)
			end = MW_MAX(end, core->segments.items[i].end);
	return end;
}

/* The break's mapping is the next after the program, or the lowest if that is a static PIE. */
static uint64_t find_break(const struct mw_dump *dump, const struct mw_core_file *program)
{
	const struct mw_core_source *core = mw_core_source_of(dump);
	const struct mw_core_segment *segments = core->segments.items;

	if (!program)
		return 0;
	if (!core->loader_addr && segments[0].start < program->head_addr)
		return segments[0].start;

	const uint64_t end = program_end(core, program);

	/* Without address randomization it is one mapping with the variables. */
	for (size_t i = 0; i < core->segments.count; i++)
		if (segments[i].end >= end + dump->page_bytes &&
		    (program->elf || segments[i].start > end))
			return segments[i].start < end + MAX_BREAK_GAP_BYTES ? segments[i].start : 0;
	return 0;
}

static bool has_thread(const struct mw_dump *dump, const struct mw_vma *vma)
{
	for (size_t i = 0; i < dump->threads.count; i++)
		if (dump->threads.items[i].thread_pointer - vma->start < vma->end - vma->start)
			return true;
	return false;
}

static mw_areas list_areas(const struct mw_dump *dump, uint64_t break_addr)
{
	mw_areas areas = { 0 };

	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];
		struct mw_area area = { vma->start, vma->end, .use = mw_use_by_name(vma),
					/* A core does not tell. */
					.no_reserve = true };

		if (!(vma->flags & MW_F_WRITE) || vma->flags & MW_F_SHARED)
			continue;
		if (vma->start == break_addr && !vma->inode) {
			area.use = MW_USE_MALLOC;
			break_addr = vma->end; /* A fork may have left it in several mappings. */
		}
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
					.flags = MW_F_MORE,
					.pid = pid,
					.stack = mw_stacks_add_label(feed->stacks, name.label),
					.detail = mw_stacks_add_string(feed->stacks, name.detail),
					.amount.bytes = (int64_t)bytes };

	mw_sink_put(feed->sink, &event);
}

void mw_dump_send_kinds(const struct mw_feed *feed, const struct mw_dump *dump)
{
	const struct mw_core_source *core = mw_core_source_of(dump);
	const struct mw_core_file *program =
		mw_core_file_of(core, mw_core_segment_at(core, core->entry_addr));
	const struct mw_saved_space space = { dump->memory, &dump->maps, dump->page_bytes,
					      program ? program->elf : NULL };
	mw_areas areas = list_areas(dump, find_break(dump, program));
	uint64_t bytes[MW_INDEX_COUNT] = { 0 };

	mw_uses_find_saved(&space, &areas);
	for (size_t i = 0; i < areas.count; i++)
		bytes[areas.items[i].use] +=
			data_bytes(dump, areas.items[i].start, areas.items[i].end);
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
