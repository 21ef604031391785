/* Finds the calls of custom functions that the compiler inlined, which no hook sees. */
#include "heap/custom/params_index.h"
#include "heap/custom/state.h"
#include "symbols/demangle.h"
#include "util/pattern.h"

#define MAX_SPECS 64 /* A bit for each. */
#define MAX_BYTES_WHILE_LIVE                                                                       \
	(32 << 20) /* About a second's reading, for which the target may wait. */

struct inlined_calls {
	size_t count;
	const char *example, *example_host;
};

struct inlined_spec_search {
	const struct mw_custom *custom;
	struct mw_map matches; /* By the address of a name: a bit for each spec that matches it. */
	uint64_t wanted;       /* The specs to look for. */
	uint64_t accounting;   /* Those that are not probes. */
	struct inlined_calls found[MAX_SPECS];
};

static size_t spec_count(const struct mw_custom *custom)
{
	return MW_MIN(mw_specs_count(custom->specs), MAX_SPECS);
}

static uint64_t specs_matching(struct inlined_spec_search *search, const char *symbol)
{
	const struct mw_map_slot *known = mw_map_find(&search->matches, (uintptr_t)symbol);

	if (known)
		return known->number;

	MW_FREED char *name = mw_demangle(symbol);
	uint64_t bits = 0;

	for (size_t i = 0; i < spec_count(search->custom); i++)
		if (mw_pattern_match(mw_specs_get(search->custom->specs, i)->pattern, name))
			bits |= UINT64_C(1) << i;
	mw_map_put(&search->matches, (uintptr_t)symbol)->number = bits;
	return bits;
}

static void count_call(void *context, const char *function, const char *host)
{
	struct inlined_spec_search *search = context;
	uint64_t bits = specs_matching(search, function) & search->wanted;

	/* Within another allocator function, the call would not have counted anyway. */
	if (bits && (specs_matching(search, host) & search->accounting))
		bits &= ~search->accounting;
	for (size_t i = 0; bits; i++, bits >>= 1)
		if ((bits & 1) && !search->found[i].count++)
			search->found[i] = (struct inlined_calls){ 1, function, host };
}

static void warn(const struct mw_custom *custom, const struct mw_spec *spec,
		 const struct inlined_calls *found)
{
	MW_FREED char *function = mw_demangle(found->example);
	MW_FREED char *host = mw_demangle(found->example_host);
	bool releases = spec->kind == MW_SPEC_FREE || spec->kind == MW_SPEC_RESET;

	mw_feed_warn(
		custom->feed, 0, MW_WARN_INLINED,
		"--%s '%s': calls are not seen at %zu place%s where the compiler inlined them, "
		"such as %s in %s%s. Mark the function noinline to see them all.",
		spec->option, spec->pattern, found->count, found->count == 1 ? "" : "s", function,
		host, releases ? ", so freed blocks may seem live" : "");
}

/* For the specs that matched in the module, and at the end for those that matched nowhere. */
static void search_module(struct mw_custom *custom, struct mw_custom_module *module, bool is_last)
{
	struct inlined_spec_search search = { .custom = custom };

	for (size_t i = 0; i < spec_count(custom); i++) {
		const struct mw_spec *spec = mw_specs_get(custom->specs, i);

		if (spec->kind != MW_SPEC_PROBE)
			search.accounting |= UINT64_C(1) << i;
		if ((module->matched[i] && !module->was_searched) ||
		    (is_last && !custom->tallies[i].matched && !spec->optional))
			search.wanted |= UINT64_C(1) << i;
	}
	if (search.wanted)
		mw_module_inlined(module->module, count_call, &search);
	mw_map_clear(&search.matches);
	module->was_searched = true;
	for (size_t i = 0; i < spec_count(custom); i++) {
		if (!search.found[i].count)
			continue;
		custom->tallies[i].is_inlined = true;
		custom->is_partial |= search.accounting >> i & 1;
		if (module->matched[i])
			warn(custom, mw_specs_get(custom->specs, i), &search.found[i]);
	}
}

void mw_custom_search_first(struct mw_custom *custom, struct mw_custom_module *module)
{
	module->was_used = true;
	if (!custom->is_total_only && mw_module_dwarf_bytes(module->module) <= MAX_BYTES_WHILE_LIVE)
		search_module(custom, module, false);
}

void mw_custom_search_last(struct mw_custom *custom, struct mw_custom_module *module)
{
	search_module(custom, module, true);
}
