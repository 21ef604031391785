#include <signal.h>

#include "arch/emit.h"
#include "arch/inject.h"
#include "util/alloc.h"

/* Indexes in a regset. */
enum {
	RBX = 5,
	R11,
	R10,
	R9,
	R8,
	RAX,
	RCX,
	RDX,
	RSI,
	RDI,
	ORIG_RAX,
	RIP,
	FS_BASE = 21,
};

enum {
	NR_CLOSE = 3,
	NR_MUNMAP = 11,
	NR_RT_SIGPROCMASK = 14,
	NR_EXIT = 60,
	NR_WAIT4 = 61,
	NR_RESTART_SYSCALL = 219,
	SYSCALL_BYTES = 2,
};

#define CLOSE_HELD_FD 0x89, 0xdf, 0xb8, NR_CLOSE, 0, 0, 0, 0x0f, 0x05 /* close(%ebx) */
#define FORGET_HELD_FD 0xbb, 0xff, 0xff, 0xff, 0xff                   /* mov $-1,%ebx */
#define SWAP_RAX_RSI 0x48, 0x96
#define DIRECT_REACH ((uint64_t)INT32_MAX - MW_DIVERT_MAX_BYTES)

/* Ends an instruction whose operand is at target. */
static void put_relative(struct mw_emitter *out, uint64_t target)
{
	mw_emit_32(out, (uint32_t)(target - (mw_emit_pc(out) + sizeof(uint32_t))));
}

/* What the kernel would have done on resuming a thread that we took out of a syscall. */
static struct mw_regset restarted(const struct mw_regset *saved)
{
	struct mw_regset regs = *saved;
	int64_t result = (int64_t)regs.word[RAX];

	if ((int64_t)regs.word[ORIG_RAX] < 0)
		return regs;
	if (result >= MW_RESTARTNOHAND && result <= MW_RESTARTSYS)
		regs.word[RAX] = regs.word[ORIG_RAX];
	else if (result == MW_RESTART_RESTARTBLOCK)
		regs.word[RAX] = NR_RESTART_SYSCALL;
	else
		return regs;
	regs.word[RIP] -= SYSCALL_BYTES;
	return regs;
}

static void put_call(struct mw_emitter *out, struct mw_detour *detour)
{
	static const uint8_t early_close[] = { SWAP_RAX_RSI, CLOSE_HELD_FD, FORGET_HELD_FD,
					       SWAP_RAX_RSI };
	const uint8_t early_bytes = detour->reports ? sizeof(early_close) : 0;

	detour->open_pc = mw_emit_pc(out);
	MW_EMIT(out, 0x0f, 0x05, 0x89, 0xc3, 0xeb,
		(uint8_t)(SYSCALL_BYTES + early_bytes)); /* syscall; mov %eax,%ebx; skip */
	detour->call_pc = mw_emit_pc(out);
	MW_EMIT(out, 0x0f, 0x05);
	mw_emit(out, early_close, early_bytes);
	if (detour->reports) {
		MW_EMIT(out, 0x48, 0x97, 0xbe, 0, 0, 0, 0); /* xchg %rax,%rdi; mov $0,%esi */
		MW_EMIT(out, 0xb8, NR_MUNMAP, 0, 0, 0, 0x0f, 0x05);
		detour->report_pc = mw_emit_pc(out);
	}
	MW_EMIT(out, CLOSE_HELD_FD);
}

static void put_spawn(struct mw_emitter *out, struct mw_detour *detour)
{
	detour->name_addr = mw_emit_pc(out);
	mw_emit(out, MW_DETOUR_NAME, sizeof(MW_DETOUR_NAME));
	detour->child_pc = mw_emit_pc(out);
	MW_EMIT(out, 0x0f, 0x05);

	const uint64_t wait_pc = mw_emit_pc(out);

	MW_EMIT(out, 0x83, 0xcf, 0xff, 0x31, 0xf6, 0x45, 0x31, 0xd2, 0xba); /* -1, 0, ..., 0 */
	mw_emit_32(out, MW_DETOUR_WAIT_FLAGS);
	MW_EMIT(out, 0xb8, NR_WAIT4, 0, 0, 0, 0x0f, 0x05);
	MW_EMIT(out, 0x31, 0xff, 0xb8, NR_EXIT, 0, 0, 0, 0x0f, 0x05);
	detour->call_pc = mw_emit_pc(out);
	MW_EMIT(out, 0x0f, 0x05, 0x48, 0x91, 0xe3); /* syscall; xchg %rax,%rcx; jrcxz ... */

	const uint8_t distance = (uint8_t)(wait_pc - (mw_emit_pc(out) + 1));

	MW_EMIT(out, distance);
}

/* The thread keeps its flags, and nothing touches the stack. */
static void write_detour(const struct mw_regset *saved, uint64_t signal_mask,
			 struct mw_detour *detour)
{
	static const struct {
		uint8_t slot, movabs[2];
	} spent[] = {
		{ RAX, { 0x48, 0xb8 } }, { RCX, { 0x48, 0xb9 } }, { RDX, { 0x48, 0xba } },
		{ RBX, { 0x48, 0xbb } }, { RSI, { 0x48, 0xbe } }, { RDI, { 0x48, 0xbf } },
		{ R8, { 0x49, 0xb8 } },  { R9, { 0x49, 0xb9 } },  { R10, { 0x49, 0xba } },
		{ R11, { 0x49, 0xbb } },
	};
	struct mw_regset regs = restarted(saved);
	struct mw_emitter out = { .bytes = detour->bytes,
				  .room_bytes = sizeof(detour->bytes),
				  .addr = detour->addr };

	mw_emit_64(&out, signal_mask);
	mw_emit_64(&out, regs.word[RIP]);
	if (detour->spawns)
		put_spawn(&out, detour);
	else
		put_call(&out, detour);
	MW_EMIT(&out, 0xb8, NR_RT_SIGPROCMASK, 0, 0, 0, 0xbf, SIG_SETMASK, 0, 0, 0);
	MW_EMIT(&out, 0x48, 0x8d, 0x35); /* lea ..., %rsi */
	put_relative(&out, detour->addr);
	MW_EMIT(&out, 0xba, 0, 0, 0, 0, 0x41, 0xba, sizeof(signal_mask), 0, 0, 0, 0x0f, 0x05);
	for (size_t i = 0; i < MW_COUNT(spent); i++) {
		mw_emit(&out, spent[i].movabs, sizeof(spent[i].movabs));
		mw_emit_64(&out, regs.word[spent[i].slot]);
	}
	MW_EMIT(&out, 0xff, 0x25); /* jmp *... */
	put_relative(&out, detour->addr + sizeof(signal_mask));
	detour->len_bytes = out.len_bytes;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `out`. */
static size_t write_divert(uint64_t addr, uint64_t site, uint64_t entry, bool preserving,
			   uint8_t *bytes)
{
	struct mw_emitter out = { .bytes = bytes, .room_bytes = MW_DIVERT_MAX_BYTES, .addr = addr };

	if (preserving) {
		MW_EMIT(&out, 0xff, 0x35); /* push ... */
		put_relative(&out, site - sizeof(uint64_t));
	} else {
		MW_EMIT(&out, 0x48, 0x8d, 0x4c, 0x24, sizeof(uint64_t)); /* lea 8(%rsp),%rcx */
		MW_EMIT(&out, 0x49, 0x89, 0xe9, 0x4c, 0x8d, 0x05); /* mov %rbp,%r9; lea ...,%r8 */
		put_relative(&out, site);
	}
	if (entry - addr + DIRECT_REACH < 2 * DIRECT_REACH) {
		MW_EMIT(&out, 0xe9); /* jmp ... */
		put_relative(&out, entry);
	} else {
		MW_EMIT(&out, 0xff, 0x25); /* jmp *... */
		put_relative(&out, site + sizeof(uint64_t));
	}
	return out.len_bytes;
}

static uint64_t thread_pointer(pid_t tid)
{
	struct mw_regset regs;

	return mw_regset_read(tid, &regs) && regs.arch == &mw_arch_x86_64 ? regs.word[FS_BASE] : 0;
}

const struct mw_injector mw_injector_x86_64 = {
	.number_slot = RAX,
	.held_fd_slot = RBX,
	.syscall_bytes = SYSCALL_BYTES,
	.syscall = { 0x0f, 0x05 },
	.detour = write_detour,
	.divert = write_divert,
	.thread_pointer = thread_pointer,
};
