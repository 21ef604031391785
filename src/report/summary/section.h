/* One ranked list of the summary, under its heading. */
#ifndef MW_REPORT_SUMMARY_SECTION_H
#define MW_REPORT_SUMMARY_SECTION_H

#include "report/report.h"

/* A row with less than this fraction is one of the others. */
#define MW_SMALL_DIVISOR 100

struct mw_section {
	struct mw_rows *rows; /* The caller frees them. */
	int64_t whole;        /* What shares are shares of. */
	size_t shown;         /* Of the rows. */
	bool tight;           /* No empty line comes before it. */
};

/* With `fold_small`, rows of less than a hundredth are folded, as are those past the limit. */
struct mw_section mw_section_of(const struct mw_report *report, struct mw_view view,
				bool fold_small);

/* How many of the rows shown are not folded ones. */
size_t mw_section_sites(const struct mw_section *section);
size_t mw_section_lines(const struct mw_section *section);
void mw_section_write(const struct mw_report *report, const struct mw_section *section);

#endif
