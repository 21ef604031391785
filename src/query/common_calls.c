#include "query/common_calls.h"

#include <string.h>

#include "query/shorten.h"
#include "util/vec.h"

struct steps {
	struct mw_stack_call *items;
	size_t count, capacity;
};

typedef bool likeness(const struct mw_common_call *call, const struct mw_stack_call *step);

static bool same_text(const char *one, const char *other)
{
	return one == other || (one && other && strcmp(one, other) == 0);
}

static bool is_same_place(const struct mw_common_call *call, const struct mw_stack_call *step)
{
	return step->frame == call->step.frame && same_text(call->step.function, step->function);
}

static bool is_same_function(const struct mw_common_call *call, const struct mw_stack_call *step)
{
	return step->function && same_text(call->step.function, step->function);
}

static bool is_overload(const struct mw_common_call *call, const struct mw_stack_call *step)
{
	if (!call->short_name || !step->function || !strstr(step->function, call->short_name))
		return false;

	MW_FREED char *name = mw_shorten_function(step->function, false);

	return strcmp(name, call->short_name) == 0;
}

/* The step that is most like the call, or NULL. Those without a frame are taken. */
static struct mw_stack_call *find(const struct steps *steps, const struct mw_common_call *call)
{
	static likeness *const tests[] = { is_same_place, is_same_function, is_overload };

	for (size_t test = 0; test < MW_COUNT(tests); test++)
		for (size_t i = 0; i < steps->count; i++)
			if (steps->items[i].frame && tests[test](call, &steps->items[i]))
				return &steps->items[i];
	return NULL;
}

static void forget_differences(struct mw_common_call *call, const struct mw_stack_call *other)
{
	struct mw_stack_call *step = &call->step;

	if (!same_text(step->function, other->function))
		step->function = call->short_name;
	if (!same_text(step->module, other->module))
		step->module = NULL;
	if (!same_text(step->file, other->file))
		step->file = NULL;
	if (step->line != other->line || !step->file)
		step->line = 0;
	if (step->frame != other->frame) {
		step->frame = NULL;
		step->inlined = false;
	}
}

/* Keeps the calls that the steps have too. Each step answers for one, since a stack may recurse. */
static void narrow(struct mw_common_calls *shared, const struct steps *steps)
{
	size_t kept = 0;

	for (size_t i = 0; i < shared->count; i++) {
		struct mw_common_call *call = &shared->items[i];
		struct mw_stack_call *step = find(steps, call);

		if (!step) {
			free(call->short_name);
			continue;
		}
		forget_differences(call, step);
		step->frame = NULL;
		shared->items[kept++] = *call;
	}
	shared->count = kept;
}

static void read_steps(struct steps *steps, const struct mw_rows *rows, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_stack_walk_all(mw_frames_names(rows->frames), stack);
	struct mw_stack_call step;

	for (steps->count = 0; mw_stack_walk_next(&walk, &step);)
		MW_VEC_PUSH(steps, step);
}

struct mw_common_calls mw_common_calls_of(const struct mw_rows *rows, const struct mw_row *row)
{
	struct mw_common_calls shared = { 0 };
	struct steps steps = { 0 };

	read_steps(&steps, rows, row->sum.stack);
	for (size_t i = 0; i < steps.count; i++) {
		const char *function = steps.items[i].function;

		MW_VEC_PUSH(&shared,
			    (struct mw_common_call){ steps.items[i],
						     function ? mw_shorten_function(function, false)
							      : NULL });
	}
	for (size_t site = row->first_site; site != MW_NO_SITE && shared.count;
	     site = rows->next_site[site]) {
		read_steps(&steps, rows, rows->snapshot->sites[site].stack);
		narrow(&shared, &steps);
	}
	MW_VEC_FREE(&steps);
	return shared;
}

void mw_common_calls_clear(struct mw_common_calls *shared)
{
	for (size_t i = 0; i < shared->count; i++)
		free(shared->items[i].short_name);
	MW_VEC_FREE(shared);
}
