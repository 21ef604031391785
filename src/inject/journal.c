#include "inject/journal.h"

#include <string.h>

#include "inject/agent_file.h"

#define MAX_ISLAND_BYTES (UINT64_C(64) << 20)
#define PAD_BYTES 4
#define PADDED_JUMP_BYTES 8
#define MAX_LAYERS 16 /* Hooks on one function. */

struct island_listing {
	uint64_t addr, len_bytes;
};

#define MAX_ISLANDS ((MW_AGENT_CONTROL - MW_AGENT_DIRECTORY) / sizeof(struct island_listing))

const struct mw_stub *mw_journal_stub(const struct mw_journal *journal,
				      const struct mw_stub_ref *ref)
{
	return (const struct mw_stub *)(journal->islands.items[ref->island].used.items +
					ref->offset);
}

uint64_t mw_journal_addr(const struct mw_journal *journal, const struct mw_stub_ref *ref)
{
	return journal->islands.items[ref->island].addr + ref->offset;
}

const struct mw_stub_ref *mw_journal_next(const struct mw_journal *journal, uint64_t patch_addr,
					  const struct mw_stub_ref *after)
{
	const struct mw_map_slot *latest = mw_map_find(&journal->latest, patch_addr);
	uint64_t number = after ? after->earlier : latest ? latest->number : 0;

	return number ? &journal->stubs.items[number - 1] : NULL;
}

uint64_t mw_journal_original(const struct mw_journal *journal, uint64_t pointer)
{
	for (size_t i = 0; i < journal->stubs.count; i++) {
		const struct mw_stub *stub = mw_journal_stub(journal, &journal->stubs.items[i]);

		if (stub->jump_bytes == sizeof(pointer) &&
		    !memcmp(stub->jump, &pointer, sizeof(pointer))) {
			memcpy(&pointer, stub->covered, sizeof(pointer));
			break;
		}
	}
	return pointer;
}

void mw_journal_add(struct mw_journal *journal, struct mw_island *island,
		    const struct mw_stub *stub)
{
	struct mw_map_slot *latest = mw_map_put(&journal->latest, stub->patch_addr);

	MW_VEC_PUSH(&journal->stubs,
		    (struct mw_stub_ref){ (uint32_t)(island - journal->islands.items),
					  (uint32_t)island->used.count, (uint32_t)latest->number });
	latest->number = journal->stubs.count;
	MW_VEC_RESERVE(&island->used, island->used.count + stub->len_bytes);
	memcpy(island->used.items + island->used.count, stub, stub->len_bytes);
	island->used.count += stub->len_bytes;
}

static bool is_sound(const struct mw_stub *stub, size_t room_bytes)
{
	return room_bytes >= sizeof(*stub) && stub->len_bytes >= sizeof(*stub) &&
	       stub->len_bytes <= room_bytes && stub->len_bytes % MW_STUB_ALIGNMENT == 0 &&
	       stub->jump_bytes <= MW_PATCH_MAX_JUMP;
}

static void take_island(struct mw_journal *journal, struct island_listing listing,
			const uint8_t *bytes, size_t len_bytes)
{
	MW_VEC_PUSH(&journal->islands,
		    (struct mw_island){ listing.addr, listing.len_bytes, { 0 }, 0 });

	struct mw_island *island = &journal->islands.items[journal->islands.count - 1];

	while (island->used.count < len_bytes) {
		const struct mw_stub *stub = (const struct mw_stub *)(bytes + island->used.count);

		if (!is_sound(stub, len_bytes - island->used.count))
			break;
		mw_journal_add(journal, island, stub);
	}
	island->written_bytes = island->used.count;
}

void mw_journal_copy(struct mw_journal *copy, const struct mw_journal *journal)
{
	*copy = (struct mw_journal){ .directory = journal->directory };
	for (size_t i = 0; i < journal->islands.count; i++) {
		const struct mw_island *island = &journal->islands.items[i];

		take_island(copy, (struct island_listing){ island->addr, island->len_bytes },
			    island->used.items, island->used.count);
	}
}

void mw_journal_release(struct mw_journal *journal)
{
	for (size_t i = 0; i < journal->islands.count; i++)
		MW_VEC_FREE(&journal->islands.items[i].used);
	MW_VEC_FREE(&journal->islands);
	MW_VEC_FREE(&journal->stubs);
	mw_map_clear(&journal->latest);
}

void mw_journal_recover(struct mw_journal *journal, struct mw_remote *remote)
{
	struct island_listing listings[MAX_ISLANDS];
	uint64_t budget_bytes = MAX_ISLAND_BYTES;

	if (!mw_remote_read(remote, journal->directory, listings, sizeof(listings)))
		return;
	for (size_t i = 0; i < MAX_ISLANDS; i++) {
		uint64_t len_bytes = listings[i].len_bytes;

		if (!len_bytes || len_bytes > budget_bytes)
			return;
		budget_bytes -= len_bytes;

		MW_FREED uint8_t *bytes = mw_alloc(len_bytes, 1);

		take_island(journal, listings[i], bytes,
			    mw_remote_read_some(remote, listings[i].addr, bytes, len_bytes));
	}
}

/* The function may have been unloaded since, or never have been patched. */
static bool undo_one(const struct mw_stub *stub, struct mw_remote *remote)
{
	uint8_t now[MW_PATCH_MAX_JUMP];

	return !stub->permanent &&
	       mw_remote_read(remote, stub->patch_addr, now, stub->jump_bytes) &&
	       memcmp(now, stub->jump, stub->jump_bytes) == 0 &&
	       mw_remote_write(remote, stub->patch_addr, stub->covered, stub->jump_bytes);
}

/* Where a jump is a landing pad and a branch, the pad has displaced an instruction that matters. */
static void rewind_threads(const struct mw_journal *journal, struct mw_remote *remote)
{
	size_t count = 0;
	const pid_t *tids = mw_remote_threads(remote, &count);

	for (size_t i = 0; i < count; i++) {
		struct mw_regset regs;
		uint8_t now[PADDED_JUMP_BYTES];

		if (!mw_regset_read(tids[i], &regs))
			continue;

		uint64_t pad = mw_regset_get(&regs, regs.arch->pc_slot) - PAD_BYTES;

		for (const struct mw_stub_ref *ref = NULL;
		     (ref = mw_journal_next(journal, pad, ref));) {
			const struct mw_stub *stub = mw_journal_stub(journal, ref);

			if (stub->jump_bytes == sizeof(now) &&
			    mw_remote_read(remote, pad, now, sizeof(now)) &&
			    !memcmp(now, stub->jump, sizeof(now))) {
				mw_regset_set(&regs, regs.arch->pc_slot, pad);
				mw_regset_write(tids[i], &regs);
			}
		}
	}
}

void mw_journal_undo(const struct mw_journal *journal, struct mw_remote *remote)
{
	bool changed = true;

	rewind_threads(journal, remote);
	/* Stubs are used again, so their order says nothing of which patch covers which. */
	for (int pass = 0; changed && pass < MAX_LAYERS; pass++) {
		changed = false;
		for (size_t i = journal->stubs.count; i--;)
			changed |= undo_one(mw_journal_stub(journal, &journal->stubs.items[i]),
					    remote);
	}
}

struct mw_island *mw_journal_room(struct mw_journal *journal, uint64_t addr, size_t len_bytes)
{
	uint64_t reach = mw_patch_reach(mw_arch_native()->elf_machine);

	for (size_t i = 0; i < journal->islands.count; i++) {
		struct mw_island *island = &journal->islands.items[i];
		uint64_t at = island->addr + island->used.count;

		if (island->len_bytes - island->used.count >= len_bytes &&
		    MW_MAX(at, addr) - MW_MIN(at, addr) < reach)
			return island;
	}
	return NULL;
}

bool mw_journal_add_island(struct mw_journal *journal, struct mw_remote *remote, uint64_t addr,
			   uint64_t len_bytes)
{
	struct island_listing listing = { addr, len_bytes };

	if (journal->islands.count == MAX_ISLANDS ||
	    !mw_remote_write(remote, journal->directory + journal->islands.count * sizeof(listing),
			     &listing, sizeof(listing)))
		return false;
	take_island(journal, listing, NULL, 0);
	return true;
}

bool mw_journal_flush(struct mw_journal *journal, struct mw_remote *remote)
{
	for (size_t i = 0; i < journal->islands.count; i++) {
		struct mw_island *island = &journal->islands.items[i];
		size_t done = island->written_bytes;

		if (done < island->used.count &&
		    !mw_remote_write(remote, island->addr + done, island->used.items + done,
				     island->used.count - done))
			return false;
		island->written_bytes = island->used.count;
	}
	return true;
}
