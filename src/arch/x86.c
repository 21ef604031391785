#include "arch/arch.h"

#include <elf.h>
#include <linux/audit.h>

/* The order of the kernel's struct user_regs_struct. */
/* clang-format off */
enum {
	R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX, RIP, CS,
	EFLAGS, RSP, SS, FS_BASE, GS_BASE, DS, ES, FS, GS, WORDS_64
};
enum {
	EBX, ECX, EDX, ESI, EDI, EBP, EAX, XDS, XES, XFS, XGS, ORIG_EAX, EIP, XCS, XFLAGS, ESP, XSS,
	WORDS_32
};
/* clang-format on */

const struct mw_arch mw_arch_x86_64 = {
	.name = "x86_64",
	.audit = AUDIT_ARCH_X86_64,
	.elf_machine = EM_X86_64,
	.word_bytes = 8,
	.compat = &mw_arch_i386,
	.syscall_in_regset = true,
	.regset_words = WORDS_64,
	.pc_slot = RIP,
	.syscall_slot = ORIG_RAX,
	.result_slot = RAX,
	.arg_slots = { RDI, RSI, RDX, R10, R8, R9 },
	.thread_pointer_slot = FS_BASE,
	/* xmm0 to xmm15; then their upper parts and the other registers of AVX-512. */
	.vector_regsets = { { NT_PRFPREG, 160, 416 }, { NT_X86_XSTATE, 576, 2688 } },
	.dwarf_count = 16,
	.dwarf_sp = 7,
	.dwarf_fp = 6,
	.dwarf_ra = 16,
	.dwarf_slots = { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14,
			 R15 },
	/* ax, bx, cx, dx, si, di, bp, sp, ip, then r8 to r15. */
	.perf_mask = 0xff01ff,
	.perf_pc = 8,
	.perf_dwarf = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16 },
};

const struct mw_arch mw_arch_i386 = {
	.name = "i386",
	.audit = AUDIT_ARCH_I386,
	.elf_machine = EM_386,
	.word_bytes = 4,
	.syscall_in_regset = true,
	.regset_words = WORDS_32,
	.pc_slot = EIP,
	.syscall_slot = ORIG_EAX,
	.result_slot = EAX,
	.arg_slots = { EBX, ECX, EDX, ESI, EDI, EBP },
	.dwarf_count = 8,
	.dwarf_sp = 4,
	.dwarf_fp = 5,
	.dwarf_ra = 8,
	.dwarf_slots = { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI },
	/* Sampled by a 64-bit kernel. */
	.perf_mask = 0xff01ff,
	.perf_pc = 8,
	.perf_dwarf = { 0, 2, 3, 1, 7, 6, 4, 5 },
};
