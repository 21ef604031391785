/* growing, in an inspection that looked twice: an owner holds more than it did. */
#ifndef MW_FINDINGS_GROWING_OWNER_H
#define MW_FINDINGS_GROWING_OWNER_H

#include "findings/finding.h"

mw_finder mw_find_growing_owner;

#endif
