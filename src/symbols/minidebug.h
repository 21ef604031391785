/* .gnu_debugdata: an ELF file, packed with xz, with the functions that the dynamic table lacks. */
#ifndef MW_SYMBOLS_MINIDEBUG_H
#define MW_SYMBOLS_MINIDEBUG_H

#include "symbols/file.h"

/* NULL if it is absent, damaged or too large. The caller frees it. */
void *mw_minidebug_unpack(Elf *elf, size_t *len_bytes);

#endif
