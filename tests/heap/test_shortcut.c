/* A shortcut, run on this processor, decides as the agent's own code would. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/shared.h"
#include "arch/cpu.h"
#include "arch/inject.h"
#include "inject/shortcut.h"
#include "util/alloc.h"
#include "util/map.h"

#define ROUNDS 100000
#define MISS_BYTES MW_DIVERT_MAX_BYTES
#define MISSED UINT64_MAX

struct rig {
	uint8_t code[MISS_BYTES + MW_SHORTCUT_MAX_BYTES + sizeof(uint64_t)];
	_Alignas(4096) struct mw_control control;
	size_t entry_offset;
	struct mw_shared_memory shared;
};

static struct mw_shortcut shortcut_in(struct rig *rig, enum mw_shortcut_kind kind)
{
	return (struct mw_shortcut){ kind, (uintptr_t)rig->code + MISS_BYTES, (uintptr_t)rig->code,
				     (uintptr_t)&rig->control };
}

/* A miss returns MISSED, and a call that runs on returns its argument. */
static struct rig *new_rig(enum mw_shortcut_kind kind)
{
	static const uint8_t miss[] = { 0x48, 0x83, 0xc8, 0xff, 0xc3 };
	static const uint8_t function[] = { 0x48, 0x89, 0xf8, 0xc3 };
	struct rig *rig = mmap(NULL, sizeof(*rig), PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct mw_shortcut shortcut = shortcut_in(rig, kind);
	const struct mw_shortcut_code code = mw_shortcut_write(&shortcut, rig->code + MISS_BYTES);

	assert_int_not_equal(code.len_bytes, 0);
	rig->entry_offset = code.entry_offset;
	memcpy(rig->code, miss, sizeof(miss));
	memcpy(rig->code + MISS_BYTES + code.len_bytes, function, sizeof(function));
	assert_int_equal(mprotect(rig, offsetof(struct rig, control), PROT_READ | PROT_EXEC), 0);
	return rig;
}

static bool runs_on(const struct rig *rig, uint64_t argument)
{
	const void *addr = rig->code + MISS_BYTES + rig->entry_offset;
	uint64_t (*function)(uint64_t) = NULL;

	memcpy(&function, &addr, sizeof(function));

	const uint64_t result = function(argument);

	assert_true(result == argument || result == MISSED);
	return result != MISSED;
}

static void malloc_counts_down_until_a_sample_is_due(void **state)
{
	(void)state;
	struct rig *rig = new_rig(MW_SHORTCUT_SAMPLED_MALLOC);
	const uint64_t key = mw_cpu_thread_pointer();
	struct mw_agent_thread *thread = mw_thread_entry(&rig->shared, key, 0);

	for (uint64_t round = 0; round < ROUNDS; round++) {
		const uint64_t dice = mw_hash(round);
		const uint64_t size = dice >> 20 & 15;
		const uint64_t until = dice >> 24 & 15;

		rig->control.shared = dice & 7 ? &rig->shared : NULL;
		rig->control.favoured_key = dice >> 3 & 7 ? MW_THREAD_GONE : 0;
		thread->key = dice >> 6 & 7 ? key : key ^ UINT64_C(1) << (dice >> 58);
		thread->guard = dice >> 9 & 7 ? 0 : UINT64_C(1) << (dice >> 58);
		thread->until_sample[MW_STREAM_HEAP] = (int64_t)until;

		const bool skips = rig->control.shared && rig->control.favoured_key &&
				   thread->key == key && !thread->guard && size < until;

		assert_false(runs_on(rig, MISSED - 1 - size));
		assert_int_equal(runs_on(rig, size), skips);
		assert_int_equal(thread->until_sample[MW_STREAM_HEAP],
				 skips ? until - size : until);
	}
	munmap(rig, sizeof(*rig));
}

static void the_favoured_thread_has_a_count_of_its_own(void **state)
{
	(void)state;
	struct rig *rig = new_rig(MW_SHORTCUT_SAMPLED_MALLOC);

	for (uint64_t round = 0; round < ROUNDS; round++) {
		const uint64_t dice = mw_hash(round);
		const uint64_t size = dice >> 20 & 15;
		const uint64_t until = dice >> 24 & 15;
		const uint64_t difference = dice & 7 ? 0 : UINT64_C(1) << (dice >> 58);
		const bool skips = !difference && size < until;

		rig->control.favoured_key = mw_cpu_thread_pointer() ^ difference;
		rig->control.favoured_until_sample = until;
		assert_false(runs_on(rig, MISSED - 1 - size));
		assert_int_equal(runs_on(rig, size), skips);
		assert_int_equal(rig->control.favoured_until_sample, skips ? until - size : until);
	}
	munmap(rig, sizeof(*rig));
}

static void free_looks_at_the_mark_of_its_block(void **state)
{
	(void)state;
	struct rig *rig = new_rig(MW_SHORTCUT_SAMPLED_FREE);

	assert_false(runs_on(rig, 16));
	rig->control.shared = &rig->shared;
	for (uint64_t round = 0; round < ROUNDS; round++) {
		const uint64_t addr = mw_hash(round) >> (1 + round % 48);

		assert_true(runs_on(rig, addr));
		mw_mark_add(rig->shared.marks, addr, 1);
		assert_false(runs_on(rig, addr));
		mw_mark_add(rig->shared.marks, addr, -1);
	}
	munmap(rig, sizeof(*rig));
}

static void there_is_none_far_from_the_agent(void **state)
{
	(void)state;
	struct rig *rig = new_rig(MW_SHORTCUT_SAMPLED_FREE);
	struct mw_shortcut shortcut = shortcut_in(rig, MW_SHORTCUT_SAMPLED_FREE);
	uint8_t bytes[MW_SHORTCUT_MAX_BYTES];

	shortcut.control_addr += UINT64_C(1) << 31;
	assert_int_equal(mw_shortcut_write(&shortcut, bytes).len_bytes, 0);
	munmap(rig, sizeof(*rig));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(malloc_counts_down_until_a_sample_is_due),
		cmocka_unit_test(the_favoured_thread_has_a_count_of_its_own),
		cmocka_unit_test(free_looks_at_the_mark_of_its_block),
		cmocka_unit_test(there_is_none_far_from_the_agent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
