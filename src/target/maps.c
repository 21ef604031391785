#include "target/maps.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "core/event.h"
#include "util/scoped.h"

/* The PROCMAP_QUERY request of Linux 6.11, which older headers lack. */
struct vma_query {
	uint64_t size, flags, addr, start, end, vma_flags, page_bytes, offset, inode;
	uint32_t major, minor, name_bytes, build_id_bytes;
	uint64_t name_addr, build_id_addr;
};

#define QUERY_IOCTL _IOWR('f', 17, struct vma_query)
#define QUERY_READABLE 0x01U
#define QUERY_WRITABLE 0x02U
#define QUERY_EXECUTABLE 0x04U
#define QUERY_SHARED 0x08U
#define QUERY_OR_NEXT 0x10U

/* maps writes a newline in a path as \012. */
static void restore_newlines(char *name)
{
	for (char *at = strstr(name, "\\012"); at; at = strstr(at, "\\012")) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

bool mw_proc_parse_vma(char *line, struct mw_vma *vma)
{
	char *at = line;
	struct mw_vma parsed = { .start = strtoull(at, &at, 16) };

	if (*at != '-')
		return false;
	parsed.end = strtoull(at + 1, &at, 16);
	if (strnlen(at, 6) < 6)
		return false;
	parsed.flags = (at[1] == 'r' ? MW_F_READ : 0) | (at[2] == 'w' ? MW_F_WRITE : 0) |
		       (at[3] == 'x' ? MW_F_EXEC : 0) | (at[4] == 's' ? MW_F_SHARED : 0);
	parsed.offset = strtoull(at + 5, &at, 16);

	unsigned major = (unsigned)strtoul(at, &at, 16);

	if (*at != ':')
		return false;

	/* musl's makedev evaluates its arguments twice. */
	unsigned minor = (unsigned)strtoul(at + 1, &at, 16);

	parsed.device = makedev(major, minor);
	parsed.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	restore_newlines(at);
	parsed.name = at;
	*vma = parsed;
	return true;
}

/* The kernel's fixed pages are listed, but belong to no address space. */
static bool is_gate(const struct mw_vma *vma)
{
	return !strcmp(vma->name, "[vsyscall]");
}

bool mw_proc_maps(pid_t tid, struct mw_maps *maps)
{
	*maps = (struct mw_maps){ .text = mw_proc_read(tid, "maps", NULL) };

	uint64_t covered = 0;

	for (char *rest = maps->text; rest;) {
		struct mw_vma vma;

		if (!mw_proc_parse_vma(strsep(&rest, "\n"), &vma) || is_gate(&vma) ||
		    vma.end <= covered)
			continue;
		/* A running process can make lines overlap between two reads. */
		vma.start = MW_MAX(vma.start, covered);
		covered = vma.end;
		MW_VEC_PUSH(&maps->vmas, vma);
	}
	if (!covered)
		mw_proc_maps_release(maps);
	return covered != 0;
}

static bool query_vma(int maps, uint64_t addr, uint64_t flags, struct mw_vma *vma)
{
	struct vma_query query = { .size = sizeof(query), .flags = flags, .addr = addr };

	if (ioctl(maps, QUERY_IOCTL, &query) != 0)
		return false;
	*vma = (struct mw_vma){ .start = query.start,
				.end = query.end,
				.flags = (query.vma_flags & QUERY_WRITABLE ? MW_F_WRITE : 0) |
					 (query.vma_flags & QUERY_READABLE ? MW_F_READ : 0) |
					 (query.vma_flags & QUERY_EXECUTABLE ? MW_F_EXEC : 0) |
					 (query.vma_flags & QUERY_SHARED ? MW_F_SHARED : 0),
				.inode = query.inode,
				.name = "" };
	return true;
}

bool mw_proc_next_writable_vma(int maps, uint64_t addr, struct mw_vma *vma)
{
	return query_vma(maps, addr, QUERY_WRITABLE | QUERY_OR_NEXT, vma);
}

static bool find_listed_vma(pid_t tid, uint64_t addr, struct mw_vma *vma)
{
	struct mw_maps maps;
	bool found = false;

	if (!mw_proc_maps(tid, &maps))
		return false;
	for (size_t i = 0; !found && i < maps.vmas.count; i++) {
		*vma = maps.vmas.items[i];
		found = vma->start <= addr && addr < vma->end;
	}
	*vma = (struct mw_vma){ vma->start, vma->end, .flags = vma->flags, .inode = vma->inode,
				.name = "" };
	mw_proc_maps_release(&maps);
	return found;
}

bool mw_proc_vma_at(pid_t tid, uint64_t addr, struct mw_vma *vma)
{
	MW_CLOSED int maps = mw_proc_open(tid, "maps");

	if (maps < 0)
		return false;
	if (query_vma(maps, addr, 0, vma))
		return true;
	return errno != ENOENT && find_listed_vma(tid, addr, vma);
}

uint64_t mw_proc_max_map_count(void)
{
	MW_FREED char *text = mw_read_small_file("/proc/sys/vm/max_map_count");

	return text ? strtoull(text, NULL, 10) : 0;
}

void mw_proc_maps_release(struct mw_maps *maps)
{
	MW_VEC_FREE(&maps->vmas);
	free(maps->text);
	maps->text = NULL;
}
