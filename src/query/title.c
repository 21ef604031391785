#include "query/title.h"

#include <inttypes.h>
#include <string.h>

#include "query/process_names.h"
#include "query/runtime.h"
#include "query/shorten.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

#define CALLED_BY " < "
#define MORE_CALLERS CALLED_BY MW_ELLIPSIS
#define MOST_CALLS 16

static const char *const folded_names[] = { [MW_ROW_OTHERS] = "[other sites]",
					    [MW_ROW_LEFTOVERS] = "[runtime leftovers]",
					    [MW_ROW_SUPPRESSED] = "[suppressed]" };

static const struct mw_process *process_of(const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_snapshot *snapshot = rows->snapshot;

	return row->sum.process < snapshot->process_count ? &snapshot->processes[row->sum.process]
							  : NULL;
}

static bool has_size(const struct mw_row *row)
{
	return row->sum.size_bytes || mw_metric_has_blocks(row->sum.metric);
}

/* Of the sites that belong to none of the snapshot's processes. */
static const char *holder_of_the_rest(enum mw_metric metric)
{
	if (mw_metrics[metric].per_run)
		return "[all processes]";
	return mw_metrics[metric].method == MW_BY_SAMPLES ? "[no process]" : "[ended processes]";
}

static char *task_key(const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_process *process = process_of(rows, row);
	bool by_thread = rows->view.by == MW_BY_THREAD;

	if (!process && !(by_thread && row->sum.tid))
		return mw_strdup(holder_of_the_rest(rows->view.metric));

	MW_FREED char *id = by_thread && !row->sum.tid
				    ? mw_format("[no thread of %d]", process->pid)
				    : mw_format("%d", by_thread ? row->sum.tid : process->pid);

	if (rows->snapshot->part_count <= 1 || !process)
		return mw_strdup(id);

	const char *host =
		mw_part_host(mw_frames_stacks(rows->frames), rows->snapshot, process->part);

	return mw_format("%u:%s:%s", process->part + 1, host ? host : "", id);
}

static char *stack_key(const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_stacks *stacks = mw_frames_stacks(rows->frames);
	const char *label = mw_stacks_label(stacks, row->sum.stack);
	const char *detail = mw_stacks_string(stacks, row->sum.detail);
	MW_FREED char *code =
		label ? mw_strdup(label)
		      : mw_format("%s #%u", mw_frames_caller(rows->frames, row->sum.stack),
				  row->sum.stack);

	return detail && (label || rows->view.by_detail) ? mw_format("%s %s", code, detail)
							 : mw_strdup(code);
}

char *mw_row_key_text(const struct mw_rows *rows, const struct mw_row *row)
{
	if (row->kind != MW_ROW_SITES)
		return mw_strdup(folded_names[row->kind]);
	switch (rows->view.by) {
	case MW_BY_PROCESS:
	case MW_BY_THREAD:
		return task_key(rows, row);
	case MW_BY_SIZE:
		return has_size(row) ? mw_format("%" PRIu64, row->sum.size_bytes)
				     : mw_strdup("[no size]");
	default:
		return row->name ? mw_strdup(row->name) : stack_key(rows, row);
	}
}

static char *task_name(const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_stacks *stacks = mw_frames_stacks(rows->frames);
	const struct mw_process *process = process_of(rows, row);

	if (!process)
		return task_key(rows, row);

	MW_FREED char *label = mw_process_label(stacks, rows->snapshot, process);
	const char *program = mw_command_program(stacks, &process->command);

	if (rows->view.by == MW_BY_PROCESS)
		return mw_format("%s (%s)", program, label);
	if (!row->sum.tid)
		return mw_format("%s (no one thread, %s)", program, label);

	const char *thread = mw_thread_name(stacks, rows->snapshot, row->sum.process, row->sum.tid);

	return mw_format("%s (thread %d, %s)", thread ? thread : program, row->sum.tid, label);
}

char *mw_row_name(const struct mw_rows *rows, const struct mw_row *row)
{
	if (row->kind != MW_ROW_SITES)
		return mw_row_key_text(rows, row);
	switch (rows->view.by) {
	case MW_BY_PROCESS:
	case MW_BY_THREAD:
		return task_name(rows, row);
	case MW_BY_SIZE:
		return has_size(row) ? mw_format("%s B", mw_show_count(row->sum.size_bytes).text)
				     : mw_row_key_text(rows, row);
	case MW_BY_MODULE:
		return mw_strdup(mw_text_basename(row->name));
	case MW_BY_FRAME:
		return mw_strdup(row->name);
	default:
		return mw_strdup(mw_frames_caller(rows->frames, row->sum.stack));
	}
}

static char *folded_title(const struct mw_rows *rows, const struct mw_row *row)
{
	static const char *const nouns[][2] = {
		[MW_BY_DEFAULT] = { "site", "sites" },
		[MW_BY_STACK] = { "site", "sites" },
		[MW_BY_CALLER] = { "caller", "callers" },
		[MW_BY_MODULE] = { "module", "modules" },
		[MW_BY_PROCESS] = { "process", "processes" },
		[MW_BY_THREAD] = { "thread", "threads" },
		[MW_BY_SIZE] = { "size", "sizes" },
		[MW_BY_FRAME] = { "function", "functions" },
	};

	MW_FREED char *bulk = row->name ? mw_shorten_function(row->name, true) : NULL;

	if (row->kind == MW_ROW_OTHERS)
		return mw_format("%s other %s%s%s", mw_show_count(row->group_count).text,
				 nouns[rows->view.by][row->group_count != 1],
				 bulk ? ", mostly in " : "", bulk ? bulk : "");
	return mw_format("%s %s site%s", folded_names[row->kind],
			 mw_show_count(row->group_count).text, mw_plural(row->group_count));
}

/* A library's version takes room that its callers' names need. */
static char *title_name(const struct mw_stack_call *step, bool terse)
{
	char *name = mw_stack_call_short_name(step, terse);
	char *version = step->function ? NULL : strstr(name, ".so.");
	const char *offset = version ? strrchr(version, '+') : NULL;

	if (offset)
		memmove(version + strlen(".so"), offset, strlen(offset) + 1);
	return name;
}

/* Of a name in nested scopes, the class and the function. */
static char *terse_name(const struct mw_stack_call *step)
{
	MW_FREED char *name = title_name(step, true);
	const char *start = name;
	const char *next = name;

	for (const char *at = name; *name != '<' && (at = strstr(at, "::")) && at[2] != '{';
	     next = at) {
		start = next;
		at += 2;
	}
	return mw_strdup(start);
}

/* The end of a name tells it from its like, so a long one loses its start. */
static char *end_of(const char *name, size_t columns, bool utf8)
{
	MW_FREED char *safe = mw_text_escape(name, utf8);
	size_t width = mw_text_width(safe);
	size_t used = 0;

	if (width <= columns || columns <= strlen(MW_ELLIPSIS))
		return mw_text_fit(name, columns, utf8);

	/* One more, since a wide character may straddle the cut. */
	size_t excess = width - columns + strlen(MW_ELLIPSIS) + 1;

	return mw_format(MW_ELLIPSIS "%s", safe + mw_text_measure(safe, excess, &used));
}

/* Every package has a file of these names, so they come with their folder. */
static const char *file_name(const char *path)
{
	const char *name = mw_text_basename(path);

	if (name == path || !(mw_text_starts(name, "__") || mw_text_starts(name, "index.")))
		return name;

	const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));

	return slash ? slash + 1 : path;
}

/* With a space before it, or empty. Compiled JavaScript may have a file and no line. */
static char *location_of(const struct mw_stack_call *step)
{
	if (step->file && step->line)
		return mw_format(" %s:%u", file_name(step->file), step->line);
	return step->file && step->frame->language ? mw_format(" %s", file_name(step->file))
						   : mw_strdup("");
}

static char *first_call(const struct mw_stack_call *step, size_t columns, bool utf8)
{
	MW_FREED char *location = location_of(step);
	MW_FREED char *name = title_name(step, false);

	/* Template arguments may name the type that matters, if there is room for them. */
	if (strlen(name) + strlen(location) > columns * 2 / 3) {
		free(name);
		name = terse_name(step);
	}

	MW_FREED char *text = mw_format("%s%s", name, location);

	return end_of(strlen(text) <= columns ? text : name, columns, utf8);
}

/* Appends the unescaped text if it fits. */
static bool append(char **title, const char *text, size_t columns, bool utf8)
{
	MW_FREED char *safe = mw_text_escape(text, utf8);
	char *longer = mw_format("%s%s", *title, safe);
	bool fits = mw_text_width(longer) <= columns;

	free(fits ? *title : longer);
	if (fits)
		*title = longer;
	return fits;
}

static bool add_caller(char **title, const struct mw_stack_call *step, bool with_location,
		       size_t columns, bool utf8)
{
	MW_FREED char *name = terse_name(step);
	MW_FREED char *location = with_location ? location_of(step) : mw_strdup("");
	MW_FREED char *text = mw_format(CALLED_BY "%s", name);

	if (!append(title, text, columns, utf8))
		return false;
	append(title, location, columns, utf8);
	return true;
}

/* The user's first call, and the library call that it made. */
static char *title_start(struct mw_frames *frames, mw_stack_id stack,
			 const struct mw_stack_call *step, size_t columns, bool utf8)
{
	MW_FREED char *library_call = mw_frames_library_call(frames, stack);
	char *title = first_call(step, columns, utf8);

	if (library_call) {
		MW_FREED char *remark = mw_format(" (%s)", library_call);

		append(&title, remark, columns, utf8);
	}
	return title;
}

/* The test's name takes its room first, though no more than half. */
static char *title_under_test(struct mw_frames *frames, mw_stack_id stack, uint32_t test_at,
			      size_t columns, bool utf8)
{
	struct mw_stack_walk walk = mw_stack_walk_user(frames, stack);
	const char *link = mw_frames_user_part(frames, stack).skips_to_test ? MORE_CALLERS CALLED_BY
									    : CALLED_BY;
	const char *qualified = mw_names_quick(walk.names, walk.frames[test_at]);
	const char *dot = strrchr(qualified, '.');
	MW_FREED char *test = end_of(dot ? dot + 1 : qualified, columns / 2, utf8);
	size_t taken = strlen(link) + mw_text_width(test);
	struct mw_stack_call step;

	if (taken >= columns || !mw_stack_walk_next(&walk, &step))
		return mw_text_fit(qualified, columns, utf8);

	MW_FREED char *start = title_start(frames, stack, &step, columns - taken, utf8);

	return mw_format("%s%s%s", start, link, test);
}

char *mw_stack_title(struct mw_frames *frames, mw_stack_id stack, bool whole, unsigned columns,
		     bool utf8)
{
	uint32_t top_calls[MOST_CALLS];
	size_t count = mw_frames_top_calls(frames, stack, top_calls, MOST_CALLS);
	size_t shown = whole ? count : MW_MIN(count, MW_ALIKE_CALLS);
	struct mw_stack_walk walk = mw_stack_walk_user(frames, stack);
	struct mw_stack_call step;

	if (count > 1 && mw_frames_under_test(frames, stack))
		return title_under_test(frames, stack, top_calls[1], columns, utf8);
	if (!mw_stack_walk_next(&walk, &step))
		return mw_text_fit(MW_LABEL_NO_STACK, columns, utf8);

	MW_FREED char *title = title_start(frames, stack, &step, columns, utf8);
	bool has_script_line = step.frame->language;
	bool fits = true;

	for (size_t i = 0; i < shown && fits; i++) {
		walk.at = i ? top_calls[i] : walk.at;
		walk.end = top_calls[i] + 1;
		while (fits && mw_stack_walk_next(&walk, &step)) {
			if (!mw_file_is_runtime(step.file))
				fits = add_caller(&title, &step,
						  step.frame->language && !has_script_line, columns,
						  utf8);
			has_script_line |= step.frame->language != MW_NATIVE;
		}
	}

	bool more =
		(!fits || shown < count) && mw_text_width(title) + strlen(MORE_CALLERS) <= columns;

	return mw_format("%s%s", title, more ? MORE_CALLERS : "");
}

char *mw_stack_phrase(struct mw_frames *frames, mw_stack_id stack, unsigned columns)
{
	char *title = mw_stack_title(frames, stack, false, columns, false);

	if (mw_text_ends(title, MORE_CALLERS))
		title[strlen(title) - strlen(MORE_CALLERS)] = '\0';
	return title;
}

static const char *short_detail(const struct mw_rows *rows, const struct mw_row *row)
{
	const char *detail = mw_stacks_string(mw_frames_stacks(rows->frames), row->sum.detail);

	if (!detail || !*detail || !row->one_detail)
		return NULL;
	return *detail == '/' ? mw_text_basename(detail) : detail;
}

/* Words for a row that no code of the user's is behind; else NULL. */
static char *stackless_title(const struct mw_rows *rows, const struct mw_row *row)
{
	const char *label = mw_stacks_label(mw_frames_stacks(rows->frames), row->sum.stack);
	const char *detail = short_detail(rows, row);

	if (label && !detail && row->one_detail &&
	    (!strcmp(label, MW_LABEL_BEFORE_ATTACH) || !strcmp(label, MW_LABEL_IMAGE)))
		return mw_format("%s anonymous memory", label);
	if (label)
		return detail && strcmp(detail, label) != 0 ? mw_format("%s %s", label, detail)
							    : mw_strdup(label);

	struct mw_user_part part = mw_frames_user_part(rows->frames, row->sum.stack);

	if (part.via != MW_VIA_LOADER || !(part.all_runtime || detail))
		return NULL;
	if (!row->one_detail)
		return mw_strdup("libraries, mapped by the loader");
	return detail ? mw_format("%s, mapped by the loader", detail)
		      : mw_strdup("data of the loader and of libraries");
}

static const char *remark_on(const struct mw_rows *rows, const struct mw_row *row)
{
	enum mw_via via = mw_frames_user_part(rows->frames, row->sum.stack).via;
	enum mw_method method = mw_metrics[rows->view.metric].method;

	/* The stacks of these are not those of a mapping call. */
	if (method == MW_BY_BLOCKS || method == MW_BY_CHARGES)
		return NULL;
	if (via == MW_VIA_MALLOC)
		return mw_frames_user_part(rows->frames, row->sum.stack).is_script ? NULL
										   : "malloc";
	return via == MW_VIA_THREAD ? "thread stacks" : short_detail(rows, row);
}

static char *calls_title(const struct mw_rows *rows, const struct mw_row *row, unsigned columns,
			 bool utf8)
{
	const char *function = mw_frames_quick_caller(rows->frames, row->sum.stack);

	if (!rows->view.coarse || row->one_stack || !function)
		return mw_stack_title(rows->frames, row->sum.stack, row->one_stack, columns, utf8);

	MW_FREED char *name = mw_shorten_function(function, true);
	MW_FREED char *title = mw_format("%s, by several stacks", name);

	return mw_text_fit(title, columns, utf8);
}

static char *site_title(const struct mw_rows *rows, const struct mw_row *row, unsigned columns,
			bool utf8)
{
	MW_FREED char *words = stackless_title(rows, row);

	if (words)
		return mw_text_fit(words, columns, utf8);

	const char *remark = remark_on(rows, row);
	MW_FREED char *safe = mw_text_fit(remark ? remark : "", columns / 3, utf8);
	size_t width = mw_text_width(safe) + strlen(" ()");

	if (!remark || !*safe || width >= columns / 2)
		return calls_title(rows, row, columns, utf8);

	MW_FREED char *calls = calls_title(rows, row, columns - (unsigned)width, utf8);

	/* The remark gives way to the name. */
	if (mw_text_starts(calls, MW_ELLIPSIS))
		return calls_title(rows, row, columns, utf8);

	MW_FREED char *longest =
		mw_text_fit(remark, columns - mw_text_width(calls) - strlen(" ()"), utf8);

	return mw_format("%s (%s)", calls, longest);
}

char *mw_row_title(const struct mw_rows *rows, const struct mw_row *row, unsigned columns,
		   bool utf8)
{
	if (row->kind == MW_ROW_SITES &&
	    (rows->view.by == MW_BY_DEFAULT || rows->view.by == MW_BY_STACK))
		return site_title(rows, row, columns, utf8);

	MW_FREED char *name =
		row->kind == MW_ROW_SITES ? mw_row_name(rows, row) : folded_title(rows, row);

	return mw_text_fit(name, columns, utf8);
}
