/* A report in JSON, read back into the figures that it was written from. */
#ifndef MW_IMPORT_JSON_H
#define MW_IMPORT_JSON_H

#include "core/snapshot.h"
#include "import/input.h"

/* Names go into stacks. The caller frees the snapshot, which has no timeline and no mappings. */
struct mw_error *mw_json_report_read(struct mw_input *stream, struct mw_stacks *stacks,
				     struct mw_snapshot **snapshot);

#endif
