/* shapes SHAPE: maps memory in keep(), at the top of a stack of that shape. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "keep.h"

#define SIDE_STACK_BYTES (256 << 10)
#define LARGE_FRAME_BYTES (200 << 10)
#define DEEP 1000

static char side_stack[SIDE_STACK_BYTES] __attribute__((aligned(16)));
static volatile int zero;
static int *volatile nowhere;

FRAME static void keep(void)
{
	KEEP(KEPT_BYTES);
}

static inline __attribute__((always_inline)) void inlined(void)
{
	keep(); /* calls keep */
	NO_TAIL_CALL();
}

FRAME static void plain(void)
{
	inlined(); /* calls inlined */
	NO_TAIL_CALL();
}

FRAME static void keep_little(void)
{
	KEEP(1);
	NO_TAIL_CALL();
}

#define SEVEN(call) (call, call, call, call, call, call, call)

/* More calls than it takes to judge whether a file keeps frame pointers. */
FRAME static void crowded(void)
{
	SEVEN(SEVEN(SEVEN(keep_little())));
	plain();
	NO_TAIL_CALL();
}

FRAME static void large(void)
{
	volatile char room[LARGE_FRAME_BYTES];

	room[zero] = 1;
	keep();
	zero = room[zero] - 1;
}

/* gcc reaches such a frame's caller through an expression. */
FRAME static void realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));
	char *grown = alloca(64 + (size_t)zero);

	__asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
	keep();
	__asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
}

FRAME static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(depth - 1);
	else
		keep();
	NO_TAIL_CALL();
}

FRAME static void deep(void)
{
	descend(DEEP);
	NO_TAIL_CALL();
}

FRAME static void handler(int number)
{
	keep();
	if (number == SIGSEGV)
		_Exit(0);
}

static void handle(int number)
{
	const stack_t stack = { .ss_sp = side_stack, .ss_size = sizeof(side_stack) };
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	if (sigaltstack(&stack, NULL) != 0 || sigaction(number, &action, NULL) != 0)
		_Exit(SETUP_FAILED);
}

FRAME static void signalled(void)
{
	handle(SIGUSR1);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

/* It has no frame, and faults at its very first instruction. */
FRAME static void leaf(volatile int *place)
{
	*place = 0;
}

FRAME static void faulted(void)
{
	handle(SIGSEGV);
	leaf(nowhere);
	NO_TAIL_CALL();
}

FRAME static void in_vdso(void)
{
	handle(SIGSEGV);
	clock_getres(CLOCK_MONOTONIC, (struct timespec *)(nowhere + 4));
	NO_TAIL_CALL();
}

FRAME static void *worker(void *unused)
{
	keep();
	return unused;
}

FRAME static void threaded(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, worker, NULL) != 0 || pthread_join(thread, NULL) != 0)
		_Exit(SETUP_FAILED);
}

#ifdef __GLIBC__
FRAME static void routine(void)
{
	keep();
	NO_TAIL_CALL();
}

FRAME static void coroutine(void)
{
	static ucontext_t home;
	static ucontext_t away;

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = side_stack, .ss_size = sizeof(side_stack) };
	away.uc_link = &home;
	makecontext(&away, routine, 0);
	swapcontext(&home, &away);
}
#endif

/* Overwrites its callers' frames with addresses of code, of the stack itself and of nothing. */
FRAME static void smash(uintptr_t *end)
{
	uintptr_t *here = __builtin_frame_address(0);
	const uintptr_t junk[] = { (uintptr_t)realigned + 32, (uintptr_t)here, UINTPTR_MAX - 3,
				   (uintptr_t)large + 32, (uintptr_t)here };

	for (volatile uintptr_t *at = here; at < end; at++)
		*at = junk[(uintptr_t)at / sizeof(*at) % 5];
	keep();
	_Exit(0);
}

FRAME static void corrupt(void)
{
	uintptr_t room[512];

	smash(room + 512);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "plain", plain },         { "large", large },         { "realigned", realigned },
		{ "deep", deep },           { "signalled", signalled }, { "faulted", faulted },
		{ "in_vdso", in_vdso },     { "threaded", threaded },   { "corrupt", corrupt },
		{ "crowded", crowded },
#ifdef __GLIBC__
		{ "coroutine", coroutine },
#endif
	};

	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	fputs("usage: shapes SHAPE\n", stderr);
	return SETUP_FAILED;
}
