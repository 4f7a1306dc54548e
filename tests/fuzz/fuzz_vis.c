/* A .vis, imported and then taken through a result file to every output. */
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_import(scratch_file("input.vis", (pg_view){(const char *)data, size}), size % 4 == 0);
    return 0;
}
