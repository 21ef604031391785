/* Readers of /proc. A task may vanish at any moment, so each can fail quietly. */
#ifndef MW_TARGET_PROC_H
#define MW_TARGET_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "util/vec.h"

typedef MW_VEC(pid_t) mw_pids;

struct mw_status {
	char state;
	pid_t tgid, parent, tracer;
	uid_t uid, effective_uid, saved_uid;
	bool has_memory;
	bool is_killed; /* Its process has been sent SIGKILL. */
	uint64_t rss_bytes, rss_peak_bytes;
};

/* /proc/TID/NAME, for reading; -1 or NULL with errno set. */
int mw_proc_open(pid_t tid, const char *name);
FILE *mw_proc_stream(pid_t tid, const char *name);

/* The whole file with a NUL after it, or NULL. The caller frees it. len_bytes may be NULL. */
char *mw_proc_read(pid_t tid, const char *name, size_t *len_bytes);
char *mw_read_small_file(const char *path);

/* Where the link /proc/TID/NAME leads, or NULL. The caller frees it. */
char *mw_proc_link(pid_t tid, const char *name);

/* The number after "\nKEY" in text such as status; 0 if there is none. */
uint64_t mw_proc_field(const char *text, const char *key);

bool mw_proc_status(pid_t tid, struct mw_status *status);

/* Where its first stack, its heap and its code began, which an exec changes; 0 if unknown. */
struct mw_proc_starts {
	uint64_t stack, brk;
	uint64_t code, code_end; /* The program's own, without its loader. */
};

struct mw_proc_starts mw_proc_starts(pid_t tid);
uint64_t mw_proc_stack_start(pid_t tid);
uint64_t mw_proc_start_ticks(pid_t tid); /* Since the boot. */
size_t mw_proc_thread_count(pid_t pid);
bool mw_proc_is_fork(pid_t pid);          /* It has not executed since it was forked. */
uint64_t mw_proc_minor_faults(pid_t pid); /* Of all its threads. */
bool mw_proc_is_kernel_thread(pid_t tid);
bool mw_proc_has_seccomp(pid_t tid); /* Also if that cannot be read. */

/* False for a thread that has ended, and for a kernel thread. */
bool mw_proc_is_living(pid_t tid);
/* A process lives as long as any of its threads. Returns one, or 0. */
pid_t mw_proc_living_thread(pid_t pid);
/* Whether it uses its parent's address space, as the child of a vfork does until it executes. */
bool mw_proc_borrows_memory(pid_t pid);

/* The caller frees these three. Each is NULL if there is none. */
char *mw_proc_comm(pid_t tid);
/* The command line as one text, without padding, and cut if it is very long. */
char *mw_proc_title(pid_t tid);
char *mw_proc_title_of(const char *cmdline, size_t len_bytes);

/* Makes it the OOM killer's first choice. */
void mw_proc_offer_to_oom_killer(pid_t pid);

/* Raises our own limit on descriptors as far as it goes. */
void mw_proc_allow_many_files(void);

/* These append. */
void mw_proc_processes(mw_pids *pids);
void mw_proc_threads(pid_t pid, mw_pids *tids);
void mw_proc_descriptors(pid_t tid, mw_pids *fds);
void mw_proc_children(pid_t tid, mw_pids *pids);
void mw_proc_all_children(pid_t pid, mw_pids *pids); /* Of all its threads. */
/* The same by asking every process for its parent. False, with none added, unless that is cheaper.
 */
bool mw_proc_children_by_parent(pid_t pid, size_t thread_count, mw_pids *pids);
void mw_proc_parse_ids(const char *text, mw_pids *pids); /* text may be NULL. */

/* The path of a descriptor, or NULL. The caller frees it. */
char *mw_proc_fd_path(pid_t tid, int fd);
bool mw_proc_fd_is_writable(pid_t tid, int fd);

#endif
