/*
 * Diverting a function's entry: pure functions over bytes, for every processor on every host.
 *
 *   mw_patch_plan      once per function of a file; the plan holds no address
 *   mw_patch_relocate  the trampoline, which behaves as the unpatched function does
 *   mw_patch_jump      the bytes that send the function's callers elsewhere
 *   mw_patch_move_pc   for each thread, and each signal frame, at the time of writing them
 *
 * The jump arrives with every register, the flags and the stack as the caller left them, and with
 * the return address unsigned. A landing pad (endbr64, bti) stays first; the destination needs
 * none. A displaced call returns straight into the function, so no unwinder meets a trampoline;
 * the price is that a shadow stack would object (see `has_call`).
 */
#ifndef MW_ARCH_PATCH_H
#define MW_ARCH_PATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MW_PATCH_MAX_JUMP 20      /* Bytes written at an entry. */
#define MW_PATCH_MAX_DISPLACED 64 /* Bytes that run from the trampoline instead. */
#define MW_PATCH_MAX_STEPS 24     /* The same, in instructions. */
#define MW_PATCH_MAX_TRAMPOLINE 1024

enum mw_patch_verdict {
	MW_PATCH_OK,
	MW_PATCH_TOO_SHORT,
	MW_PATCH_BRANCHED_INTO,
	MW_PATCH_UNDECODABLE,
	MW_PATCH_IMMOVABLE,
	MW_PATCH_GO,
	MW_PATCH_UNKNOWN_MACHINE,
	MW_PATCH_NO_CODE,
	MW_PATCH_INDIRECT,
};

/* Completes "cannot patch f: ". */
const char *mw_patch_reason(enum mw_patch_verdict verdict);

/* How far the jump goes in either direction, less a margin: about 2 GiB, or 128 MiB. */
uint64_t mw_patch_reach(uint16_t machine);

/* A function, as its file has it. */
struct mw_patch_code {
	uint16_t machine; /* EM_X86_64 or EM_AARCH64. */
	const uint8_t *bytes;
	size_t len_bytes;
	size_t room_bytes; /* Up to the next symbol; what is padding of it may be overwritten. */
	bool is_go; /* Its runtime moves and walks the stack, and would not know the agent. */
};

struct mw_patch {
	uint16_t machine;
	uint8_t offset;          /* From the entry to the first byte that is overwritten. */
	uint8_t jump_bytes;      /* How many are. */
	uint8_t displaced_bytes; /* From `offset` on; may take in a whole loop. */
	bool has_call;           /* Not for a process that runs with a shadow stack. */
	uint8_t step_count, step_bytes[MW_PATCH_MAX_STEPS];
	/*
	 * From `offset` on. Compare it with the target's memory first. Write it back to undo, after
	 * moving any thread that is within the jump, past its landing pad, back to `offset`.
	 */
	uint8_t original[MW_PATCH_MAX_DISPLACED];
};

enum mw_patch_verdict mw_patch_plan(const struct mw_patch_code *code, struct mw_patch *patch);

struct mw_trampoline {
	uint64_t addr;
	size_t len_bytes;                         /* Mostly under 32. */
	uint16_t step_offset[MW_PATCH_MAX_STEPS]; /* Where each displaced instruction begins. */
	uint8_t bytes[MW_PATCH_MAX_TRAMPOLINE];
};

/*
 * Builds the trampoline for address addr (a multiple of 4) of a function loaded at entry. Any
 * distance will do, though near is faster; fails only for a few odd instructions when it is far.
 */
bool mw_patch_relocate(const struct mw_patch *patch, uint64_t entry, uint64_t addr,
		       struct mw_trampoline *trampoline);

/* The patch->jump_bytes bytes to write at entry + patch->offset. Fails if out of reach. */
bool mw_patch_jump(const struct mw_patch *patch, uint64_t entry, uint64_t destination,
		   uint8_t bytes[MW_PATCH_MAX_JUMP]);

/* Where a thread that is at pc must go on once the jump is written; mostly pc itself. */
uint64_t mw_patch_move_pc(const struct mw_patch *patch, uint64_t entry,
			  const struct mw_trampoline *trampoline, uint64_t pc);

/* Offsets count from code->bytes; a target may lie outside. */
typedef void mw_branch_visitor(void *context, int64_t source, int64_t target, bool is_call);

/* Every direct branch of a function. Returns false if it stopped at bytes it cannot decode. */
bool mw_patch_branches(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context);

/*
 * For a whole section, quickly: all that may be a branch over more than MW_PATCH_SHORT_BRANCH
 * bytes. Where instructions vary in length, some of what it finds is not one.
 */
#define MW_PATCH_SHORT_BRANCH 128
void mw_patch_sweep(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context);

/* Whether one of the shorter branches, which a sweep leaves out, may go into [from, to). Quick. */
bool mw_patch_may_hop(const struct mw_patch_code *code, int64_t from, int64_t to);

#endif
