#include "ui/sheet.h"

#include <inttypes.h>

#include "util/text.h"

#define NUMBER_COLUMNS 4

static char *location_of(const struct mw_stack_call *step, bool whole)
{
	if (step->file) {
		const char *file = whole ? step->file : mw_text_basename(step->file);

		return step->line ? mw_format("%s:%" PRIu32, file, step->line) : mw_strdup(file);
	}
	if (!step->module || (!step->function && !whole))
		return mw_strdup("");
	return mw_strdup(whole ? step->module : mw_text_basename(step->module));
}

static void write_step(struct mw_sheet *sheet, const struct mw_stack_call *step, int number,
		       enum mw_style style)
{
	struct mw_pen pen = mw_pen_at(sheet->area, sheet->line);
	MW_FREED char *name = mw_stack_call_name(step);
	MW_FREED char *location = location_of(step, sheet->whole);
	const char *inlined = step->inlined ? " (inlined)" : "";
	enum mw_style location_style =
		step->file && style != MW_STYLE_FAINT ? MW_STYLE_LOCATION : MW_STYLE_FAINT;
	struct mw_rect margin = sheet->area;
	struct mw_rect text = mw_rect_take_right(&margin, margin.width - NUMBER_COLUMNS);
	int room = text.width - mw_text_columns(location) - mw_text_columns(inlined) - 1;

	mw_pen_format(&pen, MW_STYLE_FAINT, "%*d ", NUMBER_COLUMNS - 1, number);
	if (mw_text_columns(name) > room && sheet->whole) {
		MW_FREED char *at = mw_format("  at %s%s", location, inlined);

		sheet->line += mw_paint_wrapped(text, sheet->line, style, name);
		if (*location)
			sheet->line += mw_paint_wrapped(text, sheet->line, location_style, at);
		return;
	}
	if (mw_text_columns(name) > room) {
		free(name);
		name = mw_stack_call_short_name(step, true);
		inlined = "";
	}

	/* The name gives way to the location, but keeps most of the line. */
	struct mw_pen name_pen = pen;

	name_pen.end = MW_MIN(pen.end, pen.x + MW_MAX(room, text.width * 3 / 5));
	mw_pen_text(&name_pen, style, name);
	pen.x = name_pen.x + 1;
	mw_pen_text(&pen, location_style, location);
	mw_pen_text(&pen, MW_STYLE_FAINT, inlined);
	sheet->line++;
}

static size_t count_steps(struct mw_stack_walk walk)
{
	struct mw_stack_call step;
	size_t count = 0;

	while (mw_stack_walk_next(&walk, &step))
		count++;
	return count;
}

void mw_sheet_stack(struct mw_sheet *sheet, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_stack_walk_folded(mw_frames_names(sheet->ui->frames), stack);
	struct mw_stack_walk user = mw_stack_walk_user(sheet->ui->frames, stack);
	struct mw_stack_walk outwards = user;
	struct mw_stack_call step;

	outwards.end = walk.end;

	size_t first = count_steps(walk) - count_steps(outwards);
	size_t end = first + count_steps(user);

	for (size_t i = 0; mw_stack_walk_next(&walk, &step); i++) {
		if (i == first)
			sheet->user_line = sheet->line;
		write_step(sheet, &step, (int)i,
			   i == first             ? MW_STYLE_STRONG
			   : i > first && i < end ? MW_STYLE_PLAIN
						  : MW_STYLE_FAINT);
	}
}

void mw_sheet_text(struct mw_sheet *sheet, enum mw_style style, const char *text)
{
	struct mw_rect margin = sheet->area;

	if (text)
		sheet->line += mw_paint_wrapped(mw_rect_take_right(&margin, margin.width - 1),
						sheet->line, style, text);
}

void mw_sheet_format(struct mw_sheet *sheet, enum mw_style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	MW_FREED char *text = mw_vformat(format, args);
	va_end(args);

	mw_sheet_text(sheet, style, text);
}
