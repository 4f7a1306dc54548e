/* Gives every node its parent. construct.json is right about forward calls, mostly; but the recorder loses
 * track of backward calls, above all next to in-place layers, so those follow their forward twins. */
#include "base/groups.h"
#include "builder/builder.h"

static bool is_module(const pg_node *node, pg_direction direction)
{
    return node->kind == PG_MODULE && node->direction == direction;
}

/* Where the backward of a call made inside `parent` belongs: PG_NONE if there is no such node. */
static uint32_t backward_home(const pg_graph *graph, uint32_t parent)
{
    return graph->nodes.at[parent].direction == PG_FORWARD ? graph->nodes.at[parent].twin : parent;
}

/* A backward call that was never closed swallows the next micro step. */
static void lift_forward_calls(const pg_builder *builder)
{
    pg_graph *graph = builder->graph;
    uint32_t *first_parent = pg_alloc_ids(graph->stems.count);
    bool *unclosed = pg_alloc(graph->nodes.count, sizeof *unclosed);

    PG_EACH (id, builder->sequence) {
        pg_node *node = &graph->nodes.at[*id];

        if (node->direction != PG_FORWARD || node->recomputed)
            continue;
        if (first_parent[node->stem] == PG_NONE)
            first_parent[node->stem] = node->parent;
        if (!is_module(&graph->nodes.at[node->parent], PG_BACKWARD))
            continue;
        if (node->kind == PG_MODULE ? first_parent[node->stem] == PG_ROOT : unclosed[node->parent]) {
            unclosed[node->parent] = true;
            node->parent = PG_ROOT;
        }
    }
    free(first_parent);
    free(unclosed);
}

/* Whether `parent` is the module that holds `node` as an attribute. */
static bool holds_directly(const pg_graph *graph, uint32_t parent, uint32_t node)
{
    pg_view path = pg_graph_string(graph, pg_node_stem(graph, node)->path);

    pg_take_last_segment(&path);
    return pg_view_equal(path, pg_graph_string(graph, pg_node_stem(graph, parent)->path));
}

static void follow_forward_twins(const pg_builder *builder)
{
    pg_graph *graph = builder->graph;

    PG_EACH (id, builder->sequence) {
        pg_node *node = &graph->nodes.at[*id];

        if (node->direction != PG_BACKWARD || node->twin == PG_NONE ||
            !builder->listings.at[node->twin].is_key)
            continue;
        uint32_t home = backward_home(graph, graph->nodes.at[node->twin].parent);
        bool trusted =
            node->parent != PG_ROOT &&
            (node->kind == PG_MODULE ? holds_directly(graph, node->parent, *id)
                                     : home == PG_ROOT && !graph->nodes.at[node->parent].direction);
        if (home != PG_NONE && !trusted)
            node->parent = home;
    }
}

/* A recomputed layer at the top level belongs in the backward of the module that first called it. */
static void rehome_recomputed_layers(const pg_builder *builder)
{
    pg_node *nodes = builder->graph->nodes.at;

    PG_EACH (id, builder->sequence) {
        pg_node *node = &nodes[*id];

        if (node->kind != PG_MODULE || node->original == PG_NONE || node->parent != PG_ROOT)
            continue;
        uint32_t home = backward_home(builder->graph, nodes[node->original].parent);
        if (home == PG_NONE)
            continue;
        node->parent = home;
        if (node->twin != PG_NONE && nodes[node->twin].parent == PG_ROOT)
            nodes[node->twin].parent = home;
    }
}

static uint32_t enclosing_backward(const pg_graph *graph, uint32_t node)
{
    for (int i = 0; i < PG_MAX_TREE_DEPTH && node != PG_ROOT; i++, node = graph->nodes.at[node].parent)
        if (graph->nodes.at[node].direction == PG_BACKWARD)
            return node;
        else if (graph->nodes.at[node].twin != PG_NONE)
            return graph->nodes.at[node].twin;
    return PG_ROOT;
}

/* Gradient record k goes under its module's k-th backward call when the counts agree, else under the last. */
static void attach_gradients(const pg_builder *builder)
{
    enum { GRADIENTS, BACKWARD_CALLS, FORWARD_CALLS, LISTS };
    pg_graph *graph = builder->graph;
    uint32_t *keys = pg_alloc_ids(graph->nodes.count);

    PG_EACH (id, builder->sequence) {
        const pg_node *node = &graph->nodes.at[*id];

        if (node->kind == PG_GRADIENTS && !builder->listings.at[*id].is_key)
            keys[*id] = node->stem * LISTS + GRADIENTS;
        else if (node->kind == PG_MODULE && node->direction && !node->recomputed)
            keys[*id] = node->stem * LISTS + (node->direction == PG_FORWARD ? FORWARD_CALLS : BACKWARD_CALLS);
    }
    pg_groups lists =
        pg_group(builder->sequence.at, builder->sequence.count, keys, graph->stems.count * LISTS);
    for (uint32_t stem = 0; stem < graph->stems.count; stem++) {
        pg_span gradients = pg_group_span(&lists, stem * LISTS + GRADIENTS);
        pg_span backward = pg_group_span(&lists, stem * LISTS + BACKWARD_CALLS);
        pg_span calls = backward.count ? backward : pg_group_span(&lists, stem * LISTS + FORWARD_CALLS);

        for (uint32_t k = 0; k < gradients.count && calls.count; k++) {
            uint32_t call =
                lists.ids.at[calls.first + (calls.count == gradients.count ? k : calls.count - 1)];

            graph->nodes.at[lists.ids.at[gradients.first + k]].parent =
                backward.count ? call : enclosing_backward(graph, call);
        }
    }
    pg_groups_free(&lists);
    free(keys);
}

/* Returns how many nodes it moved to the top level. */
static uint32_t break_cycles(const pg_builder *builder, uint32_t *example)
{
    pg_node *nodes = builder->graph->nodes.at;
    uint32_t *reached_from = pg_alloc_ids(builder->graph->nodes.count), broken = 0;

    reached_from[PG_ROOT] = PG_ROOT;
    PG_EACH (start, builder->sequence) {
        uint32_t node = *start;

        for (; reached_from[node] == PG_NONE; node = nodes[node].parent)
            reached_from[node] = *start;
        if (reached_from[node] == *start) {
            nodes[node].parent = PG_ROOT;
            *example = broken++ ? *example : node;
        }
    }
    free(reached_from);
    return broken;
}

static void report_strays(const pg_builder *builder, uint32_t count, uint32_t example, const char *what)
{
    pg_graph *graph = builder->graph;

    if (count)
        pg_graph_notice(graph, false,
                        pg_format("%s/construct.json has %u %s, such as %s; they are shown at the top level",
                                  pg_graph_string(graph, graph->header.folder).at, count, what,
                                  pg_node_name(graph, example).at));
}

void pg_assign_parents(pg_builder *builder)
{
    pg_graph *graph = builder->graph;
    uint32_t count = 0, example = PG_ROOT;

    PG_EACH (id, builder->sequence) {
        const pg_listing *listing = &builder->listings.at[*id];

        graph->nodes.at[*id].parent = listing->parent == PG_NONE ? PG_ROOT : listing->parent;
        if (!listing->is_key && listing->position != PG_NONE)
            example = count++ ? example : *id;
    }
    report_strays(builder, count, example, "parents without an entry of their own");
    lift_forward_calls(builder);
    follow_forward_twins(builder);
    rehome_recomputed_layers(builder);
    attach_gradients(builder);
    count = break_cycles(builder, &example);
    report_strays(builder, count, example, "nodes that lie inside themselves");
}
