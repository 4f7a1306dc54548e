/* The slots of a merged node: are the ranks' tensors replicas, shards or partial sums? One run can only tell
 * so much; compare/reconcile.c settles the rest by the other run's sizes. */
#include "builder/exchanges.h"
#include "builder/merger.h"
#include "builder/ops.h"

pg_string pg_import_string(pg_merger *merger, pg_source *source, pg_string id)
{
    if (source->strings[id] == PG_NONE)
        source->strings[id] =
            pg_pool_intern(&merger->builder.graph->strings, pg_graph_string(source->graph, id));
    return source->strings[id];
}

static uint32_t import_value(pg_merger *merger, pg_source *source, uint32_t id)
{
    if (source->values[id] == PG_NONE) {
        pg_value value = source->graph->values.at[id];
        pg_form form = source->graph->forms.at[value.form];

        value.text = form.kind == PG_TENSOR ? 0 : pg_import_string(merger, source, value.text);
        value.extra = pg_import_string(merger, source, value.extra);
        form.type = pg_import_string(merger, source, form.type);
        form.dtype_name = pg_import_string(merger, source, form.dtype_name);
        form.shape = pg_import_string(merger, source, form.shape);
        source->values[id] = pg_make_value(&merger->maker, value, form);
    }
    return source->values[id];
}

/* The slot that first held this tensor. */
static uint32_t origin_of(const pg_graph *graph, uint32_t slot)
{
    for (int hops = 0; hops < 64 && graph->slots.at[slot].producer != PG_NONE; hops++)
        slot = graph->slots.at[slot].producer;
    return slot;
}

/* Whether all of a group's ranks share this source's stage; without a list, the group is every rank. */
static bool stays_in_stage(const pg_merger *merger, const pg_source *source, const pg_ids *group)
{
    pg_seat own = source->seat;

    PG_EACH (rank, *group)
        if (pg_seat_of(merger->layout, *rank).stage != own.stage ||
            pg_seat_of(merger->layout, *rank).replica != own.replica)
            return false;
    return group->count ||
           (merger->layout->sizes[PG_PP] == 1 && merger->layout->sizes[PG_DP] == merger->layout->pooled);
}

static void find_partial_sums_of(pg_merger *merger, pg_source *source, bool *warned)
{
    const pg_graph *graph = source->graph;
    uint32_t *traits = pg_stem_traits(graph);
    pg_ids group = {0};

    PG_EACH (id, graph->records) {
        const pg_node *node = &graph->nodes.at[*id];

        if (!(traits[node->stem] & PG_OP_SUMS_RANKS) || node->direction != PG_FORWARD)
            continue;
        pg_exchange_group(&group, graph, *id);
        if (stays_in_stage(merger, source, &group)) {
            PG_EACH_SLOT (slot, graph, *id)
                if (!pg_slot_is_result(graph, slot) && pg_slot_is_tensor(graph, slot) &&
                    !pg_slot_is_excused(graph, slot, traits[node->stem]))
                    source->reducers[origin_of(graph, slot)] = *id;
        } else if (!*warned && group.count &&
                   pg_view_contains(pg_node_op(graph, node->parent), "RowParallel")) {
            *warned = true;
            pg_graph_notice(merger->builder.graph, false,
                            pg_format("on rank %u, %s sums over ranks that the layout does not put together; "
                                      "check tp and order",
                                      source->seat.rank, pg_node_name(graph, *id).at));
        }
    }
    free(group.at);
    free(traits);
}

void pg_find_partial_sums(pg_merger *merger)
{
    bool warned = false;

    for (uint32_t i = 0; i < merger->source_count; i++)
        find_partial_sums_of(merger, &merger->sources[i], &warned);
}

static const pg_node *node_of(const pg_merger *merger, const pg_part *part)
{
    return &merger->sources[part->source].graph->nodes.at[part->node];
}

/* The same slot of another part, or PG_NONE. Gradients come in any order. */
static uint32_t find_slot(pg_merger *merger, const pg_part *part, const pg_part *model, uint32_t model_slot)
{
    enum { REACH = 64 };
    pg_source *source = &merger->sources[part->source], *other = &merger->sources[model->source];
    pg_slot wanted = other->graph->slots.at[model_slot];
    pg_span slots = node_of(merger, part)->slots;

    for (uint32_t i = 0; i < PG_MIN(slots.count, REACH); i++) {
        uint32_t slot = slots.first + (model_slot - node_of(merger, model)->slots.first + i) % slots.count;

        if (source->graph->slots.at[slot].role == wanted.role &&
            pg_import_string(merger, source, source->graph->slots.at[slot].key) ==
                pg_import_string(merger, other, wanted.key))
            return slot;
    }
    return PG_NONE;
}

static pg_span gather_pieces(pg_merger *merger, uint32_t entry, const pg_part *model, uint32_t model_slot)
{
    pg_graph *graph = merger->builder.graph;
    pg_span parts = pg_group_span(&merger->parts_of, entry);
    uint32_t first = graph->merging.pieces.count;

    for (uint32_t i = 0; i < parts.count; i++) {
        const pg_part *part = &merger->parts.at[merger->parts_of.ids.at[parts.first + i]];
        pg_source *source = &merger->sources[part->source];
        uint32_t slot = part->stage == model->stage ? find_slot(merger, part, model, model_slot) : PG_NONE;

        if (slot != PG_NONE)
            PG_PUSH(graph->merging.pieces,
                    {source->seat.rank, import_value(merger, source, source->graph->slots.at[slot].value)});
    }
    return (pg_span){first, graph->merging.pieces.count - first};
}

/* The sum that a later collective makes of this tensor, or PG_NONE. */
static uint32_t sum_over_ranks(pg_merger *merger, const pg_part *model, uint32_t slot)
{
    const pg_source *source = &merger->sources[model->source];
    pg_graph *graph = merger->builder.graph;
    uint32_t reducer = source->reducers[origin_of(source->graph, slot)], sum = PG_NONE;

    if (reducer == PG_NONE)
        return PG_NONE;
    PG_EACH_SLOT (result, source->graph, reducer) {
        if (sum != PG_NONE || !pg_slot_is_result(source->graph, result) ||
            !pg_slot_is_tensor(source->graph, result))
            continue;
        pg_span pieces = gather_pieces(merger, source->entries[reducer],
                                       &(pg_part){model->source, reducer, model->stage}, result);
        sum = pieces.count ? pg_join_pieces(&merger->maker, pieces, true) : PG_NONE;
        graph->merging.pieces.count = pieces.first;
    }
    return sum;
}

enum split { NOT_STATED, STATED_SHARD, STATED_REPLICA, STATED_PARTIAL };

/* What a DTensor's placements or the class of a weight's module say. */
static enum split stated_split(const pg_graph *graph, uint32_t slot)
{
    const pg_slot *own = &graph->slots.at[slot];
    pg_view extra = pg_graph_string(graph, pg_slot_value(graph, slot)->extra);
    uint32_t module =
        graph->nodes.at[own->node].kind == PG_API ? graph->nodes.at[own->node].parent : own->node;

    if (pg_view_contains(extra, "\"placements\""))
        return pg_view_contains(extra, "Partial") ? STATED_PARTIAL
               : pg_view_contains(extra, "Shard") ? STATED_SHARD
                                                  : STATED_REPLICA;
    PG_EACH_SLOT (parameter, graph, module) {
        if (graph->slots.at[parameter].role != PG_PARAMETER ||
            graph->slots.at[parameter].value != own->value || pg_slot_is_result(graph, slot))
            continue;
        pg_view class = pg_node_op(graph, module),
                name = pg_graph_string(graph, graph->slots.at[parameter].key);
        if (pg_view_contains(name, "norm") ||
            (pg_view_contains(class, "RowParallel") && pg_view_is(name, "bias")))
            return STATED_REPLICA;
        if (pg_view_contains(class, "ColumnParallel") || pg_view_contains(class, "RowParallel") ||
            pg_view_contains(class, "VocabParallel"))
            return STATED_SHARD;
        return pg_view_ends(class, "Norm") ? STATED_REPLICA : NOT_STATED;
    }
    return NOT_STATED;
}

static uint32_t merge_tensor(pg_slot_merge *merge, pg_merger *merger, const pg_part *model, uint32_t slot)
{
    pg_value_maker *maker = &merger->maker;
    uint32_t first = maker->graph->merging.pieces.at[merge->pieces.first].value,
             whole = pg_join_pieces(maker, merge->pieces, true);
    enum split stated = stated_split(merger->sources[model->source].graph, slot);
    uint32_t sum = whole == first ? PG_NONE : sum_over_ranks(merger, model, slot),
             shards = merger->layout->sizes[PG_TP];

    if (sum != PG_NONE) {
        pg_form form = maker->graph->forms.at[maker->graph->values.at[first].form],
                summed = maker->graph->forms.at[maker->graph->values.at[sum].form];

        merge->kind = PG_MERGE_SUM;
        return pg_make_value(maker, maker->graph->values.at[sum],
                             form.elements == summed.elements ? form : summed);
    }
    if (stated == STATED_PARTIAL) {
        merge->kind = PG_MERGE_UNKNOWN;
        return pg_value_without_numbers(maker, first);
    }
    if (whole == first) {
        merge->kind = stated == STATED_SHARD && shards > 1 ? PG_MERGE_SHARDS : PG_MERGE_REPLICAS;
        return merge->kind == PG_MERGE_SHARDS ? pg_repeat_value(maker, first, shards) : first;
    }
    merge->kind = stated == STATED_REPLICA ? PG_MERGE_DIVERGED : PG_MERGE_SHARDS;
    return stated == STATED_REPLICA && !pg_value_is_bad(&maker->graph->values.at[whole]) ? first : whole;
}

static void merge_slot(pg_merger *merger, uint32_t entry, uint32_t node, const pg_part *model, uint32_t slot)
{
    pg_graph *graph = merger->builder.graph;
    pg_source *source = &merger->sources[model->source];
    const pg_slot *own = &source->graph->slots.at[slot];
    pg_slot_merge merge = {gather_pieces(merger, entry, model, slot), PG_MERGE_REPLICAS};
    uint32_t value = import_value(merger, source, own->value);
    bool all_tensors = true, all_equal = true;

    for (uint32_t i = 0; i < merge.pieces.count; i++) {
        uint32_t piece = graph->merging.pieces.at[merge.pieces.first + i].value;

        all_tensors &= graph->forms.at[graph->values.at[piece].form].kind == PG_TENSOR;
        all_equal &= piece == value;
    }
    if (merge.pieces.count == 1)
        merge.kind = PG_MERGE_ONE_RANK;
    else if (all_tensors)
        value = merge_tensor(&merge, merger, model, slot);
    else if (!all_equal)
        merge.kind = PG_MERGE_UNKNOWN;
    PG_PUSH(graph->slots, {node, pg_import_string(merger, source, own->key), value, 0, PG_NONE, own->role,
                           own->requires_grad});
    PG_PUSH(graph->merging.slots, merge);
}

/* Of the parts with records, the first on the earliest or the latest stage. */
static const pg_part *part_at_end(const pg_merger *merger, uint32_t entry, bool latest)
{
    pg_span parts = pg_group_span(&merger->parts_of, entry);
    const pg_part *chosen = NULL;

    for (uint32_t i = 0; i < parts.count; i++) {
        const pg_part *part = &merger->parts.at[merger->parts_of.ids.at[parts.first + i]];

        if (node_of(merger, part)->order != PG_NONE &&
            (!chosen || (latest ? part->stage > chosen->stage : part->stage < chosen->stage)))
            chosen = part;
    }
    return chosen;
}

void pg_merge_slots(pg_merger *merger, uint32_t entry, uint32_t node)
{
    bool backward = merger->builder.graph->nodes.at[node].direction == PG_BACKWARD;
    /* A module that spans stages takes its inputs on the first, and gives its outputs on the last. */
    const pg_part *taking = part_at_end(merger, entry, backward),
                  *giving = part_at_end(merger, entry, !backward);

    for (pg_role role = 0; role < PG_ROLE_COUNT && taking && giving; role++) {
        const pg_part *model = role == PG_OUTPUT ? giving : taking;
        const pg_graph *graph = merger->sources[model->source].graph;

        PG_EACH_SLOT (slot, graph, model->node)
            if (graph->slots.at[slot].role == role)
                merge_slot(merger, entry, node, model, slot);
    }
}
