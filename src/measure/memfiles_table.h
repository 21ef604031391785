/*
 * The memory files that are known, and how big each is. We hold no descriptor of one, which would
 * keep it alive: it is reached through a process that holds it, or by its path.
 */
#ifndef MW_MEASURE_MEMFILES_TABLE_H
#define MW_MEASURE_MEMFILES_TABLE_H

#include "core/observed/memory_files.h"
#include "target/shmem.h"
#include "trace/measurer.h"

#define MW_FREE_FDS 32

/* The measurer's state for a target. */
struct mw_memfile_holder {
	bool maps_due, fds_due; /* They are to be searched. */
	long fds_position;      /* How far the search of its descriptors has come... */
	int next_fd;            /* ...and the number after the last that it met. */
	int fds_end;            /* The number after the highest, at the end of the last search. */
	int free_fds[MW_FREE_FDS]; /* The lowest numbers that were free below that. */
	unsigned free_fd_count;
	uint64_t maps_serial;         /* Counts the searches of its mappings. */
	bool opens_files, maps_files; /* It has, at some time. */
};

struct mw_memfile_id {
	uint64_t device; /* Of a SysV segment, its IPC namespace. */
	uint64_t inode;  /* Of a SysV segment, its id. */
	uint64_t is_sysv;
};

struct mw_memfile {
	struct mw_memfile_id id;
	enum mw_memfile_kind kind;
	mw_stack_id stack;
	char *name;            /* For people. */
	mw_string_id detail;   /* What stands for the name in its site; 0 until it has one. */
	char *path;            /* Of a tmpfs file. */
	uint64_t found_ns;     /* In the run's time. */
	uint64_t born_wall_ns; /* 0 if unknown. */
	bool is_made;          /* By the tree, so it counts until it is freed, whoever holds it. */
	bool is_foreign;       /* A program, a library, or memwatch's own. It never counts. */
	bool is_doubtful;      /* It may be a library that is being loaded. */

	/* One of its descriptors, and one of its mappings. Either target may be NULL. */
	struct mw_target *opener, *mapper;
	int fd;
	uint64_t start, end, maps_serial;

	bool is_present; /* If not, it is freed, or on its way to a holder that is yet to be found.
			  */
	bool is_deleted;
	bool is_estimated; /* The kernel keeps its size from us. */
	uint64_t bytes;
	struct mw_map pages_seen; /* If estimated: a bitmap of the pages that anybody has mapped. */
	uint64_t seen_bytes;
};

struct mw_memfile_table {
	struct mw_measurer *measurer;
	MW_VEC(struct mw_memfile *) files; /* Oldest first. */
	struct mw_map by_id;
	mw_sysv_segments segments;
	size_t estimated_count;
	bool holder_lost; /* A file has lost its holder, and may have another. */
};

static inline struct mw_memfile_holder *mw_memfile_holder_of(const struct mw_memfile_table *table,
							     const struct mw_target *target)
{
	return mw_measurer_state(table->measurer, target);
}

/* Whom it is charged to, or NULL. */
static inline struct mw_target *mw_memfile_owner(const struct mw_memfile *file)
{
	return file->opener ? file->opener : file->mapper;
}

static inline bool mw_memfile_counts(const struct mw_memfile *file)
{
	return file->is_present && !file->is_foreign && !file->is_doubtful;
}

struct mw_memfile *mw_memfile_find(const struct mw_memfile_table *table, struct mw_memfile_id id);

/* link is the file's path as /proc shows it. */
struct mw_memfile *mw_memfile_add(struct mw_memfile_table *table, struct mw_memfile_id id,
				  enum mw_shmem_device device, const char *link);

void mw_memfile_take_status(struct mw_memfile *file, const struct mw_file_status *status);

/* Reads every size, and notes which files have gone. */
void mw_memfile_table_read(struct mw_memfile_table *table);

/* Whether only its pages can tell the size of a file that has a mapper. */
bool mw_memfile_needs_estimate(const struct mw_memfile_table *table, struct mw_memfile *file);

/* Pages have been removed from some file, so every estimate starts anew. */
void mw_memfile_table_recount(struct mw_memfile_table *table);

/* The target is going. */
void mw_memfile_table_drop(struct mw_memfile_table *table, const struct mw_target *target);

void mw_memfile_table_release(struct mw_memfile_table *table);

#endif
