/* The instructions that the agent cannot write in C. Freestanding, and for this host only. */
#ifndef MW_ARCH_CPU_H
#define MW_ARCH_CPU_H

#include <asm/unistd.h>
#include <stdint.h>

#ifdef __aarch64__

static inline long mw_cpu_syscall(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	register long x8 __asm__("x8") = number;
	register uint64_t x0 __asm__("x0") = a;
	register uint64_t x1 __asm__("x1") = b;
	register uint64_t x2 __asm__("x2") = c;
	register uint64_t x3 __asm__("x3") = d;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return (long)x0;
}

/* Zeroes the register of a syscall's second argument. */
static inline void mw_cpu_clear_second_argument(void)
{
	__asm__ volatile("mov x1, xzr" : : : "x1", "memory");
}

static inline uint64_t mw_cpu_thread_pointer(void)
{
	uint64_t pointer;

	__asm__("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

static inline uint64_t mw_cpu_early_thread_pointer(void)
{
	return mw_cpu_thread_pointer();
}

/* xpaclri, which does nothing on a processor that does not sign. */
static inline uint64_t mw_cpu_unsigned_return(uint64_t addr)
{
	register uint64_t x30 __asm__("x30") = addr;

	__asm__("hint #7" : "+r"(x30));
	return x30;
}

#else

static inline long mw_cpu_syscall(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	register uint64_t r10 __asm__("r10") = d;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
}

static inline void mw_cpu_clear_second_argument(void)
{
	__asm__ volatile("xor %%esi, %%esi" : : : "rsi", "cc", "memory");
}

/* Faults until the program has set one up. */
static inline uint64_t mw_cpu_thread_pointer(void)
{
	uint64_t pointer;

	__asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

/* Slow, but 0 if there is none. */
static inline uint64_t mw_cpu_early_thread_pointer(void)
{
	const uint64_t arch_get_fs = 0x1003;
	uint64_t pointer = 0;

	mw_cpu_syscall(__NR_arch_prctl, arch_get_fs, (uintptr_t)&pointer, 0, 0);
	return pointer;
}

static inline uint64_t mw_cpu_unsigned_return(uint64_t addr)
{
	return addr;
}

#endif

#endif
