/* The words for a row or a stack. */
#ifndef MW_QUERY_TITLE_H
#define MW_QUERY_TITLE_H

#include "query/rows.h"

/* What JSON and TSV call the row's key, which no other row of these has. Unescaped; free it. */
char *mw_row_key_text(const struct mw_rows *rows, const struct mw_row *row);

/* A short name: a function, a module, a process, or a bracketed word. Unescaped; free it. */
char *mw_row_name(const struct mw_rows *rows, const struct mw_row *row);

/*
 * One line such as "grow cache.c:41 < load < main", escaped for a terminal and at most `columns`
 * wide. It opens debug information, so ask only for rows that are shown. Free it.
 */
char *mw_row_title(const struct mw_rows *rows, const struct mw_row *row, unsigned columns,
		   bool utf8);

/* The same for a bare stack. Unless `whole`, it stops after the calls that alike stacks share. */
char *mw_stack_title(struct mw_frames *frames, mw_stack_id stack, bool whole, unsigned columns,
		     bool utf8);

/* The same to stand in a sentence, where a mark that more follows would run into the full stop. */
char *mw_stack_phrase(struct mw_frames *frames, mw_stack_id stack, unsigned columns);

#endif
