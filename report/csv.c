#include "report/csv.h"

#include "base/files.h"
#include "compare/explain.h"
#include "report/cells.h"
#include "report/pair_state.h"
#include "report/slot_fields.h"

enum { FLUSH_BYTES = 512 << 10 };

/* Among the members that pg_write_pair_metrics() gives, in its order. */
static const char *const no_metrics[] = {NULL};
static const char *const statistics_metrics[] = {"Max diff",        "Min diff",        "Mean diff",
                                                 "L2norm diff",     "MaxRelativeErr",  "MinRelativeErr",
                                                 "MeanRelativeErr", "NormRelativeErr", NULL};

static const char *const tensor_metrics[] = {"Cosine",
                                             "EucDist",
                                             "MaxAbsErr",
                                             "MaxRelativeErr",
                                             "One Thousandth Err Ratio",
                                             "Five Thousandths Err Ratio",
                                             "RelativeL2Err",
                                             NULL};

typedef enum { NAME, DTYPE, SHAPE, REQUIRES_GRAD, VALUE, CHECKSUM, FIRST_STAT } field;
enum { FIELD_COUNT = FIRST_STAT + PG_STAT_COUNT };
static const char *const field_names[FIELD_COUNT] = {
    "Name", "Dtype", "Tensor Shape", "Requires_grad", "value", "MD5", "max", "min", "mean", "l2norm"};

struct table {
    const pg_comparison *comparison;
    pg_side sides;
    const char *const *metrics;
    pg_text out, scratch;
    pg_text reason; /* of the node in hand, once it is needed */
};

/* A node on each side and a slot of it; either may be PG_NONE. */
struct row {
    uint32_t node[PG_SIDE_COUNT], slot[PG_SIDE_COUNT];
    const pg_slot_pair *pair;
    pg_state state;
};

static void add_word(struct table *table, const char *word)
{
    pg_add_cell(&table->out, pg_view_of(word ? word : ""));
}

static void add_field(struct table *table, const struct row *row, pg_side side, field wanted)
{
    const pg_graph *graph = table->comparison->graph[side];
    uint32_t slot = row->slot[side];
    pg_text *text = &table->scratch;

    text->size = 0;
    if (wanted == NAME && row->node[side] != PG_NONE) {
        pg_text_add_view(text, pg_node_name(graph, row->node[side]));
        if (slot != PG_NONE) {
            pg_text_add_char(text, '.');
            pg_slot_label(text, graph, slot);
        }
    }
    if (wanted == NAME || slot == PG_NONE) {
        pg_add_cell(&table->out, pg_text_view(text));
        return;
    }
    const pg_value *value = pg_slot_value(graph, slot);
    const pg_form *form = pg_slot_form(graph, slot);
    if (wanted == DTYPE || wanted == SHAPE) {
        pg_add_cell(&table->out, pg_graph_string(graph, wanted == DTYPE ? form->dtype_name : form->shape));
    } else if (wanted == REQUIRES_GRAD) {
        add_word(table, pg_requires_grad_text(graph, slot));
    } else if (wanted == VALUE) {
        pg_add_cell(&table->out, form->kind == PG_NULL
                                     ? pg_view_of("None")
                                     : pg_graph_string(graph, form->kind == PG_SCALAR ? value->text : 0));
    } else if (wanted == CHECKSUM) {
        pg_add_text_cell(&table->out, pg_graph_string(graph, form->kind == PG_TENSOR ? value->text : 0));
    } else {
        if (value->stat_types[wanted - FIRST_STAT] != PG_STAT_NULL)
            pg_stat_print(text, value, (pg_stat)(wanted - FIRST_STAT));
        pg_add_cell(&table->out, pg_text_view(text));
    }
}

/* The value of "key":"value" among JSON members that need no escapes; empty if there is none. */
static pg_view member_of(const char *members, const char *key)
{
    size_t size = strlen(key);

    for (const char *at = strstr(members, key); at; at = strstr(at + 1, key))
        if (at[-1] == '"' && strncmp(at + size, "\":\"", 3) == 0)
            return (pg_view){at + size + 3, strcspn(at + size + 3, "\"")};
    return pg_view_of("");
}

static void add_metrics(struct table *table, const struct row *row)
{
    table->scratch.size = 0;
    if (*table->metrics && row->slot[PG_TARGET] != PG_NONE && row->slot[PG_GOLDEN] != PG_NONE &&
        table->comparison->graph[PG_TARGET]->slots.at[row->slot[PG_TARGET]].value)
        pg_write_pair_metrics(&table->scratch, table->comparison, row->pair);
    const char *members = pg_text_string(&table->scratch);
    for (const char *const *metric = table->metrics; *metric; metric++)
        pg_add_cell(&table->out, member_of(members, *metric));
}

static bool has_column(const struct table *table, field wanted)
{
    pg_basis basis = table->comparison->graph[PG_TARGET]->header.basis;

    return wanted == CHECKSUM ? basis == PG_BY_CHECKSUM : wanted == NAME || basis != PG_BY_STRUCTURE;
}

/* Without a row, the heading. */
static void add_column(struct table *table, const struct row *row, pg_side side, field wanted)
{
    if (!has_column(table, wanted))
        return;
    if (row)
        add_field(table, row, side, wanted);
    else
        pg_text_printf(&table->out, "%s %s,", side == PG_TARGET ? "NPU" : "Bench", field_names[wanted]);
}

static void add_slot_columns(struct table *table, const struct row *row)
{
    for (field wanted = NAME; wanted < FIRST_STAT; wanted++)
        for (pg_side side = 0; side < table->sides; side++)
            add_column(table, row, side, wanted);
    for (const char *const *metric = table->metrics; !row && *metric; metric++)
        add_word(table, *metric);
    if (row)
        add_metrics(table, row);
    for (pg_side side = 0; side < table->sides; side++)
        for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
            add_column(table, row, side, FIRST_STAT + stat);
}

/* `judged` is the target node whose verdict the row shares, or PG_NONE. */
static void add_row(struct table *table, const struct row *row, uint32_t judged)
{
    const pg_comparison *comparison = table->comparison;
    pg_side side = row->node[PG_TARGET] != PG_NONE ? PG_TARGET : PG_GOLDEN;
    const pg_graph *graph = comparison->graph[side];
    const pg_stack *stack = pg_node_stack(graph, row->node[side]);
    bool explains = row->state >= PG_INHERITED && row->state <= PG_ERROR &&
                    row->state == comparison->standing[PG_TARGET].at[judged].state;

    add_slot_columns(table, row);
    add_word(table, pg_state_names[row->state]);
    if (explains && !table->reason.size)
        pg_explain(&table->reason, comparison, judged);
    pg_add_cell(&table->out, explains ? pg_text_view(&table->reason) : pg_view_of(""));
    add_word(table, pg_overflow_names[graph->nodes.at[row->node[side]].overflow]);
    pg_add_cell(&table->out, pg_graph_string(graph, stack->source));
    pg_add_cell(&table->out, pg_graph_string(graph, stack->code));
    pg_end_row(&table->out);
}

static void add_pairs(struct table *table, const pg_match *match, uint32_t node)
{
    const pg_comparison *comparison = table->comparison;

    for (uint32_t i = 0; i < match->pairs.count; i++) {
        const pg_slot_pair *pair = &comparison->pairs.at[match->pairs.first + i];
        struct row row = {.pair = pair, .state = pg_pair_state(comparison, node, pair)};

        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            row.slot[side] = pair->slot[side];
            row.node[side] = pair->slot[side] == PG_NONE
                                 ? PG_NONE
                                 : comparison->graph[side]->slots.at[pair->slot[side]].node;
        }
        add_row(table, &row, node);
    }
}

/* A node without a partner, without slots, or of one run alone. */
static void add_unpaired(struct table *table, pg_side side, uint32_t node)
{
    const pg_comparison *comparison = table->comparison;
    const pg_graph *graph = comparison->graph[side];
    pg_state state = side == PG_TARGET ? comparison->standing[side].at[node].state : PG_UNMATCHED;
    struct row row = {{PG_NONE, PG_NONE}, {PG_NONE, PG_NONE}, .state = state};

    row.node[side] = node;
    row.node[pg_other_side(side)] = pg_partner(comparison, side, node);
    if (!graph->nodes.at[node].slots.count)
        add_row(table, &row, node);
    PG_EACH_SLOT (slot, graph, node) {
        bool is_healthy =
            table->sides == 1 && state <= PG_ERROR && !pg_value_is_bad(pg_slot_value(graph, slot));

        row.slot[side] = slot;
        row.state = is_healthy ? PG_PASS
                    : state <= PG_ERROR && !pg_slot_is_result(graph, slot) &&
                            comparison->verdicts.at[node].pair != slot
                        ? PG_MIN(state, PG_INHERITED)
                        : state;
        add_row(table, &row, node);
    }
}

static void add_node(struct table *table, pg_side side, uint32_t node)
{
    const pg_match *match = pg_match_of(table->comparison, side, node);

    table->reason.size = 0;
    if (!match || (side == PG_TARGET && !match->pairs.count &&
                   !table->comparison->graph[side]->nodes.at[node].slots.count))
        add_unpaired(table, side, node);
    else if (side == PG_TARGET && match->boundary[PG_TARGET] == node)
        add_pairs(table, match, node);
}

/* The records in the order in which they ran; of a structure dump, which has none, every call. */
static pg_ids list_nodes(const pg_graph *graph)
{
    pg_ids nodes = {0};

    if (graph->header.basis == PG_BY_STRUCTURE)
        pg_node_subtree(&nodes, graph, PG_ROOT);
    else
        PG_EACH (node, graph->records)
            PG_PUSH(nodes, *node);
    return nodes;
}

static pg_status fill(struct table *table, const pg_draft *draft, pg_error *err)
{
    pg_status status = PG_OK;
    uint64_t offset = 0;

    pg_text_add(&table->out, "\xef\xbb\xbf"); /* without it, Excel does not read UTF-8 */
    add_slot_columns(table, NULL);
    pg_text_add(&table->out, "Result,Err_message,Overflow,Source,Code\r\n");
    for (pg_side side = 0; side < table->sides; side++) {
        const pg_graph *graph = table->comparison->graph[side];
        pg_ids nodes = list_nodes(graph);

        for (uint32_t i = 0; i < nodes.count && status == PG_OK; i++) {
            if (nodes.at[i] != PG_ROOT &&
                table->comparison->standing[side].at[nodes.at[i]].showing == PG_SHOWN &&
                graph->nodes.at[nodes.at[i]].kind != PG_COLLECTION)
                add_node(table, side, nodes.at[i]);
            if (table->out.size < FLUSH_BYTES)
                continue;
            status = pg_draft_write(draft, table->out.at, table->out.size, offset, err);
            offset += table->out.size;
            table->out.size = 0;
        }
        free(nodes.at);
    }
    return status == PG_OK ? pg_draft_write(draft, table->out.at, table->out.size, offset, err) : status;
}

pg_status pg_csv_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                       const char *folder, pg_error *err)
{
    bool compares = comparison->graph[PG_GOLDEN];
    pg_basis basis = comparison->graph[PG_TARGET]->header.basis;
    struct table table = {comparison, compares ? PG_SIDE_COUNT : 1,
                          !compares || basis == PG_BY_CHECKSUM || basis == PG_BY_STRUCTURE ? no_metrics
                          : basis == PG_BY_TENSOR                                          ? tensor_metrics
                                                  : statistics_metrics};
    char *path =
        pg_format("%s/%s_step%u_rank%u.csv", folder, compares ? "compare" : "build", place.step, place.rank);
    pg_draft draft;
    pg_status status = pg_draft_open(&draft, path, err);

    (void)options;
    if (status == PG_OK)
        status = pg_draft_close(&draft, fill(&table, &draft, err), err);
    free(table.out.at);
    free(table.scratch.at);
    free(table.reason.at);
    free(path);
    return status;
}
