/* A garbage collector's heap holds most of the footprint. */
#ifndef MW_FINDINGS_COLLECTED_HEAP_H
#define MW_FINDINGS_COLLECTED_HEAP_H

#include "findings/finding.h"

mw_finder mw_find_collected_heap;

#endif
