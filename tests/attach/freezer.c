/*
 * freezer CGROUP CHILDREN: makes each child in that group, which is frozen at first, or a little
 * later each time. It maps memory, which needs the tracer, before it thaws the child.
 */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../launch/workload.h"

#define STEP_US 10

int main(int argc, char **argv)
{
	require(argc == 3, "two arguments");

	const int group = open(argv[1], O_DIRECTORY | O_CLOEXEC);
	const int freeze = openat(group, "cgroup.freeze", O_WRONLY | O_CLOEXEC);
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (unsigned)group };

	require(write(freeze, "1", 1) == 1, "freeze");
	for (int i = 0; i < atoi(argv[2]); i++) {
		const pid_t child = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
		int status = 1;

		if (child == 0) {
			execl("/bin/true", "true", NULL);
			_exit(1);
		}
		require(child > 0, "clone3");
		usleep((unsigned)i * STEP_US);
		require(write(freeze, "1", 1) == 1, "freeze");
		munmap(map_anonymous(1, 0), 1);
		require(write(freeze, "0", 1) == 1, "thaw");
		require(waitpid(child, &status, 0) == child && status == 0, "the child");
	}
	return 0;
}
