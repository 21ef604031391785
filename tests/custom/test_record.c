/* The short path for plain functions must send just what the general path does. */
#include <stdlib.h>

#include "../stack/rig.h"
#include "heap/custom/record.h"
#include "heap/custom/state.h"

#define RECORDS 20000
#define POOL_FUNCTION __attribute__((noinline, used))

/* In the order of their specs, and so by id. */
enum {
	GET,
	PUT,
	DROP,
	RESIZE,
	FUNCTION_COUNT
};

/* These are planned from this program's own file, and never called. */
char *pool_get(size_t size_bytes);
int pool_put(char *block);
int pool_drop(char *block);
char *pool_resize(char *block, size_t size_bytes);

static char *volatile pool_next;

POOL_FUNCTION char *pool_get(size_t size_bytes)
{
	return pool_next += size_bytes;
}

POOL_FUNCTION int pool_put(char *block)
{
	pool_next = block;
	return PUT;
}

POOL_FUNCTION int pool_drop(char *block)
{
	pool_next = block;
	return DROP;
}

POOL_FUNCTION char *pool_resize(char *block, size_t size_bytes)
{
	return pool_next = block + size_bytes;
}

struct record_path {
	struct mw_sink sink;
	MW_VEC(struct mw_event) events;
	struct mw_custom *custom;
	struct mw_custom_space *space;
	struct mw_event reused; /* As the reader of the rings has one. */
	size_t short_count;
};

static void keep(struct mw_sink *sink, const struct mw_event *event)
{
	MW_VEC_PUSH(&((struct record_path *)sink)->events, *event);
}

static void open_path(struct record_path *path, struct rig *rig, const struct mw_specs *specs)
{
	struct mw_custom_module *module = mw_alloc(1, sizeof(*module));

	*path = (struct record_path){ .sink.take = keep,
				      .custom = mw_custom_new(&rig->feed, specs, false),
				      .reused = { .metric = MW_CUSTOM, .op = MW_OP_NAMED } };
	path->space = mw_custom_space_new(path->custom, &path->sink);
	module->module = mw_image_code_at(rig->image, (uintptr_t)pool_get)->module;
	module->matched = mw_alloc(mw_specs_count(specs), sizeof(*module->matched));
	MW_VEC_PUSH(&path->custom->modules, module); /* NOLINT(bugprone-sizeof-expression) */
	mw_custom_plan(path->custom, module);
	assert_int_equal(path->custom->functions.count, FUNCTION_COUNT);
}

/* Only the short path fills in the caller's own event. */
static void feed(struct record_path *path, int32_t tid, mw_stack_id stack, const uint64_t *words,
		 uint32_t count)
{
	path->reused.kind = UINT8_MAX;
	path->reused.tid = tid;
	path->reused.stack = stack;
	mw_custom_record(path->space, &path->reused, words, count);
	path->short_count += path->reused.kind != UINT8_MAX;
}

static uint64_t below(unsigned *seed, unsigned limit)
{
	return (uint64_t)rand_r(seed) % limit;
}

/* Mostly plain calls, among nested, failed and malformed ones. Returns the count of words. */
static uint32_t make_record(unsigned *seed, uint64_t *words)
{
	static const uint8_t ids[] = { GET, GET, GET, GET, PUT, PUT, PUT, DROP, RESIZE };
	const uint8_t id = ids[below(seed, MW_COUNT(ids))];
	const bool returned = id == GET || (id == RESIZE && below(seed, 2));
	uint32_t count = 1;

	words[0] = id | (returned ? MW_CUSTOM_RETURNED : 0);
	if (!below(seed, 8))
		words[0] |= below(seed, 4) ? MW_CUSTOM_NESTED : MW_CUSTOM_UNSAMPLED;
	if (!returned || !below(seed, 6))
		words[0] |= below(seed, 4) << MW_CUSTOM_NUMBER_SHIFT;
	if (id == GET || id == RESIZE)
		words[count++] = below(seed, 100);
	if (id != GET)
		words[count++] = 64 * (1 + below(seed, 7));
	if (returned)
		words[count++] = 64 * below(seed, 8);
	return count - !below(seed, 50);
}

static void assert_same_event(const struct mw_event *a, const struct mw_event *b)
{
	assert_int_equal(a->kind, b->kind);
	assert_int_equal(a->metric, b->metric);
	assert_int_equal(a->op, b->op);
	assert_int_equal(a->flags, b->flags);
	assert_int_equal(a->tid, b->tid);
	assert_int_equal(a->stack, b->stack);
	assert_int_equal(a->name, b->name);
	assert_memory_equal(a->word, b->word, sizeof(a->word));
}

static void test_short_and_general_paths_agree(void **state)
{
	struct rig *rig = *state;
	MW_SCOPED(mw_specs) specs = mw_specs_new();
	struct record_path paths[2];
	unsigned seed = 1;
	int32_t tid = 1;

	assert_null(mw_specs_add(specs, "alloc", "pool_get@size=arg1"));
	assert_null(mw_specs_add(specs, "free", "pool_put@ptr=arg1"));
	assert_null(mw_specs_add(specs, "free", "pool_drop@ptr=arg1"));
	assert_null(mw_specs_add(specs, "realloc", "pool_resize@ptr=arg1,size=arg2"));
	rig_map_own_code(rig);

	/* The second is a free that calls itself. */
	const uint64_t callers[] = { (uintptr_t)keep + 1, (uintptr_t)pool_put + 1 };

	open_path(&paths[0], rig, specs);
	open_path(&paths[1], rig, specs);
	for (size_t id = 0; id < FUNCTION_COUNT; id++)
		paths[1].custom->functions.items[id].is_plain = false;
	for (int i = 0; i < RECORDS; i++) {
		uint64_t words[4];
		uint32_t count = make_record(&seed, words);
		mw_stack_id stack = mw_image_intern(rig->image, &callers[below(&seed, 2)], 1);

		tid ^= !below(&seed, 20);
		feed(&paths[0], tid, stack, words, count);
		feed(&paths[1], tid, stack, words, count);
	}
	mw_custom_space_free(paths[0].space);
	mw_custom_space_free(paths[1].space);

	assert_in_range(paths[0].short_count, RECORDS / 4, RECORDS * 3 / 4);
	assert_int_equal(paths[1].short_count, 0);
	assert_int_equal(paths[0].events.count, paths[1].events.count);
	for (size_t i = 0; i < paths[0].events.count; i++)
		assert_same_event(&paths[0].events.items[i], &paths[1].events.items[i]);
	for (size_t i = 0; i < MW_COUNT(paths); i++) {
		mw_custom_free(paths[i].custom);
		MW_VEC_FREE(&paths[i].events);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { RIG_TEST(test_short_and_general_paths_agree) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
