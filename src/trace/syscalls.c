#include "trace/syscalls.h"

#include <fcntl.h>
#include <linux/ipc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/brk_marks.h"
#include "arch/arch.h"
#include "trace/observer.h"
#include "util/alloc.h"
#include "util/compat.h"

/* mmap2 counts its offset in these units, whatever the page size. */
#define MMAP2_UNIT_BYTES 4096

/*
 * A larger mprotect costs less than the faults of its pages, and is worth a stop: it may fail at a
 * limit, or open a thread's stack or a new heap.
 */
#define LARGEST_PASSED_BYTES (64 << 10)

/* libseccomp may not know it yet. It is for 64-bit code, and has one number everywhere. */
#define MSEAL_NUMBER 462

enum width {
	ANY_WIDTH,
	ONLY_64,
	ONLY_32
};

/* MADV_DONTNEED_LOCKED and MADV_GUARD_INSTALL, which older headers lack, are 24 and 102. */
static const uint32_t discarding_advice[] = {
	MADV_DONTNEED, MADV_REMOVE, MADV_PAGEOUT, 24, 102, 0
};
static const uint32_t filter_option[] = { PR_SET_SECCOMP, 0 };
static const uint32_t mapping_ipc_calls[] = { SHMAT, SHMDT, 0 };
/* O_TMPFILE includes O_DIRECTORY. */
static const uint32_t creating_flags[] = { O_CREAT, O_TMPFILE & ~O_DIRECTORY, 0 };

static const struct syscall_row {
	const char *name;
	enum mw_sys sys;
	enum mw_op op;
	enum width width;
	unsigned arg;           /* With values, the call matters only if this argument... */
	const uint32_t *values; /* ...is one of these, which end with 0... */
	bool are_bits;          /* ...or has one of them set. */
	bool has_key;
} rows[] = {
	{ .name = "brk", MW_SYS_BRK, MW_OP_BRK },
	{ .name = "mmap", MW_SYS_MMAP, MW_OP_MMAP, ONLY_64 },
	{ .name = "mmap", MW_SYS_OPAQUE, MW_OP_MMAP, ONLY_32 },
	{ .name = "mmap2", MW_SYS_MMAP, MW_OP_MMAP, ONLY_32 },
	{ .name = "munmap", MW_SYS_MUNMAP, MW_OP_MUNMAP },
	{ .name = "mremap", MW_SYS_MREMAP, MW_OP_MREMAP },
	{ .name = "mprotect", MW_SYS_MPROTECT, MW_OP_MPROTECT },
	{ .name = "pkey_mprotect", MW_SYS_MPROTECT, MW_OP_MPROTECT, .has_key = true },
	{ .name = "madvise", MW_SYS_MADVISE, MW_OP_MADVISE, ANY_WIDTH, 2, discarding_advice },
	{ .name = "shmat", MW_SYS_OPAQUE, MW_OP_SHMAT },
	{ .name = "shmdt", MW_SYS_OPAQUE, MW_OP_SHMDT },
	{ .name = "ipc", MW_SYS_OPAQUE, MW_OP_SHMAT, ONLY_32, 0, mapping_ipc_calls },
	{ .name = "remap_file_pages", MW_SYS_OPAQUE, MW_OP_MREMAP },
	{ .name = "io_setup", MW_SYS_OPAQUE, MW_OP_MMAP },
	{ .name = "io_destroy", MW_SYS_OPAQUE, MW_OP_MUNMAP },
	{ .name = "seccomp", MW_SYS_SANDBOX },
	{ .name = "prctl", MW_SYS_SANDBOX, MW_OP_NONE, ANY_WIDTH, 0, filter_option },
	{ .name = "fork", MW_SYS_FORK },
	{ .name = "vfork", MW_SYS_VFORK },
	{ .name = "clone", MW_SYS_CLONE },
	{ .name = "clone3", MW_SYS_CLONE3 },
	{ .name = "execve", MW_SYS_EXECVE },
	{ .name = "execveat", MW_SYS_EXECVEAT },
	{ .name = "memfd_create", MW_SYS_CREATE },
	{ .name = "creat", MW_SYS_CREATE },
	{ .name = "open", MW_SYS_CREATE, MW_OP_NONE, ANY_WIDTH, 1, creating_flags, true },
	{ .name = "openat", MW_SYS_CREATE, MW_OP_NONE, ANY_WIDTH, 2, creating_flags, true },
	{ .name = "openat2", MW_SYS_OPENAT2 },
	{ .name = "shmget", MW_SYS_SHMGET },
	{ .name = "ptrace", MW_SYS_PTRACE },
};

static const struct syscall_row mseal_row = { .name = "mseal", MW_SYS_MSEAL };

static bool applies(const struct syscall_row *row, const struct mw_arch *arch)
{
	return row->width == ANY_WIDTH || (row->width == ONLY_64) == (arch->word_bytes == 8);
}

static uint64_t key_of(uint32_t audit, uint64_t number)
{
	return (uint64_t)audit << 32 | (uint32_t)number;
}

void mw_syscalls_index(struct mw_map *index)
{
	for (const struct mw_arch *arch = mw_arch_native(); arch; arch = arch->compat) {
		for (size_t i = 0; i < MW_COUNT(rows); i++) {
			int number = seccomp_syscall_resolve_name_arch(arch->audit, rows[i].name);

			if (number >= 0 && applies(&rows[i], arch))
				mw_map_put(index, key_of(arch->audit, (uint64_t)number))->number =
					i;
		}
	}
}

static bool is_listed(const uint32_t *values, uint32_t value, bool are_bits)
{
	for (; *values; values++)
		if (*values == (are_bits ? value & *values : value))
			return true;
	return false;
}

bool mw_open_creates(uint64_t flags)
{
	return is_listed(creating_flags, (uint32_t)flags, true);
}

bool mw_syscalls_decode(const struct mw_map *index, uint32_t audit, uint64_t number,
			struct mw_call *call)
{
	const struct mw_map_slot *slot = mw_map_find(index, key_of(audit, number));
	const struct syscall_row *row = slot ? &rows[slot->number] : NULL;

	if (number == MSEAL_NUMBER)
		row = &mseal_row;
	if (!row ||
	    (row->values && !is_listed(row->values, (uint32_t)call->arg[row->arg], row->are_bits)))
		return false;
	call->sys = row->sys;
	call->op = row->op;
	call->has_key = row->has_key;
	if (call->sys == MW_SYS_MUNMAP || call->sys == MW_SYS_MREMAP ||
	    call->sys == MW_SYS_MPROTECT || call->sys == MW_SYS_MADVISE)
		call->arg[0] &= ~mw_arch_native()->tag_mask;
	if (audit == mw_arch_native()->audit)
		return true;
	for (size_t i = 0; i < MW_COUNT(call->arg); i++)
		call->arg[i] = (uint32_t)call->arg[i];
	if (call->sys == MW_SYS_MMAP)
		call->arg[5] *= MMAP2_UNIT_BYTES;
	return true;
}

/* The filter is made in the tracer's child. */
static uint32_t stop_action(void)
{
	return SCMP_ACT_TRACE(mw_filter_tag(getppid()));
}

static bool add_rules(scmp_filter_ctx filter, const struct syscall_row *row)
{
	uint32_t stop = stop_action();
	int number = seccomp_syscall_resolve_name(row->name);
	bool added = row->values || seccomp_rule_add(filter, stop, number, 0) == 0;

	for (const uint32_t *value = row->values; added && value && *value; value++)
		added = seccomp_rule_add(filter, stop, number, 1,
					 SCMP_CMP(row->arg, SCMP_CMP_MASKED_EQ,
						  row->are_bits ? *value : UINT32_MAX, *value)) ==
			0;
	return added;
}

static bool add_mprotect_rules(scmp_filter_ctx filter)
{
	uint32_t stop = stop_action();

	return seccomp_rule_add(filter, stop, SCMP_SYS(mprotect), 1,
				SCMP_A2(SCMP_CMP_NE, PROT_READ | PROT_WRITE, 0)) == 0 &&
	       seccomp_rule_add(filter, stop, SCMP_SYS(mprotect), 1,
				SCMP_A1(SCMP_CMP_GT, LARGEST_PASSED_BYTES, 0)) == 0;
}

/* brk(0) only asks where the break is. */
static bool add_brk_rule(scmp_filter_ctx filter)
{
	return seccomp_rule_add(filter, stop_action(), SCMP_SYS(brk), 2, SCMP_A0(SCMP_CMP_NE, 0, 0),
				SCMP_A1(SCMP_CMP_NE, MW_BRK_LOGGED, 0)) == 0;
}

static bool add_unless_injected(scmp_filter_ctx filter, const struct syscall_row *row)
{
	return seccomp_rule_add(filter, stop_action(), seccomp_syscall_resolve_name(row->name), 1,
				SCMP_A4(SCMP_CMP_NE, mw_injected_mark(getppid()), 0)) == 0;
}

static bool add_row(scmp_filter_ctx filter, const struct syscall_row *row, bool passes_mprotect)
{
	if (row->sys == MW_SYS_BRK)
		return add_brk_rule(filter);
	if (!strcmp(row->name, "mmap") || !strcmp(row->name, "memfd_create"))
		return add_unless_injected(filter, row);
	if (passes_mprotect && !strcmp(row->name, "mprotect"))
		return add_mprotect_rules(filter);
	return add_rules(filter, row);
}

scmp_filter_ctx mw_syscalls_filter(bool passes_mprotect)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	/* A rule by number cannot be translated, so it goes in before the second architecture. */
	bool made = filter && seccomp_rule_add(filter, stop_action(), MSEAL_NUMBER, 0) == 0 &&
		    seccomp_arch_add(filter, mw_arch_native()->compat->audit) == 0 &&
		    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0 &&
		    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) == 0;

	/* Else some kernels would slow the program with a mitigation that it never asked for. */
	if (made)
		seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	for (size_t i = 0; made && i < MW_COUNT(rows); i++)
		made = add_row(filter, &rows[i], passes_mprotect);
	if (made)
		return filter;
	seccomp_release(filter);
	return NULL;
}
