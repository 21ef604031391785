/* Writing machine code into a buffer. Both instruction sets and all hosts are little-endian. */
#ifndef MW_ARCH_EMIT_H
#define MW_ARCH_EMIT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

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

#define MW_EMIT(out, ...)                                                                          \
	mw_emit(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

#endif
