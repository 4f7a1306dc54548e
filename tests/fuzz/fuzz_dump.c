/* A byte that picks the match mode, then a target's three files and perhaps a golden's: through the
 * comparison and a result file to every output. */
#include <stdio.h>

#include "report/graph_file.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static void check_stored(const pg_comparison *comparison)
{
    const char *path = scratch_path("stored.graph");
    pg_comparison *stored;
    pg_graph_writer *writer;
    pg_error err;

    if (pg_graph_writer_open(&writer, path, 0, &err) != PG_OK ||
        pg_graph_writer_close(writer, comparison, pg_graph_writer_add_graphs(writer, comparison, &err),
                              &err) != PG_OK ||
        pg_graph_file_read(&stored, path, &err) != PG_OK)
        abort();
    remove(path);
    check_outputs(stored);
    pg_comparison_free(stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data + (size > 0), size - (size > 0)};
    pg_graph *target = take_graph(&input);
    pg_error err;

    if (!target)
        return 0;
    pg_comparison *comparison = pg_comparison_new(target, input.size ? take_graph(&input) : NULL);
    if (pg_compare(comparison, &(pg_compare_settings){size ? *data % 3 : 0}, &err) == PG_OK)
        check_stored(comparison);
    pg_comparison_free(comparison);
    return 0;
}
