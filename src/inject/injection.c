/* Putting the agent and its memory into a target. */
#include "inject/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "arch/inject.h"
#include "core/core.h"
#include "inject/agent_file.h"
#include "inject/channel.h"
#include "target/capabilities.h"
#include "target/cgroup.h"
#include "target/maps.h"
#include "target/memory.h"
#include "util/clock.h"

/* The memfd's name is how a later tracer finds the agent: its version, and its address. */
#define HEX 16
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define NO_FD UINT64_MAX
#define LEAST_STACK_GAP_BYTES (UINT64_C(64) << 20) /* The kernel leaves twice that, or more. */
#define LOWEST_ADDR (UINT64_C(1) << 20)
#define SECCOMP_FILTER 2
#define CLEARANCE_SHIFT 11 /* 64 GiB of 47 bits; within what the sanitizers leave to programs. */

static bool refuse(struct mw_injection *injection, const char *reason)
{
	free(injection->failure);
	injection->failure = mw_strdup(reason);
	return false;
}

static bool fail(struct mw_injection *injection, const char *what, int64_t cause)
{
	const char *remedy = "";
	MW_FREED char *for_unreadable =
		mw_format(" For a set-uid, unreadable or non-dumpable program, run memwatch %s.",
			  mw_way_to_trace());

	if (cause == ENOSPC)
		return refuse(
			injection,
			"its code has no unused bytes from which memwatch could make syscalls.");
	if (cause == MW_REMOTE_DISPATCHES)
		return refuse(
			injection,
			"it uses syscall user dispatch, which might kill it for the agent's syscalls.");
	if (cause == MW_REMOTE_STREAMS)
		return refuse(
			injection,
			"its threads were in SME's streaming mode, which a syscall would end. Attach again.");
	if (cause == MW_REMOTE_FROZEN)
		return refuse(injection,
			      "its cgroup was frozen while memwatch put its agent there.");
	if (cause == EACCES)
		remedy = for_unreadable;
	else if (cause == EMFILE || cause == ENOMEM || cause == EFBIG || cause == EAGAIN)
		remedy = " Raise its limit with ulimit.";

	MW_FREED char *reason =
		mw_format("memwatch could not %s: %s.%s", what, strerror((int)cause), remedy);

	return refuse(injection, reason);
}

static void report_mapping(const struct mw_injection *injection, uint64_t addr, uint64_t len_bytes,
			   uint32_t flags)
{
	const struct mw_feed *feed = injection->feed;
	struct mw_event event = {
		.kind = MW_EV_MAP,
		.op = MW_OP_MMAP,
		.flags = MW_F_READ | flags,
		.pid = injection->target->pid,
		.tid = injection->target->tid,
		.stack = mw_stacks_add_label(feed->stacks, MW_LABEL_MEMWATCH),
		.time_ns = feed->now_ns,
		.range = { .addr = addr, .len_bytes = len_bytes },
	};

	mw_sink_put(feed->sink, &event);
}

static int64_t map_code(struct mw_injection *injection, uint64_t hint, uint64_t len_bytes)
{
	int64_t addr = MW_REMOTE_CALL(injection->remote, SYS_mmap, hint, len_bytes,
				      PROT_READ | PROT_EXEC, ANONYMOUS, NO_FD);

	if (addr >= 0)
		report_mapping(injection, (uint64_t)addr, len_bytes, MW_F_EXEC);
	return addr;
}

struct own_filters {
	bool is_known;
	uint64_t mode, count;
};

/* memwatch puts no filter on itself, so they stay as they are. */
static struct own_filters own_filters(void)
{
	static struct own_filters own;
	MW_FREED char *status = own.is_known ? NULL : mw_proc_read(getpid(), "status", NULL);

	if (status)
		own = (struct own_filters){ true, mw_proc_field(status, "Seccomp:"),
					    mw_proc_field(status, "Seccomp_filters:") };
	return own;
}

/* Filters that we are under too, such as a container's, let our own calls through. */
static bool is_sandboxed(const struct mw_target *target, pid_t tid)
{
	MW_FREED char *status = mw_proc_read(tid, "status", NULL);
	const struct own_filters own = own_filters();
	uint64_t mode = status && own.is_known ? mw_proc_field(status, "Seccomp:") : 0;

	if (mode != SECCOMP_FILTER)
		return mode != 0;
	if (!strstr(status, "Seccomp_filters:"))
		return !target->filtered && !own.mode;
	return mw_proc_field(status, "Seccomp_filters:") > own.count + target->filtered;
}

/* Each thread has its own. */
static bool has_own_sandbox(const struct mw_target *target)
{
	mw_pids tids = { 0 };
	bool found = false;

	if (mw_proc_thread_count(target->pid) == 1)
		return is_sandboxed(target, target->pid);
	mw_proc_threads(target->pid, &tids);
	for (size_t i = 0; i < tids.count && !found; i++)
		found = is_sandboxed(target, tids.items[i]);
	MW_VEC_FREE(&tids);
	return found;
}

bool mw_injection_may_call(const struct mw_injection *injection)
{
	return injection->options.force || injection->target->lacks_sandbox ||
	       !has_own_sandbox(injection->target);
}

static bool load(struct mw_injection *injection)
{
	const uint64_t control_bytes = MW_AGENT_BYTES - MW_AGENT_CONTROL;
	size_t file_bytes = 0;
	const void *file = mw_agent_file(&file_bytes);
	int64_t result = map_code(injection, 0, MW_AGENT_BYTES + MW_AGENT_ISLAND_BYTES);
	uint64_t addr = (uint64_t)result;

	if (result >= 0)
		result = MW_REMOTE_CALL(injection->remote, SYS_mmap, addr + MW_AGENT_CONTROL,
					control_bytes, PROT_READ | PROT_WRITE,
					ANONYMOUS | MAP_FIXED, NO_FD);
	if (result >= 0) {
		report_mapping(injection, addr + MW_AGENT_CONTROL, control_bytes, MW_F_WRITE);
		result = MW_REMOTE_CALL(injection->remote, SYS_madvise, addr + MW_AGENT_CONTROL,
					control_bytes, MADV_WIPEONFORK);
	}
	if (result < 0)
		return fail(injection, "map its agent there", -result);
	if (!mw_remote_write(injection->remote, addr, file, MW_MIN(file_bytes, MW_AGENT_DIRECTORY)))
		return fail(injection, "write its agent there", errno);
	injection->agent_addr = addr;
	injection->journal.directory = addr + MW_AGENT_DIRECTORY;
	mw_journal_add_island(&injection->journal, injection->remote, addr + MW_AGENT_BYTES,
			      MW_AGENT_ISLAND_BYTES);
	return true;
}

/*
 * The kernel fills the address space from the top down, so well below what is mapped so far, the
 * room after the shared memory is the last to be taken.
 */
static uint64_t find_room_to_grow(const struct mw_injection *injection)
{
	const uint64_t clearance_bytes =
		MW_TO_MAP((injection->agent_addr >> CLEARANCE_SHIFT) + MW_MOST_BYTES);
	uint64_t above = injection->agent_addr;
	struct mw_maps maps;

	if (injection->code_may_run && mw_proc_maps(injection->target->tid, &maps)) {
		for (size_t i = maps.vmas.count; i--;)
			if (maps.vmas.items[i].start < above &&
			    maps.vmas.items[i].end + clearance_bytes > above)
				above = maps.vmas.items[i].start;
		mw_proc_maps_release(&maps);
	}
	return above > clearance_bytes ? above - clearance_bytes : 0;
}

/* The target holds the descriptor only until the remote rests, while this thread runs no code. */
static bool share(struct mw_injection *injection)
{
	const uint64_t name_addr = injection->agent_addr + MW_AGENT_SCRATCH;
	MW_FREED char *name = mw_format(MW_AGENT_MEMFD_PREFIX "%" PRIx32 "-%" PRIx64,
					mw_agent_version(), injection->agent_addr);
	size_t count = 0;
	pid_t tid = mw_remote_threads(injection->remote, &count)[0];

	if (!mw_remote_write(injection->remote, name_addr, name, strlen(name) + 1))
		return fail(injection, "write its memory", errno);

	int64_t fd =
		mw_remote_open(injection->remote, SYS_memfd_create,
			       (const uint64_t[6]){ name_addr, MFD_CLOEXEC | MFD_ALLOW_SEALING });
	struct mw_shared_memory *shared =
		fd < 0 ? NULL : mw_channel_open(tid, (int)fd, injection->target->filtered);

	if (!shared)
		return fail(injection, "share memory with it", fd < 0 ? -fd : errno);

	/* A thread may come back to any part of the memory that this replaces. */
	injection->shared_bytes = MW_MAX(injection->shared_bytes, MW_FIRST_BYTES);
	shared->mapped_bytes = (uint32_t)injection->shared_bytes;

	int64_t addr = MW_REMOTE_CALL(
		injection->remote, SYS_mmap,
		injection->shared_addr ? injection->shared_addr : find_room_to_grow(injection),
		injection->shared_bytes, PROT_READ | PROT_WRITE,
		MAP_SHARED | (injection->shared_addr ? MAP_FIXED : 0), (uint64_t)fd);

	if (addr < 0) {
		mw_channel_close(shared, false);
		return fail(injection, "map the agent's memory there", -addr);
	}
	report_mapping(injection, (uint64_t)addr, injection->shared_bytes,
		       MW_F_WRITE | MW_F_SHARED);
	injection->shared_addr = (uint64_t)addr;
	injection->shared = shared;
	return true;
}

static void switch_on(struct mw_injection *injection)
{
	size_t len = 0;
	pid_t tid = mw_remote_threads(injection->remote, &len)[0];
	const void *file = mw_agent_file(&len);
	struct mw_control control;

	memset(&control, 0, sizeof(control)); /* Its padding too goes to the target. */
	memcpy(&control.shared, &injection->shared_addr, sizeof(injection->shared_addr));
	control.sample_bytes = injection->options.sample_bytes;
	control.sized_sample_bytes = injection->options.sized_sample_bytes;
	control.depth = injection->options.depth;
	control.watches_guards = injection->options.watches_guards;
	control.has_tls = mw_injector_native()->thread_pointer(tid) != 0;
	control.can_wake = injection->target->filtered;
	if (getrandom(&control.seed, sizeof(control.seed), GRND_NONBLOCK) < 0)
		control.seed = mw_now_ns();
	mw_image_map_agent(injection->target->image, injection->agent_addr, MW_AGENT_CONTROL, file,
			   len);
	mw_remote_write(injection->remote, injection->agent_addr + MW_AGENT_CONTROL, &control,
			sizeof(control));
}

void mw_injection_check(struct mw_injection *injection)
{
	struct mw_regset regs;

	if (mw_memory_is_forbidden(injection->target->tid))
		fail(injection, "read its memory", EACCES);
	else if (mw_regset_read(injection->target->tid, &regs) && regs.arch != mw_arch_native())
		refuse(injection, "it is a 32-bit program.");
	else if (injection->target->debugged)
		refuse(injection,
		       "it runs under a debugger or tracer, which would trip over memwatch's agent. Run it without that.");
}

bool mw_injection_start(struct mw_injection *injection)
{
	if (injection->shared || injection->failure)
		return !injection->failure;
	if (!injection->remote)
		return refuse(
			injection,
			"memwatch could not stop it to put its agent there. If it has run another program since the attach, use --exact.");
	if (injection->target->attached && mw_cgroup_is_frozen(injection->target->tid))
		return refuse(injection, "its cgroup is frozen. Thaw it, and attach again.");
	if (!mw_injection_may_call(injection))
		return refuse(injection,
			      "it has a seccomp filter, which might kill it for the agent's "
			      "syscalls. --force takes that risk.");
	if (!injection->options.force && injection->target->filtered)
		mw_remote_rely_on_filter(injection->remote);
	if ((!injection->agent_addr && !load(injection)) || !share(injection))
		return false;
	switch_on(injection);
	return true;
}

uint64_t mw_injection_symbol(struct mw_injection *injection, const char *name)
{
	return mw_injection_start(injection) ? injection->agent_addr + mw_agent_symbol(name) : 0;
}

static bool is_any_thread_in_agent(const struct mw_injection *injection)
{
	size_t count = 0;
	const pid_t *tids = mw_remote_threads(injection->remote, &count);

	for (size_t i = 0; i < count; i++) {
		struct mw_regset regs;

		if (mw_regset_read(tids[i], &regs) &&
		    mw_regset_get(&regs, regs.arch->pc_slot) - injection->agent_addr <
			    MW_AGENT_BYTES)
			return true;
	}
	return false;
}

/* A thread that a signal has taken out of the agent still holds a ring. */
static bool is_any_ring_busy(const struct mw_injection *injection, uint64_t shared_addr)
{
	uint32_t used = 0;
	uint32_t spares = 0;
	uint64_t grower = 0;

	mw_remote_read(injection->remote,
		       shared_addr + offsetof(struct mw_shared_memory, rings_used), &used,
		       sizeof(used));
	mw_remote_read(injection->remote,
		       shared_addr + offsetof(struct mw_shared_memory, spares_used), &spares,
		       sizeof(spares));
	mw_remote_read(injection->remote, shared_addr + offsetof(struct mw_shared_memory, grower),
		       &grower, sizeof(grower));
	for (uint32_t i = 0; i < MW_RINGS; i++) {
		uint64_t ring = shared_addr + mw_ring_offset(i);
		uint64_t busy = 0;

		if ((i < used || i - MW_OWN_RINGS < spares) &&
		    mw_remote_read(injection->remote, ring + offsetof(struct mw_thread_ring, busy),
				   &busy, sizeof(busy)) &&
		    busy)
			return true;
	}
	return grower != 0;
}

static bool is_idle(const struct mw_injection *injection, uint64_t shared_addr)
{
	return !is_any_thread_in_agent(injection) && !is_any_ring_busy(injection, shared_addr);
}

/* The address of the agent that a mapping belongs to, or 0. */
static uint64_t agent_of(const struct mw_vma *vma)
{
	char *rest = NULL;

	if (strncmp(vma->name, MW_AGENT_PATH_PREFIX, strlen(MW_AGENT_PATH_PREFIX)) != 0 ||
	    vma->offset || vma->end - vma->start < MW_FIRST_BYTES ||
	    vma->end - vma->start > MW_MOST_BYTES ||
	    strtoull(vma->name + strlen(MW_AGENT_PATH_PREFIX), &rest, HEX) != mw_agent_version() ||
	    *rest != '-')
		return 0;
	return strtoull(rest + 1, NULL, HEX);
}

static void switch_off(const struct mw_injection *injection)
{
	const uint64_t none = 0;

	mw_remote_write(injection->remote,
			injection->agent_addr + MW_AGENT_CONTROL +
				offsetof(struct mw_control, shared),
			&none, sizeof(none));
	mw_journal_undo(&injection->journal, injection->remote);
}

void mw_injection_recover(struct mw_injection *injection)
{
	struct mw_maps maps;

	if (!mw_proc_maps(injection->target->tid, &maps))
		return;
	for (size_t i = 0; i < maps.vmas.count && !injection->shared_addr; i++) {
		const struct mw_vma *vma = &maps.vmas.items[i];

		if (!injection->agent_addr)
			injection->agent_addr = agent_of(vma);
		/* New memory may take the place of the old, unless a thread is still using that. */
		if (injection->agent_addr && agent_of(vma) == injection->agent_addr &&
		    is_idle(injection, vma->start)) {
			injection->shared_addr = vma->start;
			injection->shared_bytes = vma->end - vma->start;
		}
	}
	mw_proc_maps_release(&maps);
	if (!injection->agent_addr)
		return;
	injection->journal.directory = injection->agent_addr + MW_AGENT_DIRECTORY;
	mw_journal_recover(&injection->journal, injection->remote);
	switch_off(injection);
}

/* Other threads may have extended the parent's just before the fork, or just after it. */
static uint64_t inherited_bytes(const struct mw_injection *child, const struct mw_injection *parent)
{
	struct mw_vma vma;

	if (!parent->shared ||
	    (!MW_LOAD(parent->shared->grower, SEQ_CST) &&
	     MW_LOAD(parent->shared->mapped_bytes, SEQ_CST) == MW_FIRST_BYTES) ||
	    !mw_proc_vma_at(child->target->tid, parent->shared_addr, &vma) ||
	    vma.start != parent->shared_addr)
		return parent->shared_bytes;
	return MW_MIN(vma.end - vma.start, MW_MOST_BYTES);
}

void mw_injection_inherit(struct mw_injection *child, const struct mw_injection *parent)
{
	child->failure = parent->failure ? mw_strdup(parent->failure) : NULL;
	child->agent_addr = parent->agent_addr;
	child->shared_addr = parent->shared_addr;
	child->shared_bytes = inherited_bytes(child, parent);
	mw_journal_copy(&child->journal, &parent->journal);
}

void mw_injection_follow_growth(struct mw_injection *injection)
{
	const uint64_t known_bytes = injection->shared_bytes;
	const uint64_t len_bytes = MW_LOAD(injection->shared->mapped_bytes, RELAXED);
	struct mw_region region;

	if (len_bytes <= known_bytes || len_bytes > MW_MOST_BYTES || len_bytes % MW_GROWTH_BYTES)
		return;
	injection->shared_bytes = len_bytes;
	/* Unless the tracer has seen the call, and has known it for the agent's. */
	if (!mw_core_region(injection->feed->core, injection->target->pid,
			    injection->shared_addr + len_bytes - 1, &region) ||
	    region.start >= injection->shared_addr + len_bytes ||
	    region.stack != mw_stacks_add_label(injection->feed->stacks, MW_LABEL_MEMWATCH))
		report_mapping(injection, injection->shared_addr, len_bytes,
			       MW_F_WRITE | MW_F_SHARED);
}

void mw_injection_stop(struct mw_injection *injection)
{
	bool can_undo = injection->remote && injection->agent_addr;

	if (can_undo)
		switch_off(injection);
	mw_image_set_code_versions(injection->target->image, NULL, NULL);
	mw_channel_close(injection->shared, can_undo && injection->shared &&
						    is_idle(injection, injection->shared_addr));
	injection->shared = NULL;
}

/*
 * The top of the nearest gap, so that neither the break nor the stack loses room to grow into.
 * Failing that, the far end of the gap below the stack; and failing that, the kernel chooses.
 */
static uint64_t find_gap(pid_t tid, uint64_t addr, uint64_t len_bytes)
{
	uint64_t nearest = mw_patch_reach(mw_arch_native()->elf_machine) - len_bytes;
	uint64_t gap_start = LOWEST_ADDR;
	uint64_t best = 0;
	uint64_t below_stack = 0;
	struct mw_maps maps;

	if (!mw_proc_maps(tid, &maps))
		return 0;
	for (size_t i = 0; i < maps.vmas.count; i++) {
		const struct mw_vma *vma = &maps.vmas.items[i];
		const bool is_stack = strcmp(vma->name, "[stack]") == 0;
		uint64_t at = is_stack ? gap_start : vma->start - len_bytes;
		uint64_t distance = MW_MAX(at, addr) - MW_MIN(at, addr);

		if (is_stack && vma->start >= gap_start + LEAST_STACK_GAP_BYTES &&
		    distance < nearest) {
			below_stack = at;
		} else if (!is_stack && vma->start >= gap_start + len_bytes && distance < nearest) {
			nearest = distance;
			best = at;
		}
		gap_start = MW_MAX(gap_start, vma->end);
	}
	mw_proc_maps_release(&maps);
	return best ? best : below_stack;
}

bool mw_injection_add_island(struct mw_injection *injection, uint64_t addr, uint64_t len_bytes)
{
	int64_t island =
		map_code(injection, find_gap(injection->target->tid, addr, len_bytes), len_bytes);

	if (island == -MW_REMOTE_FROZEN)
		return fail(injection, "map room for stubs there", -island);
	return island >= 0 && mw_journal_add_island(&injection->journal, injection->remote,
						    (uint64_t)island, len_bytes);
}
