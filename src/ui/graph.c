/* Histories, drawn as columns from the start of the run until now. */
#include "query/trend.h"
#include "ui/draw.h"

#define AXIS_COLUMNS 11

static void spread(const int64_t *points, size_t point_count, int64_t *columns, size_t count)
{
	for (size_t i = 0; point_count && i < count; i++) {
		size_t first = i * point_count / count;

		columns[i] = points[first];
		for (size_t point = first; point < (i + 1) * point_count / count; point++)
			columns[i] = MW_MAX(columns[i], points[point]);
	}
}

/* The core follows every site from its birth, and misses no spike between two frames. */
static bool from_series(struct mw_ui *ui, const struct mw_table_entry *entry, int64_t *columns,
			size_t count)
{
	if (!ui->table.histories)
		return false;

	MW_FREED int64_t *curve = mw_histories_curve(ui->table.histories, entry->index);

	if (curve)
		spread(curve, mw_ui_now(ui)->timeline.point_count, columns, count);
	return curve != NULL;
}

static void draw_axis(struct mw_rect area, int64_t top, const char *name)
{
	for (int line = 0; line < area.height; line++) {
		struct mw_pen pen = mw_pen_at(area, line);

		mw_pen_last(&pen, MW_STYLE_FAINT, mw_glyph(MW_GLYPH_AXIS));
		if (line == 0)
			mw_pen_last(&pen, MW_STYLE_FAINT, mw_show_size(top).text);
		else if (line == area.height - 1)
			mw_pen_last(&pen, MW_STYLE_FAINT, "0");
		else if (line == area.height / 2)
			mw_pen_last(&pen, MW_STYLE_FAINT, name);
	}
}

void mw_draw_graph(struct mw_ui *ui, struct mw_rect area, const struct mw_table_entry *history_of)
{
	const struct mw_timeline *timeline = &mw_ui_now(ui)->timeline;
	struct mw_rect plot = mw_rect_take_right(&area, area.width - AXIS_COLUMNS);
	size_t count = (size_t)plot.width;
	MW_FREED int64_t *columns = mw_alloc(count + 1, sizeof(*columns));
	int64_t top = 0;

	if (!count || (!history_of && !timeline->bytes[ui->query.metric]))
		return;
	if (!history_of)
		spread(timeline->bytes[ui->query.metric], timeline->point_count, columns, count);
	else if (!from_series(ui, history_of, columns, count))
		mw_baselines_history(&ui->baselines, mw_ui_track(ui, history_of), columns, count);
	for (size_t i = 0; i < count; i++)
		top = MW_MAX(top, columns[i]);
	draw_axis(area, top, history_of ? "history" : mw_metric_names[ui->query.metric]);
	mw_paint_columns(plot, history_of ? MW_STYLE_LOCATION : MW_STYLE_GRAPH, columns, top);

	struct mw_pen floor = mw_pen_at(plot, plot.height - 1);

	for (size_t i = 0; columns[i] == MW_UNKNOWN_BYTES; i++)
		mw_pen_text(&floor, MW_STYLE_FAINT, mw_glyph(MW_GLYPH_UNKNOWN));
}
