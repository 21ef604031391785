/*
 * Descendants that the figures leave out. A run that left none out has no such observation, and
 * one that has it has not seen everything, even if they have all ended since.
 */
#ifndef MW_CORE_OBSERVED_CHILDREN_H
#define MW_CORE_OBSERVED_CHILDREN_H

/* Of them all. pid: the first root. detail: in an attach, the roots' ids, as -p takes them. */
#define MW_OBSERVED_CHILDREN "unwatched-children"

/* Bytes are anonymous, shared and swapped memory, with each page in proportion to its sharers. */
enum mw_children_value {
	MW_CHILDREN_REASONS,      /* enum mw_left_out_reason, of all that there have been. */
	MW_CHILDREN_COUNT,        /* At the last look, as are the next two. */
	MW_CHILDREN_UNREAD_COUNT, /* Of those, how many kept their memory from us. */
	MW_CHILDREN_BYTES,
	MW_CHILDREN_START_BYTES, /* At an attach. */
	MW_CHILDREN_PEAK_BYTES,
	MW_CHILDREN_PEAK_COUNT, /* How many there were at that peak. */
	MW_CHILDREN_VALUE_COUNT
};

enum mw_left_out_reason {
	MW_LEFT_OUT_OLDER = 1 << 0,       /* It or an ancestor was there before a plain -p PID. */
	MW_LEFT_OUT_NO_CHILDREN = 1 << 1, /* --no-children. */
	MW_LEFT_OUT_REFUSED = 1 << 2,     /* It could not be attached to; a warning says why. */
};

/* As JSON calls them, from the lowest bit. */
static const char *const mw_left_out_names[] = { "older", "no-children", "refused" };

/* Of those with one title, which is the detail. There may be none for the rarer titles. */
#define MW_OBSERVED_CHILD_TITLE "unwatched-title"

enum mw_child_title_value {
	MW_CHILD_TITLE_COUNT,      /* At the last look. */
	MW_CHILD_TITLE_PEAK_COUNT, /* At the peak of them all. */
	MW_CHILD_TITLE_VALUE_COUNT
};

#endif
