/* Pairs the slots of each match, by name and then by what is left, and notes how each pair differs. */
#include "base/parallel.h"
#include "builder/ops.h"
#include "compare/kernel_rules.h"
#include "compare/metrics.h"

enum { REACH = 64 }; /* how many leftover slots are tried for each */

enum { BATCH = 2048 }; /* matches */

typedef PG_VEC(pg_slot_pair) pair_list;

struct pairing {
    const pg_matcher *matcher;
    pg_comparison *comparison;
    const pg_features *target, *golden;
    pg_ids slots[PG_SIDE_COUNT];
    pg_ids mates;   /* by position among the target's slots: a position among the golden's */
    pg_ids taken;   /* by position among the golden's */
    bool same_call; /* one API of one framework, so that its arguments mean the same on both sides */
    pair_list pairs;
    pg_memo memo;
};

static bool same_text(const struct pairing *pairing, pg_string target, pg_string golden)
{
    return pairing->target->strings[target] == pairing->golden->strings[golden];
}

static bool names_a_device(const pg_graph *graph, const pg_value *value)
{
    static const char *const devices[] = {"cpu",  "cuda", "npu", "xpu",    "mps",
                                          "meta", "CPU",  "GPU", "Ascend", NULL};
    pg_view text = pg_graph_string(graph, value->text);

    return pg_view_is(pg_graph_string(graph, graph->forms.at[value->form].type), "torch.device") ||
           pg_view_among((pg_view){text.at, strcspn(text.at, ":")}, devices);
}

static bool names_a_dtype(const pg_graph *graph, const pg_value *value)
{
    return pg_view_ends(pg_graph_string(graph, graph->forms.at[value->form].type), ".dtype");
}

static uint8_t scalar_differences(const struct pairing *pairing, const pg_value *a, const pg_value *b)
{
    const pg_graph *target = pairing->target->graph, *golden = pairing->golden->graph;

    if (same_text(pairing, a->text, b->text))
        return 0;
    if (a->stat_types[PG_MAXIMUM] == PG_STAT_INTEGER && b->stat_types[PG_MAXIMUM] == PG_STAT_INTEGER)
        return PG_DIFFERS_IN_VALUE; /* a seed has more digits than a double */
    if (a->stat_types[PG_MAXIMUM] && b->stat_types[PG_MAXIMUM])
        return a->stats[PG_MAXIMUM] == b->stats[PG_MAXIMUM] ? 0 : PG_DIFFERS_IN_VALUE;
    if (names_a_device(target, a) && names_a_device(golden, b)) /* the whole point of a port */
        return 0;
    if (names_a_dtype(target, a) && names_a_dtype(golden, b))
        return pg_dtype_named(pg_graph_string(target, a->text)) ==
                       pg_dtype_named(pg_graph_string(golden, b->text))
                   ? 0
                   : PG_DIFFERS_IN_DTYPE;
    return PG_DIFFERS_IN_VALUE;
}

static pg_slot_pair measure_pair(struct pairing *pairing, uint32_t target_slot, uint32_t golden_slot)
{
    const pg_graph *target = pairing->target->graph, *golden = pairing->golden->graph;
    const pg_value *a = pg_slot_value(target, target_slot), *b = pg_slot_value(golden, golden_slot);
    const pg_form *form_a = &target->forms.at[a->form], *form_b = &golden->forms.at[b->form];
    pg_slot_pair pair = {{target_slot, golden_slot}, .stat = PG_NORM};

    if (form_a->kind != form_b->kind &&
        (form_a->kind == PG_NULL || form_b->kind == PG_NULL || form_a->elements + form_b->elements != 1)) {
        pair.differences = PG_DIFFERS_IN_VALUE;
        return pair;
    }
    pg_distance distance = pg_measure_once(&pairing->memo, pairing->comparison, pair.slot, PG_AS_WRITTEN);
    if (form_a->kind == PG_TENSOR && form_b->kind == PG_TENSOR) {
        uint8_t grad_a = target->slots.at[target_slot].requires_grad,
                grad_b = golden->slots.at[golden_slot].requires_grad;

        pair.differences = (same_text(pairing, form_a->shape, form_b->shape) ? 0 : PG_DIFFERS_IN_SHAPE) |
                           (form_a->dtype == form_b->dtype ? 0 : PG_DIFFERS_IN_DTYPE) |
                           (grad_a && grad_b && grad_a != grad_b ? PG_DIFFERS_IN_REQUIRES_GRAD : 0);
        if (form_a->format + form_b->format && pg_formats_differ(pairing->comparison, pair.slot))
            pair.differences = (pair.differences & ~PG_DIFFERS_IN_SHAPE) | PG_DIFFERS_IN_FORMAT;
        if (form_a->dtype != form_b->dtype && PG_MIN(form_a->dtype, form_b->dtype) == PG_DTYPE_BOOL &&
            PG_MAX(form_a->dtype, form_b->dtype) != PG_DTYPE_INTEGER)
            distance = (pg_distance){.stat = PG_NORM}; /* a boolean mask against an additive one */
        if (target->header.basis == PG_BY_CHECKSUM && a->text && b->text &&
            !(pair.differences & PG_DIFFERS_IN_FORMAT)) {
            pair.differences |= same_text(pairing, a->text, b->text) ? 0 : PG_DIFFERS_IN_CHECKSUM;
            distance.measured = true;
        }
        distance.measured |= !form_a->elements && !form_b->elements && form_a->shape;
    } else if (form_a->kind == form_b->kind) {
        pair.differences = form_a->kind == PG_SCALAR ? scalar_differences(pairing, a, b) : 0;
        distance.measured = true;
    }
    pair.differences |= distance.finiteness_differs ? PG_DIFFERS_IN_FINITENESS : 0;
    pair.error = pg_level_error(distance.level);
    pair.stat = distance.stat;
    pair.measured = distance.measured;
    return pair;
}

static pg_role list_of(const pg_graph *graph, uint32_t slot)
{
    pg_role role = graph->slots.at[slot].role;

    return role == PG_KEYWORD ? PG_ARGUMENT : role;
}

static bool same_name(const struct pairing *pairing, uint32_t i, uint32_t j)
{
    const pg_slot *a = &pairing->target->graph->slots.at[i], *b = &pairing->golden->graph->slots.at[j];

    return a->role == b->role && same_text(pairing, a->key, b->key);
}

enum test { SAME_NAME_AND_KIND, SAME_SIZE, SAME_SCALAR, SAME_KIND, SAME_NAME, NEAREST_AGREEING };

static bool fits(const struct pairing *pairing, uint32_t i, uint32_t j, enum test test)
{
    const pg_graph *target = pairing->target->graph, *golden = pairing->golden->graph;
    const pg_form *a = pg_slot_form(target, i), *b = pg_slot_form(golden, j);
    bool tensors = a->kind == PG_TENSOR && b->kind == PG_TENSOR,
         scalars = a->kind == PG_SCALAR && b->kind == PG_SCALAR;
    bool numbers =
        scalars && pg_slot_value(target, i)->stat_types[0] && pg_slot_value(golden, j)->stat_types[0];
    bool both_named = target->slots.at[i].role == PG_KEYWORD && golden->slots.at[j].role == PG_KEYWORD;

    switch (test) {
    case SAME_NAME_AND_KIND:
        return a->kind == b->kind && same_name(pairing, i, j) &&
               (pairing->same_call || both_named || (tensors ? a->elements == b->elements : numbers));
    case SAME_SIZE:
        return tensors && a->elements == b->elements;
    case SAME_SCALAR:
        return scalars && !scalar_differences(pairing, pg_slot_value(target, i), pg_slot_value(golden, j));
    case SAME_KIND: /* softmax(-1) against softmax(dim=1) */
        return tensors ? pairing->same_call || target->slots.at[i].role != PG_KEYWORD
                       : scalars && pairing->same_call && !both_named &&
                             same_text(pairing, a->dtype_name, b->dtype_name);
    case SAME_NAME:
        return pairing->same_call && same_name(pairing, i, j);
    default:
        return tensors && pg_dissimilarity(pairing->comparison, i, j) < 0.1F;
    }
}

static void pair_leftovers(struct pairing *pairing, enum test test)
{
    const pg_ids *target = &pairing->slots[PG_TARGET], *golden = &pairing->slots[PG_GOLDEN];
    uint32_t first = 0, latest = 0;

    for (uint32_t i = 0; i < target->count; i++) {
        uint32_t slot = target->at[i], best = PG_NONE;
        float nearest = 1;

        while (first < golden->count && pairing->taken.at[first])
            first++;
        first = PG_MAX(first, latest > REACH ? latest - REACH : 0);
        for (uint32_t j = first;
             pairing->mates.at[i] == PG_NONE && j < golden->count && j < PG_MAX(first, latest) + REACH; j++) {
            if (pairing->taken.at[j] ||
                list_of(pairing->target->graph, slot) != list_of(pairing->golden->graph, golden->at[j]) ||
                !fits(pairing, slot, golden->at[j], test))
                continue;
            float distance =
                test == NEAREST_AGREEING ? pg_dissimilarity(pairing->comparison, slot, golden->at[j]) : 0;
            if (distance < nearest) {
                nearest = distance;
                best = j;
            }
        }
        if (best != PG_NONE) {
            pairing->mates.at[i] = best;
            pairing->taken.at[best] = true;
        }
        latest = pairing->mates.at[i] == PG_NONE ? latest : pairing->mates.at[i];
    }
}

static void pair_by_name(struct pairing *pairing)
{
    const pg_ids *slots = pairing->slots;
    bool in_step = slots[PG_TARGET].count == slots[PG_GOLDEN].count;
    pg_keys keys[2] = {0};

    for (uint32_t i = 0; in_step && i < slots[PG_TARGET].count; i++)
        in_step = fits(pairing, slots[PG_TARGET].at[i], slots[PG_GOLDEN].at[i], SAME_NAME_AND_KIND);
    for (uint32_t i = 0; in_step && i < slots[PG_TARGET].count; i++) {
        pairing->mates.at[i] = i;
        pairing->taken.at[i] = true;
    }
    if (in_step)
        return;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_features *features = &pairing->matcher->side[side];

        PG_EACH (slot, slots[side])
            PG_PUSH(keys[side], pg_mix(features->strings[features->graph->slots.at[*slot].key],
                                       features->graph->slots.at[*slot].role));
    }
    uint32_t *mates = pg_pair_by_key(keys, false);
    for (uint32_t i = 0; i < slots[PG_TARGET].count; i++)
        if (mates[i] != PG_NONE &&
            fits(pairing, slots[PG_TARGET].at[i], slots[PG_GOLDEN].at[mates[i]], SAME_NAME_AND_KIND))
            pairing->taken.at[pairing->mates.at[i] = mates[i]] = true;
    free(mates);
    free(keys[PG_TARGET].at);
    free(keys[PG_GOLDEN].at);
    for (enum test test = SAME_SIZE; test <= SAME_NAME; test++)
        pair_leftovers(pairing, test);
}

/* x * w against w * x: the two operands, or in backward their two gradients, trade places. */
static void uncross_operands(struct pairing *pairing, uint32_t first)
{
    const pg_comparison *comparison = pairing->comparison;
    uint32_t *mates = pairing->mates.at + first;

    if (pairing->mates.count < first + 2 || mates[0] == PG_NONE || mates[1] == PG_NONE)
        return;
    const uint32_t *a = pairing->slots[PG_TARGET].at + first, *b = pairing->slots[PG_GOLDEN].at;
    if (!fits(pairing, a[0], b[mates[1]], SAME_SIZE) || !fits(pairing, a[1], b[mates[0]], SAME_SIZE) ||
        pairing->target->graph->slots.at[a[0]].role != pairing->target->graph->slots.at[a[1]].role)
        return;
    float straight =
        pg_dissimilarity(comparison, a[0], b[mates[0]]) + pg_dissimilarity(comparison, a[1], b[mates[1]]);
    if (straight > 0.01F && straight > 10 * (pg_dissimilarity(comparison, a[0], b[mates[1]]) +
                                             pg_dissimilarity(comparison, a[1], b[mates[0]]))) {
        uint32_t mate = mates[0];

        mates[0] = mates[1];
        mates[1] = mate;
    }
}

/* A group's slots are those at its boundary: the tensors that come in from outside, and its results. */
static void list_slots(pg_ids *out, const struct pairing *pairing, const pg_match *match, pg_side side,
                       bool as_run)
{
    const pg_comparison *comparison = pairing->comparison;
    const pg_graph *graph = comparison->graph[side];
    uint32_t boundary = match->boundary[side];

    out->count = 0;
    for (uint32_t i = 0; i < match->members[side].count; i++) {
        uint32_t member = comparison->members.at[match->members[side].first + i];

        if (!as_run && member != boundary)
            continue;
        PG_EACH_SLOT (slot, graph, member) {
            uint32_t producer = graph->slots.at[slot].producer;
            bool inner = pg_slot_is_result(graph, slot)
                             ? member != boundary && !pg_match_is_by_originals(match) &&
                                   graph->nodes.at[member].direction != PG_BACKWARD
                             : producer != PG_NONE &&
                                   comparison->standing[side].at[graph->slots.at[producer].node].match ==
                                       comparison->standing[side].at[member].match;

            if (!as_run || (pg_slot_is_tensor(graph, slot) && !inner))
                PG_PUSH(*out, slot);
        }
    }
}

static bool hands_on_its_input(const pg_graph *graph, uint32_t slot)
{
    uint32_t input = pg_first_tensor(graph, graph->slots.at[slot].node, false);

    return input != PG_NONE && pg_values_key(graph, input) &&
           pg_values_key(graph, input) == pg_values_key(graph, slot);
}

/* A backward API records whatever its last autograd step gave: with other code, that may be another tensor,
 * or only one term of a gradient. Such a pair stands only if it agrees; a real error shows where the gradient
 * is used. */
static bool is_doubtful(const struct pairing *pairing, const pg_slot_pair *pair, bool as_run)
{
    const pg_graph *target = pairing->target->graph, *golden = pairing->golden->graph;
    uint32_t a = pair->slot[PG_TARGET], b = pair->slot[PG_GOLDEN];
    const pg_node *node = &target->nodes.at[target->slots.at[a].node];

    if (node->direction != PG_BACKWARD || node->kind != PG_API || pairing->same_call ||
        pg_is_kernel_graph(target) || !pg_slot_is_result(target, a) ||
        pair->error <= 2 * PG_MAX(pg_dtype_epsilon(pg_slot_form(target, a)->dtype),
                                  pg_dtype_epsilon(pg_slot_form(golden, b)->dtype)))
        return false;
    return as_run || pg_slot_form(target, a)->elements != pg_slot_form(golden, b)->elements ||
           hands_on_its_input(target, a) != hands_on_its_input(golden, b) ||
           pairing->target->ops[node->stem] !=
               pg_op_key(pairing->matcher, PG_GOLDEN, golden->slots.at[b].node);
}

static void add_pairs(struct pairing *pairing, bool as_run)
{
    const pg_ids *slots = pairing->slots;

    for (int results = 0; results <= 1; results++) {
        for (uint32_t i = 0; i < slots[PG_TARGET].count; i++) {
            uint32_t slot = slots[PG_TARGET].at[i], mate = pairing->mates.at[i];

            if (pg_slot_is_result(pairing->target->graph, slot) != results)
                continue;
            pg_slot_pair pair = {{slot, PG_NONE}};
            if (mate != PG_NONE)
                pair = measure_pair(pairing, slot, slots[PG_GOLDEN].at[mate]);
            if (mate != PG_NONE && is_doubtful(pairing, &pair, as_run)) {
                pair = (pg_slot_pair){{slot, PG_NONE}};
                pairing->taken.at[mate] = false;
            }
            PG_PUSH(pairing->pairs, pair);
        }
        for (uint32_t j = 0; j < slots[PG_GOLDEN].count; j++)
            if (!pairing->taken.at[j] &&
                pg_slot_is_result(pairing->golden->graph, slots[PG_GOLDEN].at[j]) == results)
                PG_PUSH(pairing->pairs, {{PG_NONE, slots[PG_GOLDEN].at[j]}});
    }
}

static void pair_match(struct pairing *pairing, pg_match *match)
{
    const pg_node *node = pg_node_on(pairing->matcher, PG_TARGET, match->boundary[PG_TARGET]);
    bool as_run = pg_match_is_group(match) && node->kind == PG_API;

    pairing->same_call = pg_is_same_call(pairing->comparison, match);
    pairing->mates.count = pairing->taken.count = 0;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        list_slots(&pairing->slots[side], pairing, match, side, as_run);
    for (uint32_t i = 0; i < pairing->slots[PG_TARGET].count; i++)
        PG_PUSH(pairing->mates, PG_NONE);
    for (uint32_t j = 0; j < pairing->slots[PG_GOLDEN].count; j++)
        PG_PUSH(pairing->taken, false);
    if (pg_match_is_by_originals(match)) {
        pg_pair_by_origin(pairing->matcher, match, pairing->slots, pairing->mates.at, pairing->taken.at);
    } else if (as_run) {
        uint32_t a = pg_first_tensor(pairing->target->graph, match->boundary[PG_TARGET], true);
        uint32_t b = pg_first_tensor(pairing->golden->graph, match->boundary[PG_GOLDEN], true);

        for (uint32_t i = 0; i < pairing->mates.count && node->direction != PG_BACKWARD; i++)
            for (uint32_t j = 0; pairing->slots[PG_TARGET].at[i] == a && j < pairing->taken.count; j++)
                if (pairing->slots[PG_GOLDEN].at[j] == b)
                    pairing->taken.at[pairing->mates.at[i] = j] = true;
        pair_leftovers(pairing, NEAREST_AGREEING);
    } else {
        pair_by_name(pairing);
        if (pairing->target->traits[node->stem] & PG_OP_COMMUTES)
            uncross_operands(pairing, node->direction == PG_BACKWARD);
    }
    match->pairs.first = pairing->pairs.count;
    add_pairs(pairing, as_run);
    match->pairs.count = pairing->pairs.count - match->pairs.first;
}

struct batches {
    const pg_matcher *matcher;
    pair_list *pairs; /* by batch; its matches count from the start of its own list */
};

static pg_status pair_batch(void *context, uint32_t batch, pg_error *err)
{
    const struct batches *batches = context;
    const pg_matcher *matcher = batches->matcher;
    pg_comparison *comparison = matcher->comparison;
    struct pairing pairing = {matcher, comparison, &matcher->side[PG_TARGET], &matcher->side[PG_GOLDEN]};

    (void)err;
    for (uint32_t i = batch * BATCH; i < PG_MIN((batch + 1) * BATCH, comparison->matches.count); i++)
        pair_match(&pairing, &comparison->matches.at[i]);
    batches->pairs[batch] = pairing.pairs;
    free(pairing.slots[PG_TARGET].at);
    free(pairing.slots[PG_GOLDEN].at);
    free(pairing.mates.at);
    free(pairing.taken.at);
    return PG_OK;
}

void pg_pair_slots(pg_matcher *matcher)
{
    pg_comparison *comparison = matcher->comparison;
    uint32_t count = (comparison->matches.count + BATCH - 1) / BATCH;
    struct batches batches = {matcher, pg_alloc(count, sizeof(pair_list))};
    pg_error never;

    pg_parallel(count, pair_batch, &batches, &never);
    PG_RESERVE(comparison->pairs, comparison->graph[PG_TARGET]->slots.count);
    for (uint32_t batch = 0; batch < count; batch++) {
        for (uint32_t i = batch * BATCH; i < PG_MIN((batch + 1) * BATCH, comparison->matches.count); i++)
            comparison->matches.at[i].pairs.first += comparison->pairs.count;
        PG_EACH (pair, batches.pairs[batch])
            PG_PUSH(comparison->pairs, *pair);
        free(batches.pairs[batch].at);
    }
    free(batches.pairs);
}
