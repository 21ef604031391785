/* The table of functions that every Go program carries, stripped or not (Go 1.18 and later). */
#ifndef MW_RUNTIMES_GO_PCLNTAB_H
#define MW_RUNTIMES_GO_PCLNTAB_H

#include "core/stacks.h"
#include "symbols/file.h"

/* All zeros: the file has none. */
struct mw_go {
	uint64_t text_addr, function_count;
	unsigned instruction_bytes, flags_at;
	struct mw_bytes names, units, files, values, functions;
};

enum mw_go_frame {
	MW_GO_NONE,      /* Not Go code. */
	MW_GO_BARE,      /* The function has pushed nothing. */
	MW_GO_FRAMED,    /* The frame pointer leads to its caller, perhaps on another stack. */
	MW_GO_OUTERMOST, /* It has no caller. */
};

void mw_go_open(struct mw_go *go, Elf *elf);
enum mw_go_frame mw_go_frame(const struct mw_go *go, uint64_t addr);

/* The function that holds addr, with the file and line of the innermost call inlined there. */
bool mw_go_symbol(const struct mw_go *go, uint64_t addr, struct mw_symbol *symbol);

#endif
