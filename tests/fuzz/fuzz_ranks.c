/* A layout and the files of two ranks, as the target of a whole job: linked or merged, stored and exported.
 */
#include "base/files.h"
#include "report/export.h"
#include "report/job.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static const char *const files[] = {"run/step0/rank0/construct.json", "run/step0/rank0/dump.json",
                                    "run/step0/rank1/construct.json", "run/step0/rank1/dump.json"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data, size}, first = take_file(&input);
    pg_options options = pg_default_options();
    char *layout = pg_format("%.*s", PG_VIEW_ARGS(first));
    json_t *summary = NULL;
    pg_error err;

    for (size_t i = 0; i < PG_COUNT(files); i++)
        scratch_file(files[i], take_file(&input));
    options.target = scratch_path("run");
    options.golden = size % 5 ? given_input("golden") : NULL;
    options.target_layout = *layout ? layout : NULL;
    options.golden_layout = options.golden && size % 3 ? options.target_layout : NULL;
    options.output = scratch_path("result");
    if (pg_run_job(&summary, &options, NULL, &err) == PG_OK) {
        options.formats = one_format(size);
        pg_status status = pg_export(options.output, &options, &err);
        require(status == PG_OK || pg_wants_format(&options, "dump")); /* which only some results have */
    }
    pg_remove_tree(options.output);
    json_decref(summary);
    free(layout);
    return 0;
}
