/* The one way to a process's memory. A process may vanish at any moment, so each can fail quietly.
 */
#ifndef MW_TARGET_MEMORY_H
#define MW_TARGET_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Stands in for a process, as a core file does. Its owner embeds it. */
struct mw_memory_reader {
	size_t (*read_some)(const struct mw_memory_reader *reader, uint64_t addr, void *out,
			    size_t len_bytes);
};

struct mw_memory {
	pid_t tid;                             /* A live thread of the process. */
	int fd;                                /* Its /proc/TID/mem, or -1. */
	const struct mw_memory_reader *reader; /* If not NULL, it serves every read. */
};

/* Needs no closing. It reads only what the process itself may read, and cannot write. */
static inline struct mw_memory mw_memory_of(pid_t tid)
{
	return (struct mw_memory){ .tid = tid, .fd = -1 };
}

/*
 * Opens /proc/TID/mem, with O_RDONLY or O_RDWR. From then on a read is a third cheaper, page
 * protections do not count, and the memory stays that of the program that tid runs now. A write
 * keeps the instruction cache right. Sets errno when it fails, and leaves the memory readable.
 */
bool mw_memory_open(struct mw_memory *memory, int access);
void mw_memory_close(struct mw_memory *memory);

/* Whether the kernel keeps it from us, as when the process is not dumpable. */
bool mw_memory_is_forbidden(pid_t tid);

/* As much as is mapped from addr on. */
size_t mw_memory_read_some(struct mw_memory memory, uint64_t addr, void *out, size_t len_bytes);

/* All or nothing. They set errno when they fail. */
bool mw_memory_read(struct mw_memory memory, uint64_t addr, void *out, size_t len_bytes);
bool mw_memory_write(struct mw_memory memory, uint64_t addr, const void *bytes, size_t len_bytes);

/* The path that stands at addr, or NULL. The caller frees it. */
char *mw_memory_read_path(struct mw_memory memory, uint64_t addr);

#endif
