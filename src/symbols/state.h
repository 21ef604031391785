/* What the files of this folder share about a module. */
#ifndef MW_SYMBOLS_STATE_H
#define MW_SYMBOLS_STATE_H

#include <pthread.h>

#include "symbols/lines.h"
#include "symbols/module.h"
#include "symbols/perfmap.h"
#include "symbols/resolve.h"
#include "util/map.h"

#define MW_FINGERPRINT_BYTES 1024 /* The headers and, by every linker's habit, the build id. */

/* What resolving needs. Any thread may use it, under the lock. */
struct mw_name_state {
	pthread_mutex_t lock;
	struct mw_elf_view view;
	bool indexed;
	mw_spans symbols;
	void *runtime_table; /* From struct mw_runtime_names. */
	struct mw_lines *lines;
	struct mw_map texts; /* The names handed out, by the hash of their original. */
	struct mw_map
		saved; /* By address: names that were looked up before the file was released. */
};

struct mw_data_index {
	bool is_built;
	MW_VEC(struct mw_elf_symbol) symbols;
	mw_spans by_addr, by_tls_offset; /* Each has an index into symbols. */
};

enum mw_module_state {
	MW_MODULE_CLOSED,   /* All that is left are the names of its frames. */
	MW_MODULE_RELEASED, /* What has been read of its files is kept, but they read as zeros. */
	MW_MODULE_OPEN,
};

/* A file; or, with no path, the agent or the generated code of one process. */
struct mw_module {
	char *path;
	enum mw_module_state state;
	int failure;          /* Why the file could not be read, as an errno value; or 0. */
	bool warned;          /* Of what is wrong with it. */
	uint64_t fingerprint; /* Of the file's head, to notice when it is overwritten. */
	void *recovered;      /* Holds the file if it is not mapped. */
	bool is_copied;       /* The views hold copies of it, which outlast a release. */
	struct mw_perfmap *perfmap;
	struct mw_elf_view view;       /* The tracer thread's. */
	uint64_t start_addr, end_addr; /* Of its segments, in the ELF file; 0 until asked for. */
	struct mw_data_index data;
	struct mw_map notes; /* By the address of their kind. */
	struct mw_name_state names;

	struct mw_frame_holds holds;
	struct mw_map frames;     /* The addresses that have a frame. */
	MW_VEC(uint64_t) unsaved; /* Those of them whose names are not saved. */

	uint64_t version; /* mw_file_version, when it was last opened. */

	/* The pool's. */
	uint64_t file_key, content_key; /* 0 if it has none. */
	unsigned users, readers;        /* The second need its files open. */
	bool has_been_idle, is_reused;
};

struct mw_module *mw_module_new(const char *path);
void mw_module_free(struct mw_module *module, struct mw_stacks *stacks);

/* From CLOSED to OPEN. It takes the two handles of its file. */
void mw_module_open(struct mw_module *module, Elf *const elves[2], pid_t tid);

/* From OPEN to RELEASED, which saves its names first. tid sees its debug files, or is 0. */
void mw_module_release(struct mw_module *module, const struct mw_runtime_names *runtime, pid_t tid);

/* And back, if all its files are as they were. fd is that of its own, unless it is recovered. */
bool mw_module_regain(struct mw_module *module, int fd, pid_t tid);

/* From RELEASED to CLOSED. */
void mw_module_close(struct mw_module *module, struct mw_stacks *stacks);

void mw_module_forget_frame(struct mw_module *module, uint64_t addr);

/* Looks up the names of its new frames, and keeps them. Called with the lock. */
void mw_module_save_names(struct mw_module *module, const struct mw_runtime_names *runtime);

static inline uint64_t mw_elf_fingerprint(Elf *elf)
{
	struct mw_bytes file = mw_elf_bytes(elf);

	return mw_hash_bytes(file.data, MW_MIN(file.len, MW_FINGERPRINT_BYTES));
}

/* As mw_module_intact, through either thread's view. */
static inline bool mw_view_intact(const struct mw_module *module, const struct mw_elf_view *view)
{
	return module->state == MW_MODULE_OPEN && view->elf &&
	       mw_elf_fingerprint(view->elf) == module->fingerprint;
}

#endif
