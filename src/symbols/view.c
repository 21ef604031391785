#include "symbols/view.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "symbols/minidebug.h"
#include "util/scoped.h"
#include "util/text.h"
#include "util/vec.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define MAX_BUILD_ID_BYTES 64

/* A file that is looked for, and where it may be. */
struct debug_file_search {
	struct mw_bytes build_id;
	uint32_t checksum; /* Counts only where there is no build id. */
	MW_VEC(char *) paths;
};

static bool matches(const struct debug_file_search *search, Elf *elf)
{
	struct mw_bytes id = mw_elf_build_id(elf);
	struct mw_bytes file = mw_elf_bytes(elf);

	if (!search->build_id.len)
		return crc32_z(0, file.data, file.len) == search->checksum;
	return id.len == search->build_id.len && !memcmp(id.data, search->build_id.data, id.len);
}

static Elf *try_path(const struct debug_file_search *search, const char *root, const char *path)
{
	MW_FREED char *whole = mw_format("%s%s", root, path);
	Elf *elf = mw_elf_open(whole);

	if (elf && matches(search, elf) &&
	    (mw_elf_section_of_type(elf, SHT_SYMTAB) || mw_elf_section(elf, ".debug_str") ||
	     mw_elf_section(elf, ".debug_info")))
		return elf;
	mw_elf_close(elf);
	return NULL;
}

/* Looks under our root and then under the process's, and releases the paths. */
static Elf *finish(struct debug_file_search *search, pid_t pid)
{
	MW_FREED char *root = mw_format("/proc/%d/root", (int)pid);
	Elf *elf = NULL;

	for (size_t i = 0; i < search->paths.count; i++) {
		if (!elf)
			elf = try_path(search, "", search->paths.items[i]);
		if (!elf)
			elf = try_path(search, root, search->paths.items[i]);
		free(search->paths.items[i]);
	}
	MW_VEC_FREE(&search->paths);
	return elf;
}

/* What debuginfod-find or gdb has fetched before. */
static void add_cache_path(struct debug_file_search *search, const char *hex)
{
	static const char *const caches[][2] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};

	for (size_t i = 0; i < MW_COUNT(caches); i++) {
		const char *base = getenv(caches[i][0]);

		if (base && *base) {
			MW_VEC_PUSH(&search->paths,
				    mw_format("%s%s/%s/debuginfo", base, caches[i][1], hex));
			return;
		}
	}
}

/* `linked` may be NULL; else it is an absolute path, to be tried under each debug folder. */
static void add_debug_folders(struct debug_file_search *search, const char *linked)
{
	const char *own = getenv("MEMWATCH_DEBUG_PATH");
	MW_FREED char *list = mw_format("%s:" SYSTEM_DEBUG_FOLDER, own ? own : "");
	char hex[2 * MAX_BUILD_ID_BYTES + 1] = "";
	char *rest = NULL;

	for (size_t i = 0; i < MW_MIN(search->build_id.len, MAX_BUILD_ID_BYTES); i++)
		snprintf(hex + 2 * i, sizeof("ff"), "%02x", search->build_id.data[i]);
	for (char *at = strtok_r(list, ":", &rest); at; at = strtok_r(NULL, ":", &rest)) {
		if (*hex)
			MW_VEC_PUSH(&search->paths,
				    mw_format("%s/.build-id/%.2s/%s.debug", at, hex, hex + 2));
		if (linked) {
			MW_VEC_PUSH(&search->paths, mw_format("%s%s", at, linked));
			MW_VEC_PUSH(&search->paths,
				    mw_format("%s/%s", at, mw_text_basename(linked)));
		}
	}
	if (*hex)
		add_cache_path(search, hex);
}

static char *beside(const char *path, const char *folder, const char *name)
{
	return mw_format("%.*s%s%s", (int)(mw_text_basename(path) - path), path, folder, name);
}

Elf *mw_elf_view_debug_elf(struct mw_elf_view *view)
{
	if (view->sought_debug_elf || !view->elf)
		return view->debug_elf;
	view->sought_debug_elf = true;

	struct debug_file_search search = { .build_id = mw_elf_build_id(view->elf) };
	const char *link = dwelf_elf_gnu_debuglink(view->elf, &search.checksum);
	MW_FREED char *linked = link ? beside(view->path, "", link) : NULL;

	add_debug_folders(&search, linked);
	if (linked) {
		MW_VEC_PUSH(&search.paths, beside(view->path, ".debug/", link));
		MW_VEC_PUSH(&search.paths, mw_strdup(linked));
	}
	view->debug_elf = finish(&search, view->pid);
	return view->debug_elf;
}

Elf *mw_elf_view_mini_elf(struct mw_elf_view *view)
{
	size_t len_bytes = 0;

	if (!view->sought_mini_elf) {
		view->sought_mini_elf = true;
		view->mini_file = mw_minidebug_unpack(view->elf, &len_bytes);
		view->mini_elf = elf_memory(view->mini_file, len_bytes);
	}
	return view->mini_elf;
}

/* libdw wants the attribute as part of the type. */
__attribute__((noreturn)) static void out_of_memory(void)
{
	mw_alloc_fail();
}

static Dwarf *open_dwarf(Elf *elf)
{
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (dwarf)
		dwarf_new_oom_handler(dwarf, out_of_memory);
	return dwarf;
}

/* False if a shared file is needed and missing: libdw would open whatever the link names. */
static bool link_shared(struct mw_elf_view *view)
{
	const char *link = NULL;
	const void *id = NULL;
	ssize_t id_bytes = dwelf_dwarf_gnu_debugaltlink(view->dwarf, &link, &id);

	if (id_bytes <= 0)
		return true;

	struct debug_file_search search = { .build_id = { id, (size_t)id_bytes } };
	char *linked = *link == '/' ? mw_strdup(link) : beside(view->path, "", link);

	add_debug_folders(&search, linked);
	MW_VEC_PUSH(&search.paths, linked);
	view->shared_elf = finish(&search, view->pid);
	view->shared_dwarf = open_dwarf(view->shared_elf);
	if (view->shared_dwarf)
		dwarf_setalt(view->dwarf, view->shared_dwarf);
	return view->shared_dwarf != NULL;
}

Dwarf *mw_elf_view_dwarf(struct mw_elf_view *view)
{
	if (view->sought_dwarf)
		return view->dwarf;
	view->sought_dwarf = true;
	view->dwarf = open_dwarf(view->elf);
	if (!view->dwarf)
		view->dwarf = open_dwarf(mw_elf_view_debug_elf(view));
	if (view->dwarf && !link_shared(view)) {
		dwarf_end(view->dwarf);
		view->dwarf = NULL;
	}
	return view->dwarf;
}

void mw_elf_view_close(struct mw_elf_view *view)
{
	dwarf_end(view->dwarf);
	dwarf_end(view->shared_dwarf);
	mw_elf_close(view->shared_elf);
	elf_end(view->mini_elf);
	free(view->mini_file);
	mw_elf_close(view->debug_elf);
	mw_elf_close(view->elf);
}
