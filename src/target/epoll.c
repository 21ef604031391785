#include "target/epoll.h"

#include <dirent.h>
#include <string.h>

#include "target/proc.h"
#include "util/scoped.h"

#define DECIMAL 10
#define HEX 16

static void read_set(pid_t tid, int fd, mw_epoll_words *words)
{
	static const char key[] = " data:";
	MW_FREED char *name = mw_format("fdinfo/%d", fd);
	MW_FREED char *text = mw_proc_read(tid, name, NULL);

	for (char *at = text; at && (at = strstr(at, key));)
		MW_VEC_PUSH(words, strtoull(at + strlen(key), &at, HEX));
}

void mw_epoll_sets_drain(pid_t tid, mw_epoll_sets *sets, mw_epoll_words *words)
{
	for (size_t i = 0; i < sets->count; i++)
		read_set(tid, sets->items[i], words);
	MW_VEC_FREE(sets);
}

void mw_epoll_sets_find(pid_t tid, mw_epoll_sets *sets)
{
	MW_FREED char *path = mw_format("/proc/%d/fd", tid);
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const int fd = (int)strtol(entry->d_name, NULL, DECIMAL);
		MW_FREED char *file = entry->d_name[0] == '.' ? NULL : mw_proc_fd_path(tid, fd);

		if (file && !strcmp(file, "anon_inode:[eventpoll]"))
			MW_VEC_PUSH(sets, fd);
	}
	closedir(folder);
}
