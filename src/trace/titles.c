#include "trace/titles.h"

#include <string.h>

#include "trace/state.h"

/* A process is looked at again when it is twice as old, or after this long. */
#define LONGEST_PERIOD_NS MW_SECOND

/*
 * Strings are kept for good, and a server may put each request into its title. So routine looks
 * add few, and leave room for the titles that processes have at their ends and in reports.
 */
#define ROUTINE_TEXTS_PER_PROCESS 8
#define MOST_ROUTINE_TEXTS 4096
#define MOST_TEXTS 16384

void mw_titles_init(struct mw_titles *titles)
{
	*titles = (struct mw_titles){ .routine_time = { 500, 2 * MW_MS, 0 },
				      .exit_time = { 100, 20 * MW_MS, 0 } };
}

void mw_titles_release(struct mw_titles *titles)
{
	mw_map_clear(&titles->ids);
}

static uint64_t hash_of(const char *text)
{
	return mw_hash_bytes(text, strlen(text));
}

static void send(struct mw_tracer *tracer, struct mw_traced_process *process, mw_string_id title)
{
	if (title != process->title.sent)
		MW_SEND(tracer, .kind = MW_EV_TITLE, .pid = process->pid, .detail = title);
	process->title.sent = title;
}

static void take(struct mw_tracer *tracer, struct mw_traced_process *process, const char *text,
		 bool routine)
{
	struct mw_map *ids = &tracer->titles.ids;
	uint64_t hash = hash_of(text);
	const struct mw_map_slot *known = mw_map_find(ids, hash);

	if (hash == process->title.command_hash) {
		send(tracer, process, 0);
	} else if (known) {
		send(tracer, process, (mw_string_id)known->number);
	} else if (routine ? ids->count < MOST_ROUTINE_TEXTS &&
				     process->title.new_count < ROUTINE_TEXTS_PER_PROCESS
			   : ids->count < MOST_TEXTS) {
		send(tracer, process, mw_tracer_string(tracer, text));
		mw_map_put(ids, hash)->number = process->title.sent;
		process->title.new_count++;
	}
}

static void look(struct mw_tracer *tracer, struct mw_traced_process *process, bool routine)
{
	MW_FREED char *text = mw_proc_title(process->space->target.tid);

	if (text)
		take(tracer, process, text, routine);
}

void mw_title_inherit(struct mw_tracer *tracer, struct mw_traced_process *child,
		      const struct mw_traced_process *parent)
{
	child->title = (struct mw_process_title){ .command_hash = parent->title.command_hash,
						  .sent = parent->title.sent,
						  .born_ns = mw_tracer_now_ns(tracer) };
}

void mw_title_begin(struct mw_tracer *tracer, struct mw_traced_process *process, bool executed)
{
	const struct mw_run_state *run = &tracer->run;

	process->title = (struct mw_process_title){ .sent = executed ? 0 : process->title.sent,
						    .born_ns = mw_tracer_now_ns(tracer) };
	if (run->command_text && !run->command_is_title)
		process->title.command_hash = hash_of(run->command_text);
	if (run->command_text)
		take(tracer, process, run->command_text, false);
}

void mw_title_before_exit(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	uint64_t start_ns = mw_now_ns();

	if (!process->root && !mw_time_budget_left(&tracer->titles.exit_time, start_ns))
		return;
	look(tracer, process, false);
	mw_time_budget_spend(&tracer->titles.exit_time, start_ns, mw_now_ns() - start_ns);
}

void mw_titles_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	struct mw_titles *titles = &tracer->titles;
	size_t count = tracer->tree.spaces.count;

	for (size_t i = 0; i < count && mw_time_budget_left(&titles->routine_time, now_ns); i++) {
		struct mw_traced_process *process =
			tracer->tree.spaces.items[titles->next_space++ % count]->users;

		if (now_ns < process->title.next_ns)
			continue;

		uint64_t start_ns = mw_now_ns();

		look(tracer, process, true);
		process->title.next_ns =
			now_ns + MW_MIN(now_ns - process->title.born_ns, LONGEST_PERIOD_NS);
		mw_time_budget_spend(&titles->routine_time, now_ns, mw_now_ns() - start_ns);
	}
}

void mw_titles_refresh(struct mw_tracer *tracer)
{
	for (size_t i = 0; i < tracer->tree.spaces.count; i++)
		look(tracer, tracer->tree.spaces.items[i]->users, false);
}
