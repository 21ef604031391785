/* The summary's views of processes: the table of a tree, and the outliers of a merge. */
#ifndef MW_REPORT_SUMMARY_TREE_H
#define MW_REPORT_SUMMARY_TREE_H

#include "report/summary/parts.h"

/* The largest processes of a tree, and the files of a merge that stand out. */
void mw_summary_processes(const struct mw_summary *summary);

#endif
