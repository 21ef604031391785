#include "inspect/graph.h"

#include "util/scoped.h"
#include "util/text.h"

#define WORD_BYTES sizeof(uint64_t)
/* Small enough to stay in the processor's cache between the copy and the scan. */
#define WINDOW_BYTES (UINT64_C(256) << 10)
#define WINDOW_WORDS (WINDOW_BYTES / WORD_BYTES)
/* Copying a longer gap between two blocks costs more than another read. */
#define GAP_BYTES (UINT64_C(16) << 10)
#define CHUNK_ALIGN_BYTES 16

struct scan {
	const struct mw_dump *dump;
	struct mw_roots *roots;
	const struct mw_piece_visitor *visitor;
	struct mw_progress *progress;
	struct mw_graph *graph;
	uint64_t address_mask; /* The bits above it may be a tag. */
	const mw_ranges *roots_in_blocks;
	size_t roots_passed; /* How many of those lie below the scan. */
	uint64_t *window;
	struct mw_pointer *pointers, *next_pointer, *pointers_end;
	struct mw_map owners; /* From the roots' numbers to the graph's, plus 1. */
};

/* `block` is the last that starts at or before addr. */
static uint32_t edge_to(const struct scan *scan, uint32_t block, uint64_t addr, bool is_tagged)
{
	const struct mw_block_set *blocks = scan->graph->blocks;

	if (block == MW_NO_BLOCK)
		return MW_NO_BLOCK;

	uint64_t offset = addr - mw_block_addr(blocks, block);
	uint64_t size = mw_block_size(blocks, block);

	if (!offset)
		return block;
	/* A chunk with a mapping of its own ends where the next mapping starts, and much points
	 * there. */
	if (offset == size && size > scan->dump->page_bytes && addr % scan->dump->page_bytes == 0 &&
	    size % scan->dump->page_bytes)
		return MW_NO_BLOCK;
	/* Just past the end, or a tag in the low bits of a pointer to a tiny block. */
	if (offset >= size)
		return offset == size || offset < WORD_BYTES ? block | MW_EDGE_WEAK : MW_NO_BLOCK;
	/* glibc's next chunk starts at the last word, and stale links of free lists lead there. */
	if (offset + WORD_BYTES == size && addr % CHUNK_ALIGN_BYTES == 0)
		return block | MW_EDGE_WEAK;
	return is_tagged && offset >= WORD_BYTES ? block | MW_EDGE_WEAK : block;
}

/* What is live in a stack or thread-local storage that lies in a block is among the roots. */
static void drop_roots(struct scan *scan, struct mw_heap_piece *piece)
{
	const mw_ranges *ranges = scan->roots_in_blocks;
	size_t kept = 0;

	for (size_t i = 0; i < piece->pointer_count; i++) {
		uint64_t addr = piece->addr + piece->pointers[i].word * WORD_BYTES;

		while (scan->roots_passed < ranges->count &&
		       ranges->items[scan->roots_passed].end <= addr)
			scan->roots_passed++;
		if (scan->roots_passed == ranges->count ||
		    addr < ranges->items[scan->roots_passed].start)
			piece->pointers[kept++] = piece->pointers[i];
	}
	piece->pointer_count = kept;
}

/* Finds the pointers among up to a window's words, for take_pointers to hand out. */
static void find_pointers(struct scan *scan, const uint64_t *words, size_t count)
{
	const struct mw_block_set *blocks = scan->graph->blocks;
	const uint64_t start = blocks->start, span = blocks->end - start, mask = scan->address_mask;
	struct mw_pointer *next = scan->pointers;
	uint64_t addrs[MW_BLOCK_BATCH];
	uint32_t indexes[MW_BLOCK_BATCH], found[MW_BLOCK_BATCH];

	for (uint32_t at = 0; at < count;) {
		size_t batch = 0;

		for (; at < count && batch < MW_BLOCK_BATCH; at++) {
			addrs[batch] = words[at] & mask;
			indexes[batch] = at;
			batch += addrs[batch] - start <= span;
		}
		mw_block_set_before_each(blocks, addrs, batch, found);
		for (size_t i = 0; i < batch; i++) {
			uint32_t edge =
				edge_to(scan, found[i], addrs[i], addrs[i] != words[indexes[i]]);

			if (edge != MW_NO_BLOCK)
				*next++ = (struct mw_pointer){ indexes[i], edge };
		}
	}
	scan->next_pointer = scan->pointers;
	scan->pointers_end = next;
}

/* The piece starts at that one of the words, after the last piece. */
static void take_pointers(struct scan *scan, struct mw_heap_piece *piece, size_t first_word)
{
	struct mw_pointer *next = scan->next_pointer;

	while (next < scan->pointers_end && next->word < first_word)
		next++;
	piece->pointers = next;
	for (; next < scan->pointers_end && next->word < first_word + piece->count; next++)
		next->word -= (uint32_t)first_word;
	piece->pointer_count = (size_t)(next - piece->pointers);
	scan->next_pointer = next;
	if (piece->block != MW_NO_BLOCK && scan->roots_passed < scan->roots_in_blocks->count)
		drop_roots(scan, piece);
	if (scan->visitor)
		scan->visitor->visit(scan->visitor->context, piece);
}

static void read_window(struct scan *scan, struct mw_range range)
{
	if (range.end > range.start)
		mw_dump_read(scan->dump, range, scan->window);
	find_pointers(scan, scan->window,
		      range.end > range.start ? (range.end - range.start) / WORD_BYTES : 0);
}

static uint64_t word_above(uint64_t addr)
{
	return (addr + WORD_BYTES - 1) & ~(WORD_BYTES - 1);
}

static uint64_t block_end(const struct mw_block_set *blocks, uint32_t block)
{
	return mw_block_addr(blocks, block) + mw_block_size(blocks, block);
}

/* The range is in the window, which starts at window_addr. */
static void scan_piece(struct scan *scan, uint32_t block, struct mw_range range,
		       uint64_t window_addr, bool is_first)
{
	struct mw_graph *graph = scan->graph;
	struct mw_heap_piece piece = {
		.block = block,
		.is_first = is_first,
		.addr = range.start,
		.words = scan->window + (range.start - window_addr) / WORD_BYTES,
		.count = range.end > range.start ? (range.end - range.start) / WORD_BYTES : 0,
	};
	uint32_t previous = MW_NO_BLOCK;

	if (is_first)
		graph->first_edges[block] = (uint32_t)graph->edges.count;
	take_pointers(scan, &piece, (size_t)(piece.words - scan->window));
	if (graph->edges.count + piece.pointer_count > UINT32_MAX) {
		graph->is_cut = true;
		return;
	}
	MW_VEC_RESERVE(&graph->edges, graph->edges.count + piece.pointer_count);
	for (size_t i = 0; i < piece.pointer_count; i++) {
		uint32_t edge = piece.pointers[i].edge;

		if (edge != previous && mw_edge_block(edge) != block)
			graph->edges.items[graph->edges.count++] = previous = edge;
	}
}

static bool go_on(const struct scan *scan, uint32_t block)
{
	return mw_progress_go_on(scan->progress, "reading the blocks", block,
				 mw_block_set_count(scan->graph->blocks));
}

/* A block that is longer than the window may be a reservation, of which little has data. */
static bool scan_large_block(struct scan *scan, uint32_t block)
{
	const struct mw_block_set *blocks = scan->graph->blocks;
	uint64_t start = word_above(mw_block_addr(blocks, block));
	struct mw_range piece = { start, start + WINDOW_BYTES / 2 };
	mw_ranges runs = { 0 };
	bool goes_on = true;

	read_window(scan, piece);
	scan_piece(scan, block, piece, start, true);
	mw_dump_pages(scan->dump, (struct mw_range){ piece.end, block_end(blocks, block) },
		      MW_PAGES_WITH_DATA, &runs);
	for (size_t i = 0; i < runs.count; i++) {
		for (uint64_t at = runs.items[i].start; goes_on && at < runs.items[i].end;
		     at = piece.end) {
			piece = (struct mw_range){ at,
						   MW_MIN(at + WINDOW_BYTES, runs.items[i].end) };
			read_window(scan, piece);
			scan_piece(scan, block, piece, at, false);
			goes_on = go_on(scan, block);
		}
	}
	MW_VEC_FREE(&runs);
	return goes_on;
}

/* Scans the blocks from `first` on that one read can bring, and returns how many they are. */
static uint32_t scan_window(struct scan *scan, uint32_t first)
{
	const struct mw_block_set *blocks = scan->graph->blocks;
	uint64_t start = word_above(mw_block_addr(blocks, first)), end = start;
	uint32_t after = first;

	while (after < mw_block_set_count(blocks) &&
	       mw_block_addr(blocks, after) <= end + GAP_BYTES &&
	       block_end(blocks, after) <= start + WINDOW_BYTES)
		end = block_end(blocks, after++);
	read_window(scan, (struct mw_range){ start, end });
	for (uint32_t block = first; block < after; block++) {
		struct mw_range range = { word_above(mw_block_addr(blocks, block)),
					  block_end(blocks, block) };

		scan_piece(scan, block, range, start, true);
	}
	return after - first;
}

static bool scan_blocks(struct scan *scan)
{
	struct mw_graph *graph = scan->graph;
	uint32_t count = mw_block_set_count(graph->blocks);

	for (uint32_t block = 0; block < count;) {
		uint32_t scanned = scan_window(scan, block);

		if (!(scanned ? go_on(scan, block) : scan_large_block(scan, block)))
			return false;
		block += MW_MAX(scanned, 1);
	}
	graph->first_edges[count] = (uint32_t)graph->edges.count;
	return true;
}

uint32_t mw_graph_add_owner(struct mw_graph *graph, const char *name, enum mw_owner_kind kind,
			    enum mw_owner_rank rank)
{
	MW_VEC_PUSH(&graph->owners,
		    (struct mw_graph_owner){ .name = mw_strdup(name),
					     .kind = kind,
					     .rank = rank,
					     .is_nameless = mw_text_starts(name, "data of ") });
	return (uint32_t)graph->owners.count - 1;
}

static uint32_t owner_of(struct scan *scan, struct mw_root_word word)
{
	uint32_t number = mw_roots_owner_of(scan->roots, word);
	struct mw_map_slot *slot = mw_map_put(&scan->owners, number);

	if (!slot->number) {
		struct mw_owner owner = mw_roots_owner(scan->roots, number);
		bool lasts = owner.kind == MW_OWNER_GLOBAL;

		slot->number = 1 + mw_graph_add_owner(scan->graph, owner.name, owner.kind,
						      lasts ? MW_RANK_LASTING : MW_RANK_PASSING);
	}
	return (uint32_t)slot->number - 1;
}

/* Vector registers, and those that calls do not preserve, keep what was last copied or passed. */
static bool is_scratch_register(const struct scan *scan, struct mw_root_word word)
{
	return !word.addr && !word.named_register && word.thread < scan->dump->threads.count;
}

static void add_root_edge(struct scan *scan, struct mw_root_word word, uint64_t value,
			  uint32_t edge)
{
	struct mw_graph *graph = scan->graph;
	uint64_t place = word.addr ? word.addr : MW_IN_REGISTER | graph->registers.count;
	uint32_t owner = owner_of(scan, word);

	if (!word.addr)
		MW_VEC_PUSH(&graph->registers, word);
	if (value == mw_block_addr(graph->blocks, mw_edge_block(edge)))
		graph->owners.items[owner].points_to_a_start = true;
	if (is_scratch_register(scan, word))
		edge |= MW_EDGE_DOUBTFUL;
	MW_VEC_PUSH(&graph->root_edges, (struct mw_root_edge){ place, owner, edge });
}

struct mw_root_word mw_graph_root_word(const struct mw_graph *graph, struct mw_root_edge edge)
{
	if (edge.place & MW_IN_REGISTER)
		return graph->registers.items[edge.place & ~MW_IN_REGISTER];
	return (struct mw_root_word){ .addr = edge.place };
}

static void scan_root(void *context, struct mw_root_word first, const uint64_t *words, size_t count)
{
	struct scan *scan = context;
	struct mw_graph *graph = scan->graph;

	for (size_t done = 0; done < count; done += WINDOW_WORDS) {
		struct mw_heap_piece piece = {
			.block = MW_NO_BLOCK,
			.addr = first.addr ? first.addr + done * WORD_BYTES : 0,
			.words = words + done,
			.count = MW_MIN(count - done, WINDOW_WORDS),
		};

		find_pointers(scan, piece.words, piece.count);
		take_pointers(scan, &piece, 0);
		if (graph->root_edges.count + piece.pointer_count >= MW_MAX_BLOCKS) {
			graph->is_cut = true;
			return;
		}
		for (size_t i = 0; i < piece.pointer_count; i++) {
			struct mw_pointer pointer = piece.pointers[i];
			struct mw_root_word word = first;

			if (word.addr)
				word.addr = piece.addr + pointer.word * WORD_BYTES;

			add_root_edge(scan, word, piece.words[pointer.word], pointer.edge);
		}
	}
}

bool mw_graph_read(const struct mw_dump *dump, struct mw_roots *roots,
		   const struct mw_block_set *blocks, const struct mw_piece_visitor *visitor,
		   struct mw_progress *progress, struct mw_graph *graph)
{
	MW_FREED uint64_t *window = mw_alloc(WINDOW_WORDS, sizeof(*window));
	MW_FREED struct mw_pointer *pointers = mw_alloc(WINDOW_WORDS, sizeof(*pointers));
	/* Where addresses have 47 bits, as on x86_64, a pointer boxed in a NaN has 17 bits of tag.
	 */
	uint64_t narrow_mask = MW_ADDRESS_MASK >> 1;
	struct scan scan = {
		.dump = dump,
		.roots = roots,
		.visitor = visitor,
		.progress = progress,
		.graph = graph,
		.address_mask = blocks->end <= narrow_mask ? narrow_mask : MW_ADDRESS_MASK,
		.roots_in_blocks = mw_roots_in_blocks(roots),
		.window = window,
		.pointers = pointers,
	};

	*graph = (struct mw_graph){
		.blocks = blocks,
		.first_edges = mw_alloc(blocks->packed.count + 1, sizeof(*graph->first_edges)),
	};

	bool is_done = scan_blocks(&scan) && mw_roots_scan(roots, progress, scan_root, &scan);

	mw_map_clear(&scan.owners);
	return is_done;
}

void mw_graph_release(struct mw_graph *graph)
{
	for (size_t i = 0; i < graph->owners.count; i++)
		free(graph->owners.items[i].name);
	MW_VEC_FREE(&graph->owners);
	MW_VEC_FREE(&graph->root_edges);
	MW_VEC_FREE(&graph->registers);
	MW_VEC_FREE(&graph->edges);
	free(graph->first_edges);
	*graph = (struct mw_graph){ 0 };
}
