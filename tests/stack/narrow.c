/* A 32-bit x86 program that needs no C library: maps memory in keep(). */
#define SYS_EXIT 1
#define SYS_BRK 45
#define KEPT_BYTES (37 << 20)

static inline __attribute__((always_inline)) long call(long number, long argument)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
	return number;
}

__attribute__((noinline)) static void keep(void)
{
	call(SYS_BRK, call(SYS_BRK, 0) + KEPT_BYTES);
}

__attribute__((noinline)) static void middle(void)
{
	keep();
	__asm__ volatile("");
}

void begin(void)
{
	middle();
	call(SYS_EXIT, 0);
}
