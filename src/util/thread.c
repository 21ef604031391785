#include "util/thread.h"

#include "util/alloc.h"

void mw_thread_async_signals(sigset_t *set)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE };

	sigfillset(set);
	for (size_t i = 0; i < MW_COUNT(faults); i++)
		sigdelset(set, faults[i]);
}

struct mw_error *mw_thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
	sigset_t blocked;
	sigset_t before;

	mw_thread_async_signals(&blocked);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	int cause = pthread_create(thread, NULL, body, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (cause)
		return mw_error_new(cause, "raise the limit on processes or memory (see ulimit -a)",
				    "cannot start a thread");
	return NULL;
}
