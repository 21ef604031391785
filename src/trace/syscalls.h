/* The syscalls that matter to memory. The filter and the decoding both derive from one table. */
#ifndef MW_TRACE_SYSCALLS_H
#define MW_TRACE_SYSCALLS_H

#include <seccomp.h>
#include <sys/types.h>

#include "core/metric.h"
#include "util/map.h"

/* Tells the stops of our filter from those of the program's own, which may be a memwatch too. */
static inline uint16_t mw_filter_tag(pid_t tracer)
{
	return (uint16_t)(0x4000 | (tracer & 0x3fff));
}

enum mw_sys {
	MW_SYS_NONE,
	MW_SYS_BRK,
	MW_SYS_MMAP,
	MW_SYS_MUNMAP,
	MW_SYS_MREMAP,
	MW_SYS_MPROTECT,
	MW_SYS_MADVISE,
	MW_SYS_OPAQUE,  /* Changes mappings in a way that its registers do not tell. */
	MW_SYS_SANDBOX, /* seccomp, or prctl(PR_SET_SECCOMP). */
	MW_SYS_FORK,
	MW_SYS_VFORK,
	MW_SYS_CLONE,
	MW_SYS_CLONE3,
	MW_SYS_EXECVE,
	MW_SYS_EXECVEAT,
	MW_SYS_CREATE,  /* Returns the descriptor of a file that may be new. */
	MW_SYS_OPENAT2, /* It may be such a call; its flags are in memory. */
	MW_SYS_SHMGET,
	MW_SYS_PTRACE,
	MW_SYS_MSEAL,
};

struct mw_call {
	enum mw_sys sys;
	enum mw_op op;
	uint64_t arg[6];
	uint64_t result;
	bool failed;
	bool has_key; /* It is pkey_mprotect. */
};

/* Such a call changes no mapping. */
static inline bool mw_call_makes_file(const struct mw_call *call)
{
	return call->sys == MW_SYS_CREATE || call->sys == MW_SYS_OPENAT2 ||
	       call->sys == MW_SYS_SHMGET;
}

/* Whether an open with these flags may make a file. */
bool mw_open_creates(uint64_t flags);

/* Fills an empty table, for this processor and its 32-bit mode. */
void mw_syscalls_index(struct mw_map *index);

/* With call->arg in place, sets sys and op. False if the call does not matter. */
bool mw_syscalls_decode(const struct mw_map *index, uint32_t audit, uint64_t number,
			struct mw_call *call);

/*
 * For a child of the tracer: the filter that stops those calls and no others, or NULL. For
 * passes_mprotect, see write_access.h.
 */
scmp_filter_ctx mw_syscalls_filter(bool passes_mprotect);

#endif
