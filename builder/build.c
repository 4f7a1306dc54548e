#include "builder/build.h"

#include "base/files.h"
#include "builder/builder.h"
#include "builder/stacks.h"

/* In reading order: node ids then follow the tree, and stacks find their nodes. */
static const char *const file_names[] = {"construct.json", "dump.json", "stack.json"};

static const struct part {
    void (*read)(pg_builder *builder, pg_reader *reader);
    const char *if_missing, *if_cut;
} parts[] = {
    {pg_read_construct, "every node is shown at the top level", "the nodes after that are at the top level"},
    {pg_read_dump, NULL, "only the complete records before that were read"},
    {pg_read_stacks, "nodes have no stacks or source lines", "the stacks after that are missing"},
};

static pg_status read_part(pg_builder *builder, const struct part *part, const char *path, pg_error *err)
{
    pg_reader reader;

    if (part->if_missing && !pg_exists(path)) {
        pg_graph_notice(builder->graph, false, pg_format("%s is missing, so %s", path, part->if_missing));
        return PG_OK;
    }
    if (pg_reader_open(&reader, path, err) == PG_OK &&
        pg_reader_expect(&reader, PG_JSON_OBJECT, "the document"))
        part->read(builder, &reader);
    pg_status status = pg_reader_close(&reader);
    if (status != PG_CUT_SHORT)
        return status;
    pg_graph_notice(
        builder->graph, true,
        pg_format("%s, so %s; dump again, or wait for the job to finish", err->message, part->if_cut));
    return PG_OK;
}

pg_status pg_builder_finish(pg_builder *builder, pg_error *err)
{
    pg_link_twins(builder->graph);
    pg_order_nodes(builder);
    pg_find_recomputation(builder);
    pg_finish_stacks(builder->graph);
    pg_assign_parents(builder);
    return pg_builder_complete(builder, err);
}

pg_status pg_builder_complete(pg_builder *builder, pg_error *err)
{
    pg_status status = pg_assemble_tree(builder, err);
    if (status == PG_OK) {
        pg_grade_overflow(builder->graph);
        pg_infer_data_flow(builder->graph);
    }
    return status;
}

pg_builder pg_builder_open(const char *origin)
{
    pg_builder builder = {.graph = pg_graph_new(), .positions = 1};
    char *absolute = realpath(origin, NULL);

    builder.graph->header.folder =
        pg_pool_intern(&builder.graph->strings, pg_view_of(absolute ? absolute : origin));
    free(absolute);
    pg_builder_node(&builder, pg_view_of("DefaultModel"));
    return builder;
}

void pg_builder_free(pg_builder *builder)
{
    free(builder->listings.at);
    free(builder->sequence.at);
    pg_map_free(&builder->stems);
    pg_graph_free(builder->graph);
}

pg_status pg_build_graph(pg_graph **out, const char *folder, pg_error *err)
{
    pg_builder builder = pg_builder_open(folder);
    pg_status status = PG_OK;

    for (size_t i = 0; i < PG_COUNT(parts) && status == PG_OK; i++) {
        char *path = pg_join_path(folder, file_names[i]);

        status = read_part(&builder, &parts[i], path, err);
        free(path);
    }
    *out = NULL;
    if (status == PG_OK && (status = pg_builder_finish(&builder, err)) == PG_OK) {
        *out = builder.graph;
        builder.graph = NULL;
    }
    pg_builder_free(&builder);
    return status;
}
