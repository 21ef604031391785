#include "core/block_table.h"

#include <string.h>

/* In the directory an entry's size may be this: the rest of the entry is a pointer to a window. */
#define IS_WINDOW MW_OVERFLOW_UNUSED

/* A window that outgrows the first is likely to fill, so it takes the second at once. */
#define SMALL_WINDOW 4
#define LARGE_WINDOW 64
#define SLACK 3 /* A window that is left with less than 1/SLACK in use is made to fit. */

/* Several blocks, in no order. The offsets are followed by as many entries. */
struct mw_block_window {
	uint16_t count, capacity;
	uint8_t offsets[];
};

static size_t offsets_bytes(size_t capacity)
{
	return (capacity + sizeof(uint32_t) - 1) & ~(sizeof(uint32_t) - 1);
}

static inline struct mw_block_entry *entries_of(struct mw_block_window *window)
{
	return (struct mw_block_entry *)(window->offsets + offsets_bytes(window->capacity));
}

static inline uint8_t offset_of(uint64_t addr)
{
	return (uint8_t)(addr >> MW_OFFSET_SHIFT);
}

static struct mw_block_window *window_of(const struct mw_directory_slot *slot)
{
	struct mw_block_window *window = NULL;

	if (slot->entry.size == IS_WINDOW)
		memcpy(&window, (const char *)&slot->entry + sizeof(slot->entry.size),
		       sizeof(void *));
	return window;
}

/* Gives the slot a window of that capacity, with the blocks that it had. */
static void resize_window(struct mw_block_table *table, struct mw_directory_slot *slot,
			  size_t capacity)
{
	struct mw_block_window *old = window_of(slot);
	struct mw_block_window *window =
		mw_resize(NULL, 1,
			  sizeof(*window) + offsets_bytes(capacity) +
				  capacity * sizeof(struct mw_block_entry));

	window->capacity = (uint16_t)capacity;
	window->count = old ? old->count : 1;
	if (old) {
		memcpy(window->offsets, old->offsets, old->count);
		memcpy(entries_of(window), entries_of(old),
		       old->count * sizeof(struct mw_block_entry));
		free(old);
	} else {
		window->offsets[0] = offset_of(slot->addr);
		entries_of(window)[0] = slot->entry;
	}
	slot->entry.size = IS_WINDOW;
	memcpy((char *)&slot->entry + sizeof(slot->entry.size), &window, sizeof(void *));
	table->recent = window;
	table->recent_addr = slot->addr;
}

static inline bool is_recent(const struct mw_block_table *table, uint64_t addr)
{
	return table->recent && mw_same_window(table->recent_addr, addr);
}

static __attribute__((noinline)) void tidy_recent(struct mw_block_table *table)
{
	struct mw_directory_slot *slot = mw_directory_find(&table->directory, table->recent_addr);
	size_t capacity = 2;

	if (!table->recent->count) {
		mw_directory_remove(&table->directory, slot);
		free(table->recent);
		return;
	}
	while (capacity < table->recent->count)
		capacity *= 2;
	resize_window(table, slot, capacity);
}

/* Only the window in use may be empty or too large, since it is likely to change again. */
static inline void switch_to(struct mw_block_table *table, struct mw_block_window *window,
			     uint64_t addr)
{
	if (table->recent && table->recent->count * SLACK < table->recent->capacity)
		tidy_recent(table);
	table->recent = window;
	table->recent_addr = addr;
}

static inline void fill_entry(struct mw_block_table *table, struct mw_block_entry *entry,
			      const struct mw_block *block)
{
	entry->stack = block->stack;
	entry->tid = block->tid;
	entry->size = mw_overflow_pack(&table->overflow, block);
}

static inline void read_entry(struct mw_block_table *table, const struct mw_block_entry *entry,
			      uint64_t addr, struct mw_block *block)
{
	*block = (struct mw_block){
		.addr = addr, .size_bytes = entry->size, .stack = entry->stack, .tid = entry->tid
	};
	if (entry->size >= MW_OVERFLOW_UNUSED)
		mw_overflow_take(&table->overflow, entry->size, block);
}

static inline bool add_to_recent(struct mw_block_table *table, const struct mw_block *block)
{
	struct mw_block_window *window = table->recent;

	if (window->count && memchr(window->offsets, offset_of(block->addr), window->count))
		return false;
	if (window->count == window->capacity) {
		resize_window(table, mw_directory_find(&table->directory, block->addr),
			      window->capacity == SMALL_WINDOW ? LARGE_WINDOW
							       : (size_t)window->capacity * 2);
		window = table->recent;
	}
	window->offsets[window->count] = offset_of(block->addr);
	fill_entry(table, &entries_of(window)[window->count++], block);
	return true;
}

static inline bool is_in_cached(const struct mw_block_table *table, uint64_t addr)
{
	return table->cached.addr && mw_same_window(table->cached.addr, addr);
}

static void move_cached(struct mw_block_table *table, uint64_t addr)
{
	bool fresh = false;

	if (table->is_cached_used)
		*mw_directory_put(&table->directory, table->cached.addr, &fresh) = table->cached;
	table->is_cached_used = false;
	table->cached.addr = addr;
}

static __attribute__((noinline)) bool add_elsewhere(struct mw_block_table *table,
						    const struct mw_block *block)
{
	bool fresh = false;

	if (is_in_cached(table, block->addr))
		move_cached(table, 0);
	switch_to(table, NULL, 0);

	struct mw_directory_slot *slot = mw_directory_put(&table->directory, block->addr, &fresh);

	if (fresh) {
		struct mw_block_entry entry;

		fill_entry(table, &entry, block);
		slot->entry = entry;
		return true;
	}
	if (window_of(slot))
		switch_to(table, window_of(slot), block->addr);
	else
		resize_window(table, slot, 2);
	return add_to_recent(table, block);
}

static inline bool add_to_large(struct mw_block_table *table, const struct mw_block *block)
{
	struct mw_block_entry entry;

	if (is_recent(table, block->addr))
		return add_to_recent(table, block);
	if (table->is_cached_used || !is_in_cached(table, block->addr))
		return add_elsewhere(table, block);
	fill_entry(table, &entry, block);
	table->cached = (struct mw_directory_slot){ block->addr, entry };
	table->is_cached_used = true;
	return true;
}

static __attribute__((noinline)) void make_room(struct mw_block_table *table)
{
	if (mw_small_table_grow(&table->small))
		return;
	for (uint32_t i = 0; i < table->small.slot_count; i++) {
		const struct mw_directory_slot slot = table->small.slots[i];
		const struct mw_block_entry entry = slot.entry;
		struct mw_block block;

		if (slot.addr) {
			read_entry(table, &entry, slot.addr, &block);
			add_to_large(table, &block);
		}
	}
	mw_small_table_clear(&table->small);
	table->is_large = true;
}

bool mw_block_table_add(struct mw_block_table *table, const struct mw_block *block)
{
	struct mw_block_entry entry;

	if (!table->is_large && !table->small.vacant)
		make_room(table);
	if (table->is_large)
		return add_to_large(table, block);

	uint16_t *place = mw_small_table_probe(&table->small, block->addr);

	if (*place)
		return false;
	fill_entry(table, &entry, block);
	mw_small_table_add(&table->small, place, (struct mw_directory_slot){ block->addr, entry });
	return true;
}

static inline bool take_from_small(struct mw_block_table *table, uint64_t addr,
				   struct mw_block *block)
{
	uint16_t *place = mw_small_table_probe(&table->small, addr);

	if (!*place)
		return false;

	const struct mw_block_entry entry = table->small.slots[*place].entry;

	mw_small_table_remove(&table->small, place);
	read_entry(table, &entry, addr, block);
	return true;
}

static inline bool take_from_recent(struct mw_block_table *table, uint64_t addr,
				    struct mw_block *block)
{
	struct mw_block_window *window = table->recent;
	struct mw_block_entry *entries = entries_of(window);

	if (!window->count)
		return false;

	size_t last = window->count - 1U;

	if (window->offsets[last] == offset_of(addr)) {
		read_entry(table, &entries[last], addr, block);
	} else {
		uint8_t *found = memchr(window->offsets, offset_of(addr), last);

		if (!found)
			return false;
		read_entry(table, &entries[found - window->offsets], addr, block);
		entries[found - window->offsets] = entries[last];
		*found = window->offsets[last];
	}
	window->count--;
	return true;
}

static __attribute__((noinline)) bool take_elsewhere(struct mw_block_table *table, uint64_t addr,
						     struct mw_block *block)
{
	struct mw_directory_slot *slot = mw_directory_find(&table->directory, addr);

	if (slot && window_of(slot)) {
		switch_to(table, window_of(slot), addr);
		return take_from_recent(table, addr, block);
	}
	if (!slot || slot->addr != addr)
		return false;

	struct mw_block_entry entry = slot->entry;

	read_entry(table, &entry, addr, block);
	mw_directory_remove(&table->directory, slot);
	move_cached(table, addr);
	return true;
}

bool mw_block_table_take(struct mw_block_table *table, uint64_t addr, struct mw_block *block)
{
	if (table->small.slots)
		return take_from_small(table, addr, block);
	if (is_recent(table, addr))
		return take_from_recent(table, addr, block);
	if (!table->is_cached_used || table->cached.addr != addr)
		return take_elsewhere(table, addr, block);

	struct mw_block_entry entry = table->cached.entry;

	read_entry(table, &entry, addr, block);
	table->is_cached_used = false;
	return true;
}

struct visit {
	const struct mw_block_table *table;
	mw_block_visitor *visit;
	void *context;
};

static void visit_entry(const struct visit *visit, uint64_t addr, struct mw_block_entry entry)
{
	struct mw_block block = { .addr = addr, .stack = entry.stack, .tid = entry.tid };

	mw_overflow_read(&visit->table->overflow, entry.size, &block);
	visit->visit(visit->context, &block);
}

static void visit_slot(void *context, const struct mw_directory_slot *slot)
{
	struct mw_block_window *window = window_of(slot);

	if (!window)
		visit_entry(context, slot->addr, slot->entry);
	for (size_t i = 0; window && i < window->count; i++)
		visit_entry(context,
			    (slot->addr & ~MW_OFFSET_MASK) | (uint64_t)window->offsets[i]
								     << MW_OFFSET_SHIFT,
			    entries_of(window)[i]);
}

void mw_block_table_visit(const struct mw_block_table *table, mw_block_visitor *visit,
			  void *context)
{
	struct visit all = { table, visit, context };

	for (uint32_t i = 0; i < table->small.slot_count; i++)
		if (table->small.slots[i].addr)
			visit_slot(&all, &table->small.slots[i]);
	mw_directory_visit(&table->directory, visit_slot, &all);
	if (table->is_cached_used)
		visit_slot(&all, &table->cached);
}

uint64_t mw_block_table_any_in(const struct mw_block_table *table, uint64_t arena)
{
	return mw_overflow_any_in(&table->overflow, arena);
}

static void drop_window(void *context, const struct mw_directory_slot *slot)
{
	(void)context;
	free(window_of(slot));
}

void mw_block_table_clear(struct mw_block_table *table)
{
	mw_directory_visit(&table->directory, drop_window, NULL);
	mw_directory_clear(&table->directory);
	mw_small_table_clear(&table->small);
	mw_overflow_clear(&table->overflow);
	*table = (struct mw_block_table){ 0 };
}
