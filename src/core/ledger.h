/* The regions of one address space, in order. Every operation is logarithmic; all zeros is empty.
 */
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

struct mw_ledger_node {
	struct mw_piece piece;
	uint32_t child[2];
};

struct mw_ledger {
	MW_VEC(struct mw_ledger_node) nodes; /* Linked by index, so that a copy is one memcpy. */
	uint32_t root, spare;
};

/*
 * The lowest piece that ends above addr, or NULL. It is valid until the next insert, and its
 * bounds may be changed as long as it overlaps no other.
 */
struct mw_piece *mw_ledger_find(const struct mw_ledger *ledger, uint64_t addr);

/* The piece overlaps no other. */
void mw_ledger_insert(struct mw_ledger *ledger, struct mw_piece piece);
void mw_ledger_remove(struct mw_ledger *ledger, uint64_t start);

/* The same regions, with nothing resident. */
struct mw_ledger mw_ledger_fork(const struct mw_ledger *ledger);
void mw_ledger_clear(struct mw_ledger *ledger);

#endif
