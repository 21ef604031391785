/* What the calls and task ends of an strace log say, as numbers. */
#ifndef MW_IMPORT_STRACE_CALL_H
#define MW_IMPORT_STRACE_CALL_H

#include "import/slice.h"

enum mw_strace_kind {
	MW_STRACE_OTHER,
	MW_STRACE_MMAP,
	MW_STRACE_MUNMAP,
	MW_STRACE_MREMAP,
	MW_STRACE_MPROTECT,
	MW_STRACE_BRK,
	MW_STRACE_SHMGET,
	MW_STRACE_SHMCTL,
	MW_STRACE_SHMAT,
	MW_STRACE_SHMDT,
	MW_STRACE_CLONE,
	MW_STRACE_EXEC,
	MW_STRACE_EXIT_GROUP,
	MW_STRACE_EXIT_THREAD,
	MW_STRACE_OWN_ID,    /* A call that returns the task's id. */
	MW_STRACE_TASK_END,  /* `+++ exited with 0 +++` */
	MW_STRACE_CHILD_END, /* A SIGCHLD says that task `result` has ended. */
	MW_STRACE_KIND_COUNT
};

enum mw_strace_outcome {
	MW_STRACE_SUCCEEDED,
	MW_STRACE_FAILED,
	MW_STRACE_UNKNOWN /* `= ?` */
};

struct mw_strace_call {
	enum mw_strace_kind kind;
	enum mw_strace_outcome outcome;
	/* MW_F_READ, _WRITE, _EXEC, _SHARED, _KEEP_OLD; for a clone, _SHARED or _FORKED. */
	uint32_t flags;
	bool makes_thread;
	int status, signal;
	uint64_t addr, len_bytes, new_len_bytes; /* addr is also the id of a shared segment. */
	uint64_t result, duration_ns;
	/* Where in the call's text its file (-y) or its argument vector begins; 0 if it has none.
	 */
	uint32_t detail_at;
};

enum mw_strace_kind mw_strace_kind_of(struct mw_slice name);

/* Whether the name is a memory call's with the program's output in front, like `donemmap`. */
bool mw_strace_name_is_glued(struct mw_slice name);

/* text is the whole call, and body its part after `name(`. False if it cannot be read. */
bool mw_strace_decode(struct mw_slice text, struct mw_slice name, struct mw_slice body,
		      struct mw_strace_call *call);

/* Whether `later` returned pages of the range that a munmap or mremap gave up. */
bool mw_strace_was_given_part_of(const struct mw_strace_call *later,
				 const struct mw_strace_call *release);

/* These take the body of a `+++` or `---` line. False if it tells of no end. */
bool mw_strace_decode_task_end(struct mw_slice body, struct mw_strace_call *call);
bool mw_strace_decode_signal(struct mw_slice body, struct mw_strace_call *call);

/* Takes text with C escapes up to and including one of `ends`. The caller frees it. */
char *mw_strace_take_escaped(struct mw_slice *text, const char *ends) MW_FRESH;

#endif
