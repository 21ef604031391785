/* Where the terms of an expression are to be read, at one function's entry. */
#ifndef MW_HEAP_CUSTOM_PARAMS_H
#define MW_HEAP_CUSTOM_PARAMS_H

#include "heap/custom/expr.h"
#include "heap/custom/params_index.h"
#include "heap/custom/params_location.h"
#include "util/scoped.h"

struct mw_params;

/* What is known of a function's parameters. Without debug information that is only the ABI. */
struct mw_params *mw_params_new(struct mw_die_index *index, const struct mw_abi *abi,
				const struct mw_elf_symbol *function);
void mw_params_free(struct mw_params *params);
MW_DEFINE_DROP(mw_params)

/* Returns why the term cannot be read, for the caller to free; or NULL. */
char *mw_params_locate(struct mw_params *params, const struct mw_term *term,
		       struct mw_operand *operand);

bool mw_params_are_described(const struct mw_params *params);

/* How much of the stack its arguments take; false if it may be more than that. */
bool mw_params_stack_bytes(const struct mw_params *params, uint64_t *stack_bytes);

/* Whether debug information says that it returns nothing, or no address. */
bool mw_params_returns_no_address(const struct mw_params *params);

#endif
