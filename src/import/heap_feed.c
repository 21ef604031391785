#include "import/heap_feed.h"

#include "import/skipped.h"

void mw_heap_feed_begin(struct mw_heap_feed *heap, int32_t pid)
{
	struct mw_sink *sink = heap->feed->sink;

	if (heap->begun)
		return;
	heap->begun = true;
	heap->pid = pid;
	heap->no_stack = mw_stacks_add_label(heap->feed->stacks, MW_LABEL_NO_STACK);
	mw_sink_put(sink, &(struct mw_event){ .kind = MW_EV_BEGIN,
					      .flags = MW_F_NO_CLOCK,
					      .begin.source = heap->source });
	mw_sink_put(sink, &(struct mw_event){ .kind = MW_EV_MEASURE, .metric = MW_HEAP });
	mw_sink_put(sink, &(struct mw_event){ .kind = MW_EV_PROCESS, .pid = pid, .tid = pid });
}

void mw_heap_feed_put(struct mw_heap_feed *heap, struct mw_event *event)
{
	mw_heap_feed_begin(heap, event->tid);
	event->metric = MW_HEAP;
	event->pid = heap->pid;
	event->time_ns = event->origin->number;
	if (event->kind == MW_EV_ALLOC && !event->stack)
		event->stack = heap->no_stack;
	heap->event_count++;
	mw_sink_put(heap->feed->sink, event);
}

void mw_heap_feed_end(struct mw_heap_feed *heap, const struct mw_input *stream, uint64_t count)
{
	struct mw_origin origin = { .number = count };

	mw_heap_feed_begin(heap, MW_IMPORT_NO_PID);
	mw_import_warn_if_cut(heap->feed, stream);
	if (!heap->event_count)
		mw_feed_warn(heap->feed, 0, MW_WARN_NO_EVENTS, "%s holds no allocations.",
			     mw_input_name(stream));
	mw_sink_put(heap->feed->sink, &(struct mw_event){ .kind = MW_EV_END,
							  .pid = heap->pid,
							  .time_ns = count,
							  .origin = &origin });
}
