/* Checks a graph that came from a file, so that no id in it can lead outside an array or round in a circle.
 */
#include "builder/kernel.h"

static bool node_is_sound(const pg_graph *graph, uint32_t id)
{
    const pg_node *node = &graph->nodes.at[id];
    uint32_t count = graph->nodes.count;

    if (!pg_span_fits(node->children, graph->children.count) ||
        !pg_span_fits(node->slots, graph->slots.count) || node->stem >= graph->stems.count ||
        node->stack >= graph->stacks.count || !pg_is_id_or_none(node->twin, count) ||
        !pg_is_id_or_none(node->original, count) || !pg_is_id_or_none(node->order, graph->records.count) ||
        node->kind >= PG_KIND_COUNT || node->direction >= PG_DIRECTION_COUNT ||
        node->overflow >= PG_OVERFLOW_COUNT || node->depth > PG_MAX_TREE_DEPTH + 1 ||
        !pg_is_id_or_none(node->micro_step, graph->header.micro_steps))
        return false;
    PG_EACH_SLOT (slot, graph, id)
        if (graph->slots.at[slot].node != id)
            return false;
    return id == PG_ROOT ? node->parent == PG_NONE && node->depth == 0 && node->kind == PG_MODULE
                         : node->parent < count && graph->nodes.at[node->parent].depth + 1 == node->depth;
}

/* Every node but the root is its parent's child exactly once. */
static bool tree_is_sound(const pg_graph *graph)
{
    bool *listed = pg_alloc(graph->nodes.count, sizeof *listed), sound = true;
    uint32_t total = 1;

    for (uint32_t node = 0; sound && node < graph->nodes.count; node++) {
        sound = node_is_sound(graph, node);
        for (uint32_t i = 0; sound && i < graph->nodes.at[node].children.count; i++, total++) {
            uint32_t child = graph->children.at[graph->nodes.at[node].children.first + i];

            sound = child < graph->nodes.count && graph->nodes.at[child].parent == node && !listed[child];
            listed[sound ? child : 0] = true;
        }
    }
    free(listed);
    for (uint32_t i = 0; sound && i < graph->records.count; i++)
        sound = graph->records.at[i] < graph->nodes.count && graph->nodes.at[graph->records.at[i]].order == i;
    return sound && total == graph->nodes.count;
}

/* The length of the character or escape at the start of a JSON string's inside, as pg_json_escape() writes
 * it; 0 if there is none. */
static size_t escaped_length(const char *at, size_t left)
{
    if (*at != '\\')
        return (unsigned char)*at < ' ' || *at == '"' || *at == '<' ? 0 : pg_utf8_length((pg_view){at, left});
    if (at[1] == 'u')
        return at[2] != 'd' && strspn(at + 2, "0123456789abcdef") >= 4 ? 6 : 0;
    return at[1] && strchr("n\"\\", at[1]) ? 2 : 0;
}

/* A value's other keys go into JSON and HTML as they are, so they must be "key":"text" members and no more.
 */
static bool are_members(pg_view text)
{
    const char *at = text.at, *end = at + text.size;

    for (char separator = ':'; *at++ == '"'; separator = separator == ':' ? ',' : ':') {
        for (size_t length; (length = escaped_length(at, (size_t)(end - at)));)
            at += length;
        if (*at++ != '"')
            return false;
        if (*at != separator)
            return at == end && separator == ',';
        at++;
    }
    return false;
}

static bool extras_are_sound(const pg_graph *graph)
{
    bool *checked = pg_alloc(graph->strings.ends.count, sizeof *checked), sound = true;

    PG_EACH (value, graph->values) {
        sound &= !value->extra || checked[value->extra] || are_members(pg_graph_string(graph, value->extra));
        checked[value->extra] = true;
    }
    free(checked);
    return sound;
}

static bool data_is_sound(const pg_graph *graph)
{
    uint32_t strings = graph->strings.ends.count;
    const pg_graph_header *header = &graph->header;
    bool sound = header->folder < strings && header->task < strings && header->level < strings &&
                 header->framework < strings && header->dump_data_dir < strings &&
                 header->basis <= PG_BY_NOTHING && header->micro_steps <= PG_MAX_MICRO_STEPS;

    PG_EACH (stem, graph->stems)
        sound &= stem->name < strings && stem->op < strings && stem->path < strings;
    PG_EACH (slot, graph->slots)
        sound &= slot->node < graph->nodes.count && slot->key < strings && slot->data_name < strings &&
                 slot->value < graph->values.count && slot->role < PG_ROLE_COUNT &&
                 slot->requires_grad <= PG_GRAD_ON &&
                 pg_is_id_or_none(slot->producer, (uint32_t)(slot - graph->slots.at));
    PG_EACH (value, graph->values)
        sound &= value->form < graph->forms.count && value->text < strings && value->extra < strings;
    PG_EACH (form, graph->forms)
        sound &= form->type < strings && form->dtype_name < strings && form->shape < strings &&
                 form->kind <= PG_SCALAR && form->dtype < PG_DTYPE_COUNT;
    PG_EACH (stack, graph->stacks)
        sound &= pg_span_fits(stack->frames, graph->frames.count) && stack->source < strings &&
                 stack->code < strings;
    PG_EACH (frame, graph->frames)
        sound &= *frame < strings;
    PG_EACH (notice, graph->notices)
        sound &= notice->text < strings;
    return sound;
}

static bool merging_is_sound(const pg_graph *graph)
{
    const pg_merging *merging = &graph->merging;
    bool sound = !pg_graph_is_merged(graph) ||
                 (merging->origins.count == graph->nodes.count && merging->slots.count == graph->slots.count);

    PG_EACH (origin, merging->origins)
        sound &=
            pg_span_fits(origin->ranks, merging->ranks.count) && origin->name < graph->strings.ends.count;
    PG_EACH (slot, merging->slots)
        sound &= slot->pieces.count && pg_span_fits(slot->pieces, merging->pieces.count) &&
                 slot->kind < PG_MERGE_KIND_COUNT;
    PG_EACH (piece, merging->pieces)
        sound &= piece->value < graph->values.count;
    return sound;
}

bool pg_graph_restore(pg_graph *graph)
{
    return graph->nodes.count && graph->names.ends.count == graph->nodes.count && graph->values.count &&
           pg_pool_restore(&graph->names) && pg_pool_restore(&graph->strings) && data_is_sound(graph) &&
           extras_are_sound(graph) && tree_is_sound(graph) && pg_kernels_are_sound(graph) &&
           merging_is_sound(graph);
}
