#include "inspect/dump/capture.h"

#include <errno.h>
#include <fcntl.h>

#include "inspect/dump/code.h"
#include "inspect/dump/live.h"
#include "inspect/dump/obstacles.h"
#include "util/clock.h"

/* Shared memory up to this size is saved in the pause; more is read while it goes on changing. */
#define MAX_SAVED_SHARED_BYTES (4 << 20)

static bool is_shared(const struct mw_smaps_entry *entry)
{
	return entry->vma.flags & MW_F_SHARED;
}

static bool is_private(const struct mw_smaps_entry *entry)
{
	return !is_shared(entry);
}

static bool has_private_data(const struct mw_smaps_entry *entry)
{
	return mw_survey_private_bytes(entry) != 0;
}

static bool has_no_private_data(const struct mw_smaps_entry *entry)
{
	return !has_private_data(entry);
}

static bool is_shared_and_writable(const struct mw_smaps_entry *entry)
{
	return is_shared(entry) && entry->vma.flags & MW_F_WRITE;
}

static bool is_lost(const struct mw_smaps_entry *entry)
{
	return is_private(entry) && entry->is_lost_in_fork;
}

static bool is_lost_or_shared(const struct mw_smaps_entry *entry)
{
	return is_lost(entry) || is_shared_and_writable(entry);
}

static bool can_change(const struct mw_smaps_entry *entry)
{
	return has_private_data(entry) || is_shared_and_writable(entry);
}

static int64_t data_bytes(const mw_survey *survey, mw_mapping_filter *is_wanted)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < survey->count; i++)
		if (is_wanted(&survey->items[i]))
			bytes += mw_survey_data_bytes(&survey->items[i]);
	return (int64_t)bytes;
}

static bool shares_little(const mw_survey *survey)
{
	return data_bytes(survey, is_shared_and_writable) <= MAX_SAVED_SHARED_BYTES;
}

static void release(struct mw_dump_capture *capture, struct mw_dump *dump)
{
	mw_seizure_release(&capture->seizure);
	dump->pause_ns = mw_now_ns() - capture->seizure.start_ns;
}

static const char *explain_failure(int cause)
{
	switch (cause) {
	case EPERM:
		return MW_OBSTACLE_SECCOMP;
	case EAGAIN:
		return MW_OBSTACLE_TASKS;
	case ENOMEM:
		return "the kernel has no memory for a copy";
	case ENOSPC:
		return "its code leaves no room for the instructions that fork it";
	case MW_REMOTE_DISPATCHES:
		return "it uses syscall user dispatch";
	case MW_REMOTE_STREAMS:
		return "its threads were in SME's streaming mode";
	default:
		return "the kernel refused to fork it";
	}
}

/* These two return why there is no copy, or NULL. */
static const char *fork_stopped(struct mw_dump_capture *capture, const struct mw_dump *dump,
				const struct mw_lasting_code *code, const pid_t *stopped,
				size_t count)
{
	const struct mw_target target = { dump->pid, dump->memory.tid, .image = code->image };

	if (!count || !mw_lasting_code_is_in(code, &dump->maps))
		return "it has just started another program";

	int cause = mw_frozen_copy_make(&capture->copy, &target, stopped, count);

	return cause ? explain_failure(cause) : NULL;
}

static const char *try_fork(struct mw_dump_capture *capture, const struct mw_dump *dump,
			    const struct mw_lasting_code *code)
{
	const struct mw_seizure *seizure = &capture->seizure;

	if (seizure->late.count)
		return "a thread did not stop";
	if (seizure->is_job_stopped)
		return "job control had stopped it";
	return fork_stopped(capture, dump, code, seizure->stopped.items, seizure->stopped.count);
}

/* What was marked for a fork to leave out after the survey is neither saved nor in the copy. */
static void find_missing(struct mw_dump *dump, const mw_survey *before, const mw_survey *copied)
{
	mw_ranges covered = { 0 };

	for (size_t i = 0; i < before->count; i++)
		if (is_lost(&before->items[i]) || before->items[i].is_device)
			mw_runs_append(&covered, before->items[i].vma.start,
				       before->items[i].vma.end);
	for (size_t i = 0; i < copied->count; i++)
		if (!is_lost(&copied->items[i]))
			mw_runs_append(&covered, copied->items[i].vma.start,
				       copied->items[i].vma.end);
	mw_runs_normalize(&covered);
	for (size_t i = 0; i < dump->maps.vmas.count; i++) {
		const struct mw_vma *vma = &dump->maps.vmas.items[i];
		size_t index = mw_runs_first_ending_after(&covered, vma->start);

		if ((vma->flags & (MW_F_WRITE | MW_F_SHARED)) == MW_F_WRITE &&
		    (index == covered.count || covered.items[index].start > vma->start ||
		     covered.items[index].end < vma->end))
			mw_runs_append(&dump->missing, vma->start, vma->end);
	}
	MW_VEC_FREE(&covered);
}

/* The copy has none. */
static void list_shared_pages(struct mw_dump *dump)
{
	bool has_shared = false;

	for (size_t i = 0; i < dump->maps.vmas.count; i++)
		has_shared |= (dump->maps.vmas.items[i].flags & MW_F_SHARED) != 0;
	if (!has_shared)
		return;

	mw_survey now = mw_survey_take(dump->memory.tid);

	mw_live_dump_list_pages(dump, dump->memory.tid, &now, is_shared);
	MW_VEC_FREE(&now);
}

static int read_copy(struct mw_dump_capture *capture, struct mw_dump *dump, const mw_survey *before)
{
	struct mw_live_source *live = mw_live_source_of(dump);

	dump->method = MW_DUMP_COPY;
	mw_live_dump_save(dump, before, shares_little(before) ? is_lost_or_shared : is_lost);
	release(capture, dump);
	mw_frozen_copy_isolate(&capture->copy, &dump->maps);
	live->copy.tid = capture->copy.pid;
	if (!mw_memory_open(&live->copy, O_RDONLY))
		return errno;

	mw_survey copied = mw_survey_take(capture->copy.pid);

	find_missing(dump, before, &copied);
	mw_live_dump_list_pages(dump, capture->copy.pid, &copied, is_private);
	list_shared_pages(dump);
	MW_VEC_FREE(&copied);
	return 0;
}

/* Saving its pages takes far less time than making sense of them. */
static void read_stopped(struct mw_dump_capture *capture, struct mw_dump *dump, int64_t spare_bytes)
{
	mw_survey survey = mw_survey_take(dump->memory.tid);
	mw_mapping_filter *is_wanted = shares_little(&survey) ? can_change : has_private_data;

	if (data_bytes(&survey, is_wanted) <= spare_bytes) {
		mw_live_dump_save(dump, &survey, is_wanted);
		release(capture, dump);
		mw_live_dump_list_pages(dump, dump->memory.tid, &survey, has_no_private_data);
	} else {
		mw_live_dump_list_pages(dump, dump->memory.tid, &survey, NULL);
	}
	MW_VEC_FREE(&survey);
}

static int stop(struct mw_dump_capture *capture, struct mw_dump *dump)
{
	const struct mw_seizure *seizure = &capture->seizure;
	int refusal = mw_seizure_begin(&capture->seizure, dump->pid);

	if (refusal)
		return refusal;
	for (size_t i = 0; i < seizure->stopped.count; i++)
		mw_live_dump_add_thread(dump, seizure->stopped.items[i]);
	for (size_t i = 0; i < seizure->late.count; i++)
		MW_VEC_PUSH(&dump->threads,
			    (struct mw_dump_thread){ .tid = seizure->late.items[i] });
	return mw_live_dump_open(dump, dump->threads.items[0].tid) ? 0 : errno;
}

int mw_dump_capture_begin(struct mw_dump_capture *capture, struct mw_dump *dump,
			  const struct mw_hold_request *request)
{
	const int64_t spare_bytes = mw_spare_bytes();
	struct mw_lasting_code code = { 0 };
	mw_epoll_sets sets = { 0 };

	*capture = (struct mw_dump_capture){ .modules = request->modules };
	if (!dump->why_not_copied)
		code = mw_lasting_code_find(request->modules, dump->pid);
	mw_epoll_sets_find(mw_proc_living_thread(dump->pid), &sets);

	int refusal = stop(capture, dump);

	mw_epoll_sets_drain(dump->memory.tid, &sets, &dump->epoll_words);
	if (!refusal && !dump->why_not_copied)
		dump->why_not_copied = try_fork(capture, dump, &code);
	if (capture->copy.pid)
		refusal = read_copy(capture, dump, request->survey);
	else if (!refusal)
		read_stopped(capture, dump, spare_bytes);
	mw_lasting_code_release(&code);
	return refusal;
}

void mw_dump_capture_reap(struct mw_dump_capture *capture)
{
	const pid_t pid = capture->copy.target_pid;
	struct mw_lasting_code code = mw_lasting_code_find(capture->modules, pid);
	const struct mw_target target = { pid, .image = code.image };
	const mw_pids *stopped = &capture->seizure.stopped;
	struct mw_maps maps = { 0 };

	if (!mw_seizure_begin(&capture->seizure, pid) && stopped->count &&
	    mw_proc_maps(stopped->items[0], &maps) && mw_lasting_code_is_in(&code, &maps))
		mw_frozen_copy_reap(&capture->copy, &target, stopped->items, stopped->count);
	mw_seizure_release(&capture->seizure);
	mw_proc_maps_release(&maps);
	mw_lasting_code_release(&code);
}

struct mw_dump *mw_dump_copy_of_stopped(const struct mw_target *target, const pid_t *stopped,
					size_t stopped_count, int64_t *promised_bytes)
{
	struct mw_dump *dump = mw_live_dump_of_target(target, stopped, stopped_count);
	struct mw_dump_capture capture = { .modules = mw_image_modules(target->image),
					   .seizure.start_ns = mw_now_ns() };
	mw_survey survey = mw_survey_take(dump->memory.tid);

	dump->why_not_copied =
		mw_obstacle_to_fork(dump->pid, dump->memory.tid, &survey, *promised_bytes);
	if (!dump->why_not_copied) {
		struct mw_lasting_code code = mw_lasting_code_of(target->image, dump->pid);

		dump->why_not_copied = fork_stopped(&capture, dump, &code, stopped, stopped_count);
		mw_lasting_code_release(&code);
	}
	if (capture.copy.pid) {
		*promised_bytes += mw_fork_cost_bytes(dump->memory.tid, &survey);
		read_copy(&capture, dump, &survey);
		mw_holder_adopt(dump, &capture);
	} else {
		mw_live_dump_list_pages(dump, dump->memory.tid, &survey, NULL);
	}
	MW_VEC_FREE(&survey);
	return dump;
}

void mw_dump_capture_end(struct mw_dump_capture *capture, bool may_use_modules)
{
	mw_seizure_release(&capture->seizure);
	if (capture->copy.pid && !mw_frozen_copy_end(&capture->copy) && may_use_modules)
		mw_dump_capture_reap(capture);
	capture->copy.pid = 0;
}
