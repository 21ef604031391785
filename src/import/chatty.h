/* chattymalloc traces as a source of heap events. */
#ifndef MW_IMPORT_CHATTY_H
#define MW_IMPORT_CHATTY_H

#include "core/source.h"
#include "import/chatty_call.h"

/*
 * Takes stream, which stands at a record or a line. layout is NULL for the text forms. With
 * `describe`, each event's origin has the text `TID: FUNCTION 0xPTR SIZE VAR_ARG`.
 */
struct mw_source *mw_chatty_open(struct mw_input *stream, const struct mw_chatty_layout *layout,
				 bool describe, const struct mw_feed *feed);

/* The refusal of an endless run of zeros that began at `offset`. */
struct mw_error *mw_chatty_zeros_error(const struct mw_input *stream, uint64_t offset);

#endif
