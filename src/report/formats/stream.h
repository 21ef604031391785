/* JSON written a value at a time, in a form that is also safe inside a script element. */
#ifndef MW_REPORT_FORMATS_STREAM_H
#define MW_REPORT_FORMATS_STREAM_H

#include "report/jsonout.h"

/* Both take the value. The second puts a comma before all but item 0. */
void mw_stream_value(FILE *out, json_t *value);
void mw_stream_item(FILE *out, size_t index, json_t *value);

/* A string with its control characters escaped as in every report; null for NULL. */
json_t *mw_stream_text(const char *text);

#endif
