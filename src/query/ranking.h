/* The steps of rows.c that condense.c repeats. */
#ifndef MW_QUERY_RANKING_H
#define MW_QUERY_RANKING_H

#include "query/rows.h"

/* What the view ranks a site by. */
int64_t mw_view_value(const struct mw_view *view, const struct mw_site *site);

void mw_row_absorb(struct mw_row *into, const struct mw_row *row);

/* Takes the rows that row_of_site refers to, and replaces them by the ranked and folded ones. */
void mw_rows_rank(struct mw_rows *rows, struct mw_row *unranked, size_t count);

#endif
