#include "compare/tiles.h"

#include "base/bytes.h"

enum {
    TILE_BYTES = 256 << 10,       /* a side; both stay in the second-level cache */
    CROSSED_TILE_BYTES = 2 << 20, /* where the layouts differ, a smaller tile would be read in tiny runs */
    WIDEST_GAP = 512,             /* bytes that are cheaper to read than to skip */
    CACHE_LINE = 64,
    PATCH = 16, /* the side of the squares in which elements are transposed */
};

/* How one side of a tile is read: a run of bytes for each index on the axes that the run does not cover. */
struct reading {
    uint64_t span, runs;         /* the run's length in elements, and how many there are */
    uint32_t outer[PG_MAX_AXES]; /* the axes that are not covered, innermost first */
    uint32_t outer_count;
    uint64_t pitch;                /* from run to run in memory, in elements */
    uint64_t strides[PG_MAX_AXES]; /* in memory, by axis */
    bool is_dense;
};

/* An axis that repeats its elements counts as the outermost. */
static uint64_t order_of(const pg_axis *axis, pg_side side)
{
    return axis->strides[side] ? axis->strides[side] : UINT64_MAX;
}

static void sort_axes(uint32_t *order, const pg_axis *axes, uint32_t rank, pg_side side)
{
    for (uint32_t i = 0, j; i < rank; order[j] = i++)
        for (j = i; j && order_of(&axes[order[j - 1]], side) > order_of(&axes[i], side); j--)
            order[j] = order[j - 1];
}

static void plan_reading(struct reading *reading, const pg_tiles *tiles, pg_side side)
{
    uint32_t order[PG_MAX_AXES], size = tiles->file[side].element.size;

    sort_axes(order, tiles->axes, tiles->rank, side);
    reading->span = reading->runs = 1;
    reading->outer_count = 0;
    for (uint32_t i = 0; i < tiles->rank; i++) {
        const pg_axis *axis = &tiles->axes[order[i]];
        uint64_t stride = reading->strides[order[i]] = axis->strides[side];

        if (stride <= reading->span + WIDEST_GAP / size)
            reading->span += (axis->extent - 1) * stride;
        else if (axis->extent > 1)
            reading->outer[reading->outer_count++] = order[i];
    }
    /* Runs that are to be transposed lie a little apart, or they would all compete for one set of the cache.
     */
    bool crossed = tiles->rank && order[0] != 0 && reading->span * size >= WIDEST_GAP;
    reading->pitch = reading->span + (crossed ? CACHE_LINE / size : 0);
    for (uint32_t i = 0; i < reading->outer_count; i++) {
        reading->strides[reading->outer[i]] = reading->runs * reading->pitch;
        reading->runs *= tiles->axes[reading->outer[i]].extent;
    }
    reading->is_dense = true;
    for (uint64_t i = 0, stride = 1; i < tiles->rank; stride *= tiles->axes[i++].extent)
        reading->is_dense &= tiles->axes[i].extent == 1 || reading->strides[i] == stride;
}

static bool tile_fits(const pg_tiles *tiles, uint64_t bytes)
{
    uint64_t elements = 1;
    struct reading reading;

    for (uint32_t i = 0; i < tiles->rank; i++)
        elements *= tiles->axes[i].extent;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        uint64_t room = bytes / tiles->file[side].element.size;

        if (elements > room)
            return false;
        plan_reading(&reading, tiles, side);
        if (reading.span > room / reading.runs)
            return false;
    }
    return true;
}

/* Halves the axis along which that costs the runs of both sides least. */
static void halve_tile(pg_tiles *tiles)
{
    pg_axis *widest = tiles->axes;
    double most = 0;

    for (pg_axis *axis = tiles->axes; axis < tiles->axes + tiles->rank; axis++) {
        double reach =
            (double)PG_MIN(order_of(axis, PG_TARGET), order_of(axis, PG_GOLDEN)) * (double)axis->extent;

        if (axis->extent > 1 && reach >= most) {
            most = reach;
            widest = axis;
        }
    }
    widest->step = widest->extent = (widest->extent + 1) / 2;
}

static bool list_axes(pg_axis *axes, uint32_t *rank, const pg_tensor *target, const pg_tensor *golden)
{
    uint32_t i = target->rank, j = golden->rank;

    for (uint64_t place_stride = 1;; place_stride *= axes[(*rank)++].size) {
        while (i && target->shape[i - 1] == 1)
            i--;
        while (j && golden->shape[j - 1] == 1)
            j--;
        if (!i || !j)
            return !i && !j;
        if (target->shape[--i] != golden->shape[--j])
            return false;
        uint64_t size = target->shape[i];
        axes[*rank] = (pg_axis){size, {target->strides[i], golden->strides[j]}, place_stride, size, 0, size};
    }
}

bool pg_tiles_plan(pg_tiles *tiles)
{
    const pg_tensor *target = &tiles->file[PG_TARGET], *golden = &tiles->file[PG_GOLDEN];
    pg_axis axes[PG_MAX_AXES];
    uint32_t order[PG_MAX_AXES];
    bool crossed = false;

    tiles->simd = tiles->simd ? tiles->simd : pg_best_simd();
    tiles->rank = 0;
    tiles->count = 0;
    if (!target->elements && !golden->elements)
        return true;
    if (target->element.parts != golden->element.parts || !list_axes(axes, &tiles->rank, target, golden))
        return false;
    sort_axes(order, axes, tiles->rank, PG_TARGET);
    for (uint32_t i = 0; i < tiles->rank; i++) {
        tiles->axes[i] = axes[order[i]];
        crossed |= i && order_of(&tiles->axes[i], PG_GOLDEN) < order_of(&tiles->axes[i - 1], PG_GOLDEN);
    }
    while (!tile_fits(tiles, crossed ? CROSSED_TILE_BYTES : TILE_BYTES))
        halve_tile(tiles);
    tiles->count = 1;
    for (const pg_axis *axis = tiles->axes; axis < tiles->axes + tiles->rank; axis++)
        tiles->count *= (axis->size + axis->step - 1) / axis->step;
    return true;
}

static char *aligned_room(pg_text *buffer, size_t size)
{
    char *room = pg_text_room(buffer, size + CACHE_LINE);

    return room + -(uintptr_t)room % CACHE_LINE;
}

static const char *read_runs(pg_tiles *tiles, pg_side side, const struct reading *reading)
{
    pg_tensor *file = &tiles->file[side];
    uint64_t size = file->element.size, corner = file->start;

    for (uint32_t i = 0; i < tiles->rank; i++)
        corner += tiles->axes[i].first * tiles->axes[i].strides[side] * size;
    if (reading->runs == 1)
        return pg_tensor_bytes(file, corner, reading->span * size);
    char *out = aligned_room(&tiles->runs[side], reading->runs * reading->pitch * size);
    for (uint64_t run = 0; run < reading->runs; run++) {
        uint64_t offset = corner;

        for (uint64_t i = 0, rest = run; i < reading->outer_count; i++) {
            const pg_axis *axis = &tiles->axes[reading->outer[i]];

            offset += rest % axis->extent * axis->strides[side] * size;
            rest /= axis->extent;
        }
        if (!pg_tensor_copy(file, out + run * reading->pitch * size, offset, reading->span * size))
            return NULL;
    }
    return out;
}

/* Two axes of a tile: the innermost, and the one along which the source is densest. Strides are in elements.
 */
struct plane {
    size_t columns, rows, column_stride, row_stride, out_row_stride;
};

/* Transposes as many rows as a vector has elements. Each round interleaves the first half of them with the
 * second. */
static inline __attribute__((always_inline)) void turn_square(char *out, const char *in, struct plane plane,
                                                              size_t size)
{
    const size_t side = sizeof(pg_bytes) / size;
    pg_bytes rows[2][sizeof(pg_bytes) / 2];
    int from = 0;

    for (size_t i = 0; i < side; i++)
        rows[0][i] = pg_bytes_load(in + i * plane.column_stride * size);
    for (size_t round = 1; round < side; round *= 2, from = !from) {
        for (size_t i = 0; i < side / 2; i++) {
            pg_bytes a = rows[from][i], b = rows[from][i + side / 2];

            rows[!from][2 * i] = size == 4 ? simde_mm_unpacklo_epi32(a, b) : simde_mm_unpacklo_epi16(a, b);
            rows[!from][2 * i + 1] =
                size == 4 ? simde_mm_unpackhi_epi32(a, b) : simde_mm_unpackhi_epi16(a, b);
        }
    }
    for (size_t i = 0; i < side; i++)
        memcpy(out + i * plane.out_row_stride * size, &rows[from][i], sizeof(pg_bytes));
}

static inline __attribute__((always_inline)) void copy_patch(char *restrict out, const char *restrict in,
                                                             struct plane patch, size_t size)
{
    bool in_squares =
        (size == 2 || size == 4) && patch.row_stride == 1 && patch.rows == PATCH && patch.columns == PATCH;
    size_t step = in_squares ? sizeof(pg_bytes) / size : 1;

    for (size_t row = 0; row < patch.rows; row += step) {
        for (size_t column = 0; column < patch.columns; column += step) {
            char *to = out + (row * patch.out_row_stride + column) * size;
            const char *from = in + (row * patch.row_stride + column * patch.column_stride) * size;

            if (in_squares)
                turn_square(to, from, patch, size);
            else
                memcpy(to, from, size);
        }
    }
}

static inline __attribute__((always_inline)) void copy_patches(char *out, const char *in, struct plane plane,
                                                               size_t size)
{
    struct plane patch = plane;

    for (size_t top = 0; top < plane.rows; top += PATCH) {
        for (size_t left = 0; left < plane.columns; left += PATCH) {
            patch.rows = PG_MIN(PATCH, plane.rows - top);
            patch.columns = PG_MIN(PATCH, plane.columns - left);
            copy_patch(out + (top * plane.out_row_stride + left) * size,
                       in + (top * plane.row_stride + left * plane.column_stride) * size, patch, size);
        }
    }
}

static void copy_plane(char *out, const char *in, struct plane plane, size_t size)
{
    if (plane.column_stride == 1)
        for (size_t row = 0; row < plane.rows; row++)
            memcpy(out + row * plane.out_row_stride * size, in + row * plane.row_stride * size,
                   plane.columns * size);
    else if (size == 4) /* a constant size makes each copy one move */
        copy_patches(out, in, plane, 4);
    else if (size == 2)
        copy_patches(out, in, plane, 2);
    else if (size == 1)
        copy_patches(out, in, plane, 1);
    else
        copy_patches(out, in, plane, size);
}

static const char *gather(pg_tiles *tiles, pg_side side, const struct reading *reading, const char *in)
{
    size_t size = tiles->file[side].element.size, elements = tiles->numbers / tiles->file[side].element.parts;
    char *out = aligned_room(&tiles->gathered[side], elements * size);
    struct plane plane = {tiles->axes[0].extent, 1, reading->strides[0]};
    size_t dense[PG_MAX_AXES] = {1};
    uint32_t across = 0;

    for (uint32_t i = 1; i < tiles->rank; i++) {
        dense[i] = dense[i - 1] * tiles->axes[i - 1].extent;
        if (tiles->axes[i].extent > 1 && (!across || reading->strides[i] < plane.row_stride)) {
            plane = (struct plane){plane.columns, tiles->axes[i].extent, plane.column_stride,
                                   reading->strides[i], dense[i]};
            across = i;
        }
    }
    for (size_t index = 0; index < elements / plane.columns / plane.rows; index++) {
        size_t from = 0, to = 0;

        for (size_t i = 1, rest = index; i < tiles->rank; i++) {
            size_t extent = i == across ? 1 : tiles->axes[i].extent;

            from += rest % extent * reading->strides[i];
            to += rest % extent * dense[i];
            rest /= extent;
        }
        copy_plane(out + to * size, in + from * size, plane, size);
    }
    return out;
}

bool pg_tiles_load(pg_tiles *tiles, uint64_t index)
{
    struct reading reading = {0};

    tiles->numbers = tiles->file[PG_TARGET].element.parts;
    for (pg_axis *axis = tiles->axes; axis < tiles->axes + tiles->rank; axis++) {
        uint64_t steps = (axis->size + axis->step - 1) / axis->step;

        axis->first = index % steps * axis->step;
        axis->extent = PG_MIN(axis->step, axis->size - axis->first);
        tiles->numbers *= axis->extent;
        index /= steps;
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        plan_reading(&reading, tiles, side);
        const char *bytes = read_runs(tiles, side, &reading);
        if (!bytes)
            return false;
        tiles->bytes[side] = reading.is_dense ? bytes : gather(tiles, side, &reading, bytes);
    }
    return true;
}

size_t pg_tiles_widen(const pg_tiles *tiles, double out[PG_SIDE_COUNT][PG_BLOCK], size_t first)
{
    size_t count = PG_MIN(PG_BLOCK, tiles->numbers - first);

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_tensor *file = &tiles->file[side];

        tiles->simd->widen(out[side], tiles->bytes[side] + first / file->element.parts * file->element.size,
                           count, file->element.type);
        for (size_t i = 0; file->negated && i < count; i++)
            out[side][i] = -out[side][i];
        for (size_t i = 1; file->conjugated && i < count; i += 2)
            out[side][i] = -out[side][i];
    }
    return count;
}

uint64_t pg_tiles_place(const pg_tiles *tiles, size_t number)
{
    uint64_t place = 0, rest = number / tiles->file[PG_TARGET].element.parts;

    for (const pg_axis *axis = tiles->axes; axis < tiles->axes + tiles->rank; axis++) {
        place += (axis->first + rest % axis->extent) * axis->place_stride;
        rest /= axis->extent;
    }
    return place;
}

void pg_tiles_free(pg_tiles *tiles)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        pg_tensor_free(&tiles->file[side]);
        free(tiles->runs[side].at);
        free(tiles->gathered[side].at);
    }
}
