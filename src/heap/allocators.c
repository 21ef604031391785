#include "heap/allocators.h"

#include <string.h>

#include "arch/arch.h"
#include "heap/allocator_table.h"
#include "inject/functions.h"
#include "inject/hooks.h"
#include "util/text.h"

#define MAX_NAME_BYTES 128

struct function {
	const struct mw_allocator_function *kind;
	const char *name;
	uint64_t addr; /* In the file. */
	enum mw_patch_verdict verdict;
	struct mw_patch patch;
};

struct allocator {
	MW_VEC(struct function) functions;
	uint64_t malloc_addr, memalign_addr;
	uint64_t brk_addr; /* glibc's, if it can be hooked; else 0. */
	struct mw_patch brk_patch;
	bool is_known; /* It is complex enough that its callers count on no scratch register. */
	bool is_malloc_plain;  /* It is known to call no other entry, as a wrapper would. */
	bool is_realloc_plain; /* The same, if it is given a block and has memory to spare. */
	bool has_nameless_entries;
	bool is_sanitizer;
	uint64_t emptying_addr, emptying_bytes; /* The code that empties glibc's thread cache. */
};

static const struct mw_elf_symbol *find(struct mw_functions *functions, const char *prefix,
					const char *name)
{
	char whole[MAX_NAME_BYTES];

	(void)snprintf(whole, sizeof(whole), "%s%s", prefix, name);

	const struct mw_elf_symbol *function = mw_functions_find(functions, whole);

	return function && !function->indirect ? function : NULL;
}

static uint64_t addr_of(struct mw_functions *functions, const char *name)
{
	const struct mw_elf_symbol *function = find(functions, "", name);

	return function ? function->addr : 0;
}

/* Lone functions that merely have one of the names are left alone. */
static bool has_family(struct mw_functions *functions, const char *prefix)
{
	return (find(functions, prefix, "malloc") && find(functions, prefix, "free")) ||
	       (find(functions, prefix, "mallocx") && find(functions, prefix, "sdallocx")) ||
	       (find(functions, prefix, "malloc_aligned") && find(functions, prefix, "free"));
}

/* Chromium and Electron hand all of it to PartitionAlloc, under names that glibc has dropped too.
 */
static bool is_chromium_shim(struct mw_functions *functions)
{
	uint64_t free_addr = addr_of(functions, "free");

	/* tcmalloc and mimalloc have the same aliases, and name all their entries. */
	return free_addr && !addr_of(functions, "tc_malloc") && !addr_of(functions, "mi_malloc") &&
	       addr_of(functions, "_ZdlPv") == free_addr &&
	       addr_of(functions, "__libc_cfree") == free_addr;
}

/*
 * Only for these is malloc known to do the same as operator new. A program's own operators, the C++
 * library's and a sanitizer's are never touched; tcmalloc's debug build checks that calls pair up.
 */
static bool has_own_operators(struct mw_functions *functions, const char *path, bool is_chromium)
{
	uint64_t new_addr = addr_of(functions, "_Znwm");

	if (!new_addr || !addr_of(functions, "malloc") || !addr_of(functions, "memalign") ||
	    strstr(path, "_debug.so") || addr_of(functions, "_ZN11MallocBlock8AllocateEmi"))
		return false;
	return is_chromium || new_addr == addr_of(functions, "tc_new") ||
	       new_addr == addr_of(functions, "mi_new") ||
	       (addr_of(functions, "mallocx") &&
		(strstr(path, "libjemalloc") || addr_of(functions, "_ZL9handleOOMmb")));
}

static void add(struct allocator *allocator, struct mw_functions *functions,
		const struct mw_allocator_function *kind, const struct mw_elf_symbol *found)
{
	struct function function = { kind, found->name, found->addr, MW_PATCH_OK, { 0 } };

	for (size_t i = 0; i < allocator->functions.count; i++)
		if (allocator->functions.items[i].addr == found->addr)
			return;
	function.verdict = mw_functions_plan(functions, found, &function.patch);
	MW_VEC_PUSH(&allocator->functions, function);
}

static void add_family(struct allocator *allocator, struct mw_functions *functions,
		       enum mw_allocator_family family, const char *prefix)
{
	for (const struct mw_allocator_function *kind = mw_allocator_functions; kind->name;
	     kind++) {
		const struct mw_elf_symbol *found =
			kind->family == family ? find(functions, prefix, kind->name) : NULL;

		if (found)
			add(allocator, functions, kind, found);
	}
}

/* That code has no exported name, so in a shared glibc any of its own frees may be one. */
static void find_emptying(struct allocator *allocator, struct mw_functions *functions)
{
	const struct mw_elf_symbol *function = find(functions, "", "tcache_thread_shutdown");

	if (!function)
		function = find(functions, "", "__malloc_arena_thread_freeres");
	if (function) {
		allocator->emptying_addr = function->addr;
		allocator->emptying_bytes = function->len_bytes;
	} else if (find(functions, "", "gnu_get_libc_version")) {
		allocator->emptying_bytes = UINT64_MAX;
	}
}

/* On x86_64 it leaves the second argument as it is. Its syscall must stay put, to be in stacks. */
static void find_brk(struct allocator *allocator, struct mw_functions *functions)
{
	const struct mw_elf_symbol *function = find(functions, "", "brk");

	if (function && mw_arch_native() == &mw_arch_x86_64 &&
	    find(functions, "", "gnu_get_libc_version") &&
	    mw_functions_plan(functions, function, &allocator->brk_patch) == MW_PATCH_OK &&
	    allocator->brk_patch.step_count == 1)
		allocator->brk_addr = function->addr;
}

static bool is_known(struct mw_functions *functions, const char *path)
{
	static const char *const marks[] = { "mallocx",   "je_mallocx", "_rjem_mallocx",
					     "tc_malloc", "mi_malloc",  "__libc_malloc_impl" };

	for (size_t i = 0; i < MW_COUNT(marks); i++)
		if (addr_of(functions, marks[i]))
			return true;
	return addr_of(functions, "malloc") == addr_of(functions, "__libc_malloc") ||
	       strstr(path, "musl");
}

struct search {
	struct allocator *allocator;
	struct mw_functions *functions;
};

/* A library that builds jemalloc in chooses a prefix of its own, such as je_arrow_. */
static void add_renamed(void *context, const struct mw_elf_symbol *function, const char *name)
{
	static const char mark[] = "sdallocx";
	const struct search *search = context;
	char prefix[MAX_NAME_BYTES / 2];
	size_t len = strlen(function->name);

	(void)name;
	if (!mw_text_ends(function->name, mark) || len - strlen(mark) >= sizeof(prefix))
		return;
	(void)snprintf(prefix, sizeof(prefix), "%.*s", (int)(len - strlen(mark)), function->name);
	if (find(search->functions, prefix, "mallocx") &&
	    find(search->functions, prefix, "mallctl"))
		add_family(search->allocator, search->functions, MW_FAMILY_PREFIXED, prefix);
}

static void *study(struct mw_module *module)
{
	MW_SCOPED(mw_functions) functions = mw_functions_new(module);
	struct allocator *allocator = mw_alloc(1, sizeof(*allocator));

	for (const char *const *prefix = mw_allocator_prefixes; *prefix; prefix++)
		if (has_family(functions, *prefix))
			add_family(allocator, functions, MW_FAMILY_PREFIXED, *prefix);
	mw_functions_match(functions, "*sdallocx", add_renamed,
			   &(struct search){ allocator, functions });
	if (!allocator->functions.count)
		return allocator;

	const bool is_chromium = is_chromium_shim(functions);

	if (has_own_operators(functions, mw_module_path(module), is_chromium))
		add_family(allocator, functions, MW_FAMILY_OPERATOR, "");
	add_family(allocator, functions, MW_FAMILY_EXACT, "");
	allocator->malloc_addr = addr_of(functions, "malloc");
	allocator->memalign_addr = addr_of(functions, "memalign");
	allocator->is_malloc_plain =
		allocator->malloc_addr == addr_of(functions, "__libc_malloc") ||
		strstr(mw_module_path(module), "libjemalloc");
	allocator->is_realloc_plain = addr_of(functions, "gnu_get_libc_version") ||
				      strstr(mw_module_path(module), "libjemalloc");
	allocator->is_known = is_known(functions, mw_module_path(module));
	allocator->has_nameless_entries = is_chromium;
	allocator->is_sanitizer = addr_of(functions, "__sanitizer_get_allocated_size");
	find_emptying(allocator, functions);
	find_brk(allocator, functions);
	return allocator;
}

static void free_allocator(void *note)
{
	MW_VEC_FREE(&((struct allocator *)note)->functions);
	free(note);
}

static const struct mw_note_kind allocator_note = { study, free_allocator };

struct way_in {
	const char *entry;
	enum mw_shortcut_kind shortcut;
};

static struct way_in way_in(const struct allocator *allocator, const struct function *function,
			    bool is_sampled)
{
	if (is_sampled && allocator->is_malloc_plain && function->addr == allocator->malloc_addr)
		return (struct way_in){ "mw_enter_sampled_malloc", MW_SHORTCUT_SAMPLED_MALLOC };
	if (is_sampled && allocator->is_realloc_plain &&
	    strcmp(function->kind->name, "realloc") == 0)
		return (struct way_in){ "mw_enter_sampled_realloc", MW_SHORTCUT_NONE };
	if (is_sampled && strcmp(function->kind->entry, "mw_enter_free") == 0)
		return (struct way_in){ "mw_enter_sampled_free", MW_SHORTCUT_SAMPLED_FREE };
	return (struct way_in){ function->kind->entry, MW_SHORTCUT_NONE };
}

static struct mw_hook make_hook(struct mw_injection *injection, const struct allocator *allocator,
				const struct function *function, uint64_t bias)
{
	const struct way_in way = way_in(allocator, function, injection->options.sample_bytes);
	struct mw_hook hook = {
		.addr = function->addr + bias,
		.patch = function->patch,
		.entry = mw_injection_symbol(injection, way.entry),
		.style = MW_HOOK_ARGUMENTS,
		.shortcut = (uint8_t)way.shortcut,
		.data_words = sizeof(struct mw_heap_hook) / sizeof(uint64_t),
	};
	bool is_aligned = function->kind->hook.alignment != MW_NO_ARGUMENT;

	memcpy(hook.data, &function->kind->hook, sizeof(struct mw_heap_hook));
	hook.data[0] = bias + (is_aligned ? allocator->memalign_addr : allocator->malloc_addr);
	/* An operator new may throw, so its callers count on nothing, and it must have no frame. */
	if (!allocator->is_known && function->kind->hook.op != MW_OP_NEW) {
		hook.data[0] = hook.entry;
		hook.style = MW_HOOK_PRESERVING;
		hook.shortcut = MW_SHORTCUT_NONE;
		hook.entry = mw_injection_symbol(injection, function->kind->hook.op == MW_OP_FREE
								    ? "mw_enter_preserving_void"
								    : "mw_enter_preserving");
	}
	return hook;
}

/* Keeps the first reason. One that is too short to patch can only jump to another of them. */
static void note_failure(const struct mw_code *code, const struct function *function,
			 const char *why, char **reason)
{
	if (why && !*reason)
		*reason = mw_format("memwatch cannot patch %s in %s: %s.", function->name,
				    mw_module_path(code->module), why);
}

static enum mw_allocator_outcome install(const struct allocator *allocator,
					 struct mw_injection *injection, const struct mw_code *code,
					 char **reason)
{
	const size_t most = allocator->functions.count;
	MW_FREED struct mw_hook *hooks = mw_alloc(most + 1, sizeof(*hooks));
	MW_FREED size_t *indexes = mw_alloc(most, sizeof(*indexes));
	size_t count = 0;

	for (size_t i = 0; i < most; i++) {
		const struct function *function = &allocator->functions.items[i];

		if (function->addr + code->bias - code->addr >= code->len_bytes)
			continue;
		if (function->verdict == MW_PATCH_OK) {
			indexes[count] = i;
			hooks[count++] = make_hook(injection, allocator, function, code->bias);
		} else if (function->verdict != MW_PATCH_TOO_SHORT) {
			note_failure(code, function, mw_patch_reason(function->verdict), reason);
		}
	}

	/* Without this one, those calls stop. */
	const bool logs_brk = count && allocator->brk_addr && injection->options.sample_bytes &&
			      injection->target->filtered &&
			      allocator->brk_addr + code->bias - code->addr < code->len_bytes;

	if (logs_brk)
		hooks[count] =
			(struct mw_hook){ allocator->brk_addr + code->bias, allocator->brk_patch,
					  mw_injection_symbol(injection, "mw_enter_brk"),
					  .style = MW_HOOK_ARGUMENTS };
	if (!*reason)
		mw_hooks_install(injection, hooks, count + logs_brk);
	for (size_t i = 0; i < count; i++)
		note_failure(code, &allocator->functions.items[indexes[i]], hooks[i].failure,
			     reason);
	if (*reason || !count)
		return *reason ? MW_ALLOCATOR_FAILED : MW_ALLOCATOR_NONE;
	return allocator->has_nameless_entries ? MW_ALLOCATOR_PARTLY_HOOKED : MW_ALLOCATOR_HOOKED;
}

enum mw_allocator_outcome mw_allocators_hook(struct mw_injection *injection,
					     const struct mw_code *code, char **reason)
{
	const struct allocator *allocator = mw_module_note(code->module, &allocator_note);

	*reason = NULL;
	if (allocator->is_sanitizer && !injection->options.force) {
		injection->target->sanitized = true;
		*reason = mw_strdup(
			"its malloc is a sanitizer's, whose reports and suppressions would lose their stacks to memwatch's agent. Use a build without it; --force takes that loss.");
		return MW_ALLOCATOR_FAILED;
	}
	return allocator->functions.count ? install(allocator, injection, code, reason)
					  : MW_ALLOCATOR_NONE;
}

bool mw_allocators_are_named(struct mw_module *module)
{
	const struct allocator *allocator = mw_module_note(module, &allocator_note);

	return allocator->functions.count != 0;
}

bool mw_allocators_free_again(const struct mw_code *code, uint64_t pc)
{
	const struct allocator *allocator =
		code && code->module ? mw_module_find_note(code->module, &allocator_note) : NULL;

	return allocator && pc - code->bias - allocator->emptying_addr < allocator->emptying_bytes;
}
