#include "symbols/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/alloc.h"
#include "util/map.h"
#include "util/scoped.h"

/* Half of the mappings that Linux allows a process by default. */
#define MAX_MAPPED_FILES 32768

static struct guarded {
	_Atomic uintptr_t start, end; /* start is 0 in a free slot. */
} guarded[MAX_MAPPED_FILES];
static _Atomic size_t guarded_count;
static _Thread_local volatile bool mapping_now; /* libelf reads before we know where. */
static struct sigaction earlier_action;
static uintptr_t page_bytes;

static uintptr_t guarded_end(uintptr_t addr)
{
	for (size_t i = 0; i < guarded_count; i++)
		if (addr >= guarded[i].start && addr < guarded[i].end)
			return guarded[i].end;
	return mapping_now ? addr + 1 : 0;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;
	uintptr_t end = info->si_code == BUS_ADRERR ? guarded_end((uintptr_t)info->si_addr) : 0;

	(void)context;
	if (!end || mmap(page, end - (uintptr_t)page, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
		sigaction(number, &earlier_action, NULL);
		raise(number);
	}
	errno = saved_errno;
}

static void prepare(void)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS, &action, &earlier_action);
	elf_version(EV_CURRENT);
}

static bool guard(Elf *elf)
{
	struct mw_bytes bytes = mw_elf_bytes(elf);

	for (size_t slot = 0; bytes.data && slot < MAX_MAPPED_FILES; slot++) {
		uintptr_t none = 0;

		if (guarded[slot].start ||
		    !atomic_compare_exchange_strong(&guarded[slot].start, &none,
						    (uintptr_t)bytes.data))
			continue;
		guarded[slot].end = (uintptr_t)bytes.data + bytes.len;
		for (size_t count = guarded_count; count <= slot;)
			atomic_compare_exchange_weak(&guarded_count, &count, slot + 1);
		return true;
	}
	return false;
}

int mw_file_open(int folder, const char *path)
{
	MW_CLOSED int handle = openat(folder, path, O_PATH | O_CLOEXEC);
	struct stat status;
	char again[64];

	if (handle < 0 || fstat(handle, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = ENOEXEC;
		return -1;
	}
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	/* O_NONBLOCK: a lease on the file would make us wait. */
	return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

Elf *mw_elf_map(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char magic[SELFMAG];

	pthread_once(&once, prepare);
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
		errno = ENOEXEC;
		return NULL;
	}
	mapping_now = true;

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool is_elf = elf_kind(elf) == ELF_K_ELF;
	/* With no descriptor, libelf has bytes to give only if it has mapped them. */
	bool usable = is_elf && elf_cntl(elf, ELF_C_FDDONE) == 0 && guard(elf);

	mapping_now = false;
	if (usable)
		return elf;
	elf_end(elf);
	errno = is_elf ? ENOMEM : ENOEXEC;
	return NULL;
}

Elf *mw_elf_open(const char *path)
{
	MW_CLOSED int fd = mw_file_open(AT_FDCWD, path);

	return fd < 0 ? NULL : mw_elf_map(fd);
}

void mw_elf_close(Elf *elf)
{
	uintptr_t start = (uintptr_t)mw_elf_bytes(elf).data;

	for (size_t i = guarded_count; start && i-- > 0;) {
		if (guarded[i].start == start && guarded[i].end) {
			guarded[i].end = 0;
			guarded[i].start = 0;
			break;
		}
	}
	elf_end(elf);
}

static bool map_in_place(Elf *elf, int flags, int fd)
{
	struct mw_bytes bytes = mw_elf_bytes(elf);

	return mmap((void *)bytes.data, bytes.len, PROT_READ, MAP_PRIVATE | MAP_FIXED | flags, fd,
		    0) != MAP_FAILED;
}

void mw_elf_release_file(Elf *elf)
{
	if (elf)
		map_in_place(elf, MAP_ANONYMOUS, -1);
}

bool mw_elf_regain_file(Elf *elf, int fd)
{
	if (fd >= 0 && map_in_place(elf, 0, fd))
		return true;
	mw_elf_release_file(elf); /* A failed MAP_FIXED may leave a hole. */
	return false;
}

bool mw_elf_copy_file(Elf *elf, int fd)
{
	const struct mw_bytes bytes = mw_elf_bytes(elf);
	void *copy = (void *)bytes.data;

	if (map_in_place(elf, MAP_ANONYMOUS, -1) &&
	    mprotect(copy, bytes.len, PROT_READ | PROT_WRITE) == 0 &&
	    pread(fd, copy, bytes.len, 0) == (ssize_t)bytes.len)
		return true;
	mw_elf_release_file(elf);
	return false;
}

uint64_t mw_file_version(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)status->st_ctim.tv_sec,
				   (uint64_t)status->st_ctim.tv_nsec };

	return mw_hash_bytes(facts, sizeof(facts));
}

int mw_file_open_version(const char *path, uint64_t version)
{
	int fd = mw_file_open(AT_FDCWD, path);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) != 0 || mw_file_version(&status) != version))
		mw_drop_fd(&fd);
	return fd;
}

Elf_Scn *mw_elf_section(Elf *elf, const char *name)
{
	size_t names = 0;
	GElf_Shdr header;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *at = elf_nextscn(elf, NULL); at; at = elf_nextscn(elf, at)) {
		if (!gelf_getshdr(at, &header) || header.sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, header.sh_name);

		if (found && !strcmp(found, name))
			return at;
	}
	return NULL;
}

Elf_Scn *mw_elf_section_of_type(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *at = elf_nextscn(elf, NULL); at; at = elf_nextscn(elf, at))
		if (gelf_getshdr(at, &header) && header.sh_type == type)
			return at;
	return NULL;
}

struct mw_bytes mw_elf_bytes(Elf *elf)
{
	struct mw_bytes bytes = { 0 };

	bytes.data = (const uint8_t *)elf_rawfile(elf, &bytes.len);
	return bytes;
}

struct mw_bytes mw_elf_build_id(Elf *elf)
{
	const void *id = NULL;
	ssize_t len = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	return (struct mw_bytes){ id, len > 0 ? (size_t)len : 0 };
}

bool mw_elf_next_segment(Elf *elf, uint32_t type, size_t *index, GElf_Phdr *segment)
{
	size_t count = 0;

	if (!elf || elf_getphdrnum(elf, &count) != 0)
		return false;
	while (*index < count)
		if (gelf_getphdr(elf, (int)(*index)++, segment) && segment->p_type == type)
			return true;
	return false;
}

struct mw_bytes mw_elf_loaded(Elf *elf, uint64_t addr)
{
	struct mw_bytes file = mw_elf_bytes(elf);
	GElf_Phdr load;

	for (size_t i = 0; mw_elf_next_segment(elf, PT_LOAD, &i, &load);) {
		uint64_t into = addr - load.p_vaddr;

		if (load.p_offset >= file.len)
			continue;

		uint64_t len = MW_MIN(load.p_filesz, file.len - load.p_offset);

		if (into < len)
			return (struct mw_bytes){ file.data + load.p_offset + into, len - into };
	}
	return (struct mw_bytes){ 0 };
}
