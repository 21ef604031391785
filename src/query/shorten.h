/* Makes demangled names fit to read and to compare. The caller frees each result. */
#ifndef MW_QUERY_SHORTEN_H
#define MW_QUERY_SHORTEN_H

#include "core/stacks.h"

/* Drops the return type, the parameters and compilers' suffixes; if `terse`, templates read <>. */
char *mw_shorten_function(const char *demangled, bool terse);

/* Without Java's package, or the Python functions that it is nested in. Free it. */
char *mw_shorten_script_function(const char *qualified, enum mw_language language);

#endif
