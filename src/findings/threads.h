/* `threads`: stacks hold the memory, threads keep coming, or ended ones were never joined. */
#ifndef MW_FINDINGS_THREADS_H
#define MW_FINDINGS_THREADS_H

#include "findings/finding.h"

mw_finder mw_find_threads;

#endif
