#include "core/accounts.h"

#define FIRST_CAPACITY 16

enum verdict {
	UNASKED,
	KEPT,
	REFUSED
};

bool mw_accounts_keeps(struct mw_core *core, mw_stack_id stack, mw_string_id detail)
{
	if (!core->options.keep)
		return true;
	if (!stack)
		stack = core->no_stack;

	struct mw_map_slot *slot = mw_map_put(&core->verdicts, (uint64_t)stack << 32 | detail);

	if (slot->number == UNASKED)
		slot->number = core->options.keep(core->options.keep_context, stack, detail)
				       ? KEPT
				       : REFUSED;
	return slot->number == KEPT;
}

static void place(struct mw_accounts *accounts, struct mw_account *account)
{
	size_t at = mw_accounts_home(accounts, account->key);

	while (accounts->slots[at & (accounts->capacity - 1)])
		at++;
	accounts->slots[at & (accounts->capacity - 1)] = account;
	accounts->count++;
}

static void rebuild(struct mw_accounts *accounts, size_t capacity)
{
	struct mw_accounts fresh = { .capacity = capacity };

	fresh.slots = mw_alloc(capacity, sizeof(struct mw_account *));
	for (size_t i = 0; i < accounts->capacity; i++)
		if (accounts->slots[i] && !accounts->slots[i]->folded)
			place(&fresh, accounts->slots[i]);
	free(accounts->slots);
	*accounts = fresh;
}

void mw_accounts_prune(struct mw_accounts *accounts)
{
	if (accounts->count)
		rebuild(accounts, accounts->capacity);
}

static struct mw_trend *trend_of(struct mw_core *core, const struct mw_account *account)
{
	struct mw_series key = { .metric = account->metric, .size_bytes = account->key.size_bytes };

	if (!core->options.by_size) {
		key.stack = account->key.stack;
		key.detail = account->key.detail;
	}
	return mw_history_trend(&core->history, &key);
}

struct mw_account *mw_accounts_open(struct mw_core *core, struct mw_member *member,
				    enum mw_metric metric, const struct mw_account_key *key)
{
	struct mw_accounts *accounts = &member->gauges[metric].accounts;
	struct mw_account *account = mw_alloc(1, sizeof(*account));

	account->key = *key;
	account->metric = (uint8_t)metric;
	account->member = member;
	account->min_size_bytes = UINT64_MAX;
	account->ignored = !mw_accounts_keeps(core, key->stack, key->detail);
	if (core->options.series && !account->ignored)
		account->trend = trend_of(core, account);
	if (accounts->count * 2 >= accounts->capacity)
		rebuild(accounts, MW_MAX(FIRST_CAPACITY, accounts->capacity * 2));
	place(accounts, account);
	MW_VEC_PUSH(&core->accounts, account);
	return account;
}

void mw_account_hold(struct mw_core *core, struct mw_account *account, struct mw_holding change)
{
	if (account->ignored)
		return;
	mw_account_shift(core, account, change);
	/* A process's RSS is the kernel's figure, which its sites only explain. */
	if (account->metric == MW_RSS && !core->options.keep)
		return;
	mw_peaks_shift(core, account->member, account->metric, change.bytes);
	mw_peaks_defer(core, account->member, account->metric);
}

static bool holds_something(const struct mw_account *account)
{
	return account && (account->now.bytes || account->now.blocks);
}

void mw_accounts_inherit(struct mw_core *core, struct mw_member *to, const struct mw_member *from,
			 enum mw_metric metric)
{
	const struct mw_accounts *accounts = &from->gauges[metric].accounts;

	for (size_t i = 0; i < accounts->capacity; i++) {
		const struct mw_account *account = accounts->slots[i];

		if (holds_something(account))
			mw_account_hold(core, mw_accounts_get(core, to, metric, account->key),
					account->now);
	}
}

void mw_accounts_release(struct mw_core *core, struct mw_member *member, enum mw_metric metric,
			 bool leaked)
{
	struct mw_gauge *gauge = &member->gauges[metric];

	for (size_t i = 0; i < gauge->accounts.capacity; i++) {
		struct mw_account *account = gauge->accounts.slots[i];

		if (!holds_something(account))
			continue;
		if (leaked)
			account->at_end = account->now;
		mw_account_shift(core, account, mw_holding_negated(account->now));
	}
	if (leaked)
		gauge->at_end = gauge->bytes;
	mw_peaks_set(core, member, metric, 0);
}
