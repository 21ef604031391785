/* Takes a dump of a process that is not ours, by the gentlest method that is safe. */
#include <elf.h>
#include <errno.h>
#include <string.h>

#include "inspect/dump/code.h"
#include "inspect/dump/holder.h"
#include "inspect/dump/live.h"
#include "inspect/dump/obstacles.h"
#include "target/headroom.h"
#include "trace/refusal.h"

#define KIB 1024
/* More would keep it stopped for so long that its health checks fail. */
#define MAX_STOPPED_BYTES (INT64_C(2) << 30)

static struct mw_error *check_word_size(pid_t pid, pid_t tid)
{
	MW_CLOSED int fd = mw_proc_open(tid, "exe");
	unsigned char ident[EI_NIDENT];

	if (fd < 0 || read(fd, ident, sizeof(ident)) != sizeof(ident) ||
	    ident[EI_CLASS] != ELFCLASS32)
		return NULL;
	return mw_error_new(0, "memwatch -p PID shows what it maps from now on",
			    "cannot read the heap of process %d: it is a 32-bit program", (int)pid);
}

static bool is_traced(pid_t pid)
{
	mw_pids tids = { 0 };
	struct mw_status status;
	bool traced = false;

	mw_proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count && !traced; i++)
		traced = mw_proc_status(tids.items[i], &status) && status.tracer;
	MW_VEC_FREE(&tids);
	return traced;
}

static int take_running(struct mw_dump *dump)
{
	mw_pids tids = { 0 };

	dump->method = MW_DUMP_RUNNING;
	if (!mw_live_dump_open(dump, mw_proc_living_thread(dump->pid)))
		return errno == EACCES ? EPERM : errno;
	mw_proc_threads(dump->pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		MW_VEC_PUSH(&dump->threads, (struct mw_dump_thread){ .tid = tids.items[i] });
	MW_VEC_FREE(&tids);
	mw_live_dump_list_all_pages(dump);
	mw_live_dump_read_epoll(dump);
	return 0;
}

static int take(struct mw_dump *dump, struct mw_modules *modules, pid_t tid, int64_t *cost_bytes)
{
	mw_survey survey = mw_survey_take(tid);
	const struct mw_hold_request request = { modules, &survey };

	*cost_bytes = mw_fork_cost_bytes(tid, &survey);
	dump->why_not_copied = mw_obstacle_to_fork(dump->pid, tid, &survey, 0);

	int refusal = dump->why_not_copied && *cost_bytes > MAX_STOPPED_BYTES
			      ? take_running(dump)
			      : mw_holder_take(dump, &request);

	MW_VEC_FREE(&survey);
	return refusal;
}

/* Inside the target's cgroup, it is better that our malloc fails than that the OOM killer comes. */
static void limit_own_memory(struct mw_dump *dump, int64_t promised_bytes)
{
	struct mw_live_source *live = mw_live_source_of(dump);
	const int64_t room_bytes = mw_headroom_shared_bytes(dump->memory.tid, getpid());
	MW_FREED char *status = mw_proc_read(getpid(), "status", NULL);

	if (room_bytes == INT64_MAX || !status || getrlimit(RLIMIT_DATA, &live->data_limit) != 0)
		return;

	struct rlimit limit = live->data_limit;
	uint64_t most_bytes = mw_proc_field(status, "VmData:") * KIB +
			      (uint64_t)MW_MAX(room_bytes - promised_bytes, 0) / 4 * 3;

	limit.rlim_cur = MW_MIN(limit.rlim_cur, most_bytes);
	live->limits_data = setrlimit(RLIMIT_DATA, &limit) == 0;
}

static void tell_method(const struct mw_feed *feed, const struct mw_dump *dump, bool is_large)
{
	size_t late = 0;

	if (dump->method == MW_DUMP_RUNNING) {
		mw_feed_warn(
			feed, dump->pid, MW_WARN_APPROXIMATE,
			"The heap was read while the process ran on, because %s%s. Figures are approximate.",
			dump->why_not_copied, is_large ? ", and it is too large to stop" : "");
		return;
	}
	if (dump->method == MW_DUMP_STOPPED)
		mw_feed_warn(feed, dump->pid, MW_WARN_NOT_COPIED,
			     "The process stood still while its memory was read, because %s.",
			     dump->why_not_copied);
	for (size_t i = 0; i < dump->threads.count; i++)
		late += !dump->threads.items[i].regs.arch;
	if (late)
		mw_feed_warn(
			feed, dump->pid, MW_WARN_APPROXIMATE,
			"%zu of its threads slept in the kernel and could not be stopped, so their registers are unknown.",
			late);
	if (dump->missing.count)
		mw_feed_warn(
			feed, dump->pid, MW_WARN_APPROXIMATE,
			"Some memory that may hold pointers was not read: it is shared and in swap, or was being remapped.");
}

struct mw_error *mw_dump_take(const struct mw_feed *feed, struct mw_modules *modules, pid_t pid,
			      struct mw_dump **result)
{
	const pid_t tid = mw_proc_living_thread(pid);
	struct mw_error *error = mw_refusal_check(pid, false);
	int64_t cost_bytes = 0;

	if (error || (error = check_word_size(pid, tid)))
		return error;

	struct mw_dump *dump = mw_live_dump_new(pid, MW_DUMP_STOPPED);
	int refusal = take(dump, modules, tid, &cost_bytes);

	if (refusal == EPERM) {
		/* If it is another tracer that stands in the way, the memory can still be read. */
		mw_dump_free(dump);
		cost_bytes = 0;
		dump = mw_live_dump_new(pid, MW_DUMP_RUNNING);
		dump->why_not_copied =
			is_traced(pid) ? "it has another tracer" : "it could not be stopped";
		refusal = take_running(dump);
	}
	if (refusal) {
		mw_dump_free(dump);
		return mw_refusal_explain_reading(pid, refusal);
	}

	mw_live_dump_name_threads(dump);
	dump->image = mw_image_of_maps(modules, pid, dump->memory.tid, &dump->maps);
	limit_own_memory(dump, dump->method == MW_DUMP_COPY ? cost_bytes : 0);
	tell_method(feed, dump, cost_bytes > MAX_STOPPED_BYTES);
	*result = dump;
	return NULL;
}
