/* What can be said of the named functions only when the run is over. */
#include "heap/custom/state.h"
#include "util/text.h"

static char *remedy_for_no_match(const struct mw_named *named, const struct mw_spec *spec)
{
	if (mw_named_tally(named, spec)->is_inlined)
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

static struct mw_error *judge(const struct mw_named *named, const struct mw_spec *spec)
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

	MW_FREED char *remedy = remedy_for_no_match(named, spec);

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
	struct mw_error *first = NULL;

	withdraw_unmeasured(named);
	for (size_t i = 0; i < named->modules.count; i++)
		mw_named_search_last(named, named->modules.items[i]);
	for (size_t i = 0; i < mw_specs_count(named->specs); i++) {
		struct mw_error *error = judge(named, mw_specs_get(named->specs, i));

		if (error && first) {
			mw_feed_warn(named->feed, 0, MW_WARN_NO_MATCH, "%s%s%s.", error->what,
				     error->remedy ? ": " : "", error->remedy ? error->remedy : "");
			mw_error_free(error);
		} else if (error) {
			first = error;
		}
	}
	return first;
}
