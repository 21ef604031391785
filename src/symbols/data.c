#include "symbols/data.h"

#include <string.h>

#include "symbols/state.h"

static void add_symbol(void *context, const struct mw_elf_symbol *symbol)
{
	struct mw_data_index *index = context;
	mw_spans *spans = symbol->is_tls ? &index->by_tls_offset : &index->by_addr;
	const struct mw_span span = { .start = symbol->addr,
				      .end = symbol->addr + symbol->len_bytes,
				      .number = index->symbols.count,
				      .rank = mw_symbol_rank(symbol) };

	MW_VEC_PUSH(spans, span);
	MW_VEC_PUSH(&index->symbols, *symbol);
}

static const struct mw_data_index *index_of(struct mw_module *module)
{
	struct mw_data_index *index = &module->data;

	if (!index->is_built && mw_module_intact(module)) {
		mw_symbols_visit_data(&module->view, add_symbol, index);
		mw_spans_sort(&index->by_addr);
		mw_spans_sort(&index->by_tls_offset);
	}
	index->is_built = true;
	return index;
}

const struct mw_elf_symbol *mw_module_find_data(struct mw_module *module, const char *name)
{
	const struct mw_data_index *index = index_of(module);
	const struct mw_elf_symbol *best = NULL;
	const size_t len = strlen(name);

	for (size_t i = 0; i < index->symbols.count; i++) {
		const struct mw_elf_symbol *symbol = &index->symbols.items[i];

		if (strncmp(symbol->name, name, len) == 0 &&
		    (!symbol->name[len] || symbol->name[len] == '@') &&
		    (!best || mw_symbol_rank(symbol) > mw_symbol_rank(best)))
			best = symbol;
	}
	return best;
}

static const struct mw_elf_symbol *find(const struct mw_data_index *index, bool is_tls,
					uint64_t addr)
{
	const struct mw_span *span =
		mw_spans_find(is_tls ? &index->by_tls_offset : &index->by_addr, addr);

	return span ? &index->symbols.items[span->number] : NULL;
}

const struct mw_elf_symbol *mw_module_data_at(struct mw_module *module, uint64_t addr)
{
	return find(index_of(module), false, addr);
}

const struct mw_elf_symbol *mw_module_tls_at(struct mw_module *module, uint64_t offset)
{
	return find(index_of(module), true, offset);
}
