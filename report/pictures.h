/* report/pictures.h: histograms, a heat map and the worst elements of one pair of tensors, from their files.
 * static/src/data/pictures.ts describes the JSON. */
#ifndef PG_REPORT_PICTURES_H
#define PG_REPORT_PICTURES_H
#include "base/error.h"
#include "compare/comparison.h"

/* The heat map's axes, in the target's shape. PG_NONE chooses among the last that are longer than 1. */
typedef struct {
    uint32_t rows, columns;
} pg_heat_axes;

/* Whether the pair's elements were compared from files. */
bool pg_has_pictures(const pg_comparison *comparison, const pg_slot_pair *pair);

/* Reads both files of the target node's slot with this label, once, and appends one JSON object.
 * Fails with PG_NOT_FOUND if there is no such slot, or its files are no longer those that were compared. */
pg_status pg_write_pictures(pg_text *out, const pg_comparison *comparison, uint32_t node, const char *label,
                            pg_heat_axes axes, pg_error *err);
#endif
