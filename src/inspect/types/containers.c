#include "inspect/types/containers.h"

#include <string.h>

#define WORD_BYTES sizeof(uint64_t)
/* glibc rounds up to 16 bytes, and does not split off a remainder of 16. */
#define ROUNDING_BYTES 32
#define MIN_MAPPED_BYTES (UINT64_C(64) << 10)
#define SHORT_STRING_BYTES 15
#define MIN_DEQUE_MAP_SLOTS 8
#define TREE_LINKS 3
#define PREFETCH_EDGES 16

enum container {
	NONE,
	STRING,
	VECTOR,
	DEQUE,
	LIST,
	TREE,
	HASH_TABLE,
	BUCKETS,
	CONTAINER_COUNT
};

/* A block's mark is its container, with these. */
enum {
	CONTAINER_BITS = 0x0f,
	HAS_LINK = 0x10,     /* Its first word is its first edge, and points to a block's start. */
	IS_TREE_LIKE = 0x20, /* A colour, a parent, and two children that may be null. */
};

/* What seems to be a container with nodes. Only the whole graph can tell. */
struct candidate {
	enum container container;
	uint32_t first, count;
	uint32_t other; /* A list's last node, a table's buckets, a deque's map. */
};

struct mw_containers {
	const struct mw_block_set *blocks;
	uint64_t page_bytes;
	bool has_size_classes;
	uint8_t *marks;
	uint8_t *
		held; /* For each block, a bit for each kind of container that seems to be in it. */
	MW_VEC(struct candidate) candidates;
	uint64_t steps_left; /* For chains that prove false, which could each be as long as any. */
};

/* A word that points to the start of a block, and those around it. */
struct place {
	const struct mw_heap_piece *piece;
	struct mw_pointer *pointer;
	const uint64_t *words;
	size_t count; /* From it on. */
	uint32_t block;
	uint64_t size_bytes;
};

struct mw_containers *mw_containers_new(const struct mw_block_set *blocks, uint64_t page_bytes,
					bool has_size_classes)
{
	struct mw_containers *containers = mw_alloc(1, sizeof(*containers));

	containers->blocks = blocks;
	containers->page_bytes = page_bytes;
	containers->has_size_classes = has_size_classes;
	containers->marks = mw_alloc(mw_block_set_count(blocks), sizeof(*containers->marks));
	containers->held = mw_alloc(mw_block_set_count(blocks), sizeof(*containers->held));
	containers->steps_left = 2 * (uint64_t)mw_block_set_count(blocks);
	return containers;
}

void mw_containers_free(struct mw_containers *containers)
{
	if (!containers)
		return;
	MW_VEC_FREE(&containers->candidates);
	free(containers->marks);
	free(containers->held);
	free(containers);
}

static enum container container_of(const struct mw_containers *containers, uint32_t block)
{
	return containers->marks[block] & CONTAINER_BITS;
}

static void claim(struct mw_containers *containers, uint32_t block, enum container container)
{
	containers->marks[block] =
		(uint8_t)((containers->marks[block] & ~CONTAINER_BITS) | (int)container);
}

/* Whether a request for so many bytes gives a block of that size. */
static bool fits(const struct mw_containers *containers, uint64_t asked_bytes, uint64_t size_bytes)
{
	uint64_t rounding = ROUNDING_BYTES;

	if (containers->has_size_classes)
		rounding += size_bytes / 4;
	else if (size_bytes >= MIN_MAPPED_BYTES)
		rounding += containers->page_bytes;
	return asked_bytes && asked_bytes <= size_bytes && size_bytes - asked_bytes < rounding;
}

static bool fits_words(const struct mw_containers *containers, uint64_t count, uint64_t size_bytes)
{
	return count <= size_bytes && fits(containers, count * WORD_BYTES, size_bytes);
}

static bool is_like(const struct mw_containers *containers, uint32_t block, uint64_t size_bytes)
{
	uint64_t own = mw_block_size(containers->blocks, block);

	return own < size_bytes + ROUNDING_BYTES && size_bytes < own + ROUNDING_BYTES;
}

/* The block whose start a word points to, or MW_NO_BLOCK. No pointer before `from` is that word. */
static uint32_t block_at(const struct mw_containers *containers, const struct mw_heap_piece *piece,
			 const struct mw_pointer *from, size_t word)
{
	for (; from < piece->pointers + piece->pointer_count && from->word <= word; from++) {
		uint32_t block = mw_edge_block(from->edge);

		if (from->word == word &&
		    piece->words[word] == mw_block_addr(containers->blocks, block))
			return block;
	}
	return MW_NO_BLOCK;
}

static uint32_t block_after(const struct mw_containers *containers, const struct place *place,
			    size_t distance)
{
	return block_at(containers, place->piece, place->pointer, place->pointer->word + distance);
}

static bool is_count(const struct mw_containers *containers, uint64_t word)
{
	return word && word <= mw_block_set_count(containers->blocks);
}

static void note_holder(struct mw_containers *containers, const struct place *place,
			enum container container)
{
	if (place->piece->block != MW_NO_BLOCK)
		containers->held[place->piece->block] |= (uint8_t)(1 << container);
}

static bool take_buffer(struct mw_containers *containers, const struct place *place,
			enum container container)
{
	note_holder(containers, place, container);
	claim(containers, place->block, container);
	return true;
}

static bool propose(struct mw_containers *containers, const struct place *place,
		    enum container container, uint32_t first, uint64_t count, uint32_t other)
{
	note_holder(containers, place, container);
	if (container == HASH_TABLE)
		note_holder(containers, place, BUCKETS);
	MW_VEC_PUSH(&containers->candidates,
		    (struct candidate){ container, first, (uint32_t)count, other });
	return true;
}

/* Data, length, capacity, and a word that only a short string uses. */
static bool take_string(struct mw_containers *containers, const struct place *place)
{
	const uint64_t *words = place->words;

	if (words[2] <= SHORT_STRING_BYTES || words[1] > words[2] ||
	    !fits(containers, words[2] + 1, place->size_bytes))
		return false;
	for (struct mw_pointer *next = place->pointer + 1;
	     next < place->piece->pointers + place->piece->pointer_count &&
	     next->word <= place->pointer->word + 3;
	     next++)
		next->edge |= MW_EDGE_DOUBTFUL;
	return take_buffer(containers, place, STRING);
}

static bool is_within(const struct place *place, uint64_t word)
{
	return word - place->words[0] < place->size_bytes;
}

/* Start, end, end of the storage. A FILE has the same three, among more that lead to its buffer. */
static bool take_vector(struct mw_containers *containers, const struct place *place)
{
	const uint64_t *words = place->words;

	if (words[1] < words[0] || words[2] < words[1] ||
	    !fits(containers, words[2] - words[0], place->size_bytes))
		return false;
	if ((place->pointer->word && is_within(place, place->words[-1])) ||
	    (place->count > 3 && place->words[3] == words[0]))
		return false;
	return take_buffer(containers, place, VECTOR);
}

/* Buckets, their number, the first node, the number of nodes, the highest load factor. */
static bool take_hash_table(struct mw_containers *containers, const struct place *place)
{
	const uint64_t *words = place->words;
	float load;

	if (place->count < 5 || words[1] < 2 ||
	    !fits_words(containers, words[1], place->size_bytes))
		return false;
	memcpy(&load, &words[4], sizeof(load));
	if (!(load > 0.01F && load < 1000.0F))
		return false;
	if (!words[2] && !words[3])
		return take_buffer(containers, place, BUCKETS);

	uint32_t first = block_after(containers, place, 2);

	return first != MW_NO_BLOCK && is_count(containers, words[3]) &&
	       propose(containers, place, HASH_TABLE, first, words[3], place->block);
}

/* The map, its length, and two iterators: an element, the ends of its chunk, its slot in the map.
 */
static bool take_deque(struct mw_containers *containers, const struct place *place)
{
	const uint64_t *words = place->words;

	if (place->count < 10 || words[1] < MIN_DEQUE_MAP_SLOTS ||
	    !fits_words(containers, words[1], place->size_bytes) || words[5] < words[0] ||
	    words[9] < words[5] || words[9] - words[0] >= place->size_bytes)
		return false;

	uint32_t chunk = block_after(containers, place, 3);

	return chunk != MW_NO_BLOCK &&
	       fits(containers, words[4] - words[3], mw_block_size(containers->blocks, chunk)) &&
	       propose(containers, place, DEQUE, chunk, 0, place->block);
}

static bool is_at_start_of_node(const struct mw_containers *containers, const struct place *place,
				size_t word)
{
	return place->piece->is_first && place->pointer->word == word &&
	       is_like(containers, place->piece->block, place->size_bytes);
}

/* After a colour: the root, the leftmost and the rightmost node, the number of nodes. */
static bool take_tree(struct mw_containers *containers, const struct place *place)
{
	if (place->count < 4 || !place->pointer->word || (uint32_t)place->words[-1] ||
	    !is_count(containers, place->words[3]) || is_at_start_of_node(containers, place, 1))
		return false;
	for (size_t i = 1; i < TREE_LINKS; i++) {
		uint32_t node = block_after(containers, place, i);

		if (node == MW_NO_BLOCK || !is_like(containers, node, place->size_bytes))
			return false;
	}
	return propose(containers, place, TREE, place->block, place->words[3], MW_NO_BLOCK);
}

/* The first node, the last, the number of nodes. */
static bool take_list(struct mw_containers *containers, const struct place *place)
{
	if (!is_count(containers, place->words[2]) || is_at_start_of_node(containers, place, 0))
		return false;

	uint32_t last = block_after(containers, place, 1);

	return last != MW_NO_BLOCK && (last == place->block) == (place->words[2] == 1) &&
	       is_like(containers, last, place->size_bytes) &&
	       propose(containers, place, LIST, place->block, place->words[2], last);
}

static void mark_node(struct mw_containers *containers, const struct mw_heap_piece *piece)
{
	const uint64_t *words = piece->words;
	uint32_t next = block_at(containers, piece, piece->pointers, 0);

	if (next != MW_NO_BLOCK && next != piece->block)
		containers->marks[piece->block] |= HAS_LINK;
	if (piece->count > 1 + TREE_LINKS && (uint32_t)words[0] <= 1 && words[1] &&
	    (!words[2] || block_at(containers, piece, piece->pointers, 2) != MW_NO_BLOCK) &&
	    (!words[3] || block_at(containers, piece, piece->pointers, 3) != MW_NO_BLOCK))
		containers->marks[piece->block] |= IS_TREE_LIKE;
}

void mw_containers_look(struct mw_containers *containers, const struct mw_heap_piece *piece)
{
	if (piece->is_first)
		mark_node(containers, piece);
	for (size_t i = 0; i < piece->pointer_count && piece->pointers[i].word + 2 < piece->count;
	     i++) {
		struct mw_pointer *pointer = &piece->pointers[i];
		struct place place = {
			.piece = piece,
			.pointer = pointer,
			.words = piece->words + pointer->word,
			.count = piece->count - pointer->word,
			.block = mw_edge_block(pointer->edge),
		};

		if (place.words[0] != mw_block_addr(containers->blocks, place.block))
			continue;
		place.size_bytes = mw_block_size(containers->blocks, place.block);
		if (!take_hash_table(containers, &place) && !take_deque(containers, &place) &&
		    !take_string(containers, &place) && !take_vector(containers, &place) &&
		    !take_tree(containers, &place))
			take_list(containers, &place);
	}
}

static uint32_t next_node(const struct mw_containers *containers, const struct mw_graph *graph,
			  uint32_t node)
{
	if (!(containers->marks[node] & HAS_LINK) || graph->is_cut)
		return MW_NO_BLOCK;
	return mw_edge_block(graph->edges.items[graph->first_edges[node]]);
}

static bool is_chain(struct mw_containers *containers, const struct mw_graph *graph,
		     const struct candidate *chain)
{
	uint64_t size_bytes = mw_block_size(containers->blocks, chain->first);
	uint32_t node = chain->first, count = 1;

	for (; count < chain->count && containers->steps_left; count++, containers->steps_left--) {
		node = next_node(containers, graph, node);
		if (node == MW_NO_BLOCK || !is_like(containers, node, size_bytes))
			break;
	}
	/* A thread may have stopped between linking a node and counting it. */
	return count + 1 >= chain->count &&
	       (chain->container != LIST || chain->count > 2 || node == chain->other);
}

static void claim_chain(struct mw_containers *containers, const struct mw_graph *graph,
			const struct candidate *chain)
{
	uint32_t node = chain->first;

	if (container_of(containers, node) == chain->container ||
	    !is_chain(containers, graph, chain))
		return;
	containers->steps_left += chain->count;
	for (uint32_t i = 0; i < chain->count && node != MW_NO_BLOCK; i++) {
		claim(containers, node, chain->container);
		node = next_node(containers, graph, node);
	}
	claim(containers, chain->other, chain->container == HASH_TABLE ? BUCKETS : LIST);
}

static void claim_tree(struct mw_containers *containers, const struct mw_graph *graph,
		       uint32_t root)
{
	uint64_t size_bytes = mw_block_size(containers->blocks, root);
	MW_VEC(uint32_t) pending = { 0 };

	MW_VEC_PUSH(&pending, root);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count], first = graph->first_edges[node];

		if (!(containers->marks[node] & IS_TREE_LIKE) ||
		    container_of(containers, node) == TREE ||
		    !is_like(containers, node, size_bytes))
			continue;
		claim(containers, node, TREE);
		/* The padding beside the colour may look like one more link. */
		for (uint32_t at = first;
		     at < graph->first_edges[node + 1] && at - first <= TREE_LINKS; at++)
			MW_VEC_PUSH(&pending, mw_edge_block(graph->edges.items[at]));
	}
	MW_VEC_FREE(&pending);
}

static void claim_deque(struct mw_containers *containers, const struct mw_graph *graph,
			const struct candidate *deque)
{
	uint64_t size_bytes = mw_block_size(containers->blocks, deque->first);
	uint32_t map = deque->other;

	if (container_of(containers, map) == DEQUE)
		return;
	claim(containers, map, DEQUE);
	for (uint32_t at = graph->first_edges[map]; at < graph->first_edges[map + 1]; at++) {
		uint32_t chunk = mw_edge_block(graph->edges.items[at]);

		if (is_like(containers, chunk, size_bytes))
			claim(containers, chunk, DEQUE);
	}
}

void mw_containers_name(struct mw_containers *containers, const struct mw_graph *graph,
			struct mw_type_table *table, mw_type_id *type_of)
{
	static const char *const names[CONTAINER_COUNT] = {
		[STRING] = "std::string",
		[VECTOR] = "std::vector",
		[DEQUE] = "std::deque",
		[LIST] = "std::list",
		[TREE] = "std::map or set",
		[HASH_TABLE] = "std::unordered_map or set",
		[BUCKETS] = "std::unordered_map or set",
	};
	mw_type_id types[CONTAINER_COUNT];

	for (size_t i = 0; i < containers->candidates.count; i++) {
		const struct candidate *candidate = &containers->candidates.items[i];

		if (candidate->container == TREE)
			claim_tree(containers, graph, candidate->first);
		else if (candidate->container == DEQUE)
			claim_deque(containers, graph, candidate);
		else
			claim_chain(containers, graph, candidate);
	}
	for (size_t i = STRING; i < CONTAINER_COUNT; i++)
		types[i] = mw_type_table_add(table, names[i], MW_TYPE_CONTAINER);
	for (uint32_t block = 0; block < mw_block_set_count(containers->blocks); block++) {
		enum container container = container_of(containers, block);
		enum mw_type_kind kind = table->types.items[type_of[block]].kind;

		/* Only an array of objects starts with a vtable: any other claim to one is stale.
		 */
		if (container != NONE &&
		    (kind == MW_TYPE_LOOK ||
		     (kind == MW_TYPE_CLASS && (container == VECTOR || container == DEQUE))))
			type_of[block] = types[container];
		else
			claim(containers, block, NONE);
	}
}

/* Whether a block's edge, with so many before it, is one of those that make up a container. */
static bool is_structural(const struct mw_containers *containers, uint32_t block, uint32_t index,
			  enum container target)
{
	static const uint32_t links[CONTAINER_COUNT] = {
		[DEQUE] = UINT32_MAX, [LIST] = 2, [TREE] = TREE_LINKS + 1, [HASH_TABLE] = 1
	};
	enum container source = container_of(containers, block);

	if (containers->held[block] & 1 << target)
		return true;
	if (target == HASH_TABLE && !(containers->marks[block] & HAS_LINK) && source != BUCKETS)
		return false;
	return source == BUCKETS ? target == HASH_TABLE : source == target && index < links[target];
}

void mw_containers_doubt_edges(const struct mw_containers *containers, struct mw_graph *graph)
{
	uint32_t *edges = graph->edges.items;

	for (uint32_t block = 0; block < mw_block_set_count(containers->blocks); block++) {
		bool is_text = container_of(containers, block) == STRING;

		for (uint32_t first = graph->first_edges[block], at = first;
		     at < graph->first_edges[block + 1]; at++) {
			if (graph->edges.count - at > PREFETCH_EDGES)
				__builtin_prefetch(&containers->marks[mw_edge_block(
					edges[at + PREFETCH_EDGES])]);

			enum container target = container_of(containers, mw_edge_block(edges[at]));

			if (target != NONE && !is_structural(containers, block, at - first, target))
				edges[at] |= MW_EDGE_WEAK;
			else if (is_text)
				edges[at] |= MW_EDGE_DOUBTFUL;
			else if (target != NONE)
				edges[at] &= ~MW_EDGE_DOUBTFUL;
		}
	}
}
