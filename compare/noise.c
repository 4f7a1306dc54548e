#include "compare/noise.h"

#include <math.h>

#include "builder/ops.h"

const float pg_warning_excess = 2.5F, pg_error_excess = 4;

pg_level pg_noise_floor(float epsilon, uint64_t elements)
{
    /* Kernels accumulate in float32, over many terms and with approximate functions; so do the statistics. */
    float accumulation = pg_dtype_epsilon(PG_DTYPE_FLOAT32) * (32 + sqrtf((float)elements) / 30);

    return (pg_level){PG_MAX(epsilon * 1, accumulation), PG_MAX(epsilon * 2, 3 * accumulation)};
}

pg_level pg_expected_level(pg_level received, float epsilon, uint64_t elements, float gain)
{
    pg_level floor = pg_noise_floor(epsilon, elements);
    float per_element = PG_MAX(received.bulk, received.extreme);
    float averaged = per_element * fminf(1, 3 / sqrtf((float)PG_MAX(elements, 1)));
    pg_level expected = {PG_MAX(received.bulk, averaged), per_element * 1.5F};

    return pg_level_times(pg_level_max(expected, floor), gain);
}

float pg_excess(pg_level measured, pg_level expected)
{
    return fmaxf(measured.bulk / expected.bulk, measured.extreme / expected.extreme);
}

pg_level pg_carried_level(pg_level measured, pg_level received)
{
    return pg_level_max(measured,
                        (pg_level){fminf(received.bulk, 1) * 0.8F, fminf(received.extreme, 1) * 0.9F});
}

float pg_cancellation_gain(const pg_graph *graph, uint32_t node, uint32_t traits, uint32_t result)
{
    bool backward = graph->nodes.at[node].direction == PG_BACKWARD;
    double norm = pg_slot_value(graph, result)->stats[PG_NORM],
           size = (double)pg_slot_form(graph, result)->elements;
    double gain = backward && traits & PG_OP_CANCELS_BACK ? 1.2F : 1;

    PG_EACH_SLOT (slot, graph, node) {
        if (graph->slots.at[slot].role > PG_KEYWORD || !pg_slot_is_tensor(graph, slot))
            continue;
        double terms = pg_slot_value(graph, slot)->stats[PG_NORM],
               share = size / (double)pg_slot_form(graph, slot)->elements;
        /* In backward, a much smaller result is a sum over the batch, as a bias's gradient is. */
        if (isfinite(terms) && (backward ? share <= 0.125 : traits & PG_OP_CANCELS))
            gain = fmax(gain, terms * (traits & PG_OP_AVERAGES ? share : 1) / fmax(norm, 1e-12 * terms));
    }
    return (float)gain;
}

bool pg_flips_explain(pg_level measured, pg_level received, float epsilon, uint64_t elements)
{
    float size = (float)PG_MAX(elements, 1),
          share_flipped = fmaxf(fmaxf(received.extreme, epsilon), 4 / size);

    return measured.bulk <= 3 * share_flipped + 8 * sqrtf(share_flipped / size);
}

pg_level pg_level_after_flips(pg_level measured, uint64_t elements)
{
    float per_element = 3 * fminf(measured.bulk * sqrtf((float)elements), sqrtf(measured.bulk));

    return (pg_level){measured.bulk, fmaxf(measured.extreme, fminf(per_element, 0.05F))};
}
