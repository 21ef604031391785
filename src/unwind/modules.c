/* What the images of a run share. */
#include "runtimes/go/pclntab.h"
#include "unwind/state.h"

struct mw_modules *mw_modules_new(const struct mw_feed *feed, unsigned depth)
{
	struct mw_modules *modules = mw_alloc(1, sizeof(*modules));

	modules->feed = feed;
	modules->cache = mw_module_cache_new(feed);
	modules->depth = MW_MAX(depth, 1);
	modules->busiest_memory = mw_memory_of(0);
	modules->frames = mw_alloc(modules->depth, sizeof(*modules->frames));
	return modules;
}

void mw_modules_read_scripts(struct mw_modules *modules)
{
	modules->reads_scripts = true;
}

void mw_modules_free(struct mw_modules *modules)
{
	if (!modules)
		return;
	MW_MAP_FOREACH (slot, &modules->tables)
		mw_unwind_tables_free(slot->pointer);
	mw_map_clear(&modules->tables);
	mw_map_clear(&modules->runtimes);
	mw_module_cache_free(modules->cache);
	mw_memory_close(&modules->busiest_memory);
	free(modules->frames);
	MW_VEC_FREE(&modules->places);
	MW_VEC_FREE(&modules->calls);
	MW_VEC_FREE(&modules->merged);
	free(modules);
}

struct mw_pc_info *mw_modules_pc_info(struct mw_modules *modules, struct mw_module *module,
				      uint64_t addr)
{
	struct mw_map_slot *slot = mw_map_put(&modules->tables, (uintptr_t)module);

	if (!slot->pointer)
		slot->pointer = mw_unwind_tables_new(module);
	return mw_pc_info_of(slot->pointer, modules->feed->stacks, addr);
}

size_t mw_modules_resolve(void *context, const struct mw_frame *frame, bool quick,
			  struct mw_symbol *symbols)
{
	(void)context;
	return mw_frame_resolve(&mw_go_names, frame, quick, symbols);
}
