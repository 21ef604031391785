/* The text of scripts' lines, where their files are at hand. */
#ifndef MW_REPORT_FORMATS_SOURCE_LINES_H
#define MW_REPORT_FORMATS_SOURCE_LINES_H

#include "report/formats/profile.h"

struct mw_source_lines;

struct mw_source_lines *mw_source_lines_new(const struct mw_profile *profile);
void mw_source_lines_free(struct mw_source_lines *lines);
MW_DEFINE_DROP(mw_source_lines)

/* Unescaped, without its indentation; or NULL. It lives as long as lines. */
const char *mw_source_lines_at(struct mw_source_lines *lines,
			       const struct mw_source_location *location);

#endif
