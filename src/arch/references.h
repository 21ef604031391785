/* The variables that a short function uses. */
#ifndef MW_ARCH_REFERENCES_H
#define MW_ARCH_REFERENCES_H

#include <stdbool.h>

#include "util/bytes.h"

/*
 * The first address that the code, which stands at addr, seems to refer to and that `accept`
 * agrees to; or 0. Nothing is decoded fully, so `accept` also hears of addresses that are none.
 */
uint64_t mw_find_reference(uint16_t elf_machine, struct mw_bytes code, uint64_t addr,
			   bool (*accept)(const void *context, uint64_t addr), const void *context);

#endif
