/* `heap_contents` of a JSON report. */
#ifndef MW_REPORT_FORMATS_CONTENTS_JSON_H
#define MW_REPORT_FORMATS_CONTENTS_JSON_H

#include "report/report.h"
#include "util/json.h"

/* A member of the object that is open; nothing unless a heap was inspected. */
void mw_contents_json(struct mw_json *json, const struct mw_report *report);

#endif
