#include "compare/tally.h"

#include <float.h>
#include <math.h>

#include "compare/metrics.h"

static void add_sums(pg_sums *total, const pg_sums *part)
{
    total->aa += part->aa;
    total->bb += part->bb;
    total->ab += part->ab;
    total->dd += part->dd;
    total->largest_error = PG_MAX(total->largest_error, part->largest_error);
    total->largest_golden = PG_MAX(total->largest_golden, part->largest_golden);
    total->largest_relative = PG_MAX(total->largest_relative, part->largest_relative);
    total->within_thousandth += part->within_thousandth;
    total->within_five_thousandths += part->within_five_thousandths;
}

/* msprobe's: that of the wider type, and at least of float32; integers count as float64. */
static double epsilon_of(const pg_tiles *tiles)
{
    pg_number_type a = tiles->file[PG_TARGET].element.type, b = tiles->file[PG_GOLDEN].element.type;

    return PG_MIN(a, b) == PG_F64 || PG_MAX(a, b) >= PG_I64 ? DBL_EPSILON : FLT_EPSILON;
}

struct block {
    _Alignas(64) double numbers[PG_SIDE_COUNT][PG_BLOCK];
    size_t count;
};

static void widen(struct block *block, const pg_tiles *tiles, size_t first, bool masked)
{
    block->count = pg_tiles_widen(tiles, block->numbers, first);
    if (masked)
        tiles->simd->drop_masked(block->numbers[PG_TARGET], block->numbers[PG_GOLDEN], block->count,
                                 PG_MASK_LIMIT);
}

/* Returns the count of mismatched NaN and Inf. Most blocks have none at all, and are summed only once. */
static uint64_t sum_block(pg_sums *sums, struct block *block, const pg_tiles *tiles, bool likely_finite)
{
    double *a = block->numbers[PG_TARGET], *b = block->numbers[PG_GOLDEN];

    if (likely_finite) {
        *sums = tiles->simd->sum(a, b, block->count, epsilon_of(tiles));
        if (isfinite(sums->aa + sums->bb))
            return 0;
    }
    uint64_t mismatches = tiles->simd->drop_non_finite(a, b, block->count);
    *sums = tiles->simd->sum(a, b, block->count, epsilon_of(tiles));
    return mismatches;
}

static void locate_worst(pg_tally *tally, struct block *block, const pg_tiles *tiles, size_t first,
                         bool masked)
{
    const double *a = block->numbers[PG_TARGET], *b = block->numbers[PG_GOLDEN];
    size_t i = 0;

    widen(block, tiles, first, masked);
    while (i + 1 < block->count && pg_element_error(a[i], b[i]) < tally->worst_error)
        i++;
    tally->worst[PG_TARGET] = a[i];
    tally->worst[PG_GOLDEN] = b[i];
    tally->worst_place = pg_tiles_place(tiles, first + i);
}

void pg_tally_tile(pg_tally *tally, const pg_tiles *tiles, bool masked)
{
    struct block block;
    size_t worst_block = SIZE_MAX;

    for (size_t first = 0; first < tiles->numbers; first += PG_BLOCK) {
        pg_sums sums;

        widen(&block, tiles, first, false);
        uint64_t mismatches = sum_block(&sums, &block, tiles, !masked);
        add_sums(&tally->all, &sums);
        if (masked) {
            widen(&block, tiles, first, true);
            mismatches = sum_block(&sums, &block, tiles, true);
        }
        add_sums(&tally->unmasked, &sums);
        tally->non_finite_mismatches += mismatches;
        double error = mismatches ? INFINITY : sums.largest_error;
        if (error > tally->worst_error) {
            tally->worst_error = error;
            worst_block = first;
        }
    }
    tally->numbers += tiles->numbers;
    if (worst_block != SIZE_MAX)
        locate_worst(tally, &block, tiles, worst_block, masked);
}

void pg_tally_merge(pg_tally *tally, const pg_tally *later)
{
    add_sums(&tally->all, &later->all);
    add_sums(&tally->unmasked, &later->unmasked);
    tally->numbers += later->numbers;
    tally->non_finite_mismatches += later->non_finite_mismatches;
    if (later->worst_error > tally->worst_error) {
        tally->worst_error = later->worst_error;
        tally->worst_place = later->worst_place;
        memcpy(tally->worst, later->worst, sizeof tally->worst);
    }
}

static double cosine_of(const pg_sums *sums)
{
    double cosine = sums->ab / (sqrt(sums->aa) * sqrt(sums->bb));

    return sums->largest_error == 0 ? 1 : isnan(cosine) ? NAN : fmax(-1, fmin(cosine, 1));
}

void pg_tally_conclude(pg_tensor_pair *out, const pg_tally *tally)
{
    const pg_sums *all = &tally->all, *unmasked = &tally->unmasked;
    double count = (double)PG_MAX(tally->numbers, 1);
    bool golden_is_zero = unmasked->largest_golden == 0;

    out->numbers = tally->numbers;
    out->non_finite_mismatches = tally->non_finite_mismatches;
    out->cosine = cosine_of(all);
    out->distance = sqrt(all->dd);
    out->largest_error = all->largest_error;
    out->largest_relative = all->largest_relative;
    out->within_thousandth = tally->numbers ? (double)all->within_thousandth / count : 1;
    out->within_five_thousandths = tally->numbers ? (double)all->within_five_thousandths / count : 1;
    out->rms_error = sqrt(unmasked->dd / count);
    out->rms = sqrt((golden_is_zero ? unmasked->aa : unmasked->bb) / count);
    out->magnitude = golden_is_zero ? unmasked->largest_error : unmasked->largest_golden;
    out->worst_place = tally->worst_place;
    memcpy(out->worst, tally->worst, sizeof out->worst);
}
