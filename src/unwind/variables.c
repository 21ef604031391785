#include "unwind/variables.h"

#include "symbols/data.h"

static struct mw_variable variable_of(const struct mw_code *code,
				      const struct mw_elf_symbol *symbol)
{
	return (struct mw_variable){ symbol, code->module,
				     symbol->addr + (symbol->is_tls ? 0 : code->bias) };
}

static int precedence(struct mw_module *module, const struct mw_elf_symbol *symbol)
{
	return 2 * (symbol->binding != STB_LOCAL) + mw_elf_is_program(mw_module_elf(module));
}

struct mw_variable mw_image_find_variable(const struct mw_image *image, const char *name)
{
	struct mw_variable best = { 0 };

	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);
		const struct mw_elf_symbol *symbol =
			code->module ? mw_module_find_data(code->module, name) : NULL;

		if (symbol && (!best.symbol || precedence(code->module, symbol) >
						       precedence(best.module, best.symbol)))
			best = variable_of(code, symbol);
	}
	return best;
}

/* An image has only executable ranges, but all of a file's segments share their bias. */
struct mw_variable mw_image_variable_at(const struct mw_image *image, uint64_t addr)
{
	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);

		if (!code->module || !mw_module_spans(code->module, addr - code->bias))
			continue;

		const struct mw_elf_symbol *symbol =
			mw_module_data_at(code->module, addr - code->bias);

		if (symbol)
			return variable_of(code, symbol);
	}
	return (struct mw_variable){ 0 };
}
