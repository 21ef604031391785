/* What a compiled method, an nmethod, records about the calls that its code makes. */
#ifndef MW_RUNTIMES_JVM_SCOPES_H
#define MW_RUNTIMES_JVM_SCOPES_H

#include "runtimes/jvm/methods.h"

uint64_t mw_jvm_code_begin(struct mw_jvm_reader *reader, uint64_t blob);

/* Whether a frame that returns to pc waits to be deoptimised. */
bool mw_jvm_is_deopt_handler(struct mw_jvm_reader *reader, uint64_t nmethod, uint64_t pc);

/*
 * The calls that are under way at a return address, inlined ones first: up to MW_MAX_INLINED.
 * Returns their count, which is 0 if there is no record or if it makes no sense.
 */
size_t mw_jvm_scopes_at(struct mw_jvm_methods *methods, struct mw_jvm_reader reader,
			uint64_t nmethod, uint64_t pc, mw_frame_id *frames);

#endif
