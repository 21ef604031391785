/* What the workloads share: they count what they ask for, and say so without allocating. */
#ifndef MW_TESTS_TALLY_H
#define MW_TESTS_TALLY_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

static inline void say(const char *name, uint64_t value)
{
	char line[128];
	int len = snprintf(line, sizeof(line), "%s %llu\n", name, (unsigned long long)value);

	if (write(STDOUT_FILENO, line, (size_t)len) != len)
		_exit(99);
}

static inline void broken(const char *condition, int line)
{
	(void)fprintf(stderr, "line %d: %s\n", line, condition);
	_exit(99);
}

/* Keeps the compiler from knowing a value, or from dropping an allocation. */
static inline size_t opaque(size_t value)
{
	__asm__ volatile("" : "+r"(value));
	return value;
}

static inline void *use(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 33);
}

static inline void await_input(void)
{
	char byte;

	REQUIRE(read(STDIN_FILENO, &byte, 1) >= 0);
}

struct scene {
	const char *name;
	void (*play)(long number);
};

/* The command line is SCENE [NUMBER]. */
static inline int play_scene(const struct scene *scenes, int argc, char **argv)
{
	for (; argc > 1 && scenes->name; scenes++) {
		if (strcmp(scenes->name, argv[1]) == 0) {
			scenes->play(argc > 2 ? strtol(argv[2], NULL, 0) : 0);
			return 0;
		}
	}
	return 99;
}

#endif
