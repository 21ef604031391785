/* Maps memory from generated code that keeps a frame pointer, and names it in a perf map. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "keep.h"

/* Makes a frame and calls its first argument. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

FRAME static void keep(void)
{
	KEEP(KEPT_BYTES);
}

FRAME static void enter(void (*generated)(void (*)(void)))
{
	generated(keep);
	NO_TAIL_CALL();
}

int main(void)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	char path[64];

	if (page == MAP_FAILED)
		return SETUP_FAILED;
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	if (mprotect(page, sizeof(code), PROT_READ | PROT_EXEC) != 0)
		return SETUP_FAILED;
	enter((void (*)(void (*)(void)))page);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		return SETUP_FAILED;
	fprintf(map, "%p 100 replaced\nno entry\n", (void *)page);
	fprintf(map, "%jx %zx JS:*generated app.js:1\n", (uintmax_t)(uintptr_t)page, sizeof(code));
	printf("pid %d\n", (int)getpid());
	return fclose(map);
}
