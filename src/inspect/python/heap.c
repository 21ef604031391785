#include "inspect/python/state.h"
#include "runtimes/python/detect.h"

#include "util/text.h"

#define NOT_COUNTED "Python's objects are not counted by type or variable"

static bool detect(struct mw_python_heap *heap, const struct mw_code *code)
{
	const char *problem = NULL;

	if (mw_python_detect(code->module, code->bias, &heap->python, &problem)) {
		heap->code = *code;
		heap->type_type = code->bias + mw_python_export(code->module, "PyType_Type").addr;
		if (heap->python.layout.free_threaded)
			problem =
				"a free-threaded build, which keeps them in an allocator of its own";
		else if (heap->python.layout.minor > MW_PYTHON_3_14)
			problem = "a version whose objects memwatch does not know";
		else
			return true;
	}
	if (problem)
		mw_feed_warn(heap->feed, heap->dump->pid, MW_WARN_NO_OBJECTS,
			     NOT_COUNTED ": %s is %s.", mw_module_path(code->module), problem);
	return false;
}

struct mw_python_heap *mw_python_heap_new(const struct mw_dump *dump, const struct mw_feed *feed,
					  struct mw_type_table *table)
{
	struct mw_python_heap *heap = mw_alloc(1, sizeof(*heap));
	const struct mw_module *previous = NULL;

	heap->dump = dump;
	heap->feed = feed;
	heap->table = table;
	heap->reader = (struct mw_python_reader){ .python = &heap->python, .memory = dump->memory };
	for (size_t i = 0; i < mw_image_code_count(dump->image); i++) {
		const struct mw_code *code = mw_image_code(dump->image, i);

		if (code->module && code->module != previous && detect(heap, code))
			return heap;
		previous = code->module;
	}
	free(heap);
	return NULL;
}

void mw_python_heap_free(struct mw_python_heap *heap)
{
	if (!heap)
		return;
	MW_MAP_FOREACH (slot, &heap->types)
		free(slot->pointer);
	mw_map_clear(&heap->types);
	MW_VEC_FREE(&heap->modules);
	MW_VEC_FREE(&heap->classes);
	MW_VEC_FREE(&heap->codes);
	MW_VEC_FREE(&heap->deques);
	MW_VEC_FREE(&heap->lists);
	mw_python_reader_release(&heap->reader);
	free(heap->traits);
	free(heap->is_barrier);
	free(heap->is_part);
	free(heap);
}

static bool is_interpreters(const struct mw_python_heap *heap, const struct mw_graph *graph,
			    struct mw_root_edge edge)
{
	const struct mw_graph_owner *owner = &graph->owners.items[edge.owner];
	const char *file = mw_text_basename(mw_module_path(heap->code.module));

	if (owner->kind != MW_OWNER_GLOBAL)
		return false;
	if (mw_text_starts(file, "python") || mw_text_starts(file, "libpython"))
		return mw_module_spans(heap->code.module, edge.place - heap->code.bias);
	/* A program that has the interpreter linked in also has globals of its own. */
	return mw_text_starts(owner->name, "_Py") || mw_text_starts(owner->name, "Py");
}

/* Its own globals all lead to the same modules and classes. */
static void join_interpreter(const struct mw_python_heap *heap, struct mw_graph *graph)
{
	for (size_t i = 0; i < graph->root_edges.count; i++) {
		struct mw_root_edge *edge = &graph->root_edges.items[i];

		if (is_interpreters(heap, graph, *edge))
			*edge = (struct mw_root_edge){ .owner = heap->interpreter,
						       .edge = edge->edge };
	}
}

static uint32_t keeper_of(void *context, uint32_t block)
{
	const struct mw_python_heap *heap = context;

	if (heap->traits[block] & MW_PYTHON_IS_KEPT)
		return heap->interpreter;
	if (heap->traits[block] & MW_PYTHON_IS_INSTANCE_DICT)
		return MW_NO_OWNER; /* It goes with its instance. */
	return heap->traits[block] & MW_PYTHON_IS_TRACKED ? heap->collector : MW_NO_OWNER;
}

const struct mw_reach_rules *mw_python_heap_add_owners(struct mw_python_heap *heap,
						       struct mw_graph *graph)
{
	if (!heap->modules.count)
		mw_feed_warn(heap->feed, heap->dump->pid, MW_WARN_NO_OBJECTS,
			     NOT_COUNTED
			     ": none was found. Python has not started, or runs with "
			     "-X dev, PYTHONMALLOC or an allocator that memwatch cannot read.");
	heap->interpreter = mw_graph_add_owner(graph, "the Python interpreter", MW_OWNER_GLOBAL,
					       MW_RANK_INTERPRETER);
	heap->collector = mw_graph_add_owner(graph, "Python's garbage collector", MW_OWNER_GLOBAL,
					     MW_RANK_INTERPRETER);
	mw_python_weaken_stale_edges(heap, graph);
	join_interpreter(heap, graph);
	mw_python_add_variables(heap, graph);
	heap->rules = (struct mw_reach_rules){ heap->is_barrier, keeper_of, heap };
	return &heap->rules;
}

static bool is_part_of(const struct mw_python_heap *heap, const mw_type_id *type_of, uint32_t block,
		       uint32_t parent)
{
	const struct mw_block_type *types = heap->table->types.items;

	if (heap->traits[block] & MW_PYTHON_IS_INSTANCE_DICT)
		return mw_python_is_object(heap, parent) &&
		       types[type_of[parent]].kind != MW_TYPE_CONTAINER;
	if (types[type_of[block]].kind != MW_TYPE_LOOK)
		return false;
	/* A deque's blocks and an OrderedDict's nodes lead to one another. */
	return mw_python_is_object(heap, parent) ||
	       (heap->is_part[parent] &&
		mw_text_starts(types[type_of[parent]].name, "collections."));
}

const bool *mw_python_heap_join_parts(struct mw_python_heap *heap, const struct mw_reach *reach,
				      mw_type_id *type_of)
{
	uint32_t count = mw_block_set_count(heap->blocks);

	heap->is_part = mw_alloc(count, sizeof(*heap->is_part));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t block = reach->order[i], parent = reach->parents[block];

		if (!(parent & MW_PARENT_IS_ROOT) && is_part_of(heap, type_of, block, parent)) {
			heap->is_part[block] = true;
			type_of[block] = type_of[parent];
		}
	}
	return heap->is_part;
}
