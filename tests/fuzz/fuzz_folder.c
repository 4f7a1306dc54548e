/* A result folder's summary.json, manual matches and links, around a sound graph file: opened, edited, shown
 * and exported. */
#include <stdio.h>

#include "base/files.h"
#include "cli/terminal.h"
#include "report/edits.h"
#include "report/export.h"
#include "report/graph_file.h"
#include "report/redump.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pg_text graph;
    pg_view input = {(const char *)data, size};
    pg_options options = pg_default_options();
    const char *folder = scratch_path("result");
    json_t *changed = NULL, *plan = NULL;
    pg_edited edited;
    pg_result *result;
    pg_error err;

    if (!graph.size) {
        require(pg_read_file(&graph, given_input("a.graph"), SIZE_MAX, &err) == PG_OK);
        scratch_file("result/a.graph", pg_text_view(&graph));
    }
    scratch_file("result/summary.json", take_file(&input));
    scratch_file("result/a.graph.edits.json", take_file(&input));
    scratch_file("result/a.graph" PG_LINKS_SUFFIX, input);
    if (pg_result_open_edited(&result, folder, &err) != PG_OK)
        return 0;
    pg_print_report(result->summary);
    options.output = scratch_path("exports");
    options.formats = one_format(size);
    pg_export(folder, &options, &err);
    if (pg_redump(&plan, folder, &options, &err) == PG_OK)
        json_decref(plan);
    if (result->graphs.count &&
        pg_edits_change(&edited, &changed, result, 0, (pg_change){PG_UNDO_STEP}, &err) == PG_OK) {
        check_outputs(edited.comparison);
        pg_edited_free(&edited);
    }
    pg_remove_tree(options.output);
    json_decref(changed);
    pg_result_free(result);
    return 0;
}
