/* A growing array. All zeros is an empty one. */
#ifndef MW_UTIL_VEC_H
#define MW_UTIL_VEC_H

#include <stddef.h>
#include <stdint.h>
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

static inline size_t mw_first_above(const void *items, size_t count, size_t item_bytes,
				    size_t key_offset, uint64_t value)
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_bytes + key_offset) <=
		    value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* In an array sorted by its uint64_t member `key`, the index of the first above value, or count. */
#define MW_FIRST_ABOVE(items, count, key, value)                                                   \
	mw_first_above(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), key), value)

#endif
