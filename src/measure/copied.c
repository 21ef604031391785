#include "measure/copied.h"

#include "measure/copy_map.h"
#include "measure/page_charges.h"
#include "target/pages.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/time_budget.h"

#define BUSY_REST_NS (20 * MW_MS)
/* A relative may unshare pages, after which a write to them faults but copies nothing. */
#define IDLE_REST_NS MW_SECOND
/* Fewer are not worth keeping a thread waiting: each fork and exec causes some. */
#define URGENT_FAULTS 128
/* Reading so many entries of pagemap costs about as much as another call. */
#define BRIDGED_PAGES 256

struct mw_copied_space {
	struct mw_copied *copied;
	const struct mw_target *target;
	struct mw_copied_space *parent; /* The one that it is a fork of, or NULL. */
	struct mw_copy_map map;
	/*
	 * The pages of its latest child. They join map.shared at the next scan, so a child that
	 * executes at once costs none.
	 */
	mw_page_runs lent;
	const struct mw_copied_space *borrower;
	uint64_t fault_count; /* The kernel's, at the last scan. */
	uint64_t waiting_weight, scanned_ns;
	bool outdated; /* A relative has gone, so faults prove nothing until the next scan. */
};

struct mw_copied {
	const struct mw_feed *feed;
	void (*read_samples)(void *context);
	void *context;
	MW_VEC(struct mw_copied_space *) spaces;
	struct mw_time_budget busy_time, idle_time, urgent_time;
};

struct mw_copied *mw_copied_new(const struct mw_feed *feed, void (*read_samples)(void *context),
				void *context)
{
	const struct mw_copied copied = { feed,
					  read_samples,
					  context,
					  .busy_time = { 100, 50 * MW_MS, 0 },
					  .idle_time = { 1000, 5 * MW_MS, 0 },
					  .urgent_time = { 20, 200 * MW_MS, 0 } };

	return mw_copy(&copied, 1, sizeof(copied));
}

void mw_copied_free(struct mw_copied *copied)
{
	if (copied)
		MW_VEC_FREE(&copied->spaces);
	free(copied);
}

struct mw_copied_space *mw_copied_add(struct mw_copied *copied, const struct mw_target *target)
{
	struct mw_copied_space *space = mw_alloc(1, sizeof(*space));

	space->copied = copied;
	space->target = target;
	space->map.copies.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	MW_VEC_PUSH(&copied->spaces, space);
	return space;
}

static bool may_share(const struct mw_copied_space *space)
{
	return space->map.shared.count || space->borrower;
}

static void forget_loan(struct mw_copied_space *space)
{
	MW_VEC_FREE(&space->lent);
	space->borrower = NULL;
}

static void record_loan(struct mw_copied_space *space)
{
	if (space->borrower)
		mw_page_runs_unite(&space->map.shared, &space->lent, NULL);
	forget_loan(space);
}

void mw_copied_remove(struct mw_copied_space *space)
{
	struct mw_copied *copied = space->copied;
	struct mw_copied_space *parent = space->parent;
	size_t kept = 0;

	if (parent && parent->borrower == space)
		forget_loan(parent);
	else if (parent)
		parent->outdated = true;
	if (parent && !may_share(parent))
		parent->map.faults.count = parent->map.sampled_weight = parent->waiting_weight = 0;
	for (size_t i = 0; i < copied->spaces.count; i++) {
		struct mw_copied_space *other = copied->spaces.items[i];

		if (other->parent == space) {
			other->parent = parent;
			other->outdated = true;
		}
		if (other != space)
			copied->spaces.items[kept++] = other;
	}
	copied->spaces.count = kept;
	forget_loan(space);
	mw_copy_map_release(&space->map);
	free(space);
}

static void send_changes(struct mw_copied_space *space)
{
	mw_page_charges_send(space->copied->feed, space->target->pid, MW_COPIED,
			     &space->map.copies);
}

static bool read_sharing(const struct mw_copied_space *space, struct mw_sharing_scan *scan)
{
	const mw_page_runs *runs = &space->map.shared;
	uint64_t bridged_bytes = BRIDGED_PAGES * space->map.copies.page_bytes;
	MW_SCOPED(mw_pages) pages = mw_pages_open(space->target->tid);
	bool whole = pages != NULL;

	for (size_t first = 0, last = 0; whole && first < runs->count; first = ++last) {
		while (last + 1 < runs->count &&
		       runs->items[last + 1].start - runs->items[last].end <= bridged_bytes)
			last++;
		whole = mw_pages_scan_anonymous(pages, runs->items[first].start,
						runs->items[last].end, mw_page_runs_collect,
						&scan->shared, &scan->exclusive);
	}
	return whole;
}

static void settle(struct mw_copied_space *space)
{
	struct mw_sharing_scan scan = { 0 };

	record_loan(space);
	if (read_sharing(space, &scan)) {
		space->copied->read_samples(space->copied->context);

		uint64_t fault_count = mw_proc_minor_faults(space->target->pid);

		scan.is_baseline = space->outdated;
		if (fault_count > space->fault_count)
			scan.fault_count = fault_count - space->fault_count;
		space->fault_count = fault_count;
		mw_copy_map_settle(&space->map, &scan);
		send_changes(space);
	}
	space->outdated = false;
	space->waiting_weight = 0;
	space->scanned_ns = mw_now_ns();
	MW_VEC_FREE(&scan.shared);
	MW_VEC_FREE(&scan.exclusive);
}

static void settle_within(struct mw_copied_space *space, struct mw_time_budget *budget)
{
	uint64_t began_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	settle(space);
	mw_time_budget_spend(budget, space->scanned_ns,
			     mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

void mw_copied_adopt(struct mw_copied_space *space, const mw_page_runs *resident)
{
	const struct mw_copied *copied = space->copied;
	struct mw_status status;

	if (mw_proc_is_fork(space->target->pid) && mw_proc_status(space->target->pid, &status))
		for (size_t i = 0; i < copied->spaces.count; i++)
			if (copied->spaces.items[i]->target->pid == status.parent)
				space->parent = copied->spaces.items[i];
	mw_page_runs_unite(&space->map.shared, resident, NULL);
	space->outdated = true;
	settle(space);
}

void mw_copied_fork(struct mw_copied_space *parent, struct mw_copied_space *child,
		    const mw_page_runs *resident)
{
	child->parent = parent;
	child->fault_count = mw_proc_minor_faults(child->target->pid);
	child->scanned_ns = mw_now_ns();
	mw_page_runs_unite(&child->map.shared, resident, NULL);
	if (!may_share(parent)) {
		parent->fault_count = mw_proc_minor_faults(parent->target->pid);
		parent->scanned_ns = child->scanned_ns;
	}
	record_loan(parent);
	mw_page_runs_unite(&parent->lent, resident, NULL);
	parent->borrower = child;
}

void mw_copied_fault(struct mw_copied_space *space, uint64_t addr, mw_stack_id stack,
		     uint64_t weight)
{
	if (!may_share(space))
		return;

	bool shared = mw_page_runs_hold(&space->map.shared, addr) ||
		      mw_page_runs_hold(&space->lent, addr);

	space->waiting_weight += shared ? weight : 0;
	mw_copy_map_fault(&space->map, addr, shared ? stack : 0, weight);
}

void mw_copied_move(struct mw_copied_space *space, uint64_t start, uint64_t end, uint64_t new_start)
{
	mw_page_runs gone = { 0 };

	if (new_start == start)
		mw_page_runs_splice(&space->lent, start, end, &(mw_page_runs){ 0 }, &gone);
	else
		mw_page_runs_move(&space->lent, start, end, new_start, &gone);
	MW_VEC_FREE(&gone);
	mw_copy_map_move(&space->map, start, end, new_start);
	send_changes(space);
}

void mw_copied_keep(struct mw_copied_space *space, const mw_page_runs *resident)
{
	mw_touch_map_keep(&space->map.copies, resident);
	send_changes(space);
}

/* Its copies are lost once it is found to share nothing. */
static bool is_worth_a_scan(const struct mw_copied_space *space)
{
	return may_share(space) || space->map.copies.runs.count;
}

void mw_copied_routine(struct mw_copied *copied)
{
	uint64_t now_ns = mw_now_ns();
	struct mw_copied_space *busy = NULL;
	struct mw_copied_space *idle = NULL;

	for (size_t i = 0; i < copied->spaces.count; i++) {
		struct mw_copied_space *space = copied->spaces.items[i];
		bool is_busy = space->waiting_weight || space->outdated;
		struct mw_copied_space **oldest = is_busy ? &busy : &idle;
		uint64_t rest_ns = is_busy ? BUSY_REST_NS : IDLE_REST_NS;

		if (is_worth_a_scan(space) && now_ns >= space->scanned_ns + rest_ns &&
		    (!*oldest || space->scanned_ns < (*oldest)->scanned_ns))
			*oldest = space;
	}
	if (busy && mw_time_budget_left(&copied->busy_time, now_ns))
		settle_within(busy, &copied->busy_time);
	else if (idle && mw_time_budget_left(&copied->idle_time, now_ns))
		settle_within(idle, &copied->idle_time);
}

void mw_copied_catch_up(struct mw_copied_space *space)
{
	struct mw_time_budget *budget = &space->copied->urgent_time;

	if ((space->waiting_weight >= URGENT_FAULTS ||
	     (space->outdated && space->map.copies.runs.count)) &&
	    mw_time_budget_left(budget, mw_now_ns()))
		settle_within(space, budget);
}

void mw_copied_before_end(struct mw_copied_space *space)
{
	space->copied->read_samples(space->copied->context);
	mw_copied_catch_up(space);
	if (space->parent)
		mw_copied_catch_up(space->parent);
}
