#include "report/vis.h"

#include <math.h>
#include <pthread.h>

#include "base/files.h"
#include "base/json_write.h"
#include "base/parallel.h"
#include "builder/folders.h"
#include "compare/explain.h"
#include "compare/links.h"
#include "report/peers.h"
#include "report/slot_fields.h"
#include "report/vis_parts.h"

enum { CHUNK_NODES = 256 }; /* about half a megabyte, which stays in the cache until it is written */

struct pg_vis {
    pg_vis_parts parts;
    uint32_t chunks[PG_SIDE_COUNT];
};

pg_vis *pg_vis_new(const pg_comparison *comparison, bool complete_stack)
{
    pg_vis *vis = pg_alloc(1, sizeof *vis);

    pg_vis_parts_prepare(&vis->parts, comparison, complete_stack);
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++)
        vis->chunks[side] = (comparison->graph[side]->nodes.count + CHUNK_NODES - 1) / CHUNK_NODES;
    return vis;
}

void pg_vis_free(pg_vis *vis)
{
    if (vis)
        pg_vis_parts_free(&vis->parts);
    free(vis);
}

uint32_t pg_vis_chunk_count(const pg_vis *vis)
{
    return vis->chunks[PG_TARGET] + vis->chunks[PG_GOLDEN];
}

static void add_verdict(pg_vis_page *page, uint32_t node)
{
    const pg_comparison *comparison = page->parts->comparison;
    pg_state state = comparison->standing[page->side].at[node].state;
    double index = page->side == PG_TARGET ? pg_precision_index(comparison, node) : NAN;
    pg_text *out = page->out;

    pg_json_object(out, "data");
    if (!isnan(index))
        pg_json_double(out, "precision_index", index);
    if (!isnan(index) && page->graph->header.basis == PG_BY_CHECKSUM)
        pg_json_string(out, "Result", index == 1 ? "pass" : "Different");
    if (page->graph->nodes.at[node].overflow)
        pg_json_string(out, "overflow_level", pg_overflow_names[page->graph->nodes.at[node].overflow]);
    pg_json_string(out, "verdict", pg_state_names[state]);
    if (page->graph->nodes.at[node].children.count)
        pg_json_string(out, "worst", pg_state_names[comparison->standing[page->side].at[node].worst]);
    if (page->side == PG_TARGET && pg_match_of(comparison, PG_TARGET, node))
        pg_json_string(out, "match_rule", pg_rule_names[pg_match_of(comparison, PG_TARGET, node)->rule]);
    if (page->side == PG_TARGET && (state == PG_WARNING || state == PG_ERROR)) {
        page->label.size = 0;
        pg_explain(&page->label, comparison, node);
        pg_json_view(out, "reason", pg_text_view(&page->label));
    }
    pg_json_end_object(out);
}

static void add_node(pg_vis_page *page, uint32_t id)
{
    const struct pg_vis_side *side = &page->parts->side[page->side];
    const pg_node *node = &page->graph->nodes.at[id];
    pg_string source = pg_node_stack(page->graph, id)->source;
    pg_text *out = page->out;

    pg_text_add(out, id ? ",\n" : "\n");
    pg_text_add_view(out, pg_snippet(&side->names, id));
    pg_text_add(out, ":{");
    pg_vis_add_name(page, "id", id);
    pg_json_raw(out, "node_type", pg_vis_node_types[node->kind]);
    pg_vis_add_slots(page, "output_data", id, true);
    pg_vis_add_slots(page, "input_data", id, false);
    if (id == PG_ROOT)
        pg_json_string(out, "upnode", "None");
    else
        pg_vis_add_name(page, "upnode", node->parent);
    pg_vis_add_children(page, "subnodes", id);
    pg_vis_add_link(page, "matched_node_link", id);
    pg_text_add(out, ",\"suggestions\":{},\"stack_info\":");
    pg_text_add_view(out, pg_snippet(&side->stacks, side->stack_of[id]));
    if (source)
        pg_json_view(out, "source", pg_graph_string(page->graph, source));
    if (node->parent == PG_ROOT)
        pg_json_integer(out, "micro_step_id", node->micro_step);
    add_verdict(page, id);
    if (pg_node_is_merged(page->graph, id))
        pg_write_merge_info(out, "parallel_merge_info", page->graph, id);
    if (pg_links_of(page->parts->comparison, page->side, id).count)
        pg_write_matched_distributed(out, "matched_distributed", page->parts->comparison, page->side, id,
                                     false);
    pg_json_end_object(out);
}

static void add_color(pg_text *out, const char *color, const char *range, const char *description)
{
    pg_json_object(out, color);
    pg_json_raw(out, "value", range);
    pg_json_string(out, "description", description);
    pg_json_end_object(out);
}

static void add_legend(pg_text *out, const pg_graph *target)
{
    static const char *const bands[][3] = {{"#FFFCF3", "[0,0.2]", "[0,0.05]"},
                                           {"#FFEDBE", "[0.2,0.4]", "[0.05,0.1]"},
                                           {"#FFDC7F", "[0.4,0.6]", "[0.1,0.15]"},
                                           {"#FFC62E", "[0.6,0.8]", "[0.15,0.2]"},
                                           {"#FF704D", "[0.8,1]", "[0.2,1]"}};
    bool by_checksum = target->header.basis == PG_BY_CHECKSUM,
         by_structure = target->header.basis == PG_BY_STRUCTURE,
         by_tensor = target->header.basis == PG_BY_TENSOR;

    pg_json_string(out, "ToolTip", pg_vis_tool_tip(target->header.basis));
    pg_json_object(out, "Colors");
    if (by_checksum) {
        add_color(out, "#FFFCF3", "[1,1]", "All checksums agree");
        add_color(out, "#FF704D", "[0,0]", "A checksum differs");
    }
    for (size_t i = 0; i < PG_COUNT(bands) && !by_checksum && !by_structure; i++)
        add_color(out, bands[i][0], bands[i][by_tensor ? 2 : 1],
                  by_tensor ? "How far the One Thousandth Err Ratio falls from the inputs to the outputs"
                            : "The largest relative error among the outputs' statistics");
    add_color(out, "#C7C7C7", "[]", "Unmatched");
    pg_json_end_object(out);
    pg_json_integer(out, "MicroSteps", target->header.micro_steps);
    pg_json_string(out, "task", pg_vis_task(target->header.basis));
}

void pg_vis_render_chunk(pg_text *out, const pg_vis *vis, uint32_t chunk)
{
    pg_side side = chunk < vis->chunks[PG_TARGET] ? PG_TARGET : PG_GOLDEN;
    pg_vis_page page = {
        .out = out, .parts = &vis->parts, .side = side, .graph = vis->parts.comparison->graph[side]};
    const pg_graph *graph = page.graph;
    uint32_t first = (chunk - (side == PG_GOLDEN ? vis->chunks[PG_TARGET] : 0)) * CHUNK_NODES;
    bool two_sided = vis->parts.comparison->graph[PG_GOLDEN];

    out->size = 0;
    if (first == 0) {
        pg_text_add(out, !two_sided ? "{" : side == PG_TARGET ? "{\"NPU\":{" : "}},\"Bench\":{");
        pg_vis_add_name(&page, "root", PG_ROOT);
        pg_json_string(out, "dump_data_dir",
                       graph->header.dump_data_dir ? pg_graph_string(graph, graph->header.dump_data_dir).at
                                                   : NULL);
        pg_json_object(out, "node");
    }
    for (uint32_t node = first; node < graph->nodes.count && node < first + CHUNK_NODES; node++)
        if (!pg_is_filtered_out(vis->parts.comparison, side, node))
            add_node(&page, node);
    free(page.label.at);
    if (chunk + 1 < pg_vis_chunk_count(vis))
        return;
    pg_text_add(out, two_sided ? "}}" : "}");
    if (two_sided)
        add_legend(out, vis->parts.comparison->graph[PG_TARGET]);
    else
        pg_json_integer(out, "MicroSteps", graph->header.micro_steps);
    pg_text_add(out, ",\"OverflowCheck\":true}\n");
}

/* Threads render chunks as they come, and take turns only to learn where each goes. */
struct vis_file {
    pg_vis *vis;
    pg_draft draft;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t placed;
    uint32_t next_to_render, next_to_place;
    uint64_t size;
};

static pg_status write_chunks(void *context, uint32_t worker, pg_error *err)
{
    struct vis_file *file = context;
    pg_status status = PG_OK;
    pg_text text = {0};

    (void)worker;
    while (status == PG_OK) {
        pthread_mutex_lock(&file->lock);
        uint32_t chunk = file->next_to_render++;
        pthread_mutex_unlock(&file->lock);
        if (chunk >= pg_vis_chunk_count(file->vis))
            break;
        pg_vis_render_chunk(&text, file->vis, chunk);
        pthread_mutex_lock(&file->lock);
        while (file->next_to_place != chunk)
            pthread_cond_wait(&file->placed, &file->lock);
        uint64_t offset = file->size;
        file->size += text.size;
        file->next_to_place++;
        pthread_cond_broadcast(&file->placed);
        pthread_mutex_unlock(&file->lock);
        status = pg_draft_write(&file->draft, text.at, text.size, offset, err);
    }
    free(text.at);
    return status;
}

static char *file_path(const char *folder, const char *kind, pg_place place, const pg_options *options)
{
    pg_folder_level level = options->vis_stamp ? options->vis_level : PG_RUN_FOLDER;
    pg_text path = {0};

    pg_text_printf(&path, "%s/%s", folder, kind);
    if (level == PG_RUN_FOLDER)
        pg_text_printf(&path, "_step%u", place.step);
    if (level != PG_WORKER_FOLDER)
        pg_text_printf(&path, "_rank%u", place.rank);
    if (options->vis_stamp)
        pg_text_printf(&path, "_%s", options->vis_stamp);
    pg_text_add(&path, ".vis");
    pg_text_string(&path);
    return path.at;
}

pg_status pg_vis_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                       const char *folder, pg_error *err)
{
    enum { WORKERS = 8 }; /* more would only queue for the file */
    struct vis_file file = {.lock = PTHREAD_MUTEX_INITIALIZER, .placed = PTHREAD_COND_INITIALIZER};
    char *path = file_path(folder, comparison->graph[PG_GOLDEN] ? "compare" : "build", place, options);
    pg_status status = pg_draft_open(&file.draft, path, err);

    free(path);
    if (status != PG_OK)
        return status;
    file.vis = pg_vis_new(comparison, options->complete_stack);
    status = pg_parallel(WORKERS, write_chunks, &file, err);
    pg_vis_free(file.vis);
    return pg_draft_close(&file.draft, status, err);
}
