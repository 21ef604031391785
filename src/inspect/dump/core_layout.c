/* The headers of a core. Any field of them may be wrong, and the file may end anywhere. */
#include <errno.h>

#include "inspect/dump/core.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_NOTE_BYTES (256 << 20)
#define LEAST_PAGE_BYTES 4096
#define HOW_TO_MAKE "give a process, or a core from the kernel, gcore or coredumpctl dump -o FILE"

static struct mw_error *refuse_other_format(const char *path, const void *head)
{
	static const struct {
		const char *magic, *what, *remedy;
	} formats[] = {
		{ "\x28\xb5\x2f\xfd", "is compressed", "unpack it first: zstd -dc FILE > core" },
		{ "\x04\x22\x4d\x18", "is compressed", "unpack it first: lz4 -dc FILE > core" },
		{ "\xfd\x37zXZ", "is compressed", "unpack it first: xz -dc FILE > core" },
		{ "\x1f\x8b", "is compressed", "unpack it first: gzip -dc < FILE > core" },
		{ "BZh", "is compressed", "unpack it first: bzip2 -dc FILE > core" },
		{ "ProblemType:", "is a report of Apport's",
		  "run apport-unpack FILE FOLDER, and inspect FOLDER/CoreDump" },
	};

	for (size_t i = 0; i < MW_COUNT(formats); i++)
		if (!memcmp(head, formats[i].magic, strlen(formats[i].magic)))
			return mw_error_new(0, formats[i].remedy, "cannot inspect %s: it %s", path,
					    formats[i].what);
	return mw_error_new(0, HOW_TO_MAKE, "cannot inspect %s: it is not a core file", path);
}

static struct mw_error *read_header(struct mw_core_source *core, const char *path,
				    Elf64_Ehdr *header)
{
	if (core->fd < 0 && errno == ENOEXEC)
		return mw_error_new(0, HOW_TO_MAKE, "cannot inspect %s: it is not a regular file",
				    path);
	if (core->fd < 0 || fstat(core->fd, &core->status) != 0)
		return mw_error_new(errno, NULL, "cannot read %s", path);
	mw_core_read_at(core, 0, header, sizeof(*header));
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_CORE)
		return refuse_other_format(path, header);
	if (header->e_machine == mw_arch_x86_64.elf_machine)
		core->arch = &mw_arch_x86_64;
	if (header->e_machine == mw_arch_aarch64.elf_machine)
		core->arch = &mw_arch_aarch64;
	if (!core->arch || header->e_ident[EI_CLASS] != ELFCLASS64)
		return mw_error_new(
			0, "gdb can read it",
			"cannot inspect %s: it is not the core of a 64-bit program for x86_64 or aarch64",
			path);
	return NULL;
}

/* How many of the bytes at that offset the file has. */
static uint64_t held_of(const struct mw_core_source *core, uint64_t offset, uint64_t len_bytes)
{
	const uint64_t size = (uint64_t)core->status.st_size;

	return offset < size ? MW_MIN(len_bytes, size - offset) : 0;
}

static Elf64_Phdr *read_table(const struct mw_core_source *core, const Elf64_Ehdr *header,
			      size_t *count)
{
	uint64_t wanted = header->e_phnum;
	Elf64_Shdr first;

	if (wanted == PN_XNUM &&
	    mw_core_read_at(core, header->e_shoff, &first, sizeof(first)) == sizeof(first))
		wanted = first.sh_info;
	*count = held_of(core, header->e_phoff, wanted * sizeof(Elf64_Phdr)) / sizeof(Elf64_Phdr);

	Elf64_Phdr *table = mw_alloc(*count + 1, sizeof(*table));

	mw_core_read_at(core, header->e_phoff, table, *count * sizeof(*table));
	return table;
}

static void read_notes(struct mw_dump *dump, const Elf64_Phdr *entry)
{
	struct mw_core_source *core = mw_core_source_of(dump);
	size_t len = held_of(core, entry->p_offset, MW_MIN(entry->p_filesz, MAX_NOTE_BYTES));
	MW_FREED uint8_t *notes = mw_alloc(len + 1, 1);

	core->has_cut_notes = len < entry->p_filesz;
	mw_core_read_notes(dump, (struct mw_bytes){ notes, mw_core_read_at(core, entry->p_offset,
									   notes, len) });
}

/* Sound segments do not share bytes, so `spare_bytes` bounds the work that a wrong table makes. */
static void add_segment(struct mw_core_source *core, const Elf64_Phdr *entry, uint64_t *spare_bytes)
{
	struct mw_core_segment segment = {
		.start = entry->p_vaddr,
		.end = entry->p_vaddr + entry->p_memsz,
		.flags = (entry->p_flags & PF_R ? MW_F_READ : 0) |
			 (entry->p_flags & PF_W ? MW_F_WRITE : 0) |
			 (entry->p_flags & PF_X ? MW_F_EXEC : 0),
		.offset = entry->p_offset,
		.dumped_bytes = MW_MIN(entry->p_filesz, entry->p_memsz),
	};

	segment.held_bytes =
		held_of(core, segment.offset, MW_MIN(segment.dumped_bytes, *spare_bytes));
	segment.held_bytes -= segment.held_bytes % LEAST_PAGE_BYTES;
	*spare_bytes -= segment.held_bytes;
	MW_VEC_PUSH(&core->segments, segment);
}

/* A segment of the core comes before the entry of the same mapping in the list of files. */
static int by_start(const void *left, const void *right)
{
	const struct mw_core_segment *one = left;
	const struct mw_core_segment *other = right;

	if (one->start != other->start)
		return one->start < other->start ? -1 : 1;
	return (one->file != 0) - (other->file != 0);
}

static bool is_shared_memory(const char *path)
{
	return mw_text_starts(path, "/dev/zero (") || mw_text_starts(path, "/SYSV") ||
	       mw_text_starts(path, "/dev/shm/") || mw_text_starts(path, "/memfd:");
}

/* gcore gives no segment to a mapping that it leaves out, and a short one to a file's head. */
static void merge_mappings(struct mw_dump *dump)
{
	struct mw_core_source *core = mw_core_source_of(dump);
	mw_core_segments *all = &core->segments;
	size_t count = 0;

	for (size_t i = 0; i < core->file_mappings.count; i++)
		MW_VEC_PUSH(all, core->file_mappings.items[i]);
	if (all->count)
		qsort(all->items, all->count, sizeof(*all->items), by_start);
	for (size_t i = 0; i < all->count; i++) {
		const struct mw_core_segment next = all->items[i];
		struct mw_core_segment *last = count ? &all->items[count - 1] : NULL;

		if (next.start >= next.end || next.end > MW_CORE_ADDRESS_END ||
		    (next.start | next.end) % dump->page_bytes)
			continue;
		if (!last || last->end <= next.start) {
			all->items[count++] = next;
		} else if (last->start == next.start && next.file) {
			last->end = MW_MAX(last->end, next.end);
			last->file = next.file;
			last->file_offset = next.file_offset;
			if (is_shared_memory(mw_core_file_of(core, last)->path))
				last->flags |= MW_F_SHARED;
		}
	}
	all->count = count;
}

struct mw_error *mw_core_read_layout(struct mw_dump *dump, const char *path)
{
	struct mw_core_source *core = mw_core_source_of(dump);
	Elf64_Ehdr header = { 0 };
	struct mw_error *error = read_header(core, path, &header);
	size_t count = 0;

	if (error)
		return error;

	MW_FREED Elf64_Phdr *table = read_table(core, &header, &count);
	uint64_t spare_bytes = (uint64_t)core->status.st_size;
	const Elf64_Phdr *notes = NULL;

	for (size_t i = 0; i < count; i++) {
		if (table[i].p_type == PT_LOAD)
			add_segment(core, &table[i], &spare_bytes);
		else if (table[i].p_type == PT_NOTE && !notes)
			notes = &table[i];
	}
	dump->page_bytes = LEAST_PAGE_BYTES; /* Unless the notes tell. */
	if (notes)
		read_notes(dump, notes);
	merge_mappings(dump);
	if (spare_bytes == (uint64_t)core->status.st_size || !core->segments.count)
		return mw_error_new(
			0, "for a whole core, raise ulimit -c or make room on the disk",
			"cannot inspect %s: the core is cut short or damaged, and holds no memory",
			path);
	dump->core.wall_ns = (uint64_t)core->status.st_mtim.tv_sec * MW_SECOND;
	return NULL;
}
