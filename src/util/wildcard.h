/* The one wildcard matcher. Each kind of pattern is translated to its syntax, fnmatch's. */
#ifndef MW_UTIL_WILDCARD_H
#define MW_UTIL_WILDCARD_H

#include <stdbool.h>
#include <stddef.h>

/* Compares bytes, whatever the locale. */
bool mw_wildcard_match(const char *wildcard, const char *text);

/* A wildcard in which only the stars of the text are special. Free it. */
char *mw_wildcard_of_stars(const char *text, size_t len_bytes);

#endif
