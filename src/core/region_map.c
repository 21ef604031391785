/*
 * A sorted array of short sorted leaves, none of them empty. A search is two bisections without
 * branches. A change moves part of one leaf, and only a leaf's birth or end moves the array.
 */
#include "core/region_map.h"

#include <string.h>

#define LEAF_PIECES 32

struct mw_region_map_branch {
	uint64_t start; /* Of its leaf's first piece. */
	struct mw_piece *leaf;
	size_t count;
};

/* The last branch that starts at or below addr, or else the first. There is one. */
static struct mw_region_map_branch *branch_of(const struct mw_region_map *regions, uint64_t addr)
{
	struct mw_region_map_branch *branch = regions->branches.items;

	for (size_t left = regions->branches.count; left > 1; left -= left / 2)
		branch += branch[left / 2].start <= addr ? left / 2 : 0;
	return branch;
}

/* How many of the leaf's pieces end at or below addr. */
static size_t count_below(const struct mw_region_map_branch *branch, uint64_t addr)
{
	size_t at = 0;

	for (size_t left = branch->count; left > 1; left -= left / 2)
		at += branch->leaf[at + left / 2].region.end <= addr ? left / 2 : 0;
	return at + (branch->count && branch->leaf[at].region.end <= addr);
}

static size_t branches_after(const struct mw_region_map *regions,
			     const struct mw_region_map_branch *branch)
{
	return regions->branches.count - 1 - (size_t)(branch - regions->branches.items);
}

struct mw_piece *mw_region_map_find(const struct mw_region_map *regions, uint64_t addr)
{
	if (!regions->branches.count)
		return NULL;

	const struct mw_region_map_branch *branch = branch_of(regions, addr);
	size_t at = count_below(branch, addr);

	if (at < branch->count)
		return &branch->leaf[at];
	return branches_after(regions, branch) ? branch[1].leaf : NULL;
}

static struct mw_region_map_branch *add_branch(struct mw_region_map *regions, size_t index)
{
	struct mw_region_map_branch *branch =
		MW_VEC_RESERVE(&regions->branches, regions->branches.count + 1) + index;

	memmove(branch + 1, branch, (regions->branches.count++ - index) * sizeof(*branch));
	*branch = (struct mw_region_map_branch){ .leaf = mw_resize(NULL, LEAF_PIECES,
								   sizeof(*branch->leaf)) };
	return branch;
}

static void halve(struct mw_region_map *regions, size_t index)
{
	struct mw_region_map_branch *upper = add_branch(regions, index + 1);
	struct mw_region_map_branch *lower = upper - 1;

	lower->count = upper->count = LEAF_PIECES / 2;
	memcpy(upper->leaf, lower->leaf + lower->count, upper->count * sizeof(*upper->leaf));
	upper->start = upper->leaf->region.start;
}

struct mw_piece *mw_region_map_insert(struct mw_region_map *regions, const struct mw_piece *piece)
{
	uint64_t start = piece->region.start;
	struct mw_region_map_branch *branch =
		regions->branches.count ? branch_of(regions, start) : add_branch(regions, 0);

	if (branch->count == LEAF_PIECES) {
		halve(regions, (size_t)(branch - regions->branches.items));
		branch = branch_of(regions, start);
	}

	size_t at = count_below(branch, start);

	memmove(&branch->leaf[at + 1], &branch->leaf[at], (branch->count++ - at) * sizeof(*piece));
	branch->leaf[at] = *piece;
	branch->start = branch->leaf->region.start;
	return &branch->leaf[at];
}

void mw_region_map_remove(struct mw_region_map *regions, struct mw_piece *piece)
{
	struct mw_region_map_branch *branch = branch_of(regions, piece->region.start);

	if (--branch->count) {
		memmove(piece, piece + 1,
			(branch->count - (size_t)(piece - branch->leaf)) * sizeof(*piece));
		branch->start = branch->leaf->region.start;
		return;
	}
	free(branch->leaf);
	memmove(branch, branch + 1, branches_after(regions, branch) * sizeof(*branch));
	regions->branches.count--;
}

struct mw_region_map mw_region_map_fork(const struct mw_region_map *regions)
{
	struct mw_region_map copy = { 0 };

	for (size_t i = 0; i < regions->branches.count; i++) {
		const struct mw_region_map_branch *original = &regions->branches.items[i];
		struct mw_region_map_branch *branch = add_branch(&copy, i);

		branch->start = original->start;
		for (; branch->count < original->count; branch->count++) {
			branch->leaf[branch->count] = original->leaf[branch->count];
			branch->leaf[branch->count].region.resident_bytes = 0;
		}
	}
	return copy;
}

void mw_region_map_clear(struct mw_region_map *regions)
{
	for (size_t i = 0; i < regions->branches.count; i++)
		free(regions->branches.items[i].leaf);
	MW_VEC_FREE(&regions->branches);
}
