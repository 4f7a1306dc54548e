#include "compare/noise.h"

#include <math.h>

#include "builder/ops.h"

/* Set on recorded runs, and checked on others with bench/score.py. The scores barely move within a third of
 * each. */
const float pg_warning_excess = 2.5F, pg_error_excess = 4;
static const float accumulation_ulps = 32;                         /* of float32 */
static const float bulk_floor_ulps = 0.4F, extreme_floor_ulps = 2; /* of the narrowest type */
static const float grain_ulps = 0.7F; /* what each element is off by in that type */
static const float bulk_memory = 0.8F,
                   extreme_memory = 0.88F; /* the share of an error that outlives one op */
static const float extreme_growth = 1.5F, averaging_margin = 1.2F;
static const float backward_extreme_growth = 3; /* gradients have long tails, as where a tanh saturates */
static const float spread_floor_ulps = 0.5F, peak_floor_ulps = 1.5F, spread_growth = 1.2F;
static const float typical_share = 0.4F; /* of the largest magnitude, in the elements that count */
static const float hidden_gain = 3;
static const float normalising_gain = 1.2F; /* in the backward of a norm or a softmax */
static const float room_after_warning = 1.25F, room_after_error = 4;

pg_level pg_noise_floor(float epsilon, uint64_t elements)
{
    /* Kernels accumulate in float32, over many terms and with approximate functions; so do the statistics. */
    float accumulation =
        pg_dtype_epsilon(PG_DTYPE_FLOAT32) * (accumulation_ulps + sqrtf((float)elements) / 30);

    return (pg_level){PG_MAX(epsilon * bulk_floor_ulps, accumulation),
                      PG_MAX(epsilon * extreme_floor_ulps, 3 * accumulation),
                      PG_MAX(epsilon * spread_floor_ulps, accumulation),
                      PG_MAX(epsilon * peak_floor_ulps, 3 * accumulation)};
}

static bool is_backward(const pg_subject *subject)
{
    return subject->graph->nodes.at[subject->node].direction == PG_BACKWARD;
}

static bool is_softmax(const pg_subject *subject)
{
    return subject->traits & PG_OP_STEEP && subject->traits & PG_OP_CANCELS_BACK;
}

static double largest_magnitude(const pg_value *value)
{
    return PG_MAX(fabs(value->stats[PG_MAXIMUM]), fabs(value->stats[PG_MINIMUM]));
}

/* A loss is one number, but an average over the rows of its first input. 1 if that cannot be told. */
static double share_left_in_loss(const pg_subject *subject)
{
    const pg_graph *graph = subject->graph;
    double rows = INFINITY, logit = 0;

    PG_EACH_SLOT (slot, graph, subject->node) {
        if (graph->slots.at[slot].role != PG_ARGUMENT || !pg_slot_is_tensor(graph, slot))
            continue;
        logit = isinf(rows) ? largest_magnitude(pg_slot_value(graph, slot)) : logit;
        rows = PG_MIN(rows, (double)pg_slot_form(graph, slot)->elements);
    }
    double share = fmax(logit / largest_magnitude(pg_slot_value(graph, subject->slot)), 0.5) / sqrt(rows);
    return share > 0 && isfinite(share) ? 0.8 * share : 1;
}

static bool has_parameters(const pg_graph *graph, uint32_t node)
{
    PG_EACH_SLOT (slot, graph, node)
        if (graph->slots.at[slot].role == PG_PARAMETER)
            return true;
    return false;
}

/* Of the node's tensor argument with this number, less any mask; 1 if there is none. */
static float argument_magnitude(const pg_subject *subject, uint32_t number)
{
    PG_EACH_SLOT (slot, subject->graph, subject->node) {
        const pg_value *value = pg_slot_value(subject->graph, slot);

        if (subject->graph->slots.at[slot].role > PG_KEYWORD || !pg_slot_is_tensor(subject->graph, slot) ||
            number--)
            continue;
        double magnitude =
            pg_value_is_masked(value) ? fabs(value->stats[PG_MAXIMUM]) : largest_magnitude(value);
        return magnitude < 1e30 ? (float)magnitude : 1;
    }
    return 1;
}

/* A trained model's logits and angles are large, so a softmax or a cosine magnifies the error of single
 * elements many times. That can be worked out for a recorded call, and only allowed for where it may lie
 * hidden. */
static pg_level magnify(const pg_subject *subject, pg_level received)
{
    const pg_graph *graph = subject->graph;
    const pg_slot *slot = &graph->slots.at[subject->slot];
    bool is_result = pg_slot_is_result(graph, subject->slot);
    bool only_modules = pg_view_is(pg_graph_string(graph, graph->header.level), "L0");
    uint32_t twin = graph->nodes.at[subject->node].twin;
    pg_subject forward = {graph, .node = is_backward(subject) && twin != PG_NONE ? twin : subject->node};
    float gain = 1, hidden = PG_MAX(received.extreme, subject->epsilon);

    if (is_result && subject->traits & PG_OP_STEEP &&
        graph->nodes.at[subject->node].direction == PG_FORWARD) {
        gain = typical_share * argument_magnitude(subject, 0);
        hidden = 0;
    } else if (is_result &&
               subject->traits & PG_OP_WORKSPACE) { /* attention, whose logits are a query times a key */
        gain = typical_share * typical_share * typical_share * argument_magnitude(&forward, 0) *
               argument_magnitude(&forward, 1);
        gain = PG_MIN(gain, 2 * hidden_gain);
    } else if (only_modules && slot->role != PG_PARAMETER && slot->producer == PG_NONE &&
               !(is_result && has_parameters(graph, forward.node))) {
        gain = hidden_gain;
    }
    return gain > 1
               ? pg_level_max(received,
                              (pg_level){.spread = gain * (received.spread > 0 ? received.spread : hidden),
                                         .peak = gain * PG_MAX(received.peak, hidden)})
               : received;
}

/* The backward of x ** n multiplies by a slope that is far steeper at the largest x than elsewhere, so a
 * small error of the gradient there can make up the result's extreme. */
static float growth_in_backward(const pg_subject *subject)
{
    const pg_graph *graph = subject->graph;
    uint32_t twin = graph->nodes.at[subject->node].twin;

    if (!(subject->traits & PG_OP_POWER) || twin == PG_NONE || graph->nodes.at[twin].slots.count < 3)
        return backward_extreme_growth;
    const pg_value *exponent = pg_slot_value(graph, graph->nodes.at[twin].slots.first + 1);
    double n = graph->forms.at[exponent->form].kind == PG_SCALAR ? exponent->stats[PG_MAXIMUM] : 0;
    double slope = n > 2 ? n * pow(argument_magnitude(&(pg_subject){graph, .node = twin}, 0), n - 1) : 0;
    double growth = typical_share * slope * argument_magnitude(subject, 0) /
                    largest_magnitude(pg_slot_value(graph, subject->slot));

    return (float)fmin(fmax(growth, backward_extreme_growth), 8 * backward_extreme_growth);
}

pg_level pg_expected_level(const pg_subject *subject, pg_level received)
{
    if (subject->graph->slots.at[subject->slot].data_name && subject->epsilon > 0)
        received = magnify(subject, received);
    const pg_value *value = pg_slot_value(subject->graph, subject->slot);
    uint64_t elements = pg_slot_form(subject->graph, subject->slot)->elements;
    float per_element = PG_MAX(PG_MAX(received.bulk, received.extreme), received.spread);
    /* What averaging leaves of it: little in a large, even tensor; much where a few elements make up the
     * Norm. */
    double share = averaging_margin * largest_magnitude(value) / value->stats[PG_NORM];
    pg_level floor = pg_noise_floor(subject->epsilon, elements);

    if (subject->traits & PG_OP_LOSS && elements == 1) {
        per_element *= (float)share_left_in_loss(subject);
        return pg_level_max(
            (pg_level){PG_MAX(per_element, 0.3F * received.bulk), INFINITY, INFINITY, INFINITY}, floor);
    }
    share = PG_MAX(share < 1 ? share : 1, 2 / sqrt((double)PG_MAX(elements, 1)));
    float peak = PG_MAX(per_element, received.peak), averaged = peak * (float)PG_MIN(share, 1);
    float bulk = PG_MAX(received.bulk, averaged),
          spread = received.spread > 0 ? received.spread : per_element;
    return pg_level_max(
        (pg_level){bulk, peak * (is_backward(subject) ? growth_in_backward(subject) : extreme_growth),
                   PG_MAX(spread, bulk) * spread_growth, peak * extreme_growth},
        floor);
}

float pg_room_after(pg_state cause)
{
    return cause == PG_ERROR ? room_after_error : cause == PG_WARNING ? room_after_warning : 1;
}

float pg_excess(pg_level measured, pg_level expected)
{
    float stated = fmaxf(measured.bulk / expected.bulk, measured.extreme / expected.extreme);

    return measured.peak > 0
               ? fmaxf(stated, fmaxf(measured.spread / expected.spread, measured.peak / expected.peak))
               : stated;
}

pg_level pg_carried_level(pg_level measured, pg_level received, float epsilon)
{
    pg_level kept = {PG_MIN(received.bulk, 1) * bulk_memory, PG_MIN(received.extreme, 1) * extreme_memory,
                     PG_MIN(received.spread, 1) * bulk_memory, PG_MIN(received.peak, 1) * bulk_memory};

    /* A half-precision tensor keeps its coarse grain through a cast to float32. */
    if (epsilon > pg_dtype_epsilon(PG_DTYPE_FLOAT32))
        kept.extreme = PG_MAX(kept.extreme, epsilon * grain_ulps);
    return pg_level_max(measured, kept);
}

static double larger_norm(const pg_subject *subject, const pg_value *golden)
{
    return fmax(pg_slot_value(subject->graph, subject->slot)->stats[PG_NORM], golden->stats[PG_NORM]);
}

/* A softmax's backward is p * (g - sum(p * g)), which cancels where p is sharp or g is even. */
static double softmax_gain(const pg_subject *subject, const pg_value *golden)
{
    const pg_graph *graph = subject->graph;
    const pg_node *node = &graph->nodes.at[subject->node];

    if (!is_backward(subject) || !is_softmax(subject) || node->twin == PG_NONE ||
        !pg_slot_is_result(graph, subject->slot))
        return 1;
    uint32_t p = pg_first_tensor(graph, node->twin, true), g = pg_first_tensor(graph, subject->node, false);
    if (p == PG_NONE || g == PG_NONE)
        return 1;
    double terms = pg_slot_value(graph, p)->stats[PG_NORM] * pg_slot_value(graph, g)->stats[PG_NORM] /
                   sqrt((double)pg_slot_form(graph, g)->elements);
    return isfinite(terms) && terms > 0 ? fmax(1, terms / fmax(larger_norm(subject, golden), 1e-12 * terms))
                                        : 1;
}

pg_level pg_latent_level(const pg_subject *subject, const pg_value *golden, pg_level received)
{
    const pg_form *form = pg_slot_form(subject->graph, subject->slot);
    pg_level latent = {0};

    if (is_softmax(subject)) { /* its Max is 1 and its Mean fixed, however wrong the elements */
        double gain = is_backward(subject) ? softmax_gain(subject, golden)
                                           : typical_share * argument_magnitude(subject, 0);

        if (gain > extreme_growth)
            latent.extreme = (float)fmin(gain * PG_MAX(received.extreme, subject->epsilon * grain_ulps), 1);
        latent.bulk = is_backward(subject) ? typical_share * latent.extreme : 0;
    }
    if (form->dtype == PG_DTYPE_FLOAT16) { /* without loss scaling, gradients are subnormal */
        double rms = larger_norm(subject, golden) / sqrt((double)form->elements);
        float grain = rms > 0 ? (float)fmin(0x1p-24 / rms, 1) : 0;

        latent = pg_level_max(latent, (pg_level){grain * PG_MIN(grain, 0.5F), grain / 2});
    }
    return latent;
}

float pg_cancellation_gain(const pg_subject *subject, const pg_value *golden)
{
    const pg_graph *graph = subject->graph;
    bool backward = is_backward(subject), is_result = pg_slot_is_result(graph, subject->slot);
    double norm = larger_norm(subject, golden);
    double size = (double)pg_slot_form(graph, subject->slot)->elements;
    double gain = backward && is_result && subject->traits & PG_OP_CANCELS_BACK
                      ? fmax(normalising_gain, softmax_gain(subject, golden))
                      : 1;

    if (!(is_result ? backward || subject->traits & PG_OP_CANCELS : subject->traits & PG_OP_KEEPS_AVERAGES))
        return (float)gain; /* or an optimizer's _foreach call would take quadratic time */
    PG_EACH_SLOT (slot, graph, subject->node) {
        if (graph->slots.at[slot].role > PG_KEYWORD || !pg_slot_is_tensor(graph, slot))
            continue;
        double terms = pg_slot_value(graph, slot)->stats[PG_NORM],
               share = size / (double)pg_slot_form(graph, slot)->elements;
        /* In backward, a much smaller result is a sum over the batch, as a bias's gradient is. */
        bool sums = !is_result ? share < 1 : !backward || share <= 0.25;
        if (sums && isfinite(terms) && terms > 0)
            gain = fmax(gain, terms * (subject->traits & PG_OP_AVERAGES || !is_result ? share : 1) /
                                  fmax(norm, 1e-12 * terms));
    }
    return (float)gain;
}

bool pg_flips_explain(pg_level measured, pg_level received, float epsilon, uint64_t elements)
{
    float size = (float)PG_MAX(elements, 1),
          share_flipped = fmaxf(fmaxf(PG_MAX(received.extreme, received.spread), epsilon), 4 / size);

    return measured.bulk <= 3 * share_flipped + 8 * sqrtf(share_flipped / size) &&
           measured.spread <= 4 * sqrtf(share_flipped);
}

pg_level pg_level_after_flips(pg_level measured, float epsilon, uint64_t elements)
{
    float size = (float)PG_MAX(elements, 1),
          per_element = 3 * fminf(measured.bulk * sqrtf(size), sqrtf(measured.bulk));

    per_element = fminf(per_element, 0.05F);
    if (size * epsilon > 1) /* some element has flipped, whether or not it shows */
        per_element = fmaxf(per_element, 2 / sqrtf(size));
    return pg_level_max(measured, (pg_level){.extreme = per_element});
}

pg_level pg_level_after_rerouting(pg_level measured, uint64_t elements, uint64_t golden_elements)
{
    float share =
        fabsf((float)elements - (float)golden_elements) / (float)PG_MAX(PG_MAX(elements, golden_elements), 1);

    return pg_level_max(measured, (pg_level){.extreme = 0.4F * sqrtf(share)});
}
