/* Both calling conventions, on every host; and the tree of arenas. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "arch/calls.h"
#include "heap/custom/arenas.h"
#include "util/alloc.h"

#define STACK 1000 /* Added to an offset, to tell it from a register. */
#define ARENAS 20

enum {
	RDX = 1,
	RCX = 2,
	RSI = 4,
	RDI = 5,
	R9 = 9
};

static struct mw_shape shape_of(char letter)
{
	switch (letter) {
	case 'd': /* double */
		return (struct mw_shape){ 8, 8, .floats = 1, .float_bytes = 8 };
	case 'l': /* long double */
		return (struct mw_shape){ 16, 16, 0, 1, 16, .has_long_double = true };
	case 'm': /* struct { double; long; } */
		return (struct mw_shape){ 16, 8, .integer_words = 2, .floats = 1 };
	case 'h': /* struct { double[3]; } */
		return (struct mw_shape){ 24, 8, .floats = 3, .float_bytes = 8 };
	case 'p': /* struct { long[2]; } */
		return (struct mw_shape){ 16, 8, .integer_words = 3 };
	case 'q': /* __int128 */
		return (struct mw_shape){ 16, 16, .integer_words = 3 };
	case 'b': /* struct { long[5]; } */
		return (struct mw_shape){ 40, 8, .integer_words = 3 };
	case 'c': /* A class of one word, with a destructor. */
		return (struct mw_shape){ 8, 8, .integer_words = 1, .by_reference = true };
	default:
		return mw_shape_of_pointer;
	}
}

/* The location of an integer that follows; the first letter is the result. */
static unsigned location_after(uint16_t machine, const char *letters)
{
	struct mw_shape shape = shape_of(*letters);
	struct mw_call_layout call = mw_call_begin(mw_abi_of(machine), &shape);

	while (*++letters) {
		shape = shape_of(*letters);
		mw_call_next(&call, &shape);
	}

	struct mw_arg_location location = mw_call_next(&call, &mw_shape_of_pointer);

	return location.number + (location.on_stack ? STACK : 0);
}

static void test_locations(void **state)
{
	static const struct {
		const char *letters;
		unsigned x86_64, aarch64;
	} cases[] = {
		{ "i", RDI, 0 },
		{ "b", RSI, 0 },
		{ "c", RSI, 0 },
		{ "pddl", RDI, 0 },
		{ "im", RSI, 2 },
		{ "ih", RDI, 0 },
		{ "ibc", RSI, 2 },
		{ "ip", RDX, 2 },
		{ "iiq", RCX, 4 },
		{ "iiiiiip", R9, 7 },
		{ "iiiiiiiip", STACK + 32, STACK + 16 },
		{ "iiiiiiiiidddddddddl", STACK + 56, STACK + 32 },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		assert_int_equal(location_after(EM_X86_64, cases[i].letters), cases[i].x86_64);
		assert_int_equal(location_after(EM_AARCH64, cases[i].letters), cases[i].aarch64);
	}
}

static uint32_t arenas_under(const uint64_t *parents, uint64_t root)
{
	uint32_t set = 0;

	for (uint64_t arena = 1; arena <= ARENAS; arena++)
		for (uint64_t above = arena; above; above = parents[above])
			set |= (uint32_t)(above == root) << arena;
	return set;
}

static void test_arenas_agree_with_a_table_of_parents(void **state)
{
	uint64_t parents[ARENAS + 1] = { 0 };
	struct mw_arenas arenas = { 0 };
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		uint64_t made = 1 + (unsigned)rand_r(&seed) % ARENAS;
		uint64_t parent = (unsigned)rand_r(&seed) % (ARENAS + 1);
		uint64_t root = 1 + (unsigned)rand_r(&seed) % ARENAS;
		uint32_t walked = 0;

		mw_arenas_link(&arenas, made, parent);
		parents[made] = parent;
		for (size_t arena = 1; arena <= ARENAS; arena++)
			parents[arena] = parents[arena] == made ? 0 : parents[arena];
		for (uint64_t arena = root; arena; arena = mw_arenas_next(&arenas, root, arena)) {
			assert_false(walked >> arena & 1);
			walked |= 1U << arena;
		}
		assert_int_equal(walked, arenas_under(parents, root));
	}
	mw_arenas_clear(&arenas);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_locations),
		cmocka_unit_test(test_arenas_agree_with_a_table_of_parents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
