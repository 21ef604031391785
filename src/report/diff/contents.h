/* What changed in the heaps between two inspections. */
#ifndef MW_REPORT_DIFF_CONTENTS_H
#define MW_REPORT_DIFF_CONTENTS_H

#include "report/diff/compare.h"
#include "util/json.h"

/* Each of these writes nothing unless both sides have a heap that was walked. */

/* The lists of owners and types. Returns whether it wrote them. */
bool mw_comparison_contents_text(const struct mw_comparison *comparison);
/* Lines for the table of totals. */
void mw_comparison_contents_totals(const struct mw_comparison *comparison);
/* `heap_contents`, as a member of the object that is open. */
void mw_comparison_contents_json(const struct mw_comparison *comparison, struct mw_json *json);
void mw_comparison_contents_tsv(const struct mw_comparison *comparison);

#endif
