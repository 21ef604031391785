/*
 * The stubs that have been put into a target. They lie in islands, mappings within a short jump of
 * the functions, and are never removed, since a thread may be in one. Each says which patch leads
 * to it, and the agent lists the islands, so that a later tracer can undo the work of one that
 * died.
 */
#ifndef MW_INJECT_JOURNAL_H
#define MW_INJECT_JOURNAL_H

#include "arch/patch.h"
#include "inject/remote.h"
#include "util/map.h"
#include "util/vec.h"

#define MW_STUB_ALIGNMENT 16

/* In the target, its struct mw_hook_site and its code follow. */
struct mw_stub {
	uint64_t patch_addr;
	uint16_t len_bytes; /* With what follows; 0 ends an island. */
	uint16_t code_offset;
	uint8_t jump_bytes;
	uint8_t permanent;
	uint8_t jump[MW_PATCH_MAX_JUMP], covered[MW_PATCH_MAX_JUMP];
	uint64_t site; /* Last: see struct mw_injector. */
};

struct mw_island {
	uint64_t addr, len_bytes;
	MW_VEC(uint8_t) used; /* A copy. */
	size_t written_bytes;
};

struct mw_stub_ref {
	uint32_t island, offset;
	uint32_t earlier; /* One more than the index of another for the same patch, or 0. */
};

struct mw_journal {
	uint64_t directory; /* Where the target lists the islands. */
	MW_VEC(struct mw_island) islands;
	MW_VEC(struct mw_stub_ref) stubs;
	struct mw_map latest; /* By patch_addr: one more than an index. */
};

void mw_journal_copy(struct mw_journal *copy, const struct mw_journal *journal);
void mw_journal_release(struct mw_journal *journal);

/* Reads what the target has, into an empty journal whose directory is set. */
void mw_journal_recover(struct mw_journal *journal, struct mw_remote *remote);

/* Removes the patches that are not permanent. All threads are stopped. */
void mw_journal_undo(const struct mw_journal *journal, struct mw_remote *remote);

/* The function that a pointer to one of our stubs stands for; any other pointer as it is. */
uint64_t mw_journal_original(const struct mw_journal *journal, uint64_t pointer);

/* The stubs for one patch, newest first; start with NULL. Valid until the next is added. */
const struct mw_stub_ref *mw_journal_next(const struct mw_journal *journal, uint64_t patch_addr,
					  const struct mw_stub_ref *after);
const struct mw_stub *mw_journal_stub(const struct mw_journal *journal,
				      const struct mw_stub_ref *ref);
uint64_t mw_journal_addr(const struct mw_journal *journal, const struct mw_stub_ref *ref);

/* An island within reach of addr that has so much room; NULL if there is none. */
struct mw_island *mw_journal_room(struct mw_journal *journal, uint64_t addr, size_t len_bytes);

/* Lists a new mapping; false if there are too many. */
bool mw_journal_add_island(struct mw_journal *journal, struct mw_remote *remote, uint64_t addr,
			   uint64_t len_bytes);

/* Appends a stub with all that follows it. The target has it after the next flush. */
void mw_journal_add(struct mw_journal *journal, struct mw_island *island,
		    const struct mw_stub *stub);
bool mw_journal_flush(struct mw_journal *journal, struct mw_remote *remote);

#endif
