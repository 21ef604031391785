/* The merge reads recordings, so other files join it by way of a temporary one. */
#ifndef MW_IMPORT_TRANSCODE_H
#define MW_IMPORT_TRANSCODE_H

#include "core/source.h"
#include "import/input.h"

/* Opens the source of one part on the feed that it is given. */
typedef struct mw_error *mw_part_opener(void *context, const struct mw_feed *feed,
					struct mw_source **source);

/* Reads the whole part; *recording, which is called name, then gives its events. */
struct mw_error *mw_transcode(const char *name, mw_part_opener *open_part, void *context,
			      bool addresses, struct mw_input **recording);

#endif
