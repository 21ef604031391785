/*
 * When to look. Reading the sizes of the known files is cheap. Searching every descriptor and
 * mapping is not, so a round of searches is made in slices, and in haste only on a sign: a file has
 * lost its holder, or the system's Shmem has moved by more than the known files explain.
 */
#include "measure/memfiles.h"

#include <sys/mman.h>

#include "measure/memfiles_search.h"
#include "measure/memfiles_sites.h"
#include "trace/syscalls.h"
#include "util/clock.h"
#include "util/time_budget.h"

#define PERIOD_NS (500 * MW_MS) /* Of readings and of rounds, when there is no sign. */
#define LATE_NS MW_SECOND
#define SLICE_NS (5 * MW_MS)
#define REPORT_SLICE_NS MW_SECOND
/* So much is part of the cost of each call, or a storm of them would outrun the readings. */
#define FIRST_READ_NS (30 * MW_US)
#define SIGN_BYTES (INT64_C(256) * 1024)

struct memfiles_measurer {
	struct mw_measurer measurer;
	struct mw_memfile_table table;
	struct mw_memfile_search search;
	struct mw_memfile_sites sites;
	struct mw_time_budget read_time, routine_time, hasty_time, urgent_time;

	uint64_t read_ns, system_bytes; /* At the last reading. */
	bool dirty;          /* A call or an exit since then may have changed something. */
	uint64_t made_count; /* Since then. */
	bool changed, estimated;

	uint64_t round_ns;   /* When the last round began. */
	int64_t other_bytes; /* The system's Shmem less ours, at that time. */
	bool in_round, hasty;
	uint64_t sign_ns; /* When the oldest sign that no round has begun to answer came; or 0. */
	uint64_t answered_sign_ns; /* The one that this round answers. */
};

static void mark_estimate(struct memfiles_measurer *self)
{
	if (!self->estimated)
		MW_MEASURER_SEND(&self->measurer, .kind = MW_EV_MEASURE, .metric = MW_MEMFILES,
				 .flags = MW_F_ESTIMATE | MW_F_MORE);
	self->estimated = true;
}

static void make_due(struct memfiles_measurer *self, const struct mw_target *target)
{
	struct mw_memfile_holder *holder = mw_memfile_holder_of(&self->table, target);

	holder->maps_due = holder->fds_due = true;
	holder->fds_position = 0;
}

static int64_t other_bytes(const struct memfiles_measurer *self)
{
	return (int64_t)(self->system_bytes - self->sites.bytes);
}

static void begin_round(struct memfiles_measurer *self, uint64_t now_ns)
{
	MW_TARGET_FOREACH (target, self->measurer.tracer)
		make_due(self, target);
	self->round_ns = now_ns;
	self->other_bytes = other_bytes(self);
	self->in_round = true;
	self->answered_sign_ns = self->sign_ns;
	self->sign_ns = 0;
	self->table.holder_lost = false;
}

static void search_due(struct memfiles_measurer *self, uint64_t slice_ns)
{
	uint64_t until_ns = mw_now_ns() + slice_ns;

	MW_TARGET_FOREACH (target, self->measurer.tracer) {
		const struct mw_memfile_holder *holder = mw_memfile_holder_of(&self->table, target);

		if (!holder->fds_due && !holder->maps_due)
			continue;
		if (mw_now_ns() > until_ns)
			return;
		mw_memfile_search_target(&self->search, target, until_ns);
		if (holder->fds_due)
			return;
	}
	self->in_round = self->hasty = false;
	self->answered_sign_ns = 0;
}

/* Goes on with the round, or begins one, if its budget allows. Returns whether it did. */
static bool search_within(struct memfiles_measurer *self, struct mw_time_budget *time)
{
	uint64_t start_ns = mw_now_ns();

	if (!mw_time_budget_left(time, start_ns))
		return false;
	if (!self->in_round && (self->sign_ns || start_ns >= self->round_ns + PERIOD_NS))
		begin_round(self, start_ns);
	search_due(self, SLICE_NS);
	mw_time_budget_spend(time, start_ns, mw_now_ns() - start_ns);
	return true;
}

static void note_sign(struct memfiles_measurer *self)
{
	if (self->sign_ns)
		return;
	self->sign_ns = mw_tracer_now_ns(self->measurer.tracer);
	self->dirty = true;
}

static void read_sizes(struct memfiles_measurer *self, struct mw_time_budget *time)
{
	uint64_t start_ns = mw_now_ns();

	if (self->sign_ns || self->answered_sign_ns) {
		MW_TARGET_FOREACH (target, self->measurer.tracer)
			mw_memfile_search_newest(&self->search, target);
	}
	mw_memfile_table_read(&self->table);

	uint64_t cost_ns = mw_now_ns() - start_ns;

	mw_time_budget_spend(time, start_ns,
			     cost_ns - MW_MIN(cost_ns, self->made_count * FIRST_READ_NS));
	self->made_count = 0;
}

/* Returns whether it sent anything, which leaves the step open. */
static bool read_and_send(struct memfiles_measurer *self, struct mw_time_budget *time)
{
	self->read_ns = mw_tracer_now_ns(self->measurer.tracer);
	self->system_bytes = mw_shmem_system_bytes();
	self->dirty = false;
	read_sizes(self, time);
	/* A file that has only changed hands should not seem to go and come back. */
	if (self->table.holder_lost) {
		note_sign(self);
		if (search_within(self, &self->hasty_time))
			read_sizes(self, time);
	}
	if (self->table.estimated_count || self->search.was_refused)
		mark_estimate(self);

	bool sent = mw_memfile_sites_send(&self->sites, &self->table);

	if (llabs(other_bytes(self) - self->other_bytes) >= SIGN_BYTES)
		note_sign(self);
	if (sent)
		mw_tracer_note_change(self->measurer.tracer);
	self->changed |= sent;
	return sent;
}

static void sample_step(struct memfiles_measurer *self, struct mw_time_budget *time)
{
	if (read_and_send(self, time))
		MW_MEASURER_SEND(&self->measurer, .kind = MW_EV_TICK);
}

static void sample_thoroughly(struct memfiles_measurer *self, uint64_t slice_ns)
{
	begin_round(self, mw_now_ns());
	search_due(self, slice_ns);
	if (self->in_round && mw_tracer_next_target(self->measurer.tracer, NULL)->attached)
		mark_estimate(self);
	sample_step(self, &self->urgent_time);
}

/* A launch sees every call that makes a file, so there a late round misses next to nothing. */
static void check_lateness(struct memfiles_measurer *self, uint64_t now_ns)
{
	const struct mw_target *first = mw_tracer_next_target(self->measurer.tracer, NULL);
	uint64_t sign_ns = self->answered_sign_ns ? self->answered_sign_ns : self->sign_ns;

	if ((sign_ns && now_ns > sign_ns + LATE_NS && first && first->attached) ||
	    self->read_time.paid_until_ns >
		    now_ns + LATE_NS + self->read_time.burst_ns * self->read_time.divisor)
		mark_estimate(self);
}

static void on_tick(struct mw_measurer *measurer, uint64_t now_ns)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;

	if (self->sign_ns || self->answered_sign_ns || self->hasty)
		self->dirty |= search_within(self, &self->hasty_time);
	else if (self->in_round || now_ns >= self->round_ns + PERIOD_NS)
		self->dirty |= search_within(self, &self->routine_time);
	check_lateness(self, now_ns);
	if ((self->dirty || now_ns >= self->read_ns + PERIOD_NS ||
	     mw_shmem_system_bytes() != self->system_bytes) &&
	    mw_time_budget_left(&self->read_time, now_ns))
		sample_step(self, &self->read_time);
}

static void on_call(struct mw_measurer *measurer, struct mw_target *target, pid_t tid,
		    const struct mw_call *call, mw_stack_id stack)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;

	(void)stack;
	if (call->failed)
		return;
	if (mw_call_makes_file(call)) {
		bool made = mw_memfile_search_call(&self->search, target, tid, call);

		self->dirty |= made;
		self->made_count += made;
	} else if (call->sys == MW_SYS_OPAQUE ||
		   (call->sys == MW_SYS_MMAP && call->arg[3] & MAP_SHARED)) {
		mw_memfile_holder_of(&self->table, target)->maps_due = true;
		self->hasty = true;
	} else if (call->sys == MW_SYS_MADVISE && call->arg[2] == MADV_REMOVE &&
		   self->table.estimated_count) {
		mw_memfile_table_recount(&self->table);
		note_sign(self);
	}
}

/* Looks at one target at once, whatever the round has come to. */
static void sample_target(struct memfiles_measurer *self, struct mw_target *target)
{
	uint64_t start_ns = mw_now_ns();

	if (!mw_time_budget_left(&self->urgent_time, start_ns))
		return;
	mw_memfile_search_target(&self->search, target, start_ns + SLICE_NS);
	mw_time_budget_spend(&self->urgent_time, start_ns, mw_now_ns() - start_ns);
	sample_step(self, &self->urgent_time);
}

/* A file goes with its last mapping, and may be at its largest just then. */
static void before_release(struct mw_measurer *measurer, struct mw_target *target,
			   uint64_t rss_bytes, uint64_t release_bytes)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;
	struct mw_memfile_holder *holder = mw_memfile_holder_of(&self->table, target);

	(void)rss_bytes;
	if (release_bytes < SIGN_BYTES || release_bytes == UINT64_MAX ||
	    !(holder->maps_due || holder->maps_files) ||
	    mw_shmem_system_bytes() == self->system_bytes)
		return;
	holder->maps_due |= self->table.estimated_count != 0;
	sample_target(self, target);
}

static void before_end(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;
	const struct mw_memfile_holder *holder = mw_memfile_holder_of(&self->table, target);

	(void)rss_bytes;
	if (mw_target_is_root(target)) {
		sample_thoroughly(self, REPORT_SLICE_NS);
	} else if (holder->opens_files || holder->maps_files || self->hasty ||
		   self->table.estimated_count ||
		   (self->table.files.count && mw_shmem_system_bytes() != self->system_bytes)) {
		make_due(self, target);
		sample_target(self, target);
	}
}

static void on_killed(struct mw_measurer *measurer, pid_t pid, pid_t tid)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;

	(void)pid;
	(void)tid;
	if (mw_time_budget_left(&self->urgent_time, mw_now_ns()))
		sample_thoroughly(self, SLICE_NS);
}

static void on_refresh(struct mw_measurer *measurer)
{
	if (mw_tracer_target_count(measurer->tracer))
		sample_thoroughly((struct memfiles_measurer *)measurer, REPORT_SLICE_NS);
}

static void on_baseline(struct mw_measurer *measurer, struct mw_target *target)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;

	if (target)
		return;
	self->search.is_baseline = true;
	on_refresh(measurer);
	self->search.is_baseline = false;
}

static void on_begin(struct mw_measurer *measurer, struct mw_target *target, uint64_t rss_bytes)
{
	(void)rss_bytes;
	MW_MEASURER_SEND(measurer, .kind = MW_EV_SAMPLE, .metric = MW_MEMFILES, .flags = MW_F_MORE,
			 .pid = target->pid);
}

static void on_unreadable(struct mw_measurer *measurer, struct mw_target *target)
{
	MW_MEASURER_SEND(measurer, .kind = MW_EV_MEASURE, .metric = MW_MEMFILES,
			 .flags = MW_F_MISSING, .pid = target->pid);
}

static void on_end(struct mw_measurer *measurer, struct mw_target *target)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;
	const struct mw_memfile_holder *holder = mw_memfile_holder_of(&self->table, target);

	if (!holder->opens_files && !holder->maps_files)
		return;
	mw_memfile_table_drop(&self->table, target);
	mw_memfile_sites_drop(&self->sites, target);
	self->dirty = self->changed = true;
}

static void on_destroy(struct mw_measurer *measurer)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;

	mw_memfile_sites_release(&self->sites);
	mw_memfile_search_release(&self->search);
	mw_memfile_table_release(&self->table);
}

struct mw_measurer *mw_memfiles_new(void)
{
	struct memfiles_measurer *self = mw_alloc(1, sizeof(*self));

	self->measurer = (struct mw_measurer){
		.metrics = MW_BIT(MW_MEMFILES),
		.target_state_bytes = sizeof(struct mw_memfile_holder),
		.begin = on_begin,
		.unreadable = on_unreadable,
		.baseline = on_baseline,
		.tick = on_tick,
		.refresh = on_refresh,
		.call = on_call,
		.before_release = before_release,
		.before_end = before_end,
		.killed = on_killed,
		.end = on_end,
		.destroy = on_destroy,
	};
	self->table.measurer = &self->measurer;
	self->search.table = &self->table;
	self->search.start_wall_ns = mw_clock_ns(CLOCK_REALTIME_COARSE);
	self->read_time = (struct mw_time_budget){ 100, 20 * MW_MS, 0 };
	self->routine_time = (struct mw_time_budget){ 1000, MW_MS, 0 };
	self->hasty_time = (struct mw_time_budget){ 200, 30 * MW_MS, 0 };
	self->urgent_time = (struct mw_time_budget){ 25, 100 * MW_MS, 0 };
	return &self->measurer;
}

void mw_memfiles_sample(struct mw_measurer *measurer)
{
	struct memfiles_measurer *self = (struct memfiles_measurer *)measurer;
	uint64_t now_ns = mw_tracer_now_ns(measurer->tracer);

	if (self->table.files.count && self->read_ns != now_ns &&
	    mw_time_budget_left(&self->read_time, now_ns))
		read_and_send(self, &self->read_time);
	self->changed = false;
}

uint64_t mw_memfiles_bytes(const struct mw_measurer *measurer, pid_t pid)
{
	const struct mw_map_slot *slot = mw_map_find(
		&((const struct memfiles_measurer *)measurer)->sites.bytes_by_pid, (uint64_t)pid);

	return slot ? slot->number : 0;
}

bool mw_memfiles_may_have_changed(const struct mw_measurer *measurer)
{
	return ((const struct memfiles_measurer *)measurer)->changed;
}

bool mw_memfiles_is_estimate(const struct mw_measurer *measurer)
{
	return ((const struct memfiles_measurer *)measurer)->estimated;
}
