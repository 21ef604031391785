/* --help. */
#ifndef MW_CLI_HELP_H
#define MW_CLI_HELP_H

#include <stdio.h>

void mw_help_write(FILE *out);

#endif
