#include "inspect/core_events.h"

#include "core/observed/contents.h"

#define SEND(feed, ...) mw_sink_put((feed)->sink, &(struct mw_event){ __VA_ARGS__ })

void mw_core_file_begin(const struct mw_feed *feed, const char *path)
{
	uint64_t word = mw_stacks_add_string(feed->stacks, path);

	SEND(feed, .kind = MW_EV_BEGIN,
	     .begin = { MW_SOURCE_INSPECT, (uint64_t)sysconf(_SC_PAGESIZE), 0 }, .values = &word,
	     .value_count = 1);
	SEND(feed, .kind = MW_EV_MODE,
	     .detail = mw_stacks_add_string(feed->stacks, MW_MODE_CORE_FILE));
	SEND(feed, .kind = MW_EV_MEASURE, .metric = MW_MAPPED);
	SEND(feed, .kind = MW_EV_MEASURE, .metric = MW_FOOTPRINT, .flags = MW_F_ESTIMATE);
}

static void send_process(const struct mw_feed *feed, const struct mw_dump *dump)
{
	uint64_t word = mw_stacks_add_string(feed->stacks, *dump->core.title ? dump->core.title
									     : dump->core.name);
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
		     .range = { .addr = vma->start, .len_bytes = vma->end - vma->start });
	}
}

void mw_core_file_send(const struct mw_feed *feed, const struct mw_dump *dump,
		       const struct mw_heap_layout *layout)
{
	send_process(feed, dump);
	mw_dump_send_kinds(feed, dump, &layout->own);
	SEND(feed, .kind = MW_EV_END);
}
