#include "report/canvas.h"

#include <math.h>

#include "compare/metrics.h"
#include "compare/tally.h"

static void list_if_worse(pg_canvas *canvas, pg_off_element element)
{
    pg_off_element *at = &canvas->worst[PG_WORST_LISTED - 1];

    if (element.error <= at->error)
        return;
    for (; at > canvas->worst && at[-1].error < element.error; at--)
        *at = at[-1];
    *at = element;
}

static void count_values(uint64_t *bins, const pg_framing *framing, const double *numbers, size_t count)
{
    double low = framing->low, scale = PG_VALUE_BINS / (framing->high - low);
    double least = framing->masked ? PG_MASK_LIMIT : -INFINITY;

    for (size_t i = 0; i < count; i++) {
        double bin = (numbers[i] - low) * scale;

        if (numbers[i] > least && numbers[i] < INFINITY)
            bins[bin > 0 ? (int)PG_MIN(bin, PG_VALUE_BINS - 1) : 0]++;
    }
}

/* Where a run along the tile's innermost axis begins on a heat map's axis, and whether it moves along it. */
struct track {
    uint64_t index, pace;
};

static struct track track_of(const pg_heat_axis *axis, const pg_tiles *tiles, uint64_t place)
{
    return (struct track){place / axis->place_stride % axis->size,
                          axis->size > 1 && tiles->axes[0].place_stride == axis->place_stride};
}

static void count_errors(pg_canvas *restrict canvas, const pg_framing *restrict framing,
                         const pg_tiles *tiles, double numbers[PG_SIDE_COUNT][PG_BLOCK], size_t first,
                         size_t count)
{
    unsigned paired = tiles->file[PG_TARGET].element.parts == 2;
    size_t run = (tiles->rank ? tiles->axes[0].extent : 1) << paired;

    for (size_t start = 0, end; start < count; start = end) {
        uint64_t place = pg_tiles_place(tiles, first + start);
        struct track row = track_of(&framing->rows, tiles, place),
                     column = track_of(&framing->columns, tiles, place);

        end = PG_MIN(count, start + run - (first + start) % run);
        for (size_t i = start; i < end; i++) {
            double a = numbers[PG_TARGET][i], b = numbers[PG_GOLDEN][i], error = pg_element_error(a, b);
            uint64_t bits, along = (i - start) >> paired;
            double *cell =
                &canvas
                     ->heat[((row.index + along * row.pace) >> framing->rows.shift) * framing->columns.cells +
                            ((column.index + along * column.pace) >> framing->columns.shift)];

            memcpy(&bits, &error, sizeof bits);
            canvas->errors[bits >> 52]++;
            if (error > *cell)
                *cell = error;
            if (error > canvas->worst[PG_WORST_LISTED - 1].error)
                list_if_worse(canvas, (pg_off_element){error, {a, b}, pg_tiles_place(tiles, first + i)});
        }
    }
}

void pg_canvas_add_tile(pg_canvas *canvas, const pg_framing *framing, const pg_tiles *tiles)
{
    double numbers[PG_SIDE_COUNT][PG_BLOCK];

    for (size_t first = 0; first < tiles->numbers; first += PG_BLOCK) {
        size_t count = pg_tiles_widen(tiles, numbers, first);

        for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
            count_values(canvas->values[side], framing, numbers[side], count);
        if (framing->masked)
            tiles->simd->drop_masked(numbers[PG_TARGET], numbers[PG_GOLDEN], count, PG_MASK_LIMIT);
        count_errors(canvas, framing, tiles, numbers, first, count);
    }
}

void pg_canvas_merge(pg_canvas *canvas, const pg_canvas *later)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        for (size_t bin = 0; bin < PG_VALUE_BINS; bin++)
            canvas->values[side][bin] += later->values[side][bin];
    for (size_t bin = 0; bin < PG_EXPONENTS; bin++)
        canvas->errors[bin] += later->errors[bin];
    for (size_t cell = 0; cell < PG_COUNT(canvas->heat); cell++)
        canvas->heat[cell] = PG_MAX(canvas->heat[cell], later->heat[cell]);
    for (size_t i = 0; i < PG_WORST_LISTED; i++)
        list_if_worse(canvas, later->worst[i]);
}
