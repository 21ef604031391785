/* Machine code that V8 has compiled from a script: by its baseline compiler, Maglev or TurboFan. */
#ifndef MW_RUNTIMES_V8_CODE_H
#define MW_RUNTIMES_V8_CODE_H

#include "runtimes/v8/function.h"
#include "runtimes/v8/translation.h"

enum mw_v8_code_match {
	MW_V8_NOT_COMPILED, /* There is no such code at pc. V8 makes copies of its builtins. */
	MW_V8_UNCONFIRMED,  /* Nothing shows that it is the function's. */
	MW_V8_CONFIRMED,    /* The calls have been filled in. */
};

enum mw_v8_code_match mw_v8_code_calls(struct mw_v8_heap *heap, uint64_t pc, bool pc_is_return,
				       const struct mw_v8_function *function,
				       struct mw_v8_calls *calls);

#endif
