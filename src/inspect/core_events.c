#include "inspect/core_events.h"

#include "core/memory_kinds.h"

#define SEND(feed, ...) mw_sink_put((feed)->sink, &(struct mw_event){ __VA_ARGS__ })

void mw_core_file_begin(const struct mw_feed *feed, const char *path)
{
	uint64_t word = mw_stacks_add_string(feed->stacks, path);

	SEND(feed, .kind = MW_EV_BEGIN,
	     .begin = { MW_SOURCE_INSPECT, (uint64_t)sysconf(_SC_PAGESIZE), 0 }, .values = &word,
	     .value_count = 1);
	SEND(feed, .kind = MW_EV_MODE, .detail = mw_stacks_add_string(feed->stacks, "core"));
	SEND(feed, .kind = MW_EV_MEASURE, .metric = MW_MAPPED);
	SEND(feed, .kind = MW_EV_MEASURE, .metric = MW_FOOTPRINT, .flags = MW_F_ESTIMATE);
}

static void send_process(const struct mw_feed *feed, const struct mw_dump *dump)
{
	uint64_t word = mw_stacks_add_string(
		feed->stacks, dump->threads.count ? dump->threads.items[0].name : "");
	mw_stack_id before = mw_stacks_add_label(feed->stacks, MW_LABEL_BEFORE_ATTACH);

	SEND(feed, .kind = MW_EV_PROCESS, .pid = dump->pid, .values = &word, .value_count = 1);
	for (size_t i = 0; i < dump->threads.count; i++)
		SEND(feed, .kind = MW_EV_THREAD, .pid = dump->pid,
		     .tid = dump->threads.items[i].tid,
		     .detail = mw_stacks_add_string(feed->stacks, dump->threads.items[i].name));
	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];

		SEND(feed, .kind = MW_EV_MAP, .pid = dump->pid, .flags = vma->flags,
		     .stack = before,
		     .detail = mw_stacks_add_string(feed->stacks, *vma->name ? vma->name : NULL),
		     .range = { vma->start, vma->end - vma->start });
	}
}

static uint64_t resident_bytes(const struct mw_dump *dump, struct mw_range range)
{
	mw_ranges runs = { 0 };
	uint64_t bytes = 0;

	mw_dump_pages(dump, range, MW_PAGES_RESIDENT, &runs);
	for (size_t i = 0; i < runs.count; i++)
		bytes += runs.items[i].end - runs.items[i].start;
	MW_VEC_FREE(&runs);
	return bytes;
}

static uint64_t malloc_bytes_in(const struct mw_dump *dump, const mw_ranges *own,
				const struct mw_vma *vma)
{
	uint64_t bytes = 0;

	for (size_t i = MW_FIRST_ABOVE(own->items, own->count, end, vma->start);
	     i < own->count && own->items[i].start < vma->end; i++)
		bytes += resident_bytes(dump,
					(struct mw_range){ MW_MAX(own->items[i].start, vma->start),
							   MW_MIN(own->items[i].end, vma->end) });
	return bytes;
}

static bool is_stack(const struct mw_dump *dump, const struct mw_vma *vma)
{
	for (size_t i = 0; i < dump->threads.count; i++) {
		const struct mw_regs *regs = &dump->threads.items[i].regs;
		uint64_t sp = regs->arch ? regs->dwarf[regs->arch->dwarf_sp] : 0;

		if (sp >= vma->start && sp < vma->end)
			return true;
	}
	return false;
}

static void send_kind(const struct mw_feed *feed, pid_t pid, const char *kind, uint64_t bytes)
{
	if (bytes)
		SEND(feed, .kind = MW_EV_SAMPLE, .metric = MW_FOOTPRINT, .pid = pid,
		     .stack = mw_stacks_add_label(feed->stacks, kind),
		     .amount.bytes = (int64_t)bytes);
}

/* A core has neither page tables nor swap, and does not tell a page of zeros from an absent one. */
static void send_footprint(const struct mw_feed *feed, const struct mw_dump *dump,
			   const struct mw_heap_layout *layout)
{
	uint64_t malloc_bytes = 0;
	uint64_t stack_bytes = 0;
	uint64_t other_bytes = 0;

	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];

		if (!(vma->flags & MW_F_WRITE))
			continue;

		uint64_t bytes = resident_bytes(dump, (struct mw_range){ vma->start, vma->end });
		uint64_t own_bytes = malloc_bytes_in(dump, &layout->own, vma);

		malloc_bytes += own_bytes;
		*(is_stack(dump, vma) ? &stack_bytes : &other_bytes) +=
			bytes - MW_MIN(bytes, own_bytes);
	}
	send_kind(feed, dump->pid, MW_KIND_MALLOC, malloc_bytes);
	send_kind(feed, dump->pid, MW_KIND_THREAD_STACKS, stack_bytes);
	send_kind(feed, dump->pid, MW_KIND_OTHER, other_bytes);
}

void mw_core_file_send(const struct mw_feed *feed, const struct mw_dump *dump,
		       const struct mw_heap_layout *layout)
{
	send_process(feed, dump);
	send_footprint(feed, dump, layout);
	SEND(feed, .kind = MW_EV_END);
}
