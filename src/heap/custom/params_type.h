/* What debug information says of a type, as far as passing it goes. */
#ifndef MW_HEAP_CUSTOM_PARAMS_TYPE_H
#define MW_HEAP_CUSTOM_PARAMS_TYPE_H

#include <elfutils/libdw.h>

#include "arch/calls.h"

struct mw_type {
	bool is_known;   /* The shape is. */
	bool is_integer; /* Or a pointer, a reference or an enumeration, of a word at most. */
	bool is_signed;
	struct mw_shape shape;
};

/* The type of a parameter, or of a function's result. */
struct mw_type mw_type_of(Dwarf_Die *owner);

#endif
