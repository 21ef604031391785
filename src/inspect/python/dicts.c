/* The items of a dict, and the attributes of an instance. */
#include "inspect/python/state.h"
#include "util/scoped.h"

#define WORD_BYTES MW_PYTHON_WORD_BYTES
#define MANAGED_VALUES_BYTES 32 /* Before the object, in 3.11. */
#define GENERAL_KEYS 0

enum {
	DICT_KEYS = 32,
	DICT_VALUES = 40,
	VALUES_ARE_VALID = 3
};

/* Where a table of keys has its entries. */
struct entries {
	uint64_t addr, count;
	size_t words; /* Of each. The key and the value are the last two. */
};

static struct entries entries_before_3_11(struct mw_python_heap *heap, uint64_t keys)
{
	enum {
		SLOTS = 8,
		COUNT = 32,
		INDEXES = 40
	};
	uint64_t slots = mw_python_heap_word(heap, keys + SLOTS);
	uint64_t index_bytes = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;

	return (struct entries){ keys + INDEXES + slots * index_bytes,
				 mw_python_heap_word(heap, keys + COUNT), 3 };
}

static struct entries entries_of(struct mw_python_heap *heap, uint64_t keys)
{
	enum {
		SHAPE = 8,
		COUNT = 24,
		INDEXES = 32
	};

	if (heap->python.layout.minor < MW_PYTHON_3_11)
		return entries_before_3_11(heap, keys);

	/* Three bytes: the logarithms of the slots and of the indexes' bytes, and the kind. */
	uint64_t shape = mw_python_heap_word(heap, keys + SHAPE);

	return (struct entries){ keys + INDEXES + (UINT64_C(1) << (shape >> 8 & 63)),
				 mw_python_heap_word(heap, keys + COUNT),
				 (uint8_t)(shape >> 16) == GENERAL_KEYS ? 3 : 2 };
}

/* `values` is 0 if they are among the keys, which instances of one class otherwise share. */
static bool read_items(struct mw_python_heap *heap, uint64_t keys, uint64_t values, size_t most,
		       mw_python_items *items)
{
	struct entries entries = entries_of(heap, keys);

	if (!keys || entries.count > most)
		return false;

	MW_FREED uint64_t *words = mw_alloc(entries.count, entries.words * WORD_BYTES);

	if (entries.count && !mw_memory_read(heap->dump->memory, entries.addr, words,
					     entries.count * entries.words * WORD_BYTES))
		return false;
	if (values && heap->python.layout.minor >= MW_PYTHON_3_13) {
		entries.count =
			MW_MIN(entries.count, mw_python_heap_word(heap, values) & UINT8_MAX);
		values += WORD_BYTES;
	}
	for (size_t i = 0; i < entries.count; i++) {
		const uint64_t *pair = &words[(i + 1) * entries.words - 2];
		uint64_t value =
			values ? mw_python_heap_word(heap, values + i * WORD_BYTES) : pair[1];

		if (pair[0] && value)
			MW_VEC_PUSH(items, (struct mw_python_item){ pair[0], value });
	}
	return true;
}

bool mw_python_read_dict(struct mw_python_heap *heap, uint64_t dict, size_t most,
			 mw_python_items *items)
{
	const struct mw_python_type *type = mw_python_type_of(heap, dict);

	return type && type->kind == MW_PYTHON_DICT &&
	       read_items(heap, mw_python_heap_word(heap, dict + DICT_KEYS),
			  mw_python_heap_word(heap, dict + DICT_VALUES), most, items);
}

/* Of an instance that has no dict object; 0 if it has one, or no attributes. */
static uint64_t bare_values(struct mw_python_heap *heap, uint64_t object,
			    const struct mw_python_type *type, uint64_t dict)
{
	unsigned minor = heap->python.layout.minor;

	if (minor == MW_PYTHON_3_11)
		return mw_python_heap_word(heap, object - MANAGED_VALUES_BYTES);
	if (minor == MW_PYTHON_3_12)
		return dict & 1 ? dict + 1 : 0;

	uint64_t values = object + type->basic_bytes;

	if (!type->has_inline_values)
		return 0;
	return (uint8_t)(mw_python_heap_word(heap, values) >> 8 * VALUES_ARE_VALID) ? values : 0;
}

bool mw_python_read_attributes(struct mw_python_heap *heap, uint64_t object,
			       const struct mw_python_type *type, size_t most,
			       mw_python_items *items)
{
	if (!type->has_managed_dict)
		return mw_python_read_dict(
			heap, mw_python_heap_word(heap, object + (uint64_t)type->dict_offset), most,
			items);

	uint64_t dict = mw_python_heap_word(heap, object - MW_PYTHON_MANAGED_DICT_BYTES);
	uint64_t values = bare_values(heap, object, type, dict);
	uint64_t cached_keys_offset = heap->python.layout.minor == MW_PYTHON_3_11 ? 872 : 880;

	if (!values)
		return mw_python_read_dict(heap, dict, most, items);
	return read_items(heap, mw_python_heap_word(heap, type->addr + cached_keys_offset), values,
			  most, items);
}
