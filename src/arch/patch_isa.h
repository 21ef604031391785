/* What patch.c needs to know of an instruction set. */
#ifndef MW_ARCH_PATCH_ISA_H
#define MW_ARCH_PATCH_ISA_H

#include "arch/emit.h"
#include "arch/patch.h"

struct mw_insn {
	uint8_t len_bytes;
	bool is_direct;  /* It branches or calls to `distance` from its own start. */
	bool is_call;    /* It leaves a return address. */
	bool is_switch;  /* It jumps to a computed address, which may be in the same function. */
	bool ends;       /* The next instruction is not reached from it. */
	bool is_padding; /* Assemblers and linkers fill gaps with it. */
	bool is_pinned;  /* It only works where it is. */
	int64_t distance;
};

/* One displaced instruction. */
struct mw_displaced_insn {
	const struct mw_patch *patch;
	const uint8_t *bytes;
	struct mw_insn insn;
	uint64_t addr;   /* Where it was. */
	uint64_t target; /* Where it must now go, if it is direct. */
};

/* The landing pad that an indirect call must find at an entry. */
struct mw_pad {
	uint8_t kept_bytes;     /* It does nothing else, and stays. */
	uint8_t replaced_bytes; /* It does more, so it is displaced and a plain one is written. */
	const uint8_t *plain;
};

struct mw_patch_isa {
	uint64_t reach_bytes;
	uint8_t jump_bytes;
	bool (*decode)(const uint8_t *bytes, size_t len_bytes, struct mw_insn *insn);
	struct mw_pad (*pad)(const uint8_t *bytes, size_t len_bytes);
	/* A jump that stands for a call's own. It fails if it does not reach. */
	bool (*jump)(struct mw_emitter *out, uint64_t to);
	/* A jump into the middle of the patched function, which keeps all its live registers. */
	bool (*resume)(struct mw_emitter *out, const struct mw_patch *patch, uint64_t to);
	bool (*move)(struct mw_emitter *out, const struct mw_displaced_insn *displaced);
	void (*sweep)(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context);
	bool (*may_hop)(const struct mw_patch_code *code, int64_t from, int64_t to); /* Or NULL. */
};

extern const struct mw_patch_isa mw_patch_x86_64, mw_patch_aarch64;

#endif
