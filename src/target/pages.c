#include "target/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

#include "target/smaps.h"
#include "util/alloc.h"

/* The PAGEMAP_SCAN request of Linux 6.7, which older headers lack. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
	uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
};

struct scan_run {
	uint64_t start, end, categories;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT (1U << 3)
#define SCAN_SWAPPED (1U << 4)
#define SCAN_ZERO_PAGE (1U << 5)

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)

enum {
	BATCH = 2048
};

struct mw_pages {
	pid_t tid;
	int pagemap;
	uint64_t page_bytes;
	bool has_ioctl;
};

struct scan {
	const struct mw_pages *pages;
	mw_pages_visitor *visit;
	void *context;
};

struct mw_pages *mw_pages_open(pid_t tid)
{
	int pagemap = mw_proc_open(tid, "pagemap");

	if (pagemap < 0)
		return NULL;

	struct mw_pages *pages = mw_alloc(1, sizeof(*pages));

	*pages = (struct mw_pages){ tid, pagemap, (uint64_t)sysconf(_SC_PAGESIZE), true };
	return pages;
}

void mw_pages_free(struct mw_pages *pages)
{
	if (pages)
		close(pages->pagemap);
	free(pages);
}

enum mw_page_state mw_pages_state(const struct mw_pages *pages, uint64_t addr)
{
	uint64_t entry = 0;

	if (pread(pages->pagemap, &entry, sizeof(entry),
		  (off_t)(addr / pages->page_bytes * sizeof(entry))) != sizeof(entry) ||
	    !(entry & ENTRY_PRESENT))
		return MW_PAGE_ABSENT;
	return entry & ENTRY_EXCLUSIVE ? MW_PAGE_EXCLUSIVE : MW_PAGE_SHARED;
}

static bool scan_by_ioctl(const struct scan *scan, uint64_t start, uint64_t end, uint64_t any_of)
{
	struct scan_run runs[BATCH / 4];
	struct scan_request request = {
		.size = sizeof(request),
		.start = start,
		.end = end,
		.vec = (uintptr_t)runs,
		.vec_len = MW_COUNT(runs),
		.category_inverted = SCAN_ZERO_PAGE,
		.category_mask = SCAN_ZERO_PAGE,
		.category_anyof_mask = any_of,
		.return_mask = SCAN_PRESENT,
	};

	while (request.start < end) {
		int count = ioctl(scan->pages->pagemap, SCAN_IOCTL, &request);

		if (count < 0)
			return false;
		for (int i = 0; i < count; i++)
			scan->visit(scan->context, runs[i].start, runs[i].end);
		if ((size_t)count < MW_COUNT(runs))
			break;
		/* Some kernels leave walk_end behind the last run that they reported. */
		request.start = MW_MAX(request.walk_end, runs[count - 1].end);
	}
	return true;
}

/* Up to BATCH of them. Returns how many; 0 if it fails. */
static size_t read_entries(const struct mw_pages *pages, uint64_t start, uint64_t end,
			   uint64_t *entries)
{
	size_t count = MW_MIN(BATCH, (end - start) / pages->page_bytes);
	ssize_t len = pread(pages->pagemap, entries, count * sizeof(*entries),
			    (off_t)(start / pages->page_bytes * sizeof(*entries)));

	return len == (ssize_t)(count * sizeof(*entries)) ? count : 0;
}

/*
 * To an ordinary user pagemap does not tell the zero page from one shared with a parent, so pages
 * that could be either are counted only up to the shared_bytes that smaps admits.
 */
static bool scan_entries(const struct scan *scan, uint64_t start, uint64_t end,
			 uint64_t shared_bytes)
{
	uint64_t page_bytes = scan->pages->page_bytes;
	uint64_t entries[BATCH];
	uint64_t run = start;

	for (uint64_t at = start; at < end;) {
		size_t count = read_entries(scan->pages, at, end, entries);

		if (!count)
			return false;
		for (size_t i = 0; i < count; i++, at += page_bytes) {
			bool resident = entries[i] & ENTRY_PRESENT;

			if (resident && !(entries[i] & (ENTRY_FILE | ENTRY_EXCLUSIVE))) {
				resident = shared_bytes >= page_bytes;
				shared_bytes -= resident ? page_bytes : 0;
			}
			if (resident)
				continue;
			if (run < at)
				scan->visit(scan->context, run, at);
			run = at + page_bytes;
		}
	}
	if (run < end)
		scan->visit(scan->context, run, end);
	return true;
}

/* smaps settles the mappings that are wholly resident or wholly not; pagemap does the rest. */
static bool scan_by_smaps(const struct scan *scan, uint64_t start, uint64_t end)
{
	MW_FCLOSED FILE *smaps = mw_proc_stream(scan->pages->tid, "smaps");
	MW_FREED char *line = NULL;
	size_t line_bytes = 0;
	struct mw_vma vma = { 0 };
	uint64_t resident = 0;
	uint64_t shared = 0;

	while (smaps && vma.start < end && getline(&line, &line_bytes, smaps) > 0) {
		uint64_t from = MW_MAX(start, vma.start);
		uint64_t to = MW_MIN(end, vma.end);

		if (mw_proc_parse_vma(line, &vma)) {
			resident = shared = 0;
		} else if (!strncmp(line, "Rss:", 4)) {
			resident = strtoull(line + 4, NULL, 10) * 1024;
		} else if (!strncmp(line, "Shared_Clean:", 13) ||
			   !strncmp(line, "Shared_Dirty:", 13)) {
			shared += strtoull(line + 13, NULL, 10) * 1024;
		} else if (!strncmp(line, "Swap:", 5) && resident && from < to) {
			if (resident == vma.end - vma.start)
				scan->visit(scan->context, from, to);
			else if (!scan_entries(scan, from, to, shared))
				return false;
		}
	}
	return vma.end != 0;
}

/* The page tables of a process that has ended read as empty, and without an error. */
static bool still_there(const struct mw_pages *pages)
{
	uint64_t entry = 0;

	return pread(pages->pagemap, &entry, sizeof(entry), 0) == sizeof(entry);
}

bool mw_pages_scan(struct mw_pages *pages, uint64_t start, uint64_t end, mw_pages_visitor *visit,
		   void *context)
{
	const struct scan scan = { pages, visit, context };

	if (pages->has_ioctl) {
		if (scan_by_ioctl(&scan, start, end, SCAN_PRESENT))
			return still_there(pages);
		if (errno != ENOTTY)
			return false;
		pages->has_ioctl = false;
	}
	return scan_by_smaps(&scan, start, end) && still_there(pages);
}

bool mw_pages_scan_mapping(struct mw_pages *pages, const struct mw_smaps_entry *entry,
			   mw_pages_visitor *visit, void *context)
{
	const struct scan scan = { pages, visit, context };
	const uint64_t private_bytes = entry->private_clean_bytes + entry->private_dirty_bytes;

	if (pages->has_ioctl) {
		if (scan_by_ioctl(&scan, entry->vma.start, entry->vma.end, SCAN_PRESENT))
			return true;
		if (errno != ENOTTY)
			return false;
		pages->has_ioctl = false;
	}
	return scan_entries(&scan, entry->vma.start, entry->vma.end,
			    entry->rss_bytes - MW_MIN(private_bytes, entry->rss_bytes));
}

static bool scan_data_entries(const struct scan *scan, uint64_t start, uint64_t end)
{
	uint64_t page_bytes = scan->pages->page_bytes;
	uint64_t entries[BATCH];
	uint64_t run = start;

	for (uint64_t at = start; at < end;) {
		size_t count = read_entries(scan->pages, at, end, entries);

		if (!count)
			return false;
		for (size_t i = 0; i < count; i++, at += page_bytes) {
			if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED))
				continue;
			if (run < at)
				scan->visit(scan->context, run, at);
			run = at + page_bytes;
		}
	}
	if (run < end)
		scan->visit(scan->context, run, end);
	return true;
}

bool mw_pages_scan_data(struct mw_pages *pages, uint64_t start, uint64_t end,
			mw_pages_visitor *visit, void *context)
{
	const struct scan scan = { pages, visit, context };

	if (pages->has_ioctl) {
		if (scan_by_ioctl(&scan, start, end, SCAN_PRESENT | SCAN_SWAPPED))
			return still_there(pages);
		if (errno != ENOTTY)
			return false;
		pages->has_ioctl = false;
	}
	return scan_data_entries(&scan, start, end);
}

bool mw_pages_scan_anonymous(const struct mw_pages *pages, uint64_t start, uint64_t end,
			     mw_pages_visitor *visit, void *shared_context, void *exclusive_context)
{
	const uint64_t mask = ENTRY_PRESENT | ENTRY_FILE | ENTRY_EXCLUSIVE;
	uint64_t entries[BATCH];

	for (uint64_t at = start; at < end;) {
		size_t count = read_entries(pages, at, end, entries);

		if (!count)
			return false;
		for (size_t i = 0; i < count;) {
			uint64_t kind = entries[i] & mask;
			uint64_t run = at;

			for (; i < count && (entries[i] & mask) == kind; i++)
				at += pages->page_bytes;
			if ((kind & ~ENTRY_EXCLUSIVE) == ENTRY_PRESENT)
				visit(kind & ENTRY_EXCLUSIVE ? exclusive_context : shared_context,
				      run, at);
		}
	}
	return true;
}

static void add_length(void *bytes, uint64_t start, uint64_t end)
{
	*(uint64_t *)bytes += end - start;
}

struct mw_anonymous_pages mw_pages_count_anonymous(const struct mw_pages *pages, uint64_t start,
						   uint64_t end)
{
	struct mw_anonymous_pages found = { 0 };

	mw_pages_scan_anonymous(pages, start, end, add_length, &found.shared_bytes,
				&found.own_bytes);
	return found;
}
