/* deny_perf COMMAND...: runs it where perf_event_open is forbidden, as in many containers. */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc > 1 &&
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(perf_event_open), 0) == 0 &&
	    seccomp_load(filter) == 0)
		execv(argv[1], argv + 1);
	perror("deny_perf");
	return 99;
}
