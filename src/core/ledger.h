/* The regions of one address space, in order. All zeros is an empty one. */
#ifndef MW_CORE_LEDGER_H
#define MW_CORE_LEDGER_H

#include "core/snapshot.h"
#include "util/vec.h"

struct mw_piece {
	struct mw_region region;
	/* Of the call that mapped it. */
	int32_t tid;
	uint64_t size_bytes, serial;
};

struct mw_ledger {
	MW_VEC(struct mw_ledger_branch) branches;
};

/*
 * The lowest piece that ends above addr, or NULL. It is valid until the next insert or remove.
 * Anything but its start may be changed, as long as it overlaps no other.
 */
struct mw_piece *mw_ledger_find(const struct mw_ledger *ledger, uint64_t addr);

/* The piece overlaps no other. Returns where it now is. */
struct mw_piece *mw_ledger_insert(struct mw_ledger *ledger, const struct mw_piece *piece);
void mw_ledger_remove(struct mw_ledger *ledger, struct mw_piece *piece);

/* The same regions, with nothing resident. */
struct mw_ledger mw_ledger_fork(const struct mw_ledger *ledger);
void mw_ledger_clear(struct mw_ledger *ledger);

#endif
