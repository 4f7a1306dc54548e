/* compare/noise.h: how much error honest arithmetic leaves in a result, given the error that went in.
 *
 * Rounding noise moves single elements, so it shows in Max and Min, and averages out of Norm and Mean as the
 * tensor grows. A wrong kernel is mostly systematic, and does not average out. So the two are tracked apart.
 * Where the elements were compared, nothing averages out: the spread is what each element is off by.
 */
#ifndef PG_COMPARE_NOISE_H
#define PG_COMPARE_NOISE_H
#include "compare/metrics.h"

/* An error this many times what is expected is a warning, and an error. */
extern const float pg_warning_excess, pg_error_excess;

/* A tensor of the target, and the node whose arithmetic is in question. */
typedef struct {
    const pg_graph *graph;
    uint32_t slot, node, traits;
    float epsilon; /* of the narrowest float type in play */
} pg_subject;

static inline pg_level pg_level_max(pg_level a, pg_level b)
{
    return (pg_level){PG_MAX(a.bulk, b.bulk), PG_MAX(a.extreme, b.extreme), PG_MAX(a.spread, b.spread),
                      PG_MAX(a.peak, b.peak)};
}

static inline pg_level pg_level_times(pg_level level, float factor)
{
    return (pg_level){level.bulk * factor, level.extreme * factor, level.spread * factor,
                      level.peak * factor};
}

/* What rounding alone leaves in a tensor of this size. */
pg_level pg_noise_floor(float epsilon, uint64_t elements);

/* What to expect in the tensor, before cancellation. */
pg_level pg_expected_level(const pg_subject *subject, pg_level received);

/* By how much cancellation magnifies relative errors on the way from the node's inputs to the tensor. It
 * takes both runs to show cancellation: a result that is small in one alone is simply wrong. */
float pg_cancellation_gain(const pg_subject *subject, const pg_value *golden);

/* The error that the tensor's elements must be taken to have, though its statistics cannot show it. */
pg_level pg_latent_level(const pg_subject *subject, const pg_value *golden, pg_level received);

/* A fault disturbs tensors in ways that their statistics understate, so what follows it needs more room. */
float pg_room_after(pg_state cause);

/* How many times the expected level the measured one is. */
float pg_excess(pg_level measured, pg_level expected);

/* Statistics can agree by luck, so a result is taken to carry much of its inputs' error whatever it shows. */
pg_level pg_carried_level(pg_level measured, pg_level received, float epsilon);

/* In the backward of a ReLU or a pooling, noise flips the fate of the few elements next to the threshold.
 * Whether that explains a measured level, and the level that such flips imply. */
bool pg_flips_explain(pg_level measured, pg_level received, float epsilon, uint64_t elements);
pg_level pg_level_after_flips(pg_level measured, float epsilon, uint64_t elements);

/* The level implied where a flipped routing choice has given a tensor more or fewer rows. */
pg_level pg_level_after_rerouting(pg_level measured, uint64_t elements, uint64_t golden_elements);
#endif
