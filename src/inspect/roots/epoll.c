/* An event loop may give its only pointer to a connection to the kernel, as epoll_event.data. */
#include <dirent.h>
#include <string.h>

#include "inspect/roots/state.h"

#define DECIMAL 10
#define HEX 16

static void read_set(struct mw_roots *roots, pid_t tid, int fd)
{
	static const char key[] = " data:";
	MW_FREED char *name = mw_format("fdinfo/%d", fd);
	MW_FREED char *text = mw_proc_read(tid, name, NULL);

	for (char *at = text; at && (at = strstr(at, key));)
		MW_VEC_PUSH(&roots->kernel_words, strtoull(at + strlen(key), &at, HEX));
}

void mw_root_epoll_read(struct mw_roots *roots)
{
	const struct mw_dump *dump = roots->dump;

	if (dump->method == MW_DUMP_CORE || !dump->threads.count)
		return;

	const pid_t tid = dump->threads.items[0].tid;
	MW_FREED char *path = mw_format("/proc/%d/fd", tid);
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const int fd = (int)strtol(entry->d_name, NULL, DECIMAL);
		MW_FREED char *file = entry->d_name[0] == '.' ? NULL : mw_proc_fd_path(tid, fd);

		if (file && !strcmp(file, "anon_inode:[eventpoll]"))
			read_set(roots, tid, fd);
	}
	closedir(folder);
}
