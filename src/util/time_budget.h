/* Keeps a recurring cost to a share of the time that passes, with some saved up for bursts. */
#ifndef MW_UTIL_TIME_BUDGET_H
#define MW_UTIL_TIME_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

struct mw_time_budget {
	uint64_t divisor; /* One part in this many. */
	uint64_t burst_ns;
	uint64_t paid_until_ns; /* When all that was spent will have been earned back. */
};

static inline bool mw_time_budget_left(const struct mw_time_budget *budget, uint64_t now_ns)
{
	return budget->paid_until_ns <= now_ns + budget->burst_ns * budget->divisor;
}

static inline void mw_time_budget_spend(struct mw_time_budget *budget, uint64_t now_ns,
					uint64_t cost_ns)
{
	if (budget->paid_until_ns < now_ns)
		budget->paid_until_ns = now_ns;
	budget->paid_until_ns += cost_ns * budget->divisor;
}

#endif
