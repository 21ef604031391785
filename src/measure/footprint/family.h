/*
 * Counts once the anonymous pages that forks have left shared. The oldest process of a family
 * counts all of its own; each later one counts those that no older one does. So a fork, or a
 * child's exit, changes no other figure, and nothing shrinks when relatives are not watched.
 *
 * Between walks of the page tables every figure is a lower bound, and `unsure_bytes` says by how
 * much it may be short. Bytes are resident or swapped. This makes no syscalls.
 */
#ifndef MW_MEASURE_FOOTPRINT_FAMILY_H
#define MW_MEASURE_FOOTPRINT_FAMILY_H

#include <stdbool.h>

#include "util/vec.h"

#define MW_UNKNOWN_BYTES UINT64_MAX

/* By how much `one` is the larger, or 0. */
static inline uint64_t mw_excess(uint64_t one, uint64_t other)
{
	return one > other ? one - other : 0;
}

static inline uint64_t mw_distance(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

/* An address space. */
struct mw_member {
	struct mw_family *family;
	struct mw_member *parent; /* Or the nearest ancestor that is left. NULL for the oldest. */
	bool forked;              /* While it was watched. */
	uint64_t bytes;
	uint64_t shared_bytes;    /* With any process. */
	uint64_t elsewhere_bytes; /* Of those, what older members count. */
	uint64_t inherited_bytes; /* At its fork; may be MW_UNKNOWN_BYTES. */
	uint64_t unsure_bytes;    /* A walk of this member settles it. */
	bool in_pool;
};

/* The address spaces that stem from one exec. */
struct mw_family {
	MW_VEC(struct mw_member *) members; /* Oldest first. */
	uint64_t stack_start;               /* Which they all have; 0 if it was not read. */
	/* Shared pages that no member counts, as when siblings keep what the parent overwrote. */
	uint64_t pool_bytes;
	uint64_t unsure_bytes; /* Only a walk of every member settles it. */
};

/* With no family, it founds one. The last to leave a family frees it. */
void mw_member_join(struct mw_member *member, struct mw_family *family, struct mw_member *parent);
void mw_member_leave(struct mw_member *member);

/* Its first reading. at_fork: it has not run yet. */
void mw_member_start(struct mw_member *member, uint64_t bytes, bool at_fork);

/* A later reading. Since the last, writes may have copied up to copied_bytes. */
void mw_member_count(struct mw_member *member, uint64_t bytes, uint64_t copied_bytes);

/* What a walk of this member alone has found. */
void mw_member_walked(struct mw_member *member, uint64_t shared_bytes);

/*
 * After a walk of every member: shared_bytes is set in those whose `in_pool` is, and distinct_bytes
 * is the sum of their proportional shares of those pages.
 */
void mw_family_walked(struct mw_family *family, uint64_t distinct_bytes);

/* Has it count what the pool does, down to so many bytes that older members count. */
void mw_member_claim(struct mw_member *member, uint64_t elsewhere_bytes);

/* What it counts. The oldest counts the pool too. */
uint64_t mw_member_own_bytes(const struct mw_member *member);

static inline bool mw_member_has_relatives(const struct mw_member *member)
{
	return member->family->members.count > 1;
}

#endif
