/* `leak`: a scan found blocks that nothing points to. It names the code that allocated them. */
#ifndef MW_FINDINGS_LEAK_H
#define MW_FINDINGS_LEAK_H

#include "findings/finding.h"

mw_finder mw_find_leak;

#endif
