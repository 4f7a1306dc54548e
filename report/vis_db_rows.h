/* report/vis_db_rows.h: the JSON cells and the precision index of the rows of a .vis.db. */
#ifndef PG_REPORT_VIS_DB_ROWS_H
#define PG_REPORT_VIS_DB_ROWS_H
#include "report/vis_parts.h"

typedef enum {
    PG_CHILDREN_CELL,
    PG_LINK_CELL,
    PG_INPUTS_CELL,
    PG_OUTPUTS_CELL,
    PG_MERGE_CELL,
    PG_PEERS_CELL,
    PG_CELL_COUNT
} pg_cell;

/* Replaces *cells with PG_CELL_COUNT cells for each of the nodes. */
void pg_render_cells(pg_snippets *cells, const pg_vis_parts *parts, pg_side side, const uint32_t *nodes,
                     uint32_t count);
pg_view pg_cell_of(const pg_snippets *cells, uint32_t row, pg_cell cell);

/* 0, 0.5 or 1 for the worst state in and below a target node; NaN if nothing there was compared. */
double pg_vis_db_index(const pg_comparison *comparison, uint32_t node);
#endif
