#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/emit.h"
#include "arch/inject.h"
#include "arch/restart_arm.h"
#include "util/alloc.h"
#include "util/compat.h"

/* Register numbers, which are also their indexes in a regset. */
enum {
	NUMBER = 8,
	HELD_FD = 9,
	IP0 = 16,
	IP1 = 17,
	FP = 29,
	PC = 32,
	PSTATE = 33,
};

enum {
	NR_CLOSE = 57,
	NR_EXIT = 93,
	NR_RT_SIGPROCMASK = 135,
	NR_MUNMAP = 215,
	NR_WAIT4 = 260,
	INSTRUCTION_BYTES = 4,
	BRANCH_REACH = 1 << 27,
};

#define PSTATE_BTYPE (UINT64_C(3) << 10)

#define SVC 0xd4000001U
#define BRANCH(distance) (0x14000000U | ((uint32_t)((distance) / INSTRUCTION_BYTES) & 0x3ffffff))
#define BR(reg) (0xd61f0000U | (reg) << 5)
#define RET(reg) (0xd65f0000U | (reg) << 5)
#define MOV(to, from) (0xaa0003e0U | (from) << 16 | (to))
#define MOV_SP(to) (0x910003e0U | (to))
#define MOVZ(to, value) (0xd2800000U | (uint32_t)(value) << 5 | (to))
#define MOVZ_HIGH(to, value) (MOVZ(to, (value) >> 16) | 1U << 21)
#define MOV_MINUS_1(to) (0x92800000U | (to))
#define CBZ 0xb4000000U
#define ADR 0x10000000U
#define LDR 0x58000000U

/* ADR, LDR or CBZ, of a nearby address. */
static void put_relative(struct mw_emitter *out, uint32_t opcode, unsigned reg, uint64_t target)
{
	mw_emit_32(out, opcode |
				(uint32_t)((target - mw_emit_pc(out)) / INSTRUCTION_BYTES & 0x7ffff)
					<< 5 |
				reg);
}

static bool put_near_branch(struct mw_emitter *out, uint64_t target)
{
	int64_t distance = (int64_t)(target - mw_emit_pc(out));

	if (distance < -BRANCH_REACH || distance >= BRANCH_REACH)
		return false;
	mw_emit_32(out, BRANCH(distance));
	return true;
}

static void put_call(struct mw_emitter *out, struct mw_detour *detour)
{
	static const uint32_t early_close[] = {
		MOV(1, 0), MOV(0, HELD_FD),      MOVZ(NUMBER, NR_CLOSE),
		SVC,       MOV_MINUS_1(HELD_FD), MOV(0, 1),
	};
	const size_t early_bytes = detour->reports ? sizeof(early_close) : 0;

	detour->open_pc = mw_emit_pc(out);
	mw_emit_32(out, SVC);
	mw_emit_32(out, MOV(HELD_FD, 0));
	mw_emit_32(out, BRANCH(2 * INSTRUCTION_BYTES + (int)early_bytes));
	detour->call_pc = mw_emit_pc(out);
	mw_emit_32(out, SVC);
	mw_emit(out, early_close, early_bytes);
	if (detour->reports) {
		mw_emit_32(out, MOVZ(1, 0));
		mw_emit_32(out, MOVZ(NUMBER, NR_MUNMAP));
		mw_emit_32(out, SVC);
		detour->report_pc = mw_emit_pc(out);
	}
	mw_emit_32(out, MOV(0, HELD_FD));
	mw_emit_32(out, MOVZ(NUMBER, NR_CLOSE));
	mw_emit_32(out, SVC);
}

static void put_spawn(struct mw_emitter *out, struct mw_detour *detour)
{
	static const char name[4 * INSTRUCTION_BYTES] = MW_DETOUR_NAME;
	static const uint32_t child[] = {
		SVC,
		MOV_MINUS_1(0),
		MOVZ(1, 0),
		MOVZ_HIGH(2, MW_DETOUR_WAIT_FLAGS),
		MOVZ(3, 0),
		MOVZ(NUMBER, NR_WAIT4),
		SVC,
		MOVZ(0, 0),
		MOVZ(NUMBER, NR_EXIT),
		SVC,
	};

	detour->name_addr = mw_emit_pc(out);
	mw_emit(out, name, sizeof(name));
	detour->child_pc = mw_emit_pc(out);
	mw_emit(out, child, sizeof(child));
	detour->call_pc = mw_emit_pc(out);
	mw_emit_32(out, SVC);
	put_relative(out, CBZ, 0, detour->child_pc + INSTRUCTION_BYTES);
}

/* The kernel has already set the registers up to restart an interrupted syscall. */
static void write_detour(const struct mw_regset *saved, uint64_t signal_mask,
			 struct mw_detour *detour)
{
	static const uint8_t spent[] = { 0, 1, 2, 3, 4, 5, NUMBER, HELD_FD };
	struct mw_emitter out = { .bytes = detour->bytes,
				  .room_bytes = sizeof(detour->bytes),
				  .addr = detour->addr };
	const uint64_t pc_at = detour->addr + sizeof(uint64_t);

	mw_emit_64(&out, signal_mask);
	mw_emit_64(&out, saved->word[PC]);
	for (size_t i = 0; i < MW_COUNT(spent); i++)
		mw_emit_64(&out, saved->word[spent[i]]);
	if (detour->spawns)
		put_spawn(&out, detour);
	else
		put_call(&out, detour);
	mw_emit_32(&out, MOVZ(0, SIG_SETMASK));
	put_relative(&out, ADR, 1, detour->addr);
	mw_emit_32(&out, MOVZ(2, 0));
	mw_emit_32(&out, MOVZ(3, sizeof(signal_mask)));
	mw_emit_32(&out, MOVZ(NUMBER, NR_RT_SIGPROCMASK));
	mw_emit_32(&out, SVC);
	for (size_t i = 0; i < MW_COUNT(spent); i++)
		put_relative(&out, LDR, spent[i], pc_at + (i + 1) * sizeof(uint64_t));
	if (!put_near_branch(&out, saved->word[PC])) {
		/* No far jump spares every register; this one is dead at a call or a syscall. */
		put_relative(&out, LDR, IP1, pc_at);
		mw_emit_32(&out, RET(IP1));
	}
	detour->len_bytes = out.len_bytes;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `out`. */
static size_t write_divert(uint64_t addr, uint64_t site, uint64_t entry, bool preserving,
			   uint8_t *bytes)
{
	struct mw_emitter out = { .bytes = bytes, .room_bytes = MW_DIVERT_MAX_BYTES, .addr = addr };

	put_relative(&out, ADR, preserving ? IP1 : 4, site);
	if (!preserving) {
		mw_emit_32(&out, MOV_SP(3));
		mw_emit_32(&out, MOV(5, FP));
	}
	if (!put_near_branch(&out, entry)) {
		put_relative(&out, LDR, IP0, site + sizeof(uint64_t));
		mw_emit_32(&out, BR(IP0));
	}
	return out.len_bytes;
}

static uint64_t thread_pointer(pid_t tid)
{
	uint64_t pointer = 0;
	struct iovec io = { &pointer, sizeof(pointer) };

	return ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_TLS, &io) == 0 ? pointer : 0;
}

/* SME's. Only then does the header of this regset announce registers in SVE's format. */
static bool is_streaming(pid_t tid)
{
	struct {
		uint32_t sizes[2];
		uint16_t lengths[2], flags, reserved;
	} header = { 0 };
	struct iovec io = { &header, sizeof(header) };

	return ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_SSVE, &io) == 0 && header.flags & 1;
}

const struct mw_injector mw_injector_aarch64 = {
	.number_slot = NUMBER,
	.held_fd_slot = HELD_FD,
	.syscall_bytes = INSTRUCTION_BYTES,
	.syscall = { 0x01, 0x00, 0x00, 0xd4 },
	.fragile_regset = NT_ARM_SVE,
	.flags_slot = PSTATE,
	.branch_flags = PSTATE_BTYPE,
	.hides_register = true, /* x7 */
	.is_streaming = is_streaming,
	.restart_code = mw_arm_restart_code,
	.detour = write_detour,
	.divert = write_divert,
	.thread_pointer = thread_pointer,
};
