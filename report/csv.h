/* report/csv.h: one row for each slot, under the column names of msprobe's comparison table. */
#ifndef PG_REPORT_CSV_H
#define PG_REPORT_CSV_H
#include "report/summary.h"

/* The per-graph writer of the format "csv". */
pg_status pg_csv_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                       const char *folder, pg_error *err);
#endif
