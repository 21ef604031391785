/* `limit`, of a cgroup or the machine: the OOM killer has struck, or soon will. */
#ifndef MW_FINDINGS_OOM_H
#define MW_FINDINGS_OOM_H

#include "findings/finding.h"

mw_finder mw_find_oom;

#endif
