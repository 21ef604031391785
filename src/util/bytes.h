/* A view of bytes that came from outside. */
#ifndef MW_UTIL_BYTES_H
#define MW_UTIL_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct mw_bytes {
	const uint8_t *data;
	size_t len;
};

/* A number of up to 8 bytes. Every processor that we run on is little-endian. */
static inline uint64_t mw_little_endian(const uint8_t *bytes, size_t len_bytes)
{
	uint64_t value = 0;

	memcpy(&value, bytes, len_bytes);
	return value;
}

/* How many bytes at the start are zero. */
static inline size_t mw_count_zeros(struct mw_bytes bytes)
{
	size_t count = 0;

	while (count + sizeof(uint64_t) <= bytes.len &&
	       !mw_little_endian(bytes.data + count, sizeof(uint64_t)))
		count += sizeof(uint64_t);
	while (count < bytes.len && !bytes.data[count])
		count++;
	return count;
}

#endif
