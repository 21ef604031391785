/* Type objects. */
#include <string.h>

#include "core/event.h"
#include "inspect/python/state.h"

#define MAX_NAME_BYTES 256
#define MAX_BASES 32
#define MAX_CANDIDATES (1 << 20)
#define MIN_CLASS_BYTES 880

/* The start of PyTypeObject, which no version has changed. */
struct type_object {
	uint64_t references, type, size, name, basic_size, item_size;
	uint64_t slots[15];
	uint64_t flags, doc, traverse, clear, compare;
	int64_t weaklist_offset;
	uint64_t more_slots[5];
	uint64_t base, dict, get, set;
	int64_t dict_offset;
};

enum {
	FLAG_INLINE_VALUES = 1 << 2,   /* From 3.13. */
	FLAG_MANAGED_WEAKREF = 1 << 3, /* From 3.12. */
	FLAG_MANAGED_DICT = 1 << 4,    /* From 3.11. */
	FLAG_HEAP_TYPE = 1 << 9,
	FLAG_HAVE_GC = 1 << 14,
};

static const struct known_type {
	const char *name;
	enum mw_python_kind kind;
	bool is_inherited;
} known_types[] = {
	{ "int", MW_PYTHON_ATOM, false },
	{ "float", MW_PYTHON_ATOM, false },
	{ "bytes", MW_PYTHON_ATOM, false },
	{ "str", MW_PYTHON_STR, false },
	{ "tuple", MW_PYTHON_TUPLE, true },
	{ "list", MW_PYTHON_LIST, true },
	{ "collections.deque", MW_PYTHON_DEQUE, true },
	{ "dict", MW_PYTHON_DICT, true },
	{ "weakref", MW_PYTHON_WEAKREF, true },
	{ "weakref.ReferenceType", MW_PYTHON_WEAKREF, true },
	{ "weakproxy", MW_PYTHON_WEAKREF, false },
	{ "weakref.ProxyType", MW_PYTHON_WEAKREF, false },
	{ "code", MW_PYTHON_CODE, false },
	{ "function", MW_PYTHON_METHOD, false },
	{ "property", MW_PYTHON_METHOD, false },
	{ "classmethod", MW_PYTHON_METHOD, false },
	{ "staticmethod", MW_PYTHON_METHOD, false },
	{ "method_descriptor", MW_PYTHON_METHOD, false },
	{ "member_descriptor", MW_PYTHON_METHOD, false },
	{ "getset_descriptor", MW_PYTHON_METHOD, false },
	{ "module", MW_PYTHON_MODULE, true },
	{ "type", MW_PYTHON_CLASS, true },
};

static bool read_type(const struct mw_python_heap *heap, uint64_t addr, struct type_object *type)
{
	return mw_memory_read(heap->dump->memory, addr, type, sizeof(*type));
}

static bool read_name(const struct mw_python_heap *heap, const struct type_object *type,
		      char name[MAX_NAME_BYTES])
{
	size_t len = mw_memory_read_some(heap->dump->memory, type->name, name, MAX_NAME_BYTES - 1);

	name[len] = '\0';
	return name[0];
}

static bool is_metatype(const struct mw_python_heap *heap, uint64_t addr)
{
	struct type_object type;

	for (int i = 0; addr != heap->type_type; i++, addr = type.base) {
		if (i == MAX_BASES || !read_type(heap, addr, &type))
			return false;
	}
	return true;
}

static enum mw_python_kind kind_of(const struct mw_python_heap *heap, struct type_object type)
{
	char name[MAX_NAME_BYTES];

	for (int depth = 0; depth < MAX_BASES; depth++) {
		/* A class of the program's has no module in its name. */
		bool is_built_in = read_name(heap, &type, name) &&
				   (!(type.flags & FLAG_HEAP_TYPE) || strchr(name, '.'));

		for (size_t i = 0; is_built_in && i < MW_COUNT(known_types); i++) {
			if (!strcmp(name, known_types[i].name))
				return !depth || known_types[i].is_inherited ? known_types[i].kind
									     : MW_PYTHON_OTHER;
		}
		if (!type.base || !read_type(heap, type.base, &type))
			break;
	}
	return MW_PYTHON_OTHER;
}

static uint64_t flags_of_version(unsigned minor)
{
	return (minor >= MW_PYTHON_3_11 ? FLAG_MANAGED_DICT : 0) |
	       (minor >= MW_PYTHON_3_12 ? FLAG_MANAGED_WEAKREF : 0) |
	       (minor >= MW_PYTHON_3_13 ? FLAG_INLINE_VALUES : 0) | FLAG_HEAP_TYPE | FLAG_HAVE_GC;
}

static struct mw_python_type *learn_type(struct mw_python_heap *heap, uint64_t addr)
{
	struct type_object object;
	char name[MAX_NAME_BYTES];

	if (!read_type(heap, addr, &object) || !is_metatype(heap, object.type) ||
	    object.basic_size < MW_PYTHON_HEADER_BYTES || !read_name(heap, &object, name))
		return NULL;

	uint64_t flags = object.flags & flags_of_version(heap->python.layout.minor);
	struct mw_python_type type = {
		.addr = addr,
		.kind = kind_of(heap, object),
		.basic_bytes = object.basic_size,
		.item_bytes = object.item_size,
		.dict_offset = object.dict_offset,
		.weaklist_offset = object.weaklist_offset,
		.dict = flags & FLAG_HEAP_TYPE ? object.dict : 0,
		.has_gc = flags & FLAG_HAVE_GC,
		.has_managed_dict = flags & FLAG_MANAGED_DICT,
		.has_inline_values = flags & FLAG_INLINE_VALUES,
	};
	bool nests = !type.dict && (type.kind == MW_PYTHON_TUPLE || type.kind == MW_PYTHON_LIST ||
				    type.kind == MW_PYTHON_DICT);
	uint64_t own_words = (uint64_t)(type.dict_offset > 0) + (type.weaklist_offset > 0);

	type.id = mw_type_table_add(heap->table, name,
				    nests ? MW_TYPE_CONTAINER : MW_TYPE_SCRIPT_CLASS);
	if (type.has_gc)
		type.prefix_bytes += MW_PYTHON_GC_HEAD_BYTES;
	if (flags & (FLAG_MANAGED_DICT | FLAG_MANAGED_WEAKREF))
		type.prefix_bytes += 2 * MW_PYTHON_WORD_BYTES;
	type.is_plain =
		(type.has_managed_dict || type.dict_offset > 0) && !type.item_bytes &&
		type.basic_bytes == MW_PYTHON_HEADER_BYTES + own_words * MW_PYTHON_WORD_BYTES;
	return mw_copy(&type, 1, sizeof(type));
}

/* Without reading it: a type is a variable, or fills a large block after the collector's head. */
static bool may_be_type(const struct mw_python_heap *heap, uint64_t addr)
{
	const struct mw_maps *maps = &heap->dump->maps;
	uint32_t block = mw_block_set_find(heap->blocks, addr);

	if (block != MW_NO_BLOCK) {
		uint64_t offset = addr - mw_block_addr(heap->blocks, block);

		return (offset == MW_PYTHON_GC_HEAD_BYTES ||
			offset == 2 * MW_PYTHON_GC_HEAD_BYTES) &&
		       mw_block_size(heap->blocks, block) >= MIN_CLASS_BYTES;
	}

	/* The end of a file's variables has no name, but follows a mapping that has. */
	size_t at = MW_FIRST_ABOVE(maps->vmas.items, maps->vmas.count, end, addr);
	const struct mw_vma *vma = &maps->vmas.items[at];

	return at < maps->vmas.count && vma->start <= addr && (vma->flags & MW_F_WRITE) &&
	       !(vma->flags & MW_F_SHARED) &&
	       (vma->name[0] == '/' || (at && vma[-1].name[0] == '/' && vma[-1].end == vma->start));
}

const struct mw_python_type *mw_python_type_at(struct mw_python_heap *heap, uint64_t addr)
{
	if (!addr || addr % MW_PYTHON_WORD_BYTES)
		return NULL;

	const struct mw_map_slot *known = mw_map_find(&heap->types, addr);

	if (known)
		return known->pointer;
	if (!may_be_type(heap, addr) || heap->types.count == MAX_CANDIDATES)
		return NULL;

	struct mw_python_type *type = learn_type(heap, addr);

	mw_map_put(&heap->types, addr)->pointer = type;
	return type;
}

const struct mw_python_type *mw_python_type_of(struct mw_python_heap *heap, uint64_t object)
{
	return mw_python_type_at(
		heap, mw_python_heap_word(heap, object + heap->python.layout.object.type));
}
