/* An allocator of a program's own. storm.c is compiled to call it in place of malloc and free. */
#include <stddef.h>

enum {
	SLOT_BYTES = 272,
	SLOTS = 64
};

union slot {
	union slot *next;
	char bytes[SLOT_BYTES];
};

static union slot slots[SLOTS], *released;
static size_t used;

void *pool_get(size_t size)
{
	union slot *slot = released;

	if (size > SLOT_BYTES)
		return NULL;
	if (!slot)
		return used < SLOTS ? &slots[used++] : NULL;
	released = slot->next;
	return slot;
}

void pool_put(void *block)
{
	union slot *slot = block;

	slot->next = released;
	released = slot;
}
