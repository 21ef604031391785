/* Refuses combinations of options that could only disappoint after the run. */
#ifndef MW_CLI_CHECK_H
#define MW_CLI_CHECK_H

#include "cli/options.h"

struct mw_error *mw_options_check(const struct mw_options *options);

#endif
