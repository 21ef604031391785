/*
 * Something to attach to: threads allocate, fill and check blocks under a hail of signals. It obeys
 * a letter at a time on stdin: l leaks, f frees a block from its start, v answers from a vfork that
 * lasts until the next letter, and anything else is answered. With an argument the threads stay
 * away, and it only waits.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "tally.h"

#define WORKERS 3
#define HELD 64
#define LEAK_BYTES 123456

static int finished;
static uint64_t rounds, signals_sent, signals_taken;
static pthread_t threads[WORKERS];

/* It lingers, so that an attach finds frames of signals that came in the middle of malloc. */
static void on_signal(int signal)
{
	int saved = errno;

	(void)signal;
	nanosleep(&(struct timespec){ 0, 20000 }, NULL);
	errno = saved;
	__atomic_fetch_add(&signals_taken, 1, __ATOMIC_RELAXED);
}

static FRAME void *work(void *seed)
{
	uint64_t state = (uintptr_t)seed;
	uint64_t *held[HELD] = { 0 };
	double sum = 0;
	uint64_t count = 0;

	for (; !__atomic_load_n(&finished, __ATOMIC_RELAXED); count++) {
		uint32_t dice = next_random(&state);
		uint64_t **slot = &held[dice % HELD];

		REQUIRE(!*slot || **slot == (uintptr_t)*slot);
		if (dice & 0x100) {
			*slot = realloc(*slot, 8 + (dice >> 22));
		} else {
			free(*slot);
			*slot = dice & 0x200 ? calloc(1, 8 + (dice >> 22))
					     : malloc(8 + (dice >> 22));
		}
		**slot = (uintptr_t)*slot;
		sum += 1;
		if (count % 256 == 0) {
			__atomic_fetch_add(&rounds, 1, __ATOMIC_RELAXED);
			if (count % 8192 == 0)
				usleep(1000);
		}
	}
	REQUIRE(sum == (double)count);
	return NULL;
}

static void *hail(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		signals_sent += pthread_kill(threads[signals_sent % WORKERS], SIGRTMIN) == 0;
		usleep(100);
	}
	return unused;
}

static FRAME void leak(void)
{
	use(malloc(opaque(LEAK_BYTES)));
}

static int hold_parent(void *unused)
{
	char letter;

	say("rounds", 0);
	return read(STDIN_FILENO, &letter, 1) != 1 || unused;
}

static void sleep_uninterruptibly(void)
{
	static char stack[1 << 18] __attribute__((aligned(16)));

	REQUIRE(clone(hold_parent, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL) > 0);
}

static void obey(void)
{
	void *old = use(malloc(opaque(100)));
	char letter;

	say("ready", LEAK_BYTES);
	for (ssize_t got; (got = read(STDIN_FILENO, &letter, 1));) {
		sigset_t blocked;

		REQUIRE(got == 1);
		sigprocmask(SIG_BLOCK, NULL, &blocked);
		REQUIRE(sigisemptyset(&blocked));
		if (letter == 'l')
			leak();
		if (letter == 'v')
			sleep_uninterruptibly();
		if (letter == 'f') {
			free(old);
			old = NULL;
		}
		say("rounds", __atomic_load_n(&rounds, __ATOMIC_RELAXED));
	}
	free(old);
}

int main(int argc, char **argv)
{
	pthread_t sender;

	(void)argv;
	if (argc > 1) {
		obey();
		return 0;
	}
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	for (int i = 0; i < WORKERS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work, &threads[i]) == 0);
	REQUIRE(pthread_create(&sender, NULL, hail, NULL) == 0);
	obey();
	pthread_cancel(sender);
	pthread_join(sender, NULL);
	for (int i = 0;
	     i < 10000 && __atomic_load_n(&signals_taken, __ATOMIC_RELAXED) < signals_sent; i++)
		usleep(1000);
	__atomic_store_n(&finished, 1, __ATOMIC_RELAXED);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	say("signals_lost", signals_sent - signals_taken);
	return 0;
}
