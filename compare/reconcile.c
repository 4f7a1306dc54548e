/* Settles what the tensors of a merged graph are, now that the other run shows how large each one really is.
 * Ranks that hold different tensors of the full size are no shards: if one of them agrees with the other run
 * they are replicas that have diverged, and otherwise partial sums, whose statistics say nothing of the
 * total. */
#include "compare/reconcile.h"

#include <math.h>

#include "builder/merge.h"
#include "compare/metrics.h"

struct case_at_hand {
    pg_comparison *comparison;
    pg_value_maker *maker; /* of the merged side */
    const uint32_t *slots; /* by side */
    pg_side side;
    pg_slot *slot;
    pg_slot_merge *merge;
    pg_map *local_indices; /* values, with their side */
};

static const pg_form *form_of(const pg_graph *graph, uint32_t value)
{
    return &graph->forms.at[graph->values.at[value].form];
}

static uint32_t piece_value(const struct case_at_hand *at, uint32_t index)
{
    return at->maker->graph->merging.pieces.at[at->merge->pieces.first + index].value;
}

/* Leaves the slot with the form of this value, and no statistics. */
static void give_up(const struct case_at_hand *at, uint32_t value)
{
    at->merge->kind = PG_MERGE_UNKNOWN;
    at->slot->value = pg_value_without_numbers(at->maker, value);
}

/* Takes the piece that is farthest off, so that the judge sees it. */
static void judge_as_replicas(const struct case_at_hand *at)
{
    const pg_graph *graph = at->maker->graph;
    uint32_t worst = piece_value(at, 0);
    float least = 1, most = 0, epsilon = pg_dtype_epsilon(form_of(graph, worst)->dtype);
    bool stated = at->merge->kind == PG_MERGE_DIVERGED;

    for (uint32_t i = 0; i < at->merge->pieces.count; i++) {
        at->slot->value = piece_value(at, i);
        float error = pg_dissimilarity(at->comparison, at->slots[PG_TARGET], at->slots[PG_GOLDEN]);
        least = PG_MIN(least, error);
        worst = error > most ? at->slot->value : worst;
        most = PG_MAX(most, error);
    }
    /* One rank's share of a gradient may well be nearly all of it, or none. */
    float agreeing =
        graph->nodes.at[at->slot->node].direction == PG_BACKWARD ? 1e-5F : PG_MAX(1e-4F, 2 * epsilon);
    bool blank =
        graph->values.at[worst].stats[PG_MAXIMUM] == 0 && graph->values.at[worst].stats[PG_MINIMUM] == 0;
    at->slot->value = worst;
    if (most <= agreeing && !stated)
        at->merge->kind = PG_MERGE_REPLICAS;
    else if (stated || pg_value_has_nan(&graph->values.at[worst]) ||
             (least <= agreeing && 4 * least < most && !blank &&
              form_of(graph, worst)->dtype >= PG_DTYPE_FLOAT8))
        at->merge->kind = PG_MERGE_DIVERGED;
    else
        give_up(at, piece_value(at, 0));
}

static void fit_to_size(const struct case_at_hand *at, uint64_t wanted)
{
    const pg_graph *graph = at->maker->graph;
    uint64_t joined = form_of(graph, at->slot->value)->elements, all = 0;
    uint32_t count = at->merge->pieces.count;

    for (uint32_t i = 0; i < count; i++)
        all += form_of(graph, piece_value(at, i))->elements;
    if (at->merge->kind == PG_MERGE_DIVERGED ||
        (at->merge->kind == PG_MERGE_SHARDS && joined != wanted && all == wanted * count)) {
        judge_as_replicas(at);
    } else if (joined == wanted || !joined || at->merge->kind == PG_MERGE_UNKNOWN) {
        return;
    } else if (at->merge->kind != PG_MERGE_SUM &&
               (all == wanted ||
                (wanted % joined == 0 && count % (wanted / joined + !wanted) == 0 && wanted))) {
        /* Shards that are equal, as zeros are, look like replicas. */
        at->slot->value = all == wanted
                              ? pg_join_pieces(at->maker, at->merge->pieces, false)
                              : pg_repeat_value(at->maker, at->slot->value, (uint32_t)(wanted / joined));
        at->merge->kind = PG_MERGE_SHARDS;
    } else if (at->merge->kind != PG_MERGE_REPLICAS && count > 1 && wanted &&
               (joined % wanted == 0 || wanted % joined == 0)) {
        give_up(at,
                piece_value(at, 0)); /* shards along one axis of the layout and partial sums along another */
    }
}

static void adopt_shape(const struct case_at_hand *at, pg_view shape)
{
    pg_graph *graph = at->maker->graph;
    pg_form form = *form_of(graph, at->slot->value);

    form.shape = pg_pool_intern(&graph->strings, shape);
    at->slot->value = pg_make_value(at->maker, graph->values.at[at->slot->value], form);
}

static void reconcile_side(const struct case_at_hand *at, const pg_slot_pair *pair)
{
    const pg_graph *other = at->comparison->graph[pg_other_side(at->side)];
    uint32_t other_slot = at->slots[pg_other_side(at->side)];
    const pg_graph *graph = at->maker->graph;

    if (form_of(graph, at->slot->value)->kind != PG_TENSOR || !pg_slot_is_tensor(other, other_slot)) {
        /* Sizes, offsets and head counts are a shard's own. */
        if (at->merge->pieces.count > 1 && pair->differences & PG_DIFFERS_IN_VALUE &&
            form_of(graph, at->slot->value)->kind == PG_SCALAR &&
            graph->values.at[at->slot->value].stat_types[PG_MAXIMUM] != PG_STAT_FLOAT &&
            graph->values.at[at->slot->value].stat_types[PG_MAXIMUM] != PG_STAT_BOOL)
            at->merge->kind = PG_MERGE_UNKNOWN;
        return;
    }
    fit_to_size(at, pg_slot_form(other, other_slot)->elements);
    /* A shard's indices count from its own start. */
    if (at->merge->kind == PG_MERGE_SHARDS && form_of(graph, at->slot->value)->dtype == PG_DTYPE_INTEGER &&
        pair->error > 0 &&
        (pg_slot_is_result(graph, at->slots[at->side]) || at->slot->producer != PG_NONE ||
         pg_map_get(at->local_indices, pg_pack(at->side, at->slot->value)) != PG_NONE)) {
        pg_map_at(at->local_indices, pg_pack(at->side, at->slot->value), 0);
        give_up(at, at->slot->value);
    }
    if (at->merge->kind >= PG_MERGE_SHARDS && at->merge->kind != PG_MERGE_DIVERGED &&
        form_of(graph, at->slot->value)->elements == pg_slot_form(other, other_slot)->elements)
        adopt_shape(at, pg_graph_string(other, pg_slot_form(other, other_slot)->shape));
}

/* tp=2 against tp=4: pieces of one size that do not come to the same whole are partial sums on both sides. */
static bool are_partial_on_both(const struct case_at_hand at[2])
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (!at[side].merge || at[side].merge->kind != PG_MERGE_SHARDS)
            return false;
    const pg_graph *a = at[PG_TARGET].maker->graph, *b = at[PG_GOLDEN].maker->graph;
    return form_of(a, piece_value(&at[PG_TARGET], 0))->elements ==
               form_of(b, piece_value(&at[PG_GOLDEN], 0))->elements &&
           at[PG_TARGET].merge->pieces.count != at[PG_GOLDEN].merge->pieces.count &&
           form_of(a, at[PG_TARGET].slot->value)->elements != form_of(b, at[PG_GOLDEN].slot->value)->elements;
}

void pg_reconcile_merged(pg_comparison *comparison)
{
    pg_value_maker makers[] = {{comparison->graph[PG_TARGET]}, {comparison->graph[PG_GOLDEN]}};
    pg_map local_indices = {0};

    PG_EACH (pair, comparison->pairs) {
        struct case_at_hand at[PG_SIDE_COUNT];

        if (pair->slot[PG_TARGET] == PG_NONE || pair->slot[PG_GOLDEN] == PG_NONE)
            continue;
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            pg_graph *graph = comparison->graph[side];

            at[side] = (struct case_at_hand){
                comparison,
                &makers[side],
                pair->slot,
                side,
                &graph->slots.at[pair->slot[side]],
                pg_graph_is_merged(graph) ? &graph->merging.slots.at[pair->slot[side]] : NULL,
                &local_indices};
        }
        bool partial = are_partial_on_both(at);
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            if (partial)
                give_up(&at[side], piece_value(&at[side], 0));
            else if (at[side].merge)
                reconcile_side(&at[side], pair);
        }
    }
    pg_map_free(&local_indices);
    pg_value_maker_free(&makers[PG_TARGET]);
    pg_value_maker_free(&makers[PG_GOLDEN]);
}

uint32_t pg_rank_at_fault(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    uint32_t subject = comparison->verdicts.at[node].pair, found = PG_NONE, candidates = 0;
    const pg_slot_pair *pair = golden && subject != PG_NONE ? &comparison->pairs.at[subject] : NULL;
    uint32_t slot = pair ? pair->slot[PG_TARGET] : subject;

    if (!pg_graph_is_merged(graph) || slot == PG_NONE || (pair && pair->slot[PG_GOLDEN] == PG_NONE))
        return PG_NONE;
    const pg_slot_merge *merge = &graph->merging.slots.at[slot];
    const pg_value *whole = pg_slot_value(graph, slot),
                   *right = pair ? pg_slot_value(golden, pair->slot[PG_GOLDEN]) : whole;
    const pg_slot_merge *rights =
        pair && pg_graph_is_merged(golden) ? &golden->merging.slots.at[pair->slot[PG_GOLDEN]] : NULL;
    double margin = pair ? pair->error / 2 : 0;
    for (uint32_t i = 0; i < merge->pieces.count; i++) {
        pg_piece piece = graph->merging.pieces.at[merge->pieces.first + i];
        const pg_value *own = &graph->values.at[piece.value];
        double reach = margin * PG_MAX(fabs(right->stats[PG_MAXIMUM]), fabs(right->stats[PG_MINIMUM]));
        bool off;

        if (merge->pieces.count == 1 || pg_value_is_bad(whole)) {
            off = merge->pieces.count == 1 || pg_value_is_bad(own);
        } else if (merge->kind == PG_MERGE_DIVERGED) {
            off = piece.value == graph->slots.at[slot].value;
        } else if (rights &&
                   rights->pieces.count == merge->pieces.count) { /* split alike: shard against shard */
            const pg_value *twin =
                &golden->values.at[golden->merging.pieces.at[rights->pieces.first + i].value];

            off = fabs(own->stats[PG_NORM] - twin->stats[PG_NORM]) > margin * twin->stats[PG_NORM];
        } else { /* it holds a value that the golden tensor has nowhere */
            off = merge->kind == PG_MERGE_SHARDS &&
                  (own->stats[PG_MAXIMUM] > right->stats[PG_MAXIMUM] + reach ||
                   own->stats[PG_MINIMUM] < right->stats[PG_MINIMUM] - reach);
        }
        found = off ? piece.rank : found;
        candidates += off;
    }
    return candidates == 1 ? found : PG_NONE;
}
