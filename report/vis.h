/* report/vis.h: the graph JSON (.vis) of msprobe 1.2.1, rendered in chunks so that it is never held whole. */
#ifndef PG_REPORT_VIS_H
#define PG_REPORT_VIS_H
#include "report/summary.h"

typedef struct pg_vis pg_vis; /* borrows the comparison */

pg_vis *pg_vis_new(const pg_comparison *comparison, bool complete_stack);
void pg_vis_free(pg_vis *vis); /* accepts NULL */
uint32_t pg_vis_chunk_count(const pg_vis *vis);
/* Replaces *out with one chunk; the document is all of them in order. Threads may render at once. */
void pg_vis_render_chunk(pg_text *out, const pg_vis *vis, uint32_t chunk);

/* The per-graph writer of the format "vis". */
pg_status pg_vis_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                       const char *folder, pg_error *err);
#endif
