/* Resources that are released when their variable goes out of scope. */
#ifndef MW_UTIL_SCOPED_H
#define MW_UTIL_SCOPED_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* MW_SCOPED(mw_thing) thing = mw_thing_new(); needs MW_DEFINE_DROP(mw_thing) in its header. */
#define MW_SCOPED(type) __attribute__((cleanup(type##_drop))) struct type *
#define MW_DEFINE_DROP(type)                                                                       \
	static inline void type##_drop(struct type **slot)                                         \
	{                                                                                          \
		type##_free(*slot);                                                                \
	}

#define MW_FREED __attribute__((cleanup(mw_drop_memory)))
#define MW_CLOSED __attribute__((cleanup(mw_drop_fd)))
#define MW_FCLOSED __attribute__((cleanup(mw_drop_file)))

static inline void mw_drop_memory(void *slot)
{
	free(*(void **)slot);
}

static inline void mw_drop_fd(const int *slot)
{
	if (*slot >= 0)
		close(*slot);
}

static inline void mw_drop_file(FILE **slot)
{
	if (*slot)
		fclose(*slot);
}

#endif
