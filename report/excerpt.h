/* report/excerpt.h: as much of a graph as fits a size, chosen outwards from its suspects. */
#ifndef PG_REPORT_EXCERPT_H
#define PG_REPORT_EXCERPT_H
#include "report/summary.h"

/* Appends an ExportedGraph of types.ts. It passes `budget` bytes by no more than one row and its ancestors.
 */
void pg_write_excerpt(pg_text *out, const pg_comparison *comparison, pg_place place, const json_t *summary,
                      size_t budget);
#endif
