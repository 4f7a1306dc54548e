/* A result's graph file. Fuzzing builds skip its checksums, so the checks behind them are reached. */
#include "report/graph_file.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_comparison *comparison;
    pg_error err;

    if (pg_graph_file_read(&comparison, scratch_file("result.graph", (pg_view){(const char *)data, size}),
                           &err) == PG_OK)
        check_outputs(comparison);
    pg_comparison_free(comparison);
    return 0;
}
