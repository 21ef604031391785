/* glibc's malloc, from 2.28 on, on 64-bit machines. It needs no symbols. */
#ifndef MW_INSPECT_ALLOCATORS_GLIBC_GLIBC_H
#define MW_INSPECT_ALLOCATORS_GLIBC_GLIBC_H

#include "inspect/allocators/walk.h"

bool mw_glibc_is_library(const char *path);

/* What it has taken from the kernel; 0 if it is not there, or was never called. */
uint64_t mw_glibc_size(struct mw_heap_walk *walk);

void mw_glibc_walk(struct mw_heap_walk *walk);

#endif
