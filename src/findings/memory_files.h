/* Much of the memory is in memfds, tmpfs files or shared segments, which RSS shows badly. */
#ifndef MW_FINDINGS_MEMORY_FILES_H
#define MW_FINDINGS_MEMORY_FILES_H

#include "findings/finding.h"

mw_finder mw_find_memory_files;

#endif
