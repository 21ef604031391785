#include "measure/cgroup.h"

#include <string.h>

#include "core/memory_kinds.h"
#include "core/observed/cgroup.h"
#include "core/observed/limits.h"
#include "measure/cgroup_members.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/time_budget.h"

/* A change below both of these is noise. */
#define NOISE_BYTES (INT64_C(1) << 20)
#define NOISE_DIVISOR 200
#define QUIET_PERIOD_NS (250 * MW_MS)
/* How often the roots' group, the limit and the members are looked up again. */
#define REVIEW_NS (250 * MW_MS)
#define QUIET_REVIEW_NS (2 * MW_SECOND)
/* With fewer, the processes' own figures need them all. */
#define FEWEST_DESCRIPTORS 32
#define LATELY_NS (5 * MW_SECOND)
/* A command that moves to a group of its own has done so by then. */
#define SETTLING_NS MW_SECOND

static const char *const kind_labels[MW_CHARGE_KIND_COUNT] = {
	[MW_CHARGE_ANONYMOUS] = MW_KIND_ANONYMOUS,
	[MW_CHARGE_MEMORY_FILES] = MW_KIND_MEMORY_FILES,
	[MW_CHARGE_FILE_CACHE] = MW_KIND_FILE_CACHE,
	[MW_CHARGE_PAGE_TABLES] = MW_KIND_PAGE_TABLES,
	[MW_CHARGE_HUGETLB] = MW_KIND_HUGETLB,
	[MW_CHARGE_SOCKETS] = MW_KIND_SOCKETS,
	[MW_CHARGE_KERNEL] = MW_KIND_KERNEL,
	[MW_CHARGE_REMAINDER] = MW_KIND_REMAINDER,
};

struct cgroup_measurer {
	struct mw_measurer measurer;
	struct mw_cgroup_watch watch;
	bool is_fixed;    /* By --cgroup, or to none since the roots are in several. */
	char *membership; /* The roots' /proc/PID/cgroup. */
	struct mw_charge_files *files, *ancestor_files;
	struct mw_charge charge, sent;
	uint64_t next_ns, next_review_ns, fullest_ns;
	struct mw_time_budget read_time, review_time;

	/* While a launched command may yet leave the group that it inherited, nothing is sent. */
	bool is_settling;
	struct mw_charge unsent_peak;

	bool is_announced;
	int64_t sent_limit_bytes;
	bool is_reviewed, is_described;
	uint64_t facts[MW_CGROUP_VALUE_COUNT], sent_facts[MW_CGROUP_VALUE_COUNT];
};

const struct mw_cgroup_watch *mw_cgroup_watch_of(const struct mw_measurer *measurer)
{
	return &((const struct cgroup_measurer *)measurer)->watch;
}

static int64_t noise_of(const struct mw_charge *charge)
{
	return MW_MAX(NOISE_BYTES, charge->bytes / NOISE_DIVISOR);
}

static void send_charge(struct cgroup_measurer *cgroup, const struct mw_charge *charge,
			int64_t noise_bytes)
{
	size_t end = 0;
	bool matters =
		!cgroup->sent.bytes || llabs(charge->bytes - cgroup->sent.bytes) > noise_bytes;

	for (size_t i = 0; i < MW_CHARGE_KIND_COUNT; i++) {
		int64_t change_bytes = llabs(charge->kinds[i] - cgroup->sent.kinds[i]);

		end = change_bytes ? i + 1 : end;
		matters |= change_bytes > noise_bytes;
	}
	if (!matters)
		return;
	for (size_t i = 0; i < end; i++)
		if (charge->kinds[i] != cgroup->sent.kinds[i])
			MW_MEASURER_SEND(&cgroup->measurer, .kind = MW_EV_SAMPLE,
					 .metric = MW_CGROUP, .flags = i + 1 < end ? MW_F_MORE : 0,
					 .stack = mw_stacks_add_label(cgroup->measurer.feed->stacks,
								      kind_labels[i]),
					 .amount.bytes = charge->kinds[i]);
	cgroup->sent = *charge;
}

static void describe(struct cgroup_measurer *cgroup)
{
	struct mw_stacks *stacks = cgroup->measurer.feed->stacks;
	const struct mw_cgroup_watch *watch = &cgroup->watch;
	int64_t limit_bytes =
		cgroup->charge.limit_bytes ? cgroup->charge.limit_bytes : watch->limit_bytes;

	cgroup->facts[MW_CGROUP_LIMIT_IS_INHERITED] =
		cgroup->ancestor_files || limit_bytes != watch->limit_bytes;
	if (!cgroup->is_announced)
		MW_MEASURER_SEND(&cgroup->measurer, .kind = MW_EV_MEASURE, .metric = MW_CGROUP);
	if (limit_bytes != cgroup->sent_limit_bytes)
		MW_MEASURER_SEND(&cgroup->measurer, .kind = MW_EV_LIMIT, .metric = MW_CGROUP,
				 .amount.bytes = limit_bytes);
	if (!cgroup->is_described ||
	    memcmp(cgroup->facts, cgroup->sent_facts, sizeof(cgroup->facts)) != 0)
		MW_MEASURER_SEND(
			&cgroup->measurer, .kind = MW_EV_OBSERVATION,
			.name = mw_stacks_add_string(stacks, MW_OBSERVED_CGROUP),
			.detail = mw_stacks_add_string(stacks, mw_cgroup_name(&watch->group)),
			.values = cgroup->facts, .value_count = MW_CGROUP_VALUE_COUNT);
	memcpy(cgroup->sent_facts, cgroup->facts, sizeof(cgroup->facts));
	cgroup->sent_limit_bytes = limit_bytes;
	cgroup->is_announced = cgroup->is_described = true;
}

static void publish(struct cgroup_measurer *cgroup, int64_t noise_bytes)
{
	if (!cgroup->charge.bytes || cgroup->is_settling)
		return;
	describe(cgroup);
	if (cgroup->unsent_peak.bytes)
		send_charge(cgroup, &cgroup->unsent_peak, 0);
	cgroup->unsent_peak.bytes = 0;
	send_charge(cgroup, &cgroup->charge, noise_bytes);
}

static void keep_fullest(struct cgroup_measurer *cgroup)
{
	struct mw_cgroup_watch *watch = &cgroup->watch;
	uint64_t now_ns = cgroup->measurer.feed->now_ns;

	if (watch->limiter_charge.needed_bytes >= watch->lately_fullest.needed_bytes ||
	    now_ns > cgroup->fullest_ns + LATELY_NS) {
		watch->lately_fullest = watch->limiter_charge;
		cgroup->fullest_ns = now_ns;
	}
}

static void read_charges(struct cgroup_measurer *cgroup)
{
	if (!mw_charge_read(cgroup->files, &cgroup->charge))
		return;
	if (cgroup->ancestor_files)
		mw_charge_read(cgroup->ancestor_files, &cgroup->watch.limiter_charge);
	else
		cgroup->watch.limiter_charge = cgroup->charge;
	keep_fullest(cgroup);
	if (cgroup->is_settling && cgroup->charge.bytes > cgroup->unsent_peak.bytes)
		cgroup->unsent_peak = cgroup->charge;
}

static bool has_moved(const struct mw_charge_files *files, const struct mw_charge *charge)
{
	return files && llabs(mw_charge_read_bytes(files) - charge->bytes) > noise_of(charge);
}

/* At the limit the whole stands still, while the file cache gives way to other kinds. */
static void read_if_changed(struct cgroup_measurer *cgroup, uint64_t now_ns)
{
	const struct mw_cgroup_watch *watch = &cgroup->watch;

	if (!cgroup->files || !mw_time_budget_left(&cgroup->read_time, now_ns))
		return;
	if (cgroup->charge.bytes &&
	    !mw_is_near_limit(watch->limiter_charge.bytes, watch->limit_bytes) &&
	    !has_moved(cgroup->files, &cgroup->charge) &&
	    !has_moved(cgroup->ancestor_files, &watch->limiter_charge))
		return;

	/* Time that we wait for a core is no cost, and must not keep us from the next reading. */
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	read_charges(cgroup);
	mw_time_budget_spend(&cgroup->read_time, now_ns,
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void review_limit(struct cgroup_measurer *cgroup)
{
	struct mw_cgroup_watch *watch = &cgroup->watch;
	MW_CGROUP_CLEARED limiter = mw_cgroup_copy(&watch->group);

	watch->limit_bytes = mw_cgroup_find_limit(&limiter);
	if (watch->limit_bytes && mw_cgroup_equals(&limiter, &watch->limiter))
		return;
	mw_cgroup_clear(&watch->limiter);
	mw_charge_files_free(cgroup->ancestor_files);
	cgroup->ancestor_files =
		mw_cgroup_equals(&limiter, &watch->group) ? NULL : mw_charge_files_open(&limiter);
	watch->limiter_charge = watch->lately_fullest = (struct mw_charge){ 0 };
	if (watch->limit_bytes)
		watch->limiter = mw_cgroup_copy(&limiter);
}

static void review_members(struct cgroup_measurer *cgroup)
{
	if (cgroup->facts[MW_CGROUP_HOLDS_OTHERS])
		return;

	MW_MEMBERS members = mw_members_of(cgroup->measurer.tracer, &cgroup->watch.group);

	cgroup->facts[MW_CGROUP_HOLDS_OTHERS] = members.has_others;
	cgroup->facts[MW_CGROUP_HOLDS_MEMWATCH] |= members.memwatch.count != 0;
}

static void close_group(struct cgroup_measurer *cgroup)
{
	mw_charge_files_free(cgroup->files);
	mw_charge_files_free(cgroup->ancestor_files);
	cgroup->files = cgroup->ancestor_files = NULL;
	mw_cgroup_clear(&cgroup->watch.group);
	mw_cgroup_clear(&cgroup->watch.limiter);
	cgroup->watch.limit_bytes = 0;
}

/* One without a charge is ignored: version 1 shows a process that is ending in the root. */
static void enter(struct cgroup_measurer *cgroup, const struct mw_cgroup *group)
{
	if (mw_cgroup_equals(group, &cgroup->watch.group) ||
	    sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS)
		return;

	struct mw_charge_files *files = mw_charge_files_open(group);

	if (!files)
		return;
	close_group(cgroup);
	cgroup->files = files;
	cgroup->watch.group = mw_cgroup_copy(group);
	cgroup->watch.moves++;
	cgroup->charge = cgroup->unsent_peak = (struct mw_charge){ 0 };
	cgroup->is_settling = cgroup->is_reviewed = cgroup->is_described = false;
	memset(cgroup->facts, 0, sizeof(cgroup->facts));
}

/* Where tid is, if that is not where the last one was. */
static struct mw_cgroup find_if_new(struct cgroup_measurer *cgroup, pid_t tid)
{
	char *membership = cgroup->is_fixed ? NULL : mw_proc_read(tid, "cgroup", NULL);

	if (!membership || (cgroup->membership && !strcmp(membership, cgroup->membership))) {
		free(membership);
		return (struct mw_cgroup){ 0 };
	}
	free(cgroup->membership);
	cgroup->membership = membership;
	return mw_cgroup_find(membership);
}

static void follow(struct cgroup_measurer *cgroup, const struct mw_target *root)
{
	if (!root)
		return;

	MW_CGROUP_CLEARED group = find_if_new(cgroup, root->tid);

	enter(cgroup, &group);
}

static const struct mw_target *first_root(const struct cgroup_measurer *cgroup)
{
	MW_TARGET_FOREACH (target, cgroup->measurer.tracer) {
		if (mw_target_is_alive(target) && mw_target_is_root(target))
			return target;
	}
	return NULL;
}

/* A group that is removed stands as it was last seen, until one of that name is made again. */
static bool reopen(struct cgroup_measurer *cgroup)
{
	struct mw_charge_files *files = mw_charge_files_open(&cgroup->watch.group);

	if (!files)
		return false;
	mw_charge_files_free(cgroup->files);
	cgroup->files = files;
	return true;
}

static void review(struct cgroup_measurer *cgroup)
{
	if (!cgroup->files || (mw_charge_read_bytes(cgroup->files) < 0 && !reopen(cgroup)))
		return;
	review_limit(cgroup);
	review_members(cgroup);
	cgroup->is_reviewed = true;
	/* What memwatch and a launcher have charged is too little to be taken for a peak. */
	cgroup->is_settling &= cgroup->facts[MW_CGROUP_HOLDS_OTHERS] != 0;
	read_charges(cgroup);
}

static void on_root(struct mw_measurer *measurer, pid_t pid)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;
	bool is_first = !cgroup->membership;
	MW_CGROUP_CLEARED group = find_if_new(cgroup, pid);

	if (is_first) {
		enter(cgroup, &group);
		cgroup->is_settling = !cgroup->is_fixed;
	} else if (group.folder && !mw_cgroup_equals(&group, &cgroup->watch.group)) {
		close_group(cgroup);
		cgroup->is_fixed = true;
	}
}

static void on_begin(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)rss_bytes;
	/* A launcher moves, and then executes the program. */
	if (mw_target_is_root(target) && measurer->feed->now_ns)
		follow((struct cgroup_measurer *)measurer, target);
}

static void on_refresh(struct mw_measurer *measurer)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;

	cgroup->is_settling = false;
	follow(cgroup, first_root(cgroup));
	review(cgroup);
	publish(cgroup, 0);
}

static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	if (!target)
		on_refresh(measurer);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;
	bool quiet = mw_tracer_is_quiet(measurer->tracer);

	/* The figure at the end is the one from before the last root gave back its memory. */
	if (now_ns < cgroup->next_ns || (!cgroup->is_fixed && !first_root(cgroup)))
		return;
	cgroup->next_ns = quiet ? now_ns + QUIET_PERIOD_NS : 0;
	cgroup->is_settling &= measurer->feed->now_ns < SETTLING_NS;
	if ((cgroup->files && !cgroup->is_reviewed) ||
	    (now_ns >= cgroup->next_review_ns &&
	     mw_time_budget_left(&cgroup->review_time, now_ns))) {
		uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		follow(cgroup, first_root(cgroup));
		review(cgroup);
		cgroup->next_review_ns = now_ns + (quiet ? QUIET_REVIEW_NS : REVIEW_NS);
		mw_time_budget_spend(&cgroup->review_time, now_ns,
				     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	} else {
		read_if_changed(cgroup, now_ns);
	}
	publish(cgroup, noise_of(&cgroup->charge));
}

static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;

	(void)target;
	if (!cgroup->is_reviewed ||
	    (int64_t)MW_MIN(rss_bytes, release_bytes) <= 4 * noise_of(&cgroup->charge))
		return;
	read_if_changed(cgroup, mw_tracer_now_ns(measurer->tracer));
	publish(cgroup, noise_of(&cgroup->charge));
}

static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;

	(void)rss_bytes;
	if (!mw_target_is_root(target))
		return;
	follow(cgroup, target);
	if (!cgroup->is_reviewed)
		review(cgroup);
	else if (cgroup->files)
		read_charges(cgroup);
	publish(cgroup, 0);
}

static void on_process_exit(struct mw_measurer *measurer, pid_t pid, const int *status, bool root)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;

	(void)pid;
	(void)status;
	if (!root)
		return;
	cgroup->is_settling = false;
	publish(cgroup, 0);
}

static void on_destroy(struct mw_measurer *measurer)
{
	struct cgroup_measurer *cgroup = (struct cgroup_measurer *)measurer;

	close_group(cgroup);
	free(cgroup->membership);
}

struct mw_measurer *mw_cgroup_measurer_new(const char *folder)
{
	struct cgroup_measurer *cgroup = mw_alloc(1, sizeof(*cgroup));

	cgroup->measurer = (struct mw_measurer){ .root = on_root,
						 .begin = on_begin,
						 .baseline = on_baseline,
						 .tick = on_tick,
						 .refresh = on_refresh,
						 .leave = on_refresh,
						 .before_release = before_release,
						 .before_end = before_end,
						 .exit = on_process_exit,
						 .destroy = on_destroy };
	cgroup->read_time = (struct mw_time_budget){ 200, 5 * MW_MS, 0 };
	cgroup->review_time = (struct mw_time_budget){ 1000, 2 * MW_MS, 0 };
	if (folder) {
		MW_CGROUP_CLEARED group = mw_cgroup_at(folder);

		enter(cgroup, &group);
		cgroup->is_fixed = mw_cgroup_equals(&group, &cgroup->watch.group);
	}
	return &cgroup->measurer;
}
