/* `limit`, of one process: a call failed, or soon will, at a ulimit or the number of mappings. */
#ifndef MW_FINDINGS_LIMIT_H
#define MW_FINDINGS_LIMIT_H

#include "findings/finding.h"

mw_finder mw_find_limit;

#endif
