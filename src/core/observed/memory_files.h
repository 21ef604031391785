/* What the files of a site of `memfiles` are like. */
#ifndef MW_CORE_OBSERVED_MEMORY_FILES_H
#define MW_CORE_OBSERVED_MEMORY_FILES_H

/* stack and detail: the site's, in all processes together. pid: 0. */
#define MW_OBSERVED_MEMORY_FILES "memory-files"

/* Recordings store these numbers: only append. */
enum mw_memfile_kind {
	MW_MEMFILE_MEMFD,
	MW_MEMFILE_TMPFS,
	MW_MEMFILE_SYSV,
	MW_MEMFILE_ANONYMOUS, /* A shared anonymous mapping. */
	MW_MEMFILE_KIND_COUNT
};

/* As they were when they last held their most. */
enum mw_memfiles_value {
	MW_MEMFILES_KIND,
	MW_MEMFILES_COUNT,
	MW_MEMFILES_MAPPED_COUNT,
	MW_MEMFILES_DELETED_COUNT, /* They have no name in a file system, or no key, any more. */
	MW_MEMFILES_FIRST_NS,      /* When the first was made or found, and when the newest was. */
	MW_MEMFILES_NEWEST_NS,
	MW_MEMFILES_VALUE_COUNT
};

#endif
