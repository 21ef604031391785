/* Divides the screen, and draws what frames the figures: tabs, the bar of keys and the help. */
#include "ui/draw.h"

#include "query/series.h"
#include "report/warnings.h"
#include "ui/keys.h"
#include "ui/overview.h"
#include "ui/words.h"

#define MIN_LINES 7
#define MIN_COLUMNS 30
#define MIN_LINES_FOR_PANE 10
#define MAX_PANE_LINES 18
#define MAX_MESSAGE_LINES 3
#define KEY_COLUMNS 18
#define ESCAPE '\033'

struct button {
	int key;
	const char *name, *meaning;
};

static size_t count_warnings(const struct mw_ui *ui)
{
	const struct mw_snapshot *now = mw_ui_now(ui);
	size_t count = 0;

	for (size_t i = 0; i < now->warning_count; i++)
		count += !mw_warning_is_note(mw_frames_stacks(ui->frames), &now->warnings[i]);
	return count;
}

static void draw_tab(struct mw_ui *ui, struct mw_pen *pen, enum mw_tab tab)
{
	static const char *const names[MW_TAB_COUNT] = { "Sites", "Processes", "Threads",
							 "Mappings", "Warnings" };
	size_t warnings = tab == MW_TAB_WARNINGS ? count_warnings(ui) : 0;
	enum mw_style style = tab == ui->query.tab ? MW_STYLE_HEADING
			      : warnings           ? MW_STYLE_NOTICE
						   : MW_STYLE_LABEL;
	int x = pen->x;

	mw_pen_format(pen, style, " %s ", names[tab]);
	if (warnings)
		mw_pen_format(pen, style, "%s ", mw_word_count((int64_t)warnings).text);
	mw_ui_clickable(ui, pen, x, MW_CLICK_KEY, '1' + (int)tab);
}

static void draw_tabs(struct mw_ui *ui, struct mw_pen pen)
{
	static const char *const groupings[] = {
		[MW_BY_DEFAULT] = "code",  [MW_BY_STACK] = "stack",     [MW_BY_CALLER] = "caller",
		[MW_BY_MODULE] = "module", [MW_BY_PROCESS] = "process", [MW_BY_THREAD] = "thread",
		[MW_BY_SIZE] = "size",     [MW_BY_FRAME] = "frame",
	};
	const struct mw_query *query = &ui->query;

	for (int tab = 0; tab < MW_TAB_COUNT; tab++)
		draw_tab(ui, &pen, tab);
	if (ui->findings.count) {
		int x = pen.x;

		mw_pen_format(&pen, MW_STYLE_NOTICE, " f Findings %zu ", ui->findings.count);
		mw_ui_clickable(ui, &pen, x, MW_CLICK_KEY, 'f');
	}
	if (query->tab > MW_TAB_THREADS)
		return;

	bool sites = query->tab == MW_TAB_SITES;
	MW_FREED char *text =
		mw_format("%s%s%s%s ", mw_ui_now(ui)->totals[query->metric].estimate ? "~" : "",
			  mw_metric_names[query->metric], sites ? " by " : "",
			  sites ? groupings[query->by] : "");

	if (mw_text_columns(text) < pen.end - pen.x)
		mw_pen_last(&pen, MW_STYLE_PLAIN, text);
}

/* Whatever hides lines is named here, so that nobody takes the rest for the whole. */
static void draw_filters(const struct mw_ui *ui, struct mw_rect *area)
{
	const struct mw_query *query = &ui->query;
	const struct mw_snapshot *baseline =
		ui->table.has[MW_FIGURE_GROWTH] ? ui->baselines.at[MW_BASELINE] : NULL;

	if (!baseline && !query->scope.active && !query->search.text[0])
		return;

	struct mw_pen pen = mw_pen_at(mw_rect_take_bottom(area, 1), 0);

	mw_pen_text(&pen, MW_STYLE_NOTICE, " Only");
	if (query->scope.active)
		mw_pen_format(&pen, MW_STYLE_NOTICE, " %s %d (Esc)",
			      query->scope.tid ? "thread" : "process",
			      (int)(query->scope.tid ? query->scope.tid : query->scope.pid));
	if (baseline)
		mw_pen_format(&pen, MW_STYLE_NOTICE, " what grew since %s (B)",
			      mw_show_moment(baseline, baseline->time_ns).text);
	if (query->search.text[0])
		mw_pen_format(&pen, MW_STYLE_NOTICE, " matching \"%s\" (Esc)", query->search.text);
	if (ui->table.sort <= MW_FIGURE_GROWTH &&
	    (query->tab > MW_TAB_THREADS || mw_query_is_measured(query, mw_ui_now(ui))))
		mw_pen_format(&pen, MW_STYLE_STRONG, ": %s",
			      mw_show_size(ui->table.sums[ui->table.sort]).text);
}

static void draw_buttons(struct mw_ui *ui, struct mw_pen pen, const struct button *buttons,
			 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int x = pen.x;

		if (x + mw_text_columns(buttons[i].name) + mw_text_columns(buttons[i].meaning) + 2 >
		    pen.end)
			break;
		mw_pen_format(&pen, MW_STYLE_STRONG, " %s ", buttons[i].name);
		mw_pen_text(&pen, MW_STYLE_BUTTON, buttons[i].meaning);
		mw_ui_clickable(ui, &pen, x, MW_CLICK_KEY, buttons[i].key);
	}
	mw_pen_band(&pen, MW_STYLE_BUTTON);
}

static void draw_footer(struct mw_ui *ui, struct mw_pen pen)
{
	bool stopped = ui->options.replay ? !ui->player.playing : ui->paused;
	const struct button usual[] = {
		{ '?', "?", "Help" },     { 'q', "q", "Quit" },
		{ '/', "/", "Search" },   { 's', "s", "Sort" },
		{ 'm', "m", "Metric" },   { 't', "t", "Group" },
		{ 'b', "b", "Baseline" }, { 'p', "p", stopped ? "Play " : "Pause" },
		{ 'w', "w", "Save" },     { '\r', "Enter", "Open" },
		{ '\t', "Tab", "View" },
	};
	const struct button back[] = { { ESCAPE, "Esc", "Back" },
				       { 'j', "j", "Down" },
				       { 'k', "k", "Up" } };

	if (ui->screen == MW_SCREEN_SEARCH) {
		mw_pen_text(&pen, MW_STYLE_BUTTON, " Search: ");
		mw_pen_format(&pen, MW_STYLE_STRONG, " %s", ui->query.search.text);
		mw_pen_text(&pen, MW_STYLE_BUTTON, " ");
		mw_pen_last(&pen, MW_STYLE_FAINT, "  Enter keeps it, Esc clears it ");
	} else if (ui->screen == MW_SCREEN_LIST) {
		draw_buttons(ui, pen, usual, MW_COUNT(usual));
	} else {
		draw_buttons(ui, pen, back, MW_COUNT(back));
	}
}

static int write_help(const struct mw_ui *ui, struct mw_rect area, int first)
{
	int line = -first;

	for (const struct mw_binding *binding = mw_bindings; binding->act; binding++) {
		if (!binding->label || (binding->replay_only && !ui->options.replay))
			continue;

		struct mw_pen pen = mw_pen_at(area, line++);

		mw_pen_field(&pen, MW_STYLE_LABEL, KEY_COLUMNS, binding->label);
		mw_pen_format(&pen, MW_STYLE_PLAIN, "  %s", binding->help);
	}

	struct mw_pen pen = mw_pen_at(area, line++);

	mw_pen_field(&pen, MW_STYLE_LABEL, KEY_COLUMNS, "Mouse");
	mw_pen_text(&pen, MW_STYLE_PLAIN, "  click a line, heading, tab, metric or key; wheel");
	return line + first;
}

/* A text that has the screen to itself. */
static void draw_text(struct mw_ui *ui, struct mw_rect area, const char *name,
		      int (*write)(const struct mw_ui *ui, struct mw_rect area, int first))
{
	struct mw_pen title = mw_pen_at(mw_rect_take_top(&area, 1), 0);
	int lines = write(ui, (struct mw_rect){ .width = area.width }, 0);

	mw_pen_band(&title, MW_STYLE_HEADING);
	mw_pen_format(&title, MW_STYLE_HEADING, " memwatch: %s", name);
	ui->pane_area = area;
	ui->scroll = MW_MAX(0, MW_MIN(ui->scroll, lines - area.height));
	if (ui->scroll + area.height < lines)
		mw_pen_last(&title, MW_STYLE_HEADING, "more below ");
	write(ui, area, ui->scroll);
}

static void draw_figures(struct mw_ui *ui, struct mw_rect area)
{
	mw_draw_header(ui, &area);
	draw_filters(ui, &area);
	draw_tabs(ui, mw_pen_at(mw_rect_take_top(&area, 1), 0));
	if (ui->screen == MW_SCREEN_STACK) {
		mw_draw_list(ui, mw_rect_take_top(&area, 2));
		mw_draw_pane(ui, area);
		return;
	}
	if (!ui->pane_hidden && area.height >= MIN_LINES_FOR_PANE)
		mw_draw_pane(ui, mw_rect_take_bottom(&area,
						     MW_MIN(area.height * 4 / 9, MAX_PANE_LINES)));
	mw_draw_list(ui, area);
}

/* It lies over the lines above the keys, so that nothing moves when it comes or goes. */
static void draw_message(const struct mw_ui *ui, struct mw_rect area)
{
	int lines = mw_paint_wrapped((struct mw_rect){ .width = area.width - 1 }, 0, MW_STYLE_ALERT,
				     ui->message);

	area = mw_rect_take_bottom(&area, MW_MIN(lines, MAX_MESSAGE_LINES));
	for (int line = 0; line < area.height; line++) {
		struct mw_pen pen = mw_pen_at(area, line);

		mw_pen_band(&pen, MW_STYLE_ALERT);
	}
	mw_paint_wrapped(mw_rect_take_right(&area, area.width - 1), 0, MW_STYLE_ALERT, ui->message);
}

void mw_draw(struct mw_ui *ui)
{
	struct mw_rect area = mw_paint_begin();
	struct mw_pen first = mw_pen_at(area, 0);

	mw_ui_refresh(ui);
	ui->click_areas.count = 0;
	ui->pane_area = (struct mw_rect){ 0 };
	if (area.height < MIN_LINES || area.width < MIN_COLUMNS) {
		mw_paint_wrapped(area, 0, MW_STYLE_PLAIN, "memwatch: window too small; q quits");
	} else if (!mw_ui_now(ui)) {
		mw_pen_text(&first, MW_STYLE_BUTTON, " memwatch ");
		mw_pen_text(&first, MW_STYLE_FAINT, " reading; q quits");
	} else {
		draw_footer(ui, mw_pen_at(mw_rect_take_bottom(&area, 1), 0));
		if (ui->screen == MW_SCREEN_HELP)
			draw_text(ui, area, "keys", write_help);
		else if (ui->screen == MW_SCREEN_FINDINGS)
			draw_text(ui, area, "findings", mw_overview_write);
		else if (ui->screen == MW_SCREEN_INSPECTION)
			draw_text(ui, area, "inspection (i: again)", mw_ui_inspection_write);
		else
			draw_figures(ui, area);
		if (ui->message)
			draw_message(ui, area);
	}
	mw_paint_end();
}
