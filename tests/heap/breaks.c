/* Moves its break in several situations, one on each run, and says how often it has waited. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tally.h"

#define STEP_BYTES (64 << 10)

static FRAME void grow(long count)
{
	for (long i = 0; i < count; i++)
		if ((intptr_t)use(sbrk(STEP_BYTES)) == -1)
			exit(1);
}

static void say_waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	dprintf(STDOUT_FILENO, "waits %ld\n", usage.ru_nvcsw);
}

static void steadily(long count)
{
	grow(count);
	say_waits();
}

/* For long enough that the tracer's timer finds it growing. */
static void slowly(long count)
{
	for (long i = 0; i < count; i++) {
		memset(sbrk(STEP_BYTES), 1, STEP_BYTES);
		usleep(100);
	}
}

static void up_and_down(long count)
{
	for (long i = 0; i < count; i++) {
		grow(i % 7);
		use(sbrk(100));
		use(sbrk(i % 7 / 2 * -STEP_BYTES));
		if (i % 50 == 0)
			syscall(SYS_brk, (char *)sbrk(0) + STEP_BYTES, 0);
	}
}

static void to_the_limit(long count)
{
	const struct rlimit limit = { (rlim_t)count * STEP_BYTES, (rlim_t)count * STEP_BYTES };

	setrlimit(RLIMIT_DATA, &limit);
	while ((intptr_t)use(sbrk(STEP_BYTES)) != -1)
		errno = 0;
	exit(errno != ENOMEM);
}

static void *grow_in_thread(void *count)
{
	grow(*(long *)count);
	return NULL;
}

static void in_company(long count)
{
	pthread_t thread;

	grow(count);
	if (fork() == 0) {
		grow(count);
		_exit(0);
	}
	wait(NULL);
	grow(count);
	if (pthread_create(&thread, NULL, grow_in_thread, &count) || pthread_join(thread, NULL))
		exit(1);
	grow(count);
}

static void map_a_page(int signal)
{
	(void)signal;
	munmap(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

/* The handler mostly comes just as brk returns. */
static void interrupted(long count)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = map_a_page }, NULL);
	for (long i = 0; i < count; i++) {
		ualarm((useconds_t)(1 + i % 20), 0);
		grow(10);
		ualarm(0, 0);
	}
}

/* As a program's own code does it, with the other arguments' registers left as they are. */
static inline void set_break(const char *addr)
{
#ifdef __aarch64__
	register const char *x0 __asm__("x0") = addr;
	register long x8 __asm__("x8") = SYS_brk;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8) : "memory");
#else
	long number = SYS_brk;

	__asm__ volatile("syscall" : "+a"(number) : "D"(addr) : "rcx", "r11", "memory");
#endif
}

static void also_by_itself(long count)
{
	for (long i = 0; i < count; i++) {
		const char *end = (char *)sbrk(STEP_BYTES) + STEP_BYTES;

		set_break(end + STEP_BYTES);
		set_break(end);
	}
}

static void until_killed(long count)
{
	grow(count);
	raise(SIGKILL);
}

static void until_an_exec(long count)
{
	grow(count);
	execl("/proc/self/exe", "breaks", "steadily", "10", (char *)NULL);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "steadily", steadily },
		{ "slowly", slowly },
		{ "up-and-down", up_and_down },
		{ "to-the-limit", to_the_limit },
		{ "in-company", in_company },
		{ "until-killed", until_killed },
		{ "until-an-exec", until_an_exec },
		{ "interrupted", interrupted },
		{ "also-by-itself", also_by_itself },
		{ 0 },
	};

	return play_scene(scenes, argc, argv);
}
