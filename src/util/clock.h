#ifndef MW_UTIL_CLOCK_H
#define MW_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MW_US UINT64_C(1000)
#define MW_MS UINT64_C(1000000)
#define MW_SECOND UINT64_C(1000000000)

static inline uint64_t mw_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * MW_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t mw_now_ns(void)
{
	return mw_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec mw_timespec(uint64_t time_ns)
{
	return (struct timespec){ (time_t)(time_ns / MW_SECOND), (long)(time_ns % MW_SECOND) };
}

#endif
