/* report/pairs.h: the format "pairs": the matches as a .vis.config, to edit and feed back with --pairs. */
#ifndef PG_REPORT_PAIRS_H
#define PG_REPORT_PAIRS_H
#include "report/summary.h"

/* Appends the one-to-one pairs, in tree order. Fused groups and recomputed copies are left out: a flat file
 * cannot say them, and the matcher finds them again between the pairs. */
void pg_pairs_render(pg_text *out, const pg_comparison *comparison, bool only_manual);

pg_status pg_pairs_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                         const char *folder, pg_error *err);
#endif
