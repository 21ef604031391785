/* What the files of this folder share about modules. */
#ifndef MW_SYMBOLS_MODULE_H
#define MW_SYMBOLS_MODULE_H

#include "runtimes/go/pclntab.h"
#include "symbols/code.h"
#include "symbols/mounts.h"
#include "symbols/spans.h"
#include "symbols/view.h"
#include "target/memory.h"
#include "util/map.h"

#define MW_STACK_WINDOW_BYTES 32768

/* What belongs to the tracer's thread. */
struct mw_unwind_state {
	struct mw_elf_view view;
	bool opened, sought_debug_frame, warned;
	Dwarf_CFI *eh_frame, *debug_frame;
	struct mw_go go;
	struct mw_follower *follower; /* Made when an address has no table. */
	struct mw_map pc_infos;       /* struct mw_pc_info, by address in the file. */
};

/* What belongs to the resolver's. */
struct mw_name_state {
	struct mw_elf_view view;
	bool indexed;
	mw_spans symbols;
	struct mw_go go;
	struct mw_lines *lines;
	struct mw_map texts; /* The names handed out, by where their original stands. */
};

/* A file; or, with no path, the agent or the generated code of one process. */
struct mw_module {
	char *path;
	mw_string_id path_id;
	int failure;          /* Why the file could not be read, as an errno value; or 0. */
	uint64_t fingerprint; /* Of the file's head, to notice when it is overwritten. */
	void *recovered;      /* Holds the file if it is not mapped. */
	struct mw_perfmap *perfmap;
	struct mw_unwind_state unwind;
	struct mw_name_state names;
};

struct mw_modules {
	const struct mw_feed *feed;
	unsigned depth, spare_fds, warnings;
	uint64_t signature_mask; /* The last that a thread's registers came with. */
	MW_VEC(struct mw_module *) all;
	struct mw_map by_identity;
	struct mw_mounts mounts;
	struct mw_module *agent;

	/* Reading /proc/PID/mem is a third cheaper, so it is kept open for the busiest image. */
	const struct mw_image *busiest;
	struct mw_memory busiest_memory;
	unsigned walks_elsewhere; /* In a row. */

	/* Room for the one walk that is under way. */
	mw_frame_id *frames;
	uint8_t window[MW_STACK_WINDOW_BYTES];
};

/* The module and inode behind a range that has a path; NULL if that holds generated code. */
struct mw_module *mw_modules_find(struct mw_modules *modules, pid_t tid,
				  const struct mw_code_range *range, ino_t *inode);
struct mw_module *mw_modules_add_generated(struct mw_modules *modules, pid_t pid);

struct mw_module *mw_modules_agent(struct mw_modules *modules, const void *elf, size_t elf_bytes);

uint64_t mw_module_bias(const struct mw_module *module, const struct mw_code_range *range);

/* Whether the file is readable, and still the one that was mapped. */
bool mw_module_intact(const struct mw_module *module, const struct mw_elf_view *view);

/* Warns, once, if the module could not be read. */
void mw_modules_warn_unread(struct mw_modules *modules, struct mw_module *module, pid_t pid);

void mw_name_state_release(struct mw_name_state *names);

#endif
