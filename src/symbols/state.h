/* What the files of this folder share about a module. */
#ifndef MW_SYMBOLS_STATE_H
#define MW_SYMBOLS_STATE_H

#include "symbols/lines.h"
#include "symbols/module.h"
#include "symbols/perfmap.h"
#include "util/map.h"

#define MW_FINGERPRINT_BYTES 1024 /* The headers and, by every linker's habit, the build id. */

/* What belongs to the resolver's thread. */
struct mw_name_state {
	struct mw_elf_view view;
	bool indexed;
	mw_spans symbols;
	void *runtime_table; /* From struct mw_runtime_names. */
	struct mw_lines *lines;
	struct mw_map texts; /* The names handed out, by where their original stands. */
};

struct mw_data_index {
	bool is_built;
	MW_VEC(struct mw_elf_symbol) symbols;
	mw_spans by_addr, by_tls_offset; /* Each has an index into symbols. */
};

/* A file; or, with no path, the agent or the generated code of one process. */
struct mw_module {
	char *path;
	mw_string_id path_id;
	int failure;          /* Why the file could not be read, as an errno value; or 0. */
	bool warned;          /* Of that. */
	uint64_t fingerprint; /* Of the file's head, to notice when it is overwritten. */
	void *recovered;      /* Holds the file if it is not mapped. */
	struct mw_perfmap *perfmap;
	struct mw_elf_view view;       /* The tracer thread's. */
	uint64_t start_addr, end_addr; /* Of its segments, in the ELF file; 0 until asked for. */
	struct mw_data_index data;
	struct mw_name_state names;
};

void mw_module_free(struct mw_module *module);

static inline uint64_t mw_elf_fingerprint(Elf *elf)
{
	struct mw_bytes file = mw_elf_bytes(elf);

	return mw_hash_bytes(file.data, MW_MIN(file.len, MW_FINGERPRINT_BYTES));
}

/* As mw_module_intact, through either thread's view. */
static inline bool mw_view_intact(const struct mw_module *module, const struct mw_elf_view *view)
{
	return view->elf && mw_elf_fingerprint(view->elf) == module->fingerprint;
}

#endif
