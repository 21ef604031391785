#include "inspect/path_events.h"

#include "core/labels.h"
#include "core/observed/contents.h"

/* A path is folded if it and those below it have less than this fraction of the held or lost. */
#define SMALL_DIVISOR 4096

mw_stack_id mw_path_stack(struct mw_stacks *stacks, const struct mw_contents *contents,
			  const char *outermost, size_t path)
{
	MW_VEC(size_t) types = { 0 };
	mw_stack_id stack = mw_stacks_add_label(stacks, outermost);

	for (; path < contents->paths.count; path = contents->paths.items[path].parent)
		MW_VEC_PUSH(&types, contents->paths.items[path].type);
	while (types.count)
		stack = mw_labels_add(stacks, stack,
				      contents->types.items[types.items[--types.count]].name);
	MW_VEC_FREE(&types);
	return stack;
}

/* An event stands for blocks of one size, so the remainder of the mean goes in a second. */
static void send_blocks(const struct mw_feed *feed, struct mw_event event, struct mw_amount amount)
{
	if (!amount.bytes)
		return;
	/* What a pool has to spare is no block, but the sites must add up. */
	amount.count = MW_MAX(amount.count, 1);

	uint64_t larger_count = amount.bytes % amount.count;

	event.block.size_bytes = amount.bytes / amount.count;
	event.block.count = amount.count - larger_count;
	mw_sink_put(feed->sink, &event);
	event.block.size_bytes++;
	event.block.count = larger_count;
	if (larger_count)
		mw_sink_put(feed->sink, &event);
}

/* By path: its bytes and those of all below it. The caller frees it. */
static uint64_t *whole_bytes_of(const struct mw_contents *contents)
{
	uint64_t *bytes = mw_alloc(contents->paths.count, sizeof(*bytes));

	for (size_t i = contents->paths.count; i--;) {
		const struct mw_path_contents *path = &contents->paths.items[i];

		bytes[i] += path->own.bytes;
		if (path->parent != MW_NO_INDEX)
			bytes[path->parent] += bytes[i];
	}
	return bytes;
}

static mw_stack_id owner_stack(struct mw_stacks *stacks, const struct mw_contents *contents,
			       size_t owner)
{
	if (owner == MW_NO_INDEX)
		return mw_stacks_add_label(stacks, MW_LABEL_LOST);

	const struct mw_owner_contents *known = &contents->owners.items[owner];

	return known->held.bytes < contents->in_use.bytes / SMALL_DIVISOR
		       ? 0
		       : mw_stacks_add_label(stacks, known->name);
}

void mw_paths_send(const struct mw_feed *feed, pid_t pid, const struct mw_contents *contents)
{
	MW_FREED uint64_t *whole_bytes = whole_bytes_of(contents);
	MW_FREED mw_stack_id *stacks = mw_alloc(contents->paths.count, sizeof(*stacks));
	MW_FREED bool *folded = mw_alloc(contents->paths.count, sizeof(*folded));
	struct mw_event event = {
		.kind = MW_EV_MEASURE, .metric = MW_HEAP, .pid = pid, .time_ns = feed->now_ns
	};

	mw_sink_put(feed->sink, &event);
	event.kind = MW_EV_SCANNED;
	if (!contents->doubt)
		mw_sink_put(feed->sink, &event);
	for (size_t i = 0; i < contents->paths.count; i++) {
		const struct mw_path_contents *path = &contents->paths.items[i];
		bool is_first = path->parent == MW_NO_INDEX;
		bool is_lost = path->owner == MW_NO_INDEX;
		mw_stack_id outer = is_first ? owner_stack(feed->stacks, contents, path->owner)
					     : stacks[path->parent];

		folded[i] = whole_bytes[i] <
			    (is_lost ? contents->lost : contents->in_use).bytes / SMALL_DIVISOR;
		if (!is_first && folded[path->parent])
			stacks[i] = outer;
		else
			stacks[i] =
				mw_labels_add(feed->stacks, outer,
					      folded[i] ? MW_LABEL_OTHER
							: contents->types.items[path->type].name);
		event.stack = stacks[i];
		event.kind = MW_EV_HELD;
		event.flags = 0;
		send_blocks(feed, event, path->own);
		event.kind = MW_EV_SCANNED;
		event.flags = is_first ? 0 : MW_F_PARTIAL;
		if (is_lost && !contents->doubt)
			send_blocks(feed, event, path->own);
	}
}
