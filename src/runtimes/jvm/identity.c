#include "runtimes/jvm/identity.h"

#include <assert.h>

#include "util/clock.h"

/* Reuse takes a garbage collection and then a compilation or a class's loading: far longer. */
#define TRUSTED_NS (100 * MW_US)
/* A sample is older than this anyway, so a fresh look would prove no more. */
#define LATE_TRUSTED_NS (5 * MW_MS)

uint64_t mw_jvm_identity_add(struct mw_jvm_identity *identity, struct mw_jvm_reader *reader,
			     uint64_t addr)
{
	const size_t index = identity->count++;

	assert(index < MW_JVM_IDENTITY_WORDS);
	if (!index)
		identity->checked_ns = mw_now_ns();
	identity->words[index].addr = addr & -MW_JVM_WORD;
	identity->words[index].value = mw_jvm_word(reader, addr & -MW_JVM_WORD);
	return identity->words[index].value;
}

bool mw_jvm_identity_holds(struct mw_jvm_identity *identity, const struct mw_jvm_reader *reader)
{
	const uint64_t now_ns = mw_now_ns();

	if (now_ns - identity->checked_ns < (reader->is_late ? LATE_TRUSTED_NS : TRUSTED_NS))
		return true;
	for (size_t i = 0; i < identity->count; i++) {
		uint64_t value = 0;

		/* The last samples of a process are read when it has ended. */
		if (!mw_memory_read(reader->memory, identity->words[i].addr, &value, sizeof(value)))
			return reader->is_late;
		if (value != identity->words[i].value)
			return false;
	}
	identity->checked_ns = now_ns;
	return true;
}

void mw_jvm_identity_guard(const struct mw_jvm_identity *identity, struct mw_trail *trail)
{
	for (size_t i = 0; trail && i < identity->count; i++)
		mw_trail_add_guard(trail, identity->words[i].addr, identity->words[i].value);
}
