#include "compare/metrics.h"

#include <math.h>

float pg_dtype_epsilon(pg_dtype dtype)
{
    return dtype == PG_DTYPE_FLOAT8     ? 0x1p-3F
           : dtype == PG_DTYPE_BFLOAT16 ? 0x1p-7F
           : dtype == PG_DTYPE_FLOAT16  ? 0x1p-10F
                                        : 0x1p-23F;
}

bool pg_value_is_masked(const pg_value *value)
{
    double least = value->stats[PG_MINIMUM], most = value->stats[PG_MAXIMUM];

    /* bfloat16 rounds -10000 to -9984. */
    return least <= -9900 && most < INFINITY && (least == most || fabs(most) * 20 < -least);
}

static bool same_class(double a, double b)
{
    return isfinite(a) ? isfinite(b) : isnan(a) ? isnan(b) : a == b;
}

static bool both_have(const pg_value *a, const pg_value *b, pg_stat stat)
{
    return a->stat_types[stat] != PG_STAT_NULL && b->stat_types[stat] != PG_STAT_NULL &&
           isfinite(a->stats[stat]) && isfinite(b->stats[stat]);
}

/* The difference over the golden magnitude, or over the target's where the golden is all zeros. */
static float relative(double difference, double golden_scale, double target_scale)
{
    double scale = golden_scale > 0 ? golden_scale : target_scale;

    return difference > 0 && scale > 0 ? (float)fmin(difference / scale, 1e30) : 0;
}

static double magnitude(const pg_value *value, bool masked)
{
    double most = fabs(value->stats[PG_MAXIMUM]), least = masked ? 0 : fabs(value->stats[PG_MINIMUM]);

    return fmax(isfinite(most) ? most : 0, isfinite(least) ? least : 0);
}

pg_distance pg_measure(const pg_comparison *comparison, uint32_t target_slot, uint32_t golden_slot)
{
    const pg_graph *target = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    const pg_value *a = pg_slot_value(target, target_slot), *b = pg_slot_value(golden, golden_slot);
    const pg_form *form_a = &target->forms.at[a->form], *form_b = &golden->forms.at[b->form];
    pg_distance distance = {.stat = PG_NORM};

    if (a->stat_types[PG_MAXIMUM] == PG_STAT_NULL || b->stat_types[PG_MAXIMUM] == PG_STAT_NULL)
        return distance;
    distance.measured = true;
    if (a->stats[0] == b->stats[0] && a->stats[1] == b->stats[1] && a->stats[2] == b->stats[2] &&
        a->stats[3] == b->stats[3] && form_a->elements == form_b->elements)
        return distance;
    bool masked = pg_value_is_masked(a) && pg_value_is_masked(b);
    if (masked && a->stats[PG_MAXIMUM] == a->stats[PG_MINIMUM] &&
        b->stats[PG_MAXIMUM] == b->stats[PG_MINIMUM])
        return distance;
    for (pg_stat stat = PG_MAXIMUM; stat <= (masked ? PG_MAXIMUM : PG_MINIMUM); stat++)
        if (!same_class(a->stats[stat], b->stats[stat]))
            return (pg_distance){INFINITY, INFINITY, (uint8_t)stat, true, true};
    /* Mean and Norm overflow on healthy tensors, but nothing healthy makes them NaN. */
    for (pg_stat stat = PG_MEAN; stat <= PG_NORM && !masked; stat++)
        if (isnan(a->stats[stat]) != isnan(b->stats[stat]))
            return (pg_distance){INFINITY, INFINITY, (uint8_t)stat, true, true};
    distance.measured = !pg_value_has_nan(a);

    /* float16 has no digits below its smallest subnormal. */
    double grain = form_a->dtype == PG_DTYPE_FLOAT16 || form_b->dtype == PG_DTYPE_FLOAT16 ? 0x1p-24 : 0;
    double top_a = magnitude(a, masked), top_b = magnitude(b, masked);
    float errors[PG_STAT_COUNT] = {0};
    for (pg_stat stat = PG_MAXIMUM; stat <= (masked ? PG_MAXIMUM : PG_MINIMUM); stat++)
        if (both_have(a, b, stat))
            errors[stat] = relative(fabs(a->stats[stat] - b->stats[stat]) - grain, top_b, top_a);
    if (!masked && both_have(a, b, PG_NORM)) { /* as RMS, so that tensors of two sizes compare */
        top_a = a->stats[PG_NORM] / sqrt(fmax(1, (double)form_a->elements));
        top_b = b->stats[PG_NORM] / sqrt(fmax(1, (double)form_b->elements));
        errors[PG_NORM] = relative(fabs(top_a - top_b) - grain, top_b, top_a);
    }
    if (!masked && both_have(a, b, PG_MEAN))
        errors[PG_MEAN] = relative(fabs(a->stats[PG_MEAN] - b->stats[PG_MEAN]) - grain, top_b, top_a);
    distance.bulk = PG_MAX(errors[PG_NORM], errors[PG_MEAN]);
    distance.extreme = PG_MAX(errors[PG_MAXIMUM], errors[PG_MINIMUM]);
    if (distance.bulk >= distance.extreme / 3)
        distance.stat = errors[PG_NORM] >= errors[PG_MEAN] ? PG_NORM : PG_MEAN;
    else
        distance.stat = errors[PG_MAXIMUM] >= errors[PG_MINIMUM] ? PG_MAXIMUM : PG_MINIMUM;
    return distance;
}

float pg_dissimilarity(const pg_comparison *comparison, uint32_t target_slot, uint32_t golden_slot)
{
    if (pg_slot_form(comparison->graph[PG_TARGET], target_slot)->elements !=
        pg_slot_form(comparison->graph[PG_GOLDEN], golden_slot)->elements)
        return 1;
    float error = pg_distance_error(pg_measure(comparison, target_slot, golden_slot));
    return PG_MIN(error, 1);
}
