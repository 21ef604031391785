/* `heap_contents` of a JSON report, as the observations that it was written from. */
#ifndef MW_IMPORT_JSON_CONTENTS_H
#define MW_IMPORT_JSON_CONTENTS_H

#include "import/json_values.h"

/* Adds to the snapshot's observations. */
void mw_json_contents_read(struct mw_json_reader *reader, const json_t *root);

#endif
