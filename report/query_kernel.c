/* What the answers about a node add for a kernel: its task, and the ops that it replaces. */
#include "builder/kernel.h"
#include "report/query_index.h"

static void write_string_or_null(pg_text *out, const char *key, const pg_graph *graph, pg_string string)
{
    pg_json_string(out, key, string ? pg_graph_string(graph, string).at : NULL);
}

void pg_write_kernel_brief(pg_text *out, const pg_graph *graph, uint32_t node)
{
    const pg_kernel_facts *kernel = pg_node_kernel(graph, node);
    pg_text name = {0};

    if (!kernel)
        return;
    pg_kernel_full_name(&name, graph, node);
    uint32_t scope = graph->nodes.at[node].parent;
    size_t skipped =
        scope == PG_ROOT || scope == PG_NONE ? 0 : PG_MIN(pg_node_name(graph, scope).size, name.size);
    pg_json_object(out, "kernel");
    pg_json_string(out, "label", pg_text_string(&name) + skipped);
    pg_json_string(out, "task_class", pg_task_class_names[kernel->task_class]);
    write_string_or_null(out, "task_type", graph, kernel->task_type);
    if (kernel->duration >= 0 && kernel->duration < 1e15F)
        pg_text_printf(out, ",\"duration\":%.7g", kernel->duration);
    else
        pg_json_null(out, "duration");
    pg_json_integer(out, "originals", kernel->originals.count);
    pg_json_end_object(out);
    free(name.at);
}

void pg_write_kernel_detail(pg_text *out, const pg_graph *graph, uint32_t node)
{
    const pg_kernel_facts *kernel = pg_node_kernel(graph, node);
    pg_text text = {0};

    if (!kernel)
        return;
    pg_json_object(out, "kernel");
    pg_kernel_full_name(&text, graph, node);
    pg_json_view(out, "full_name", pg_text_view(&text));
    pg_json_integer(out, "task", kernel->task);
    pg_json_integer(out, "stream", kernel->stream);
    pg_json_bool(out, "in_ge_graph", kernel->graph_op);
    pg_json_bool(out, "added_by_compiler", kernel->added_by_compiler);
    pg_json_bool(out, "duration_is_mean", kernel->duration_is_mean);
    pg_json_array(out, "originals");
    for (uint32_t i = 0; i < PG_MIN(kernel->originals.count, PG_LARGEST_PAGE); i++) {
        pg_json_object(out, NULL);
        pg_json_view(out, "name", pg_kernel_word(graph, kernel->originals, i));
        pg_json_string(out, "type",
                       i < kernel->original_types.count ? pg_kernel_word(graph, kernel->original_types, i).at
                                                        : NULL);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
    pg_json_array(out, "passes");
    for (uint32_t i = 0; i < PG_MIN(kernel->passes.count, PG_LARGEST_PAGE); i++)
        pg_json_view(out, NULL, pg_kernel_word(graph, kernel->passes, i));
    pg_json_end_array(out);
    text.size = 0;
    if (kernel->overflow_status)
        pg_describe_overflow(&text, graph, kernel);
    pg_json_string(out, "overflow_record", text.size ? pg_text_string(&text) : NULL);
    pg_json_end_object(out);
    free(text.at);
}
