#include "measure/footprint/family.h"

static bool is_oldest(const struct mw_member *member)
{
	return member->family->members.items[0] == member;
}

/* The shared pages that it counts for the others. */
static uint64_t counted_shared_bytes(const struct mw_member *member)
{
	return mw_excess(member->shared_bytes, member->elsewhere_bytes);
}

/* What a member stops sharing may have been the pool's. */
static void lower_elsewhere(struct mw_member *member, uint64_t most_bytes)
{
	struct mw_family *family = member->family;
	uint64_t lost_bytes = mw_excess(member->elsewhere_bytes, most_bytes);
	uint64_t pooled_bytes = member->in_pool ? MW_MIN(lost_bytes, family->pool_bytes) : 0;

	member->elsewhere_bytes -= lost_bytes;
	family->pool_bytes -= pooled_bytes;
	family->unsure_bytes += pooled_bytes;
}

void mw_member_join(struct mw_member *member, struct mw_family *family, struct mw_member *parent)
{
	member->family = family = family ? family : mw_alloc(1, sizeof(*family));
	member->parent = parent;
	member->inherited_bytes = MW_UNKNOWN_BYTES;
	MW_VEC_PUSH(&family->members, member);
}

void mw_member_leave(struct mw_member *member)
{
	struct mw_family *family = member->family;
	size_t kept = 0;

	family->unsure_bytes += counted_shared_bytes(member);
	lower_elsewhere(member, 0);
	for (size_t i = 0; i < family->members.count; i++)
		if (family->members.items[i] != member)
			family->members.items[kept++] = family->members.items[i];
	family->members.count = kept;
	member->family = NULL;
	if (!kept) {
		MW_VEC_FREE(&family->members);
		free(family);
		return;
	}

	struct mw_member *oldest = family->members.items[0];

	for (size_t i = 1; i < kept; i++)
		if (family->members.items[i]->parent == member)
			family->members.items[i]->parent = member->parent ? member->parent : oldest;
	oldest->parent = NULL;
	lower_elsewhere(oldest, 0);
	if (kept == 1)
		family->pool_bytes = family->unsure_bytes = 0;
}

void mw_member_start(struct mw_member *member, uint64_t bytes, bool at_fork)
{
	struct mw_member *parent = member->parent;

	member->bytes = bytes;
	if (is_oldest(member) && !mw_member_has_relatives(member))
		return;
	member->shared_bytes = bytes;
	member->elsewhere_bytes = is_oldest(member) ? 0 : bytes;
	member->unsure_bytes = at_fork ? 0 : bytes;
	if (!parent)
		return;
	parent->shared_bytes = MW_MAX(parent->shared_bytes, bytes);
	if (member->forked)
		member->inherited_bytes = at_fork ? bytes : parent->bytes;
}

/* Pages that go are taken to be its own, which leaves the figure a lower bound. */
void mw_member_count(struct mw_member *member, uint64_t bytes, uint64_t copied_bytes)
{
	uint64_t unsure_bytes =
		member->unsure_bytes + copied_bytes + mw_excess(member->bytes, bytes);

	member->unsure_bytes = MW_MIN(unsure_bytes, member->shared_bytes);
	member->bytes = bytes;
	lower_elsewhere(member, bytes);
}

void mw_member_walked(struct mw_member *member, uint64_t shared_bytes)
{
	uint64_t lost_bytes = mw_excess(member->shared_bytes, shared_bytes);

	/* What it counted for the others, and has lost, is now for them to count. */
	if (mw_member_has_relatives(member))
		member->family->unsure_bytes += MW_MIN(lost_bytes, counted_shared_bytes(member));
	member->shared_bytes = shared_bytes;
	member->unsure_bytes = 0;
	lower_elsewhere(member, shared_bytes);
}

void mw_family_walked(struct mw_family *family, uint64_t distinct_bytes)
{
	uint64_t counted_bytes = 0;

	for (size_t i = 0; i < family->members.count; i++) {
		struct mw_member *member = family->members.items[i];

		if (member->in_pool) {
			member->elsewhere_bytes = MW_MIN(member->shared_bytes, counted_bytes);
			member->unsure_bytes = 0;
		}
		counted_bytes += counted_shared_bytes(member);
	}
	family->pool_bytes = mw_excess(distinct_bytes, counted_bytes);
	family->unsure_bytes = 0;
}

void mw_member_claim(struct mw_member *member, uint64_t elsewhere_bytes)
{
	uint64_t bytes = MW_MIN(mw_excess(member->elsewhere_bytes, elsewhere_bytes),
				member->family->pool_bytes);

	member->elsewhere_bytes -= bytes;
	member->family->pool_bytes -= bytes;
}

uint64_t mw_member_own_bytes(const struct mw_member *member)
{
	return mw_excess(member->bytes, member->elsewhere_bytes) +
	       (is_oldest(member) ? member->family->pool_bytes : 0);
}
