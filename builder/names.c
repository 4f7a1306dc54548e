/* Creates nodes from their names, which are parsed from the right by whole segments:
 *   Module.<path>.<Class>.<direction>.<n>    <Prefix>.<op>.<n>.<direction>
 * Module.<path>.<Class>.parameters_grad[.<k>] */
#include "builder/builder.h"

static const char *const api_prefixes[] = {
    "Tensor",    "Torch",          "Functional", "NPU",    "VF",        "Distributed",     "Aten", "Mint",
    "Primitive", "MintFunctional", "Jit",        "Triton", "MindSpeed", "MintDistributed", NULL};

static pg_direction direction_of(pg_view segment)
{
    return pg_view_is(segment, "forward")    ? PG_FORWARD
           : pg_view_is(segment, "backward") ? PG_BACKWARD
                                             : PG_NO_DIRECTION;
}

/* Sets kind, direction and call, and returns the stem. */
static pg_view parse_name(pg_node *node, pg_view name)
{
    pg_view less_one = name, last = pg_take_last_segment(&less_one);
    pg_view less_two = less_one, before_last = pg_take_last_segment(&less_two), rest = name;

    if (direction_of(last) && pg_view_number(before_last) != PG_NONE) {
        node->kind = PG_API;
        node->direction = direction_of(last);
        node->call = pg_view_number(before_last);
        return less_two;
    }
    if (pg_view_number(last) != PG_NONE && direction_of(before_last)) {
        node->direction = direction_of(before_last);
        node->call = pg_view_number(last);
        return less_two;
    }
    if (pg_view_is(pg_view_number(last) != PG_NONE ? before_last : last, "parameters_grad")) {
        node->kind = PG_GRADIENTS;
        node->direction = PG_BACKWARD;
        node->call = pg_view_number(last);
        return node->call == PG_NONE ? less_one : less_two;
    }
    if (pg_view_among(pg_take_first_segment(&rest), api_prefixes))
        node->kind = PG_API;
    return name;
}

static uint32_t intern_stem(pg_builder *builder, pg_view name, const pg_node *node)
{
    pg_graph *graph = builder->graph;
    pg_string text = pg_pool_intern(&graph->strings, name);
    uint32_t id = *pg_map_at(&builder->stems, pg_pack(text, node->kind == PG_API), graph->stems.count);

    if (id == graph->stems.count) {
        pg_view path = name, op = name;

        pg_take_first_segment(&path);
        if (node->kind == PG_API)
            op = path;
        else if (node->direction && path.size)
            op = pg_take_last_segment(&path);
        if (node->kind == PG_API || !node->direction)
            path.size = 0;
        pg_string op_id = pg_pool_intern(&graph->strings, op);
        PG_PUSH(graph->stems, {text, op_id, pg_pool_intern(&graph->strings, path)});
    }
    return id;
}

uint32_t pg_builder_node(pg_builder *builder, pg_view name)
{
    pg_graph *graph = builder->graph;
    uint32_t id = pg_pool_intern(&graph->names, name);

    if (id == graph->nodes.count) {
        pg_node node = {.parent = PG_NONE,
                        .call = PG_NONE,
                        .twin = PG_NONE,
                        .original = PG_NONE,
                        .order = PG_NONE,
                        .micro_step = PG_NONE};
        pg_view stem = parse_name(&node, name);

        node.stem = intern_stem(builder, stem, &node);
        PG_PUSH(graph->nodes, node);
        PG_PUSH(builder->listings, {PG_NONE, PG_NONE, false});
    }
    return id;
}

void pg_builder_check_size(const pg_builder *builder, pg_reader *reader)
{
    const pg_graph *graph = builder->graph;

    if (graph->nodes.count > PG_MAX_NODES || graph->slots.count > PG_MAX_SLOTS ||
        graph->frames.count > PG_MAX_SLOTS || graph->names.bytes.count > PG_MAX_TEXT ||
        graph->strings.bytes.count > PG_MAX_TEXT)
        pg_reader_fail(reader, PG_TOO_LARGE,
                       "over the limit of 100 million nodes, 1,000 million slots or 2 GB of distinct text; "
                       "dump a smaller scope");
}

uint32_t pg_builder_read_node(pg_builder *builder, pg_reader *reader, pg_view name)
{
    if (name.size > PG_MAX_NAME)
        pg_reader_fail(reader, PG_TOO_LARGE,
                       "a node's name is over the limit of %d bytes; is a quote missing?", PG_MAX_NAME);
    pg_builder_check_size(builder, reader);
    return reader->status == PG_OK ? pg_builder_node(builder, name) : PG_ROOT;
}

static uint64_t call_key(const pg_node *node)
{
    return pg_pack(node->stem, node->call);
}

/* Whether the node goes this way. Meanwhile fetches the place of one that comes later. */
static bool goes(const pg_graph *graph, uint32_t id, pg_direction direction, const pg_map *calls)
{
    const pg_node *later = &graph->nodes.at[PG_MIN(id + PG_PREFETCH_TURNS, graph->nodes.count - 1)];

    if (later->direction == direction)
        pg_map_prefetch(calls, call_key(later));
    return graph->nodes.at[id].direction == direction && graph->nodes.at[id].kind != PG_GRADIENTS;
}

void pg_link_twins(pg_graph *graph)
{
    pg_map backward = {0};
    uint32_t count = 0;

    PG_EACH (node, graph->nodes)
        count += node->direction == PG_BACKWARD;
    pg_index_reserve(&backward.index, count);
    for (uint32_t id = 0; id < graph->nodes.count; id++)
        if (goes(graph, id, PG_BACKWARD, &backward))
            pg_map_at(&backward, call_key(&graph->nodes.at[id]), id);
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        pg_node *node = &graph->nodes.at[id];

        if (goes(graph, id, PG_FORWARD, &backward) &&
            (node->twin = pg_map_get(&backward, call_key(node))) != PG_NONE)
            graph->nodes.at[node->twin].twin = id;
    }
    pg_map_free(&backward);
}
