/* Recognises files by their content, and makes one source of them. */
#ifndef MW_IMPORT_OPEN_H
#define MW_IMPORT_OPEN_H

#include "core/snapshot.h"
#include "core/source.h"
#include "import/input.h"

struct mw_import_options {
	bool needs_addresses;  /* Refuse a recording that was made without them. */
	bool checks_addresses; /* --alignment, --false-sharing: refuse a file that has only ids. */
	const char *space;     /* --space: refuse a file that has no such space; or NULL. */
	/* Takes a JSON report, which has figures and gives no source. With NULL, one is refused. */
	struct mw_snapshot **saved_report;
};

/* "-" is stdin. Several files are one `strace -ff` set, or the parts of a merge. */
struct mw_error *mw_import_open(const char *const *paths, size_t count,
				const struct mw_import_options *options, const struct mw_feed *feed,
				struct mw_source **source);

/*
 * The same for one file that may also be a JSON report, which holds figures and no events: it
 * gives *snapshot, and anything else gives *source. An empty file is refused.
 */
struct mw_error *mw_import_open_figures(const char *path, const struct mw_import_options *options,
					const struct mw_feed *feed, struct mw_source **source,
					struct mw_snapshot **snapshot);

/* The same for a stream, which it takes. */
struct mw_error *mw_import_open_stream(struct mw_input *stream,
				       const struct mw_import_options *options,
				       const struct mw_feed *feed, struct mw_source **source,
				       struct mw_snapshot **snapshot);

#endif
