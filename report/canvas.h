/* report/canvas.h: the counts behind the pictures of a pair of tensors. */
#ifndef PG_REPORT_CANVAS_H
#define PG_REPORT_CANVAS_H
#include "compare/tiles.h"

enum { PG_VALUE_BINS = 64, PG_HEAT_CELLS = 128, PG_WORST_LISTED = 20, PG_EXPONENTS = 2048 };

typedef struct {
    uint32_t axis;         /* or PG_NONE, with size 1 */
    uint32_t shift, cells; /* a cell spans a power of two of indices, as a kernel's tiles do */
    uint64_t size, place_stride;
} pg_heat_axis;

typedef struct {
    double low, high; /* of the value bins; anything beyond counts into the first or the last */
    bool masked;
    pg_heat_axis rows, columns;
} pg_framing;

typedef struct {
    double error, numbers[PG_SIDE_COUNT];
    uint64_t place;
} pg_off_element;

/* Zero-initialise. */
typedef struct {
    uint64_t values[PG_SIDE_COUNT][PG_VALUE_BINS];
    uint64_t errors[PG_EXPONENTS]; /* by the exponent's bits: the first counts equal numbers, the last NaN and
                                      Inf */
    double heat[PG_HEAT_CELLS * PG_HEAT_CELLS]; /* the largest error in each cell, row by row */
    pg_off_element worst[PG_WORST_LISTED];      /* the worst first; an error of 0 ends the list */
} pg_canvas;

void pg_canvas_add_tile(pg_canvas *canvas, const pg_framing *framing, const pg_tiles *tiles);
void pg_canvas_merge(pg_canvas *canvas, const pg_canvas *later);
#endif
