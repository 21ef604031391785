/*
 * Makes memory files of every kind. Usage: files SCENARIO FOLDER, where FOLDER is on a tmpfs. At
 * each step it says how many bytes its files hold, and waits for a word.
 */
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../launch/workload.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static void step(long held_bytes)
{
	say("held", held_bytes);
	await_word();
}

static const char *path_in(const char *folder, const char *name)
{
	static char paths[2][PATH_MAX];
	static int turn;

	snprintf(paths[turn ^= 1], PATH_MAX, "%s/%s", folder, name);
	return paths[turn];
}

/* Returns what the kernel says that the file holds. */
static long fill(int fd, long len_bytes)
{
	struct stat status;

	require(fd >= 0 && fallocate(fd, 0, 0, len_bytes) == 0 && fstat(fd, &status) == 0, "fill");
	return status.st_blocks * 512;
}

static NAMED int make_memfd(const char *name)
{
	return memfd_create(name, 0);
}

static NAMED int make_named(const char *path)
{
	return open(path, O_CREAT | O_RDWR, 0600);
}

static NAMED int make_unnamed(const char *folder)
{
	return open(folder, O_TMPFILE | O_RDWR, 0600);
}

static NAMED int make_by_openat2(const char *path)
{
	struct open_how how = { .flags = O_CREAT | O_RDWR, .mode = 0600 };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

static NAMED char *make_segment(long len_bytes)
{
	int id = shmget(IPC_PRIVATE, (size_t)len_bytes, 0600);
	char *base = shmat(id, NULL, 0);

	require(base != MAP_FAILED && shmctl(id, IPC_RMID, NULL) == 0, "shmat");
	return base;
}

static NAMED char *make_shared(long len_bytes)
{
	char *base = mmap(NULL, (size_t)len_bytes, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(base != MAP_FAILED, "mmap");
	return base;
}

/* Every file is sparse or of its own size, so that no two can be mistaken for each other. */
static void kinds(char **args)
{
	step(0);

	int memfd = make_memfd("frame");
	int unnamed = make_unnamed(args[0]);
	int unlinked = make_by_openat2(path_in(args[0], "unlinked"));
	int named = make_named(path_in(args[0], "named"));
	char *segment = memset(make_segment(64 * MIB), 1, 5 * MIB);
	char *shared = memset(make_shared(64 * MIB), 1, 6 * MIB);
	long bytes = fill(memfd, MIB) + fill(unnamed, 2 * MIB) + fill(unlinked, 3 * MIB);
	long named_bytes = fill(named, 4 * MIB);

	require(ftruncate(memfd, 64 * MIB) == 0 && unlink(path_in(args[0], "unlinked")) == 0,
		"cut");
	step(bytes + named_bytes + 11 * MIB);
	close(memfd);
	close(unnamed);
	close(unlinked);
	close(named);
	shmdt(segment);
	munmap(shared, 64 * MIB);
	step(named_bytes);
	rename(path_in(args[0], "named"), path_in(args[0], "renamed"));
	step(named_bytes);
	unlink(path_in(args[0], "renamed"));
	step(0);
}

/* Each child fills its own part of the parent's mapping, and ends. */
static void workers(char **args)
{
	const long part_bytes = 8 * MIB;
	char *shared = make_shared(8 * part_bytes);

	(void)args;

	long small_bytes = fill(make_memfd("small"), MIB);

	memset(shared, 1, part_bytes);
	for (int i = 1; i <= 3; i++) {
		if (!fork()) {
			memset(shared, 1, part_bytes);
			memset(shared + i * part_bytes, 1, part_bytes);
			_exit(0);
		}
		wait(NULL);
	}
	step(4 * part_bytes + small_bytes);
}

static void mapped_only(char **args)
{
	int fd = make_memfd("frame");

	(void)args;
	require(ftruncate(fd, 8 * MIB) == 0, "ftruncate");

	char *base = mmap(NULL, 8 * MIB, READ_WRITE, MAP_SHARED, fd, 0);

	close(fd);
	memset(base, 1, 3 * MIB);
	mprotect(base + MIB, MIB, PROT_READ);
	step(3 * MIB);
}

static void passed(char **args)
{
	int pair[2];
	char word = 0;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &word, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	(void)args;
	require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");

	pid_t child = fork();

	if (!child) {
		close(pair[0]);
		require(recvmsg(pair[1], &message, 0) == 1 && write(pair[1], "", 1) == 1,
			"recvmsg");
		_exit((int)read(pair[1], &word, 1));
	}

	int fd = make_memfd("parcel");
	long bytes = fill(fd, 2 * MIB);

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	require(sendmsg(pair[0], &message, 0) == 1 && read(pair[0], &word, 1) == 1, "sendmsg");
	step(bytes);
	close(fd);
	step(bytes);
	close(pair[0]);
	waitpid(child, NULL, 0);
	step(0);
}

/* Somebody else has filled the file. */
static void borrowed(char **args)
{
	int fd = make_named(path_in(args[0], "theirs"));

	step(fill(fd, MIB));
	close(fd);
	step(0);
}

static void *open_to_write(void *path)
{
	close(open(path, O_CREAT | O_WRONLY, 0600));
	return NULL;
}

/* The open blocks, and must keep no other thread's call waiting. */
static void fifo(char **args)
{
	char *path = (char *)path_in(args[0], "fifo");
	pthread_t thread;

	require(mkfifo(path, 0600) == 0, "mkfifo");
	require(pthread_create(&thread, NULL, open_to_write, path) == 0, "pthread_create");
	for (int i = 0; i < 200; i++)
		munmap(map_anonymous(MIB, 0), MIB);
	require(open(path, O_RDONLY) >= 0 && make_named("/dev/null") >= 0, "open");
	pthread_join(thread, NULL);
	step(0);
}

/* args[1] is their number. */
static void many(char **args)
{
	long bytes = 0;

	for (long i = 0; i < strtol(args[1], NULL, 10); i++) {
		char name[32];

		snprintf(name, sizeof(name), "frame-%ld", i);
		bytes += fill(make_memfd(name), MIB / 8);
	}
	step(bytes);
}

/* Each word makes one more. */
static void rising(char **args)
{
	long bytes = 0;
	struct rlimit limit;

	/* Among many other descriptors. */
	require(getrlimit(RLIMIT_NOFILE, &limit) == 0, "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t i = 0; i < limit.rlim_max / 2 && i < 4000; i++)
		require(dup(STDIN_FILENO) >= 0, "dup");
	(void)args;
	say("held", bytes);
	while (await_word())
		say("held", bytes += fill(make_memfd("frame"), 2 * MIB));
}

static void left(char **args)
{
	int fd = make_named(path_in(args[0], "left\033[31m"));
	long bytes = fill(fd, 24 * MIB);

	step(bytes);
	close(fd);
	step(bytes);
}

int main(int argc, char **argv)
{
	static const struct scenario list[] = {
		{ "kinds", kinds },   { "workers", workers },   { "mapped-only", mapped_only },
		{ "passed", passed }, { "borrowed", borrowed }, { "fifo", fifo },
		{ "many", many },     { "rising", rising },     { "left", left },
		{ NULL, NULL },
	};

	(void)argc;
	say("pid", getpid());
	return run_scenario(list, argv);
}
