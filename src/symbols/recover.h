/* Rebuilding a file from a process's memory, when it is deleted, out of reach or never existed. */
#ifndef MW_SYMBOLS_RECOVER_H
#define MW_SYMBOLS_RECOVER_H

#include "symbols/range.h"
#include "target/memory.h"

/* The loaded part of the ELF file behind range, or NULL. The caller frees it. */
void *mw_recover_file(struct mw_memory memory, const struct mw_code_range *range,
		      size_t *len_bytes);

#endif
