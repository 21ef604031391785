/* leak, in an inspection: blocks that nothing points to, by the type of their root. */
#ifndef MW_FINDINGS_LOST_BLOCKS_H
#define MW_FINDINGS_LOST_BLOCKS_H

#include "findings/finding.h"

mw_finder mw_find_lost_blocks;

#endif
