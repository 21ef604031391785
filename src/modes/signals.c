#include "modes/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "modes/modes.h"
#include "util/clock.h"
#include "util/thread.h"

#define GIVE_UP_POLL_MS 50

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
				      info.ssi_code == SI_KERNEL, mw_now_ns() };
	return true;
}

bool mw_signals_ask_to_end(int number)
{
	struct sigaction action;

	if (number == SIGHUP)
		return sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_IGN;
	/* A script starts background jobs with SIGINT ignored, and still ends them with it. */
	return number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGALRM ||
	       number == SIGXCPU || number == SIGABRT;
}

static struct {
	int fd, relay;
	void (*farewell)(void);
} giving_up;

static bool take_request_to_end(void)
{
	struct mw_signal signal;
	bool asked = false;

	while (mw_signals_next(giving_up.fd, &signal) ||
	       recv(giving_up.relay, &signal, sizeof(signal), MSG_DONTWAIT) == sizeof(signal))
		asked |= mw_signals_ask_to_end(signal.number) && signal.number != SIGHUP;
	return asked;
}

static void *await_request_to_end(void *unused)
{
	static const char words[] = "memwatch: interrupted; the report is not complete\n";

	/* Whatever ended the run may well be sent twice. */
	sleep(1);
	take_request_to_end();
	while (!take_request_to_end())
		poll(NULL, 0, GIVE_UP_POLL_MS);
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, 0) == 1)
		dprintf(STDERR_FILENO, "%s", words);
	if (giving_up.farewell)
		giving_up.farewell();
	_exit(MW_EXIT_FAILED);
	return unused;
}

void mw_signals_allow_giving_up(int fd, int relay, void (*farewell)(void))
{
	pthread_t thread;

	giving_up.fd = fd;
	giving_up.relay = relay;
	giving_up.farewell = farewell;

	struct mw_error *error = mw_thread_start(&thread, await_request_to_end, NULL);

	if (!error)
		pthread_detach(thread);
	mw_error_free(error);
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
