#include "core/stacks.h"

#include <stdatomic.h>
#include <string.h>

#include "util/alloc.h"
#include "util/map.h"

/* Segment k of a table holds the ids from 2^k to 2^(k+1) - 1, so no entry ever moves. */
#define SEGMENT_COUNT 32

struct table {
	char *segments[SEGMENT_COUNT];
	size_t entry_bytes;
	_Atomic uint32_t count;
	struct mw_map ids; /* By hash; of two values with one hash, the later takes the next. */
};

struct mw_stacks {
	struct table strings, frames, stacks;
};

typedef bool equality(const void *entry, const void *value);

static unsigned segment_of(uint32_t id)
{
	return SEGMENT_COUNT - 1 - (unsigned)__builtin_clz(id);
}

static void *entry_at(const struct table *table, uint32_t id)
{
	unsigned segment = segment_of(id);

	return table->segments[segment] + (id - (UINT32_C(1) << segment)) * table->entry_bytes;
}

static bool has_id(const struct table *table, uint32_t id)
{
	return id && id <= atomic_load_explicit(&table->count, memory_order_acquire);
}

/* The slot of an equal value, or a new slot that holds 0. */
static struct mw_map_slot *find(struct table *table, uint64_t hash, equality *equal,
				const void *value)
{
	for (;; hash++) {
		struct mw_map_slot *slot = mw_map_find(&table->ids, hash);

		if (!slot)
			return mw_map_put(&table->ids, hash);
		if (equal(entry_at(table, (uint32_t)slot->number), value))
			return slot;
	}
}

static uint32_t append(struct table *table, const void *entry)
{
	uint32_t id = atomic_load_explicit(&table->count, memory_order_relaxed) + 1;

	if (!id)
		mw_alloc_fail();
	if (!table->segments[segment_of(id)])
		table->segments[segment_of(id)] = mw_resize(NULL, id, table->entry_bytes);
	memcpy(entry_at(table, id), entry, table->entry_bytes);
	atomic_store_explicit(&table->count, id, memory_order_release);
	return id;
}

/* Each entry owns one block, whose address it holds at owned_offset. */
static void clear(struct table *table, size_t owned_offset)
{
	for (uint32_t id = 1; has_id(table, id); id++)
		free(*(void **)((char *)entry_at(table, id) + owned_offset));
	for (size_t i = 0; i < SEGMENT_COUNT; i++)
		free(table->segments[i]);
	mw_map_clear(&table->ids);
}

const char *const mw_language_names[MW_LANGUAGE_COUNT] = {
	[MW_PYTHON] = "python",
	[MW_JAVA] = "java",
	[MW_JAVASCRIPT] = "javascript",
};

struct mw_stacks *mw_stacks_new(void)
{
	struct mw_stacks *stacks = mw_alloc(1, sizeof(*stacks));

	stacks->strings.entry_bytes = sizeof(char *);
	stacks->frames.entry_bytes = sizeof(struct mw_frame);
	stacks->stacks.entry_bytes = sizeof(struct mw_stack);
	return stacks;
}

void mw_stacks_free(struct mw_stacks *stacks)
{
	if (!stacks)
		return;
	clear(&stacks->strings, 0);
	clear(&stacks->frames, offsetof(struct mw_frame, symbols));
	clear(&stacks->stacks, offsetof(struct mw_stack, frames));
	free(stacks);
}

static bool same_text(const char *one, const char *other)
{
	return one && other ? strcmp(one, other) == 0 : one == other;
}

static uint64_t hash_text(const char *text)
{
	return text ? mw_hash_bytes(text, strlen(text)) : 0;
}

static bool same_string(const void *entry, const void *value)
{
	return same_text(*(const char *const *)entry, value);
}

mw_string_id mw_stacks_add_string(struct mw_stacks *stacks, const char *text)
{
	if (!text)
		return 0;

	struct mw_map_slot *slot = find(&stacks->strings, hash_text(text), same_string, text);

	if (!slot->number) {
		char *copy = mw_strdup(text);

		slot->number = append(&stacks->strings, &copy);
	}
	return (mw_string_id)slot->number;
}

static bool same_frame(const void *entry, const void *value)
{
	const struct mw_frame *one = entry;
	const struct mw_frame *other = value;

	if (one->module != other->module || one->has_offset != other->has_offset ||
	    one->is_label != other->is_label || one->is_allocator != other->is_allocator ||
	    one->language != other->language || one->offset != other->offset ||
	    one->code != other->code || one->symbol_count != other->symbol_count)
		return false;
	for (uint32_t i = 0; i < one->symbol_count; i++)
		if (one->symbols[i].line != other->symbols[i].line ||
		    !same_text(one->symbols[i].function, other->symbols[i].function) ||
		    !same_text(one->symbols[i].file, other->symbols[i].file))
			return false;
	return true;
}

static uint64_t hash_frame(const struct mw_frame *frame)
{
	uint64_t hash = mw_hash(mw_hash(frame->offset) + frame->module) ^ (uintptr_t)frame->code;

	for (uint32_t i = 0; i < frame->symbol_count; i++) {
		hash = mw_hash(hash + hash_text(frame->symbols[i].function));
		hash = mw_hash(hash + hash_text(frame->symbols[i].file)) + frame->symbols[i].line;
	}
	return hash;
}

static const char *kept_text(struct mw_stacks *stacks, const char *text)
{
	return mw_stacks_string(stacks, mw_stacks_add_string(stacks, text));
}

static const struct mw_symbol *copy_symbols(struct mw_stacks *stacks, const struct mw_frame *frame)
{
	if (!frame->symbol_count)
		return NULL;

	struct mw_symbol *symbols = mw_copy(frame->symbols, frame->symbol_count, sizeof(*symbols));

	for (uint32_t i = 0; i < frame->symbol_count; i++) {
		symbols[i].function = kept_text(stacks, symbols[i].function);
		symbols[i].file = kept_text(stacks, symbols[i].file);
	}
	return symbols;
}

mw_frame_id mw_stacks_add_frame(struct mw_stacks *stacks, const struct mw_frame *frame)
{
	if (!frame)
		return 0;

	struct mw_map_slot *slot = find(&stacks->frames, hash_frame(frame), same_frame, frame);

	if (!slot->number) {
		struct mw_frame copy = *frame;

		copy.symbols = copy_symbols(stacks, frame);
		slot->number = append(&stacks->frames, &copy);
	}
	return (mw_frame_id)slot->number;
}

static bool same_stack(const void *entry, const void *value)
{
	const struct mw_stack *one = entry;
	const struct mw_stack *other = value;

	return one->depth == other->depth && one->text == other->text &&
	       (!one->depth ||
		memcmp(one->frames, other->frames, one->depth * sizeof(*one->frames)) == 0);
}

mw_stack_id mw_stacks_add(struct mw_stacks *stacks, const struct mw_stack *stack)
{
	if (!stack)
		return 0;

	uint64_t hash = mw_hash_bytes(stack->frames, stack->depth * sizeof(*stack->frames));
	struct mw_map_slot *slot =
		find(&stacks->stacks, hash + mw_hash(stack->text), same_stack, stack);

	if (!slot->number) {
		struct mw_stack copy = *stack;

		copy.frames = mw_copy(stack->frames, stack->depth, sizeof(*stack->frames));
		slot->number = append(&stacks->stacks, &copy);
	}
	return (mw_stack_id)slot->number;
}

mw_stack_id mw_stacks_add_label(struct mw_stacks *stacks, const char *label)
{
	const struct mw_symbol symbol = { .function = label };
	const struct mw_frame frame = { .is_label = true, .symbols = &symbol, .symbol_count = 1 };
	mw_frame_id id = mw_stacks_add_frame(stacks, &frame);

	return mw_stacks_add(stacks, &(struct mw_stack){ .frames = &id, .depth = 1 });
}

const char *mw_stacks_string(const struct mw_stacks *stacks, mw_string_id id)
{
	return has_id(&stacks->strings, id) ? *(char **)entry_at(&stacks->strings, id) : NULL;
}

const struct mw_frame *mw_stacks_frame(const struct mw_stacks *stacks, mw_frame_id id)
{
	static const struct mw_frame none;

	return has_id(&stacks->frames, id) ? entry_at(&stacks->frames, id) : &none;
}

const struct mw_stack *mw_stacks_get(const struct mw_stacks *stacks, mw_stack_id id)
{
	static const struct mw_stack none;

	return has_id(&stacks->stacks, id) ? entry_at(&stacks->stacks, id) : &none;
}

struct mw_stacks_counts mw_stacks_count(const struct mw_stacks *stacks)
{
	struct mw_stacks_counts counts;

	counts.stacks = atomic_load_explicit(&stacks->stacks.count, memory_order_acquire);
	counts.frames = atomic_load_explicit(&stacks->frames.count, memory_order_acquire);
	counts.strings = atomic_load_explicit(&stacks->strings.count, memory_order_acquire);
	return counts;
}

const char *mw_stacks_label(const struct mw_stacks *stacks, mw_stack_id id)
{
	const struct mw_stack *stack = mw_stacks_get(stacks, id);

	if (stack->depth != 1)
		return NULL;

	const struct mw_frame *frame = mw_stacks_frame(stacks, stack->frames[0]);

	return frame->is_label && frame->symbol_count ? frame->symbols[0].function : NULL;
}
