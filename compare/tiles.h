/* compare/tiles.h: walks two tensors of one shape together, a box of indices at a time, whatever their
 * layouts. Both sides of a tile come out dense and in one order, that of the target's storage. */
#ifndef PG_COMPARE_TILES_H
#define PG_COMPARE_TILES_H
#include "compare/comparison.h"
#include "compare/simd.h"

enum { PG_BLOCK = 1024 }; /* numbers that are widened at a time; both sides' stay in the first-level cache */

typedef struct {
    uint64_t size, strides[PG_SIDE_COUNT];
    uint64_t place_stride;  /* in the row-major order of the tensor's own shape */
    uint64_t step;          /* the extent of a whole tile */
    uint64_t first, extent; /* of the loaded tile */
} pg_axis;

/* Zero-initialise, open both files, and plan. Keeps its buffers from pair to pair. */
typedef struct {
    pg_tensor file[PG_SIDE_COUNT];
    const pg_simd *simd;
    uint32_t rank;
    pg_axis axes[PG_MAX_AXES]; /* innermost first, without those of size 1 */
    uint64_t count;            /* of tiles */
    size_t numbers;            /* in the loaded tile: its elements times their parts */
    const char *bytes[PG_SIDE_COUNT];
    pg_text runs[PG_SIDE_COUNT], gathered[PG_SIDE_COUNT];
} pg_tiles;

bool pg_tiles_plan(pg_tiles *tiles); /* false if the shapes differ, other than in axes of size 1 */
bool pg_tiles_load(pg_tiles *tiles, uint64_t index); /* false if a file has a fault */
void pg_tiles_free(pg_tiles *tiles);

/* The loaded tile's numbers from `first`, a multiple of PG_BLOCK. Returns how many there are. */
size_t pg_tiles_widen(const pg_tiles *tiles, double out[PG_SIDE_COUNT][PG_BLOCK], size_t first);
/* The row-major place in the tensor of the element that one of the tile's numbers belongs to. */
uint64_t pg_tiles_place(const pg_tiles *tiles, size_t number);

/* The first tile of one of `parts` equal shares. */
static inline uint64_t pg_tiles_share(const pg_tiles *tiles, uint32_t part, uint32_t parts)
{
    return tiles->count / parts * part + PG_MIN(part, tiles->count % parts);
}
#endif
