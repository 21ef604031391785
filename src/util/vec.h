/* A growing array. All zeros is an empty one. */
#ifndef MW_UTIL_VEC_H
#define MW_UTIL_VEC_H

#include <stdlib.h>

#include "util/alloc.h"

#define MW_VEC(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

static inline void *mw_vec_room(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MW_MAX(wanted, *capacity * 2 + 8);
	return mw_resize(items, *capacity, item_bytes);
}

/* These evaluate vec more than once. Growing moves the items. */
#define MW_VEC_RESERVE(vec, wanted)                                                                \
	((vec)->items = mw_vec_room((vec)->items, &(vec)->capacity, (wanted),                      \
				    sizeof(__typeof__(*(vec)->items))))
#define MW_VEC_PUSH(vec, ...)                                                                      \
	do {                                                                                       \
		MW_VEC_RESERVE(vec, (vec)->count + 1);                                             \
		(vec)->items[(vec)->count] = (__VA_ARGS__);                                        \
		(vec)->count++;                                                                    \
	} while (0)
#define MW_VEC_FREE(vec)                                                                           \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
