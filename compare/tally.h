/* compare/tally.h: what one pass over two tensors, or over a share of them, adds up. */
#ifndef PG_COMPARE_TALLY_H
#define PG_COMPARE_TALLY_H
#include <math.h>

#include "compare/tiles.h"

/* Zero-initialise. Places with a NaN or Inf on either side count as zeros on both. */
typedef struct {
    pg_sums all, unmasked;
    uint64_t numbers, non_finite_mismatches;
    /* The first such mismatch, or else the largest unmasked error. */
    double worst_error, worst[PG_SIDE_COUNT];
    uint64_t worst_place;
} pg_tally;

/* With `masked`, places where both sides hold a mask's "minus infinity" are left out of all but .all. */
void pg_tally_tile(pg_tally *tally, const pg_tiles *tiles, bool masked);
void pg_tally_merge(pg_tally *tally, const pg_tally *later);
void pg_tally_conclude(pg_tensor_pair *out, const pg_tally *tally);

/* |a - b|; 0 for the same NaN or Inf on both sides, and infinite for any other. */
static inline double pg_element_error(double a, double b)
{
    double error = fabs(a - b);

    return !isnan(error) ? error : a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}
#endif
