/* A part of the summary that is kept back until its lines have been counted. */
#ifndef MW_REPORT_SUMMARY_DRAFT_H
#define MW_REPORT_SUMMARY_DRAFT_H

#include "report/summary/parts.h"

#define MW_SCREEN_LINES 24

/* All zeros at first. The caller frees the text. */
struct mw_draft {
	char *text;
	size_t len_bytes;
};

typedef void mw_part_writer(const struct mw_summary *summary, const void *context);

/* Replaces the draft's text, and returns its lines. */
size_t mw_draft_write(struct mw_draft *draft, mw_part_writer *write, struct mw_summary summary,
		      const void *context);

#endif
