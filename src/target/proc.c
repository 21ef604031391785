#include "target/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/scoped.h"

#define HEX 16
#define TITLE_BYTES 1024
#define MANY_THREADS 256
#define FIRST_TO_BE_KILLED "1000"

enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_START_TICKS = 22,
	STAT_START_CODE = 26,
	STAT_END_CODE = 27,
	STAT_START_STACK = 28,
	STAT_START_BRK = 47,
	FLAG_FORKED_NO_EXEC = 0x40,
	FLAG_KERNEL_THREAD = 0x200000
};

struct proc_path {
	char text[96];
};

static struct proc_path proc_path(pid_t tid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", (int)tid, name);
	return path;
}

int mw_proc_open(pid_t tid, const char *name)
{
	return open(proc_path(tid, name).text, O_RDONLY | O_CLOEXEC);
}

FILE *mw_proc_stream(pid_t tid, const char *name)
{
	return fopen(proc_path(tid, name).text, "re");
}

static char *read_all(const char *path, size_t *len_bytes)
{
	MW_CLOSED int fd = open(path, O_RDONLY | O_CLOEXEC);
	MW_VEC(char) text = { 0 };
	ssize_t got = 0;

	if (fd < 0)
		return NULL;
	do {
		text.count += (size_t)got;
		MW_VEC_RESERVE(&text, text.count + 4096);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
	} while (got > 0);
	if (got < 0) {
		MW_VEC_FREE(&text);
		return NULL;
	}
	text.items[text.count] = '\0';
	if (len_bytes)
		*len_bytes = text.count;
	return text.items;
}

char *mw_proc_read(pid_t tid, const char *name, size_t *len_bytes)
{
	return read_all(proc_path(tid, name).text, len_bytes);
}

char *mw_read_small_file(const char *path)
{
	return read_all(path, NULL);
}

char *mw_proc_link(pid_t tid, const char *name)
{
	char target[PATH_MAX + 1];
	ssize_t len = readlink(proc_path(tid, name).text, target, PATH_MAX);

	if (len < 0)
		return NULL;
	target[len] = '\0';
	return mw_strdup(target);
}

static const char *find_field(const char *text, const char *key)
{
	for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
		if (at == text || at[-1] == '\n')
			return at + strlen(key) + strspn(at + strlen(key), " \t");
	return NULL;
}

uint64_t mw_proc_field(const char *text, const char *key)
{
	const char *value = find_field(text, key);

	return value ? strtoull(value, NULL, 10) : 0;
}

bool mw_proc_has_seccomp(pid_t tid)
{
	MW_FREED char *text = mw_proc_read(tid, "status", NULL);

	return !text || mw_proc_field(text, "Seccomp:");
}

bool mw_proc_status(pid_t tid, struct mw_status *status)
{
	MW_FREED char *text = mw_proc_read(tid, "status", NULL);
	const char *state = text ? find_field(text, "State:") : NULL;
	char *uids = text ? (char *)find_field(text, "Uid:") : NULL;
	const char *pending = text ? find_field(text, "ShdPnd:") : NULL;

	if (!state || !uids)
		return false;
	*status = (struct mw_status){
		.state = *state,
		.tgid = (pid_t)mw_proc_field(text, "Tgid:"),
		.parent = (pid_t)mw_proc_field(text, "PPid:"),
		.tracer = (pid_t)mw_proc_field(text, "TracerPid:"),
		.has_memory = find_field(text, "VmSize:") != NULL,
		.is_killed = pending && strtoull(pending, NULL, HEX) >> (SIGKILL - 1) & 1,
		.rss_bytes = mw_proc_field(text, "VmRSS:") * 1024,
		.rss_peak_bytes = mw_proc_field(text, "VmHWM:") * 1024,
	};
	status->uid = (uid_t)strtoul(uids, &uids, 10);
	status->effective_uid = (uid_t)strtoul(uids, &uids, 10);
	status->saved_uid = (uid_t)strtoul(uids, &uids, 10);
	return true;
}

/* Field `number` of stat, counted as in proc(5), from 4 up; 0 on failure. */
static uint64_t parse_stat_field(const char *text, int number)
{
	/* The name, field 2, may itself hold spaces and parentheses. */
	const char *at = text ? strrchr(text, ')') : NULL;

	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t stat_field(pid_t tid, int number)
{
	MW_FREED char *text = mw_proc_read(tid, "stat", NULL);

	return parse_stat_field(text, number);
}

struct mw_proc_starts mw_proc_starts(pid_t tid)
{
	MW_FREED char *text = mw_proc_read(tid, "stat", NULL);

	return (struct mw_proc_starts){ .stack = parse_stat_field(text, STAT_START_STACK),
					.brk = parse_stat_field(text, STAT_START_BRK),
					.code = parse_stat_field(text, STAT_START_CODE),
					.code_end = parse_stat_field(text, STAT_END_CODE) };
}

uint64_t mw_proc_stack_start(pid_t tid)
{
	return stat_field(tid, STAT_START_STACK);
}

uint64_t mw_proc_start_ticks(pid_t tid)
{
	return stat_field(tid, STAT_START_TICKS);
}

/* The folder has a link from each thread's, besides the two of any folder. */
size_t mw_proc_thread_count(pid_t pid)
{
	struct stat folder;

	return stat(proc_path(pid, "task").text, &folder) == 0 ? folder.st_nlink - 2 : 0;
}

bool mw_proc_is_fork(pid_t pid)
{
	return stat_field(pid, STAT_FLAGS) & FLAG_FORKED_NO_EXEC;
}

uint64_t mw_proc_minor_faults(pid_t pid)
{
	return stat_field(pid, STAT_MINOR_FAULTS);
}

bool mw_proc_is_kernel_thread(pid_t tid)
{
	return stat_field(tid, STAT_FLAGS) & FLAG_KERNEL_THREAD;
}

bool mw_proc_is_living(pid_t tid)
{
	struct mw_status status;

	return mw_proc_status(tid, &status) && status.has_memory;
}

pid_t mw_proc_living_thread(pid_t pid)
{
	mw_pids tids = { 0 };
	pid_t found = mw_proc_is_living(pid) ? pid : 0;

	if (!found)
		mw_proc_threads(pid, &tids);
	for (size_t i = 0; !found && i < tids.count; i++)
		if (mw_proc_is_living(tids.items[i]))
			found = tids.items[i];
	MW_VEC_FREE(&tids);
	/* A thread that executes may have taken the first one's id meanwhile. */
	return found ? found : mw_proc_is_living(pid) ? pid : 0;
}

bool mw_proc_borrows_memory(pid_t pid)
{
	pid_t parent = mw_proc_living_thread((pid_t)stat_field(pid, STAT_PARENT));
	long order = syscall(SYS_kcmp, parent, pid, KCMP_VM, 0, 0);

	if (order >= 0 || errno == ESRCH)
		return order == 0;

	/* Docker's profile forbids kcmp. A fork would lack some of its parent's pages of files. */
	MW_FREED char *own = mw_proc_read(pid, "statm", NULL);
	MW_FREED char *parents = mw_proc_read(parent, "statm", NULL);

	return own && parents && strcmp(own, parents) == 0;
}

char *mw_proc_comm(pid_t tid)
{
	size_t len = 0;
	char *comm = mw_proc_read(tid, "comm", &len);

	if (len)
		comm[len - 1] = '\0';
	return comm;
}

char *mw_proc_title_of(const char *cmdline, size_t len_bytes)
{
	char title[TITLE_BYTES + 1];
	size_t len = 0;

	for (size_t at = 0; at < MW_MIN(len_bytes, TITLE_BYTES); at++) {
		if (cmdline[at])
			title[len++] = cmdline[at];
		else if (at && cmdline[at - 1])
			title[len++] = ' ';
	}
	while (len && title[len - 1] == ' ')
		len--;
	title[len] = '\0';
	return len ? mw_strdup(title) : NULL;
}

char *mw_proc_title(pid_t tid)
{
	MW_CLOSED int fd = mw_proc_open(tid, "cmdline");
	char cmdline[TITLE_BYTES];
	ssize_t got = fd < 0 ? 0 : read(fd, cmdline, sizeof(cmdline));

	return got > 0 ? mw_proc_title_of(cmdline, (size_t)got) : NULL;
}

void mw_proc_offer_to_oom_killer(pid_t pid)
{
	MW_FCLOSED FILE *file = fopen(proc_path(pid, "oom_score_adj").text, "we");

	if (file)
		fputs(FIRST_TO_BE_KILLED, file);
}

void mw_proc_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void list_ids(const char *path, mw_pids *ids)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
		if (isdigit((unsigned char)entry->d_name[0]))
			MW_VEC_PUSH(ids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
}

void mw_proc_descriptors(pid_t tid, mw_pids *fds)
{
	MW_FREED char *path = mw_format("/proc/%d/fd", (int)tid);

	list_ids(path, fds);
}

void mw_proc_processes(mw_pids *pids)
{
	list_ids("/proc", pids);
}

void mw_proc_threads(pid_t pid, mw_pids *tids)
{
	list_ids(proc_path(pid, "task").text, tids);
}

void mw_proc_parse_ids(const char *text, mw_pids *pids)
{
	for (char *end = NULL; text; text = end) {
		pid_t pid = (pid_t)strtol(text, &end, 10);

		if (end == text)
			break;
		MW_VEC_PUSH(pids, pid);
	}
}

void mw_proc_children(pid_t tid, mw_pids *pids)
{
	char name[48];

	snprintf(name, sizeof(name), "task/%d/children", (int)tid);

	MW_FREED char *text = mw_proc_read(tid, name, NULL);

	mw_proc_parse_ids(text, pids);
}

bool mw_proc_children_by_parent(pid_t pid, size_t thread_count, mw_pids *pids)
{
	mw_pids all = { 0 };

	if (thread_count < MANY_THREADS)
		return false;
	mw_proc_processes(&all);

	bool is_cheaper = all.count < thread_count;

	for (size_t i = 0; is_cheaper && i < all.count; i++)
		if ((pid_t)stat_field(all.items[i], STAT_PARENT) == pid)
			MW_VEC_PUSH(pids, all.items[i]);
	MW_VEC_FREE(&all);
	return is_cheaper;
}

void mw_proc_all_children(pid_t pid, mw_pids *pids)
{
	mw_pids tids = { 0 };

	if (mw_proc_children_by_parent(pid, mw_proc_thread_count(pid), pids))
		return;
	mw_proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		mw_proc_children(tids.items[i], pids);
	MW_VEC_FREE(&tids);
}

char *mw_proc_fd_path(pid_t tid, int fd)
{
	char name[32];

	snprintf(name, sizeof(name), "fd/%d", fd);
	return mw_proc_link(tid, name);
}

bool mw_proc_fd_is_writable(pid_t tid, int fd)
{
	MW_FREED char *path = mw_format("/proc/%d/fd/%d", (int)tid, fd);
	struct stat link;

	return lstat(path, &link) == 0 && link.st_mode & S_IWUSR;
}
