/* Joins the ends of each communication call across one step's ranks, and rules on what came from outside a
 * graph. */
#include <math.h>

#include "base/groups.h"
#include "compare/noise.h"
#include "compare/outline.h"

/* One end of a call. */
struct member {
    uint32_t outline, exchange;
};

struct calls {
    pg_map ids;
    PG_VEC(struct member) members; /* those that send the largest errors first */
    pg_groups members_of;          /* by call */
};

struct pg_step_links {
    pg_outline *const *outlines;
    const pg_history *history;
    struct calls calls[PG_SIDE_COUNT];
    uint32_t *model_replicas;
};

static const pg_outlined_exchange *end_of(const pg_step_links *step, pg_side side, struct member member)
{
    return &step->outlines[member.outline]->exchanges[side].at[member.exchange];
}

static void join_calls(pg_step_links *step, pg_side side, uint32_t count)
{
    struct calls *calls = &step->calls[side];
    pg_ids call_of = {0};

    /* Two rounds, so that a cap on peers never drops the root or the ranks that bring a fault. */
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < count; i++) {
            for (uint32_t k = 0; k < step->outlines[i]->exchanges[side].count; k++) {
                const pg_outlined_exchange *end = &step->outlines[i]->exchanges[side].at[k];

                if ((end->sends_a_fault || end->exchange.root == step->outlines[i]->rank) != !round)
                    continue;
                PG_PUSH(calls->members, {i, k});
                PG_PUSH(call_of, *pg_map_at(&calls->ids, end->exchange.call, calls->ids.entries.count));
            }
        }
    }
    calls->members_of = pg_group(NULL, call_of.count, call_of.at, calls->ids.entries.count);
    free(call_of.at);
}

pg_step_links *pg_link_step(pg_outline *const *outlines, uint32_t count, const pg_history *history)
{
    pg_step_links *step = pg_alloc(1, sizeof *step);

    *step = (pg_step_links){outlines, history, .model_replicas = pg_find_model_replicas(outlines, count)};
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        join_calls(step, side, count);
    return step;
}

void pg_step_links_free(pg_step_links *step)
{
    for (struct calls *calls = step->calls; calls < step->calls + PG_SIDE_COUNT; calls++) {
        pg_map_free(&calls->ids);
        free(calls->members.at);
        pg_groups_free(&calls->members_of);
    }
    free(step->model_replicas);
    free(step);
}

/* The links of one graph while they are gathered. */
struct gathering {
    const pg_step_links *step;
    const pg_outline *outline;
    pg_links *links;
    uint32_t index;
    pg_map sent_here; /* payloads to the senders' places in the target's members */
};

static uint32_t name_of(const struct gathering *at, pg_side side, struct member member)
{
    return pg_pool_intern(&at->links->strings, pg_pool_get(&at->step->outlines[member.outline]->names,
                                                           end_of(at->step, side, member)->name));
}

/* A transfer that differs is about the `tensor` received; with PG_NONE, the node inherits from the peer. */
static void rule(const struct gathering *at, uint32_t node, uint32_t tensor, struct member peer)
{
    PG_PUSH(at->links->rulings,
            {node, tensor, name_of(at, PG_TARGET, peer), at->outline->step,
             at->step->outlines[peer.outline]->rank, tensor != PG_NONE ? PG_ERROR : PG_INHERITED,
             tensor != PG_NONE ? PG_FINDING_TRANSFER : PG_FINDING_INHERITED});
}

/* The largest error that this end's inputs explain at the others. */
static float reach_of(const pg_outlined_exchange *end)
{
    return end->sent_error * pg_error_excess * (end->sends_a_fault ? pg_room_after(PG_ERROR) : 1);
}

static void link_exchange(struct gathering *at, pg_side side, const pg_outlined_exchange *own)
{
    const struct calls *calls = &at->step->calls[side];
    pg_span members = pg_group_span(&calls->members_of, pg_map_get(&calls->ids, own->exchange.call));
    bool sees_only_root = own->exchange.root != PG_NONE && own->exchange.root != at->outline->rank;
    struct member likeliest = {PG_NONE};
    float explained = 0;

    for (uint32_t i = 0, listed = 0; i < members.count && (listed < PG_MAX_LINKED_PEERS || own->is_arrival);
         i++) {
        struct member member = calls->members.at[calls->members_of.ids.at[members.first + i]];
        const pg_outlined_exchange *peer = end_of(at->step, side, member);
        uint32_t rank = at->step->outlines[member.outline]->rank;
        float reach = reach_of(peer);

        if (member.outline == at->index)
            continue;
        if (side == PG_TARGET && peer->payload && peer->exchange.role == PG_SENDS)
            *pg_map_at(&at->sent_here, peer->payload, 0) = calls->members_of.ids.at[members.first + i];
        if (reach > explained) {
            explained = reach;
            likeliest = member;
        }
        if (side == PG_TARGET && own->exchange.is_transfer && own->exchange.role == PG_RECEIVES &&
            own->payload && peer->payload && own->payload != peer->payload)
            rule(at, own->exchange.node, own->exchange.tensor, member);
        if ((!sees_only_root || rank == own->exchange.root) && listed++ < PG_MAX_LINKED_PEERS)
            PG_PUSH(at->links->ends,
                    {own->exchange.node, own->exchange.operation, rank, name_of(at, side, member),
                     peer->index, (uint8_t)side, (uint8_t)own->exchange.role, peer->state, peer->overflow});
    }
    if (own->is_arrival && likeliest.outline != PG_NONE && explained >= own->arrived_error)
        rule(at, own->exchange.node, PG_NONE, likeliest);
}

static void blame_earlier_fault(const struct gathering *at, uint32_t node)
{
    const pg_history *history = at->step->history;

    PG_PUSH(at->links->rulings,
            {node, PG_NONE, pg_pool_intern(&at->links->strings, pg_view_of(history->fault_node)),
             history->fault_step, history->fault_rank, PG_INHERITED, PG_FINDING_INHERITED});
}

/* After a fault the weights differ. Without one, a young weight such as a bias is still as far off as the
 * noise in the gradients that made it. */
static void rule_on_carry_over(const struct gathering *at, const pg_carry_over *carried)
{
    const pg_history *history = at->step->history;
    uint32_t bits = pg_map_get(&history->gradient_errors, carried->module);
    uint32_t sender = pg_map_get(&at->sent_here, carried->payload);
    const struct member *members = at->step->calls[PG_TARGET].members.at;
    float gradient_error = 0;

    if (bits != PG_NONE)
        memcpy(&gradient_error, &bits, sizeof bits);
    if (sender != PG_NONE && reach_of(end_of(at->step, PG_TARGET, members[sender])) >= carried->error)
        rule(at, carried->node, PG_NONE, members[sender]);
    else if (history->fault_node)
        blame_earlier_fault(at, carried->node);
    else if (carried->finding == PG_FINDING_WEIGHT_DIFFERS && isfinite(carried->error) &&
             carried->error <= 4 * pg_error_excess * gradient_error)
        PG_PUSH(at->links->rulings,
                {carried->node, PG_NONE, pg_pool_intern(&at->links->strings, pg_view_of("")),
                 history->last_step, at->outline->rank, PG_WARNING, PG_FINDING_WEIGHT_DIFFERS});
}

static void rule_on_replicas(const struct gathering *at)
{
    const pg_outline *model = at->step->outlines[at->step->model_replicas[at->index]];

    for (uint32_t i = 0; i < at->outline->weights.count; i++)
        if (at->outline->weights.at[i].values != model->weights.at[i].values)
            PG_PUSH(at->links->rulings, {at->outline->weights.at[i].node, at->outline->weights.at[i].slot,
                                         pg_pool_intern(&at->links->strings, pg_view_of("")), model->step,
                                         model->rank, PG_ERROR, PG_FINDING_REPLICAS_DISAGREE});
}

static int ends_in_order(const void *first, const void *second)
{
    const pg_link_end *a = first, *b = second;
    uint64_t keys[] = {pg_pack(a->side, a->node), pg_pack(b->side, b->node),
                       pg_pack(a->operation, a->peer_rank), pg_pack(b->operation, b->peer_rank)};
    const uint64_t *key = keys[0] != keys[1] ? keys : keys + 2;

    return (key[0] > key[1]) - (key[0] < key[1]);
}

static int gravest_first_by_node(const void *first, const void *second)
{
    const pg_ruling *a = first, *b = second;

    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return a->state != b->state ? b->state - a->state : (a->slot > b->slot) - (a->slot < b->slot);
}

static pg_links *sorted(pg_links *links)
{
    uint32_t kept = 0;

    if (links->ends.count)
        qsort(links->ends.at, links->ends.count, sizeof *links->ends.at, ends_in_order);
    if (links->rulings.count)
        qsort(links->rulings.at, links->rulings.count, sizeof *links->rulings.at, gravest_first_by_node);
    PG_EACH (ruling, links->rulings)
        if (!kept || links->rulings.at[kept - 1].node != ruling->node)
            links->rulings.at[kept++] = *ruling;
    links->rulings.count = kept;
    return links;
}

pg_links *pg_links_for(const pg_step_links *step, uint32_t index)
{
    struct gathering at = {step, step->outlines[index], pg_alloc(1, sizeof(pg_links)), index};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        PG_EACH (own, at.outline->exchanges[side])
            link_exchange(&at, side, own);
    PG_EACH (carried, at.outline->carry_overs)
        rule_on_carry_over(&at, carried);
    for (uint32_t i = 0; step->history->fault_node && i < at.outline->faint_suspects.count; i++)
        blame_earlier_fault(&at, at.outline->faint_suspects.at[i]);
    rule_on_replicas(&at);
    pg_map_free(&at.sent_here);
    return sorted(at.links);
}

pg_links *pg_hoped_for_links(const pg_outline *outline, bool has_earlier_steps)
{
    pg_links *links = pg_alloc(1, sizeof *links);
    pg_ruling explained = {.slot = PG_NONE,
                           .other_node = pg_pool_intern(&links->strings, pg_view_of("")),
                           .state = PG_INHERITED,
                           .finding = PG_FINDING_INHERITED};

    bool receives_unseen = false;
    PG_EACH (end, outline->exchanges[PG_TARGET]) {
        receives_unseen |= end->exchange.is_transfer && end->exchange.tensor == PG_NONE;
        explained.node = end->exchange.node;
        if (end->is_arrival)
            PG_PUSH(links->rulings, explained);
    }
    for (uint32_t i = 0; (has_earlier_steps || receives_unseen) && i < outline->carry_overs.count; i++) {
        explained.node = outline->carry_overs.at[i].node;
        PG_PUSH(links->rulings, explained);
    }
    return sorted(links);
}

bool pg_rulings_agree(const pg_links *a, const pg_links *b)
{
    bool agree = a->rulings.count == b->rulings.count;

    for (uint32_t i = 0; agree && i < a->rulings.count; i++)
        agree = a->rulings.at[i].node == b->rulings.at[i].node &&
                a->rulings.at[i].state == b->rulings.at[i].state;
    return agree;
}
