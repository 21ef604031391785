/* The table of functions that every Go program carries, stripped or not (Go 1.18 and later). */
#ifndef MW_RUNTIMES_GO_PCLNTAB_H
#define MW_RUNTIMES_GO_PCLNTAB_H

#include "symbols/resolve.h"

/* All zeros: the file has none. */
struct mw_go {
	uint64_t text_addr, function_count;
	unsigned instruction_bytes, flags_at;
	struct mw_bytes names, units, files, values, functions;
};

enum mw_go_frame {
	MW_GO_NONE,      /* Not Go code. */
	MW_GO_BARE,      /* The function has pushed nothing. */
	MW_GO_FRAMED,    /* The frame pointer leads to its caller. */
	MW_GO_SWITCHING, /* The same, perhaps on another stack. */
	MW_GO_OUTERMOST, /* It has no caller. */
};

void mw_go_open(struct mw_go *go, Elf *elf);
enum mw_go_frame mw_go_frame(const struct mw_go *go, uint64_t addr);

/* Whether the Go compiler made the code at an address. go was opened on elf. */
bool mw_go_is_code(const struct mw_go *go, Elf *elf, uint64_t addr);

/* Gives the function that holds an address, with the file and line of the innermost call there. */
extern const struct mw_runtime_names mw_go_names;

#endif
