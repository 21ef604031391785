/* The operands of memwatch inspect. */
#ifndef MW_CLI_INSPECT_H
#define MW_CLI_INSPECT_H

#include "cli/options.h"

/* Makes selectors or a core file of them, and sets how the processes are attached to. */
struct mw_error *mw_options_complete_inspect(struct mw_options *options);

#endif
