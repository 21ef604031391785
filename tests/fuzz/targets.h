/* A target hands one input to a parser. It fails by crashing, leaking or taking too long. */
#ifndef MW_FUZZ_TARGETS_H
#define MW_FUZZ_TARGETS_H

#include "core/source.h"
#include "import/input.h"

typedef void fuzz_target(struct mw_bytes input);

fuzz_target fuzz_file, fuzz_strace_set, fuzz_recording, fuzz_ring;
fuzz_target fuzz_core_file, fuzz_heap;
fuzz_target fuzz_suppressions, fuzz_specs, fuzz_pattern, fuzz_options, fuzz_perf_map;

/* Writes the input into an agent's rings, and drains them into feed. */
void fuzz_fill_ring(struct mw_bytes input, const struct mw_feed *feed);

/* Exits with the list of names if there is no such target. */
fuzz_target *fuzz_find(const char *name);

/* Consumes the bytes of a value; false if too few are left. */
bool fuzz_take(struct mw_bytes *input, void *value, size_t len_bytes);

/* The input up to its next form feed, which is consumed too. */
struct mw_bytes fuzz_take_piece(struct mw_bytes *input);

/* The caller frees it. */
char *fuzz_text(struct mw_bytes input);

/* Exits if it cannot. */
void fuzz_write_file(const char *path, struct mw_bytes content);

#endif
