#include "report/dump_files.h"

#include <math.h>

#include "base/files.h"
#include "base/groups.h"
#include "base/json_write.h"
#include "report/peers.h"

static void write_number(pg_text *out, const char *key, const pg_value *value, pg_stat stat)
{
    double number = value->stats[stat];

    pg_json_begin(out, key);
    if (value->stat_types[stat] == PG_STAT_BOOL)
        pg_text_add(out, number != 0 ? "true" : "false");
    else if (!isfinite(number))
        pg_text_add(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    else
        pg_stat_print(out, value, stat);
}

/* "[2, 16, 48] x2" becomes [2, 2, 16, 48]: the shards stacked, since the axis of the split is not known. */
static void write_shape(pg_text *out, const pg_graph *graph, const pg_form *form)
{
    pg_view shape = pg_graph_string(graph, form->shape);
    const char *times = strstr(shape.at, "] x");

    pg_json_array(out, "shape");
    if (times)
        pg_json_integer(out, NULL, strtol(times + 3, NULL, 10));
    for (const char *at = shape.at; *(at += strcspn(at, "0123456789x")) && *at != 'x';
         at += strspn(at, "0123456789"))
        pg_json_integer(out, NULL, strtol(at, NULL, 10));
    pg_json_end_array(out);
}

static void write_leaf(pg_text *out, const pg_graph *graph, uint32_t slot)
{
    const pg_value *value = pg_slot_value(graph, slot);
    const pg_form *form = pg_slot_form(graph, slot);

    if (form->kind == PG_NULL) {
        pg_json_null(out, NULL);
        return;
    }
    pg_json_object(out, NULL);
    pg_json_view(out, "type", pg_graph_string(graph, form->type));
    if (form->kind == PG_TENSOR) {
        pg_json_view(out, "dtype", pg_graph_string(graph, form->dtype_name));
        write_shape(out, graph, form);
        for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
            write_number(out, pg_stat_names[stat], value, stat);
    } else if (value->stat_types[PG_MAXIMUM]) {
        write_number(out, "value", value, PG_MAXIMUM);
    }
    if (form->kind == PG_TENSOR ? value->text : !value->stat_types[PG_MAXIMUM])
        pg_json_view(out, form->kind == PG_TENSOR ? "md5" : "value", pg_graph_string(graph, value->text));
    if (graph->slots.at[slot].requires_grad)
        pg_json_bool(out, "requires_grad", graph->slots.at[slot].requires_grad == PG_GRAD_ON);
    if (value->extra)
        pg_json_raw(out, NULL, pg_graph_string(graph, value->extra).at);
    pg_json_end_object(out);
}

/* Slots keyed 0, 2.0 and 2.1 become [leaf, [], {"0": leaf, "1": leaf}], which flattens to the same keys. */
static void write_list(pg_text *out, const pg_graph *graph, uint32_t node, pg_role role)
{
    enum { WIDEST_GAP = 1000 };
    unsigned long next = 0;
    bool nested = false;

    PG_EACH_SLOT (slot, graph, node) {
        if (graph->slots.at[slot].role != role)
            continue;
        pg_view rest = pg_graph_string(graph, graph->slots.at[slot].key), head = pg_take_first_segment(&rest);
        unsigned long index = pg_view_is_digits(head) ? strtoul(head.at, NULL, 10) : next;
        if (nested && (index >= next || !rest.size)) {
            pg_json_end_object(out);
            nested = false;
        }
        for (int gap = 0; next < index && gap < WIDEST_GAP; next++, gap++)
            pg_json_raw(out, NULL, "[]");
        if (rest.size && !nested)
            pg_json_object(out, NULL);
        if ((nested = rest.size))
            pg_json_key(out, rest);
        write_leaf(out, graph, slot);
        next = index + 1;
    }
    pg_text_add(out, nested ? "}]" : "]");
}

static void write_members(pg_text *out, const pg_graph *graph, uint32_t node, pg_role role)
{
    PG_EACH_SLOT (slot, graph, node) {
        if (graph->slots.at[slot].role != role)
            continue;
        pg_json_key(out, pg_graph_string(graph, graph->slots.at[slot].key));
        pg_text_add(out, role == PG_GRADIENT ? "[" : "");
        write_leaf(out, graph, slot);
        pg_text_add(out, role == PG_GRADIENT ? "]" : "");
    }
}

static void write_record(pg_text *out, const pg_graph *graph, uint32_t node)
{
    bool backward = graph->nodes.at[node].direction == PG_BACKWARD;

    pg_json_key(out, pg_node_name(graph, node));
    pg_json_object(out, NULL);
    write_members(out, graph, node, PG_GRADIENT);
    if (graph->nodes.at[node].kind != PG_GRADIENTS) {
        pg_json_array(out, backward ? "input" : "input_args");
        write_list(out, graph, node, PG_ARGUMENT);
        if (!backward) {
            pg_json_object(out, "input_kwargs");
            write_members(out, graph, node, PG_KEYWORD);
            pg_json_end_object(out);
        }
        pg_json_array(out, "output");
        write_list(out, graph, node, PG_OUTPUT);
    }
    if (graph->nodes.at[node].kind == PG_MODULE && !backward) {
        pg_json_object(out, "parameters");
        write_members(out, graph, node, PG_PARAMETER);
        pg_json_end_object(out);
    }
    if (pg_node_is_merged(graph, node))
        pg_write_merge_info(out, "parallel_merge_info", graph, node);
    pg_text_add(out, "}\n");
}

static void write_dump(pg_text *out, const pg_graph *graph)
{
    pg_json_view(out, "task", pg_graph_string(graph, graph->header.task));
    pg_json_view(out, "level", pg_graph_string(graph, graph->header.level));
    pg_json_view(out, "framework", pg_graph_string(graph, graph->header.framework));
    pg_json_null(out, "dump_data_dir");
    pg_json_bool(out, "is_merged", pg_graph_is_merged(graph));
    pg_json_object(out, "data");
    PG_EACH (node, graph->records)
        write_record(out, graph, *node);
    pg_json_end_object(out);
}

static void write_construct(pg_text *out, const pg_graph *graph)
{
    pg_ids nodes = {0};

    pg_node_subtree(&nodes, graph, PG_ROOT);
    PG_EACH (node, nodes) {
        if (*node == PG_ROOT || graph->nodes.at[*node].kind == PG_COLLECTION ||
            graph->nodes.at[*node].kind == PG_GRADIENTS)
            continue;
        uint32_t owner = pg_node_owner(graph, *node);
        pg_json_key(out, pg_node_name(graph, *node));
        pg_json_string(out, NULL, owner == PG_ROOT ? NULL : pg_node_name(graph, owner).at);
        pg_text_add_char(out, '\n');
    }
    free(nodes.at);
}

static void write_stacks(pg_text *out, const pg_graph *graph)
{
    uint32_t *stack_of = pg_alloc_ids(graph->nodes.count), written = 0;

    for (uint32_t node = 0; node < graph->nodes.count; node++)
        stack_of[node] = graph->nodes.at[node].direction == PG_BACKWARD ? 0 : graph->nodes.at[node].stack;
    pg_groups users = pg_group(NULL, graph->nodes.count, stack_of, graph->stacks.count);
    for (uint32_t id = 1; id < graph->stacks.count; id++) {
        pg_span nodes = pg_group_span(&users, id), frames = graph->stacks.at[id].frames;

        pg_json_begin(out, NULL);
        pg_text_printf(out, "\"%u\":[[", written++);
        for (uint32_t i = 0; i < nodes.count; i++)
            pg_json_view(out, NULL, pg_node_name(graph, users.ids.at[nodes.first + i]));
        pg_text_add(out, "],[");
        for (uint32_t i = 0; i < frames.count; i++)
            pg_json_view(out, NULL, pg_graph_string(graph, graph->frames.at[frames.first + i]));
        pg_text_add(out, "]]\n");
    }
    pg_groups_free(&users);
    free(stack_of);
}

pg_status pg_dump_files_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                              const char *folder, pg_error *err)
{
    static const struct {
        const char *name;
        void (*write)(pg_text *out, const pg_graph *graph);
    } files[] = {
        {"dump.json", write_dump}, {"construct.json", write_construct}, {"stack.json", write_stacks}};
    char *home = pg_format("%s/step%u/rank%u", folder, place.step, place.rank);
    char *existing = pg_format("%s/step%u/rank%u/dump.json", options->output, place.step, place.rank);
    pg_text text = {0};
    pg_status status =
        pg_exists(existing)
            ? pg_fail(err, PG_BAD_INPUT,
                      "%s exists, and may be a recorded dump; remove it, or write elsewhere", existing)
            : pg_make_folders(home, err);

    for (size_t i = 0; i < PG_COUNT(files) && status == PG_OK; i++) {
        char *path = pg_join_path(home, files[i].name);

        text.size = 0;
        pg_json_object(&text, NULL);
        files[i].write(&text, comparison->graph[PG_TARGET]);
        pg_text_add(&text, "}\n");
        status = pg_write_file(path, pg_text_view(&text), err);
        free(path);
    }
    free(text.at);
    free(existing);
    free(home);
    return status;
}
