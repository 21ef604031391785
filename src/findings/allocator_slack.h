/* allocator-slack: freed memory is still resident. */
#ifndef MW_FINDINGS_ALLOCATOR_SLACK_H
#define MW_FINDINGS_ALLOCATOR_SLACK_H

#include "findings/finding.h"

mw_finder mw_find_allocator_slack;

#endif
