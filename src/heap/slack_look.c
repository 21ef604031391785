#include "heap/slack_look.h"

#include "heap/allocators.h"
#include "inject/functions.h"
#include "inspect/allocators/kinds.h"
#include "target/proc.h"
#include "unwind/code.h"
#include "util/clock.h"

enum {
	MOST_PIN_STACKS = 5,
	MOST_TRIES = 3,
	CALLS_PER_CLOCK_READ = 16,
};

struct deadline {
	struct mw_progress progress;
	uint64_t cpu_ns;
	unsigned calls;
};

static bool is_in_time(struct mw_progress *progress, const char *task, uint64_t done,
		       uint64_t total)
{
	struct deadline *deadline = (struct deadline *)progress;

	(void)task, (void)done, (void)total;
	return ++deadline->calls % CALLS_PER_CLOCK_READ ||
	       mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline->cpu_ns;
}

static bool read_once(const struct mw_target *target, struct deadline *deadline,
		      struct mw_heap_layout *layout)
{
	/* Without the registers of every thread, their caches take a second pass over the heap. */
	const size_t known_count = mw_proc_thread_count(target->pid) == 1;
	MW_SCOPED(mw_dump) dump = mw_dump_of_stopped(target, &target->tid, known_count);
	bool is_done = mw_heap_layout_read_slack(dump, &deadline->progress, layout);
	struct mw_error *error = mw_dump_check(dump);

	is_done = is_done && !error && layout->is_walked;
	mw_error_free(error);
	return is_done;
}

static uint64_t walked_bytes(const struct mw_heap_layout *layout)
{
	struct mw_arena_figures total = mw_heap_layout_total(layout);

	return total.in_use_bytes + total.free_bytes;
}

/* Threads that run change the heap under the walk, which then ends early. Another may not. */
bool mw_slack_look(const struct mw_target *target, uint64_t limit_ns, struct mw_heap_layout *layout)
{
	struct deadline deadline = { { is_in_time },
				     .cpu_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) + limit_ns };

	if (!read_once(target, &deadline, layout))
		return false;
	for (int tries = 1; tries < MOST_TRIES && layout->is_partial; tries++) {
		struct mw_heap_layout other;

		if (read_once(target, &deadline, &other) &&
		    (!other.is_partial || walked_bytes(&other) > walked_bytes(layout))) {
			mw_heap_layout_release(layout);
			*layout = other;
		} else {
			mw_heap_layout_release(&other);
		}
	}
	return true;
}

struct pin_site {
	mw_stack_id stack;
	uint64_t values[MW_PIN_VALUE_COUNT];
};

struct pin_sites {
	const struct mw_heap_layout *layout;
	MW_VEC(struct pin_site) sites;
	struct mw_map numbers; /* By stack: the index plus 1. */
};

static void add_block(void *context, const struct mw_block *block)
{
	struct pin_sites *pins = context;
	const struct mw_heap_layout *layout = pins->layout;
	size_t above = MW_FIRST_ABOVE(layout->pins.items, layout->pins.count, addr, block->addr);

	if (!above || layout->pins.items[above - 1].addr != block->addr || !block->stack)
		return;

	struct mw_map_slot *slot = mw_map_put(&pins->numbers, block->stack);

	if (!slot->number) {
		MW_VEC_PUSH(&pins->sites, (struct pin_site){ .stack = block->stack });
		slot->number = pins->sites.count;
	}
	pins->sites.items[slot->number - 1].values[MW_PIN_BYTES] +=
		layout->pins.items[above - 1].pinned_bytes;
	pins->sites.items[slot->number - 1].values[MW_PIN_COUNT]++;
}

static int most_first(const void *left, const void *right)
{
	const struct pin_site *one = left;
	const struct pin_site *other = right;

	if (one->values[MW_PIN_BYTES] != other->values[MW_PIN_BYTES])
		return one->values[MW_PIN_BYTES] > other->values[MW_PIN_BYTES] ? -1 : 1;
	return (one->stack > other->stack) - (one->stack < other->stack);
}

static void send(const struct mw_feed *feed, const char *name, const char *detail,
		 struct mw_event event)
{
	event.kind = MW_EV_OBSERVATION;
	event.time_ns = feed->now_ns;
	event.name = mw_stacks_add_string(feed->stacks, name);
	event.detail = mw_stacks_add_string(feed->stacks, detail);
	mw_sink_put(feed->sink, &event);
}

void mw_slack_look_send(const struct mw_feed *feed, const struct mw_blocks *blocks, pid_t pid,
			const char *moment, const struct mw_heap_layout *layout,
			const uint64_t *known)
{
	struct pin_sites pins = { .layout = layout };

	mw_slack_send(feed, pid, moment, layout, known);
	if (layout->pins.count)
		mw_blocks_visit(blocks, 0, pid, MW_HEAP, add_block, &pins);
	if (pins.sites.count)
		qsort(pins.sites.items, pins.sites.count, sizeof(struct pin_site), most_first);
	for (size_t i = 0; i < pins.sites.count && i < MOST_PIN_STACKS; i++) {
		struct pin_site *site = &pins.sites.items[i];

		site->values[MW_PIN_WALK] = known[MW_SLACK_WALK];
		send(feed, MW_OBSERVED_PIN, moment,
		     (struct mw_event){ .pid = pid,
					.stack = site->stack,
					.values = site->values,
					.value_count = MW_PIN_VALUE_COUNT });
	}
	MW_VEC_FREE(&pins.sites);
	mw_map_clear(&pins.numbers);
}

struct unseen {
	const struct mw_allocator_kind *kind; /* NULL if the file has none. */
	uint64_t values[MW_UNSEEN_VALUE_COUNT];
};

static void *find_unseen(struct mw_module *module)
{
	struct unseen *unseen = mw_alloc(1, sizeof(*unseen));
	const struct mw_allocator_kind *kind = mw_allocator_in(module);

	if (kind && !mw_allocators_are_named(module)) {
		MW_SCOPED(mw_functions) functions = mw_functions_new(module);

		*unseen = (struct unseen){
			kind, { [MW_UNSEEN_IS_STRIPPED] = mw_functions_stripped(functions) }
		};
	}
	return unseen;
}

void mw_slack_send_unseen(const struct mw_feed *feed, const struct mw_target *target)
{
	static const struct mw_note_kind note = { find_unseen, free };

	for (size_t i = 0; i < mw_image_code_count(target->image); i++) {
		struct mw_module *module = mw_image_code(target->image, i)->module;
		const struct unseen *unseen = module && !mw_module_is_released(module)
						      ? mw_module_note(module, &note)
						      : NULL;

		if (unseen && unseen->kind)
			send(feed, MW_OBSERVED_UNSEEN_ALLOCATOR, mw_module_path(module),
			     (struct mw_event){
				     .pid = target->pid,
				     .stack = mw_stacks_add_label(feed->stacks, unseen->kind->name),
				     .values = unseen->values,
				     .value_count = MW_UNSEEN_VALUE_COUNT });
	}
}
