/* An strace log, or the files of one `strace -ff`, as a source of events. */
#ifndef MW_IMPORT_STRACE_H
#define MW_IMPORT_STRACE_H

#include "core/source.h"
#include "import/input.h"

/* Takes stream. */
struct mw_source *mw_strace_open(struct mw_input *stream, const struct mw_feed *feed);

/* The task id that ends the name of a file of a set, or 0; *stem_len is what precedes it. */
int32_t mw_strace_id_of_path(const char *path, size_t *stem_len);

/* Each path is a regular file whose name has an id. Only the files of live tasks are kept open. */
struct mw_error *mw_strace_open_set(const char *const *paths, size_t count,
				    const struct mw_feed *feed, struct mw_source **source);

#endif
