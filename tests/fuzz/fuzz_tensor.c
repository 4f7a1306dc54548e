/* A .pt or .npy file. Whatever opens is compared with itself, and with another view of its storage. */
#include <sys/mman.h>
#include <unistd.h>

#include "compare/tally.h"
#include "tests/fuzz/outputs.h"

static bool open_bytes(pg_tensor *tensor, const uint8_t *data, size_t size)
{
    int fd = memfd_create("tensor", 0);

    if (write(fd, data, size) != (ssize_t)size)
        abort();
    return pg_tensor_adopt(tensor, fd) == PG_FILE_SOUND;
}

static pg_tally tally_last_tile(pg_tiles *tiles, bool masked)
{
    pg_tally tally = {0};

    if (!pg_tiles_plan(tiles) || (tiles->count && !pg_tiles_load(tiles, tiles->count - 1)))
        abort(); /* opening has checked the bounds */
    if (tiles->count)
        pg_tally_tile(&tally, tiles, masked);
    return tally;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_tiles tiles = {0};
    pg_tensor *golden = &tiles.file[PG_GOLDEN];

    if (open_bytes(&tiles.file[PG_TARGET], data, size) && open_bytes(golden, data, size)) {
        if (tally_last_tile(&tiles, size % 2).worst_error != 0)
            abort();
        if (golden->rank) { /* repeating an axis stays within the bounds, and makes the layouts differ */
            golden->strides[size % golden->rank] = 0;
            tally_last_tile(&tiles, size % 2);
        }
    }
    pg_tiles_free(&tiles);
    return 0;
}
