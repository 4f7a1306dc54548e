#include "builder/exchanges.h"

#include "builder/ops.h"

const char *const pg_exchange_role_names[] = {"send", "receive", "send_receive"};

/* Calls that name another rank: by keyword, or as the argument at `position`. */
static const struct addressed {
    const char *op, *keyword, *group_keyword, *position;
    pg_exchange_role own_role; /* in a transfer; in a collective, the root's */
    bool is_transfer;
} addressed_ops[] = {
    {"send", "dst", "group_dst", "1", PG_SENDS, true},
    {"isend", "dst", "group_dst", "1", PG_SENDS, true},
    {"recv", "src", "group_src", "1", PG_RECEIVES, true},
    {"irecv", "src", "group_src", "1", PG_RECEIVES, true},
    {"broadcast", "src", "group_src", "1", PG_SENDS, false},
    {"scatter", "src", "group_src", "2", PG_SENDS, false},
    {"reduce", "dst", "group_dst", "1", PG_RECEIVES, false},
    {"gather", "dst", "group_dst", "2", PG_RECEIVES, false},
};

/* The text of one of a leaf's other keys; empty if it has none. */
static pg_view extra_member(const pg_graph *graph, uint32_t slot, const char *quoted_key)
{
    const char *at = strstr(pg_graph_string(graph, pg_slot_value(graph, slot)->extra).at, quoted_key);

    at = at ? at + strlen(quoted_key) : NULL;
    return at && at[0] == ':' && at[1] == '"' ? (pg_view){at + 2, strcspn(at + 2, "\"")} : (pg_view){"", 0};
}

static uint32_t find_argument(const pg_graph *graph, uint32_t node, pg_role role, const char *key)
{
    PG_EACH_SLOT (slot, graph, node)
        if (graph->slots.at[slot].role == role &&
            pg_view_is(pg_graph_string(graph, graph->slots.at[slot].key), key))
            return slot;
    return PG_NONE;
}

static uint32_t integer_argument(const pg_graph *graph, uint32_t node, pg_role role, const char *key)
{
    uint32_t slot = find_argument(graph, node, role, key);

    return slot == PG_NONE || pg_slot_is_tensor(graph, slot)
               ? PG_NONE
               : pg_view_number(pg_graph_string(graph, pg_slot_value(graph, slot)->text));
}

/* The group, wherever it stands among the arguments. MindSpore gives only its name. */
static uint32_t find_group(const pg_graph *graph, uint32_t node)
{
    PG_EACH_SLOT (slot, graph, node)
        if (pg_view_ends(pg_graph_string(graph, pg_slot_form(graph, slot)->type), "ProcessGroup"))
            return slot;
    return find_argument(graph, node, PG_KEYWORD, "group");
}

void pg_exchange_group(pg_ids *out, const pg_graph *graph, uint32_t node)
{
    uint32_t slot = find_group(graph, node);
    pg_view list = slot == PG_NONE ? pg_view_of("") : extra_member(graph, slot, "\"group_ranks\"");

    out->count = 0;
    for (const char *at = list.at; (at += strcspn(at, "0123456789\"")) < list.at + list.size;) {
        char *end;

        PG_PUSH(*out, (uint32_t)strtoul(at, &end, 10));
        at = end;
    }
}

static uint64_t group_key(const pg_graph *graph, uint32_t slot)
{
    pg_view id = slot == PG_NONE ? pg_view_of("") : extra_member(graph, slot, "\"group_id\"");

    if (!id.size && slot != PG_NONE && !pg_slot_is_tensor(graph, slot))
        id = pg_graph_string(graph, pg_slot_value(graph, slot)->text);
    return pg_hash(id.at, id.size);
}

struct lister {
    pg_exchanges *out;
    const pg_graph *graph;
    uint32_t rank;
    pg_map counts;
    pg_ids group;
    pg_text op;
};

/* The k-th call on a channel meets the k-th at its other ends. */
static void add(struct lister *lister, pg_exchange exchange, uint64_t channel)
{
    exchange.call =
        pg_mix(channel,
               (*pg_map_at(&lister->counts, pg_mix(channel, exchange.is_transfer ? exchange.role : 0), 0))++);
    PG_PUSH(*lister->out, exchange);
}

static void add_transfer(struct lister *lister, pg_exchange exchange, uint32_t peer, uint64_t group,
                         uint32_t tag)
{
    uint64_t ends = exchange.role == PG_SENDS ? pg_pack(lister->rank, peer) : pg_pack(peer, lister->rank);

    exchange.is_transfer = true;
    exchange.group_size = 2;
    if (peer != PG_NONE)
        add(lister, exchange, pg_mix(pg_mix(group, ends), tag == PG_NONE ? 0 : tag));
}

static void add_batch(struct lister *lister, uint32_t node)
{
    const pg_graph *graph = lister->graph;
    uint32_t operation = 0;

    PG_EACH_SLOT (slot, graph, node) {
        pg_view op = extra_member(graph, slot, "\"op\"");

        if (op.size && pg_slot_is_result(graph, slot))
            add_transfer(lister,
                         (pg_exchange){node, operation++, pg_view_ends(op, "send") ? slot : PG_NONE, PG_NONE,
                                       .role = pg_view_ends(op, "send") ? PG_SENDS : PG_RECEIVES},
                         pg_view_number(extra_member(graph, slot, "\"peer\"")), group_key(graph, slot),
                         pg_view_number(extra_member(graph, slot, "\"tag\"")));
    }
}

static uint32_t find_address(const struct lister *lister, uint32_t node, const struct addressed *op)
{
    uint32_t rank = integer_argument(lister->graph, node, PG_KEYWORD, op->keyword);
    uint32_t in_group = integer_argument(lister->graph, node, PG_KEYWORD, op->group_keyword);

    if (rank == PG_NONE && in_group != PG_NONE)
        rank = in_group < lister->group.count ? lister->group.at[in_group] : in_group;
    rank = rank == PG_NONE ? integer_argument(lister->graph, node, PG_ARGUMENT, op->position) : rank;
    return rank == PG_NONE && !op->is_transfer ? 0 : rank;
}

static void add_call(struct lister *lister, uint32_t node)
{
    const pg_graph *graph = lister->graph;
    pg_exchange exchange = {node, 0, PG_NONE, PG_NONE, .role = PG_SENDS_AND_RECEIVES};
    uint64_t group = group_key(graph, find_group(graph, node));

    pg_exchange_group(&lister->group, graph, node);
    exchange.group_size = lister->group.count;
    for (const struct addressed *op = addressed_ops; op < addressed_ops + PG_COUNT(addressed_ops); op++) {
        if (!pg_view_is(pg_text_view(&lister->op), op->op))
            continue;
        uint32_t address = find_address(lister, node, op),
                 tag = integer_argument(graph, node, PG_KEYWORD, "tag");
        if (op->is_transfer) {
            exchange.role = op->own_role;
            exchange.tensor = pg_first_tensor(graph, node, op->own_role == PG_RECEIVES);
            add_transfer(lister, exchange, address, group,
                         tag == PG_NONE ? integer_argument(graph, node, PG_ARGUMENT, "3") : tag);
            return;
        }
        exchange.root = address;
        exchange.role = (address == lister->rank) == (op->own_role == PG_SENDS) ? PG_SENDS : PG_RECEIVES;
    }
    add(lister, exchange, pg_mix(group, pg_hash(lister->op.at, lister->op.size)));
}

void pg_list_exchanges(pg_exchanges *out, const pg_graph *graph, uint32_t rank)
{
    struct lister lister = {out, graph, rank};
    uint32_t *traits = pg_stem_traits(graph);

    PG_EACH (node, graph->records) {
        if (!(traits[graph->nodes.at[*node].stem] & PG_OP_COMMUNICATES) ||
            graph->nodes.at[*node].direction != PG_FORWARD)
            continue;
        lister.op.size = 0;
        pg_canonical_op(&lister.op, pg_node_op(graph, *node));
        if (strcmp(pg_text_string(&lister.op), "batchisendirecv") == 0)
            add_batch(&lister, *node);
        else
            add_call(&lister, *node);
    }
    free(traits);
    free(lister.group.at);
    free(lister.op.at);
    pg_map_free(&lister.counts);
}
