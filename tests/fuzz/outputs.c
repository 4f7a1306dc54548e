#include "tests/fuzz/outputs.h"

#include <stdio.h>

#include "base/files.h"
#include "base/parallel.h"
#include "builder/build.h"
#include "report/export.h"
#include "report/graph_file.h"
#include "report/import.h"
#include "report/pairs.h"
#include "report/vis.h"
#include "tests/scratch.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    pg_parallel_set_threads(1);
    json_object_seed(1);
    return 0;
}

const char *given_input(const char *name)
{
    static pg_pool names;
    static PG_VEC(char *) kept;
    const char *folder = getenv("PRECIGRAPH_FUZZ_INPUTS");
    uint32_t index = pg_pool_intern(&names, pg_view_of(name));

    require(folder);
    while (kept.count <= index)
        PG_PUSH(kept, pg_join_path(folder, name));
    return kept.at[index];
}

unsigned one_format(size_t choice)
{
    size_t count = 1;

    while (pg_formats[count].name)
        count++;
    return 1U << choice % count;
}

pg_view take_file(pg_view *input)
{
    const char *end = memchr(input->at, 0x1e, input->size);
    pg_view file = {input->at, end ? (size_t)(end - input->at) : input->size};
    size_t taken = file.size + (end != NULL);

    *input = (pg_view){input->at + taken, input->size - taken};
    return file;
}

pg_graph *take_graph(pg_view *input)
{
    static const char *const names[] = {"construct.json", "dump.json", "stack.json", NULL};
    pg_graph *graph;
    pg_error err;

    for (const char *const *name = names; *name; name++)
        scratch_file(*name, take_file(input));
    pg_build_graph(&graph, scratch_path("."), &err);
    return graph;
}

void check_json(pg_text *text)
{
    json_error_t problem;
    json_t *document = json_loadb(text->at, text->size, 0, &problem);

    if (!document) {
        fprintf(stderr, "line %d: %s\n", problem.line, problem.text);
        abort();
    }
    json_decref(document);
    text->size = 0;
}

void check_outputs(const pg_comparison *comparison)
{
    pg_options options = pg_default_options();
    json_t *summary = pg_summary_new(&options), *digest = pg_digest_graph(comparison, (pg_place){0});
    pg_vis *vis = pg_vis_new(comparison, false);
    pg_text text = {0}, chunk = {0};

    if (!digest)
        abort();
    pg_summary_put_graph(summary, digest);
    pg_summary_conclude(summary);
    json_decref(summary);
    for (uint32_t i = 0; i < pg_vis_chunk_count(vis); i++) {
        pg_vis_render_chunk(&chunk, vis, i);
        pg_text_add_view(&text, pg_text_view(&chunk));
    }
    check_json(&text);
    pg_pairs_render(&text, comparison, false);
    check_json(&text);
    pg_vis_free(vis);
    free(text.at);
    free(chunk.at);
}

void check_stored(const pg_comparison *comparison)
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

void check_import(const char *path, bool rematch)
{
    pg_options options = pg_default_options();
    pg_graph *graphs[PG_SIDE_COUNT] = {0};
    pg_stored_matches stored = {0};
    pg_import *import = NULL;
    pg_plan plan = {0};
    json_t *summary = json_object();
    pg_error err;

    options.target = path;
    options.rematch = rematch;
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
}
