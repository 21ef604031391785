/* Keeps a recurring cost to a share of the time that passes, with some saved up for bursts. */
#ifndef MW_TRACE_ALLOWANCE_H
#define MW_TRACE_ALLOWANCE_H

#include <stdbool.h>
#include <stdint.h>

struct mw_allowance {
	uint64_t divisor; /* One part in this many. */
	uint64_t burst_ns;
	uint64_t paid_until_ns; /* When all that was spent will have been earned back. */
};

static inline bool mw_allowance_left(const struct mw_allowance *allowance, uint64_t now_ns)
{
	return allowance->paid_until_ns <= now_ns + allowance->burst_ns * allowance->divisor;
}

static inline void mw_allowance_spend(struct mw_allowance *allowance, uint64_t now_ns,
				      uint64_t cost_ns)
{
	if (allowance->paid_until_ns < now_ns)
		allowance->paid_until_ns = now_ns;
	allowance->paid_until_ns += cost_ns * allowance->divisor;
}

#endif
