/* The metrics `heap` and `custom`: puts the agent into each target and drains what it logs. */
#ifndef MW_PROBE_PROBE_H
#define MW_PROBE_PROBE_H

#include "probe/spec.h"
#include "trace/observer.h"

struct mw_probe_options {
	bool heap;
	uint64_t sample_bytes;        /* 0: every call. */
	const struct mw_specs *specs; /* NULL if no function was named. */
	unsigned depth;
	bool force; /* Inject even into a target with a seccomp filter of its own. */
};

/* Both arguments outlive the observer. */
struct mw_observer *mw_probe_new(const struct mw_feed *feed,
				 const struct mw_probe_options *options);

#endif
