#include "report/pictures.h"

#include <math.h>

#include "base/json_write.h"
#include "base/parallel.h"
#include "compare/elementwise.h"
#include "compare/metrics.h"
#include "compare/tensor_words.h"
#include "report/canvas.h"

enum { MOST_SHARES = 16, SHARE_NUMBERS = 1 << 20, EXPONENT_BIAS = 1023 };

struct studio {
    const pg_comparison *comparison;
    const pg_tensor_pair *pair;
    pg_tensor_folder folders[PG_SIDE_COUNT];
    pg_tiles first; /* the pair as it was first opened: its shape holds for all shares */
    pg_framing framing;
    uint32_t shares;
    pg_canvas *canvases; /* by share */
};

bool pg_has_pictures(const pg_comparison *comparison, const pg_slot_pair *pair)
{
    const pg_tensor_pair *tensors = pg_compared_tensors(comparison, pair);

    return tensors && !tensors->is_imported && tensors->numbers;
}

static pg_status find_pair(const pg_tensor_pair **out, const pg_comparison *comparison, uint32_t node,
                           const char *label, pg_error *err)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);
    pg_text text = {0};

    *out = NULL;
    for (uint32_t i = 0; match && !*out && i < match->pairs.count; i++) {
        const pg_slot_pair *pair = &comparison->pairs.at[match->pairs.first + i];

        if (!pg_has_pictures(comparison, pair) || graph->slots.at[pair->slot[PG_TARGET]].node != node)
            continue;
        text.size = 0;
        pg_slot_label(&text, graph, pair->slot[PG_TARGET]);
        *out = pg_view_is(pg_text_view(&text), label) ? pg_compared_tensors(comparison, pair) : NULL;
    }
    free(text.at);
    return *out ? PG_OK
                : pg_fail(err, PG_NOT_FOUND,
                          "%s has no slot '%s' whose files were compared; name one such as output.0, of a "
                          "tensor dump",
                          pg_node_name(graph, node).at, label);
}

static pg_status fail_changed(const struct studio *studio, const pg_tiles *tiles, pg_error *err)
{
    pg_tensor_pair now = *studio->pair;
    pg_text why = {0};

    now.outcome = PG_TENSORS_UNREADABLE;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        now.faults[side] = (uint8_t)tiles->file[side].fault;
    if (now.faults[PG_TARGET] || now.faults[PG_GOLDEN])
        pg_add_why_not_compared(&why, studio->comparison, &now);
    else
        pg_text_add(&why, "the dumps have been moved or changed since they were compared");
    pg_error_set(err, PG_NOT_FOUND, "%s; pictures are drawn from the dumps, so compare them again",
                 pg_text_string(&why));
    free(why.at);
    return PG_NOT_FOUND;
}

static pg_heat_axis heat_axis(const pg_tensor *file, uint32_t wanted, uint32_t other)
{
    pg_heat_axis axis = {wanted, .size = 1, .place_stride = 1};

    for (uint32_t i = file->rank; axis.axis == PG_NONE && i-- > 0;)
        axis.axis = i != other && file->shape[i] > 1 ? i : PG_NONE;
    if (axis.axis != PG_NONE) {
        axis.size = file->shape[axis.axis];
        for (uint32_t i = axis.axis + 1; i < file->rank; i++)
            axis.place_stride *= file->shape[i];
    }
    while ((axis.size - 1) >> axis.shift >= PG_HEAT_CELLS)
        axis.shift++;
    axis.cells = (uint32_t)((axis.size - 1) >> axis.shift) + 1;
    return axis;
}

/* The dump's own Max and Min spare a pass over the files. */
static void frame_values(struct studio *studio)
{
    const pg_tensor_pair *pair = studio->pair;
    pg_framing *framing = &studio->framing;
    double reach = pair->magnitude;

    framing->masked = pg_pair_is_masked(studio->comparison, pair->slot);
    framing->low = INFINITY;
    framing->high = -INFINITY;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_value *value = pg_slot_value(studio->comparison->graph[side], pair->slot[side]);
        double low = value->stats[PG_MINIMUM], high = value->stats[PG_MAXIMUM];
        bool stated = value->stat_types[PG_MAXIMUM] && !framing->masked;

        framing->low = fmin(framing->low, stated && isfinite(low) ? low : -reach);
        framing->high = fmax(framing->high, stated && isfinite(high) ? high : reach);
    }
    if (!(framing->high > framing->low))
        framing->high = framing->low + fmax(fabs(framing->low), 1);
}

static pg_status draw_share(void *context, uint32_t share, pg_error *err)
{
    struct studio *studio = context;
    const pg_tensor *first = &studio->first.file[PG_TARGET];
    pg_tiles tiles = {0};
    bool sound = pg_open_tensor_pair(&tiles, studio->folders, studio->comparison, studio->pair->slot) ==
                     PG_TENSORS_COMPARED &&
                 tiles.file[PG_TARGET].rank == first->rank &&
                 memcmp(tiles.file[PG_TARGET].shape, first->shape, first->rank * sizeof *first->shape) == 0;

    for (uint64_t tile = pg_tiles_share(&tiles, share, studio->shares);
         sound && tile < pg_tiles_share(&tiles, share + 1, studio->shares); tile++) {
        sound = pg_tiles_load(&tiles, tile);
        if (sound)
            pg_canvas_add_tile(&studio->canvases[share], &studio->framing, &tiles);
    }
    pg_status status = sound ? PG_OK : fail_changed(studio, &tiles, err);
    pg_tiles_free(&tiles);
    return status;
}

static pg_status draw(struct studio *studio, pg_heat_axes axes, pg_error *err)
{
    const pg_tensor *file = &studio->first.file[PG_TARGET];

    if (pg_open_tensor_pair(&studio->first, studio->folders, studio->comparison, studio->pair->slot) !=
            PG_TENSORS_COMPARED ||
        file->elements * file->element.parts != studio->pair->numbers)
        return fail_changed(studio, &studio->first, err);
    if (!pg_is_id_or_none(axes.rows, file->rank) || !pg_is_id_or_none(axes.columns, file->rank) ||
        (axes.rows == axes.columns && axes.rows != PG_NONE))
        return pg_fail(err, PG_BAD_INPUT,
                       "rows and columns must be two of the tensor's %u axes, counted from 0", file->rank);
    studio->framing.columns = heat_axis(file, axes.columns, axes.rows);
    studio->framing.rows = heat_axis(file, axes.rows, studio->framing.columns.axis);
    frame_values(studio);
    studio->shares = (uint32_t)PG_MIN(studio->pair->numbers / SHARE_NUMBERS + 1, MOST_SHARES);
    studio->canvases = pg_alloc(studio->shares, sizeof(pg_canvas));
    pg_status status = pg_parallel(studio->shares, draw_share, studio, err);
    for (uint32_t share = 1; share < studio->shares; share++)
        pg_canvas_merge(studio->canvases, &studio->canvases[share]);
    return status;
}

static void write_counts(pg_text *out, const char *key, const uint64_t *counts, size_t size)
{
    pg_json_array(out, key);
    for (size_t i = 0; i < size; i++)
        pg_json_integer(out, NULL, (int64_t)counts[i]);
    pg_json_end_array(out);
}

static void write_histograms(pg_text *out, const pg_canvas *canvas, const pg_framing *framing)
{
    size_t first = 1, end = PG_EXPONENTS - 1;

    pg_json_object(out, "values");
    pg_json_double(out, "low", framing->low);
    pg_json_double(out, "high", framing->high);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        write_counts(out, pg_side_names[side], canvas->values[side], PG_VALUE_BINS);
    pg_json_end_object(out);
    while (first < end && !canvas->errors[first])
        first++;
    while (end > first && !canvas->errors[end - 1])
        end--;
    pg_json_object(out, "errors");
    pg_json_integer(out, "equal", (int64_t)canvas->errors[0]);
    pg_json_integer(out, "non_finite", (int64_t)canvas->errors[PG_EXPONENTS - 1]);
    pg_json_integer(out, "first_exponent", first < end ? (int64_t)first - EXPONENT_BIAS : 0);
    write_counts(out, "counts", canvas->errors + first, end - first);
    pg_json_end_object(out);
}

static void write_axis(pg_text *out, const char *key, const pg_heat_axis *axis)
{
    pg_json_object(out, key);
    if (axis->axis == PG_NONE)
        pg_json_null(out, "axis");
    else
        pg_json_integer(out, "axis", axis->axis);
    pg_json_integer(out, "cells", axis->cells);
    pg_json_integer(out, "step", (int64_t)1 << axis->shift);
    pg_json_end_object(out);
}

static void write_heat(pg_text *out, const pg_canvas *canvas, const pg_framing *framing)
{
    pg_json_object(out, "heat");
    write_axis(out, "rows", &framing->rows);
    write_axis(out, "columns", &framing->columns);
    pg_json_array(out, "errors");
    for (uint32_t cell = 0; cell < framing->rows.cells * framing->columns.cells; cell++)
        pg_json_double(out, NULL, canvas->heat[cell]);
    pg_json_end_array(out);
    pg_json_end_object(out);
}

static void write_worst(pg_text *out, const pg_canvas *canvas, const pg_tensor *file)
{
    pg_json_array(out, "worst");
    for (const pg_off_element *element = canvas->worst;
         element < canvas->worst + PG_WORST_LISTED && element->error > 0; element++) {
        uint64_t index[PG_MAX_AXES];

        pg_unravel(index, element->place, file->shape, file->rank);
        pg_json_object(out, NULL);
        write_counts(out, "index", index, file->rank);
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
            pg_json_double(out, pg_side_names[side], element->numbers[side]);
        pg_json_double(out, "error", element->error);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
}

pg_status pg_write_pictures(pg_text *out, const pg_comparison *comparison, uint32_t node, const char *label,
                            pg_heat_axes axes, pg_error *err)
{
    struct studio studio = {comparison};
    const pg_tensor *file = &studio.first.file[PG_TARGET];
    pg_status status = find_pair(&studio.pair, comparison, node, label, err);

    if (status != PG_OK)
        return status;
    if (!pg_reopen_dumps(studio.folders, comparison))
        return fail_changed(&studio, &studio.first, err);
    if ((status = draw(&studio, axes, err)) == PG_OK) {
        pg_json_object(out, NULL);
        write_counts(out, "shape", file->shape, file->rank);
        write_histograms(out, studio.canvases, &studio.framing);
        write_heat(out, studio.canvases, &studio.framing);
        write_worst(out, studio.canvases, file);
        pg_json_end_object(out);
    }
    free(studio.canvases);
    pg_tiles_free(&studio.first);
    pg_close_dumps(studio.folders);
    return status;
}
