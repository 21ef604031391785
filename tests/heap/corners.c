/* Unusual stacks, threads and signals under the agent. */
#include <pthread.h>
#include <seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "../launch/workload.h"

#define STACK_BYTES (256L << 10)

static char pool[1 << 16] __attribute__((aligned(64)));
static atomic_long calls, alarms;
static void *volatile kept;
static sigjmp_buf escape;

NAMED void *pool_get(size_t size_bytes)
{
	return pool + (size_t)(calls++ % 1024) * size_bytes;
}

NAMED static void descend(long depth) /* NOLINT(misc-no-recursion): it varies the stack. */
{
	volatile char frame[200];

	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		kept = pool_get(8);
	frame[1] = frame[0];
}

static void set_alarm(void (*handler)(int), long every_us)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, every_us }, { 0, every_us } }, NULL);
}

static void allocate_in_handler(int number)
{
	kept = pool_get(8);
	alarms += number == SIGALRM;
}

/* The signal stack lies inside the main one, above the code that it interrupts. */
static void inner_signal_stack(char **args)
{
	char stack[STACK_BYTES];

	(void)args;
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	set_alarm(allocate_in_handler, 20000);
	for (long i = 0; alarms < 40; i++)
		descend(i * 7 % 61);
	set_alarm(SIG_IGN, 0);
	say("calls", calls);
}

static void jump_out(int number)
{
	siglongjmp(escape, number);
}

NAMED static void after_the_jumps(void)
{
	for (int i = 0; i < 1000; i++)
		kept = pool_get(8);
}

/* Most of these handlers leave from inside the agent. */
static void jumps(char **args)
{
	(void)args;
	sigsetjmp(escape, 1);
	if (++alarms < 30) {
		set_alarm(jump_out, 20000);
		for (;;)
			descend(alarms);
	}
	set_alarm(SIG_IGN, 0);
	after_the_jumps();
}

NAMED static void *share_a_line(void *unused)
{
	kept = pool_get(8);
	return unused;
}

static void neighbours(char **args)
{
	pthread_t thread;

	(void)args;
	kept = pool_get(8);
	require(pthread_create(&thread, NULL, share_a_line, NULL) == 0, "pthread_create");
	pthread_join(thread, NULL);
}

static void *sandboxed(void *unused)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	require(!seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(memfd_create), 0) &&
			!seccomp_load(filter),
		"seccomp");
	say("pid", getpid());
	await_word();
	return unused;
}

/* Only the second thread has a filter. */
static void one_sandboxed(char **args)
{
	pthread_t thread;

	(void)args;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	require(pthread_create(&thread, NULL, sandboxed, NULL) == 0, "pthread_create");
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "inner-signal-stack", inner_signal_stack },
		{ "jumps", jumps },
		{ "neighbours", neighbours },
		{ "one-sandboxed", one_sandboxed },
		{ 0 },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}
