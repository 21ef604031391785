#include "inspect/dump/live.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/inject.h"
#include "inspect/dump/holder.h"
#include "target/pages.h"
#include "target/smaps.h"

#define MAX_REGSET_BYTES 4096

/* Through /proc: process_vm_readv pins a page, which doubles one that a fork has shared. */
static size_t read_some(const struct mw_memory_reader *reader, uint64_t addr, void *out,
			size_t len_bytes)
{
	const struct mw_live_source *live = (const struct mw_live_source *)reader;

	return mw_memory_read_some(live->process, addr, out, len_bytes);
}

static struct mw_error *check(const struct mw_dump *dump)
{
	const struct mw_live_source *live = mw_live_source_of(dump);
	char byte = 0;

	/* Nothing is mapped at 0, which is an error only as long as the address space is there. */
	if (pread(live->process.fd, &byte, 1, 0) != 0)
		return NULL;
	return mw_error_new(0, NULL, "process %d ended while it was inspected", (int)dump->pid);
}

static void destroy(struct mw_dump_source *source)
{
	struct mw_live_source *live = (struct mw_live_source *)source;

	mw_holder_free(live->holder);
	mw_memory_close(&live->process);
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
	return mw_memory_open(&live->process, O_RDONLY) && mw_proc_maps(tid, &dump->maps);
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

struct finder {
	struct mw_dump *dump;
	struct mw_pages *pages;
};

static void add_run(void *runs, uint64_t start, uint64_t end)
{
	mw_runs_append(runs, start, end);
}

static void find_in_mapping(void *context, const struct mw_smaps_entry *entry)
{
	const struct finder *finder = context;

	if (!entry->is_device && entry->rss_bytes + entry->swap_bytes +
					 entry->private_hugetlb_bytes + entry->shared_hugetlb_bytes)
		mw_pages_scan_data(finder->pages, entry->vma.start, entry->vma.end, add_run,
				   &finder->dump->source->with_data);
}

void mw_live_dump_find_pages(struct mw_dump *dump)
{
	MW_SCOPED(mw_pages) pages = mw_pages_open(dump->memory.tid);
	struct finder finder = { dump, pages };

	if (!pages || !dump->maps.vmas.count)
		return;
	mw_smaps_read(dump->memory.tid, find_in_mapping, &finder);
	mw_pages_scan(pages, 0, dump->maps.vmas.items[dump->maps.vmas.count - 1].end, add_run,
		      &dump->source->resident);
}

struct mw_dump *mw_dump_of_stopped(const struct mw_target *target, const pid_t *stopped,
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
	if (mw_live_dump_open(dump, stopped_count ? stopped[0] : target->tid))
		mw_live_dump_find_pages(dump);
	return dump;
}
