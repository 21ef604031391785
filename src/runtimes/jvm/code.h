/* HotSpot's code cache: what runs at an address, and what its frame looks like. */
#ifndef MW_RUNTIMES_JVM_CODE_H
#define MW_RUNTIMES_JVM_CODE_H

#include "runtimes/jvm/methods.h"

#define MW_JVM_MAX_HEAPS 8

enum mw_jvm_frame_kind {
	MW_JVM_INTERPRETED,
	MW_JVM_SIZED,       /* It takes frame_bytes, the return address included. */
	MW_JVM_DEOPTIMISED, /* Its true pc is on the stack, at original_pc_offset. */
	MW_JVM_DEOPTIMISER, /* Sized. Interpreted frames beyond it are not filled in yet. */
	MW_JVM_CHAINED,     /* A stub that keeps a frame pointer. */
	MW_JVM_ENTRY,       /* The first instruction: there is no frame yet. */
	MW_JVM_PROLOGUE,    /* It is not complete yet. */
	/* Sized, at a call that has no record: registers may have been pushed below the frame. */
	MW_JVM_LEAF_CALL,
	MW_JVM_OPAQUE, /* Its caller cannot be found. */
};

struct mw_jvm_pc {
	struct mw_jvm_identity identity;
	enum mw_jvm_frame_kind kind;
	uint32_t frame_bytes, original_pc_offset;
	size_t frame_count;
	mw_frame_id frames[]; /* For the interpreter, one that names no method. */
};

struct mw_jvm_code_heap {
	uint64_t low, high, segment_map;
	unsigned segment_shift;
};

/* All zeros is an empty one. */
struct mw_jvm_code {
	struct mw_jvm_code_heap heaps[MW_JVM_MAX_HEAPS];
	size_t heap_count;
	struct mw_map pcs[2]; /* By address: other instructions, and return addresses. */
};

void mw_jvm_code_release(struct mw_jvm_code *code);

/* Finds the code cache, if that is still to do. False until the JVM is ready to run Java. */
bool mw_jvm_code_open(struct mw_jvm_code *code, struct mw_jvm_reader reader);
bool mw_jvm_code_holds(const struct mw_jvm_code *code, uint64_t pc);

/* NULL if no code is there. The result is valid until the next call. */
const struct mw_jvm_pc *mw_jvm_code_at(struct mw_jvm_code *code, struct mw_jvm_methods *methods,
				       struct mw_jvm_reader reader, uint64_t pc, bool pc_is_return);

#endif
