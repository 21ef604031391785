/* unseen-allocator: memory is with an allocator whose calls --heap does not see. */
#ifndef MW_FINDINGS_UNSEEN_ALLOCATOR_H
#define MW_FINDINGS_UNSEEN_ALLOCATOR_H

#include "findings/finding.h"

mw_finder mw_find_unseen_allocator;

#endif
