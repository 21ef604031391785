/* The files that an image maps. For the tracer's thread only. */
#ifndef MW_UNWIND_CODE_H
#define MW_UNWIND_CODE_H

#include "symbols/module.h"
#include "unwind/image.h"

/* An executable range of an image. */
struct mw_code {
	uint64_t addr, len_bytes;
	uint64_t bias;            /* An address in the process, less the same in the ELF file. */
	struct mw_module *module; /* NULL for generated code. */
};

/* In order of address. A pointer is valid until the image next changes. */
size_t mw_image_code_count(const struct mw_image *image);
const struct mw_code *mw_image_code(const struct mw_image *image, size_t index);
const struct mw_code *mw_image_code_at(const struct mw_image *image, uint64_t addr); /* Or NULL. */

/* The file with that inode of which the image maps so much code in one range; or NULL. */
struct mw_module *mw_image_find_module(const struct mw_image *image, ino_t inode,
				       uint64_t len_bytes);

/*
 * The agent is loaded at addr: its unwind table is used, and its frames are left out of stacks.
 * The bytes of its ELF file are the same in every call. The range counts as generated code.
 */
void mw_image_map_agent(struct mw_image *image, uint64_t addr, uint64_t len_bytes, const void *elf,
			size_t elf_bytes);

/*
 * An agent counts the deaths of code objects of the Python in that code, so what has been read of
 * one holds until its count changes. versions is NULL when it no longer does.
 */
void mw_image_set_code_versions(struct mw_image *image, const struct mw_code *python,
				const uint32_t *versions);

#endif
