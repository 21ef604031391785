/* Tells which blocks are objects, and which of their words are references. */
#include "inspect/python/state.h"

#define WORD_BYTES MW_PYTHON_WORD_BYTES
#define MAX_PREFIX_WORDS 4
#define IMMORTAL_BIT (UINT32_C(1) << 31) /* From 3.12. */

/* Indexes of words in objects. */
enum {
	REFERENCES,
	TYPE,
	SIZE,
	LIST_ITEMS = 3,
	STR_STATE = 4,
	MODULE_DICT = 2,
	DEQUE_SPARE_BLOCKS = 10, /* From 3.11. */
	DEQUE_SPARE_COUNT = 16,
	WEAKREF_OBJECT = 2,
	WEAKREF_PREVIOUS = 5,
	WEAKREF_NEXT = 6,
};

struct object {
	const struct mw_python_type *type;
	const uint64_t *words; /* From its header on. */
	size_t count;
	int64_t first; /* The index of its header in the piece. */
};

static uint32_t block_at(const struct mw_heap_piece *piece, int64_t word)
{
	for (size_t i = 0; i < piece->pointer_count && piece->pointers[i].word <= word; i++) {
		if (piece->pointers[i].word == word)
			return mw_edge_block(piece->pointers[i].edge);
	}
	return MW_NO_BLOCK;
}

static bool find_object(struct mw_python_heap *heap, const struct mw_heap_piece *piece,
			struct object *object)
{
	for (size_t at = 0; at <= MAX_PREFIX_WORDS && at + TYPE < piece->count; at += 2) {
		/* An array of classes has a pointer where the count would be. 3.14 has flags above.
		 */
		if ((uint16_t)(piece->words[at] >> 32))
			continue;

		const struct mw_python_type *type =
			mw_python_type_at(heap, piece->words[at + TYPE]);

		if (!type || type->prefix_bytes != at * WORD_BYTES ||
		    (!at && mw_python_type_at(heap, piece->words[at])))
			continue;
		*object =
			(struct object){ type, piece->words + at, piece->count - at, (int64_t)at };
		return true;
	}
	return false;
}

/* Past them lies text, or what an earlier object left in the block. */
static uint64_t bytes_with_references(const struct mw_python_heap *heap,
				      const struct object *object)
{
	const struct mw_python_layout *layout = &heap->python.layout;
	const struct mw_python_type *type = object->type;
	size_t basic_words = type->basic_bytes / WORD_BYTES;

	if (type->kind == MW_PYTHON_ATOM || !object->words[REFERENCES])
		return 0;
	if (type->kind == MW_PYTHON_STR && object->count > STR_STATE) {
		uint64_t state = object->words[STR_STATE] >> layout->string.kind_shift;

		if (state & MW_PYTHON_TEXT_COMPACT)
			return state & MW_PYTHON_TEXT_ASCII ? layout->string.ascii_data
							    : layout->string.compact_data;
	}
	if (type->kind == MW_PYTHON_TUPLE && object->count > SIZE)
		return type->basic_bytes + object->words[SIZE] * WORD_BYTES;
	/* Inline values follow a word that starts with their capacity. */
	if (type->has_inline_values && object->count > basic_words)
		return type->basic_bytes +
		       (1 + (object->words[basic_words] & UINT8_MAX)) * WORD_BYTES;
	return type->item_bytes ? UINT64_MAX : type->basic_bytes;
}

static bool is_weak_word(const struct mw_python_heap *heap, const struct mw_python_type *type,
			 int64_t word)
{
	if (type->kind == MW_PYTHON_WEAKREF &&
	    (word == WEAKREF_OBJECT || word == WEAKREF_PREVIOUS || word == WEAKREF_NEXT))
		return true;
	if (type->kind == MW_PYTHON_DEQUE && heap->python.layout.minor >= MW_PYTHON_3_11 &&
	    word >= DEQUE_SPARE_BLOCKS && word < DEQUE_SPARE_BLOCKS + DEQUE_SPARE_COUNT)
		return true;
	/* Only a few bits of it are set, and the rest may be those of an old pointer. */
	if (type->kind == MW_PYTHON_STR && word == STR_STATE)
		return true;
	return word == REFERENCES || word * (int64_t)WORD_BYTES == type->weaklist_offset;
}

static void keep_references(const struct mw_python_heap *heap, const struct object *object,
			    struct mw_heap_piece *piece)
{
	uint64_t limit_words = bytes_with_references(heap, object) / WORD_BYTES;
	size_t kept = 0;

	for (size_t i = 0; i < piece->pointer_count; i++) {
		struct mw_pointer pointer = piece->pointers[i];
		int64_t word = pointer.word - object->first;

		/* The collector's two links join all its objects, whoever holds them. */
		if (word == -1 || word == -2)
			continue;
		if (!limit_words || (word > 0 && (uint64_t)word >= limit_words) ||
		    is_weak_word(heap, object->type, word))
			pointer.edge |= MW_EDGE_WEAK;
		piece->pointers[kept++] = pointer;
	}
	piece->pointer_count = kept;
}

static void note_parts(struct mw_python_heap *heap, const struct object *object,
		       const struct mw_heap_piece *piece)
{
	const struct mw_python_type *type = object->type;
	int64_t dict_offset = type->has_managed_dict ? -MW_PYTHON_MANAGED_DICT_BYTES
						     : MW_MAX(type->dict_offset, 0);
	uint32_t dict = dict_offset
				? block_at(piece, object->first + dict_offset / (int64_t)WORD_BYTES)
				: MW_NO_BLOCK;

	if (dict != MW_NO_BLOCK)
		heap->traits[dict] |= MW_PYTHON_IS_INSTANCE_DICT;
	if (type->kind == MW_PYTHON_DEQUE)
		MW_VEC_PUSH(&heap->deques, piece->addr + type->prefix_bytes);
	if (type->kind == MW_PYTHON_LIST) {
		uint32_t buffer = block_at(piece, object->first + LIST_ITEMS);

		if (buffer != MW_NO_BLOCK && object->words[SIZE] < UINT32_MAX)
			MW_VEC_PUSH(&heap->lists, (struct mw_python_list){
							  buffer, (uint32_t)object->words[SIZE] });
	}
}

/* Through a module, a class or code, any variable leads to all others. */
static void note_barriers(struct mw_python_heap *heap, const struct object *object,
			  const struct mw_heap_piece *piece)
{
	uint64_t addr = piece->addr + object->type->prefix_bytes;
	enum mw_python_kind kind = object->type->kind;

	if (kind == MW_PYTHON_MODULE) {
		uint32_t dict = block_at(piece, object->first + MODULE_DICT);

		if (dict != MW_NO_BLOCK) {
			heap->is_barrier[dict] = true;
			MW_VEC_PUSH(&heap->modules, object->words[MODULE_DICT]);
		}
	} else if (kind == MW_PYTHON_CLASS) {
		MW_VEC_PUSH(&heap->classes, addr);
	} else if (kind == MW_PYTHON_CODE) {
		MW_VEC_PUSH(&heap->codes, addr);
	} else {
		return;
	}
	heap->is_barrier[piece->block] = true;
}

mw_type_id mw_python_heap_look(struct mw_python_heap *heap, struct mw_heap_piece *piece)
{
	struct object object;

	if (!find_object(heap, piece, &object))
		return MW_NO_TYPE;

	uint8_t *traits = &heap->traits[piece->block];

	keep_references(heap, &object, piece);
	if (!object.words[REFERENCES]) {
		*traits |= MW_PYTHON_IS_KEPT;
		return mw_type_table_add(heap->table, "Python's free lists", MW_TYPE_SCRIPT_CLASS);
	}
	*traits |= MW_PYTHON_IS_OBJECT;
	if (object.type->has_gc && object.words[-2])
		*traits |= MW_PYTHON_IS_TRACKED;
	if (heap->python.layout.minor >= MW_PYTHON_3_12 &&
	    (object.words[REFERENCES] & IMMORTAL_BIT))
		*traits |= MW_PYTHON_IS_KEPT;
	note_parts(heap, &object, piece);
	note_barriers(heap, &object, piece);
	return object.type->id;
}
