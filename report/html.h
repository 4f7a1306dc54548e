/* report/html.h: the format "html": the browser application and a result in one file, report.html. */
#ifndef PG_REPORT_HTML_H
#define PG_REPORT_HTML_H
#include "report/result.h"

pg_status pg_html_write(const pg_result *result, const pg_options *options, const char *folder,
                        pg_error *err);
#endif
