#include "target/cgroup_charge.h"

#include "target/proc.h"

#define STAT_BYTES 8192
#define ATTEMPTS 3
/* The whole and the kinds are of one moment if the whole moved by less than this meanwhile. */
#define STEADY_BYTES (INT64_C(1) << 20)

struct mw_charge_files {
	int usage, stat;
	int kernel; /* Version 1 has it in a file of its own. */
	bool legacy;
};

struct mw_charge_files *mw_charge_files_open(const struct mw_cgroup *cgroup)
{
	if (!cgroup->folder || mw_cgroup_is_root(cgroup))
		return NULL;

	struct mw_charge_files *files = mw_alloc(1, sizeof(*files));

	files->legacy = cgroup->legacy;
	files->usage =
		mw_cgroup_open(cgroup, cgroup->legacy ? "memory.usage_in_bytes" : "memory.current");
	files->stat = mw_cgroup_open(cgroup, "memory.stat");
	files->kernel = cgroup->legacy ? mw_cgroup_open(cgroup, "memory.kmem.usage_in_bytes") : -1;
	if (files->usage >= 0 && files->stat >= 0)
		return files;
	mw_charge_files_free(files);
	return NULL;
}

void mw_charge_files_free(struct mw_charge_files *files)
{
	if (!files)
		return;
	mw_drop_fd(&files->usage);
	mw_drop_fd(&files->stat);
	mw_drop_fd(&files->kernel);
	free(files);
}

static bool read_text(int fd, char *text, size_t size_bytes)
{
	ssize_t len = pread(fd, text, size_bytes - 1, 0);

	if (len > 0)
		text[len] = '\0';
	return len > 0;
}

static int64_t read_number(int fd)
{
	char text[32];

	return read_text(fd, text, sizeof(text)) ? strtoll(text, NULL, 10) : -1;
}

int64_t mw_charge_read_bytes(const struct mw_charge_files *files)
{
	return read_number(files->usage);
}

static int64_t field(const char *stat, const char *key)
{
	return (int64_t)mw_proc_field(stat, key);
}

/* Each of these two returns what is on the lists from which pages are dropped. */
static int64_t split_legacy(const struct mw_charge_files *files, const char *stat,
			    struct mw_charge *charge)
{
	int64_t *kinds = charge->kinds;

	kinds[MW_CHARGE_ANONYMOUS] = field(stat, "total_rss ");
	kinds[MW_CHARGE_MEMORY_FILES] = field(stat, "total_shmem ");
	kinds[MW_CHARGE_FILE_CACHE] = field(stat, "total_cache ") - kinds[MW_CHARGE_MEMORY_FILES];
	kinds[MW_CHARGE_KERNEL] = read_number(files->kernel);
	charge->limit_bytes = mw_cgroup_as_limit(mw_proc_field(stat, "hierarchical_memory_limit "));
	return field(stat, "total_active_file ") + field(stat, "total_inactive_file ");
}

static int64_t split_unified(const char *stat, struct mw_charge *charge)
{
	int64_t *kinds = charge->kinds;
	/* The line `kernel`, which has the page tables too, came with Linux 5.18. */
	int64_t kernel_bytes = field(stat, "kernel ");

	kinds[MW_CHARGE_ANONYMOUS] = field(stat, "anon ");
	kinds[MW_CHARGE_MEMORY_FILES] = field(stat, "shmem ");
	kinds[MW_CHARGE_FILE_CACHE] = field(stat, "file ") - kinds[MW_CHARGE_MEMORY_FILES];
	kinds[MW_CHARGE_PAGE_TABLES] = field(stat, "pagetables ");
	kinds[MW_CHARGE_HUGETLB] = field(stat, "hugetlb ");
	kinds[MW_CHARGE_SOCKETS] = field(stat, "sock ");
	kinds[MW_CHARGE_KERNEL] = kernel_bytes
					  ? kernel_bytes - kinds[MW_CHARGE_PAGE_TABLES]
					  : field(stat, "slab ") + field(stat, "kernel_stack ");
	return field(stat, "active_file ") + field(stat, "inactive_file ");
}

void mw_charge_trim(struct mw_charge *charge, int64_t most_bytes)
{
	while (charge->bytes > most_bytes) {
		int64_t *largest = charge->kinds;

		for (size_t i = 1; i < MW_CHARGE_KIND_COUNT; i++)
			if (charge->kinds[i] > *largest)
				largest = &charge->kinds[i];

		int64_t cut_bytes = MW_MIN(*largest, charge->bytes - most_bytes);

		*largest -= cut_bytes;
		charge->bytes -= cut_bytes;
	}
	charge->needed_bytes = MW_MIN(charge->needed_bytes, charge->bytes);
}

/* The kernel gathers memory.stat in batches, so its lines may add up to more than the whole. */
static void balance(struct mw_charge *charge, int64_t whole_bytes, int64_t droppable_bytes)
{
	int64_t *kinds = charge->kinds;

	for (size_t i = 0; i < MW_CHARGE_KIND_COUNT; i++) {
		kinds[i] = MW_MAX(kinds[i], 0);
		charge->bytes += kinds[i];
	}
	/* Kernel memory is often caches. Anonymous pages are droppable after MADV_FREE. */
	charge->needed_bytes =
		charge->bytes - kinds[MW_CHARGE_KERNEL] - MW_MIN(droppable_bytes, charge->bytes);
	charge->needed_bytes = MW_MAX(charge->needed_bytes, 0);
	mw_charge_trim(charge, whole_bytes);
	kinds[MW_CHARGE_REMAINDER] = whole_bytes - charge->bytes;
	charge->bytes = whole_bytes;
}

bool mw_charge_read(const struct mw_charge_files *files, struct mw_charge *charge)
{
	char stat[STAT_BYTES];
	int64_t bytes = mw_charge_read_bytes(files);

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		int64_t before_bytes = bytes;

		if (!read_text(files->stat, stat, sizeof(stat)))
			return false;
		bytes = mw_charge_read_bytes(files);
		if (llabs(bytes - before_bytes) < STEADY_BYTES)
			break;
	}
	if (bytes < 0)
		return false;
	*charge = (struct mw_charge){ 0 };
	balance(charge, bytes,
		files->legacy ? split_legacy(files, stat, charge) : split_unified(stat, charge));
	return true;
}
