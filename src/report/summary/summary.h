/* The parts of the summary. Each that writes anything begins with an empty line. */
#ifndef MW_REPORT_SUMMARY_SUMMARY_H
#define MW_REPORT_SUMMARY_SUMMARY_H

#include "report/formats.h"

/* What ran and how it ended, and then the totals. */
void mw_summary_headline(const struct mw_report *report, const struct mw_view *view);

/* The largest processes of a tree, and the files of a merge that stand out. */
void mw_summary_processes(const struct mw_report *report, const struct mw_view *view);

/* The next step, judging by the summary's main view. */
void mw_summary_advice(const struct mw_report *report, const struct mw_view *view);

/* How to get names, if the largest site has none; else NULL. Free it. */
char *mw_advice_on_names(const struct mw_report *report, const struct mw_view *view);

/* The calls of probed functions: a line for each, or in `full` with their histograms. */
void mw_write_probes(const struct mw_report *report, bool full);

/* Whether nearly all that was resident at the peak is outside the heap. */
bool mw_summary_bypasses_malloc(const struct mw_report *report);

/* Whether the figures are a sum over processes, in which shared pages count repeatedly. */
static inline bool mw_is_tree(const struct mw_snapshot *snapshot)
{
	return snapshot->process_count > 1;
}

/* Whether heap and custom at `end` are leaks, rather than what a live process holds. */
static inline bool mw_has_exited(const struct mw_snapshot *snapshot)
{
	return snapshot->ended && snapshot->source != MW_SOURCE_ATTACH &&
	       snapshot->source != MW_SOURCE_MEMDUMP && !snapshot->exit.signal;
}

#endif
