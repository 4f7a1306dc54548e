/* compare/noise.h: how much error honest arithmetic leaves in a result, given the error that went in.
 *
 * Rounding noise moves single elements, so it shows in Max and Min, and averages out of Norm and Mean as the
 * tensor grows. A wrong kernel is mostly systematic, and does not average out. So the two are tracked apart.
 */
#ifndef PG_COMPARE_NOISE_H
#define PG_COMPARE_NOISE_H
#include "compare/metrics.h"

/* The error that a tensor is taken to carry, as in pg_distance. */
typedef struct {
    float bulk, extreme;
} pg_level;

/* An error this many times what is expected is a warning, and an error. */
extern const float pg_warning_excess, pg_error_excess;

static inline pg_level pg_level_max(pg_level a, pg_level b)
{
    return (pg_level){PG_MAX(a.bulk, b.bulk), PG_MAX(a.extreme, b.extreme)};
}

static inline pg_level pg_level_times(pg_level level, float factor)
{
    return (pg_level){level.bulk * factor, level.extreme * factor};
}

static inline float pg_level_error(pg_level level)
{
    return pg_distance_error((pg_distance){level.bulk, level.extreme});
}

/* What rounding alone leaves in a tensor of this size, when the narrowest type in play has this epsilon. */
pg_level pg_noise_floor(float epsilon, uint64_t elements);

/* What to expect in a result. `gain` is above 1 where terms cancel. */
pg_level pg_expected_level(pg_level received, float epsilon, uint64_t elements, float gain);

/* How many times the expected level the measured one is. */
float pg_excess(pg_level measured, pg_level expected);

/* Statistics can agree by luck, so a result is taken to carry much of its inputs' error whatever it shows. */
pg_level pg_carried_level(pg_level measured, pg_level received);

/* By how much cancellation magnifies relative errors on the way from a node's inputs to one result. */
float pg_cancellation_gain(const pg_graph *graph, uint32_t node, uint32_t traits, uint32_t result);

/* In the backward of a ReLU or a pooling, noise flips the fate of the few elements next to the threshold.
 * Whether that explains a measured level, and the level that such flips imply. */
bool pg_flips_explain(pg_level measured, pg_level received, float epsilon, uint64_t elements);
pg_level pg_level_after_flips(pg_level measured, uint64_t elements);
#endif
