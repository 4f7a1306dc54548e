/* compare/simd.h: the loops over elements. They are plain C, compiled once for each instruction set. */
#ifndef PG_COMPARE_SIMD_H
#define PG_COMPARE_SIMD_H
#include "builder/tensor.h"

/* Of target numbers a and golden numbers b, with r = |a - b| / |b|. A NaN or Inf makes the sums non-finite.
 */
typedef struct {
    double aa, bb, ab, dd; /* the sums of a * a, b * b, a * b and (a - b) * (a - b) */
    double largest_error, largest_golden, largest_relative;
    uint64_t within_thousandth, within_five_thousandths; /* how many have r < 0.001, and r < 0.005 */
} pg_sums;

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    /* The bytes need no alignment. `count` is in numbers, so twice the elements where those have two parts.
     */
    void (*widen)(double *out, const char *bytes, size_t count, pg_number_type type);
    /* Where b is 0, r is |a| / epsilon. */
    pg_sums (*sum)(const double *a, const double *b, size_t count, double epsilon);
    /* Zeroes both numbers wherever either is NaN or infinite, and counts the places where they differed. */
    uint64_t (*drop_non_finite)(double *a, double *b, size_t count);
    /* Zeroes both numbers wherever both are at most `limit`, which is negative. */
    void (*drop_masked)(double *a, double *b, size_t count, double limit);
} pg_simd;

extern const pg_simd pg_simd_variants[]; /* fastest first; ends with a NULL name */
const pg_simd *pg_best_simd(void);
#endif
