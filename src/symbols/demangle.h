/* Mangled names. */
#ifndef MW_SYMBOLS_DEMANGLE_H
#define MW_SYMBOLS_DEMANGLE_H

/* A C++ or Rust name as reports show it; any other is copied, less "@VERSION". Caller frees. */
char *mw_demangle(const char *name);

#endif
