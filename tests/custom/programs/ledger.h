/* A program's own count of what it asks of its allocator. */
#ifndef LEDGER_H
#define LEDGER_H

#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                    \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

static struct {
	long live, peak, total, count;
} ledger;

static inline void ledger_add(long size)
{
	ledger.count++;
	ledger.total += size;
	ledger.live += size;
	if (ledger.live > ledger.peak)
		ledger.peak = ledger.live;
}

static inline void ledger_print(void)
{
	printf("peak %ld\nend %ld\ntotal %ld\ncount %ld\n", ledger.peak, ledger.live, ledger.total,
	       ledger.count);
}

#endif
