/* Built twice, with another name for its one function, and another size for its frame. */
#include "tally.h"

FRAME void LEAKER(size_t size)
{
	char locals[LOCAL_BYTES];

	explicit_bzero(locals, sizeof(locals));
	use(malloc(size));
}
