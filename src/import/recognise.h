/* Tells the formats apart by their content. */
#ifndef MW_IMPORT_RECOGNISE_H
#define MW_IMPORT_RECOGNISE_H

#include "import/chatty_call.h"

enum mw_file_kind {
	MW_FILE_RECORDING,
	MW_FILE_JSON,
	MW_FILE_STRACE,
	MW_FILE_CHATTYMALLOC,
	MW_FILE_MEMDUMP
};

struct mw_file_format {
	enum mw_file_kind kind;
	const struct mw_chatty_layout *layout; /* Of a binary chattymalloc trace. */
	bool is_empty;
	bool has_ids; /* The lines of an strace log do. */
};

/* Consumes nothing but the padding that starts a chattymalloc trace. The error is the refusal. */
struct mw_error *mw_recognise(struct mw_input *stream, struct mw_file_format *format);

#endif
