/* Finds a Go program's table of functions, and the address that its entries count from. */
#ifndef MW_RUNTIMES_GO_LOCATE_H
#define MW_RUNTIMES_GO_LOCATE_H

#include "symbols/file.h"

#define MW_GO_MAGIC_1_18 0xfffffff0
#define MW_GO_MAGIC_1_20 0xfffffff1

/* Of pcHeader: its bytes, and then its words. */
enum {
	MW_GO_HEADER_INSTRUCTION_BYTES = 6,
	MW_GO_HEADER_WORD_BYTES = 7,
	MW_GO_HEADER_WORDS = 8
};
enum {
	MW_GO_WORD_FUNCTION_COUNT,
	MW_GO_WORD_FILE_COUNT,
	MW_GO_WORD_TEXT,
	MW_GO_WORD_NAMES,
	MW_GO_WORD_UNITS,
	MW_GO_WORD_FILES,
	MW_GO_WORD_VALUES,
	MW_GO_WORD_FUNCTIONS,
	MW_GO_WORD_COUNT
};

struct mw_go_table {
	struct mw_bytes
		bytes; /* From the header on. Empty if the file has none that we can read. */
	uint64_t words[MW_GO_WORD_COUNT];
	uint64_t text_addr;
};

struct mw_go_table mw_go_locate(Elf *elf);

#endif
