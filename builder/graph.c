#include "builder/graph.h"

#include <math.h>
#include <strings.h>

const char *const pg_kind_names[] = {"module", "api", "collection", "gradients"};
const char *const pg_direction_names[] = {NULL, "forward", "backward"};
const char *const pg_overflow_names[] = {NULL, "medium", "high", "critical"};
const char *const pg_role_names[] = {"argument", "keyword", "output", "parameter", "gradient"};
const char *const pg_stat_names[] = {"Max", "Min", "Mean", "Norm"};

pg_graph *pg_graph_new(void)
{
    pg_graph *graph = pg_alloc(1, sizeof *graph);

    pg_pool_intern(&graph->strings, pg_view_of(""));
    PG_FILL(graph->values, 1);
    PG_FILL(graph->forms, 1);
    PG_FILL(graph->stacks, 1);
    return graph;
}

void pg_graph_free(pg_graph *graph)
{
    if (!graph)
        return;
    void *arrays[] = {graph->nodes.at,          graph->stems.at,           graph->slots.at,
                      graph->values.at,         graph->forms.at,           graph->stacks.at,
                      graph->notices.at,        graph->children.at,        graph->frames.at,
                      graph->records.at,        graph->merging.origins.at, graph->merging.slots.at,
                      graph->merging.pieces.at, graph->merging.ranks.at,   graph->kernels.at,
                      graph->tensor_origins.at, graph->kernel_words.at};

    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        free(arrays[i]);
    pg_pool_free(&graph->names);
    pg_pool_free(&graph->strings);
    free(graph);
}

void pg_graph_notice(pg_graph *graph, bool fails, char *text)
{
    PG_PUSH(graph->notices, {pg_pool_intern(&graph->strings, pg_view_of(text)), fails});
    free(text);
}

uint32_t pg_first_tensor(const pg_graph *graph, uint32_t node, bool result)
{
    PG_EACH_SLOT (slot, graph, node)
        if (pg_slot_is_result(graph, slot) == result && pg_slot_is_tensor(graph, slot))
            return slot;
    return PG_NONE;
}

uint32_t pg_node_owner(const pg_graph *graph, uint32_t node)
{
    do
        node = graph->nodes.at[node].parent;
    while (node != PG_NONE && graph->nodes.at[node].kind == PG_COLLECTION);
    return node;
}

void pg_node_members(pg_ids *out, const pg_graph *graph, uint32_t node)
{
    PG_EACH_CHILD (child, graph, node) {
        if (graph->nodes.at[*child].kind == PG_COLLECTION)
            pg_node_members(out, graph, *child);
        else
            PG_PUSH(*out, *child);
    }
}

bool pg_node_is_inside(const pg_graph *graph, uint32_t node, uint32_t ancestor)
{
    while (graph->nodes.at[node].depth > graph->nodes.at[ancestor].depth)
        node = graph->nodes.at[node].parent;
    return node == ancestor;
}

void pg_node_subtree(pg_ids *out, const pg_graph *graph, uint32_t node)
{
    PG_PUSH(*out, node);
    PG_EACH_CHILD (child, graph, node)
        pg_node_subtree(out, graph, *child);
}

void pg_slot_label(pg_text *out, const pg_graph *graph, uint32_t slot)
{
    static const char *const prefixes[PG_ROLE_COUNT] = {"input", "input", "output", "parameters", ""};
    const char *prefix = prefixes[graph->slots.at[slot].role];
    pg_view key = pg_graph_string(graph, graph->slots.at[slot].key);

    pg_text_add(out, prefix);
    if (*prefix && key.size)
        pg_text_add_char(out, '.');
    pg_text_add_view(out, key);
}

void pg_stat_print(pg_text *out, const pg_value *value, pg_stat stat)
{
    double number = value->stats[stat];

    if (value->stat_types[stat] == PG_STAT_NULL)
        pg_text_add(out, "null");
    else if (value->stat_types[stat] == PG_STAT_BOOL)
        pg_text_add(out, number != 0 ? "True" : "False");
    else if (value->stat_types[stat] == PG_STAT_INTEGER && fabs(number) < 0x1p63)
        pg_text_add_integer(out, (int64_t)number);
    else
        pg_text_add_double(out, number);
}

bool pg_value_is_bad(const pg_value *value)
{
    return !isfinite(value->stats[PG_MAXIMUM]) || !isfinite(value->stats[PG_MINIMUM]) ||
           !isfinite(value->stats[PG_MEAN]);
}

bool pg_value_has_nan(const pg_value *value)
{
    return isnan(value->stats[PG_MAXIMUM]) || isnan(value->stats[PG_MINIMUM]);
}

pg_dtype pg_dtype_named(pg_view name)
{
    static const struct {
        const char *prefix;
        pg_dtype dtype;
    } spellings[] = {
        {"bool", PG_DTYPE_BOOL},       {"int", PG_DTYPE_INTEGER},       {"uint", PG_DTYPE_INTEGER},
        {"qint", PG_DTYPE_INTEGER},    {"bfloat16", PG_DTYPE_BFLOAT16}, {"float16", PG_DTYPE_FLOAT16},
        {"float32", PG_DTYPE_FLOAT32}, {"float64", PG_DTYPE_FLOAT64},   {"float8", PG_DTYPE_FLOAT8},
        {"hifloat8", PG_DTYPE_FLOAT8}, {"float4", PG_DTYPE_FLOAT8},     {"complex", PG_DTYPE_COMPLEX},
    };
    pg_view last = pg_take_last_segment(&name);

    for (size_t i = 0; i < PG_COUNT(spellings); i++)
        if (strncasecmp(last.at, spellings[i].prefix, strlen(spellings[i].prefix)) == 0)
            return spellings[i].dtype;
    return PG_DTYPE_OTHER;
}
