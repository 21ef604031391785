/* Who starts the threads of a process, how their number goes, and which were not joined. */
#ifndef MW_CORE_OBSERVED_THREADS_H
#define MW_CORE_OBSERVED_THREADS_H

/*
 * The threads that one stack of pid has started; the stack is 0 for those whose start was not
 * seen. Code that starts only a few has none, unless they go unjoined.
 */
#define MW_OBSERVED_STARTER "thread-starter"

enum mw_starter_value {
	MW_STARTER_RUNNING,
	MW_STARTER_MOST_RUNNING,
	MW_STARTER_LAST_START_AGE_NS, /* Before the observation's last_ns. */
	MW_STARTER_UNJOINED,          /* They have ended, and are neither joined nor detached. */
	MW_STARTER_OVERDUE,           /* Those of them that no join seems to be waiting for. */
	MW_STARTER_UNJOINED_MAPPED_BYTES,
	MW_STARTER_UNJOINED_RESIDENT_BYTES,
	/* Unjoined threads on a stack that this code mapped: libc passes on those it has cached. */
	MW_STARTER_STACKS_UNJOINED,
	MW_STARTER_IS_FINAL, /* 1: seen at the exit or exec, when no join is left to come. */
	MW_STARTER_VALUE_COUNT
};

/* The number of pid's threads, over all the time that it was watched. Only if it was ever large. */
#define MW_OBSERVED_THREAD_COUNTS "thread-counts"

#define MW_THREAD_COUNT_POINTS 8

enum mw_thread_count_value {
	MW_THREADS_AT_FIRST,
	MW_THREADS_AT_LAST, /* With those that the end of the process has killed. */
	MW_THREADS_STEP_NS,
	MW_THREADS_POINT_COUNT,
	MW_THREADS_POINTS, /* Each is the least number during one step. */
	MW_THREAD_COUNT_VALUE_COUNT = MW_THREADS_POINTS + MW_THREAD_COUNT_POINTS
};

/* What most of pid's threads ran at an attach. The stack is that one function. */
#define MW_OBSERVED_THREAD_ROUTINE "thread-routine"

#endif
