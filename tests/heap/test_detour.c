/*
 * A thread that makes injected syscalls goes on as it would have. If the tracer dies between them,
 * the thread puts itself right.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "inject/remote.h"
#include "target/maps.h"
#include "target/proc.h"
#include "util/alloc.h"

#define STEPS 4
#define PATIENCE_S 60

static struct {
	volatile uint64_t spins;
	volatile int released;
} * board;

static bool is_filtered, is_returning;

static void stop_at_munmap(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { MW_COUNT(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		_exit(2);
}

static bool reads_on(int fd)
{
	char byte = 0;

	board->spins++;
	return read(fd, &byte, 1) == 1 && byte == 'x';
}

/* Keeps many registers, and the flags, in use. */
static bool computes_on(int fd)
{
	uint64_t a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0, i = 0;

	(void)fd;
	while (!board->released) {
		a += 1, b += 2, c += 3, d += 4, e += 5, f += 6, g += 7, h += 8, i += 9;
		__asm__ volatile(""
				 : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g),
				   "+r"(h), "+r"(i));
		board->spins++;
	}
	return a == board->spins && b + c + d + e + f + g + h + i == 44 * a;
}

/* Keeps registers in use across syscalls. */
static bool calls_on(int fd)
{
	const long parent = getppid();
	uint64_t a = 0, b = 0, c = 0, d = 0, e = 0;

	(void)fd;
	while (!board->released && syscall(SYS_getppid, 1, 2, 3, 4, 5, 6) == parent) {
		a += 1, b += 2, c += 3, d += 4, e += 5;
		__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
		board->spins++;
	}
	return board->released && a == board->spins && b + c + d + e == 14 * a;
}

static void be_target(bool (*work)(int), int fd)
{
	int lowest_free = dup(fd);
	sigset_t mask;

	close(lowest_free);
	alarm(PATIENCE_S);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (is_filtered)
		stop_at_munmap();

	bool worked = work(fd);

	sigprocmask(SIG_SETMASK, NULL, &mask);
	_exit(!(worked && sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2) &&
		fcntl(lowest_free, F_GETFD) < 0));
}

static void ignore(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink;
	(void)event;
}

static struct mw_image *image_of(pid_t pid)
{
	static struct mw_sink sink = { ignore };
	static struct mw_feed feed = { .sink = &sink };
	struct mw_maps maps;

	feed.stacks = mw_stacks_new();

	struct mw_image *image = mw_image_new(mw_modules_new(&feed, 1), pid);

	if (!mw_proc_maps(pid, &maps))
		_exit(1);
	for (size_t i = 0; i < maps.vmas.count; i++) {
		const struct mw_vma *vma = &maps.vmas.items[i];
		struct mw_code_range range = {
			.addr = vma->start,
			.len_bytes = vma->end - vma->start,
			.file_offset = vma->offset,
			.fd = -1,
			.path = vma->name,
			.device = vma->device,
			.inode = vma->inode,
		};

		if ((vma->flags & MW_F_EXEC) && vma->name[0])
			mw_image_map(image, pid, &range);
	}
	return image;
}

static bool seize(pid_t pid)
{
	return ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP) == 0 &&
	       ptrace(PTRACE_INTERRUPT, pid, 0, 0) == 0 && waitpid(pid, NULL, __WALL) == pid;
}

static bool run_to_exit(pid_t pid)
{
	for (int edges = 0; edges < 2; edges++)
		if (ptrace(PTRACE_SYSCALL, pid, 0, 0) != 0 || waitpid(pid, NULL, __WALL) != pid)
			return false;
	return true;
}

static bool is_in_seccomp_stop(pid_t pid)
{
	siginfo_t info = { 0 };

	ptrace(PTRACE_GETSIGINFO, pid, 0, &info);
	return info.si_code == (PTRACE_EVENT_SECCOMP << 8 | SIGTRAP);
}

static void be_tracer(pid_t pid, int steps)
{
	struct mw_idle_wait idle = { 0 };
	struct mw_target target = { .pid = pid, .tid = pid, .image = image_of(pid), .idle = &idle };
	struct mw_remote *remote = mw_remote_new(&target, &pid, 1);
	bool ok = seize(pid) && (!is_returning || run_to_exit(pid));

	target.is_returning = is_returning;
	if (is_filtered)
		mw_remote_rely_on_filter(remote);
	ok = ok && MW_REMOTE_CALL(remote, SYS_getpid, 0) == pid;
	if (steps > 1)
		ok = ok && mw_remote_open(remote, SYS_memfd_create,
					  (const uint64_t[6]){ (uintptr_t) "x" }) >= 0;
	if (steps > 2)
		ok = ok && MW_REMOTE_CALL(remote, SYS_getppid, 0) == getppid();
	if (steps > 3)
		ok = ok && mw_remote_rest(remote) && is_in_seccomp_stop(pid) == is_returning;
	_exit(!ok);
}

static void assert_succeeds(pid_t pid)
{
	int status = -1;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void survives(bool (*work)(int))
{
	for (int steps = 1; steps <= STEPS; steps++) {
		int ends[2];

		board->spins = 0;
		board->released = 0;
		assert_int_equal(pipe(ends), 0);

		pid_t target = fork();

		if (!target)
			be_target(work, ends[0]);
		while (!board->spins)
			usleep(100);

		pid_t tracer = fork();

		if (!tracer)
			be_tracer(target, steps);
		assert_succeeds(tracer);
		board->released = 1;
		assert_int_equal(write(ends[1], "x", 1), 1);
		assert_succeeds(target);
		close(ends[0]);
		close(ends[1]);
	}
}

static void in_a_syscall(void **state)
{
	(void)state;
	survives(reads_on);
}

static void in_its_own_code(void **state)
{
	(void)state;
	survives(computes_on);
}

static void under_the_filter(void **state)
{
	(void)state;
	is_filtered = true;
	survives(reads_on);
	survives(computes_on);
}

static void at_the_end_of_a_syscall(void **state)
{
	(void)state;
	is_filtered = is_returning = true;
	survives(calls_on);
}

enum blocking_call {
	READ,
	POLL,
	SLEEP,
	SUSPEND,
	FUTEX,
	TIMED_FUTEX,
	CALL_COUNT
};

static void note_signal(int signal)
{
	(void)signal;
	board->spins++;
}

static long block_in(enum blocking_call call, int fd)
{
	const struct timespec long_time = { 2L * PATIENCE_S, 0 };
	sigset_t none;
	char byte = 0;

	sigemptyset(&none);
	switch (call) {
	case READ:
		return read(fd, &byte, 1);
	case POLL:
		return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1);
	case SLEEP:
		return nanosleep(&long_time, NULL);
	case SUSPEND:
		return sigsuspend(&none);
	default:
		return syscall(SYS_futex, &board->released, FUTEX_WAIT, 0,
			       call == TIMED_FUTEX ? &long_time : NULL);
	}
}

static void await_sleep(pid_t pid)
{
	struct mw_status status;

	while (mw_proc_status(pid, &status) && status.state != 'S' && status.state != 'Z')
		usleep(100);
}

/* It is sent the signal, if any, while it is borrowed. */
static void borrow(pid_t pid, int signal)
{
	const struct mw_target target = { .pid = pid, .tid = pid, .image = image_of(pid) };
	struct mw_remote *remote = mw_remote_new(&target, &pid, 1);

	_exit(!(seize(pid) && MW_REMOTE_CALL(remote, SYS_getpid, 0) == pid && !kill(pid, signal) &&
		mw_remote_rest(remote) && !ptrace(PTRACE_DETACH, pid, 0, 0)));
}

static void have_borrowed(pid_t pid, int signal)
{
	const pid_t tracer = fork();

	if (!tracer)
		borrow(pid, signal);
	assert_succeeds(tracer);
}

/* The errno with which the call fails, or 0. */
static int outcome_of(enum blocking_call call, int flags, bool is_borrowed)
{
	int ends[2];
	int status = -1;

	board->spins = 0;
	board->released = 0;
	assert_int_equal(pipe(ends), 0);

	const pid_t target = fork();

	if (!target) {
		alarm(PATIENCE_S);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = note_signal, .sa_flags = flags },
			  NULL);
		_exit(block_in(call, ends[0]) < 0 ? errno : 0);
	}
	await_sleep(target);
	if (is_borrowed) {
		have_borrowed(target, 0);
		await_sleep(target);
		have_borrowed(target, SIGUSR1);
	} else {
		kill(target, SIGUSR1);
	}
	while (!board->spins)
		usleep(100);
	await_sleep(target);
	assert_int_equal(write(ends[1], "x", 1), 1);
	syscall(SYS_futex, &board->released, FUTEX_WAKE, 1);
	assert_int_equal(waitpid(target, &status, 0), target);
	assert_true(WIFEXITED(status));
	close(ends[0]);
	close(ends[1]);
	return WEXITSTATUS(status);
}

static void a_signal_ends_its_call_as_it_does_alone(void **state)
{
	(void)state;
	for (enum blocking_call call = 0; call < CALL_COUNT; call++) {
		assert_int_equal(outcome_of(call, 0, true), EINTR);
		assert_int_equal(outcome_of(call, SA_RESTART, true),
				 outcome_of(call, SA_RESTART, false));
	}
}

#ifdef __aarch64__
/* Under BTI, the instruction after an indirect branch must be a landing pad. No detour has one. */
static void borrow_after_a_branch(pid_t pid)
{
	const uint64_t btype = UINT64_C(1) << 10;
	const size_t pstate = 33;
	const struct mw_target target = { .pid = pid, .tid = pid, .image = image_of(pid) };
	struct mw_remote *remote = mw_remote_new(&target, &pid, 1);
	struct mw_regset regs;
	struct mw_maps maps;
	bool ok = seize(pid) && mw_proc_maps(pid, &maps);

	for (size_t i = 0; ok && i < maps.vmas.count; i++) {
		const struct mw_vma *vma = &maps.vmas.items[i];

		if ((vma->flags & MW_F_EXEC) && vma->name[0] == '/')
			ok = !MW_REMOTE_CALL(remote, SYS_mprotect, vma->start,
					     vma->end - vma->start,
					     PROT_READ | PROT_EXEC | PROT_BTI);
	}
	ok = ok && mw_remote_rest(remote) && mw_regset_read(pid, &regs);
	regs.word[pstate] |= btype;
	_exit(!(ok && mw_regset_write(pid, &regs) && MW_REMOTE_CALL(remote, SYS_getpid, 0) == pid &&
		mw_remote_rest(remote) && mw_regset_read(pid, &regs) && regs.word[pstate] & btype &&
		!kill(pid, SIGKILL)));
}

static void just_after_an_indirect_branch(void **state)
{
	(void)state;
	if (!(getauxval(AT_HWCAP2) & HWCAP2_BTI))
		skip();
	board->spins = 0;
	board->released = 0;

	const pid_t target = fork();

	if (!target)
		be_target(computes_on, 0);
	while (!board->spins)
		usleep(100);

	const pid_t tracer = fork();

	if (!tracer)
		borrow_after_a_branch(target);
	assert_succeeds(tracer);
	assert_int_equal(waitpid(target, NULL, 0), target);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_syscall),
		cmocka_unit_test(in_its_own_code),
		cmocka_unit_test(a_signal_ends_its_call_as_it_does_alone),
#ifdef __aarch64__
		cmocka_unit_test(just_after_an_indirect_branch),
#endif
		cmocka_unit_test(under_the_filter),
		cmocka_unit_test(at_the_end_of_a_syscall),
	};

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
