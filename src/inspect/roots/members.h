/* The way into a variable, by its DWARF type. */
#ifndef MW_INSPECT_ROOTS_MEMBERS_H
#define MW_INSPECT_ROOTS_MEMBERS_H

#include <elfutils/libdw.h>
#include <stdint.h>

/*
 * What to write after the variable's name to reach an offset in it: ".workers[].queue", or "". It
 * stops short of the insides of the standard libraries' types. NULL if the offset is beyond the
 * variable. The caller frees it.
 */
char *mw_members_at(Dwarf_Die *variable, uint64_t offset);

#endif
