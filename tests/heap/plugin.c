/* Built twice, with another name for its one function. */
#include "tally.h"

FRAME void LEAKER(size_t size)
{
	use(malloc(size));
}
