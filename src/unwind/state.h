/* What the files behind unwind/image.h share. */
#ifndef MW_UNWIND_STATE_H
#define MW_UNWIND_STATE_H

#include "symbols/cache.h"
#include "unwind/code.h"
#include "unwind/cursor.h"
#include "unwind/merge.h"
#include "unwind/pc_info.h"
#include "unwind/scripts.h"
#include "util/map.h"

struct mw_modules {
	const struct mw_feed *feed;
	struct mw_module_cache *cache;
	struct mw_module_pool *pool;
	bool reads_scripts;
	unsigned depth;
	uint64_t signature_mask; /* The last that a thread's registers came with. */
	size_t stack_bytes; /* As the last image to be walked has it: a new one starts with that. */

	/* Reading /proc/PID/mem is a third cheaper, so it is kept open for the busiest image. */
	const struct mw_image *busiest;
	struct mw_memory busiest_memory;
	unsigned walks_elsewhere; /* In a row. */

	/* Room for the one walk that is under way. */
	mw_frame_id *frames;
	MW_VEC(struct mw_frame_place) places; /* Of each of those, if the image has a runtime. */
	MW_VEC(struct mw_script_call) calls;
	MW_VEC(mw_frame_id) merged;
	uint8_t window[MW_STACK_WINDOW_BYTES];
};

struct mw_mapped_code {
	struct mw_code code;
	struct mw_module *agent; /* To others, its range is generated code. */
	uint64_t file_start;     /* Where offset 0 of the file would be. */
	ino_t inode;             /* 0 if not known. */
};

struct mw_used_module {
	struct mw_module *module;
	bool is_read; /* The image still needs its files. */
};

struct mw_image {
	struct mw_modules *modules;
	pid_t pid;
	MW_VEC(struct mw_mapped_code) ranges;
	struct mw_module *generated;        /* Made when a stack first leads through such code. */
	struct mw_map pc_infos;             /* By address in the process. */
	MW_VEC(struct mw_used_module) used; /* Each module of the ranges, and `generated`. */
	struct mw_frame_holds script_frames;
	size_t generated_pc_count;
	uint64_t renewed_ns; /* By mw_image_limit_frames. */
	size_t stack_bytes;  /* How much stack the last walks needed. */
	mw_image_runtimes runtimes;
};

/* Takes over a use that has been begun. */
void mw_image_add_module(struct mw_image *image, struct mw_module *module);
bool mw_image_reads_module(const struct mw_image *image, const struct mw_module *module);
/* Ends the use of those that are no longer mapped; with `all`, of every one. */
void mw_image_drop_modules(struct mw_image *image, bool all);

bool mw_image_has_agent(const struct mw_image *image);

/* NULL if no code is mapped at pc. */
struct mw_pc_info *mw_image_learn_pc(struct mw_image *image, uint64_t pc);

static inline struct mw_pc_info *mw_image_pc_info(struct mw_image *image, uint64_t pc)
{
	struct mw_pc_info *info = mw_map_pointer(&image->pc_infos, pc);

	return info ? info : mw_image_learn_pc(image, pc);
}

#endif
