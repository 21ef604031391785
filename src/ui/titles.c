#include "ui/titles.h"

#include <inttypes.h>
#include <string.h>

#include "query/process_names.h"
#include "query/title.h"
#include "util/text.h"

/* Like workers are born together, so a process is compared with so many before and after it. */
#define NEIGHBOURS 8

struct listing {
	const struct mw_rows *rows;
	const struct mw_table_entry *entries;
	struct mw_title *titles;
	size_t count;
};

/* Where a stack parts from another. */
struct fork {
	size_t depth;
	struct mw_stack_call step;
	bool same_function;
};

/* Gives words that tell a line from its twins, or NULL. Free them. */
typedef char *marker(const struct listing *listing, size_t line);

static const struct mw_row *row_of(const struct listing *listing, size_t line)
{
	return &listing->rows->items[listing->entries[line].index];
}

static bool same_text(const char *one, const char *other)
{
	return one == other || (one && other && !strcmp(one, other));
}

static bool are_twins(const struct listing *listing, size_t line, size_t other)
{
	const struct mw_title *titles = listing->titles;

	return line != other && same_text(titles[line].text, titles[other].text) &&
	       same_text(titles[line].mark, titles[other].mark);
}

/* False if one of the two ends first. */
static bool find_fork(struct mw_frames *frames, mw_stack_id stack, mw_stack_id other_stack,
		      struct fork *fork)
{
	struct mw_stack_walk walk = mw_stack_walk_user(frames, stack);
	struct mw_stack_walk other_walk = mw_stack_walk_user(frames, other_stack);
	struct mw_stack_call *step = &fork->step;
	struct mw_stack_call other;

	for (fork->depth = 0;
	     mw_stack_walk_next(&walk, step) && mw_stack_walk_next(&other_walk, &other);
	     fork->depth++) {
		fork->same_function = same_text(step->function, other.function);
		if (!fork->same_function || step->line != other.line ||
		    (!step->inlined && step->frame != other.frame))
			return true;
	}
	return false;
}

/* The call at which its stack parts from that of its closest twin. */
static char *mark_by_call(const struct listing *listing, size_t line)
{
	struct fork last = { 0 };

	for (size_t other = 0; listing->rows->view.by <= MW_BY_STACK && other < listing->count;
	     other++) {
		struct fork fork;

		if (are_twins(listing, line, other) &&
		    find_fork(listing->rows->frames, row_of(listing, line)->sum.stack,
			      row_of(listing, other)->sum.stack, &fork) &&
		    fork.depth >= last.depth)
			last = fork;
	}
	if (!last.step.frame || last.step.frame->is_label)
		return NULL;

	MW_FREED char *name = mw_stack_call_short_name(&last.step, true);

	if (!last.depth)
		return last.step.frame->has_offset ? mw_format(MW_MARK_OF_FIRST_CALL "%" PRIx64,
							       last.step.frame->offset)
						   : NULL;
	if (!last.same_function || !last.step.function)
		return mw_format(" via %s", name);
	return last.step.line ? mw_format(" via %s:%" PRIu32, name, last.step.line)
			      : mw_format(" via %s at 0x%" PRIx64, name, last.step.frame->offset);
}

/* other may be NULL. */
static size_t common_length(const char *text, const char *other)
{
	size_t len = 0;

	while (other && text[len] && text[len] == other[len])
		len++;
	return len;
}

static size_t word_start(const char *text, size_t at)
{
	while (at && !strchr(" /:<,_", text[at - 1]))
		at--;
	return at;
}

/* Its key, which no other row has, from the word in which it differs from its closest twin's. */
static char *mark_by_key(const struct listing *listing, size_t line)
{
	MW_FREED char *key = mw_row_key_text(listing->rows, row_of(listing, line));
	size_t common = 0;

	for (size_t other = 0; other < listing->count; other++) {
		MW_FREED char *twin =
			are_twins(listing, line, other)
				? mw_row_key_text(listing->rows, row_of(listing, other))
				: NULL;

		common = MW_MAX(common, common_length(key, twin));
	}
	return mw_format(" %s", key + word_start(key, common));
}

static bool has_twin(const struct listing *listing, size_t line)
{
	for (size_t other = 0; other < listing->count; other++)
		if (are_twins(listing, line, other))
			return true;
	return false;
}

/* Every mark is chosen before any title changes. A mark gets up to half of the line. */
static void mark_twins(const struct listing *listing, marker *mark, unsigned columns, bool utf8)
{
	MW_FREED char **marks = mw_alloc(listing->count + 1, sizeof(*marks));

	for (size_t line = 0; line < listing->count; line++)
		marks[line] = has_twin(listing, line) ? mark(listing, line) : NULL;
	for (size_t line = 0; line < listing->count; line++) {
		struct mw_title *title = &listing->titles[line];

		if (!marks[line])
			continue;
		free(title->text);
		free(title->mark);
		title->mark = mw_text_fit(marks[line], columns / 2, utf8);
		title->text = mw_row_title(listing->rows, row_of(listing, line),
					   columns - (unsigned)mw_text_width(title->mark), utf8);
		free(marks[line]);
	}
}

struct mw_title *mw_titles_new(const struct mw_table *table, size_t first, size_t count,
			       unsigned columns, bool utf8)
{
	struct listing listing = { table->rows, table->entries.items + first,
				   mw_alloc(count + 1, sizeof(struct mw_title)), count };

	for (size_t line = 0; line < count; line++)
		listing.titles[line].text =
			mw_row_title(table->rows, row_of(&listing, line), columns, utf8);
	mark_twins(&listing, mark_by_call, columns, utf8);
	mark_twins(&listing, mark_by_key, columns, utf8);
	return listing.titles;
}

void mw_titles_free(struct mw_title *titles, size_t count)
{
	for (size_t i = 0; titles && i < count; i++) {
		free(titles[i].text);
		free(titles[i].mark);
	}
	free(titles);
}

char *mw_whole_title(const struct mw_stacks *stacks, const struct mw_process *process)
{
	const struct mw_command *command = &process->command;

	if (process->title)
		return mw_process_title(stacks, process);
	if (!command->count)
		return mw_strdup("");

	MW_FREED char *arguments = mw_command_text(
		stacks, &(struct mw_command){ command->args + 1, command->count - 1 });

	return mw_format("%s%s%s", mw_command_program(stacks, command), *arguments ? " " : "",
			 arguments);
}

char *mw_distinct_title(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			const struct mw_process *process, size_t columns)
{
	MW_FREED char *title = mw_whole_title(stacks, process);
	size_t index = (size_t)(process - snapshot->processes);
	size_t end = MW_MIN(index + NEIGHBOURS + 1, snapshot->process_count);
	size_t common = 0;

	for (size_t i = index - MW_MIN(index, NEIGHBOURS); strlen(title) > columns && i < end;
	     i++) {
		MW_FREED char *other = mw_whole_title(stacks, &snapshot->processes[i]);

		if (strcmp(title, other) != 0)
			common = MW_MAX(common, common_length(title, other));
	}

	size_t head = MW_MIN(strcspn(title, " "), columns / 2);
	size_t tail = word_start(title, common);

	if (common + strlen(MW_ELLIPSIS) < columns)
		return mw_strdup(title);
	/* The words before the difference stay, as far as there is room. */
	for (size_t earlier = tail;
	     earlier && head + strlen(" " MW_ELLIPSIS) + strlen(title + earlier) <= columns;
	     earlier = word_start(title, earlier - 1))
		tail = earlier;
	return tail > head ? mw_format("%.*s " MW_ELLIPSIS "%s", (int)head, title, title + tail)
			   : mw_strdup(title);
}
