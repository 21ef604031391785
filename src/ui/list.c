/* The table: its columns, their headings, and the lines that are in sight. */
#include <inttypes.h>
#include <string.h>

#include "query/doubts.h"
#include "query/trend.h"
#include "ui/draw.h"
#include "ui/titles.h"
#include "ui/words.h"
#include "util/text.h"

#define MIN_NAME_COLUMNS 36
#define METER_COLUMNS 8
#define MARGIN_COLUMNS 3 /* The pointer, and the gap before a name. */
#define MIN_LINES_FOR_DOUBT 4
#define LEAST_SHARE 0.01
#define NO_FIGURE MW_FIGURE_COUNT
#define TAB(tab) (1U << MW_TAB_##tab)
#define OWNERS (TAB(PROCESSES) | TAB(THREADS))
#define CHARGED (TAB(SITES) | OWNERS)

struct cell {
	const struct mw_ui *ui;
	const struct mw_table_entry *entry;
	struct mw_pen *pen;
	int width;
	int64_t value;
	enum mw_direction direction;
};

struct column {
	unsigned tabs;
	const char *heading;
	int width;
	enum mw_figure figure;
	int need; /* On a narrow screen, the columns with the least are left out. */
	void (*draw)(const struct cell *cell);
};

static void draw_absent(const struct cell *cell)
{
	mw_pen_field(cell->pen, MW_STYLE_FAINT, cell->width, "-");
}

static void draw_size(const struct cell *cell)
{
	mw_pen_field(cell->pen, cell->value ? MW_STYLE_PLAIN : MW_STYLE_FAINT, cell->width,
		     cell->value ? mw_show_size(cell->value).text : "0");
}

static void draw_change(const struct cell *cell)
{
	mw_pen_field(cell->pen, mw_change_style(cell->value), cell->width,
		     mw_word_change(cell->value).text);
}

static void draw_rate(const struct cell *cell)
{
	if (cell->ui->baselines.at[MW_RATE_FROM])
		draw_change(cell);
	else
		draw_absent(cell);
}

static void draw_trend(const struct cell *cell)
{
	static const int signs[MW_DIRECTION_COUNT] = {
		[MW_TREND_RISING] = 1, [MW_TREND_FALLING] = -1
	};

	if (cell->direction == MW_TREND_UNKNOWN)
		draw_absent(cell);
	else
		mw_pen_field(cell->pen, mw_change_style(signs[cell->direction]), cell->width,
			     mw_direction_names[cell->direction]);
}

static void draw_count(const struct cell *cell)
{
	mw_pen_field(cell->pen, cell->value ? MW_STYLE_PLAIN : MW_STYLE_FAINT, cell->width,
		     mw_word_count(cell->value).text);
}

static void draw_id(const struct cell *cell)
{
	mw_pen_format(cell->pen, MW_STYLE_LABEL, "%*" PRId64, cell->width, cell->value);
}

static void draw_address(const struct cell *cell)
{
	mw_pen_format(cell->pen, MW_STYLE_LABEL, "%*" PRIx64, cell->width, (uint64_t)cell->value);
}

static void draw_share(const struct cell *cell)
{
	const struct mw_table *table = &cell->ui->table;
	enum mw_figure figure = table->sort >= MW_FIGURE_ID ? MW_FIGURE_HELD : table->sort;
	int64_t value = MW_MAX(cell->entry->figures[figure], 0);
	double share = value ? (double)value / (double)table->sums[figure] : 0;

	mw_pen_field(cell->pen, MW_STYLE_PLAIN, cell->width - METER_COLUMNS - 1,
		     value ? mw_show_share(value, table->sums[figure]).text : "");
	mw_pen_text(cell->pen, MW_STYLE_PLAIN, " ");
	mw_pen_meter(cell->pen, MW_STYLE_LOCATION, METER_COLUMNS, share < LEAST_SHARE ? 0 : share);
}

static void draw_total(const struct cell *cell, enum mw_metric metric)
{
	const struct mw_process *process = &mw_ui_now(cell->ui)->processes[cell->entry->index];
	struct cell size = *cell;

	size.value = process->totals[metric].at[MW_AT_END];
	if (process->totals[metric].has[MW_AT_END])
		draw_size(&size);
	else
		draw_absent(cell);
}

static void draw_rss(const struct cell *cell)
{
	draw_total(cell, MW_RSS);
}

static void draw_pss(const struct cell *cell)
{
	draw_total(cell, MW_PSS);
}

static void draw_private(const struct cell *cell)
{
	draw_total(cell, MW_PRIVATE);
}

static void draw_access(const struct cell *cell)
{
	uint32_t flags = mw_ui_now(cell->ui)->mappings[cell->entry->index].region.flags;
	const char text[] = { flags & MW_F_READ ? 'r' : '-', flags & MW_F_WRITE ? 'w' : '-',
			      flags & MW_F_EXEC ? 'x' : '-', flags & MW_F_SHARED ? 's' : 'p',
			      '\0' };

	mw_pen_field(cell->pen, MW_STYLE_PLAIN, cell->width, text);
}

static void draw_owner(const struct cell *cell)
{
	const struct mw_snapshot *now = mw_ui_now(cell->ui);
	uint32_t index = cell->entry->index;
	uint32_t process = cell->ui->query.tab == MW_TAB_THREADS ? now->threads[index].process
								 : now->mappings[index].process;
	struct cell id = *cell;

	id.value = process < now->process_count ? now->processes[process].pid : 0;
	draw_id(&id);
}

static const struct column columns[] = {
	{ TAB(THREADS) | TAB(MAPPINGS), "PID", 8, NO_FIGURE, 2, draw_owner },
	{ TAB(PROCESSES), "PID", 8, MW_FIGURE_ID, 9, draw_id },
	{ TAB(THREADS), "TID", 8, MW_FIGURE_ID, 9, draw_id },
	{ TAB(MAPPINGS), "ADDRESS", 13, MW_FIGURE_ID, 5, draw_address },
	{ TAB(MAPPINGS), "MODE", 5, NO_FIGURE, 6, draw_access },
	{ TAB(MAPPINGS), "SIZE", 9, MW_FIGURE_TOTAL, 7, draw_size },
	{ TAB(MAPPINGS), "RESIDENT", 10, MW_FIGURE_HELD, 9, draw_size },
	{ TAB(PROCESSES), "THR", 5, MW_FIGURE_THREADS, 8, draw_count },
	{ TAB(PROCESSES), "PRIVATE", 9, MW_FIGURE_PRIVATE, 8, draw_private },
	{ TAB(PROCESSES), "RSS", 9, NO_FIGURE, 7, draw_rss },
	{ TAB(PROCESSES), "PSS", 9, NO_FIGURE, 6, draw_pss },
	{ TAB(SITES), "HELD", 8, MW_FIGURE_HELD, 9, draw_size },
	{ OWNERS, "HELD", 9, MW_FIGURE_HELD, 9, draw_size },
	{ CHARGED | TAB(MAPPINGS), "GROWTH", 10, MW_FIGURE_GROWTH, 8, draw_change },
	{ CHARGED, "PER SEC", 10, MW_FIGURE_RATE, 7, draw_rate },
	{ TAB(SITES), "TREND", 8, NO_FIGURE, 6, draw_trend },
	{ TAB(MAPPINGS), "PER SEC", 10, MW_FIGURE_RATE, 4, draw_rate },
	{ CHARGED | TAB(WARNINGS), "COUNT", 7, MW_FIGURE_CALLS, 5, draw_count },
	{ CHARGED, "TEMP", 6, MW_FIGURE_TEMPORARY, 4, draw_count },
	{ CHARGED, "AT PEAK", 9, MW_FIGURE_PEAK, 2, draw_size },
	{ CHARGED, "TOTAL", 9, MW_FIGURE_TOTAL, 1, draw_size },
	{ CHARGED, "SHARE         ", 7 + METER_COLUMNS, NO_FIGURE, 3, draw_share },
};

struct layout {
	bool shown[MW_COUNT(columns)];
	int name_columns;
};

/* Names keep a good part of any screen. */
static int room_for_figures(enum mw_tab tab, int width)
{
	if (tab == MW_TAB_SITES)
		return MW_MIN(width - MIN_NAME_COLUMNS, width * 11 / 20);
	if (tab == MW_TAB_PROCESSES)
		return MW_MIN(MW_MAX(width - MIN_NAME_COLUMNS, width / 2), width * 2 / 3);
	return width * 2 / 3;
}

/* The column that sorts comes first. */
static struct layout lay_out(const struct mw_ui *ui, int width)
{
	enum {
		MOST_NEED = 10
	};
	struct layout layout = { .name_columns = width - MARGIN_COLUMNS };
	int room = room_for_figures(ui->query.tab, width);

	for (int need = MOST_NEED; need > 0; need--) {
		for (size_t i = 0; i < MW_COUNT(columns); i++) {
			const struct column *column = &columns[i];
			bool sorts = column->figure == ui->table.sort;

			if (need != (sorts ? MOST_NEED : column->need) ||
			    !(column->tabs & 1U << ui->query.tab) ||
			    (column->figure != NO_FIGURE && !ui->table.has[column->figure]) ||
			    (column->draw == draw_trend && !ui->table.has[MW_FIGURE_RATE]) ||
			    (!sorts && column->width > room))
				continue;
			layout.shown[i] = true;
			layout.name_columns -= column->width;
			room -= column->width;
		}
	}
	return layout;
}

/* The user's own function stands out; its callers and its location follow. */
static void draw_title(struct mw_pen *pen, const struct mw_title *whole)
{
	MW_FREED char *title = mw_strdup(whole->text);
	char *callers = strstr(title, " < ");

	if (callers)
		*callers++ = '\0';

	char *location = strrchr(title, ' ');
	size_t digits = location && strrchr(location, ':')
				? strspn(strrchr(location, ':') + 1, "0123456789")
				: 0;

	if (digits)
		*location++ = '\0';
	mw_pen_text(pen, title[0] == '[' ? MW_STYLE_LABEL : MW_STYLE_STRONG, title);
	if (digits)
		mw_pen_format(pen, MW_STYLE_LOCATION, " %s", location);

	bool mark_leads = whole->mark && mw_text_starts(whole->mark, MW_MARK_OF_FIRST_CALL);

	if (mark_leads)
		mw_pen_text(pen, MW_STYLE_LABEL, whole->mark);
	if (callers)
		mw_pen_format(pen, MW_STYLE_FAINT, " %s", callers);
	if (whole->mark && !mark_leads)
		mw_pen_text(pen, MW_STYLE_LABEL, whole->mark);
}

static void draw_origin(const struct mw_ui *ui, struct mw_pen *pen, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_stack_walk_user(ui->frames, stack);
	struct mw_stack_call step;

	for (int count = 0; pen->x + 2 < pen->end && mw_stack_walk_next(&walk, &step); count++) {
		MW_FREED char *name = mw_stack_call_short_name(&step, true);

		mw_pen_format(pen, count || step.frame->is_label ? MW_STYLE_FAINT : MW_STYLE_STRONG,
			      "%s%s", count ? " < " : "", name);
	}
}

static bool mark_if_ended(struct mw_pen *pen, bool alive)
{
	mw_pen_text(pen, MW_STYLE_FAINT, alive ? "" : "(ended) ");
	return alive;
}

static void draw_name(const struct mw_ui *ui, struct mw_pen *pen,
		      const struct mw_table_entry *entry)
{
	const struct mw_snapshot *now = mw_ui_now(ui);
	const struct mw_stacks *stacks = mw_frames_stacks(ui->frames);

	if (ui->query.tab == MW_TAB_PROCESSES) {
		const struct mw_process *process = &now->processes[entry->index];
		bool alive = mark_if_ended(pen, process->alive);
		MW_FREED char *title = mw_distinct_title(stacks, now, process,
							 (size_t)MW_MAX(pen->end - pen->x, 0));

		mw_draw_command(pen, title, alive);
	} else if (ui->query.tab == MW_TAB_THREADS) {
		const struct mw_thread *thread = &now->threads[entry->index];

		mw_pen_text(pen,
			    mark_if_ended(pen, thread->alive) ? MW_STYLE_STRONG : MW_STYLE_FAINT,
			    thread->name ? mw_stacks_string(stacks, thread->name) : "");
	} else if (ui->query.tab == MW_TAB_MAPPINGS) {
		const char *file =
			mw_stacks_string(stacks, now->mappings[entry->index].region.detail);

		if (file)
			mw_pen_format(pen, MW_STYLE_PLAIN, "%s ", mw_text_basename(file));
		if (entry->stack)
			draw_origin(ui, pen, entry->stack);
	} else {
		const char *kind = mw_stacks_string(stacks, now->warnings[entry->index].kind);
		const char *text = mw_stacks_string(stacks, now->warnings[entry->index].text);

		mw_pen_format(pen, MW_STYLE_NOTICE, "%s ", kind ? kind : "");
		mw_pen_text(pen, MW_STYLE_PLAIN, text ? text : "");
	}
}

static void draw_headings(struct mw_ui *ui, struct mw_pen pen, const struct layout *layout)
{
	static const char *const names[MW_TAB_COUNT] = { "CODE", "COMMAND", "THREAD", "FILE, CODE",
							 "WARNING" };
	bool rising = ui->query.reversed != (ui->table.sort == MW_FIGURE_ID);
	MW_FREED char *position = mw_format(" %zu/%zu ", ui->selected + 1, ui->table.entries.count);

	mw_pen_band(&pen, MW_STYLE_HEADING);
	pen.x++;
	for (size_t i = 0; i < MW_COUNT(columns); i++) {
		bool sorts = columns[i].figure == ui->table.sort;
		MW_FREED char *heading = mw_format(
			"%s%s", sorts ? mw_glyph(rising ? MW_GLYPH_RISING : MW_GLYPH_FALLING) : "",
			columns[i].heading);
		int x = pen.x;

		if (!layout->shown[i])
			continue;
		pen.band = sorts ? MW_STYLE_SELECTED : MW_STYLE_HEADING;
		mw_pen_field(&pen, pen.band, columns[i].width, heading);
		if (columns[i].figure != NO_FIGURE)
			mw_ui_clickable(ui, &pen, x, MW_CLICK_SORT, (int)columns[i].figure);
	}
	pen.band = MW_STYLE_HEADING;
	mw_pen_format(&pen, pen.band, "  %s", names[ui->query.tab]);
	if (ui->table.entries.count && mw_text_columns(position) <= pen.end - pen.x)
		mw_pen_last(&pen, pen.band, position);
}

/* The size of a mapping is known whatever else is not. */
static bool is_of_metric(const struct mw_ui *ui, enum mw_figure figure)
{
	return figure < MW_FIGURE_ID &&
	       (figure != MW_FIGURE_TOTAL || ui->query.tab != MW_TAB_MAPPINGS);
}

static bool is_absent(const struct mw_ui *ui, const struct mw_table_entry *entry,
		      enum mw_figure figure)
{
	return is_of_metric(ui, figure) && (entry->unmeasured || entry->unknown[figure]);
}

static void draw_entry(struct mw_ui *ui, struct mw_pen pen, const struct layout *layout,
		       size_t index, const struct mw_title *title)
{
	const struct mw_histories *histories = ui->table.histories;
	const struct mw_table_entry *entry = &ui->table.entries.items[index];
	enum mw_direction direction =
		histories ? mw_histories_course(histories, entry->index).trend.direction
			  : MW_TREND_UNKNOWN;
	int x = pen.x;

	if (index == ui->selected)
		mw_pen_band(&pen, MW_STYLE_SELECTED);
	mw_pen_text(&pen, MW_STYLE_PLAIN, index == ui->selected ? mw_glyph(MW_GLYPH_POINTER) : " ");
	for (size_t i = 0; i < MW_COUNT(columns); i++) {
		const struct column *column = &columns[i];
		const struct cell cell = { ui,
					   entry,
					   &pen,
					   column->width,
					   column->figure == NO_FIGURE
						   ? 0
						   : entry->figures[column->figure],
					   direction };

		if (layout->shown[i])
			(is_absent(ui, entry, column->figure) ? draw_absent : column->draw)(&cell);
	}
	mw_pen_text(&pen, MW_STYLE_PLAIN, "  ");
	if (title)
		draw_title(&pen, title);
	else
		draw_name(ui, &pen, entry);
	pen.x = pen.end;
	mw_ui_clickable(ui, &pen, x, MW_CLICK_ENTRY, (int)index);
}

static void draw_entries(struct mw_ui *ui, struct mw_rect area, const struct layout *layout,
			 size_t count)
{
	unsigned room = (unsigned)MW_MAX(layout->name_columns, 1);
	struct mw_title *titles = ui->table.rows ? mw_titles_new(&ui->table, ui->first_shown, count,
								 room, mw_paint_utf8())
						 : NULL;

	for (size_t line = 0; line < count; line++)
		draw_entry(ui, mw_pen_at(area, (int)line), layout, ui->first_shown + line,
			   titles ? &titles[line] : NULL);
	mw_titles_free(titles, count);
}

static const char *why_empty(const struct mw_ui *ui)
{
	if (ui->query.search.text[0])
		return "Nothing matches the search. Esc clears it.";
	if (ui->query.tab == MW_TAB_WARNINGS)
		return "No warnings.";
	if (ui->query.tab <= MW_TAB_THREADS && !mw_query_is_measured(&ui->query, mw_ui_now(ui)))
		return "This metric is not measured. m picks another.";
	if (ui->baselines.at[MW_BASELINE] && ui->table.has[MW_FIGURE_GROWTH])
		return "Nothing has grown since the baseline. B clears it.";
	if (ui->query.tab == MW_TAB_SITES && ui->query.metric == MW_TOUCHED)
		return "No new page was touched yet. m shows what is held already.";
	return "Nothing so far.";
}

static void draw_doubt(const struct mw_ui *ui, struct mw_rect *area)
{
	const struct mw_rows *rows = ui->table.rows;

	if (!rows || area->height < MIN_LINES_FOR_DOUBT)
		return;

	const char *doubt = mw_doubt_of_rows(mw_ui_now(ui), rows,
					     MW_MIN(ui->table.entries.count, (size_t)area->height));

	if (doubt) {
		struct mw_pen pen = mw_pen_at(mw_rect_take_bottom(area, 1), 0);

		mw_pen_format(&pen, MW_STYLE_FAINT, " %s", doubt);
	}
}

void mw_draw_list(struct mw_ui *ui, struct mw_rect area)
{
	struct layout layout = lay_out(ui, area.width);
	size_t count = ui->table.entries.count;

	draw_headings(ui, mw_pen_at(mw_rect_take_top(&area, 1), 0), &layout);
	draw_doubt(ui, &area);
	ui->list_area = area;
	if (!area.height)
		return;

	size_t lines = (size_t)area.height;
	struct mw_pen first = mw_pen_at(area, 0);

	ui->first_shown = MW_MIN(ui->first_shown, count > lines ? count - lines : 0);
	ui->first_shown = MW_MIN(ui->first_shown, ui->selected);
	if (ui->selected >= ui->first_shown + lines)
		ui->first_shown = ui->selected + 1 - lines;
	if (count)
		draw_entries(ui, area, &layout, MW_MIN(lines, count - ui->first_shown));
	else
		mw_pen_format(&first, MW_STYLE_FAINT, "  %s", why_empty(ui));
}
