/* The values of options that have a grammar of their own. option is the name, for errors. */
#ifndef MW_CLI_VALUES_H
#define MW_CLI_VALUES_H

#include "cli/options.h"

struct mw_error *mw_value_metric(const char *option, const char *text, enum mw_metric *metric);
struct mw_error *mw_value_moment(const char *option, const char *text, enum mw_moment *moment);
struct mw_error *mw_value_size(const char *option, const char *text, uint64_t *bytes);
struct mw_error *mw_value_count(const char *option, const char *text, uint64_t least, uint64_t most,
				uint64_t *count);
struct mw_error *mw_value_grouping(const char *text, struct mw_report_options *report);
struct mw_error *mw_value_budget(const char *text, bool growth, struct mw_budget *budget);
struct mw_error *mw_value_alignment(const char *text, struct mw_blocks_options *blocks);
struct mw_error *mw_value_processes(const char *text, struct mw_selectors *selectors);

#endif
