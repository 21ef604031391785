#include "symbols/module.h"

#include "symbols/state.h"

static void release_names(struct mw_name_state *names)
{
	MW_MAP_FOREACH (slot, &names->texts)
		free(slot->pointer);
	mw_map_clear(&names->texts);
	free(names->runtime_table);
	mw_lines_free(names->lines);
	MW_VEC_FREE(&names->symbols);
	mw_elf_view_close(&names->view);
}

void mw_module_free(struct mw_module *module)
{
	release_names(&module->names);
	MW_VEC_FREE(&module->data.symbols);
	MW_VEC_FREE(&module->data.by_addr);
	MW_VEC_FREE(&module->data.by_tls_offset);
	mw_elf_view_close(&module->view);
	mw_perfmap_free(module->perfmap);
	free(module->recovered);
	free(module->path);
	free(module);
}

uint64_t mw_module_bias(const struct mw_module *module, const struct mw_code_range *range)
{
	uint64_t bias = range->addr - range->file_offset;
	uint64_t shift = 0;
	GElf_Phdr load;

	/* Segments may share a page of the file, and then it is the code that was meant. */
	for (size_t i = 0; mw_elf_next_segment(module->view.elf, PT_LOAD, &i, &load);) {
		if (load.p_offset >= range->file_offset + range->len_bytes ||
		    load.p_offset + load.p_filesz <= range->file_offset)
			continue;
		shift = load.p_vaddr - load.p_offset;
		if (load.p_flags & PF_X)
			break;
	}
	return bias - shift;
}

static void find_extent(struct mw_module *module)
{
	GElf_Phdr load;

	module->start_addr = UINT64_MAX;
	for (size_t i = 0; mw_elf_next_segment(module->view.elf, PT_LOAD, &i, &load);) {
		module->start_addr = MW_MIN(module->start_addr, load.p_vaddr);
		module->end_addr = MW_MAX(module->end_addr, load.p_vaddr + load.p_memsz);
	}
}

bool mw_module_spans(struct mw_module *module, uint64_t addr)
{
	if (!module->start_addr && !module->end_addr)
		find_extent(module);
	return addr >= module->start_addr && addr < module->end_addr;
}

bool mw_module_intact(const struct mw_module *module)
{
	return mw_view_intact(module, &module->view);
}

mw_frame_id mw_module_frame(struct mw_module *module, struct mw_stacks *stacks, uint64_t addr)
{
	const struct mw_frame frame = {
		.module = module->path_id, .has_offset = true, .offset = addr, .code = module
	};

	return module->path || module->perfmap ? mw_stacks_add_frame(stacks, &frame) : 0;
}

struct mw_elf_view *mw_module_view(struct mw_module *module)
{
	return &module->view;
}

const char *mw_module_path(const struct mw_module *module)
{
	return module->path;
}

Elf *mw_module_elf(struct mw_module *module)
{
	return module->view.elf;
}

Dwarf *mw_module_dwarf(struct mw_module *module)
{
	return mw_elf_view_dwarf(&module->view);
}

bool mw_module_functions(struct mw_module *module, mw_elf_symbol_visitor *visit, void *context)
{
	return mw_symbols_visit(&module->view, visit, context);
}
