/* The entry points of the allocators that we know. */
#ifndef MW_HEAP_ALLOCATOR_TABLE_H
#define MW_HEAP_ALLOCATOR_TABLE_H

#include "agent/shared.h"

/* The spellings under which a name is looked for. */
enum mw_allocator_family {
	MW_FAMILY_PREFIXED, /* Plain, and after each of mw_allocator_prefixes. */
	MW_FAMILY_EXACT,
	MW_FAMILY_OPERATOR, /* Only where they are the allocator's own, and do not call malloc. */
};

struct mw_allocator_function {
	const char *name;
	const char *entry; /* In the agent. */
	uint8_t family;
	struct mw_heap_hook hook;
};

/* Of aliases, the first in these lists names the call. Both end with NULL. */
extern const struct mw_allocator_function mw_allocator_functions[];
extern const char *const mw_allocator_prefixes[];

#endif
