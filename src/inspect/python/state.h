/* What the files behind inspect/python/heap.h share. The offsets are of builds with a GIL. */
#ifndef MW_INSPECT_PYTHON_STATE_H
#define MW_INSPECT_PYTHON_STATE_H

#include "inspect/python/heap.h"
#include "runtimes/python/reader.h"
#include "unwind/code.h"

#define MW_PYTHON_WORD_BYTES sizeof(uint64_t)
#define MW_PYTHON_HEADER_BYTES 16 /* Of any object: its reference count and its type. */
#define MW_PYTHON_GC_HEAD_BYTES 16
#define MW_PYTHON_MANAGED_DICT_BYTES 24 /* Before the object. */

/* The types whose instances need more than a name. */
enum mw_python_kind {
	MW_PYTHON_OTHER,
	MW_PYTHON_ATOM, /* It refers to nothing. */
	MW_PYTHON_STR,
	MW_PYTHON_TUPLE,
	MW_PYTHON_LIST,
	MW_PYTHON_DEQUE,
	MW_PYTHON_DICT,
	MW_PYTHON_WEAKREF,
	MW_PYTHON_CODE,
	MW_PYTHON_METHOD,
	MW_PYTHON_MODULE,
	MW_PYTHON_CLASS,
};

struct mw_python_type {
	uint64_t addr;
	mw_type_id id;
	enum mw_python_kind kind;
	uint64_t prefix_bytes; /* From the start of an instance's block to the instance. */
	uint64_t basic_bytes, item_bytes;
	int64_t dict_offset, weaklist_offset;
	uint64_t dict; /* Of a class that was made at run time. */
	bool has_gc, has_managed_dict, has_inline_values;
	bool is_plain; /* An instance has attributes in a dict, and nothing else. */
};

/* What is known of a block. */
enum {
	MW_PYTHON_IS_OBJECT = 1,
	MW_PYTHON_IS_TRACKED = 2, /* By the collector. */
	MW_PYTHON_IS_KEPT = 4,    /* For good, or on a free list. */
	MW_PYTHON_IS_INSTANCE_DICT = 8,
	MW_PYTHON_IS_BUFFER = 16, /* No object, but one points to it. */
};

struct mw_python_list {
	uint32_t buffer, length;
};

struct mw_python_heap {
	const struct mw_dump *dump;
	const struct mw_feed *feed;
	struct mw_type_table *table;
	struct mw_code code; /* Of the interpreter. */
	struct mw_python python;
	struct mw_python_reader reader;
	uint64_t type_type; /* PyType_Type */

	const struct mw_block_set *blocks;
	uint8_t *traits;
	bool *is_barrier, *is_part;
	struct mw_map
		types; /* struct mw_python_type by address; NULL for what proved to be none. */
	MW_VEC(uint64_t) modules, classes, codes, deques;
	MW_VEC(struct mw_python_list) lists;

	struct mw_reach_rules rules;
	uint32_t interpreter, collector; /* Owners. */
};

static inline bool mw_python_is_object(const struct mw_python_heap *heap, uint32_t block)
{
	return heap->traits[block] & MW_PYTHON_IS_OBJECT;
}

/* 0 if it cannot be read. */
static inline uint64_t mw_python_heap_word(struct mw_python_heap *heap, uint64_t addr)
{
	return mw_python_view_word(mw_python_read, &heap->reader, addr);
}

/* NULL if there is no type at addr. */
const struct mw_python_type *mw_python_type_at(struct mw_python_heap *heap, uint64_t addr);

/* NULL if there is no object at addr. */
const struct mw_python_type *mw_python_type_of(struct mw_python_heap *heap, uint64_t object);

struct mw_python_item {
	uint64_t key, value;
};

typedef MW_VEC(struct mw_python_item) mw_python_items;

/* Each appends the items. False if there are more than `most`, or they cannot be read. */
bool mw_python_read_dict(struct mw_python_heap *heap, uint64_t dict, size_t most,
			 mw_python_items *items);
bool mw_python_read_attributes(struct mw_python_heap *heap, uint64_t object,
			       const struct mw_python_type *type, size_t most,
			       mw_python_items *items);

/* Weakens the edges that the buffers of containers have by chance. */
void mw_python_weaken_stale_edges(struct mw_python_heap *heap, struct mw_graph *graph);

/* Globals, attributes and locals. It sets the barriers that they need. */
void mw_python_add_variables(struct mw_python_heap *heap, struct mw_graph *graph);

#endif
