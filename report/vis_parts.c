#include "report/vis_parts.h"

#include "base/json_write.h"
#include "base/parallel.h"
#include "builder/stacks.h"
#include "report/slot_fields.h"

const char *const pg_vis_node_types[PG_KIND_COUNT] = {"0", "1", "9", "0"};

static void end_snippet(pg_snippets *list)
{
    PG_PUSH(list->ends, list->text.size);
}

static void add_stack(pg_snippets *stacks, const pg_graph *graph, pg_span frames)
{
    pg_text_add_char(&stacks->text, '[');
    for (uint32_t i = 0; i < frames.count; i++)
        pg_json_view(&stacks->text, NULL, pg_graph_string(graph, graph->frames.at[frames.first + i]));
    pg_json_end_array(&stacks->text);
    end_snippet(stacks);
}

static pg_status prepare_side(void *context, uint32_t index, pg_error *err)
{
    pg_vis_parts *parts = context;
    const pg_graph *graph = parts->comparison->graph[index];
    struct pg_vis_side *side = &parts->side[index];
    pg_map by_caller = {0}, by_frames = {0};

    (void)err;
    side->stack_of = pg_alloc_ids(graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        uint32_t *stack =
            pg_map_at(&by_caller, pg_pack(graph->nodes.at[node].stack, graph->nodes.at[node].stem), PG_NONE);

        if (*stack == PG_NONE) {
            pg_span frames =
                parts->complete_stack ? pg_node_stack(graph, node)->frames : pg_short_stack(graph, node);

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

void pg_vis_parts_prepare(pg_vis_parts *parts, const pg_comparison *comparison, bool complete_stack)
{
    pg_error never;

    *parts = (pg_vis_parts){comparison, complete_stack,
                            .pair_of = pg_alloc_ids(comparison->graph[PG_TARGET]->slots.count)};
    pg_parallel(comparison->graph[PG_GOLDEN] ? PG_SIDE_COUNT : 1, prepare_side, parts, &never);
    for (uint32_t i = comparison->pairs.count; i-- > 0;) /* a node's own match comes before its copy's */
        if (comparison->pairs.at[i].slot[PG_TARGET] != PG_NONE &&
            comparison->pairs.at[i].slot[PG_GOLDEN] != PG_NONE)
            parts->pair_of[comparison->pairs.at[i].slot[PG_TARGET]] = i;
}

void pg_vis_parts_free(pg_vis_parts *parts)
{
    for (struct pg_vis_side *side = parts->side; side < parts->side + PG_SIDE_COUNT; side++) {
        free(side->names.text.at);
        free(side->names.ends.at);
        free(side->stacks.text.at);
        free(side->stacks.ends.at);
        free(side->stack_of);
    }
    free(parts->pair_of);
}

static void add_name(const pg_vis_page *page, pg_side side, const char *key, uint32_t node)
{
    pg_json_begin(page->out, key);
    pg_text_add_view(page->out, pg_snippet(&page->parts->side[side].names, node));
}

void pg_vis_add_name(const pg_vis_page *page, const char *key, uint32_t node)
{
    add_name(page, page->side, key, node);
}

static const pg_slot_pair *pair_of(const pg_vis_page *page, uint32_t slot)
{
    uint32_t index =
        page->side == PG_TARGET && page->graph->slots.at[slot].value ? page->parts->pair_of[slot] : PG_NONE;

    return index == PG_NONE ? NULL : &page->parts->comparison->pairs.at[index];
}

static void add_fields(pg_vis_page *page, uint32_t slot, const pg_slot_pair *pair)
{
    const pg_comparison *comparison = page->parts->comparison;
    uint32_t value = page->graph->slots.at[slot].value;
    uint64_t values =
        pg_pack(value, pair ? comparison->graph[PG_GOLDEN]->slots.at[pair->slot[PG_GOLDEN]].value : PG_NONE);
    struct pg_vis_recent *recent = &page->recent[pg_mix(0, values) % PG_COUNT(page->recent)];
    pg_text *out = page->out;

    bool has_files = pair && pair->tensors; /* then equal statistics do not mean equal metrics */
    if (recent->size && recent->values == values && !has_files) {
        pg_text_room(out, recent->size);
        pg_text_add_view(out, (pg_view){out->at + recent->start, recent->size});
        return;
    }
    size_t start = out->size;
    pg_write_value_fields(out, page->graph, value);
    if (pair && !(page->end_slot && page->graph->header.basis == PG_BY_CHECKSUM))
        pg_write_pair_metrics(out, comparison, pair);
    *recent = (struct pg_vis_recent){values, start, has_files ? 0 : out->size - start};
}

void pg_vis_add_slots(pg_vis_page *page, const char *key, uint32_t node, bool outputs)
{
    pg_view name = pg_snippet(&page->parts->side[page->side].names, node);
    pg_text *out = page->out;

    pg_json_object(out, key);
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
        const pg_slot_pair *pair = pair_of(page, slot);
        pg_text_add_char(out, '{');
        add_fields(page, slot, pair);
        if (file.size)
            pg_json_view(out, "data_name", file);
        else if (page->graph->slots.at[slot].value)
            pg_json_raw(out, "data_name", "\"-1\"");
        if (page->end_slot)
            page->end_slot(page, slot, pair);
        pg_json_end_object(out);
    }
    pg_json_end_object(out);
}

static void add_path(const pg_vis_page *page, pg_side side, uint32_t node)
{
    if (node == PG_NONE)
        return;
    add_path(page, side, page->parts->comparison->graph[side]->nodes.at[node].parent);
    add_name(page, side, NULL, node);
}

void pg_vis_add_link(const pg_vis_page *page, const char *key, uint32_t node)
{
    pg_json_array(page->out, key);
    add_path(page, pg_other_side(page->side), pg_partner(page->parts->comparison, page->side, node));
    pg_json_end_array(page->out);
}

void pg_vis_add_children(const pg_vis_page *page, const char *key, uint32_t node)
{
    pg_json_array(page->out, key);
    PG_EACH_CHILD (child, page->graph, node)
        if (!pg_is_filtered_out(page->parts->comparison, page->side, *child))
            add_name(page, page->side, NULL, *child);
    pg_json_end_array(page->out);
}

const char *pg_vis_task(pg_basis basis)
{
    return basis == PG_BY_CHECKSUM    ? "md5"
           : basis == PG_BY_STRUCTURE ? "structure"
           : basis == PG_BY_TENSOR    ? "all"
                                      : "summary";
}

const char *pg_vis_tool_tip(pg_basis basis)
{
    if (basis == PG_BY_CHECKSUM)
        return "{\"md5\": \"The checksum of the tensor's bytes\"}";
    if (basis == PG_BY_STRUCTURE)
        return "{}";
    if (basis == PG_BY_TENSOR)
        return "{\"Cosine\": \"The cosine of the angle between the tensors\", "
               "\"MaxAbsErr\": \"The largest error of an element\", "
               "\"MaxRelativeErr\": \"The largest error of an element over its golden value\", "
               "\"One Thousandth Err Ratio\": \"The share of elements that are off by less than 0.1%\", "
               "\"Five Thousandths Err Ratio\": \"The share of elements that are off by less than 0.5%\"}";
    return "{\"Max diff\": \"Target Max less golden Max\", \"Min diff\": \"Target Min less golden Min\", "
           "\"Mean diff\": \"Target Mean less golden Mean\", "
           "\"L2norm diff\": \"Target Norm less golden Norm\"}";
}
