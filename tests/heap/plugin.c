/* Built twice, with another name for its one function, and another size for its frame. */
#include "tally.h"

#ifndef LOCAL_BYTES
#define LOCAL_BYTES 16
#endif

FRAME void LEAKER(size_t size)
{
	char locals[LOCAL_BYTES];

	explicit_bzero(locals, sizeof(locals));
	use(malloc(size));
}
