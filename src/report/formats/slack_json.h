/* The member "slack" of a JSON report, if any was measured. */
#ifndef MW_REPORT_FORMATS_SLACK_JSON_H
#define MW_REPORT_FORMATS_SLACK_JSON_H

#include "report/schema.h"

void mw_slack_json(struct mw_document *document, const struct mw_report *report);

#endif
