#include "inject/functions.h"

#include <gelf.h>
#include <limits.h>
#include <string.h>

#include "runtimes/go/pclntab.h"
#include "symbols/demangle.h"
#include "util/map.h"
#include "util/pattern.h"
#include "util/text.h"
#include "util/vec.h"

#define NAME_LISTS 2048

/* What may be a long branch; offsets in its segment. */
struct long_branch {
	uint32_t target, source;
};

/* Code as the file has it. */
struct segment {
	uint64_t addr, len_bytes;
	const uint8_t *bytes;
	/* A bit for each byte that a long branch may go to; made on first use. */
	uint8_t *landings;
	/* By target; made only if a bit calls for a closer look. */
	MW_VEC(struct long_branch) branches;
};

struct extent {
	uint64_t addr, len_bytes;
};

struct mw_functions {
	struct mw_module *module;
	uint16_t machine;
	bool stripped;
	struct mw_go go;
	MW_VEC(struct mw_elf_symbol) symbols;
	MW_VEC(struct segment) segments;
	/* Lists of the symbols by how their names start, as indexes plus 1; made on first use. */
	uint32_t *firsts, *nexts;
	struct extent *extents; /* Of all symbols, by address; made on first use. */
};

static void add_symbol(void *context, const struct mw_elf_symbol *function)
{
	struct mw_functions *functions = context;

	MW_VEC_PUSH(&functions->symbols, *function);
}

static void read_segments(struct mw_functions *functions, Elf *elf)
{
	size_t file_bytes = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &file_bytes);
	GElf_Ehdr header;
	GElf_Phdr load;

	if (!file || !gelf_getehdr(elf, &header) || gelf_getclass(elf) != ELFCLASS64)
		return;
	functions->machine = header.e_machine;
	for (int i = 0; gelf_getphdr(elf, i, &load); i++)
		if (load.p_type == PT_LOAD && (load.p_flags & PF_X) &&
		    load.p_offset <= file_bytes &&
		    load.p_filesz <= MW_MIN(file_bytes - load.p_offset, UINT32_MAX))
			MW_VEC_PUSH(&functions->segments,
				    (struct segment){ .addr = load.p_vaddr,
						      .len_bytes = load.p_filesz,
						      .bytes = file + load.p_offset });
}

struct mw_functions *mw_functions_new(struct mw_module *module)
{
	struct mw_functions *functions = mw_alloc(1, sizeof(*functions));

	functions->module = module;
	functions->stripped = !mw_module_functions(module, add_symbol, functions);
	if (mw_module_elf(module)) {
		read_segments(functions, mw_module_elf(module));
		mw_go_open(&functions->go, mw_module_elf(module));
	}
	return functions;
}

void mw_functions_free(struct mw_functions *functions)
{
	if (!functions)
		return;
	for (size_t i = 0; i < functions->segments.count; i++) {
		free(functions->segments.items[i].landings);
		MW_VEC_FREE(&functions->segments.items[i].branches);
	}
	MW_VEC_FREE(&functions->segments);
	MW_VEC_FREE(&functions->symbols);
	free(functions->firsts);
	free(functions->nexts);
	free(functions->extents);
	free(functions);
}

bool mw_functions_stripped(const struct mw_functions *functions)
{
	return functions->stripped;
}

static size_t unversioned_bytes(const char *symbol)
{
	return strcspn(symbol, "@");
}

/* Few names are looked up, and hashing all of each would cost more than the longer lists do. */
static size_t list_of(const char *symbol)
{
	uint64_t start = 0;

	for (size_t i = 0; i < sizeof(start) && symbol[i] && symbol[i] != '@'; i++)
		start = start << CHAR_BIT | (uint8_t)symbol[i];
	return mw_hash(start) % NAME_LISTS;
}

static void list_names(struct mw_functions *functions)
{
	functions->firsts = mw_alloc(NAME_LISTS, sizeof(uint32_t));
	functions->nexts = mw_alloc(functions->symbols.count + 1, sizeof(uint32_t));
	for (uint32_t number = (uint32_t)functions->symbols.count; number; number--) {
		uint32_t *first =
			&functions->firsts[list_of(functions->symbols.items[number - 1].name)];

		functions->nexts[number] = *first;
		*first = number;
	}
}

static int rank(const struct mw_elf_symbol *function)
{
	const char *version = strchr(function->name, '@');

	return 2 * (function->binding != STB_LOCAL) + (!version || version[1] == '@');
}

const struct mw_elf_symbol *mw_functions_find(struct mw_functions *functions, const char *symbol)
{
	const size_t len_bytes = unversioned_bytes(symbol);
	const struct mw_elf_symbol *best = NULL;

	if (!functions->firsts)
		list_names(functions);
	for (uint32_t number = functions->firsts[list_of(symbol)]; number;
	     number = functions->nexts[number]) {
		const struct mw_elf_symbol *function = &functions->symbols.items[number - 1];

		if (strncmp(function->name, symbol, len_bytes) == 0 &&
		    unversioned_bytes(function->name) == len_bytes &&
		    (!best || rank(function) > rank(best)))
			best = function;
	}
	return best;
}

static bool is_cold_part(const char *symbol)
{
	return mw_text_ends(symbol, ".cold") || strstr(symbol, ".cold.");
}

static bool matches(const char *pattern, const struct mw_elf_symbol *function)
{
	MW_FREED char *name = mw_demangle(function->name);

	return mw_pattern_match(pattern, name) || strcmp(pattern, function->name) == 0;
}

/* Of `__libc_free`, `__GI___libc_free` and `free`, people know the last. */
static bool is_better_alias(const struct mw_elf_symbol *function, const struct mw_elf_symbol *other)
{
	if (rank(function) != rank(other))
		return rank(function) > rank(other);
	return unversioned_bytes(function->name) < unversioned_bytes(other->name);
}

void mw_functions_match(struct mw_functions *functions, const char *pattern,
			mw_match_visitor *visit, void *context)
{
	MW_FREED char *clue = mw_pattern_clue(pattern);
	struct mw_map chosen = { 0 };

	for (size_t i = 0; i < functions->symbols.count; i++) {
		struct mw_elf_symbol *function = &functions->symbols.items[i];

		if (!strstr(function->name, clue) || is_cold_part(function->name) ||
		    !matches(pattern, function))
			continue;

		struct mw_map_slot *slot = mw_map_put(&chosen, function->addr);

		if (!slot->pointer || is_better_alias(function, slot->pointer))
			slot->pointer = function;
	}
	for (size_t i = 0; chosen.count && i < functions->symbols.count; i++) {
		const struct mw_elf_symbol *function = &functions->symbols.items[i];

		if (mw_map_pointer(&chosen, function->addr) != function)
			continue;

		MW_FREED char *name = mw_demangle(function->name);

		visit(context, function, name);
	}
	mw_map_clear(&chosen);
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	return (a->addr > b->addr) - (a->addr < b->addr);
}

/* The index of the first extent that starts after addr. */
static size_t extent_after(struct mw_functions *functions, uint64_t addr)
{
	size_t count = functions->symbols.count;

	if (!functions->extents) {
		functions->extents = mw_alloc(count, sizeof(struct extent));
		for (size_t i = 0; i < count; i++)
			functions->extents[i] =
				(struct extent){ functions->symbols.items[i].addr,
						 functions->symbols.items[i].len_bytes };
		qsort(functions->extents, count, sizeof(struct extent), compare_extents);
	}
	return MW_FIRST_ABOVE(functions->extents, count, addr, addr);
}

static struct segment *segment_of(const struct mw_functions *functions, struct extent extent)
{
	for (size_t i = 0; i < functions->segments.count; i++) {
		struct segment *segment = &functions->segments.items[i];
		uint64_t offset = extent.addr - segment->addr;

		if (offset < segment->len_bytes && extent.len_bytes <= segment->len_bytes - offset)
			return segment;
	}
	return NULL;
}

/* With no bytes, if the file does not have them all. */
static struct mw_patch_code code_of(const struct mw_functions *functions, struct extent extent)
{
	const struct segment *segment = segment_of(functions, extent);
	struct mw_patch_code code = { .machine = functions->machine };

	if (segment) {
		code.bytes = segment->bytes + (extent.addr - segment->addr);
		code.len_bytes = extent.len_bytes;
		code.room_bytes = segment->len_bytes - (extent.addr - segment->addr);
	}
	return code;
}

static void note_landing(void *context, int64_t source, int64_t target, bool is_call)
{
	struct segment *segment = context;

	(void)source;
	(void)is_call;
	if ((uint64_t)target < segment->len_bytes)
		segment->landings[target / CHAR_BIT] |= (uint8_t)(1U << target % CHAR_BIT);
}

/* A search for branches from outside a function to the bytes that its patch takes over. */
struct intrusion {
	struct extent function;
	uint64_t end;  /* Of the displaced bytes. */
	uint64_t base; /* The address of the code that is being read. */
	bool found;
};

static void note_intrusion(void *context, int64_t source, int64_t target, bool is_call)
{
	struct intrusion *search = context;
	uint64_t from = search->base + (uint64_t)source;
	uint64_t to = search->base + (uint64_t)target;

	(void)is_call;
	search->found |= to > search->function.addr && to < search->end &&
			 from - search->function.addr >= search->function.len_bytes;
}

static void note_long_branch(void *context, int64_t source, int64_t target, bool is_call)
{
	struct segment *segment = context;

	(void)is_call;
	if ((uint64_t)target < segment->len_bytes)
		MW_VEC_PUSH(&segment->branches,
			    (struct long_branch){ (uint32_t)target, (uint32_t)source });
}

static int compare_long_branches(const void *left, const void *right)
{
	const struct long_branch *a = left;
	const struct long_branch *b = right;

	return (a->target > b->target) - (a->target < b->target);
}

/* The bytes at source look like a branch. If a symbol says where to decode from, makes sure. */
static void check_long_branch(struct mw_functions *functions, uint64_t source,
			      struct intrusion *search)
{
	size_t after = extent_after(functions, source);
	struct extent around = after ? functions->extents[after - 1] : (struct extent){ 0 };
	struct mw_patch_code code = code_of(functions, around);

	search->base = around.addr;
	if (source - around.addr >= code.len_bytes ||
	    !mw_patch_branches(&code, note_intrusion, search))
		search->found = true;
}

static void check_long_branches(struct mw_functions *functions, struct segment *segment,
				uint32_t target, struct intrusion *search)
{
	const struct long_branch key = { .target = target };
	const struct long_branch *first = segment->branches.items;
	const struct long_branch *branch =
		bsearch(&key, first, segment->branches.count, sizeof(key), compare_long_branches);

	while (branch && branch > first && branch[-1].target == target)
		branch--;
	for (; branch && branch < first + segment->branches.count && branch->target == target;
	     branch++)
		check_long_branch(functions, segment->addr + branch->source, search);
}

/* Cold parts, and functions written in assembly that share a body, come in by a long branch. */
static void search_afar(struct mw_functions *functions, struct intrusion *search)
{
	struct segment *segment = segment_of(functions, search->function);
	struct mw_patch_code all =
		code_of(functions, (struct extent){ segment->addr, segment->len_bytes });

	if (!segment->landings) {
		segment->landings = mw_alloc(segment->len_bytes / CHAR_BIT + 1, 1);
		mw_patch_sweep(&all, note_landing, segment);
	}
	for (uint64_t at = search->function.addr + 1 - segment->addr;
	     at < search->end - segment->addr; at++) {
		if (!(segment->landings[at / CHAR_BIT] >> at % CHAR_BIT & 1))
			continue;
		if (!segment->branches.count) {
			mw_patch_sweep(&all, note_long_branch, segment);
			qsort(segment->branches.items, segment->branches.count,
			      sizeof(struct long_branch), compare_long_branches);
		}
		check_long_branches(functions, segment, (uint32_t)at, search);
	}
}

static void search_nearby(struct mw_functions *functions, struct intrusion *search)
{
	uint64_t entry = search->function.addr;
	size_t at = extent_after(functions, entry - MW_MIN(entry, MW_PATCH_SHORT_BRANCH));

	for (at -= at > 0; at < functions->symbols.count &&
			   functions->extents[at].addr < search->end + MW_PATCH_SHORT_BRANCH;
	     at++) {
		struct mw_patch_code code = code_of(functions, functions->extents[at]);
		bool is_alias = functions->extents[at].addr == search->base;

		search->base = functions->extents[at].addr;
		if (search->base != entry && !is_alias &&
		    mw_patch_may_hop(&code, (int64_t)(entry + 1 - search->base),
				     (int64_t)(search->end - search->base)))
			mw_patch_branches(&code, note_intrusion, search);
	}
}

enum mw_patch_verdict mw_functions_plan(struct mw_functions *functions,
					const struct mw_elf_symbol *function,
					struct mw_patch *patch)
{
	struct intrusion search = { .function = { function->addr, function->len_bytes } };
	struct mw_patch_code code = code_of(functions, search.function);
	size_t next = extent_after(functions, function->addr);
	uint64_t next_addr =
		next < functions->symbols.count ? functions->extents[next].addr : UINT64_MAX;

	if (function->indirect)
		return MW_PATCH_INDIRECT;
	code.room_bytes = MW_MIN(code.room_bytes, next_addr - function->addr);
	code.is_go =
		mw_go_is_code(&functions->go, mw_module_elf(functions->module), function->addr);

	enum mw_patch_verdict verdict = mw_patch_plan(&code, patch);

	if (verdict != MW_PATCH_OK)
		return verdict;
	search.end = function->addr + patch->offset + patch->displaced_bytes;
	search.found = next_addr < search.end;
	/* One instruction at the entry has no inside to come into. */
	if (patch->step_count > 1 || patch->offset) {
		search_afar(functions, &search);
		search.base = function->addr;
		search_nearby(functions, &search);
	}
	return search.found ? MW_PATCH_BRANCHED_INTO : MW_PATCH_OK;
}
