/* report/page.h: the browser application, which the build bundles from static/ and embeds. */
#ifndef PG_REPORT_PAGE_H
#define PG_REPORT_PAGE_H
#include "base/view.h"

pg_view pg_page_html(void);
pg_view pg_page_script(void);
pg_view pg_page_style(void);
#endif
