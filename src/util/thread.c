#include "util/thread.h"

#include <signal.h>

#include "util/alloc.h"

struct mw_error *mw_thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT };
	sigset_t blocked;
	sigset_t before;

	sigfillset(&blocked);
	for (size_t i = 0; i < MW_COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	int cause = pthread_create(thread, NULL, body, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (cause)
		return mw_error_new(cause, "raise the limit on processes or memory (see ulimit -a)",
				    "cannot start a thread");
	return NULL;
}
