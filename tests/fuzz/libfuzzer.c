/* The entry for libFuzzer. MW_FUZZ_TARGET names the target. */
#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len_bytes);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len_bytes)
{
	static fuzz_target *target;

	if (!target)
		target = fuzz_find(getenv("MW_FUZZ_TARGET"));
	target((struct mw_bytes){ data, len_bytes });
	return 0;
}
