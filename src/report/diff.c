#include "report/diff.h"

struct mw_error *mw_diff_write(FILE *out, FILE *explain, const struct mw_diff_side *old,
			       const struct mw_diff_side *new,
			       const struct mw_report_options *options, bool *exceeded)
{
	(void)out, (void)explain, (void)old, (void)new, (void)options, (void)exceeded;
	return mw_error_new(0, NULL, "this build cannot compare runs");
}
