/* The machine code that the tracer puts into a target, besides the agent. */
#ifndef MW_ARCH_INJECT_H
#define MW_ARCH_INJECT_H

#include "arch/arch.h"
#include "arch/restart.h"

#define MW_DETOUR_MAX_BYTES 208
#define MW_DETOUR_NAME "memwatch-copy"
#define MW_DETOUR_WAIT_FLAGS 0xa0000000U /* __WCLONE | __WNOTHREAD */
#define MW_DIVERT_MAX_BYTES 24

/*
 * A detour makes the one syscall that the registers describe. Then, by itself, it closes the
 * descriptor in the register of held_fd_slot, and restores the signal mask and the registers, and
 * goes on where the thread was. A tracer that lives takes the thread back before any of that.
 */
struct mw_detour {
	uint64_t addr;
	uint64_t call_pc; /* The way in. */
	uint64_t open_pc; /* The same, but the result becomes the held descriptor. */
	/*
	 * A detour that reports calls munmap(result, 0) after the syscall. That can only fail, but
	 * our seccomp filter stops the thread there, with its program counter at report_pc. From
	 * call_pc, it closes the held descriptor between the two.
	 */
	bool reports;
	uint64_t report_pc;
	/*
	 * A detour that spawns is for clone, and has no descriptor. A child that it makes waits for
	 * a clone child of its own, if it has one, and exits with 0. At child_pc such a child first
	 * makes the syscall that its registers describe, which may be another clone.
	 */
	bool spawns;
	uint64_t child_pc;
	uint64_t name_addr; /* Of MW_DETOUR_NAME. */
	size_t len_bytes;
	uint8_t bytes[MW_DETOUR_MAX_BYTES];
};

struct mw_injector {
	uint8_t number_slot, held_fd_slot; /* In a regset. */
	uint8_t syscall_bytes, syscall[4];
	int fragile_regset; /* NT_*: registers that a syscall may discard; or 0. */
	/* Bits that restrict the next instruction, as after an indirect branch under BTI. */
	uint8_t flags_slot;
	uint64_t branch_flags;
	bool hides_register; /* A syscall's entry and exit stops show a false one. */

	/*
	 * These are NULL where they do not apply. The first tells whether a stopped thread is in a
	 * mode that a syscall would end. The second is for kernels that have taken an interrupted
	 * call's result out of the registers by the time of a stop. Given those of a thread that
	 * stands before a syscall, it returns what the call gives at a signal, or 0 if it cannot be
	 * interrupted.
	 */
	bool (*is_streaming)(pid_t tid);
	enum mw_restart_code (*restart_code)(const struct mw_regset *saved);

	/*
	 * detour->addr, a multiple of 16, `reports` and `spawns` are set. saved is from a
	 * PTRACE_EVENT_STOP.
	 */
	void (*detour)(const struct mw_regset *saved, uint64_t signal_mask,
		       struct mw_detour *detour);

	/*
	 * Code for address addr that hands a struct mw_hook_site to its entry, in the way of
	 * MW_HOOK_PRESERVING or else MW_HOOK_ARGUMENTS. It follows the site, which follows a word
	 * that holds the site's address. Returns its length.
	 */
	size_t (*divert)(uint64_t addr, uint64_t site, uint64_t entry, bool preserving,
			 uint8_t bytes[MW_DIVERT_MAX_BYTES]);

	/* Of a stopped thread; 0 if it has none. */
	uint64_t (*thread_pointer)(pid_t tid);
};

extern const struct mw_injector mw_injector_x86_64, mw_injector_aarch64;

static inline const struct mw_injector *mw_injector_native(void)
{
	return mw_arch_native() == &mw_arch_aarch64 ? &mw_injector_aarch64 : &mw_injector_x86_64;
}

#endif
