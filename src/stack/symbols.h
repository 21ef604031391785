/* ELF symbol tables. */
#ifndef MW_STACK_SYMBOLS_H
#define MW_STACK_SYMBOLS_H

#include "stack/code.h"
#include "stack/spans.h"
#include "stack/view.h"

/* As mw_module_functions. */
bool mw_symbols_visit(struct mw_view *view, mw_function_visitor *visit, void *context);

/* Fills an index whose names are mangled; among aliases, the one that users know ranks first. */
void mw_symbols_index(struct mw_view *view, mw_spans *index);

#endif
