#include "core/fold.h"

#include "core/accounts.h"
#include "core/members.h"

#define FOLD_AFTER_ACCOUNTS 262144

/* The largest of the ended processes stay apart, up to these. */
#define SPARED_MEMBERS 512
#define SPARED_ACCOUNTS 65536

static void fold_account(struct mw_core *core, struct mw_account *account, struct mw_member *member)
{
	struct mw_account_key key = account->key;

	key.tid = 0;

	struct mw_account *sum = mw_accounts_get(core, member, account->metric, key);

	sum->at_peak = mw_account_at_peak(core, sum);
	sum->epoch = core->peaks[sum->metric].epoch;
	mw_holding_add(&sum->at_peak, mw_account_at_peak(core, account));
	mw_holding_add(&sum->at_end, account->at_end);
	mw_holding_add(&sum->total, account->total);
	mw_add(&sum->start_bytes, account->start_bytes);
	mw_add(&sum->temporary_blocks, account->temporary_blocks);
	sum->min_size_bytes = MW_MIN(sum->min_size_bytes, account->min_size_bytes);
	sum->max_size_bytes = MW_MAX(sum->max_size_bytes, account->max_size_bytes);
	account->folded = true;
}

/* Whether it is the command itself, or has a share in some moment that the report shows. */
static bool matters(const struct mw_core *core, const struct mw_member *member)
{
	if (member->space || member->index == 0)
		return true;
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++) {
		const struct mw_gauge *gauge = &member->gauges[metric];

		if (mw_peaks_share(core, member, metric) ||
		    mw_peaks_headline_share(core, member, metric) || gauge->start_bytes ||
		    (gauge->at_end && !(MW_BIT(metric) & MW_BLOCK_METRICS)))
			return true;
	}
	return false;
}

static int64_t size_of(const struct mw_member *member)
{
	int64_t bytes = member->gauges[MW_RSS].peak_bytes;

	return bytes ? bytes : member->gauges[MW_WRITABLE].peak_bytes;
}

static int larger_first(const void *left, const void *right)
{
	const struct mw_member *one = *(struct mw_member *const *)left;
	const struct mw_member *other = *(struct mw_member *const *)right;

	if (size_of(one) != size_of(other))
		return size_of(one) > size_of(other) ? -1 : 1;
	return one->index < other->index ? -1 : 1;
}

/* Marks those that are to go with the index MW_NO_PROCESS. */
static void choose_members(const struct mw_core *core)
{
	MW_FREED struct mw_member **ended =
		mw_alloc(core->members.count, sizeof(struct mw_member *));
	size_t count = 0;
	size_t accounts = 0;

	for (size_t i = 0; i < core->members.count; i++)
		if (!matters(core, core->members.items[i]))
			ended[count++] = core->members.items[i];
	qsort(ended, count, sizeof(struct mw_member *), larger_first);
	for (size_t i = 0; i < count; i++) {
		for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
			accounts += ended[i]->gauges[metric].accounts.count;
		if (i >= SPARED_MEMBERS || accounts > SPARED_ACCOUNTS)
			ended[i]->index = MW_NO_PROCESS;
	}
}

/* A site that still holds something must stay, for the release to find it. */
static bool thread_is_spent(const struct mw_core *core, const struct mw_account *account)
{
	if (!account->key.tid || account->now.bytes || account->now.blocks ||
	    mw_account_at_peak(core, account).bytes || account->at_end.bytes)
		return false;

	const struct mw_map_slot *thread =
		mw_map_find(&account->member->threads, (uint32_t)account->key.tid);

	return !thread || !(thread->number & 1);
}

static void fold_accounts(struct mw_core *core)
{
	size_t count = core->accounts.count;

	for (size_t i = 0; i < count; i++) {
		struct mw_account *account = core->accounts.items[i];

		if (account->member == &core->folded)
			continue;
		if (account->member->index == MW_NO_PROCESS)
			fold_account(core, account, &core->folded);
		else if (thread_is_spent(core, account))
			fold_account(core, account, account->member);
	}
}

static void keep_thread(struct mw_map *kept, const struct mw_map_slot *thread)
{
	if (thread)
		mw_map_put(kept, thread->key)->number = thread->number;
}

/* Keeps the threads that live, and those that a site refers to. */
static void prune_threads(struct mw_member *member)
{
	struct mw_map kept = { 0 };

	MW_MAP_FOREACH (slot, &member->threads)
		if (slot->number & 1)
			keep_thread(&kept, slot);
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		struct mw_accounts *accounts = &member->gauges[metric].accounts;

		mw_accounts_prune(accounts);
		for (size_t i = 0; i < accounts->capacity; i++)
			if (accounts->slots[i])
				keep_thread(&kept,
					    mw_map_find(&member->threads,
							(uint32_t)accounts->slots[i]->key.tid));
	}
	mw_map_clear(&member->threads);
	member->threads = kept;
}

static void fold_member(struct mw_core *core, struct mw_member *member)
{
	struct mw_warning warning = { .count = 1, .pid = member->pid };

	warning.kind = mw_warning_kind_name(core->stacks, MW_WARN_MANY_PROCESSES);
	warning.text = mw_stacks_add_string(
		core->stacks,
		"Small processes that ended are not listed one by one; their sites and totals are all counted.");
	mw_warnings_add(&core->warnings, core->stacks, warning);
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		mw_add(&core->folded.gauges[metric].at_end, member->gauges[metric].at_end);
	core->folded.coverage.measured |=
		(member->coverage.measured | core->runs.items[member->part].coverage.measured) &
		~member->coverage.missing;
	core->folded.coverage.estimate |= member->coverage.estimate;
	core->folded.sampled |= member->sampled;
	mw_member_clear(member);
	free(member);
}

static void sweep_members(struct mw_core *core)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < core->members.count; i++) {
		struct mw_member *member = core->members.items[i];

		if (member->index == MW_NO_PROCESS) {
			fold_member(core, member);
			continue;
		}
		if (core->options.by_thread)
			prune_threads(member);
		member->index = kept;
		core->members.items[kept++] = member;
	}
	core->members.count = kept;
}

static void sweep_accounts(struct mw_core *core)
{
	size_t kept = 0;

	for (size_t i = 0; i < core->accounts.count; i++) {
		if (core->accounts.items[i]->folded)
			free(core->accounts.items[i]);
		else
			core->accounts.items[kept++] = core->accounts.items[i];
	}
	core->accounts.count = kept;
}

void mw_fold_if_due(struct mw_core *core)
{
	if (core->ended_count < MW_FOLD_AFTER_ENDED && core->ended_accounts < FOLD_AFTER_ACCOUNTS)
		return;
	core->ended_count = core->ended_accounts = 0;
	choose_members(core);
	fold_accounts(core);
	sweep_members(core);
	sweep_accounts(core);
}
