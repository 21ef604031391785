/* EXPR: an argument, a parameter's name, a number, or a product of two of these. */
#ifndef MW_HEAP_CUSTOM_EXPR_H
#define MW_HEAP_CUSTOM_EXPR_H

#include <stdbool.h>
#include <stdint.h>

#define MW_MAX_ARGUMENT 16

enum mw_term_kind {
	MW_TERM_NUMBER,
	MW_TERM_ARGUMENT,
	MW_TERM_PARAMETER,
};

struct mw_term {
	enum mw_term_kind kind;
	uint64_t number; /* Of an argument: which one, from 1. */
	char *name;
	/* From a suffix such as `:i32`. With width 0, debug information decides, or else it is 8.
	 */
	uint8_t width_bytes;
	bool is_signed;
};

struct mw_expr {
	struct mw_term terms[2];
	unsigned count; /* 0: it was not given. */
};

/* Returns what is wrong, or NULL. Either way, expr must be cleared afterwards. */
const char *mw_expr_parse(const char *text, struct mw_expr *expr);
void mw_expr_clear(struct mw_expr *expr);

/* Whether text is a C identifier. */
bool mw_expr_is_name(const char *text);

/* Takes the blanks off both ends, in place. */
char *mw_expr_trim(char *text);

#endif
