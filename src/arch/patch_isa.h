/* What patch.c needs to know of an instruction set. Both sets and all hosts are little-endian. */
#ifndef MW_ARCH_PATCH_ISA_H
#define MW_ARCH_PATCH_ISA_H

#include <string.h>

#include "arch/patch.h"

struct mw_insn {
	uint8_t len_bytes;
	bool is_direct;  /* It branches or calls to `distance` from its own start. */
	bool is_call;    /* It leaves a return address. */
	bool is_switch;  /* It jumps to a computed place, which may be in the same function. */
	bool ends;       /* The next instruction is not reached from it. */
	bool is_padding; /* Assemblers and linkers fill gaps with it. */
	bool is_pinned;  /* It only works where it is. */
	int64_t distance;
};

/* Code being written for a known address. Writing past the end only sets `full`. */
struct mw_emitter {
	uint8_t *bytes;
	size_t len_bytes, room_bytes;
	uint64_t addr;
	bool full;
};

static inline uint64_t mw_emit_pc(const struct mw_emitter *out)
{
	return out->addr + out->len_bytes;
}

static inline void mw_emit(struct mw_emitter *out, const void *bytes, size_t len_bytes)
{
	if (len_bytes > out->room_bytes - out->len_bytes) {
		out->full = true;
		return;
	}
	memcpy(out->bytes + out->len_bytes, bytes, len_bytes);
	out->len_bytes += len_bytes;
}

static inline void mw_emit_32(struct mw_emitter *out, uint32_t value)
{
	mw_emit(out, &value, sizeof(value));
}

static inline void mw_emit_64(struct mw_emitter *out, uint64_t value)
{
	mw_emit(out, &value, sizeof(value));
}

/* One displaced instruction. */
struct mw_step {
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
	uint8_t jump_bytes[2]; /* By enum mw_patch_range. */
	bool (*decode)(const uint8_t *bytes, size_t len_bytes, struct mw_insn *insn);
	struct mw_pad (*pad)(const uint8_t *bytes, size_t len_bytes);
	/* A jump that stands for a call's own. A near one fails if it does not reach. */
	bool (*jump)(struct mw_emitter *out, enum mw_patch_range range, uint64_t to);
	/* A jump into the middle of the patched function, which keeps all its live registers. */
	bool (*resume)(struct mw_emitter *out, const struct mw_patch *patch, uint64_t to);
	bool (*move)(struct mw_emitter *out, const struct mw_step *step);
	void (*sweep)(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context);
	bool (*may_hop)(const struct mw_patch_code *code, int64_t from, int64_t to); /* Or NULL. */
};

extern const struct mw_patch_isa mw_patch_x86_64, mw_patch_aarch64;

#endif
