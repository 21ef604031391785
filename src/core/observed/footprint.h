/* Evidence from the page tables of a process. */
#ifndef MW_CORE_OBSERVED_FOOTPRINT_H
#define MW_CORE_OBSERVED_FOOTPRINT_H

/* The largest mapping of a file that the kernel can drop. detail: its path; stack: what mapped it.
 */
#define MW_OBSERVED_MAPPED_FILE "mapped-file"

enum mw_mapped_file_value {
	MW_MAPPED_FILE_BYTES, /* The most that was resident. */
	MW_MAPPED_FILE_VALUE_COUNT
};

/*
 * A sample of its transparent huge pages: in a launch while they are at their most, and in an
 * attach at any time. The latest of a process counts. stack: what mapped the most of them.
 */
#define MW_OBSERVED_HUGE_PAGES "huge-pages"

enum mw_huge_pages_value {
	MW_HUGE_PAGES_BYTES,
	MW_HUGE_PAGES_SAMPLED_BYTES,
	/* Of those: the base pages that hold only zeros, within a huge page that holds more. */
	MW_HUGE_PAGES_UNUSED_BYTES,
	MW_HUGE_PAGES_VALUE_COUNT
};

#endif
