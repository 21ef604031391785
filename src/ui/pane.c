/* The pane below the table: the selected line's whole stack, its figures and its history. */
#include <inttypes.h>

#include "ui/draw.h"
#include "ui/words.h"
#include "util/text.h"

#define MIN_COLUMNS_FOR_GRAPH 72
#define MAX_GRAPH_COLUMNS 60
#define GRAPH_LINES 4
#define NUMBER_COLUMNS 4

/* Lines are counted from the top of the text; `line` is where the next one falls in the area. */
struct sheet {
	const struct mw_ui *ui;
	struct mw_rect area;
	int line;
	bool whole;    /* Fold long names rather than cut them. */
	int user_line; /* Where the user's code starts. */
};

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

static void write_step(struct sheet *sheet, const struct mw_stack_call *step, int number,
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

static void write_stack(struct sheet *sheet, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_stack_walk_all(mw_frames_names(sheet->ui->frames), stack);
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

static void write_text(struct sheet *sheet, enum mw_style style, const char *text)
{
	struct mw_rect margin = sheet->area;

	if (text)
		sheet->line += mw_paint_wrapped(mw_rect_take_right(&margin, margin.width - 1),
						sheet->line, style, text);
}

static const char *explain_label(const char *label)
{
	static const char *const meanings[][2] = {
		{ MW_LABEL_BEFORE_ATTACH,
		  "Mapped before memwatch attached, by code that it never saw." },
		{ MW_LABEL_IMAGE, "Mapped by the kernel when the program started." },
		{ MW_LABEL_STACK, "The first thread's stack." },
		{ MW_LABEL_NOT_TRACED,
		  "Mapped while memwatch was not stopping at calls; see --exact." },
		{ MW_LABEL_KERNEL_FILL, "Made resident with no page fault of the program's." },
		{ MW_LABEL_MEMWATCH, "Used by memwatch's agent inside the program." },
		{ MW_LABEL_UNEXPLAINED,
		  "The kernel's figure, less what memwatch can account for." },
		{ MW_LABEL_NO_STACK, "The source has no stack for this memory." },
	};

	for (size_t i = 0; i < MW_COUNT(meanings); i++)
		if (mw_text_starts(label, meanings[i][0]))
			return meanings[i][1];
	return NULL;
}

static void write_entry(struct sheet *sheet, const struct mw_table_entry *entry)
{
	const struct mw_ui *ui = sheet->ui;
	const struct mw_stacks *stacks = mw_frames_stacks(ui->frames);
	const char *label = entry->stack ? mw_stacks_label(stacks, entry->stack) : NULL;
	mw_string_id detail = 0;

	if (ui->query.tab == MW_TAB_WARNINGS)
		detail = mw_ui_now(ui)->warnings[entry->index].text;
	else if (ui->query.tab == MW_TAB_MAPPINGS)
		detail = mw_ui_now(ui)->mappings[entry->index].region.detail;
	else if (ui->table.rows && ui->table.rows->items[entry->index].one_detail)
		detail = ui->table.rows->items[entry->index].sum.detail;
	write_text(sheet, MW_STYLE_LABEL, label);
	write_text(sheet, MW_STYLE_PLAIN, mw_stacks_string(stacks, detail));
	if (label)
		write_text(sheet, MW_STYLE_FAINT, explain_label(label));
	else if (entry->stack)
		write_stack(sheet, entry->stack);
}

/* A pass that draws nothing finds the length, and where the user's code starts. */
static struct sheet measure(const struct mw_ui *ui, struct mw_rect area,
			    const struct mw_table_entry *entry)
{
	struct sheet trial = { ui, { .width = area.width }, 0, ui->screen == MW_SCREEN_STACK, 0 };

	write_entry(&trial, entry);
	return trial;
}

/* Returns how many lines are out of sight. */
static int draw_sheet(struct mw_ui *ui, struct mw_rect area, const struct mw_table_entry *entry)
{
	struct sheet trial = measure(ui, area, entry);
	int last = MW_MAX(trial.line - area.height, 0);
	bool from_top = trial.whole || ui->query.tab == MW_TAB_WARNINGS;
	int home = from_top ? 0 : MW_MIN(MW_MAX(trial.user_line - 1, 0), last);
	int first = MW_MAX(0, MW_MIN(home + ui->scroll, last));

	ui->scroll = first - home;
	write_entry(&(struct sheet){ ui, area, -first, trial.whole, 0 }, entry);
	return trial.line - MW_MIN(trial.line, area.height);
}

static void draw_block_figures(const struct mw_ui *ui, struct mw_pen *pen,
			       const struct mw_site *sum)
{
	if (!sum->count_at[MW_AT_TOTAL] || !sum->max_size_bytes)
		return;

	bool blocks = ui->table.has[MW_FIGURE_TEMPORARY];
	bool one_size = sum->min_size_bytes == sum->max_size_bytes;
	MW_FREED char *text = mw_format(
		" %s %s of %s%s%s ",
		mw_word_count((int64_t)sum->count_at[blocks ? MW_AT_END : MW_AT_TOTAL]).text,
		blocks                            ? "live"
		: sum->count_at[MW_AT_TOTAL] == 1 ? "call"
						  : "calls",
		mw_show_size((int64_t)sum->min_size_bytes).text, one_size ? "" : " to ",
		one_size ? "" : mw_show_size((int64_t)sum->max_size_bytes).text);

	if (mw_text_columns(text) < pen->end - pen->x)
		mw_pen_last(pen, MW_STYLE_LABEL, text);
}

static void draw_rule(struct mw_ui *ui, struct mw_pen pen, const struct mw_table_entry *entry,
		      int hidden_lines)
{
	const struct mw_row *row = ui->table.rows ? &ui->table.rows->items[entry->index] : NULL;
	bool one_stack = row ? row->one_stack : ui->query.tab >= MW_TAB_MAPPINGS;
	int x = pen.x;

	mw_pen_repeat(&pen, MW_STYLE_FAINT, mw_glyph(MW_GLYPH_RULE), 1);
	mw_pen_text(&pen, MW_STYLE_STRONG,
		    !entry->stack ? " Details "
		    : one_stack   ? " Stack "
				  : " Largest stack ");
	if (hidden_lines)
		mw_pen_format(&pen, MW_STYLE_FAINT, "(%d more: %s) ", hidden_lines,
			      ui->screen == MW_SCREEN_STACK ? "Up Down"
			      : row || one_stack            ? "Enter"
							    : "K J");
	mw_ui_clickable(ui, &pen, x, MW_CLICK_KEY, '\r');
	mw_pen_last(&pen, MW_STYLE_FAINT, mw_glyph(MW_GLYPH_RULE));
	if (row)
		draw_block_figures(ui, &pen, &row->sum);
	mw_pen_repeat(&pen, MW_STYLE_FAINT, mw_glyph(MW_GLYPH_RULE), pen.end - pen.x);
}

void mw_draw_pane(struct mw_ui *ui, struct mw_rect area)
{
	const struct mw_table_entry *entry = mw_ui_selection(ui);
	struct mw_pen rule = mw_pen_at(mw_rect_take_top(&area, 1), 0);

	ui->pane_area = area;
	if (!entry)
		return;

	bool has_history = ui->table.has[MW_FIGURE_HELD] && !entry->unmeasured;

	if (has_history && ui->screen != MW_SCREEN_STACK && area.width >= MIN_COLUMNS_FOR_GRAPH) {
		mw_draw_graph(
			ui,
			mw_rect_take_right(&area, MW_MIN(area.width * 3 / 8, MAX_GRAPH_COLUMNS)),
			entry);
		area.width--;
	} else if (has_history && area.height > measure(ui, area, entry).line + GRAPH_LINES) {
		mw_draw_graph(ui, mw_rect_take_bottom(&area, GRAPH_LINES), entry);
	}
	draw_rule(ui, rule, entry, draw_sheet(ui, area, entry));
}
