/*
 * PATTERN: a glob on a function's demangled name, which may leave out the return type, the
 * parameter list and the suffix of a compiler's clone. It has `*`, `?`, `[a-z]`, `[!a-z]` and `\`;
 * the brackets of `operator[]`, `[abi:` and `[clone ` stand for themselves.
 */
#ifndef MW_UTIL_PATTERN_H
#define MW_UTIL_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

/* What is wrong with a pattern, to follow "the pattern "; NULL if nothing is. */
const char *mw_pattern_fault(const char *pattern);

bool mw_pattern_match(const char *pattern, const char *name);

/*
 * Text that the mangled symbol of every match contains, which spares demangling the others.
 * It may be empty. The caller frees it.
 */
char *mw_pattern_clue(const char *pattern);

/* Offsets in `Token* Alloc<Token>(int) const [clone .isra.0]`. A part may be empty. */
struct mw_name_parts {
	size_t name;       /* Alloc<Token> */
	size_t parameters; /* (int) const */
	size_t clone;      /* The rest; in C it reads `.isra.0`. */
};

struct mw_name_parts mw_name_split(const char *name);

#endif
