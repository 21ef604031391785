/* --options FILE: words as a shell would split them, with quotes, backslashes and # comments. */
#ifndef MW_CLI_OPTION_FILE_H
#define MW_CLI_OPTION_FILE_H

#include "util/error.h"
#include "util/vec.h"

#define MW_OPTION_FILE_MAX_BYTES (1 << 20)

typedef MW_VEC(char *) mw_words;

/* Both append to words, also when they fail. The caller frees each word. */
struct mw_error *mw_option_file_read(const char *path, mw_words *words);
struct mw_error *mw_option_file_split(const char *path, const char *text, size_t len_bytes,
				      mw_words *words);

#endif
