#include "runtimes/jvm/names.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/text.h"

#define LAMBDA "$$Lambda"
#define HALF_BYTES 3
#define HIGH_HALF 0xa0
#define LOW_HALF 0xb0

/* The ten bits that a surrogate carries. */
static bool read_half(const uint8_t *bytes, uint8_t half, uint32_t *bits)
{
	if (bytes[0] != 0xed || (bytes[1] & 0xf0) != half || (bytes[2] & 0xc0) != 0x80)
		return false;
	*bits = (bytes[1] & 0x0fU) << 6 | (bytes[2] & 0x3fU);
	return true;
}

void mw_jvm_make_utf8(char *text)
{
	const uint8_t *from = (const uint8_t *)text;
	char *to = text;

	while (*from) {
		uint32_t high = 0;
		uint32_t low = 0;

		if (!read_half(from, HIGH_HALF, &high) ||
		    !read_half(from + HALF_BYTES, LOW_HALF, &low)) {
			*to++ = (char)*from++;
			continue;
		}
		to = mw_text_encode(to, 0x10000 + (high << 10 | low));
		from += HALF_BYTES + HALF_BYTES;
	}
	*to = '\0';
}

void mw_jvm_make_class_name(char *name)
{
	char *address = strstr(name, "+0x");

	if (address)
		*address = '\0';

	char *lambda = strstr(name, LAMBDA "$");

	if (lambda) {
		char *serial = lambda + strlen(LAMBDA);

		if (serial[1] && !serial[1 + strspn(serial + 1, "0123456789")])
			*serial = '\0';
	}
	for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
		*slash = '.';
}
