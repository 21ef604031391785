/* The names of owners, from symbol tables alone. */
#include <ctype.h>
#include <string.h>

#include "inspect/roots/state.h"
#include "symbols/data.h"
#include "symbols/demangle.h"
#include "util/text.h"

/* Variables of the C and C++ libraries that most programs have, and that few people know. */
static const struct {
	const char *symbol, *name;
} library_variables[] = {
	{ "_IO_2_1_stdin_", "stdin's buffer" },
	{ "_IO_2_1_stdout_", "stdout's buffer" },
	{ "_IO_2_1_stderr_", "stderr's buffer" },
	{ "_IO_list_all", "open FILE streams" },
	{ "ofl_head", "open FILE streams" },
	{ "_rtld_global", "the dynamic linker" },
	{ "_rtld_local", "the dynamic linker" },
	{ "_rtld_global_ro", "the dynamic linker" },
	{ "_nl_global_locale", "the locale" },
	{ "__environ", "environ" },
	{ "_environ", "environ" },
	{ "last_environ", "environ" },
	{ "__exit_funcs", "atexit handlers" },
	{ "__pthread_tsd_main", "pthread_setspecific" },
	{ "_ZN12_GLOBAL__N_114emergency_poolE", "the C++ library's reserve for exceptions" },
};

static const struct {
	enum mw_owner_kind kind;
	const char *name;
} area_owners[] = {
	[MW_AREA_OUTER_STACK] = { MW_OWNER_STACK, "frames that were not unwound" },
	[MW_AREA_ARGUMENTS] = { MW_OWNER_STACK, "arguments and environment" },
	[MW_AREA_DESCRIPTOR] = { MW_OWNER_THREAD_LOCAL, "threads' descriptors" },
	[MW_AREA_KEYS] = { MW_OWNER_THREAD_LOCAL, "pthread_setspecific" },
	[MW_AREA_ENDED_THREAD] = { MW_OWNER_THREAD_LOCAL, "ended threads' descriptors" },
};

static uint32_t number_of(struct mw_roots *roots, enum mw_owner_kind kind, const char *name)
{
	for (uint64_t key = mw_hash_bytes(name, strlen(name)) + kind;; key++) {
		struct mw_map_slot *slot = mw_map_put(&roots->numbers, key);

		if (!slot->number) {
			MW_VEC_PUSH(
				&roots->owners,
				(struct mw_owner){ kind, mw_root_keep(roots, mw_strdup(name)) });
			slot->number = roots->owners.count;
		}

		const struct mw_owner *owner = &roots->owners.items[slot->number - 1];

		if (owner->kind == kind && !strcmp(owner->name, name))
			return (uint32_t)slot->number - 1;
	}
}

static const char *name_of_file(const struct mw_root_file *file)
{
	return mw_text_basename(mw_module_path(file->module));
}

/* gcc numbers a function's static variables, differently from one build to the next. */
static void drop_number(char *name)
{
	char *dot = strrchr(name, '.');

	if (dot && dot > name && isdigit((uint8_t)dot[1]))
		*dot = '\0';
}

/* A variable whose type is std::string or std::list has "[abi:cxx11]" after its name. */
static void drop_abi_tags(char *name)
{
	char *tag, *end;

	while ((tag = strstr(name, "[abi:")) && (end = strchr(tag, ']')))
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* Rust's thread_local! keeps the value in a variable of its own, within the one that was written.
 */
static void drop_rust_internals(char *name)
{
	static const char *const starts[] = { "::{{constant}}", "::{constant#", "::__getit" };

	for (size_t i = 0; i < MW_COUNT(starts); i++) {
		char *internal = strstr(name, starts[i]);

		if (internal)
			*internal = '\0';
	}
}

static char *name_of_variable(const struct mw_root_file *file, const struct mw_elf_symbol *symbol)
{
	const size_t len = strcspn(symbol->name, "@");

	for (size_t i = 0; i < MW_COUNT(library_variables); i++)
		if (!strncmp(symbol->name, library_variables[i].symbol, len) &&
		    !library_variables[i].symbol[len])
			return mw_strdup(library_variables[i].name);

	MW_FREED char *name = mw_demangle(symbol->name);

	drop_number(name);
	drop_abi_tags(name);
	drop_rust_internals(name);
	/* A library's `buffer` is not to be taken for the program's. */
	if (!file->is_program && symbol->binding == STB_LOCAL)
		return mw_format("%s in %s", name, name_of_file(file));
	return mw_strdup(name);
}

static uint32_t of_variable(struct mw_roots *roots, enum mw_owner_kind kind,
			    const struct mw_root_file *file, const struct mw_elf_symbol *symbol)
{
	if (!symbol) {
		MW_FREED char *name =
			mw_format("%sdata of %s", kind == MW_OWNER_GLOBAL ? "" : "thread-local ",
				  name_of_file(file));

		return number_of(roots, kind, name);
	}

	struct mw_map_slot *slot = mw_map_put(&roots->by_symbol, (uintptr_t)symbol);

	if (!slot->number) {
		MW_FREED char *name = name_of_variable(file, symbol);

		slot->number = number_of(roots, kind, name) + UINT64_C(1);
	}
	return (uint32_t)slot->number - 1;
}

static uint32_t of_mapping(struct mw_roots *roots, uint64_t addr)
{
	const struct mw_vma *vma = mw_root_vma_at(roots, addr);

	if (vma && mw_text_starts(vma->name, "/dev/zero"))
		return number_of(roots, MW_OWNER_MAPPING, "shared anonymous memory");
	return number_of(roots, MW_OWNER_MAPPING,
			 vma && vma->name[0] ? vma->name : "anonymous memory");
}

uint32_t mw_roots_owner_of(struct mw_roots *roots, struct mw_root_word word)
{
	struct mw_frame_slot slot;

	if (mw_root_frame_slot(roots, word, &slot)) {
		MW_FREED char *name = mw_root_frame_name(roots, slot.thread, slot.frame);

		return number_of(roots, MW_OWNER_STACK, name);
	}
	if (!word.addr)
		return word.thread < roots->thread_count
			       ? number_of(roots, MW_OWNER_STACK, "registers")
			       : number_of(roots, MW_OWNER_MAPPING, "an epoll set");

	const struct mw_root_area *area = mw_root_area_at(roots, word.addr);
	const struct mw_root_file *file = mw_root_file_at(roots, word.addr);

	if (area && area->kind == MW_AREA_TLS)
		return of_variable(
			roots, MW_OWNER_THREAD_LOCAL, area->file,
			mw_module_tls_at(area->file->module, word.addr - area->range.start));
	if (area)
		return number_of(roots, area_owners[area->kind].kind, area_owners[area->kind].name);
	if (file)
		return of_variable(roots, MW_OWNER_GLOBAL, file,
				   mw_module_data_at(file->module, word.addr - file->bias));
	return of_mapping(roots, word.addr);
}

struct mw_owner mw_roots_owner(struct mw_roots *roots, uint32_t number)
{
	return roots->owners.items[number];
}
