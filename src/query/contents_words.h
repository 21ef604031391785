/* An inspection's figures in sentences. Each is unescaped, or NULL if there is nothing to say. */
#ifndef MW_QUERY_CONTENTS_WORDS_H
#define MW_QUERY_CONTENTS_WORDS_H

#include "query/contents.h"

/* "70 MiB in use, in 90,112 blocks of jemalloc"; or why there is no figure. */
char *mw_contents_heap_text(const struct mw_heap_contents *contents);

/* What a sum over processes means, and which of them it lacks. */
char *mw_contents_sum_text(const struct mw_heap_contents *contents);

char *mw_contents_lost_text(const struct mw_heap_contents *contents);
char *mw_contents_slack_text(const struct mw_heap_contents *contents);

#endif
