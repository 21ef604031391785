/* Evidence from the page tables of a process. Each is sent when its first value reaches a new high. */
#ifndef MW_CORE_OBSERVED_FOOTPRINT_H
#define MW_CORE_OBSERVED_FOOTPRINT_H

/* The largest mapping of a file that the kernel can drop. detail: its path; stack: what mapped it. */
#define MW_OBSERVED_MAPPED_FILE "mapped-file"

enum mw_mapped_file_value {
	MW_MAPPED_FILE_BYTES, /* Resident. */
	MW_MAPPED_FILE_VALUE_COUNT
};

/* A sample of its transparent huge pages. stack: what mapped the most of them. */
#define MW_OBSERVED_HUGE_PAGES "huge-pages"

enum mw_huge_pages_value {
	MW_HUGE_PAGES_BYTES,
	MW_HUGE_PAGES_SAMPLED_BYTES,
	/* Of those: the base pages that hold only zeros, within a huge page that holds more. */
	MW_HUGE_PAGES_UNUSED_BYTES,
	MW_HUGE_PAGES_VALUE_COUNT
};

#endif
