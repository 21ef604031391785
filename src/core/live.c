#include "core/live.h"

#include <string.h>

/* In the directory an entry's size may be this: the rest of the entry is a pointer to a window. */
#define IS_WINDOW MW_EXTRAS_UNUSED

/* A window that outgrows the first is likely to fill, so it takes the second at once. */
#define SMALL_WINDOW 4
#define LARGE_WINDOW 64
#define SLACK 3 /* A window that is left with less than 1/SLACK in use is made to fit. */

/* Several blocks, in no order. The places are followed by as many entries. */
struct mw_live_window {
	uint16_t count, capacity;
	uint8_t places[];
};

static size_t places_bytes(size_t capacity)
{
	return (capacity + sizeof(uint32_t) - 1) & ~(sizeof(uint32_t) - 1);
}

static inline struct mw_entry *entries_of(struct mw_live_window *window)
{
	return (struct mw_entry *)(window->places + places_bytes(window->capacity));
}

static inline uint8_t place_of(uint64_t addr)
{
	return (uint8_t)(addr >> MW_PLACE_SHIFT);
}

static struct mw_live_window *window_of(const struct mw_directory_slot *slot)
{
	struct mw_live_window *window = NULL;

	if (slot->entry.size == IS_WINDOW)
		memcpy(&window, (const char *)&slot->entry + sizeof(slot->entry.size),
		       sizeof(void *));
	return window;
}

/* Gives the slot a window of that capacity, with the blocks that it had. */
static void resize_window(struct mw_live *live, struct mw_directory_slot *slot, size_t capacity)
{
	struct mw_live_window *old = window_of(slot);
	struct mw_live_window *window = mw_resize(NULL, 1,
						  sizeof(*window) + places_bytes(capacity) +
							  capacity * sizeof(struct mw_entry));

	window->capacity = (uint16_t)capacity;
	window->count = old ? old->count : 1;
	if (old) {
		memcpy(window->places, old->places, old->count);
		memcpy(entries_of(window), entries_of(old), old->count * sizeof(struct mw_entry));
		free(old);
	} else {
		window->places[0] = place_of(slot->addr);
		entries_of(window)[0] = slot->entry;
	}
	slot->entry.size = IS_WINDOW;
	memcpy((char *)&slot->entry + sizeof(slot->entry.size), &window, sizeof(void *));
	live->recent = window;
	live->recent_addr = slot->addr;
}

static inline bool is_recent(const struct mw_live *live, uint64_t addr)
{
	return live->recent && mw_same_window(live->recent_addr, addr);
}

static __attribute__((noinline)) void tidy_recent(struct mw_live *live)
{
	struct mw_directory_slot *slot = mw_directory_find(&live->directory, live->recent_addr);
	size_t capacity = 2;

	if (!live->recent->count) {
		mw_directory_remove(&live->directory, slot);
		free(live->recent);
		return;
	}
	while (capacity < live->recent->count)
		capacity *= 2;
	resize_window(live, slot, capacity);
}

/* Only the window in use may be empty or too large, since it is likely to change again. */
static inline void turn_to(struct mw_live *live, struct mw_live_window *window, uint64_t addr)
{
	if (live->recent && live->recent->count * SLACK < live->recent->capacity)
		tidy_recent(live);
	live->recent = window;
	live->recent_addr = addr;
}

static inline void fill_entry(struct mw_live *live, struct mw_entry *entry,
			      const struct mw_block *block)
{
	entry->stack = block->stack;
	entry->tid = block->tid;
	entry->size = mw_extras_pack(&live->extras, block);
}

static inline void read_entry(struct mw_live *live, const struct mw_entry *entry, uint64_t addr,
			      struct mw_block *block)
{
	*block = (struct mw_block){
		.addr = addr, .size_bytes = entry->size, .stack = entry->stack, .tid = entry->tid
	};
	if (entry->size >= MW_EXTRAS_UNUSED)
		mw_extras_take(&live->extras, entry->size, block);
}

static inline bool add_to_recent(struct mw_live *live, const struct mw_block *block)
{
	struct mw_live_window *window = live->recent;

	if (window->count && memchr(window->places, place_of(block->addr), window->count))
		return false;
	if (window->count == window->capacity) {
		resize_window(live, mw_directory_find(&live->directory, block->addr),
			      window->capacity == SMALL_WINDOW ? LARGE_WINDOW
							       : (size_t)window->capacity * 2);
		window = live->recent;
	}
	window->places[window->count] = place_of(block->addr);
	fill_entry(live, &entries_of(window)[window->count++], block);
	return true;
}

static inline bool is_at_spot(const struct mw_live *live, uint64_t addr)
{
	return live->spot.addr && mw_same_window(live->spot.addr, addr);
}

static void move_spot(struct mw_live *live, uint64_t addr)
{
	bool fresh = false;

	if (live->is_spot_taken)
		*mw_directory_put(&live->directory, live->spot.addr, &fresh) = live->spot;
	live->is_spot_taken = false;
	live->spot.addr = addr;
}

static __attribute__((noinline)) bool add_elsewhere(struct mw_live *live,
						    const struct mw_block *block)
{
	bool fresh = false;

	if (is_at_spot(live, block->addr))
		move_spot(live, 0);
	turn_to(live, NULL, 0);

	struct mw_directory_slot *slot = mw_directory_put(&live->directory, block->addr, &fresh);

	if (fresh) {
		struct mw_entry entry;

		fill_entry(live, &entry, block);
		slot->entry = entry;
		return true;
	}
	if (window_of(slot))
		turn_to(live, window_of(slot), block->addr);
	else
		resize_window(live, slot, 2);
	return add_to_recent(live, block);
}

bool mw_live_add(struct mw_live *live, const struct mw_block *block)
{
	struct mw_entry entry;

	if (is_recent(live, block->addr))
		return add_to_recent(live, block);
	if (live->is_spot_taken || !is_at_spot(live, block->addr))
		return add_elsewhere(live, block);
	fill_entry(live, &entry, block);
	live->spot = (struct mw_directory_slot){ block->addr, entry };
	live->is_spot_taken = true;
	return true;
}

static inline bool take_from_recent(struct mw_live *live, uint64_t addr, struct mw_block *block)
{
	struct mw_live_window *window = live->recent;
	struct mw_entry *entries = entries_of(window);

	if (!window->count)
		return false;

	size_t last = window->count - 1U;

	if (window->places[last] == place_of(addr)) {
		read_entry(live, &entries[last], addr, block);
	} else {
		uint8_t *found = memchr(window->places, place_of(addr), last);

		if (!found)
			return false;
		read_entry(live, &entries[found - window->places], addr, block);
		entries[found - window->places] = entries[last];
		*found = window->places[last];
	}
	window->count--;
	return true;
}

static __attribute__((noinline)) bool take_elsewhere(struct mw_live *live, uint64_t addr,
						     struct mw_block *block)
{
	struct mw_directory_slot *slot = mw_directory_find(&live->directory, addr);

	if (slot && window_of(slot)) {
		turn_to(live, window_of(slot), addr);
		return take_from_recent(live, addr, block);
	}
	if (!slot || slot->addr != addr)
		return false;

	struct mw_entry entry = slot->entry;

	read_entry(live, &entry, addr, block);
	mw_directory_remove(&live->directory, slot);
	move_spot(live, addr);
	return true;
}

bool mw_live_take(struct mw_live *live, uint64_t addr, struct mw_block *block)
{
	if (is_recent(live, addr))
		return take_from_recent(live, addr, block);
	if (!live->is_spot_taken || live->spot.addr != addr)
		return take_elsewhere(live, addr, block);

	struct mw_entry entry = live->spot.entry;

	read_entry(live, &entry, addr, block);
	live->is_spot_taken = false;
	return true;
}

uint64_t mw_live_any_in(const struct mw_live *live, uint64_t arena)
{
	return mw_extras_any_in(&live->extras, arena);
}

static void drop_window(struct mw_directory_slot *slot)
{
	free(window_of(slot));
}

void mw_live_clear(struct mw_live *live)
{
	mw_directory_clear(&live->directory, drop_window);
	mw_extras_clear(&live->extras);
	*live = (struct mw_live){ 0 };
}
