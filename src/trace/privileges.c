#include "trace/privileges.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "target/capabilities.h"
#include "target/memory.h"
#include "trace/state.h"

/* Without CAP_SYS_ADMIN a filter can be had only with no_new_privs. */
bool mw_privileges_are_kept(bool filtered)
{
	return mw_has_capability(CAP_SYS_PTRACE) && (!filtered || mw_has_capability(CAP_SYS_ADMIN));
}

static const char *why_denied(const struct mw_tracer *tracer)
{
	if (mw_has_capability(CAP_SYS_PTRACE))
		return "without CAP_SYS_ADMIN memwatch's seccomp filter lets no program gain privileges. Use --no-seccomp";
	if (geteuid() != 0)
		return "a program traced by an ordinary user gains no privileges. Run memwatch as root, with " MW_CAP_TEXT(
			SYS_PTRACE) ",";
	if (tracer->filtered && !mw_has_capability(CAP_SYS_ADMIN))
		return "a program gains no privileges under a tracer that lacks " MW_CAP_TEXT(
			SYS_PTRACE) ". Add that, and use --no-seccomp,";
	return "a program gains no privileges under a tracer that lacks " MW_CAP_TEXT(
		SYS_PTRACE) ". Add that";
}

/* What the file would have given the process, which does not have it; or NULL. */
static const char *privilege_of_file(const char *path, pid_t pid)
{
	struct mw_status status;
	struct stat file;

	if (stat(path, &file) != 0)
		return NULL;
	if (file.st_mode & S_ISUID && mw_proc_status(pid, &status) &&
	    file.st_uid != status.effective_uid)
		return "is set-user-ID";
	/* Root has no need of a group or of a file's capabilities. */
	if (geteuid() == 0 && mw_proc_status(pid, &status) && status.uid == 0)
		return NULL;
	if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP &&
	    (geteuid() == 0 || file.st_gid != getegid()))
		return "is set-group-ID";
	return getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

static uint64_t next_word(pid_t pid, const struct mw_arch *arch, uint64_t *addr)
{
	uint64_t word = 0;

	syscall(SYS_ptrace, PTRACE_PEEKDATA, pid, *addr, &word);
	*addr += arch->word_bytes;
	return arch->word_bytes == sizeof(word) ? word : (uint32_t)word;
}

struct aux_vector {
	uint64_t values[AT_EXECFN + 1];
};

/*
 * /proc hides what another user's process runs, but its tracer may peek at its new stack. The
 * auxiliary vector lies past the arguments and the environment.
 */
static struct aux_vector read_aux_vector(pid_t pid)
{
	struct aux_vector aux = { 0 };
	struct mw_regs regs;

	if (!mw_regs_read(pid, &regs))
		return aux;

	uint64_t addr = regs.dwarf[regs.arch->dwarf_sp] + regs.arch->word_bytes;

	for (int lists = 2; lists;)
		lists -= !next_word(pid, regs.arch, &addr);
	for (uint64_t type; (type = next_word(pid, regs.arch, &addr)) != AT_NULL;) {
		uint64_t value = next_word(pid, regs.arch, &addr);

		if (type < MW_COUNT(aux.values))
			aux.values[type] = value;
	}
	return aux;
}

static char *peek_path(pid_t pid, uint64_t addr)
{
	char path[PATH_MAX + 1] = "";

	for (size_t at = 0; at < PATH_MAX && strlen(path) >= at; at += sizeof(long))
		syscall(SYS_ptrace, PTRACE_PEEKDATA, pid, addr + at, path + at);
	return mw_strdup(path);
}

/* Under no_new_privs the kernel ignores the file's bits, so then this never holds. */
static bool was_demoted(const struct aux_vector *aux)
{
	return aux->values[AT_SECURE] && aux->values[AT_UID] == aux->values[AT_EUID] &&
	       aux->values[AT_GID] == aux->values[AT_EGID];
}

void mw_privileges_check_exec(struct mw_tracer *tracer, const struct mw_traced_process *process)
{
	if (mw_privileges_are_kept(tracer->filtered))
		return;

	MW_FREED char *path = mw_proc_link(process->pid, "exe");
	const char *privilege = NULL;

	/* A file that may not be read is known only by execve's argument. */
	if (!path && process->exec_path)
		path = mw_strdup(process->exec_path);
	if (path) {
		privilege = privilege_of_file(path, process->pid);
	} else {
		struct aux_vector aux = read_aux_vector(process->pid);

		path = peek_path(process->pid, aux.values[AT_EXECFN]);
		if (*path == '/')
			privilege = privilege_of_file(path, process->pid);
		else if (was_demoted(&aux))
			privilege = "is set-user-ID or otherwise privileged";
	}
	if (privilege)
		mw_feed_warn(tracer->setup.feed, process->pid, MW_WARN_PRIVILEGES,
			     "%s %s, but %s if it needs them.", path, privilege,
			     why_denied(tracer));
}

void mw_privileges_check_stack(struct mw_tracer *tracer, const struct mw_task *task)
{
	struct mw_mappings *mappings = &task->process->space->mappings;

	/* Registers alone give one frame, or two where there is a link register. */
	if (mappings->unreadable_told || !task->stack ||
	    mw_stacks_get(tracer->setup.feed->stacks, task->stack)->depth > 2 ||
	    !mw_memory_is_forbidden(task->tid))
		return;
	mappings->unreadable_told = true;
	mw_feed_warn(
		tracer->setup.feed, task->process->pid, MW_WARN_UNREADABLE,
		"A process is not dumpable or has changed its ids, so its stacks are missing. Run memwatch %s.",
		mw_way_to_trace());
}
