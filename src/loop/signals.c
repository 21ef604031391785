#include "loop/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/thread.h"

struct mw_error *mw_signals_open(int *fd, sigset_t *mask_before)
{
	sigset_t set;

	mw_thread_async_signals(&set);
	sigprocmask(SIG_BLOCK, &set, mask_before);
	sigdelset(&set, SIGCHLD);
	*fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (*fd < 0)
		return mw_error_new(errno, "raise the limit on open files (ulimit -n)",
				    "cannot listen for signals");
	return NULL;
}

bool mw_signals_next(int fd, struct mw_signal *signal)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return false;
	*signal = (struct mw_signal){ (int)info.ssi_signo, (pid_t)info.ssi_pid,
				      info.ssi_code == SI_KERNEL };
	return true;
}

bool mw_signals_ask_to_end(int number)
{
	struct sigaction action;

	if (number == SIGHUP)
		return sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_IGN;
	/* A script starts background jobs with SIGINT ignored, and still ends them with it. */
	return number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGALRM ||
	       number == SIGXCPU;
}

void mw_signals_stop_self(int number, const _Atomic int *still)
{
	struct sigaction standard = { .sa_handler = SIG_DFL };
	struct sigaction before;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigaction(number, &standard, &before);
	raise(number);
	if (still && !*still)
		sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	sigaction(number, &before, NULL);
}
