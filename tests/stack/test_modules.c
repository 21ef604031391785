#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "rig.h"
#include "symbols/file.h"
#include "util/map.h"
#include "util/scoped.h"

#define BASE UINT64_C(0x10000000)

static struct sigaction bus_action;

static uint64_t random_below(struct rig *rig, uint64_t limit)
{
	return mw_hash(++rig->seed) % limit;
}

static unsigned repeats(unsigned count)
{
	return getenv("MW_EMULATED") ? count / 20 : count;
}

static Elf *open_plugin(void)
{
	const char *build = getenv("MW_BUILD");
	MW_FREED char *path = mw_format("%s/tests/stack/plugin-a.so", build ? build : ".");
	Elf *elf = mw_elf_open(path);

	assert_non_null(elf);
	return elf;
}

static int copy_of(Elf *elf)
{
	struct mw_bytes bytes = mw_elf_bytes(elf);
	int fd = memfd_create("copy", 0);

	assert_int_equal(write(fd, bytes.data, bytes.len), bytes.len);
	return fd;
}

static void note_leak(void *context, const struct mw_elf_symbol *function)
{
	if (!strcmp(function->name, "leak_a"))
		*(uint64_t *)context = function->addr;
}

/* Returns the address of the plugin's function, or of its start if that cannot be found. */
static uint64_t map_file(struct rig *rig, int fd, const char *path)
{
	const struct mw_code_range range = {
		.addr = BASE, .len_bytes = 1 << 20, .fd = fd, .path = path
	};
	uint64_t leak = 0;

	mw_image_map(rig->image, getpid(), &range);

	const struct mw_code *code = mw_image_code_at(rig->image, BASE);

	if (code->module)
		mw_module_functions(code->module, note_leak, &leak);
	return BASE + leak % range.len_bytes;
}

static void test_ranges_split_and_fork(void **state)
{
	struct rig *rig = *state;
	const struct mw_code_range range = { .addr = 100, .len_bytes = 100, .fd = -1 };

	mw_image_map(rig->image, getpid(), &range);
	assert_false(mw_image_unmap(rig->image, 200, 50));
	assert_true(mw_image_unmap(rig->image, 140, 20));

	struct mw_image *child = mw_image_fork(rig->image, 1);

	assert_true(mw_image_unmap(rig->image, 0, UINT64_MAX));
	assert_int_equal(mw_image_code_count(rig->image), 0);
	assert_int_equal(mw_image_code_count(child), 2);
	assert_int_equal(mw_image_code_at(child, 139)->len_bytes, 40);
	assert_null(mw_image_code_at(child, 140));
	assert_int_equal(mw_image_code_at(child, 199)->addr, 160);
	mw_image_free(child);
}

static void test_thousands_of_modules_hold_no_descriptor(void **state)
{
	Elf *plugin = open_plugin();
	MW_CLOSED int fd = copy_of(plugin);
	uint64_t leak = 0;

	for (int i = 0; i < (int)repeats(3000); i++) {
		MW_FREED char *path = mw_format("/plugin-%d.so", i);

		leak = map_file(*state, fd, path);
	}

	MW_CLOSED int next = dup(fd);

	assert_int_equal(next, fd + 1);
	assert_string_equal(rig_name(*state, leak, false), "leak_a");
	mw_elf_close(plugin);
}

static void test_no_descriptor_left_gives_module_and_offset(void **state)
{
	struct rig *rig = *state;
	Elf *plugin = open_plugin();
	MW_CLOSED int fd = copy_of(plugin);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	map_file(rig, fd, "/plugin.so");
	setrlimit(RLIMIT_NOFILE, &limit);

	const struct mw_frame *frame = rig_frame(rig, BASE + 64);

	assert_string_equal(mw_stacks_string(rig->feed.stacks, frame->module), "/plugin.so");
	assert_int_equal(frame->offset, 64);
	assert_null(rig_name(rig, BASE + 65, false));
	assert_int_equal(rig->warnings, 1);
	mw_elf_close(plugin);
}

static void test_pipe_in_the_place_of_a_file(void **state)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_null(rig_name(*state, map_file(*state, ends[0], "/plugin.so"), false));
	close(ends[0]);
	close(ends[1]);
}

static void damage(struct rig *rig, int fd, uint64_t len_bytes)
{
	for (uint64_t left = 1 + random_below(rig, 20); left; left--) {
		uint8_t byte = (uint8_t)random_below(rig, 256);
		uint64_t at = random_below(rig, len_bytes);
		uint8_t was = 0;

		/* Most of the file is padding. */
		while (pread(fd, &was, 1, (off_t)at) == 1 && !was)
			at = random_below(rig, len_bytes);
		assert_int_equal(pwrite(fd, &byte, 1, (off_t)at), 1);
	}
}

static void test_damaged_files_are_survived(void **state)
{
	struct rig *rig = *state;
	Elf *plugin = open_plugin();
	uint64_t len_bytes = mw_elf_bytes(plugin).len;
	const char *asked = getenv("MW_ROUNDS");
	unsigned long rounds = asked ? strtoul(asked, NULL, 10) : repeats(400);
	unsigned named = 0;

	/* cmocka has put its own in place for the test. */
	sigaction(SIGBUS, &bus_action, NULL);
	for (unsigned long round = 0; round < rounds; round++) {
		MW_CLOSED int fd = copy_of(plugin);

		damage(rig, fd, len_bytes);

		uint64_t leak = map_file(rig, fd, "/plugin.so");

		if (round % 4 == 1)
			assert_int_equal(ftruncate(fd, (off_t)random_below(rig, len_bytes)), 0);
		for (uint64_t pc = leak; pc < leak + 96; pc += 12)
			named += rig_name(rig, pc, false) != NULL;
		if (round % 4 == 2)
			damage(rig, fd, len_bytes);
		rig_name(rig, leak + 1, false);
	}
	assert_in_range(named, rounds, rounds * 8 - 1);
	mw_elf_close(plugin);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_ranges_split_and_fork),
		RIG_TEST(test_thousands_of_modules_hold_no_descriptor),
		RIG_TEST(test_no_descriptor_left_gives_module_and_offset),
		RIG_TEST(test_pipe_in_the_place_of_a_file),
		RIG_TEST(test_damaged_files_are_survived),
	};

	mw_elf_close(mw_elf_open("/proc/self/exe"));
	sigaction(SIGBUS, NULL, &bus_action);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
