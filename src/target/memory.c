#include "target/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>

#include "util/alloc.h"
#include "util/scoped.h"

bool mw_memory_open(struct mw_memory *memory, int access)
{
	if (memory->reader)
		return true;
	if (memory->fd < 0) {
		MW_FREED char *path = mw_format("/proc/%d/mem", (int)memory->tid);

		memory->fd = open(path, access | O_CLOEXEC);
	}
	return memory->fd >= 0;
}

void mw_memory_close(struct mw_memory *memory)
{
	mw_drop_fd(&memory->fd);
	memory->fd = -1;
}

bool mw_memory_is_forbidden(pid_t tid)
{
	struct mw_memory memory = mw_memory_of(tid);
	const bool is_forbidden = !mw_memory_open(&memory, O_RDONLY) && errno == EACCES;

	mw_memory_close(&memory);
	return is_forbidden;
}

size_t mw_memory_read_some(struct mw_memory memory, uint64_t addr, void *out, size_t len_bytes)
{
	if (memory.reader)
		return memory.reader->read_some(memory.reader, addr, out, len_bytes);

	const struct iovec ours = { out, len_bytes };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address of the target. */
	const struct iovec theirs = { (void *)(uintptr_t)addr, len_bytes };
	ssize_t done = memory.fd >= 0 ? pread(memory.fd, out, len_bytes, (off_t)addr)
				      : process_vm_readv(memory.tid, &ours, 1, &theirs, 1, 0);

	return done < 0 ? 0 : (size_t)done;
}

bool mw_memory_read(struct mw_memory memory, uint64_t addr, void *out, size_t len_bytes)
{
	errno = ESRCH; /* A process that has ended gives no bytes and no error. */
	return mw_memory_read_some(memory, addr, out, len_bytes) == len_bytes;
}

bool mw_memory_write(struct mw_memory memory, uint64_t addr, const void *bytes, size_t len_bytes)
{
	errno = ESRCH;
	return pwrite(memory.fd, bytes, len_bytes, (off_t)addr) == (ssize_t)len_bytes;
}

char *mw_memory_read_path(struct mw_memory memory, uint64_t addr)
{
	char path[PATH_MAX] = "";

	return mw_memory_read_some(memory, addr, path, sizeof(path) - 1) ? mw_strdup(path) : NULL;
}
