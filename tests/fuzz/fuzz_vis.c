/* A .vis, imported and then taken through a result file to every output. */
#include "report/import.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_options options = pg_default_options();
    pg_graph *graphs[PG_SIDE_COUNT] = {0};
    pg_stored_matches stored = {0};
    pg_import *import = NULL;
    pg_plan plan = {0};
    json_t *summary = json_object();
    pg_error err;

    options.target = scratch_file("input.vis", (pg_view){(const char *)data, size});
    options.rematch = size % 4 == 0;
    if (pg_import_open(&import, &plan, summary, &options, &err) == PG_OK &&
        pg_import_unit(graphs, &stored, import, plan.units.at->place, &err) == PG_OK) {
        pg_comparison *comparison = pg_comparison_new(graphs[PG_TARGET], graphs[PG_GOLDEN]);

        comparison->borrows_graphs = true;
        if (pg_compare(comparison, &(pg_compare_settings){.stored = &stored}, &err) == PG_OK)
            check_stored(comparison);
        pg_comparison_free(comparison);
    }
    pg_graph_free(graphs[PG_TARGET]);
    pg_graph_free(graphs[PG_GOLDEN]);
    pg_stored_matches_free(&stored);
    pg_import_free(import);
    pg_plan_free(&plan);
    json_decref(summary);
    return 0;
}
