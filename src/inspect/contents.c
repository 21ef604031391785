#include "inspect/contents.h"

#include <string.h>

#include "inspect/rows.h"
#include "inspect/types/classes.h"
#include "inspect/types/containers.h"
#include "inspect/types/looks.h"
#include "util/text.h"

struct inspection {
	const struct mw_dump *dump;
	struct mw_progress *progress;
	struct mw_block_set blocks;
	struct mw_roots *roots;
	struct mw_graph graph;
	struct mw_reach reach;

	struct mw_type_table table;
	mw_type_id *type_of;
	struct mw_classes classes;
	struct mw_containers *containers;
	struct mw_looks looks;
};

static void add_block(void *context, uint64_t addr, uint64_t size_bytes)
{
	mw_block_set_add(context, addr, size_bytes);
}

static void look_at(void *context, struct mw_piece *piece)
{
	struct inspection *inspection = context;

	if (piece->is_first) {
		uint64_t size_bytes = mw_block_size(&inspection->blocks, piece->block);
		mw_type_id type = mw_classes_type(&inspection->classes, piece, size_bytes);

		if (type == MW_NO_TYPE)
			type = mw_looks_type(&inspection->looks, piece, size_bytes);
		inspection->type_of[piece->block] = type;
	}
	if (piece->pointer_count || piece->is_first)
		mw_containers_look(inspection->containers, piece);
}

/* C's own buffers and lists can look the same as the standard containers. */
static bool is_cpp(const struct inspection *inspection)
{
	const struct mw_maps *maps = &inspection->dump->maps;

	for (size_t i = 0; i < maps->vmas.count; i++) {
		const char *file = mw_text_basename(maps->vmas.items[i].name);

		if (mw_text_starts(file, "libstdc++.so") || mw_text_starts(file, "libc++.so"))
			return true;
	}
	return inspection->classes.has_any;
}

static bool read_graph(struct inspection *inspection, const struct mw_heap_layout *layout)
{
	const struct mw_dump *dump = inspection->dump;
	struct mw_piece_visitor visitor = { look_at, inspection };

	mw_block_set_index(&inspection->blocks);
	inspection->roots = mw_roots_new(dump, &layout->own);
	inspection->type_of =
		mw_alloc(mw_block_set_count(&inspection->blocks), sizeof(*inspection->type_of));
	inspection->containers = mw_containers_new(&inspection->blocks, dump->page_bytes,
						   strcmp(layout->allocator, "glibc") != 0);
	if (!mw_graph_read(dump, inspection->roots, &inspection->blocks, &visitor,
			   inspection->progress, &inspection->graph))
		return false;
	if (is_cpp(inspection))
		mw_containers_name(inspection->containers, &inspection->graph, &inspection->table,
				   inspection->type_of);
	mw_containers_free(inspection->containers);
	inspection->containers = NULL;
	return true;
}

static const char *doubt_of(const struct inspection *inspection,
			    const struct mw_heap_layout *layout)
{
	if (layout->is_partial)
		return "part of the heap could not be read";
	if (inspection->graph.is_cut)
		return "it has more pointers than memwatch can follow";
	return mw_roots_doubt(inspection->roots);
}

static bool inspect(struct inspection *inspection, bool show_contents, struct mw_contents *contents)
{
	if (!read_graph(inspection, &contents->layout) ||
	    !mw_reach_find(&inspection->graph, NULL, inspection->progress, &inspection->reach))
		return false;

	struct mw_known_blocks known = {
		.dump = inspection->dump,
		.roots = inspection->roots,
		.graph = &inspection->graph,
		.reach = &inspection->reach,
		.table = &inspection->table,
		.type_of = inspection->type_of,
		.show_contents = show_contents,
	};

	contents->doubt = doubt_of(inspection, &contents->layout);
	return mw_rows_sum(&known, inspection->progress, contents);
}

static struct inspection *inspection_new(const struct mw_dump *dump, struct mw_progress *progress)
{
	struct inspection *inspection = mw_alloc(1, sizeof(*inspection));

	inspection->dump = dump;
	inspection->progress = progress;
	inspection->looks.table = &inspection->table;
	mw_type_table_init(&inspection->table);
	mw_classes_init(&inspection->classes, dump, &inspection->table);
	return inspection;
}

static void inspection_free(struct inspection *inspection)
{
	mw_containers_free(inspection->containers);
	mw_classes_release(&inspection->classes);
	free(inspection->type_of);
	mw_type_table_release(&inspection->table);
	mw_reach_release(&inspection->reach);
	mw_graph_release(&inspection->graph);
	mw_roots_free(inspection->roots);
	mw_block_set_release(&inspection->blocks);
	free(inspection);
}

bool mw_contents_read(const struct mw_dump *dump, const struct mw_feed *feed, bool show_contents,
		      struct mw_progress *progress, struct mw_contents *contents)
{
	struct inspection *inspection = inspection_new(dump, progress);

	*contents = (struct mw_contents){ 0 };

	bool is_done =
		mw_heap_layout_read(dump, feed, progress, add_block, &inspection->blocks,
				    &contents->layout) &&
		(!contents->layout.is_walked || inspect(inspection, show_contents, contents));

	inspection_free(inspection);
	return is_done;
}

void mw_contents_release(struct mw_contents *contents)
{
	for (size_t i = 0; i < contents->types.count; i++) {
		free(contents->types.items[i].name);
		free(contents->types.items[i].sample);
	}
	for (size_t i = 0; i < contents->owners.count; i++) {
		free(contents->owners.items[i].name);
		free(contents->owners.items[i].variable);
	}
	MW_VEC_FREE(&contents->types);
	MW_VEC_FREE(&contents->owners);
	MW_VEC_FREE(&contents->paths);
	mw_heap_layout_release(&contents->layout);
	*contents = (struct mw_contents){ 0 };
}
