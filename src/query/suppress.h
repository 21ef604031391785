/* LeakSanitizer's suppression files. report.h declares how one is read. */
#ifndef MW_QUERY_SUPPRESS_H
#define MW_QUERY_SUPPRESS_H

#include "report/report.h"

/* A rule matches anywhere in text unless ^ or $ anchors it; * is any run. text may be NULL. */
bool mw_suppressions_match(const struct mw_suppressions *suppressions, const char *text);

/* As mw_suppressions_read, from a stream that errors call `path`. */
struct mw_error *mw_suppressions_parse(struct mw_suppressions **suppressions, FILE *in,
				       const char *path);

#endif
