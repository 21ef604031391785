#include "heap/leaks_scan.h"

#include <string.h>

#include "heap/leaks_heap.h"
#include "inspect/reach.h"
#include "target/capabilities.h"

/* Blocks that are alike, and have one fate. It has no padding, so its bytes can be compared. */
struct likeness {
	mw_string_id owner; /* 0: lost. */
	uint32_t flags;
	mw_stack_id stack;
	mw_string_id detail;
	int64_t tid;
	uint64_t size_bytes;
};

struct group {
	struct likeness likeness;
	uint64_t count;
};

struct groups {
	MW_VEC(struct group) list;
	struct mw_map numbers; /* By hash: the index plus 1. */
	bool has_lost;
};

void mw_leaks_send_begin(const struct mw_feed *feed, pid_t pid)
{
	mw_sink_put(feed->sink, &(struct mw_event){ .kind = MW_EV_SCANNED,
						    .metric = MW_HEAP,
						    .pid = pid,
						    .time_ns = feed->now_ns });
}

/* A block that was not logged may only seem lost: a realloc may be moving it. So it holds others.
 */
static void keep_unlogged(const struct mw_leak_heap *heap, struct mw_graph *graph,
			  struct mw_reach *reach)
{
	const uint32_t owner = mw_graph_add_owner(graph, "a block that was not seen allocated",
						  MW_OWNER_MAPPING, MW_RANK_PASSING);
	const uint32_t set = (uint32_t)reach->sets.count;
	MW_VEC(uint32_t) pending = { 0 };

	MW_VEC_PUSH(&reach->sets, (struct mw_owner_set){ .owners = { owner }, .count = 1 });
	for (uint32_t block = 0; block < heap->logged_of.count; block++) {
		if (heap->logged_of.items[block] == MW_NOT_LOGGED &&
		    mw_reach_is_lost(reach, block)) {
			reach->set_of[block] = set;
			MW_VEC_PUSH(&pending, block);
		}
	}
	while (pending.count) {
		const uint32_t block = pending.items[--pending.count];

		for (uint32_t i = graph->first_edges[block]; i < graph->first_edges[block + 1];
		     i++) {
			const uint32_t next = mw_edge_block(graph->edges.items[i]);

			if (mw_reach_is_lost(reach, next)) {
				reach->set_of[next] = set;
				MW_VEC_PUSH(&pending, next);
			}
		}
	}
	MW_VEC_FREE(&pending);
}

static void count_block(struct groups *groups, const struct likeness *likeness)
{
	for (uint64_t hash = mw_hash_bytes(likeness, sizeof(*likeness));; hash++) {
		struct mw_map_slot *slot = mw_map_put(&groups->numbers, hash);

		if (!slot->number) {
			MW_VEC_PUSH(&groups->list, (struct group){ *likeness, 0 });
			slot->number = groups->list.count;
		}

		struct group *group = &groups->list.items[slot->number - 1];

		if (!memcmp(&group->likeness, likeness, sizeof(*likeness))) {
			group->count++;
			return;
		}
	}
}

static void group_blocks(struct mw_stacks *stacks, const struct mw_leak_heap *heap,
			 const struct mw_graph *graph, const struct mw_reach *reach,
			 struct groups *groups)
{
	MW_FREED mw_string_id *names = mw_alloc(reach->sets.count, sizeof(*names));

	for (uint32_t i = 0; i < heap->logged_of.count; i++) {
		if (heap->logged_of.items[i] == MW_NOT_LOGGED)
			continue;

		const struct mw_block *block = &heap->logged.items[heap->logged_of.items[i]];
		const uint32_t set = reach->set_of[i];
		const bool is_lost = mw_reach_is_lost(reach, i);

		if (!is_lost && !names[set]) {
			MW_FREED char *name = mw_owner_set_name(graph, &reach->sets.items[set]);

			names[set] = mw_stacks_add_string(stacks, name);
		}
		groups->has_lost |= is_lost;
		count_block(groups,
			    &(struct likeness){
				    names[set],
				    is_lost && !mw_reach_is_lost_root(reach, i) ? MW_F_PARTIAL : 0,
				    block->stack, block->detail, block->tid, block->size_bytes });
	}
}

static int by_owner(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct likeness));
}

static void send_groups(const struct mw_feed *feed, pid_t pid, struct groups *groups)
{
	mw_leaks_send_begin(feed, pid);
	if (groups->list.count)
		qsort(groups->list.items, groups->list.count, sizeof(struct group), by_owner);
	for (size_t i = 0; i < groups->list.count; i++) {
		const struct group *group = &groups->list.items[i];
		const struct mw_event event = {
			.kind = MW_EV_SCANNED,
			.metric = MW_HEAP,
			.flags = group->likeness.flags,
			.pid = pid,
			.tid = (int32_t)group->likeness.tid,
			.stack = group->likeness.stack,
			.name = group->likeness.owner,
			.detail = group->likeness.detail,
			.time_ns = feed->now_ns,
			.block = { .size_bytes = group->likeness.size_bytes,
				   .count = group->count },
		};

		mw_sink_put(feed->sink, &event);
	}
}

static void warn(const struct mw_leak_scan *scan, const struct mw_leak_heap *heap,
		 const char *doubt)
{
	if (doubt)
		mw_feed_warn(scan->feed, scan->dump->pid, MW_WARN_LEAKS_UNSURE,
			     "Blocks of %s that count as lost may be held: %s.", scan->program,
			     doubt);
	if (heap->has_free_roots)
		mw_feed_warn(
			scan->feed, scan->dump->pid, MW_WARN_LEAKS_MISSED,
			"Lost blocks of %s may be missed: its allocator's free memory could not be told from blocks that memwatch did not see allocated, so stale pointers count.",
			scan->program);
}

static const char *find_and_send(const struct mw_leak_scan *scan, const struct mw_leak_heap *heap,
				 const struct mw_roots *roots, struct mw_graph *graph)
{
	struct mw_error *error = mw_dump_check(scan->dump);
	struct groups groups = { 0 };
	struct mw_reach reach;

	if (error) {
		mw_error_free(error);
		return scan->dump->method == MW_DUMP_COPY
			       ? "its copy was ended during the scan, as happens when memory runs short. Raise its limit, or have it exit."
			       : "it was killed during the scan.";
	}
	if (graph->is_cut)
		return "its heap has more pointers than memwatch can number.";
	mw_reach_find(graph, NULL, NULL, &reach);
	keep_unlogged(heap, graph, &reach);
	group_blocks(scan->feed->stacks, heap, graph, &reach, &groups);
	mw_reach_release(&reach);
	send_groups(scan->feed, scan->dump->pid, &groups);
	warn(scan, heap, groups.has_lost ? mw_roots_doubt(roots) : NULL);
	MW_VEC_FREE(&groups.list);
	mw_map_clear(&groups.numbers);
	return NULL;
}

/* What lies past the bytes that were asked for is the allocator's, or the next mapping's start. */
static void drop_pointers_to_slack(void *context, struct mw_heap_piece *piece)
{
	const struct mw_leak_heap *heap = context;
	size_t kept = 0;

	for (size_t i = 0; i < piece->pointer_count; i++) {
		const struct mw_pointer pointer = piece->pointers[i];
		const uint32_t block = mw_edge_block(pointer.edge);
		const uint64_t offset = (piece->words[pointer.word] & MW_ADDRESS_MASK) -
					mw_block_addr(&heap->set, block);
		const uint32_t logged = heap->logged_of.items[block];

		if (offset < sizeof(uint64_t) || offset > mw_block_size(&heap->set, block) ||
		    logged == MW_NOT_LOGGED || offset <= heap->logged.items[logged].size_bytes)
			piece->pointers[kept++] = pointer;
	}
	piece->pointer_count = kept;
}

const char *mw_leaks_scan(const struct mw_leak_scan *scan)
{
	struct mw_leak_heap heap;
	struct mw_graph graph;

	if (!scan->dump->maps.vmas.count)
		return "its memory could not be read. A program that changes its user or is not dumpable needs memwatch to run as root, with " MW_CAP_TEXT(
			SYS_PTRACE) ".";
	mw_leak_heap_read(scan, &heap);

	MW_SCOPED(mw_roots) roots = mw_roots_new(scan->dump, &heap.not_roots);

	mw_graph_read(scan->dump, roots, &heap.set,
		      &(struct mw_piece_visitor){ drop_pointers_to_slack, &heap }, NULL, &graph);

	const char *failure = find_and_send(scan, &heap, roots, &graph);

	mw_graph_release(&graph);
	mw_leak_heap_release(&heap);
	return failure;
}
