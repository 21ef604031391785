/* Fills page.html: its style, its script, the timelines, and the data that page.js draws. */
#ifndef MW_REPORT_FORMATS_HTML_H
#define MW_REPORT_FORMATS_HTML_H

#include "report/formats/profile.h"

mw_exporter mw_export_html;

#endif
