/* The program's variables as owners: "app.cache.entries", "app.Model.registry", "rows in load". */
#include <ctype.h>
#include <string.h>

#include "inspect/python/state.h"
#include "util/scoped.h"
#include "util/text.h"

#define MAX_GLOBALS 100000
/* An instance with more is a table, whose keys may be the program's data. */
#define MAX_ATTRIBUTES 128
#define MAX_ATTRIBUTE_DEPTH 3
#define MAX_VARIABLES 1000000
#define MAX_FRAMES 1024
#define MAX_LOCALS 1024
#define MAX_CODE_NAMES 65536

struct variable {
	char *name;
	uint64_t value;
	uint32_t block;
	unsigned depth; /* How many attributes lead from a global to it. */
};

struct scope {
	char *name;
	uint64_t dict;
};

struct naming {
	struct mw_python_heap *heap;
	struct mw_graph *graph;
	struct mw_map strings;    /* By address. */
	struct mw_map owners;     /* Numbers plus 1, by the hash of the name. */
	struct mw_map code_names; /* The addresses of the names that the program's code uses. */
	MW_VEC(struct variable) globals;
	mw_python_items items;
};

/* "" if it is no str. */
static const char *string_at(struct naming *naming, uint64_t addr)
{
	struct mw_map_slot *slot = mw_map_put(&naming->strings, addr);

	if (!slot->pointer) {
		const struct mw_python_type *type = mw_python_type_of(naming->heap, addr);

		slot->pointer = type && type->kind == MW_PYTHON_STR
					? mw_python_read_string(&naming->heap->reader, addr)
					: mw_strdup("");
	}
	return slot->pointer;
}

static bool is_identifier(const char *name)
{
	for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
		if (isascii(*at) && !isalnum(*at) && *at != '_')
			return false;
	}
	return name[0] && !isdigit((uint8_t)name[0]);
}

/* MW_NO_BLOCK for a static object, and for one that no variable can own. */
static uint32_t block_of(const struct naming *naming, uint64_t value)
{
	const struct mw_python_heap *heap = naming->heap;
	uint32_t block = mw_block_set_find(heap->blocks, value);

	return block != MW_NO_BLOCK && !heap->is_barrier[block] ? block : MW_NO_BLOCK;
}

static void add_edge(struct naming *naming, const char *name, enum mw_owner_rank rank,
		     uint64_t value, uint32_t block)
{
	struct mw_map_slot *slot = mw_map_put(&naming->owners, mw_hash_bytes(name, strlen(name)));
	enum mw_owner_kind kind = rank == MW_RANK_SCRIPT_LOCAL ? MW_OWNER_STACK : MW_OWNER_GLOBAL;

	/* If this is its only reference, any other word that leads to it is stale. */
	if (mw_python_heap_word(naming->heap, value & ~(uint64_t)MW_PYTHON_REFERENCE_TAGS) == 1)
		naming->heap->is_barrier[block] = true;
	if (!slot->number)
		slot->number = 1 + mw_graph_add_owner(naming->graph, name, kind, rank);
	MW_VEC_PUSH(&naming->graph->root_edges,
		    (struct mw_root_edge){ .owner = (uint32_t)slot->number - 1, .edge = block });
}

static void add_global(struct naming *naming, const char *scope, struct mw_python_item item,
		       unsigned depth)
{
	uint32_t block = block_of(naming, item.value);

	if (block == MW_NO_BLOCK || naming->globals.count == MAX_VARIABLES)
		return;

	const char *name = string_at(naming, item.key);

	if (is_identifier(name) && !(mw_text_starts(name, "__") && mw_text_ends(name, "__")))
		MW_VEC_PUSH(&naming->globals, (struct variable){ mw_format("%s.%s", scope, name),
								 item.value, block, depth });
}

static bool read_scope(struct naming *naming, uint64_t dict)
{
	naming->items.count = 0;
	return mw_python_read_dict(naming->heap, dict, MAX_GLOBALS, &naming->items);
}

/* Among the items that were read last; "" if there is none. */
static const char *string_named(struct naming *naming, const char *key)
{
	for (size_t i = 0; i < naming->items.count; i++) {
		if (!strcmp(string_at(naming, naming->items.items[i].key), key))
			return string_at(naming, naming->items.items[i].value);
	}
	return "";
}

/* What a script has under a name, it has mostly imported from a module that is the better name. */
static int script_last(const void *left, const void *right)
{
	const struct scope *a = left, *b = right;
	int order = !strcmp(a->name, "__main__") - !strcmp(b->name, "__main__");

	return order ? order : strcmp(a->name, b->name);
}

static void add_modules(struct naming *naming)
{
	size_t count = naming->heap->modules.count;
	MW_FREED struct scope *modules = mw_alloc(count, sizeof(*modules));

	for (size_t i = 0; i < count; i++) {
		modules[i].dict = naming->heap->modules.items[i];
		read_scope(naming, modules[i].dict);
		modules[i].name = mw_strdup(string_named(naming, "__name__"));
	}
	qsort(modules, count, sizeof(*modules), script_last);
	for (size_t i = 0; i < count; i++) {
		if (modules[i].name[0] && read_scope(naming, modules[i].dict)) {
			for (size_t at = 0; at < naming->items.count; at++)
				add_global(naming, modules[i].name, naming->items.items[at], 0);
		}
		free(modules[i].name);
	}
}

static void add_class(struct naming *naming, uint64_t addr)
{
	struct mw_python_heap *heap = naming->heap;
	const struct mw_python_type *class = mw_python_type_at(heap, addr);

	if (!class || !read_scope(naming, class->dict))
		return;

	const char *module = string_named(naming, "__module__");
	MW_FREED char *scope = mw_format("%s%s%s", module, module[0] ? "." : "",
					 heap->table->types.items[class->id].name);

	for (size_t i = 0; i < naming->items.count; i++) {
		struct mw_python_item item = naming->items.items[i];
		const struct mw_python_type *type = mw_python_type_of(heap, item.value);

		/* The interpreter's own cache of subclasses is in every abstract class. */
		if (type && type->kind != MW_PYTHON_METHOD &&
		    strcmp(string_at(naming, item.key), "_abc_impl") != 0)
			add_global(naming, scope, item, 0);
	}
}

/* They are interned, so an attribute that the code names has the very same str as its key. */
static void add_code_names(struct naming *naming, uint64_t code)
{
	struct mw_python_heap *heap = naming->heap;
	uint64_t co_names = heap->python.layout.minor < MW_PYTHON_3_11 ? 64 : 32;
	uint64_t names = mw_python_heap_word(heap, code + co_names);
	const struct mw_python_type *tuple = mw_python_type_of(heap, names);

	if (!tuple || tuple->kind != MW_PYTHON_TUPLE)
		return;

	uint64_t count = mw_python_heap_word(heap, names + heap->python.layout.object.size);

	for (uint64_t i = 0; count <= MAX_CODE_NAMES && i < count; i++)
		mw_map_put(&naming->code_names,
			   mw_python_heap_word(heap, names + tuple->basic_bytes +
							     i * MW_PYTHON_WORD_BYTES));
}

/*
 * If the variable is a plain instance, its attributes own in its place. It becomes a barrier, so
 * that it has this one name, and what points back to it does not share all its attributes.
 */
static bool split(struct naming *naming, struct variable variable)
{
	struct mw_python_heap *heap = naming->heap;
	const struct mw_python_type *type = mw_python_type_of(heap, variable.value);

	naming->items.count = 0;
	if (!type || !type->is_plain || variable.depth == MAX_ATTRIBUTE_DEPTH ||
	    !mw_python_read_attributes(heap, variable.value, type, MAX_ATTRIBUTES, &naming->items))
		return false;
	for (size_t i = 0; i < naming->items.count; i++) {
		struct mw_python_item item = naming->items.items[i];

		/* A name that no code has came from data, as with setattr or
		 * SimpleNamespace(**row). */
		if (!mw_map_find(&naming->code_names, item.key) ||
		    !is_identifier(string_at(naming, item.key)))
			return false;
		/* A node of a list or a tree stands for all of it. */
		if (mw_python_type_of(heap, item.value) == type)
			return false;
	}
	heap->is_barrier[variable.block] = true;
	for (size_t i = 0; i < naming->items.count; i++)
		add_global(naming, variable.name, naming->items.items[i], variable.depth + 1);
	return true;
}

static void add_locals(struct naming *naming, const struct mw_python_frame *frame)
{
	/* From 3.9 on: where a frame has its locals, and its code their names. */
	static const struct {
		uint16_t locals, names;
	} offsets[] = { { 360, 72 }, { 352, 72 }, { 72, 96 }, { 72, 96 }, { 72, 96 }, { 80, 96 } };
	struct mw_python_heap *heap = naming->heap;
	size_t version = heap->python.layout.minor - MW_PYTHON_3_9;
	uint64_t names = mw_python_heap_word(heap, frame->code + offsets[version].names);
	const struct mw_python_type *tuple = mw_python_type_of(heap, names);
	struct mw_python_code code;

	if (!tuple || tuple->kind != MW_PYTHON_TUPLE ||
	    !mw_python_read_code(&heap->reader, frame->code, &code))
		return;

	uint64_t count = mw_python_heap_word(heap, names + heap->python.layout.object.size);

	for (uint64_t i = 0; i < MW_MIN(count, MAX_LOCALS); i++) {
		uint64_t at = i * MW_PYTHON_WORD_BYTES;
		uint64_t value =
			mw_python_heap_word(heap, frame->addr + offsets[version].locals + at);
		uint32_t block = block_of(naming, value);

		if (block == MW_NO_BLOCK)
			continue;

		const char *local = string_at(
			naming, mw_python_heap_word(heap, names + tuple->basic_bytes + at));
		MW_FREED char *name = mw_format("%s in %s", local, string_at(naming, code.name));

		add_edge(naming, name, MW_RANK_SCRIPT_LOCAL, value, block);
	}
}

static bool add_thread(void *context, const struct mw_python_thread *thread)
{
	struct naming *naming = context;
	MW_FREED struct mw_python_frame *frames = mw_alloc(MAX_FRAMES, sizeof(*frames));
	size_t count =
		mw_python_read_frames(&naming->heap->reader, thread->state, frames, MAX_FRAMES);

	while (count)
		add_locals(naming, &frames[--count]);
	return true;
}

void mw_python_add_variables(struct mw_python_heap *heap, struct mw_graph *graph)
{
	struct naming naming = { .heap = heap, .graph = graph };

	for (size_t i = 0; i < heap->codes.count; i++)
		add_code_names(&naming, heap->codes.items[i]);
	add_modules(&naming);
	for (size_t i = 0; i < heap->classes.count; i++)
		add_class(&naming, heap->classes.items[i]);
	/* Attributes join the end of the list, so an instance gets the shortest of its names. */
	for (size_t i = 0; i < naming.globals.count; i++) {
		struct variable variable = naming.globals.items[i];

		if (!heap->is_barrier[variable.block] && !split(&naming, variable))
			add_edge(&naming, variable.name, MW_RANK_SCRIPT_GLOBAL, variable.value,
				 variable.block);
		free(variable.name);
	}
	mw_python_visit_threads(&heap->reader, add_thread, &naming);
	MW_MAP_FOREACH (slot, &naming.strings)
		free(slot->pointer);
	mw_map_clear(&naming.strings);
	mw_map_clear(&naming.code_names);
	mw_map_clear(&naming.owners);
	MW_VEC_FREE(&naming.globals);
	MW_VEC_FREE(&naming.items);
}
