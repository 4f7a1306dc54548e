#include "compare/metrics.h"
#include "compare/kernel_rules.h"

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

    return least <= PG_MASK_LIMIT && most < INFINITY && (least == most || fabs(most) * 20 < -least);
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

static double magnitude(const pg_value *value, bool masked)
{
    double most = fabs(value->stats[PG_MAXIMUM]), least = masked ? 0 : fabs(value->stats[PG_MINIMUM]);

    return PG_MAX(isfinite(most) ? most : 0, isfinite(least) ? least : 0);
}

/* The gap between neighbouring numbers of a type, at this magnitude. */
static double step_at(double number, double epsilon)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    bits &= 0x7ffULL << 52;
    memcpy(&number, &bits, sizeof bits);
    return number * epsilon;
}

/* float16 has no digits below its smallest subnormal. */
static double grain_of(const pg_form *a, const pg_form *b)
{
    return a->dtype == PG_DTYPE_FLOAT16 || b->dtype == PG_DTYPE_FLOAT16 ? 0x1p-24 : 0;
}

struct gauge {
    const pg_value *value[PG_SIDE_COUNT];
    double root_of_size[PG_SIDE_COUNT];
    double epsilon; /* of the rounding to leave out */
    double grain;
    bool is_rounded;
};

static bool is_rounded(const pg_comparison *comparison)
{
    return comparison->graph[PG_TARGET]->header.is_rounded && comparison->graph[PG_GOLDEN]->header.is_rounded;
}

/* A .vis of msprobe's keeps six decimals or, below 1e-4, seven digits. */
static double last_decimal(double size)
{
    return 1.000001e-6 * (size < 1e-4 ? size : 1);
}

/* Norms are taken as RMS, so that tensors of two sizes compare. */
static double stat_on(const struct gauge *gauge, pg_side side, pg_stat stat)
{
    return gauge->value[side]->stats[stat] / (stat == PG_NORM ? gauge->root_of_size[side] : 1);
}

/* The difference over the golden scale, or over the target's where the golden is all zeros. */
static float relative(const struct gauge *gauge, pg_stat stat, const double scales[PG_SIDE_COUNT])
{
    const pg_value *a = gauge->value[PG_TARGET], *b = gauge->value[PG_GOLDEN];
    double scale = scales[PG_GOLDEN] > 0 ? scales[PG_GOLDEN] : scales[PG_TARGET];

    if (!both_have(a, b, stat) || !(scale > 0))
        return 0;
    double size = PG_MAX(fabs(a->stats[stat]), fabs(b->stats[stat]));
    double step = step_at(size, gauge->epsilon) + (gauge->is_rounded ? last_decimal(size) : 0);
    double difference = fabs(stat_on(gauge, PG_TARGET, stat) - stat_on(gauge, PG_GOLDEN, stat)) -
                        gauge->grain - step / (stat == PG_NORM ? gauge->root_of_size[PG_GOLDEN] : 1);
    return difference > 0 ? (float)PG_MIN(difference / scale, 1e30) : 0;
}

static void measure_finite(pg_distance *distance, const struct gauge *gauge, bool masked)
{
    double scales[] = {magnitude(gauge->value[PG_TARGET], masked),
                       magnitude(gauge->value[PG_GOLDEN], masked)};
    float errors[PG_STAT_COUNT] = {relative(gauge, PG_MAXIMUM, scales)};

    if (!masked) {
        errors[PG_MINIMUM] = relative(gauge, PG_MINIMUM, scales);
        for (pg_side side = 0; side < PG_SIDE_COUNT && both_have(gauge->value[0], gauge->value[1], PG_NORM);
             side++)
            scales[side] = stat_on(gauge, side, PG_NORM);
        errors[PG_MEAN] = relative(gauge, PG_MEAN, scales);
        errors[PG_NORM] = relative(gauge, PG_NORM, scales);
    }
    pg_stat bulk = errors[PG_NORM] >= errors[PG_MEAN] ? PG_NORM : PG_MEAN;
    pg_stat extreme = errors[PG_MAXIMUM] >= errors[PG_MINIMUM] ? PG_MAXIMUM : PG_MINIMUM;
    distance->level = (pg_level){errors[bulk], errors[extreme]};
    distance->stat = (uint8_t)(errors[bulk] == pg_level_error(distance->level) ? bulk : extreme);
}

/* The statistic that shows a NaN or Inf on one side only, or PG_STAT_COUNT. */
static pg_stat find_new_non_finite(const pg_value *a, const pg_value *b, bool masked)
{
    if (!same_class(a->stats[PG_MAXIMUM], b->stats[PG_MAXIMUM]))
        return PG_MAXIMUM;
    if (masked)
        return PG_STAT_COUNT;
    if (!same_class(a->stats[PG_MINIMUM], b->stats[PG_MINIMUM]))
        return PG_MINIMUM;
    /* Mean and Norm overflow on healthy tensors, but nothing healthy makes the Norm a NaN. */
    return isnan(a->stats[PG_NORM]) != isnan(b->stats[PG_NORM]) ? PG_NORM : PG_STAT_COUNT;
}

/* A tiled format pads a tensor with zeros. That keeps its Norm, and its extremes as far as they reach past 0.
 */
static const pg_value *as_if_padded(pg_value *copy, const pg_value *value)
{
    *copy = *value;
    copy->stat_types[PG_MEAN] = PG_STAT_NULL;
    copy->stats[PG_MAXIMUM] = value->stats[PG_MAXIMUM] < 0 ? 0 : value->stats[PG_MAXIMUM];
    copy->stats[PG_MINIMUM] = value->stats[PG_MINIMUM] > 0 ? 0 : value->stats[PG_MINIMUM];
    return copy;
}

pg_distance pg_measure(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT],
                       pg_reading reading)
{
    const pg_graph *target = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    const pg_value *a = pg_slot_value(target, slots[PG_TARGET]), *b = pg_slot_value(golden, slots[PG_GOLDEN]);
    const pg_form *form_a = &target->forms.at[a->form], *form_b = &golden->forms.at[b->form];
    pg_distance distance = {.stat = PG_NORM,
                            .measured = (a->stat_types[PG_MAXIMUM] && b->stat_types[PG_MAXIMUM]) ||
                                        (a->stat_types[PG_NORM] && b->stat_types[PG_NORM])};
    pg_value padded[PG_SIDE_COUNT];

    if (!distance.measured ||
        (a->stats[0] == b->stats[0] && a->stats[1] == b->stats[1] && a->stats[2] == b->stats[2] &&
         a->stats[3] == b->stats[3] && form_a->elements == form_b->elements))
        return distance;
    if (form_a->elements != form_b->elements && pg_formats_differ(comparison, slots)) {
        a = as_if_padded(&padded[PG_TARGET], a);
        b = as_if_padded(&padded[PG_GOLDEN], b);
        form_a = form_b = form_a->elements < form_b->elements ? form_a : form_b;
    }
    bool masked = pg_value_is_masked(a) && pg_value_is_masked(b);
    if (masked && a->stats[PG_MAXIMUM] == a->stats[PG_MINIMUM] &&
        b->stats[PG_MAXIMUM] == b->stats[PG_MINIMUM])
        return distance;
    pg_stat non_finite = find_new_non_finite(a, b, masked);
    if (non_finite != PG_STAT_COUNT)
        return (pg_distance){{INFINITY, INFINITY}, (uint8_t)non_finite, true, true};
    struct gauge gauge = {
        {a, b},
        {sqrt((double)PG_MAX(form_a->elements, 1)), sqrt((double)PG_MAX(form_b->elements, 1))},
        reading == PG_BEYOND_ROUNDING
            ? PG_MAX(pg_dtype_epsilon(form_a->dtype), pg_dtype_epsilon(form_b->dtype))
            : 0,
        grain_of(form_a, form_b),
        is_rounded(comparison),
    };
    distance.measured = !pg_value_has_nan(a);
    measure_finite(&distance, &gauge, masked);
    /* Token 151,645 is no rounding of token 151,643. Larger integers may have been printed as floats. */
    if (reading == PG_BEYOND_ROUNDING && distance.level.extreme > 0 && form_a->dtype == PG_DTYPE_INTEGER &&
        form_b->dtype == PG_DTYPE_INTEGER && !gauge.is_rounded && magnitude(a, false) < 1e6)
        distance.level.extreme = PG_MAX(distance.level.extreme, 1e-3F);
    return distance;
}

pg_distance pg_measure_once(pg_memo *memo, const pg_comparison *comparison,
                            const uint32_t slots[PG_SIDE_COUNT], pg_reading reading)
{
    uint32_t value = comparison->graph[PG_TARGET]->slots.at[slots[PG_TARGET]].value;
    uint64_t key = pg_pack(value, comparison->graph[PG_GOLDEN]->slots.at[slots[PG_GOLDEN]].value) + 1;
    struct pg_memo_entry *entry = &memo->recent[value % PG_COUNT(memo->recent)];

    if (entry->values_plus_one != key)
        *entry = (struct pg_memo_entry){key, pg_measure(comparison, slots, reading)};
    return entry->distance;
}

static float share_of(double error, double scale)
{
    double share = error / scale;

    /* The squares of a float64 may overflow or vanish; the peak needs none. */
    return share > 0 && scale > 0 ? (float)PG_MIN(share, 1e30) : 0;
}

pg_level pg_measure_elements(const pg_comparison *comparison, const pg_tensor_pair *pair, pg_reading reading)
{
    const pg_form *a = pg_slot_form(comparison->graph[PG_TARGET], pair->slot[PG_TARGET]),
                  *b = pg_slot_form(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN]);
    double worst = fabs(pair->worst[PG_TARGET] - pair->worst[PG_GOLDEN]),
           grain = reading == PG_BEYOND_ROUNDING ? grain_of(a, b) : 0;

    if (pair->non_finite_mismatches)
        return (pg_level){INFINITY, INFINITY, INFINITY, INFINITY};
    pg_level level = {.spread = share_of(pair->rms_error - grain, pair->rms),
                      .peak = share_of(worst - grain, pair->magnitude)};
    /* The next index or token is no nearer than any other. */
    if (worst > 0 && a->dtype == b->dtype && a->dtype == PG_DTYPE_INTEGER && reading == PG_BEYOND_ROUNDING)
        level.peak = PG_MAX(level.peak, 1);
    return level;
}

pg_level pg_measure_pair(pg_memo *memo, const pg_comparison *comparison, const pg_slot_pair *pair)
{
    const pg_tensor_pair *tensors = pg_compared_tensors(comparison, pair);
    pg_level stated = pg_measure_once(memo, comparison, pair->slot, PG_BEYOND_ROUNDING).level;

    if (!tensors)
        return stated;
    /* Statistics still tell a bias from noise of the same size, but cannot differ by more than the elements.
     */
    pg_level level = pg_measure_elements(comparison, tensors, PG_BEYOND_ROUNDING);
    level.bulk = PG_MAX(level.bulk, PG_MIN(stated.bulk, level.spread));
    level.extreme = PG_MAX(level.extreme, PG_MIN(stated.extreme, level.peak));
    return level;
}

pg_level pg_hidden_by_decimals(const pg_comparison *comparison, uint32_t slot)
{
    if (!is_rounded(comparison))
        return (pg_level){0};
    const pg_value *value = pg_slot_value(comparison->graph[PG_TARGET], slot);
    double root_of_size = sqrt((double)pg_slot_form(comparison->graph[PG_TARGET], slot)->elements),
           norm = value->stats[PG_NORM], most = magnitude(value, false);
    double by_mean = last_decimal(fabs(value->stats[PG_MEAN])) * root_of_size;

    return (pg_level){share_of(fmax(by_mean, last_decimal(norm)), norm), share_of(last_decimal(most), most)};
}

float pg_dissimilarity(const pg_comparison *comparison, uint32_t target_slot, uint32_t golden_slot)
{
    if (pg_slot_form(comparison->graph[PG_TARGET], target_slot)->elements !=
        pg_slot_form(comparison->graph[PG_GOLDEN], golden_slot)->elements)
        return 1;
    float error =
        pg_level_error(pg_measure(comparison, (uint32_t[]){target_slot, golden_slot}, PG_AS_WRITTEN).level);
    return PG_MIN(error, 1);
}
