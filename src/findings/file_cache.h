/* `file-cache`: much of what is resident is file pages that the kernel can drop. */
#ifndef MW_FINDINGS_FILE_CACHE_H
#define MW_FINDINGS_FILE_CACHE_H

#include "findings/finding.h"

mw_finder mw_find_file_cache;

#endif
