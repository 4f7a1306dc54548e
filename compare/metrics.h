/* compare/metrics.h: how far apart two tensors are, going by their statistics and, with files, their
 * elements. Errors are relative to the tensor's magnitude, never to one statistic, which may be near zero by
 * chance. */
#ifndef PG_COMPARE_METRICS_H
#define PG_COMPARE_METRICS_H
#include "compare/comparison.h"

typedef struct {
    float bulk;    /* the Norm difference over the Norm, or the Mean difference over the RMS */
    float extreme; /* the Max or Min difference over the largest magnitude */
    /* 0 unless the elements were compared. */
    float spread; /* the relative L2 error */
    float peak;   /* the largest error of an element, over the largest magnitude */
} pg_level;

/* One number. An extreme is a single element, so it weighs a third. */
static inline float pg_level_error(pg_level level)
{
    float whole = PG_MAX(level.bulk, level.spread), single = PG_MAX(level.extreme, level.peak) / 3;

    return PG_MAX(whole, single);
}

typedef struct {
    pg_level level;
    uint8_t stat; /* the statistic behind pg_level_error() */
    bool measured;
    bool finiteness_differs; /* then the level is infinite */
} pg_distance;

/* Statistics are rounded to the tensor's own type. PG_BEYOND_ROUNDING leaves out the one step that this
 * explains. */
typedef enum { PG_AS_WRITTEN, PG_BEYOND_ROUNDING } pg_reading;

pg_distance pg_measure(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT],
                       pg_reading reading);

/* Remembers recent distances, as a tensor is measured where it is made and again wherever it is read.
 * Zero-initialise, and keep to one comparison and one reading. */
typedef struct {
    struct pg_memo_entry {
        uint64_t values_plus_one;
        pg_distance distance;
    } recent[512];
} pg_memo;

pg_distance pg_measure_once(pg_memo *memo, const pg_comparison *comparison,
                            const uint32_t slots[PG_SIDE_COUNT], pg_reading reading);

/* Only the spread and the peak. */
pg_level pg_measure_elements(const pg_comparison *comparison, const pg_tensor_pair *pair, pg_reading reading);
/* What a pair is judged by: all that is known of it, beyond rounding. */
pg_level pg_measure_pair(pg_memo *memo, const pg_comparison *comparison, const pg_slot_pair *pair);

/* The error that the six decimals of an imported .vis may hide in a target slot; else none. */
pg_level pg_hidden_by_decimals(const pg_comparison *comparison, uint32_t slot);

/* For choosing partners: the error, at most 1; 1 if the sizes differ, and 0 if nothing can be measured. */
float pg_dissimilarity(const pg_comparison *comparison, uint32_t target_slot, uint32_t golden_slot);

/* The gap between 1 and the next number; for integers, that of the float32 in which statistics are taken. */
float pg_dtype_epsilon(pg_dtype dtype);

enum { PG_MASK_LIMIT = -9900 }; /* bfloat16 rounds -10000 to -9984 */

/* Whether the value holds an attention mask's "minus infinity", as -inf, the type's minimum or -10000. */
bool pg_value_is_masked(const pg_value *value);
#endif
