/* An upload. What is unpacked must be files and folders, in its own folder and within the cap. */
#include <ftw.h>
#include <stdio.h>

#include "server/archive.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

enum { TAR_BLOCK = 512, CHECKSUM_AT = 148, MAGIC_AT = 257 };
static const pg_extent most = {1 << 20, 64};
static uint64_t unpacked;

/* Or no changed header would be read. */
static void mend_tar_checksums(char *archive, size_t size)
{
    for (char *header = archive; header + TAR_BLOCK <= archive + size; header += TAR_BLOCK) {
        unsigned sum = 0;

        if (memcmp(header + MAGIC_AT, "ustar", 5) != 0)
            continue;
        memset(header + CHECKSUM_AT, ' ', 8);
        for (int i = 0; i < TAR_BLOCK; i++)
            sum += (unsigned char)header[i];
        snprintf(header + CHECKSUM_AT, 8, "%06o", sum);
    }
}

static int check_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)type;
    require(S_ISDIR(facts->st_mode) || S_ISREG(facts->st_mode));
    require(place->level != 1 || strcmp(path + place->base, "inside") == 0);
    unpacked += S_ISREG(facts->st_mode) ? (uint64_t)facts->st_size / facts->st_nlink : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *archive = memcpy(pg_alloc(size, 1), data, size);
    pg_extent extent;
    pg_error err;

    mend_tar_checksums(archive, size);
    pg_status status = pg_unpack(&extent, scratch_file("upload", (pg_view){archive, size}),
                                 scratch_path("around/inside"), most, &err);
    unpacked = 0;
    nftw(scratch_path("around"), check_entry, 16, FTW_PHYS);
    require(unpacked <= (status == PG_OK ? extent.size : most.size));
    require(status != PG_IO_FAILED); /* the service would blame itself */
    pg_remove_tree(scratch_path("around"));
    free(archive);
    return 0;
}
