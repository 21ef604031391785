/* What can be said of the named functions only when the run is over. */
#include <string.h>

#include "probe/named_state.h"
#include "probe/params_index.h"
#include "util/pattern.h"
#include "util/text.h"

#define MAX_SPECS_TOLD 64 /* A bit for each. */

/* The inlined calls of the functions that one spec names. */
struct inlined {
	size_t count;
	const char *example, *example_host;
};

struct inlined_search {
	const struct mw_named *named;
	struct mw_map matches; /* By the address of a name: a bit for each spec that matches it. */
	uint64_t wanted;       /* The specs to look for. */
	uint64_t accounting;   /* Those that are not probes. */
	struct inlined found[MAX_SPECS_TOLD];
};

static size_t spec_count(const struct mw_named *named)
{
	return MW_MIN(mw_specs_count(named->specs), MAX_SPECS_TOLD);
}

static uint64_t specs_matching(struct inlined_search *search, const char *symbol)
{
	const struct mw_map_slot *known = mw_map_find(&search->matches, (uintptr_t)symbol);

	if (known)
		return known->number;

	MW_FREED char *name = mw_demangle(symbol);
	uint64_t bits = 0;

	for (size_t i = 0; i < spec_count(search->named); i++)
		if (mw_pattern_match(mw_specs_get(search->named->specs, i)->pattern, name))
			bits |= UINT64_C(1) << i;
	mw_map_put(&search->matches, (uintptr_t)symbol)->number = bits;
	return bits;
}

static void count_inlined(void *context, const char *function, const char *host)
{
	struct inlined_search *search = context;
	uint64_t bits = specs_matching(search, function) & search->wanted;

	/* Within another allocator function, the call would not have counted anyway. */
	if (bits && (specs_matching(search, host) & search->accounting))
		bits &= ~search->accounting;
	for (size_t i = 0; bits; i++, bits >>= 1) {
		struct inlined *found = &search->found[i];

		if ((bits & 1) && !found->count++)
			*found = (struct inlined){ 1, function, host };
	}
}

/* Where a spec matched, and everywhere for one that ought to have and did not. */
static void search_inlined(struct inlined_search *search)
{
	const struct mw_named *named = search->named;

	for (size_t i = 0; i < spec_count(named); i++)
		if (mw_specs_get(named->specs, i)->kind != MW_SPEC_PROBE)
			search->accounting |= UINT64_C(1) << i;
	for (size_t m = 0; m < named->modules.count; m++) {
		const struct mw_named_module *module = named->modules.items[m];

		search->wanted = 0;
		for (size_t i = 0; i < spec_count(named); i++)
			if (module->matched[i] || (!named->tallies[i].matched &&
						   !mw_specs_get(named->specs, i)->optional))
				search->wanted |= UINT64_C(1) << i;
		if (search->wanted)
			mw_module_inlined(module->module, count_inlined, search);
	}
	mw_map_clear(&search->matches);
}

static void warn_of_inlined(const struct mw_named *named, const struct mw_spec *spec,
			    const struct inlined *found)
{
	MW_FREED char *function = mw_demangle(found->example);
	MW_FREED char *host = mw_demangle(found->example_host);

	mw_feed_warn(
		named->feed, 0, "inlined",
		"--%s '%s': calls are not seen at %zu place%s where the compiler inlined them, "
		"such as %s in %s. Mark the function noinline to see them all.",
		spec->option, spec->pattern, found->count, found->count == 1 ? "" : "s", function,
		host);
}

static char *remedy_for_no_match(const struct mw_named *named, const struct mw_spec *spec,
				 bool is_inlined)
{
	if (is_inlined)
		return mw_strdup("the compiler inlined every call; name a function that it calls, "
				 "or mark it noinline");

	MW_FREED char *nearest = mw_named_nearest(named, spec->pattern);
	MW_FREED char *first = nearest ? mw_format("the nearest names are %s", nearest)
				       : mw_strdup("no name comes near it");

	/* The program lies below its libraries, and so is the first to be seen. */
	const struct mw_named_module *program =
		named->modules.count ? named->modules.items[0] : NULL;

	if (program && program->is_stripped)
		return mw_format("%s; %s is stripped, so install its debug symbols to name "
				 "functions that it does not export",
				 first, mw_text_basename(mw_module_path(program->module)));
	return mw_format("%s; a pattern that need not match starts with ?", first);
}

static struct mw_error *judge(const struct mw_named *named, const struct mw_spec *spec,
			      bool is_inlined)
{
	const struct mw_named_tally *tally = mw_named_tally(named, spec);

	if (spec->optional)
		return NULL;
	if (tally->unreadable && tally->skipped >= tally->matched)
		return mw_error_new(0, NULL,
				    "--%s '%s' fits none of the functions that it matched: %s",
				    spec->option, spec->pattern, tally->first_complaint);
	if (tally->matched)
		return NULL;

	MW_FREED char *remedy = remedy_for_no_match(named, spec, is_inlined);

	return mw_error_new(0, remedy, "--%s '%s' matched no function", spec->option,
			    spec->pattern);
}

static bool is_hooked(const struct mw_named *named, enum mw_spec_kind kind)
{
	for (size_t i = 0; i < named->functions.count; i++)
		if (named->functions.items[i].is_hooked &&
		    named->functions.items[i].spec->kind == kind)
			return true;
	return false;
}

/* An allocator that was never hooked has no figure, and a free that was not makes no leaks. */
static void withdraw_unmeasured(struct mw_named *named)
{
	bool releases = is_hooked(named, MW_SPEC_FREE) || is_hooked(named, MW_SPEC_RESET);

	if (!is_hooked(named, MW_SPEC_ALLOC) && !is_hooked(named, MW_SPEC_REALLOC))
		mw_named_measure(named, 0, MW_F_MISSING);
	else if (is_hooked(named, MW_SPEC_ALLOC) && !releases && !named->is_total_only)
		mw_named_measure(named, 0, MW_F_TOTAL_ONLY);
}

struct mw_error *mw_named_finish(struct mw_named *named)
{
	struct inlined_search search = { .named = named };
	struct mw_error *first = NULL;

	withdraw_unmeasured(named);
	search_inlined(&search);
	for (size_t i = 0; i < mw_specs_count(named->specs); i++) {
		const struct mw_spec *spec = mw_specs_get(named->specs, i);
		bool is_inlined = i < MAX_SPECS_TOLD && search.found[i].count;
		struct mw_error *error = judge(named, spec, is_inlined);

		if (is_inlined && named->tallies[i].matched)
			warn_of_inlined(named, spec, &search.found[i]);
		if (error && first) {
			mw_feed_warn(named->feed, 0, "no-match", "%s%s%s.", error->what,
				     error->remedy ? ": " : "", error->remedy ? error->remedy : "");
			mw_error_free(error);
		} else if (error) {
			first = error;
		}
	}
	return first;
}
