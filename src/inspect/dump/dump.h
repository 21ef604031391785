/* A process at one instant, to be read at leisure. Nothing in it can be trusted to be sound. */
#ifndef MW_INSPECT_DUMP_DUMP_H
#define MW_INSPECT_DUMP_DUMP_H

#include "inspect/progress.h"
#include "inspect/range.h"
#include "target/epoll.h"
#include "target/maps.h"
#include "target/memory.h"
#include "trace/observer.h"
#include "unwind/walk.h"

enum mw_dump_method {
	MW_DUMP_COPY,    /* A forked copy that never runs. The process goes on. */
	MW_DUMP_STOPPED, /* The process waits until its pages are saved, or else until the dump is
			    freed. */
	MW_DUMP_RUNNING, /* The process itself, which goes on: every result is approximate. */
	MW_DUMP_CORE,
};

struct mw_dump_thread {
	pid_t tid;
	char name[16];
	struct mw_regs regs; /* arch is NULL if they could not be read. */
	uint64_t thread_pointer;
	MW_VEC(uint64_t) words; /* Every register that may hold a pointer, vector ones too. */
};

struct mw_dump {
	enum mw_dump_method method;
	const char *why_not_copied; /* For MW_DUMP_STOPPED and _RUNNING: a clause, or NULL. */
	uint64_t pause_ns; /* How long the threads stood still; 0 if they still do, or never did. */
	pid_t pid;
	struct {
		char name[16];    /* Of the process; may be empty. */
		char title[81];   /* The start of its command line; may be empty. */
		uint64_t wall_ns; /* When the file was written. */
	} core;
	uint64_t page_bytes;
	struct mw_memory memory; /* Read only what mw_dump_pages lists, except for a few words. */
	struct mw_maps maps;     /* A core names files, [stack] and [vdso], but no [heap]. */
	MW_VEC(struct mw_dump_thread) threads; /* The first thread comes first, if it lives. */
	struct mw_image *image;                /* Its code; mw_dump_unwind walks a thread. */
	mw_ranges missing; /* What may hold data, and cannot be read: the cut end of a core, say. */
	mw_epoll_words epoll_words; /* Read in the pause. A core has none. */
	struct mw_dump_source *source;
};

/* Stops the process for as short a time as is safe. Warns through the feed. */
struct mw_error *mw_dump_take(const struct mw_feed *feed, struct mw_modules *modules, pid_t pid,
			      struct mw_dump **result);

/*
 * Of a target of the tracer's, whose threads are in ptrace stops and stay there until it is freed.
 * It borrows the image.
 */
struct mw_dump *mw_dump_of_stopped(const struct mw_target *target, const pid_t *stopped,
				   size_t stopped_count);

/*
 * The same, just before a detach: MW_DUMP_COPY if a fork is safe, and then the threads may go on.
 * Nothing may be injected after it. The tracer's thread frees it, after the detach. promised_bytes
 * sums up what the copies that live at the same time can come to cost.
 */
struct mw_dump *mw_dump_copy_of_stopped(const struct mw_target *target, const pid_t *stopped,
					size_t stopped_count, int64_t *promised_bytes);

/* Refuses what mw_dump_open_core would, from the file's headers alone. */
struct mw_error *mw_dump_check_core(const char *path);

/* From the kernel's core file or gcore's, which it reads through once. progress may be NULL. */
struct mw_error *mw_dump_open_core(const struct mw_feed *feed, struct mw_modules *modules,
				   const char *path, struct mw_progress *progress,
				   struct mw_dump **result);

/* Of a core: sends a sample of MW_FOOTPRINT for each kind, given what is known to be malloc's. */
void mw_dump_send_kinds(const struct mw_feed *feed, const struct mw_dump *dump,
			const mw_ranges *of_malloc);

/*
 * Ask after reading: whether the process or its copy was killed meanwhile. Reads have then given
 * zeros, and every result is to be dropped.
 */
struct mw_error *mw_dump_check(const struct mw_dump *dump);

void mw_dump_free(struct mw_dump *dump);
MW_DEFINE_DROP(mw_dump)

enum mw_dump_pages {
	MW_PAGES_WITH_DATA, /* Present or swapped. All others read as zeros, or as their file. */
	MW_PAGES_RESIDENT,  /* A core does not tell, and gives those that hold more than zeros. */
};

/* Appends the runs of such pages within the range, cut to it, in rising order. */
void mw_dump_pages(const struct mw_dump *dump, struct mw_range range, enum mw_dump_pages which,
		   mw_ranges *runs);

/* Fills out with the range, and with zeros where pages have no data; it touches none of those. */
void mw_dump_read(const struct mw_dump *dump, struct mw_range range, void *out);

/* Replaces the frames with the thread's, innermost first, whatever the limit on a stack's depth. */
void mw_dump_unwind(const struct mw_dump *dump, const struct mw_dump_thread *thread,
		    mw_unwound_frames *frames);

#endif
