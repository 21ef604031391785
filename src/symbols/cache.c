#include "symbols/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "symbols/mounts.h"
#include "symbols/recover.h"
#include "symbols/state.h"
#include "target/memory.h"
#include "target/proc.h"
#include "util/text.h"

#define DELETED_MARK " (deleted)"
#define MAX_HELD_FDS 32
#define MAX_WARNINGS 5

struct mw_module_cache {
	const struct mw_feed *feed;
	unsigned spare_fds, warnings;
	MW_VEC(struct mw_module *) all;
	struct mw_map by_identity;
	struct mw_mounts mounts;
	struct mw_module *agent;
};

/* A way to the file behind a mapping. */
struct route {
	char path[PATH_MAX + 64];
	struct stat status;
};

struct mw_module_cache *mw_module_cache_new(const struct mw_feed *feed)
{
	struct mw_module_cache *cache = mw_alloc(1, sizeof(*cache));

	cache->feed = feed;
	cache->spare_fds = MAX_HELD_FDS;
	mw_mounts_init(&cache->mounts);
	return cache;
}

void mw_module_cache_free(struct mw_module_cache *cache)
{
	if (!cache)
		return;
	while (cache->all.count)
		mw_module_free(cache->all.items[--cache->all.count]);
	MW_VEC_FREE(&cache->all);
	mw_map_clear(&cache->by_identity);
	mw_mounts_release(&cache->mounts);
	free(cache);
}

static struct mw_module *add_module(struct mw_module_cache *cache)
{
	struct mw_module *module = mw_alloc(1, sizeof(*module));

	MW_VEC_PUSH(&cache->all, module); /* NOLINT(bugprone-sizeof-expression) */
	return module;
}

struct mw_module *mw_module_cache_add_generated(struct mw_module_cache *cache, pid_t pid)
{
	struct mw_module *module = add_module(cache);

	module->perfmap = mw_perfmap_new(pid, &cache->spare_fds);
	return module;
}

struct mw_module *mw_module_cache_agent(struct mw_module_cache *cache, const void *elf,
					size_t elf_bytes)
{
	if (cache->agent)
		return cache->agent;

	struct mw_module *agent = add_module(cache);

	elf_version(EV_CURRENT);
	agent->recovered = mw_copy(elf, elf_bytes, 1);
	agent->view = (struct mw_elf_view){ .elf = elf_memory(agent->recovered, elf_bytes),
					    .sought_debug_elf = true };
	agent->fingerprint = mw_elf_fingerprint(agent->view.elf);
	cache->agent = agent;
	return agent;
}

static struct mw_module *add_file(struct mw_module_cache *cache, pid_t tid, const char *path,
				  Elf *const elves[2])
{
	struct mw_module *module = add_module(cache);

	module->path = mw_strdup(path);
	module->path_id = mw_stacks_add_string(cache->feed->stacks, path);
	module->fingerprint = mw_elf_fingerprint(elves[0]);
	module->view = (struct mw_elf_view){ .elf = elves[0], .path = module->path, .pid = tid };
	module->names.view =
		(struct mw_elf_view){ .elf = elves[1], .path = module->path, .pid = tid };
	return module;
}

/* Only inodes are compared: on btrfs and overlayfs, maps and stat give different devices. */
__attribute__((format(printf, 3, 4))) static bool try_route(struct route *route, ino_t inode,
							    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(route->path, sizeof(route->path), format, args);
	va_end(args);
	return stat(route->path, &route->status) == 0 && (!inode || route->status.st_ino == inode);
}

static bool find_route(struct route *route, pid_t tid, const struct mw_code_range *range)
{
	if (range->core)
		return range->inode && try_route(route, range->inode, "%s", range->path);
	if (range->fd >= 0)
		return try_route(route, 0, "/proc/%d/fd/%d", tid, range->fd);
	/* maps shows a path from our root if the file can be reached from there, as in a chroot. */
	return range->inode &&
	       (try_route(route, range->inode, "/proc/%d/root%s", tid, range->path) ||
		try_route(route, range->inode, "/proc/%d/exe", tid) ||
		try_route(route, 0, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->addr,
			  range->addr + range->len_bytes) ||
		try_route(route, range->inode, "%s", range->path));
}

static uint64_t identity(const char *path, const uint64_t *facts, size_t count)
{
	return mw_hash(mw_hash_bytes(path, strlen(path))) ^
	       mw_hash_bytes(facts, count * sizeof(*facts));
}

/* NULL with errno set on failure. */
static struct mw_module *open_file(struct mw_module_cache *cache, pid_t tid, const char *path,
				   const struct route *route)
{
	const struct stat *status = &route->status;
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)status->st_mtim.tv_sec,
				   (uint64_t)status->st_mtim.tv_nsec };
	uint64_t key = identity(path, facts, MW_COUNT(facts));
	struct mw_module *module = mw_map_pointer(&cache->by_identity, key);

	if (module && mw_module_intact(module))
		return module;

	MW_CLOSED int fd = mw_file_open(AT_FDCWD, route->path);
	Elf *elves[2] = { fd < 0 ? NULL : mw_elf_map(fd) };

	if (!elves[0])
		return NULL;

	MW_CLOSED int copy =
		mw_mounts_copy_file(&cache->mounts, tid, fd, mw_elf_bytes(elves[0]).len);

	if (copy >= 0) {
		mw_elf_close(elves[0]);
		elves[0] = mw_elf_map(copy);
	}
	elves[1] = mw_elf_map(copy >= 0 ? copy : fd);
	module = add_file(cache, tid, path, elves);
	mw_map_put(&cache->by_identity, key)->pointer = module;
	return module;
}

static struct mw_module *recover(struct mw_module_cache *cache, pid_t tid, const char *path,
				 const struct mw_code_range *range, int failure)
{
	const struct mw_memory memory = range->core ? *range->core : mw_memory_of(tid);
	uint64_t facts[] = { range->device, range->inode, 0 };
	uint8_t head[MW_FINGERPRINT_BYTES];
	size_t len_bytes = 0;

	if (mw_memory_read(memory, range->addr, head, sizeof(head)))
		facts[2] = mw_hash_bytes(head, sizeof(head));

	struct mw_map_slot *slot =
		mw_map_put(&cache->by_identity, identity(path, facts, MW_COUNT(facts)));

	if (slot->pointer)
		return slot->pointer;

	/* While a library is being loaded, its other segments are not yet in place. */
	char *file = range->fd < 0 ? mw_recover_file(memory, range, &len_bytes) : NULL;
	Elf *elves[2] = { elf_memory(file, len_bytes), elf_memory(file, len_bytes) };
	struct mw_module *module = add_file(cache, tid, path, elves);

	module->recovered = file;
	module->failure = failure;
	module->warned = range->core != NULL; /* Its reader knows more, and has said so. */
	slot->pointer = module;
	return module;
}

/* Runtimes map their generated code from these so as to see it twice. */
static bool is_shared_memory(const char *path)
{
	return mw_text_starts(path, "/memfd:") || mw_text_starts(path, "/dev/") ||
	       mw_text_starts(path, "/SYSV");
}

struct mw_module *mw_module_cache_find(struct mw_module_cache *cache, pid_t tid,
				       const struct mw_code_range *range, ino_t *inode)
{
	MW_FREED char *path = mw_strdup(range->path);
	struct route route;

	if (!strcmp(path, "[vdso]"))
		return recover(cache, tid, path, range, 0);
	if (*path != '/' && !range->core)
		return NULL;
	if (mw_text_ends(path, DELETED_MARK))
		path[strlen(path) - strlen(DELETED_MARK)] = '\0';

	bool found = find_route(&route, tid, range);
	struct mw_module *module = found ? open_file(cache, tid, path, &route) : NULL;
	int failure = found ? errno : ENOENT;

	*inode = found && range->fd >= 0 ? route.status.st_ino : range->inode;
	if (module || failure == ENOEXEC)
		return module;
	module = recover(cache, tid, path, range, failure);
	return module->recovered || !is_shared_memory(path) ? module : NULL;
}

void mw_module_cache_warn_unread(struct mw_module_cache *cache, struct mw_module *module, pid_t pid)
{
	const char *remedy = "Run memwatch as a user who can read it.";

	if (!module->failure || module->warned || cache->warnings >= MAX_WARNINGS)
		return;
	module->warned = true;
	cache->warnings++;
	if (module->failure == ENOENT)
		remedy = "It was deleted or replaced; root can still read it.";
	else if (module->failure == EMFILE || module->failure == ENFILE)
		remedy = "Raise the limit with ulimit -n.";
	else if (module->failure == ENOMEM)
		remedy = "Trace fewer programs at a time.";
	mw_feed_warn(cache->feed, pid, MW_WARN_NO_SYMBOLS,
		     "Some frames in %s have no name, because it cannot be read (%s). %s",
		     module->path, strerror(module->failure), remedy);
}
