/* `copy-on-write`: forked processes are unsharing pages. */
#ifndef MW_FINDINGS_COPY_ON_WRITE_H
#define MW_FINDINGS_COPY_ON_WRITE_H

#include "findings/finding.h"

mw_finder mw_find_copy_on_write;

#endif
