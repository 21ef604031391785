/* What is known of one code address: its frame, and how to unwind from it. Worked out once. */
#ifndef MW_UNWIND_PC_INFO_H
#define MW_UNWIND_PC_INFO_H

#include "symbols/module.h"
#include "unwind/rule.h"

struct mw_pc_info {
	struct mw_rule rule;
	mw_frame_id frame; /* 0 in the agent, which stacks leave out. */
	bool has_row;
	struct mw_module *module;
	uint64_t addr; /* In the file; of generated code, in the process. */
	Dwarf_Frame *row;
	const struct mw_sigframe *sigframe;
};

/* It lives as long as module. */
struct mw_pc_info *mw_module_pc_info(struct mw_module *module, struct mw_stacks *stacks,
				     uint64_t addr);

/* The whole row of the unwind table, which is kept only for the few that need it; or NULL. */
Dwarf_Frame *mw_pc_info_row(struct mw_pc_info *info);

/* NULL if no code is mapped at pc. */
struct mw_pc_info *mw_image_learn_pc(struct mw_image *image, uint64_t pc);

void mw_unwind_state_release(struct mw_unwind_state *state);

struct mw_mapped_code {
	struct mw_code code;
	struct mw_module *agent; /* To others, its range is generated code. */
	uint64_t file_start;     /* Where offset 0 of the file would be. */
	ino_t inode;             /* 0 if not known. */
};

struct mw_image {
	struct mw_modules *modules;
	pid_t pid;
	MW_VEC(struct mw_mapped_code) ranges;
	struct mw_module *generated; /* Made when a stack first leads through such code. */
	struct mw_map pc_infos;      /* By address in the process. */
	size_t stack_bytes;          /* How much stack the last walks needed. */
};

static inline struct mw_pc_info *mw_image_pc_info(struct mw_image *image, uint64_t pc)
{
	struct mw_pc_info *info = mw_map_pointer(&image->pc_infos, pc);

	return info ? info : mw_image_learn_pc(image, pc);
}

#endif
