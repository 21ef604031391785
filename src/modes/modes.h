/* The ways to use memwatch. Each returns the exit status. */
#ifndef MW_MODES_MODES_H
#define MW_MODES_MODES_H

#include "cli/options.h"

enum {
	MW_EXIT_OFFLINE_OVER_BUDGET = 1,
	MW_EXIT_OFFLINE_FAILED = 2,
	MW_EXIT_OVER_BUDGET = 123,
	MW_EXIT_FAILED = 125,
};

/* program_name is argv[0], which the tracer overwrites with its own name. */
int mw_mode_run(const struct mw_options *options, char *program_name);
int mw_mode_attach(const struct mw_options *options);
int mw_mode_inspect(const struct mw_options *options);
int mw_mode_report(const struct mw_options *options);
int mw_mode_diff(const struct mw_options *options);

#endif
