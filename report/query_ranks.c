/* What a node's detail says of other ranks: its peers, where its error comes from, and how it was merged. */
#include "compare/links.h"
#include "compare/reconcile.h"
#include "report/query_index.h"
#include "report/slot_fields.h"

enum { MOST_PIECES = 4096 }; /* of one node */

static const char *const merge_kind_names[PG_MERGE_KIND_COUNT] = {
    [PG_MERGE_ONE_RANK] = "one-rank", [PG_MERGE_REPLICAS] = "replicas", [PG_MERGE_SHARDS] = "shards",
    [PG_MERGE_SUM] = "sum",           [PG_MERGE_DIVERGED] = "diverged", [PG_MERGE_UNKNOWN] = "unknown"};

void pg_write_arrival(pg_text *out, const pg_comparison *comparison, uint32_t cause)
{
    const pg_ruling *ruling = cause == PG_NONE ? NULL : pg_ruling_on(comparison, cause);
    pg_view name = ruling ? pg_pool_get(&comparison->links->strings, ruling->other_node) : (pg_view){0};

    if (!name.size || ruling->state != PG_INHERITED) {
        pg_json_null(out, "comes_from");
        return;
    }
    pg_json_object(out, "comes_from");
    pg_json_integer(out, "step", ruling->other_step);
    pg_json_integer(out, "rank", ruling->other_rank);
    pg_json_view(out, "node", name);
    pg_json_end_object(out);
}

void pg_write_peers(pg_text *out, const pg_comparison *comparison, pg_node_ref ref)
{
    pg_span ends = pg_links_of(comparison, ref.side, ref.node);

    pg_json_array(out, "peers");
    for (uint32_t i = 0; i < ends.count; i++) {
        const pg_link_end *end = &comparison->links->ends.at[ends.first + i];

        pg_json_object(out, NULL);
        pg_json_integer(out, "rank", end->peer_rank);
        pg_json_view(out, "node", pg_pool_get(&comparison->links->strings, end->peer_node));
        pg_json_string(out, "role", pg_exchange_role_names[end->role]);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
}

static void write_merged_slot(pg_text *out, const pg_graph *graph, uint32_t slot)
{
    const pg_slot_merge *merge = &graph->merging.slots.at[slot];
    pg_text label = {0};

    pg_slot_label(&label, graph, slot);
    pg_json_object(out, NULL);
    pg_json_view(out, "label", pg_text_view(&label));
    pg_json_string(out, "kind", merge_kind_names[merge->kind]);
    pg_json_array(out, "pieces");
    for (uint32_t i = 0; i < merge->pieces.count; i++) {
        pg_piece piece = graph->merging.pieces.at[merge->pieces.first + i];

        pg_json_object(out, NULL);
        pg_json_integer(out, "rank", piece.rank);
        pg_json_object(out, "fields");
        pg_write_value_fields(out, graph, piece.value);
        pg_json_end_object(out);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
    pg_json_end_object(out);
    free(label.at);
}

void pg_write_merge(pg_text *out, const pg_comparison *comparison, pg_node_ref ref)
{
    const pg_graph *graph = comparison->graph[ref.side];
    pg_origin origin = pg_graph_is_merged(graph) ? graph->merging.origins.at[ref.node] : (pg_origin){0};
    uint32_t pieces = 0;

    if (!origin.ranks.count) {
        pg_json_null(out, "merge");
        return;
    }
    pg_state state = comparison->standing[ref.side].at[ref.node].state;
    bool is_suspect = ref.side == PG_TARGET && (state == PG_WARNING || state == PG_ERROR);

    pg_json_object(out, "merge");
    pg_json_view(out, "node", pg_graph_string(graph, origin.name));
    pg_json_array(out, "ranks");
    for (uint32_t i = 0; i < origin.ranks.count; i++)
        pg_json_integer(out, NULL, graph->merging.ranks.at[origin.ranks.first + i]);
    pg_json_end_array(out);
    pg_write_count(out, "rank_at_fault", is_suspect ? pg_rank_at_fault(comparison, ref.node) : PG_NONE);
    pg_json_array(out, "slots");
    PG_EACH_SLOT (slot, graph, ref.node) {
        const pg_slot_merge *merge = &graph->merging.slots.at[slot];

        if (merge->kind == PG_MERGE_ONE_RANK || !pg_slot_is_tensor(graph, slot) || pieces >= MOST_PIECES)
            continue;
        pieces += 1 + merge->pieces.count;
        write_merged_slot(out, graph, slot);
    }
    pg_json_end_array(out);
    pg_json_end_object(out);
}
