/* What the programs that the tracer's tests watch have in common. None of it calls malloc. */
#ifndef MW_TESTS_WORKLOAD_H
#define MW_TESTS_WORKLOAD_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1L << 20)
#define HARD_ERROR 99
#define SKIP 77

/* A function that keeps its name and its frame. */
#ifdef __clang__
#define NAMED __attribute__((noinline, disable_tail_calls))
#else
#define NAMED __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline void require(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		_exit(HARD_ERROR);
	}
}

static inline void say(const char *name, long value)
{
	char line[96];
	int len = snprintf(line, sizeof(line), "%s %ld\n", name, value);

	require(write(STDOUT_FILENO, line, (size_t)len) == len, "write");
}

/* A field of a /proc file that counts in kB, in bytes. */
static inline long proc_bytes(const char *path, const char *key)
{
	char text[8192] = "";
	int fd = open(path, O_RDONLY);

	require(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && strstr(text, key), path);
	close(fd);
	return strtol(strstr(text, key) + strlen(key), NULL, 10) * 1024;
}

static inline long status_bytes(const char *key)
{
	return proc_bytes("/proc/thread-self/status", key);
}

static inline __attribute__((always_inline)) char *map_anonymous(long len_bytes, int flags)
{
	char *base = mmap(NULL, (size_t)len_bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	require(base != MAP_FAILED, "mmap");
	/* Huge pages would round what is touched up. */
	madvise(base, (size_t)len_bytes, MADV_NOHUGEPAGE);
	return base;
}

static inline __attribute__((always_inline)) char *map_touched(long len_bytes)
{
	return memset(map_anonymous(len_bytes, 0), 1, (size_t)len_bytes);
}

/* Blocks until the test sends a byte, which it returns, or closes the pipe. */
static inline int await_word(void)
{
	char word = 0;

	return read(STDIN_FILENO, &word, 1) == 1 ? word : 0;
}

struct scenario {
	const char *name;
	void (*run)(char **args);
};

/* The list ends with an empty row. */
static inline int run_scenario(const struct scenario *list, char **argv)
{
	for (; argv[1] && list->name; list++) {
		if (!strcmp(list->name, argv[1])) {
			list->run(argv + 2);
			return 0;
		}
	}
	fputs("no such scenario\n", stderr);
	return HARD_ERROR;
}

#endif
