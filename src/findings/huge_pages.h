/* Transparent huge pages are mostly unused. */
#ifndef MW_FINDINGS_HUGE_PAGES_H
#define MW_FINDINGS_HUGE_PAGES_H

#include "findings/finding.h"

mw_finder mw_find_huge_pages;

#endif
