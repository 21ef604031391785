/*
 * A workload allocates through functions of its own, and says what became of each block:
 * "lost SITE BYTES", "indirect SITE BYTES" or "held SITE BYTES OWNER".
 */
#ifndef TESTS_LEAKS_SITES_H
#define TESTS_LEAKS_SITES_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone, no_icf))
#define HARD_ERROR 99
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifdef __clang__
#undef APART
#define APART __attribute__((noinline))
#endif

static inline void check(int is_fine)
{
	if (!is_fine) {
		perror("workload");
		_exit(HARD_ERROR);
	}
}

/* It takes no block, and leaves nothing in a buffer for a fork to repeat. */
static inline void say(const char *fate, const char *site, size_t size_bytes, const char *owner)
{
	char line[256];
	int len = snprintf(line, sizeof(line), "%s %s %zu %s\n", fate, site, size_bytes, owner);

	check(write(STDOUT_FILENO, line, (size_t)len) == len);
}

#define SITE(name, fate, owner)                                                                    \
	static APART void *name(size_t size_bytes)                                                 \
	{                                                                                          \
		say(fate, #name, size_bytes, owner);                                               \
                                                                                                   \
		void *block = calloc(1, size_bytes);                                               \
                                                                                                   \
		check(block != NULL);                                                              \
		USE(block);                                                                        \
		return block;                                                                      \
	}
#define LOST(name) SITE(name, "lost", "")
#define INDIRECT(name) SITE(name, "indirect", "")
#define HELD(name, owner) SITE(name, "held", owner)

/* Wipes what earlier calls have left on the stack. */
static APART __attribute__((unused)) void scrub(void)
{
	char area[32768];

	memset(area, 0, sizeof(area));
	USE(area);
}

#endif
