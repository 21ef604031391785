/* The sites of each process: finding one, and charging it. */
#ifndef MW_CORE_ACCOUNTS_H
#define MW_CORE_ACCOUNTS_H

#include "core/peaks.h"

/* By the top bits of a product with the golden ratio, which keeps consecutive ids apart. */
static inline size_t mw_accounts_home(const struct mw_accounts *accounts, struct mw_account_key key)
{
	uint64_t mixed = key.stack + ((uint64_t)key.detail << 20) + ((uint64_t)key.tid << 12) +
			 (key.size_bytes << 16);

	return (size_t)((mixed * MW_GOLDEN_RATIO >> 32) * accounts->capacity >> 32);
}

struct mw_account *mw_accounts_open(struct mw_core *core, struct mw_member *member,
				    enum mw_metric metric, const struct mw_account_key *key);

/* The account with exactly this key; a new one if there is none. */
static inline struct mw_account *mw_accounts_get(struct mw_core *core, struct mw_member *member,
						 enum mw_metric metric, struct mw_account_key key)
{
	const struct mw_accounts *accounts = &member->gauges[metric].accounts;

	for (size_t at = mw_accounts_home(accounts, key); accounts->count; at++) {
		struct mw_account *account = accounts->slots[at & (accounts->capacity - 1)];

		if (!account)
			break;
		if (account->key.stack == key.stack && account->key.detail == key.detail &&
		    account->key.tid == key.tid && account->key.size_bytes == key.size_bytes)
			return account;
	}

	struct mw_account_key wanted = key;

	return mw_accounts_open(core, member, metric, &wanted);
}

/* As much of these as the options tell apart. */
static inline struct mw_account_key mw_accounts_key(struct mw_core *core, mw_stack_id stack,
						    mw_string_id detail, int32_t tid,
						    uint64_t size_bytes)
{
	return (struct mw_account_key){
		.stack = stack ? stack : core->no_stack,
		.detail = detail,
		.tid = core->options.by_thread ? tid : 0,
		.size_bytes = core->options.by_size ? mw_tally_add(&core->sizes, size_bytes, 0) : 0,
	};
}

static inline struct mw_holding mw_holding_negated(struct mw_holding holding)
{
	return (struct mw_holding){ mw_minus(0, holding.bytes), mw_minus(0, holding.blocks) };
}

static inline void mw_holding_add(struct mw_holding *sum, struct mw_holding more)
{
	mw_add(&sum->bytes, more.bytes);
	mw_add(&sum->blocks, more.blocks);
}

static inline struct mw_holding mw_account_at_peak(const struct mw_core *core,
						   const struct mw_account *account)
{
	return account->epoch == core->peaks[account->metric].epoch ? account->at_peak
								    : account->now;
}

/* Changes what the site holds, but not its process's figure. */
static inline void mw_account_shift(struct mw_core *core, struct mw_account *account,
				    struct mw_holding change)
{
	if (account->epoch != core->peaks[account->metric].epoch) {
		account->epoch = core->peaks[account->metric].epoch;
		account->at_peak = account->now;
	}
	mw_holding_add(&account->now, change);
	if (account->trend)
		mw_history_move(&core->history, account->trend, change.bytes);
}

/* Adds one allocation to the site's total. It holds no more for that. */
static inline void mw_account_count(struct mw_account *account, struct mw_holding amount,
				    uint64_t size_bytes)
{
	mw_holding_add(&account->total, amount);
	account->min_size_bytes = MW_MIN(account->min_size_bytes, size_bytes);
	account->max_size_bytes = MW_MAX(account->max_size_bytes, size_bytes);
}

/* Changes what the site and its process hold, to be judged at the end of the step. */
void mw_account_hold(struct mw_core *core, struct mw_account *account, struct mw_holding change);

/* The sites of `to` take on what those of `from` hold of a metric, as no new allocation. */
void mw_accounts_inherit(struct mw_core *core, struct mw_member *to, const struct mw_member *from,
			 enum mw_metric metric);

/* The process holds none of the metric any more. With `leaked`, it goes to the figure `end`. */
void mw_accounts_release(struct mw_core *core, struct mw_member *member, enum mw_metric metric,
			 bool leaked);

/* Forgets the accounts that are marked as folded. */
void mw_accounts_prune(struct mw_accounts *accounts);

/* Whether the filter lets this stack count. */
bool mw_accounts_keeps(struct mw_core *core, mw_stack_id stack, mw_string_id detail);

#endif
