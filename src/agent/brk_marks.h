/* What the agent puts in the second argument of brk, which the kernel ignores. Freestanding. */
#ifndef MW_AGENT_BRK_MARKS_H
#define MW_AGENT_BRK_MARKS_H

#include <stdint.h>

#define MW_BRK_HOOKED                                                                              \
	UINT64_C(0x6d77a1c3e5b7092d) /* It stops, but the agent could log such calls. */
#define MW_BRK_LOGGED UINT64_C(0x6d77b2d4f6c81a3e) /* The filter lets it pass. */

#endif
