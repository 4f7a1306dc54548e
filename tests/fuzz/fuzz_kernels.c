/* A kernel dump's files of every kind, a golden run's statistics, a GE graph, a profile and a filter's terms:
 * through the comparison and a result file to every output, and to a second dump's configurations. */
#include "builder/kernel.h"
#include "compare/simd.h"
#include "report/query.h"
#include "report/redump.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static const char *const files[] = {"t/statistic.csv",
                                    "g/statistic.csv",
                                    "t/Add.raw.8.7.1733905446000900",
                                    "g/Add.raw.8.7.1733905446000900",
                                    "t/Mul.acl.9.7.1733905446001000.csv",
                                    "t/Opdebug.Node_OpDebug.1.7.5.output.0.json",
                                    "t/123456789.npy",
                                    "t/mapping.csv"};

static pg_graph *build(const char *folder, const pg_kernel_guides *guides)
{
    pg_graph *graph = NULL;
    pg_dumps dumps;
    pg_error err;

    if (pg_find_dumps(&dumps, scratch_path(folder), &err) == PG_OK)
        pg_build_kernel_graph(&graph, dumps.workers.at, guides, pg_best_simd()->widen, &err);
    pg_dumps_free(&dumps);
    return graph;
}

static pg_status open_only(const pg_comparison **out, void *comparison, uint32_t index, pg_error *err)
{
    (void)index, (void)err;
    *out = comparison;
    return PG_OK;
}

static void check_answers(pg_comparison *comparison)
{
    pg_options options = pg_default_options();
    json_t *summary = pg_summary_new(&options), *plan;
    pg_query *query = pg_query_new(comparison);
    pg_text text = {0};
    pg_error err;

    for (uint32_t node = 0; node < comparison->graph[PG_TARGET]->nodes.count; node++, text.size = 0) {
        pg_query_node(&text, query, (pg_node_ref){PG_TARGET, node}, (pg_tree_filter){false, PG_NONE},
                      (pg_paging){0, 8});
        json_t *answer = json_loadb(text.at, text.size, JSON_ALLOW_NUL, NULL);
        if (!answer)
            abort();
        json_decref(answer);
    }
    pg_summary_put_graph(summary, pg_digest_graph(comparison, (pg_place){0}));
    if (pg_plan_redump(&plan, summary, (pg_graph_source){open_only, comparison}, &options.redump, &err) ==
            PG_OK &&
        !plan)
        abort();
    json_decref(plan);
    json_decref(summary);
    pg_query_free(query);
    free(text.at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data, size};
    pg_compare_settings settings = {PG_MATCH_AUTO};
    pg_kernel_guides guides;
    pg_error err;

    for (size_t i = 0; i < PG_COUNT(files); i++)
        scratch_file(files[i], take_file(&input));
    pg_view ge_graph = take_file(&input), profile = take_file(&input);
    char *names = pg_format("%.*s", PG_VIEW_ARGS(input));
    if (pg_kernel_guides_read(&guides, ge_graph.size ? scratch_file("ge.json", ge_graph) : NULL,
                              profile.size ? scratch_file("op_summary.csv", profile) : NULL, &err) == PG_OK) {
        pg_graph *target = build("t", &guides);
        pg_comparison *comparison =
            target ? pg_comparison_new(target, build("g", size % 2 ? &guides : &(pg_kernel_guides){0}))
                   : NULL;

        pg_filter_new(&settings.filter, &(pg_filter_terms){.names = {{names}, *names != '\0'}}, 0, &err);
        if (comparison && pg_compare(comparison, &settings, &err) == PG_OK) {
            check_stored(comparison);
            check_answers(comparison);
        }
        pg_filter_free(settings.filter);
        pg_comparison_free(comparison);
    }
    pg_kernel_guides_free(&guides);
    free(names);
    return 0;
}
