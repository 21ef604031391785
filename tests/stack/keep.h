/* What the traced programs of this folder share. */
#ifndef TESTS_STACK_KEEP_H
#define TESTS_STACK_KEEP_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* No loader or runtime maps this much, so the tests know the site by it. */
#define KEPT_BYTES (37 << 20)
#define SETUP_FAILED 99

#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

/* A macro, so that it adds no inlined frame. */
#define KEEP(bytes)                                                                                \
	do {                                                                                       \
		if (mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,     \
			 0) == MAP_FAILED)                                                         \
			_Exit(SETUP_FAILED);                                                       \
	} while (0)

#endif
