/* Allocates along call paths that the size of each block spells out. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "tally.h"

#define KINDS 4
#define MAX_STEPS 6
#define STACK_BYTES (64 << 10)
#define COROUTINES 3

/* In base KINDS after a leading 1, with the outermost step as the last digit. */
static void descend(size_t rest, size_t path);
static uint64_t state = 1;

static FRAME void step_0(size_t rest, size_t path)
{
	descend(rest, path);
}

/* The same frame as step_0, so only the return address tells them apart. */
static FRAME void step_1(size_t rest, size_t path)
{
	descend(rest, path);
}

/* Leaves old return addresses standing in a frame whose size varies. */
static FRAME void step_2(size_t rest, size_t path)
{
	use(alloca(16 * (1 + next_random(&state) % 8)));
	descend(rest, path);
}

/* On x86_64, a frame that takes an expression to unwind. */
static FRAME void step_3(size_t rest, size_t path)
{
	char wide[64] __attribute__((aligned(64)));

	use(wide);
	use(alloca(opaque(16)));
	descend(rest, path);
}

static FRAME void descend(size_t rest, size_t path)
{
	static void (*const steps[KINDS])(size_t, size_t) = { step_0, step_1, step_2, step_3 };

	if (rest > 1)
		steps[rest % KINDS](rest / KINDS, path);
	else
		free(use(malloc(path)));
}

static FRAME void wander(long count)
{
	for (long i = 0; i < count; i++) {
		size_t path = 1;

		for (uint32_t steps = next_random(&state) % (MAX_STEPS + 1); steps; steps--) {
			uint32_t dice = next_random(&state) % 64;

			path = path * KINDS + (dice ? dice % (KINDS - 1) : KINDS - 1);
		}
		descend(path, path);
	}
}

static ucontext_t scheduler, coroutines[COROUTINES];
static int running;

static FRAME void coroutine(void)
{
	for (;;) {
		wander(5);
		swapcontext(&coroutines[running], &scheduler);
	}
}

static void switch_stacks(long count)
{
	for (int i = 0; i < COROUTINES; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack =
			(stack_t){ .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };
		makecontext(&coroutines[i], coroutine, 0);
	}
	for (long i = 0; i < count / 5; i++) {
		running = (int)(i % COROUTINES);
		swapcontext(&scheduler, &coroutines[running]);
	}
}

static FRAME void handler(int signal)
{
	(void)signal;
	wander(1);
}

static FRAME void in_handlers(long count)
{
	static char room[STACK_BYTES];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	for (long i = 0; i < count; i++)
		REQUIRE(raise(SIGUSR1) == 0);
}

static FRAME void sink(long depth, long most)
{
	char filler[200];

	use(filler);
	free(use(malloc((size_t)depth)));
	if (depth < most)
		sink(depth + 1, most);
	free(use(malloc((size_t)depth)));
}

static void recurse(long most)
{
	sink(1, most);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = { { "wander", wander },
					       { "coroutines", switch_stacks },
					       { "handlers", in_handlers },
					       { "recurse", recurse },
					       { 0 } };

	return play_scene(scenes, argc, argv);
}
