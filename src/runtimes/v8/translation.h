/* How V8 would rebuild the interpreter's frames at one point of optimized code. */
#ifndef MW_RUNTIMES_V8_TRANSLATION_H
#define MW_RUNTIMES_V8_TRANSLATION_H

#include "core/names.h"
#include "runtimes/v8/objects.h"

/* The calls that a native frame stands for, outermost first. */
struct mw_v8_calls {
	struct mw_v8_call {
		uint64_t shared; /* A SharedFunctionInfo. */
		int32_t bytecode_offset;
	} items[MW_MAX_INLINED];
	size_t count;
};

/* Those of one entry of a Code object's deoptimization data. */
bool mw_v8_translate(struct mw_v8_heap *heap, uint64_t deopt_data, uint32_t entry,
		     struct mw_v8_calls *calls);

#endif
