/* The metrics `heap` and `custom`: puts the agent into each target and drains what it logs. */
#ifndef MW_HEAP_OBSERVER_H
#define MW_HEAP_OBSERVER_H

#include "heap/custom/spec.h"
#include "trace/observer.h"

struct mw_heap_options {
	bool malloc;                  /* Watch malloc and its family. */
	bool objects;                 /* Also the small objects of Python's own allocator. */
	bool leaks;                   /* Scan for lost blocks at each exit, or at the detach. */
	uint64_t sample_bytes;        /* 0: every call. */
	const struct mw_specs *specs; /* NULL if there are no custom functions. */
	unsigned depth;
	bool force; /* Inject even into a target with a seccomp filter of its own. */
};

/* Both arguments outlive the observer. */
struct mw_observer *mw_heap_observer_new(const struct mw_feed *feed,
					 const struct mw_heap_options *options);

#endif
