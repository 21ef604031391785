/*
 * A Node add-on with generated code of its own, which keeps no frame pointer. That register points
 * at a buffer just above the thread's stack, and still does when the buffer has been unmapped.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PART_BYTES ((size_t)1 << 20)
#define BLOCK_BYTES 100000
#define CALLS 8

typedef void *generated(size_t size_bytes, void *(*allocate)(size_t), void *frame_pointer);

void *napi_register_module_v1(void *env, void *exports);

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, x2; blr x1; ldp x29, x30, [sp], #16; ret */
static const uint32_t instructions[] = { 0xa9bf7bfd, 0xaa0203fd, 0xd63f0020, 0xa8c17bfd,
					 0xd65f03c0 };
#else
/* push %rbp; mov %rdx, %rbp; call *%rsi; pop %rbp; ret */
static const uint8_t instructions[] = { 0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3 };
#endif

static generated *volatile call;

static char *map(size_t len_bytes, int protection)
{
	char *start = mmap(NULL, len_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

static void *allocate_blocks(void *buffer)
{
	for (volatile int i = 0; i < CALLS; i++) {
		if (i == CALLS / 2)
			munmap(buffer, PART_BYTES);
		call(BLOCK_BYTES, malloc, (char *)buffer + PART_BYTES / 2);
	}
	return NULL;
}

void *napi_register_module_v1(void *env, void *exports)
{
	char *code = map(PART_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
	char *stack = map(2 * PART_BYTES, PROT_READ | PROT_WRITE);
	generated *function = NULL;
	pthread_attr_t attributes;
	pthread_t thread;

	(void)env;
	memcpy(code, instructions, sizeof(instructions));
	__builtin___clear_cache(code, code + sizeof(instructions));
	memcpy((void *)&function, (void *)&code, sizeof(function));
	call = function;
	if (pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, stack, PART_BYTES) ||
	    pthread_create(&thread, &attributes, allocate_blocks, stack + PART_BYTES) ||
	    pthread_join(thread, NULL))
		abort();
	return exports;
}
