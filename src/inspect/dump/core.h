/* What the files that read a core share. */
#ifndef MW_INSPECT_DUMP_CORE_H
#define MW_INSPECT_DUMP_CORE_H

#include <libelf.h>
#include <sys/stat.h>

#include "inspect/dump/source.h"
#include "util/bytes.h"

#define MW_CORE_ADDRESS_END (UINT64_C(1) << 56) /* Above it lie the kernel's fixed pages. */

/* A file that the process had mapped. */
struct mw_core_file {
	const char *path;   /* As the process knew it. */
	uint64_t head_addr; /* Where its start was mapped, or 0. */
	bool is_code;
	/* If the same build is at hand. */
	Elf *elf;
	char *found_path;
	ino_t inode;
	const char *trouble; /* If not, and it is code: why, as a predicate. */
};

struct mw_core_segment {
	uint64_t start, end;
	uint32_t flags;        /* As a mapping's; 0 too if the core does not tell. */
	uint64_t offset;       /* In the core. */
	uint64_t dumped_bytes; /* From its start on. */
	uint64_t held_bytes;   /* Fewer than that if the core is cut. */
	size_t file;           /* Its index plus one, or 0 if it is anonymous. */
	uint64_t file_offset;
	bool is_missing; /* What it does not hold is neither zeros nor the file's. */
};

typedef MW_VEC(struct mw_core_segment) mw_core_segments;

struct mw_core_source {
	struct mw_dump_source source;
	int fd;
	struct stat status;
	const struct mw_arch *arch;
	mw_core_segments segments; /* In rising order. */

	/* From the notes. */
	mw_core_segments file_mappings;
	MW_VEC(struct mw_core_file) files;
	uint64_t entry_addr, vdso_addr, stack_addr;
	bool has_cut_notes;
};

static inline struct mw_core_source *mw_core_source_of(const struct mw_dump *dump)
{
	return (struct mw_core_source *)dump->source;
}

/* NULL if nothing was mapped there. */
const struct mw_core_segment *mw_core_segment_at(const struct mw_core_source *core, uint64_t addr);

static inline struct mw_core_file *mw_core_file_of(const struct mw_core_source *core,
						   const struct mw_core_segment *segment)
{
	return segment && segment->file ? &core->files.items[segment->file - 1] : NULL;
}

/* As many bytes of the core file as it has at that offset. */
size_t mw_core_read_at(const struct mw_core_source *core, uint64_t offset, void *out, size_t len);

/* Reads the segments and the notes. The descriptor may be -1, with errno still set. */
struct mw_error *mw_core_read_layout(struct mw_dump *dump, const char *path);

/* Takes the threads, the process and the list of mapped files from a segment of notes. */
void mw_core_read_notes(struct mw_dump *dump, struct mw_bytes notes);

/* Looks for the files of code, and gives their segments the flags that the core does not tell. */
void mw_core_find_files(struct mw_dump *dump, const char *core_path);
void mw_core_map_code(struct mw_dump *dump, struct mw_modules *modules);
void mw_core_warn_of_files(const struct mw_feed *feed, const struct mw_dump *dump);

#endif
