/* LeakSanitizer's suppression files. */
#ifndef MW_QUERY_SUPPRESS_H
#define MW_QUERY_SUPPRESS_H

#include <stdbool.h>
#include <stdio.h>

#include "util/error.h"

struct mw_suppressions;

/* A rule matches anywhere in text unless ^ or $ anchors it; * is any run. text may be NULL. */
bool mw_suppressions_match(const struct mw_suppressions *suppressions, const char *text);

/* As mw_suppressions_read, from a stream that errors call `path`. */
struct mw_error *mw_suppressions_parse(struct mw_suppressions **suppressions, FILE *in,
				       const char *path);

/* Adds the `leak:PATTERN` lines of a file to *suppressions, which may be NULL at first. */
struct mw_error *mw_suppressions_read(struct mw_suppressions **suppressions, const char *path);
void mw_suppressions_free(struct mw_suppressions *suppressions);

#endif
