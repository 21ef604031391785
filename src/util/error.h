/* A failure is an object handed upward; NULL means success. Only the top level prints one. */
#ifndef MW_UTIL_ERROR_H
#define MW_UTIL_ERROR_H

#include <stdio.h>

struct mw_error {
	int cause;    /* An errno value, or 0. */
	char *what;   /* What failed, followed by the cause in words. */
	char *remedy; /* What the user can do; may be NULL. */
};

/* Copies remedy. */
struct mw_error *mw_error_new(int cause, const char *remedy, const char *what, ...)
	__attribute__((format(printf, 3, 4), returns_nonnull, warn_unused_result));
void mw_error_free(struct mw_error *error);

/* Writes the error with its control characters escaped, and frees it. */
void mw_error_report(struct mw_error *error, FILE *out);

#endif
