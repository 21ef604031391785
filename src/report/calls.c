#include "report/calls.h"

#include "util/alloc.h"

static void write_call(const struct mw_layout *layout, const struct mw_stack_call *step,
		       unsigned indent, bool whole)
{
	MW_FREED char *name =
		whole ? mw_stack_call_name(step) : mw_stack_call_short_name(step, true);

	mw_layout_put(layout, MW_EMPHASIS_PLAIN, "%*s%s", (int)indent, "", name);
	if (step->file)
		mw_layout_put(layout, MW_EMPHASIS_PLAIN, " %s",
			      whole ? step->file : mw_text_basename(step->file));
	if (step->file && step->line)
		fprintf(layout->out, ":%u", step->line);
	if (step->inlined && whole)
		mw_layout_put(layout, MW_EMPHASIS_FAINT, " (inlined)");
	else if (step->function && step->module && (whole || !step->file))
		mw_layout_put(layout, MW_EMPHASIS_FAINT, " (%s)", mw_text_basename(step->module));
	fputc('\n', layout->out);
}

void mw_write_calls(const struct mw_layout *layout, struct mw_stack_walk walk, unsigned indent,
		    size_t most)
{
	struct mw_stack_call step;

	for (size_t count = 0; mw_stack_walk_next(&walk, &step); count++) {
		if (most && count == most) {
			fprintf(layout->out, "%*s" MW_ELLIPSIS "\n", (int)indent, "");
			return;
		}
		write_call(layout, &step, indent, !most);
	}
}
