#include "report/vis.h"

#include <math.h>
#include <pthread.h>

#include "base/files.h"
#include "base/json_write.h"
#include "base/parallel.h"
#include "builder/folders.h"
#include "builder/stacks.h"
#include "compare/explain.h"
#include "report/slot_fields.h"

enum { CHUNK_NODES = 256 }; /* about half a megabyte, which stays in the cache until it is written */

/* Pieces of JSON that recur, rendered once. */
typedef struct {
    pg_text text;
    PG_VEC(size_t) ends;
} snippets;

struct side {
    snippets names, stacks;
    uint32_t *stack_of; /* by node */
    uint32_t chunks;
};

struct pg_vis {
    const pg_comparison *comparison;
    bool complete_stack;
    struct side side[PG_SIDE_COUNT];
    uint32_t *pair_of; /* by target slot */
};

static void end_snippet(snippets *list)
{
    PG_PUSH(list->ends, list->text.size);
}

static pg_view snippet(const snippets *list, uint32_t index)
{
    size_t start = index ? list->ends.at[index - 1] : 0;

    return (pg_view){list->text.at + start, list->ends.at[index] - start};
}

static void add_stack(snippets *stacks, const pg_graph *graph, pg_span frames)
{
    pg_text_add_char(&stacks->text, '[');
    for (uint32_t i = 0; i < frames.count; i++)
        pg_json_view(&stacks->text, NULL, pg_graph_string(graph, graph->frames.at[frames.first + i]));
    pg_json_end_array(&stacks->text);
    end_snippet(stacks);
}

static pg_status prepare_side(void *context, uint32_t index, pg_error *err)
{
    pg_vis *vis = context;
    const pg_graph *graph = vis->comparison->graph[index];
    struct side *side = &vis->side[index];
    pg_map by_caller = {0}, by_frames = {0};

    (void)err;
    side->chunks = (graph->nodes.count + CHUNK_NODES - 1) / CHUNK_NODES;
    side->stack_of = pg_alloc_ids(graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        uint32_t *stack =
            pg_map_at(&by_caller, pg_pack(graph->nodes.at[node].stack, graph->nodes.at[node].stem), PG_NONE);

        if (*stack == PG_NONE) {
            pg_span frames =
                vis->complete_stack ? pg_node_stack(graph, node)->frames : pg_short_stack(graph, node);

            *stack = *pg_map_at(&by_frames, pg_pack(frames.first, frames.count), side->stacks.ends.count);
            if (*stack == side->stacks.ends.count)
                add_stack(&side->stacks, graph, frames);
        }
        side->stack_of[node] = *stack;
        pg_text_add_char(&side->names.text, '"');
        pg_json_escape(&side->names.text, pg_node_name(graph, node));
        pg_text_add_char(&side->names.text, '"');
        end_snippet(&side->names);
    }
    pg_map_free(&by_caller);
    pg_map_free(&by_frames);
    return PG_OK;
}

pg_vis *pg_vis_new(const pg_comparison *comparison, bool complete_stack)
{
    pg_vis *vis = pg_alloc(1, sizeof *vis);
    pg_error never;

    *vis = (pg_vis){comparison, complete_stack,
                    .pair_of = pg_alloc_ids(comparison->graph[PG_TARGET]->slots.count)};
    pg_parallel(comparison->graph[PG_GOLDEN] ? PG_SIDE_COUNT : 1, prepare_side, vis, &never);
    for (uint32_t i = comparison->pairs.count; i-- > 0;) /* a node's own match comes before its copy's */
        if (comparison->pairs.at[i].slot[PG_TARGET] != PG_NONE &&
            comparison->pairs.at[i].slot[PG_GOLDEN] != PG_NONE)
            vis->pair_of[comparison->pairs.at[i].slot[PG_TARGET]] = i;
    return vis;
}

void pg_vis_free(pg_vis *vis)
{
    if (!vis)
        return;
    for (struct side *side = vis->side; side < vis->side + PG_SIDE_COUNT; side++) {
        free(side->names.text.at);
        free(side->names.ends.at);
        free(side->stacks.text.at);
        free(side->stacks.ends.at);
        free(side->stack_of);
    }
    free(vis->pair_of);
    free(vis);
}

uint32_t pg_vis_chunk_count(const pg_vis *vis)
{
    return vis->side[PG_TARGET].chunks + vis->side[PG_GOLDEN].chunks;
}

/* One chunk while it is rendered. A tensor recurs in neighbouring nodes, so its fields are copied from where
 * the chunk last had them. */
struct page {
    pg_text *out, label;
    const pg_vis *vis;
    pg_side side;
    const pg_graph *graph;
    struct recent {
        uint64_t values; /* of the two sides */
        size_t start, size;
    } recent[256];
};

static void add_name(const struct page *page, pg_side side, const char *key, uint32_t node)
{
    pg_json_begin(page->out, key);
    pg_text_add_view(page->out, snippet(&page->vis->side[side].names, node));
}

static void add_fields(struct page *page, uint32_t slot)
{
    const pg_comparison *comparison = page->vis->comparison;
    uint32_t value = page->graph->slots.at[slot].value,
             index = page->side == PG_TARGET && value ? page->vis->pair_of[slot] : PG_NONE;
    const pg_slot_pair *pair = index == PG_NONE ? NULL : &comparison->pairs.at[index];
    uint64_t values =
        pg_pack(value, pair ? comparison->graph[PG_GOLDEN]->slots.at[pair->slot[PG_GOLDEN]].value : PG_NONE);
    struct recent *recent = &page->recent[pg_mix(0, values) % PG_COUNT(page->recent)];
    pg_text *out = page->out;

    if (recent->size && recent->values == values) {
        pg_text_room(out, recent->size);
        pg_text_add_view(out, (pg_view){out->at + recent->start, recent->size});
        return;
    }
    size_t start = out->size;
    pg_write_value_fields(out, page->graph, value);
    if (pair)
        pg_write_pair_metrics(out, comparison, pair);
    *recent = (struct recent){values, start, out->size - start};
}

static void add_slots(struct page *page, uint32_t node, bool outputs)
{
    pg_view name = snippet(&page->vis->side[page->side].names, node);
    pg_text *out = page->out;

    PG_EACH_SLOT (slot, page->graph, node) {
        pg_view file = pg_graph_string(page->graph, page->graph->slots.at[slot].data_name), stem = file;

        if ((page->graph->slots.at[slot].role == PG_OUTPUT) != outputs)
            continue;
        pg_take_last_segment(&stem);
        if (stem.size) { /* a slot with a file is named after it */
            pg_json_key(out, stem);
        } else {
            page->label.size = 0;
            pg_slot_label(&page->label, page->graph, slot);
            pg_json_begin(out, NULL);
            pg_text_add_view(out, name);
            out->at[out->size - 1] = '.';
            pg_json_escape(out, pg_text_view(&page->label));
            pg_text_add(out, "\":");
        }
        pg_text_add_char(out, '{');
        add_fields(page, slot);
        if (file.size)
            pg_json_view(out, "data_name", file);
        else if (page->graph->slots.at[slot].value)
            pg_json_raw(out, "data_name", "\"-1\"");
        pg_json_end_object(out);
    }
    pg_json_end_object(out);
}

static void add_path(const struct page *page, pg_side side, uint32_t node)
{
    if (node == PG_NONE)
        return;
    add_path(page, side, page->vis->comparison->graph[side]->nodes.at[node].parent);
    add_name(page, side, NULL, node);
}

static void add_verdict(struct page *page, uint32_t node)
{
    const pg_comparison *comparison = page->vis->comparison;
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

static void add_node(struct page *page, uint32_t id)
{
    static const char *const types[PG_KIND_COUNT] = {"0", "1", "9", "0"};
    const struct side *side = &page->vis->side[page->side];
    const pg_node *node = &page->graph->nodes.at[id];
    pg_string source = pg_node_stack(page->graph, id)->source;
    pg_text *out = page->out;

    pg_text_add(out, id ? ",\n" : "\n");
    pg_text_add_view(out, snippet(&side->names, id));
    pg_text_add(out, ":{");
    add_name(page, page->side, "id", id);
    pg_json_raw(out, "node_type", types[node->kind]);
    pg_json_object(out, "output_data");
    add_slots(page, id, true);
    pg_json_object(out, "input_data");
    add_slots(page, id, false);
    if (id == PG_ROOT)
        pg_json_string(out, "upnode", "None");
    else
        add_name(page, page->side, "upnode", node->parent);
    pg_json_array(out, "subnodes");
    PG_EACH_CHILD (child, page->graph, id)
        add_name(page, page->side, NULL, *child);
    pg_text_add(out, "],\"matched_node_link\":[");
    add_path(page, pg_other_side(page->side), pg_partner(page->vis->comparison, page->side, id));
    pg_text_add(out, "],\"suggestions\":{},\"stack_info\":");
    pg_text_add_view(out, snippet(&side->stacks, side->stack_of[id]));
    if (source)
        pg_json_view(out, "source", pg_graph_string(page->graph, source));
    if (node->parent == PG_ROOT)
        pg_json_integer(out, "micro_step_id", node->micro_step);
    add_verdict(page, id);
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
    static const char *const bands[][2] = {{"#FFFCF3", "[0,0.2]"},
                                           {"#FFEDBE", "[0.2,0.4]"},
                                           {"#FFDC7F", "[0.4,0.6]"},
                                           {"#FFC62E", "[0.6,0.8]"},
                                           {"#FF704D", "[0.8,1]"}};
    bool by_checksum = target->header.basis == PG_BY_CHECKSUM,
         by_structure = target->header.basis == PG_BY_STRUCTURE;

    pg_json_string(
        out, "ToolTip",
        by_checksum ? "{\"md5\": \"The checksum of the tensor's bytes\"}"
        : by_structure
            ? "{}"
            : "{\"Max diff\": \"Target Max less golden Max\", \"Min diff\": \"Target Min less golden Min\", "
              "\"Mean diff\": \"Target Mean less golden Mean\", \"L2norm diff\": \"Target Norm less golden "
              "Norm\"}");
    pg_json_object(out, "Colors");
    if (by_checksum) {
        add_color(out, "#FFFCF3", "[1,1]", "All checksums agree");
        add_color(out, "#FF704D", "[0,0]", "A checksum differs");
    }
    for (size_t i = 0; i < PG_COUNT(bands) && !by_checksum && !by_structure; i++)
        add_color(out, bands[i][0], bands[i][1], "The largest relative error among the outputs' statistics");
    add_color(out, "#C7C7C7", "[]", "Unmatched");
    pg_json_end_object(out);
    pg_json_integer(out, "MicroSteps", target->header.micro_steps);
    pg_json_string(out, "task", by_checksum ? "md5" : by_structure ? "structure" : "summary");
}

void pg_vis_render_chunk(pg_text *out, const pg_vis *vis, uint32_t chunk)
{
    pg_side side = chunk < vis->side[PG_TARGET].chunks ? PG_TARGET : PG_GOLDEN;
    struct page page = {.out = out, .vis = vis, .side = side, .graph = vis->comparison->graph[side]};
    const pg_graph *graph = page.graph;
    uint32_t first = (chunk - (side == PG_GOLDEN ? vis->side[PG_TARGET].chunks : 0)) * CHUNK_NODES;
    bool two_sided = vis->comparison->graph[PG_GOLDEN];

    out->size = 0;
    if (first == 0) {
        pg_text_add(out, !two_sided ? "{" : side == PG_TARGET ? "{\"NPU\":{" : "}},\"Bench\":{");
        add_name(&page, side, "root", PG_ROOT);
        pg_json_string(out, "dump_data_dir",
                       graph->header.dump_data_dir ? pg_graph_string(graph, graph->header.dump_data_dir).at
                                                   : NULL);
        pg_json_object(out, "node");
    }
    for (uint32_t node = first; node < graph->nodes.count && node < first + CHUNK_NODES; node++)
        add_node(&page, node);
    free(page.label.at);
    if (chunk + 1 < pg_vis_chunk_count(vis))
        return;
    pg_text_add(out, two_sided ? "}}" : "}");
    if (two_sided)
        add_legend(out, vis->comparison->graph[PG_TARGET]);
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
