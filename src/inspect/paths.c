#include "inspect/paths.h"

#include "util/scoped.h"

#define MAX_DEPTH 16
/* Containers of one kind that are nested this deep are taken for one recursive structure. */
#define MAX_CONTAINER_DEPTH 6
#define MAX_ROWS 200000
#define KEPT_ROWS 2000

static uint32_t repeated_row(const struct mw_paths *paths, uint32_t parent, mw_type_id type)
{
	const struct mw_path *rows = paths->rows.items;
	bool may_nest = paths->table->types.items[type].kind == MW_TYPE_CONTAINER &&
			rows[parent].depth < MAX_CONTAINER_DEPTH;

	for (uint32_t row = parent; row != MW_NO_PATH; row = rows[row].parent) {
		if (rows[row].type == type)
			return row;
		if (may_nest)
			break;
	}
	return MW_NO_PATH;
}

static uint64_t key_of(uint32_t parent, uint32_t owner, mw_type_id type)
{
	uint64_t above = parent == MW_NO_PATH ? (UINT64_C(1) << 32) | owner : parent;

	return above << 16 | type;
}

static uint32_t add_row(struct mw_paths *paths, uint32_t parent, uint32_t owner, mw_type_id type)
{
	struct mw_path row = { .owner = owner, .parent = parent, .type = type };

	if (parent != MW_NO_PATH) {
		uint32_t repeated = repeated_row(paths, parent, type);

		if (repeated != MW_NO_PATH)
			return repeated;
		if (paths->rows.items[parent].depth + 1 == MAX_DEPTH)
			return parent;
		row.depth = (uint16_t)(paths->rows.items[parent].depth + 1);
	}
	MW_VEC_PUSH(&paths->rows, row);
	return (uint32_t)paths->rows.count - 1;
}

uint32_t mw_paths_step(struct mw_paths *paths, uint32_t parent, uint32_t owner, mw_type_id type)
{
	if (parent != MW_NO_PATH && paths->rows.items[parent].owner != owner)
		parent = MW_NO_PATH;

	uint64_t key = key_of(parent, owner, type);
	const struct mw_map_slot *known = mw_map_find(&paths->children, key);

	if (known)
		return (uint32_t)known->number;
	if (parent != MW_NO_PATH && paths->children.count >= MAX_ROWS)
		return parent;

	uint32_t row = add_row(paths, parent, owner, type);

	mw_map_put(&paths->children, key)->number = row;
	return row;
}

static int falling(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

/* For each row, its bytes with those of the rows below it. */
static uint64_t *sum_subtrees(const struct mw_paths *paths)
{
	uint64_t *sums = mw_alloc(paths->rows.count, sizeof(*sums));

	for (size_t row = paths->rows.count; row-- > 0;) {
		sums[row] += paths->rows.items[row].own.bytes;
		if (paths->rows.items[row].parent != MW_NO_PATH)
			sums[paths->rows.items[row].parent] += sums[row];
	}
	return sums;
}

static uint64_t largest_dropped(const uint64_t *sums, size_t count)
{
	if (count <= KEPT_ROWS)
		return 0;

	MW_FREED uint64_t *sorted = mw_copy(sums, count, sizeof(*sums));

	qsort(sorted, count, sizeof(*sorted), falling);
	return sorted[KEPT_ROWS];
}

/* For each owner of the contents, and then for the lost: its largest row that has no parent. */
static uint32_t *largest_roots(const struct mw_paths *paths, const uint64_t *sums,
			       const size_t *slots, size_t slot_count)
{
	uint32_t *largest = mw_alloc(slot_count, sizeof(*largest));

	for (size_t slot = 0; slot < slot_count; slot++)
		largest[slot] = MW_NO_PATH;
	for (uint32_t row = 0; row < paths->rows.count; row++) {
		uint32_t *best = &largest[slots[paths->rows.items[row].owner]];

		if (*best == MW_NO_PATH || sums[row] > sums[*best])
			*best = row;
	}
	return largest;
}

void mw_paths_finish(struct mw_paths *paths, const size_t *owner_rows, size_t owner_count,
		     const size_t *type_rows, struct mw_contents *contents)
{
	const struct mw_path *rows = paths->rows.items;
	size_t count = paths->rows.count;
	MW_FREED size_t *slots = mw_alloc(owner_count, sizeof(*slots));

	for (size_t owner = 0; owner < owner_count; owner++)
		slots[owner] = MW_MIN(owner_rows[owner], contents->owners.count);

	MW_FREED uint64_t *sums = sum_subtrees(paths);
	MW_FREED uint32_t *largest = largest_roots(paths, sums, slots, contents->owners.count + 1);
	MW_FREED size_t *indexes = mw_alloc(count, sizeof(*indexes));
	uint64_t dropped = largest_dropped(sums, count);

	for (size_t row = 0; row < count; row++) {
		indexes[row] = MW_NO_INDEX;
		if (sums[row] <= dropped && largest[slots[rows[row].owner]] != row)
			continue;

		struct mw_path_contents path = {
			.owner = owner_rows[rows[row].owner],
			.parent = rows[row].parent == MW_NO_PATH ? MW_NO_INDEX
								 : indexes[rows[row].parent],
			.type = type_rows[rows[row].type],
			.own = rows[row].own,
		};

		indexes[row] = contents->paths.count;
		MW_VEC_PUSH(&contents->paths, path);
		if (path.owner == MW_NO_INDEX)
			continue;

		size_t *typical = &contents->owners.items[path.owner].typical;

		if (*typical == MW_NO_INDEX ||
		    path.own.bytes > contents->paths.items[*typical].own.bytes)
			*typical = indexes[row];
	}
	for (size_t row = 0; row < count; row++) {
		if (indexes[row] != MW_NO_INDEX)
			continue;
		indexes[row] =
			indexes[rows[row].parent != MW_NO_PATH ? rows[row].parent
							       : largest[slots[rows[row].owner]]];
		mw_amount_add(&contents->paths.items[indexes[row]].own, rows[row].own);
	}
}

void mw_paths_release(struct mw_paths *paths)
{
	MW_VEC_FREE(&paths->rows);
	mw_map_clear(&paths->children);
}
