/* Nothing here touches what the tracer's thread changes. */
#include "symbols/resolve.h"

#include "symbols/demangle.h"
#include "symbols/state.h"

/* The original may stand in a mapped file, which can change. */
static const char *keep(struct mw_name_state *names, const char *text, char *(*copy)(const char *))
{
	if (!text || !*text)
		return NULL;

	struct mw_map_slot *slot = mw_map_put(&names->texts, (uintptr_t)text);

	if (!slot->pointer)
		slot->pointer = copy(text);
	return slot->pointer;
}

static struct mw_symbol find_in_tables(struct mw_name_state *names,
				       const struct mw_runtime_names *runtime, uint64_t addr)
{
	struct mw_symbol symbol = { 0 };

	if (!names->indexed) {
		names->indexed = true;
		names->runtime_table = runtime->open(names->view.elf);
		mw_symbols_index(&names->view, &names->symbols);
	}
	if (runtime->find(names->runtime_table, addr, &symbol)) {
		symbol.function = keep(names, symbol.function, mw_strdup);
		symbol.file = keep(names, symbol.file, mw_strdup);
		return symbol;
	}

	const struct mw_span *span = mw_spans_find(&names->symbols, addr);

	return (struct mw_symbol){ .function = span ? keep(names, span->name, mw_demangle) : NULL };
}

static size_t find_in_dwarf(struct mw_name_state *names, uint64_t addr, struct mw_symbol *symbols)
{
	if (!names->lines && mw_elf_view_dwarf(&names->view))
		names->lines = mw_lines_new(names->view.dwarf);

	size_t count = names->lines ? mw_lines_find(names->lines, addr, symbols) : 0;

	for (size_t i = 0; i < count; i++) {
		symbols[i].function = keep(names, symbols[i].function, mw_demangle);
		symbols[i].file = keep(names, symbols[i].file, mw_strdup);
	}
	return count;
}

size_t mw_frame_resolve(const struct mw_runtime_names *runtime, const struct mw_frame *frame,
			bool quick, struct mw_symbol *symbols)
{
	struct mw_module *module = (struct mw_module *)frame->code;

	symbols[0] = (struct mw_symbol){ 0 };
	if (module && module->perfmap)
		symbols[0].function = mw_perfmap_find(module->perfmap, frame->offset);
	if (!module || !mw_view_intact(module, &module->names.view))
		return 1;

	struct mw_symbol outer = find_in_tables(&module->names, runtime, frame->offset);
	size_t count = quick ? 0 : find_in_dwarf(&module->names, frame->offset, symbols);

	if (!count) {
		symbols[0] = outer;
		return 1;
	}
	/* A function has the same name whether or not the answer is quick. */
	if (outer.function)
		symbols[count - 1].function = outer.function;
	return count;
}
