#include "report/report.h"

struct mw_report mw_report_of(FILE *out, const struct mw_snapshot *snapshot,
			      struct mw_frames *frames, const struct mw_report_options *options)
{
	return (struct mw_report){ .layout = mw_layout_of(out, options),
				   .snapshot = snapshot,
				   .options = options,
				   .frames = frames,
				   .stacks = mw_frames_stacks(frames) };
}
