/* Puts the nodes in execution order and, once they have parents, makes the tree: micro steps, collections of
 * the APIs between top-level modules, and the lists of children. */
#include "base/groups.h"
#include "builder/builder.h"

void pg_order_nodes(pg_builder *builder)
{
    const pg_graph *graph = builder->graph;
    uint32_t *positions = pg_alloc_ids(graph->nodes.count), latest = 0;

    /* The name of a record that is cut off still makes a node; it comes last. */
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        positions[id] = PG_MIN(builder->listings.at[id].position, builder->positions);
    /* A record that construct.json does not name follows the last one that it does. */
    PG_EACH (id, graph->records) {
        if (*id == PG_ROOT)
            continue;
        if (builder->listings.at[*id].position == PG_NONE)
            positions[*id] = latest;
        latest = PG_MAX(latest, positions[*id]);
    }
    pg_groups ordered = pg_group(NULL, graph->nodes.count, positions, builder->positions + 1);
    builder->sequence = ordered.ids;
    free(ordered.starts);
    free(positions);
}

static void number_top_level(const pg_builder *builder)
{
    pg_graph *graph = builder->graph;
    uint32_t current = 0;
    bool backward_has_begun = false;

    PG_EACH (id, builder->sequence) {
        pg_node *node = &graph->nodes.at[*id];

        if (node->parent != PG_ROOT)
            continue;
        if (builder->megatron) {
            current = node->micro_step == PG_NONE ? current : node->micro_step;
        } else if (node->kind == PG_MODULE && node->direction && !node->recomputed) {
            current += node->direction == PG_FORWARD && backward_has_begun;
            backward_has_begun = node->direction == PG_BACKWARD;
        }
        node->micro_step = current;
    }
    graph->header.micro_steps = PG_MAX(graph->header.micro_steps, current + 1);
}

static uint32_t new_collection(pg_builder *builder, uint32_t *serial, uint32_t micro_step)
{
    pg_graph *graph = builder->graph;
    uint32_t id = graph->nodes.count;

    while (id == graph->nodes.count) { /* a merged dump may have taken a name already */
        char *name = pg_format("Apis_Between_Modules.%u", (*serial)++);

        pg_builder_node(builder, pg_view_of(name));
        free(name);
    }
    graph->nodes.at[id].kind = PG_COLLECTION;
    graph->nodes.at[id].parent = PG_ROOT;
    graph->nodes.at[id].micro_step = micro_step;
    graph->stems.at[graph->nodes.at[id].stem].op =
        pg_pool_intern(&graph->strings, pg_view_of("Apis_Between_Modules"));
    return id;
}

/* Returns all nodes but the root in the order that siblings have: collections in place, gradients last. */
static pg_ids collect_loose_apis(pg_builder *builder)
{
    pg_graph *graph = builder->graph;
    pg_ids ordered = {0}, gradients = {0};
    uint32_t serial = 0, run = PG_NONE, run_place = 0; /* the lone API or the collection that came last */

    PG_EACH (id, builder->sequence) {
        pg_node node = graph->nodes.at[*id];

        if (node.parent != PG_ROOT && node.kind == PG_GRADIENTS) {
            PG_PUSH(gradients, *id);
            continue;
        }
        if (node.parent == PG_ROOT && node.kind == PG_API && run != PG_NONE &&
            graph->nodes.at[run].micro_step == node.micro_step) {
            if (graph->nodes.at[run].kind == PG_API) {
                uint32_t collection = new_collection(builder, &serial, node.micro_step);

                graph->nodes.at[run].parent = ordered.at[run_place] = collection;
                PG_PUSH(ordered, run);
                run = collection;
            }
            graph->nodes.at[*id].parent = run;
        } else if (node.parent == PG_ROOT) {
            run = node.kind == PG_API ? *id : PG_NONE;
            run_place = ordered.count;
        }
        PG_PUSH(ordered, *id);
    }
    PG_EACH (id, gradients)
        PG_PUSH(ordered, *id);
    free(gradients.at);
    return ordered;
}

/* Hands depth and micro step down. Returns a node that lies too deep, or PG_NONE. */
static uint32_t descend(const pg_builder *builder, uint32_t parent)
{
    pg_graph *graph = builder->graph;
    const pg_node *above = &graph->nodes.at[parent];

    PG_EACH_CHILD (child, graph, parent) {
        pg_node *node = &graph->nodes.at[*child];

        node->depth = above->depth + 1;
        if (parent != PG_ROOT && !(builder->megatron && builder->listings.at[*child].is_key))
            node->micro_step = above->micro_step;
        uint32_t too_deep = node->depth > PG_MAX_TREE_DEPTH ? *child : descend(builder, *child);
        if (too_deep != PG_NONE)
            return too_deep;
    }
    return PG_NONE;
}

pg_status pg_assemble_tree(pg_builder *builder, pg_error *err)
{
    pg_graph *graph = builder->graph;

    number_top_level(builder);
    pg_ids ordered = collect_loose_apis(builder);
    uint32_t *parents = pg_alloc_ids(graph->nodes.count);
    for (uint32_t id = 0; id < graph->nodes.count; id++)
        parents[id] = graph->nodes.at[id].parent;
    pg_groups children = pg_group(ordered.at, ordered.count, parents, graph->nodes.count);
    for (uint32_t id = 0; id < graph->nodes.count; id++)
        graph->nodes.at[id].children = pg_group_span(&children, id);
    graph->children = children.ids;
    free(children.starts);
    free(parents);
    free(ordered.at);

    uint32_t too_deep = descend(builder, PG_ROOT);
    if (too_deep == PG_NONE)
        return PG_OK;
    return pg_fail(err, PG_TOO_LARGE,
                   "%s/construct.json: %s is nested deeper than the limit of %d; dump a smaller scope",
                   pg_graph_string(graph, graph->header.folder).at, pg_node_name(graph, too_deep).at,
                   PG_MAX_TREE_DEPTH);
}
