/* Makes demangled names fit to read and to compare. The caller frees each result. */
#ifndef MW_QUERY_SHORTEN_H
#define MW_QUERY_SHORTEN_H

#include <stdbool.h>

/* Drops the return type, the parameters and compilers' suffixes; if `terse`, templates read <>. */
char *mw_shorten_function(const char *demangled, bool terse);

#endif
