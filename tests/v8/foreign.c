/* Exports what a V8 of some other release might, and maps memory. */
#include <stdint.h>
#include <sys/mman.h>

#define MAPPED_BYTES (32 << 20)

/* NOLINTBEGIN(readability-identifier-naming): the names are V8's. */
extern int v8dbg_SmiTag;
extern int v8dbg_TaggedSize;
int v8dbg_SmiTag;
int v8dbg_TaggedSize = sizeof(uint32_t);
/* NOLINTEND(readability-identifier-naming) */

int main(void)
{
	for (int i = 0; i < 2; i++)
		if (mmap(0, MAPPED_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    MAP_FAILED)
			return 1;
	return 0;
}
