/* What the page shows of an inspection. */
#ifndef MW_REPORT_FORMATS_CONTENTS_PAGE_H
#define MW_REPORT_FORMATS_CONTENTS_PAGE_H

#include "report/report.h"
#include "util/json.h"

/* `contents`, for page.js, as a member of the object that is open; nothing for another run. */
void mw_contents_page_data(struct mw_json *json, const struct mw_report *report);

#endif
