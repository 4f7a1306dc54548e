/* report/cells.h: CSV cells that a spreadsheet shows as they are, and never runs. Each ends with its comma.
 */
#ifndef PG_REPORT_CELLS_H
#define PG_REPORT_CELLS_H
#include "base/text.h"

/* Any bytes. A decimal number or percentage stays a number; what would be a formula gets an apostrophe. */
void pg_add_cell(pg_text *out, pg_view text);
/* For text that only looks like a number, such as the checksum 00123e45. */
void pg_add_text_cell(pg_text *out, pg_view text);
void pg_end_row(pg_text *out); /* after at least one cell */
#endif
