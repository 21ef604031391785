/* Which ranked lists the summary shows, and how many rows each gets. */
#ifndef MW_REPORT_SUMMARY_LISTS_H
#define MW_REPORT_SUMMARY_LISTS_H

#include "report/summary/section.h"

#define MW_MOST_LISTS 8

/* The first is the main one; the others are its sides. There may be none. */
struct mw_lists {
	struct mw_section items[MW_MOST_LISTS];
	size_t count;
	bool is_elastic; /* The user has not said what the main one is to show. */
};

struct mw_lists mw_lists_of(const struct mw_report *report, struct mw_view view);
void mw_lists_clear(struct mw_lists *lists);

/* The lines that they need for the main one's first rows, and the first answer of each side. */
size_t mw_lists_fair_lines(const struct mw_lists *lists);

/* Shortens them to so many lines, if that can be done. */
void mw_lists_fit(const struct mw_report *report, struct mw_lists *lists, size_t lines);

#endif
