/* Real faults in a child whose terminal is a pipe. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/file.h"
#include "ui/restore.h"
#include "util/thread.h"

#define OWED "given back"
#define COPY_BYTES (256 << 20)
#define SMALL_STACK_BYTES (1 << 20)
#define HARD_ERROR 99

static int terminal[2];

static void take_terminal(void)
{
	mw_restore_install();
	mw_restore_arm(terminal[1], &(struct termios){ 0 }, OWED);
}

/* Checks the signal that ends the child, or 0 for none, and what the terminal was sent. */
static void expect_end(void (*body)(void), int number, const char *sent)
{
	char text[2 * sizeof(OWED)] = "";
	int status = 0;

	assert_int_equal(pipe(terminal), 0);

	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(SIGBUS, SIG_DFL);
		signal(SIGSEGV, SIG_DFL);
		body();
		_exit(0);
	}
	close(terminal[1]);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status & ~WCOREFLAG, number);
	assert_true(read(terminal[0], text, sizeof(text) - 1) >= 0);
	assert_string_equal(text, sent);
	close(terminal[0]);
}

/* A byte of a module whose file has since been emptied. */
static const volatile uint8_t *byte_of_lost_module(void)
{
	int copy = memfd_create("module", 0);
	Elf *elf = sendfile(copy, open("/proc/self/exe", O_RDONLY), NULL, COPY_BYTES) > 0
			   ? mw_elf_map(copy)
			   : NULL;

	if (!elf || ftruncate(copy, 0) != 0)
		_exit(HARD_ERROR);
	return mw_elf_bytes(elf).data + mw_elf_bytes(elf).len - 1;
}

static void read_past_a_file(void)
{
	const volatile char *page =
		mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	_exit(page == MAP_FAILED ? HARD_ERROR : *page);
}

static void bus_error_with_a_module_opened_first(void)
{
	byte_of_lost_module();
	take_terminal();
	read_past_a_file();
}

static void bus_error_with_a_module_opened_later(void)
{
	take_terminal();
	byte_of_lost_module();
	read_past_a_file();
}

static void test_a_bus_error_gives_the_terminal_back(void **state)
{
	(void)state;
	expect_end(bus_error_with_a_module_opened_first, SIGBUS, OWED);
	expect_end(bus_error_with_a_module_opened_later, SIGBUS, OWED);
}

static void read_a_lost_module(void)
{
	const volatile uint8_t *byte = byte_of_lost_module();

	take_terminal();
	_exit(*byte);
}

static void test_a_module_that_shrank_is_no_crash(void **state)
{
	(void)state;
	expect_end(read_a_lost_module, 0, "");
}

static volatile uint64_t levels_left = UINT64_MAX;

static void descend(void)
{
	if (levels_left--)
		descend();
	levels_left++;
}

static void *overflow(void *unused)
{
	mw_restore_cover_thread();
	descend();
	return unused;
}

static void overflow_a_threads_stack(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	take_terminal();
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
	if (pthread_create(&thread, &attributes, overflow, NULL) != 0)
		_exit(HARD_ERROR);
	pthread_join(thread, NULL);
}

static void test_a_stack_overflow_gives_the_terminal_back(void **state)
{
	(void)state;
	expect_end(overflow_a_threads_stack, SIGSEGV, OWED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_bus_error_gives_the_terminal_back),
		cmocka_unit_test(test_a_module_that_shrank_is_no_crash),
		cmocka_unit_test(test_a_stack_overflow_gives_the_terminal_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
