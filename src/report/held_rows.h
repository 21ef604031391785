/* The lists of owners and of types, as the summary and a comparison show them. */
#ifndef MW_REPORT_HELD_ROWS_H
#define MW_REPORT_HELD_ROWS_H

#include "query/contents.h"
#include "report/report.h"

struct mw_held_list {
	bool is_of_owners, is_of_lost, has_growth, is_in_doubt;
	mw_held_rows rows; /* Most important first. The lost blocks are one of the owners. */
	int64_t whole_bytes;
	size_t shown; /* The rest are added up in one more line. */
};

/* It shows the rows that matter, or as many as -n says. Free its rows. */
struct mw_held_list mw_held_list_of(const struct mw_report *report,
				    const struct mw_heap_contents *contents, bool of_owners,
				    bool has_growth);

/* Of an owner, with its path. Unescaped, and not cut to `columns`; free it. */
char *mw_held_list_name(const struct mw_report *report, const struct mw_held_list *list,
			const struct mw_held_row *row, size_t columns);

size_t mw_held_list_lines(const struct mw_report *report, const struct mw_held_list *list);

/* Ranks the rows that are shown by growth, and then by bytes. */
void mw_held_list_write(const struct mw_report *report, struct mw_held_list *list);

#endif
