#include "target/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "util/scoped.h"

enum {
	STAT_FLAGS = 9,
	STAT_START_TICKS = 22,
	STAT_START_STACK = 28,
	STAT_START_BRK = 47,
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

bool mw_proc_status(pid_t tid, struct mw_status *status)
{
	MW_FREED char *text = mw_proc_read(tid, "status", NULL);
	const char *state = text ? find_field(text, "State:") : NULL;
	char *uids = text ? (char *)find_field(text, "Uid:") : NULL;

	if (!state || !uids)
		return false;
	*status = (struct mw_status){
		.state = *state,
		.tgid = (pid_t)mw_proc_field(text, "Tgid:"),
		.parent = (pid_t)mw_proc_field(text, "PPid:"),
		.tracer = (pid_t)mw_proc_field(text, "TracerPid:"),
		.has_memory = find_field(text, "VmSize:") != NULL,
		.rss_bytes = mw_proc_field(text, "VmRSS:") * 1024,
		.rss_peak_bytes = mw_proc_field(text, "VmHWM:") * 1024,
	};
	status->uid = (uid_t)strtoul(uids, &uids, 10);
	status->effective_uid = (uid_t)strtoul(uids, &uids, 10);
	status->saved_uid = (uid_t)strtoul(uids, &uids, 10);
	return true;
}

/* Field `number` of stat, counted as in proc(5), from 4 up; 0 on failure. */
static uint64_t stat_field(pid_t tid, int number)
{
	MW_FREED char *text = mw_proc_read(tid, "stat", NULL);
	/* The name, field 2, may itself hold spaces and parentheses. */
	const char *at = text ? strrchr(text, ')') : NULL;

	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t mw_proc_stack_start(pid_t tid)
{
	return stat_field(tid, STAT_START_STACK);
}

uint64_t mw_proc_brk_start(pid_t tid)
{
	return stat_field(tid, STAT_START_BRK);
}

uint64_t mw_proc_start_ticks(pid_t tid)
{
	return stat_field(tid, STAT_START_TICKS);
}

bool mw_proc_is_kernel_thread(pid_t tid)
{
	return stat_field(tid, STAT_FLAGS) & FLAG_KERNEL_THREAD;
}

void mw_proc_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void mw_proc_threads(pid_t pid, mw_pids *tids)
{
	DIR *folder = opendir(proc_path(pid, "task").text);

	if (!folder)
		return;
	for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
		if (entry->d_name[0] != '.')
			MW_VEC_PUSH(tids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
}

void mw_proc_children(pid_t tid, mw_pids *pids)
{
	char name[48];

	snprintf(name, sizeof(name), "task/%d/children", (int)tid);

	MW_FREED char *text = mw_proc_read(tid, name, NULL);

	for (char *at = text; at;) {
		pid_t child = (pid_t)strtol(at, &at, 10);

		if (child <= 0)
			break;
		MW_VEC_PUSH(pids, child);
	}
}

char *mw_proc_fd_path(pid_t tid, int fd)
{
	char name[32];

	snprintf(name, sizeof(name), "fd/%d", fd);
	return mw_proc_link(tid, name);
}
