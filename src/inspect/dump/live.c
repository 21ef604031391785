#include "inspect/dump/live.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/inject.h"
#include "inject/frozen_copy.h"
#include "inspect/dump/holder.h"
#include "target/pages.h"

#define MAX_REGSET_BYTES 4096
#define MAX_SAVED_RUN_BYTES (UINT64_C(16) << 20)

/* Both through /proc: process_vm_readv pins a page, which doubles one that a fork has shared. */
static size_t read_unsaved(const struct mw_live_source *live, uint64_t addr, void *out, size_t len)
{
	size_t done = live->copy.tid ? mw_memory_read_some(live->copy, addr, out, len) : 0;

	/* The copy has no shared mappings. */
	return done ? done : mw_memory_read_some(live->process, addr, out, len);
}

static size_t read_piece(const struct mw_live_source *live, uint64_t addr, void *out, size_t len)
{
	size_t index = MW_FIRST_ABOVE(live->saved.items, live->saved.count, end, addr);

	if (index == live->saved.count)
		return read_unsaved(live, addr, out, len);

	const struct mw_saved_run *run = &live->saved.items[index];

	if (run->start > addr)
		return read_unsaved(live, addr, out, MW_MIN(len, run->start - addr));
	len = MW_MIN(len, run->end - addr);
	memcpy(out, run->bytes + (addr - run->start), len);
	return len;
}

static size_t read_some(const struct mw_memory_reader *reader, uint64_t addr, void *out,
			size_t len_bytes)
{
	const struct mw_live_source *live = (const struct mw_live_source *)reader;
	size_t done = 0;

	for (size_t got = 1; got && done < len_bytes; done += got)
		got = read_piece(live, addr + done, (char *)out + done, len_bytes - done);
	return done;
}

/* Nothing is mapped at 0, which is an error only as long as the address space is there. */
static bool is_gone(struct mw_memory memory)
{
	char byte = 0;

	return pread(memory.fd, &byte, 1, 0) == 0;
}

static struct mw_error *check(const struct mw_dump *dump)
{
	const struct mw_live_source *live = mw_live_source_of(dump);

	if (live->gave_up_copy)
		return mw_error_new(0, "inspect it again, which then makes no copy",
				    "memory ran short, so the copy of process %d was given up",
				    (int)dump->pid);
	if (live->copy.tid && (!mw_frozen_copy_lives(live->copy.tid) || is_gone(live->copy)))
		return mw_error_new(0, "inspect it again",
				    "the copy of process %d was killed while it was read",
				    (int)dump->pid);
	if (!live->copy.tid && is_gone(live->process))
		return mw_error_new(0, "inspect a process that runs, or its core file",
				    "process %d ended or executed while it was read",
				    (int)dump->pid);
	return NULL;
}

static void destroy(struct mw_dump_source *source)
{
	struct mw_live_source *live = (struct mw_live_source *)source;

	if (live->limits_data)
		setrlimit(RLIMIT_DATA, &live->data_limit);
	mw_holder_free(live->holder);
	mw_memory_close(&live->process);
	mw_memory_close(&live->copy);
	for (size_t i = 0; i < live->saved.count; i++)
		free(live->saved.items[i].bytes);
	MW_VEC_FREE(&live->saved);
	free(live);
}

struct mw_dump *mw_live_dump_new(pid_t pid, enum mw_dump_method method)
{
	struct mw_live_source *live = mw_alloc(1, sizeof(*live));
	struct mw_dump *dump = mw_alloc(1, sizeof(*dump));

	live->source = (struct mw_dump_source){ { read_some }, .check = check, .destroy = destroy };
	live->process = live->copy = mw_memory_of(0);
	*dump = (struct mw_dump){ .method = method,
				  .pid = pid,
				  .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
				  .memory = { pid, -1, &live->source.reader },
				  .source = &live->source };
	return dump;
}

bool mw_live_dump_open(struct mw_dump *dump, pid_t tid)
{
	struct mw_live_source *live = mw_live_source_of(dump);

	dump->memory.tid = live->process.tid = tid;
	if (!mw_memory_open(&live->process, O_RDONLY))
		return false;
	errno = ESRCH;
	return mw_proc_maps(tid, &dump->maps);
}

static void read_vectors(struct mw_dump_thread *thread)
{
	const struct mw_arch *arch = thread->regs.arch;
	uint64_t words[MAX_REGSET_BYTES / sizeof(uint64_t)];

	for (size_t i = 0; i < MW_COUNT(arch->vector_regsets); i++) {
		const struct mw_vector_regset *set = &arch->vector_regsets[i];
		struct iovec io = { words, MW_MIN(set->end_bytes, sizeof(words)) };

		if (set->type && ptrace(PTRACE_GETREGSET, thread->tid, (long)set->type, &io) == 0)
			mw_dump_thread_add_vectors(thread, set->type, words, io.iov_len);
	}
}

void mw_live_dump_add_thread(struct mw_dump *dump, pid_t tid)
{
	struct mw_dump_thread thread = { .tid = tid };
	struct mw_regset regset;

	if (dump->method != MW_DUMP_RUNNING && mw_regset_read(tid, &regset)) {
		mw_dump_thread_set_regs(&thread, &regset);
		if (regset.arch->signs_returns)
			mw_regs_read(tid, &thread.regs);
		if (!regset.arch->thread_pointer_slot)
			thread.thread_pointer = mw_injector_native()->thread_pointer(tid);
		read_vectors(&thread);
	}
	MW_VEC_PUSH(&dump->threads, thread);
}

void mw_live_dump_name_threads(struct mw_dump *dump)
{
	for (size_t i = 0; i < dump->threads.count; i++) {
		struct mw_dump_thread *thread = &dump->threads.items[i];
		MW_FREED char *name = mw_proc_comm(thread->tid);

		snprintf(thread->name, sizeof(thread->name), "%s", name ? name : "");
	}
}

static void add_run(void *runs, uint64_t start, uint64_t end)
{
	mw_runs_append(runs, start, end);
}

static void list_resident(struct mw_dump *dump, struct mw_pages *pages,
			  const struct mw_smaps_entry *entry)
{
	mw_pages_scan_mapping(pages, entry, add_run, &dump->source->resident);
}

static void save_run(void *context, uint64_t start, uint64_t end)
{
	struct mw_dump *dump = context;
	struct mw_live_source *live = mw_live_source_of(dump);

	while (start < end && !mw_holder_is_interrupted()) {
		size_t len = MW_MIN(end - start, MAX_SAVED_RUN_BYTES);
		char *bytes = mw_resize(NULL, len, 1);

		len = mw_memory_read_some(live->process, start, bytes, len);
		if (len)
			MW_VEC_PUSH(&live->saved,
				    (struct mw_saved_run){ start, start + len, bytes });
		else
			free(bytes); /* A guard region passes for a swapped page. */
		mw_runs_append(&live->source.with_data, start, start + len);
		start += len ? len : dump->page_bytes;
	}
}

void mw_live_dump_save(struct mw_dump *dump, const mw_survey *survey, mw_mapping_filter *is_wanted)
{
	MW_SCOPED(mw_pages) pages = mw_pages_open(dump->memory.tid);

	for (size_t i = 0; pages && i < survey->count; i++) {
		const struct mw_smaps_entry *entry = &survey->items[i];

		if (entry->is_device || !is_wanted(entry))
			continue;
		/* Before the read, which brings swapped pages back. */
		list_resident(dump, pages, entry);
		mw_pages_scan_data(pages, entry->vma.start, entry->vma.end, save_run, dump);
	}
	mw_runs_normalize(&dump->source->with_data);
}

void mw_live_dump_list_pages(struct mw_dump *dump, pid_t tid, const mw_survey *survey,
			     mw_mapping_filter *is_wanted)
{
	MW_SCOPED(mw_pages) pages = mw_pages_open(tid);
	struct mw_dump_source *source = dump->source;

	for (size_t i = 0; pages && i < survey->count; i++) {
		const struct mw_smaps_entry *entry = &survey->items[i];
		const uint32_t shared = MW_F_SHARED | MW_F_WRITE;

		if (!mw_survey_data_bytes(entry) || (is_wanted && !is_wanted(entry)))
			continue;
		mw_pages_scan_data(pages, entry->vma.start, entry->vma.end, add_run,
				   &source->with_data);
		list_resident(dump, pages, entry);
		/* Page tables do not show which pages of a memory file are in swap. */
		if ((entry->vma.flags & shared) == shared && entry->swap_bytes)
			mw_runs_append(&dump->missing, entry->vma.start, entry->vma.end);
	}
	mw_runs_normalize(&source->with_data);
	mw_runs_normalize(&source->resident);
	mw_runs_normalize(&dump->missing);
}

void mw_live_dump_list_all_pages(struct mw_dump *dump)
{
	mw_survey survey = mw_survey_take(dump->memory.tid);

	mw_live_dump_list_pages(dump, dump->memory.tid, &survey, NULL);
	MW_VEC_FREE(&survey);
}

void mw_live_dump_read_epoll(struct mw_dump *dump)
{
	mw_epoll_sets sets = { 0 };

	mw_epoll_sets_find(dump->memory.tid, &sets);
	mw_epoll_sets_drain(dump->memory.tid, &sets, &dump->epoll_words);
}

struct mw_dump *mw_live_dump_of_target(const struct mw_target *target, const pid_t *stopped,
				       size_t stopped_count)
{
	struct mw_dump *dump = mw_live_dump_new(target->pid, MW_DUMP_STOPPED);

	dump->image = target->image;
	dump->source->borrows_image = true;
	for (size_t i = 0; i < stopped_count; i++)
		if (stopped[i] == target->pid)
			mw_live_dump_add_thread(dump, stopped[i]);
	for (size_t i = 0; i < stopped_count; i++)
		if (stopped[i] != target->pid)
			mw_live_dump_add_thread(dump, stopped[i]);
	mw_live_dump_name_threads(dump);
	mw_live_dump_open(dump, stopped_count ? stopped[0] : target->tid);
	mw_live_dump_read_epoll(dump);
	return dump;
}

struct mw_dump *mw_dump_of_stopped(const struct mw_target *target, const pid_t *stopped,
				   size_t stopped_count)
{
	struct mw_dump *dump = mw_live_dump_of_target(target, stopped, stopped_count);

	mw_live_dump_list_all_pages(dump);
	return dump;
}
