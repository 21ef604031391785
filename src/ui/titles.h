/* The titles of the sites that are in sight, made so that no two read alike. */
#ifndef MW_UI_TITLES_H
#define MW_UI_TITLES_H

#include "ui/table.h"

/* How a mark starts that is about the first call, and so belongs before the callers. */
#define MW_MARK_OF_FIRST_CALL " at 0x"

/* Both are escaped, and fit the width together. */
struct mw_title {
	char *text;
	char *mark; /* What sets it apart from others with that text, such as " via load"; or NULL.
		     */
};

/* For `count` entries from `first` on, of a table that has rows. */
struct mw_title *mw_titles_new(const struct mw_table *table, size_t first, size_t count,
			       unsigned columns, bool utf8);
void mw_titles_free(struct mw_title *titles, size_t count);

/* What a process calls itself, or its program without the folder and its arguments. Free it. */
char *mw_whole_title(const struct mw_stacks *stacks, const struct mw_process *process);

/* The same; but if it would be cut before it differs from a neighbour's, it leaves out the middle.
 */
char *mw_distinct_title(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			const struct mw_process *process, size_t columns);

#endif
