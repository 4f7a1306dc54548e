#include "report/peers.h"

#include <math.h>

#include "base/json_write.h"
#include "compare/links.h"

static void write_peer(pg_text *out, const pg_links *links, const pg_link_end *end, bool by_state)
{
    double mark = !by_state || isnan(end->peer_index) ? end->peer_index
                  : end->peer_state == PG_ERROR       ? 1
                  : end->peer_state == PG_WARNING     ? 0.5
                                                      : 0;

    pg_json_raw(out, NULL, "\"");
    pg_text_add_integer(out, end->peer_rank);
    pg_text_add(out, "\":[\"");
    if (isnan(mark))
        pg_text_add(out, "Nan");
    else
        pg_text_printf(out, "%g", mark);
    pg_text_add_char(out, '"');
    pg_json_view(out, NULL, pg_pool_get(&links->strings, end->peer_node));
    pg_json_end_array(out);
}

void pg_write_matched_distributed(pg_text *out, const char *key, const pg_comparison *comparison,
                                  pg_side side, uint32_t node, bool by_state)
{
    pg_span span = pg_links_of(comparison, side, node);
    const pg_link_end *first = comparison->links->ends.at + span.first, *last = first + span.count - 1;
    bool is_batch = first->operation != last->operation;

    pg_json_raw(out, key, is_batch ? "[" : "");
    for (const pg_link_end *end = first; end <= last; end++) {
        if (end == first || end[-1].operation != end->operation) {
            pg_text_add(out, end == first ? "{" : ",{");
            pg_json_string(out, "communications_type", pg_exchange_role_names[end->role]);
            pg_json_object(out, "nodes_info");
        }
        write_peer(out, comparison->links, end, by_state);
        if (end == last || end[1].operation != end->operation)
            pg_text_add(out, "}}");
    }
    pg_text_add(out, is_batch ? "]" : "");
}

bool pg_node_is_merged(const pg_graph *graph, uint32_t node)
{
    return pg_graph_is_merged(graph) && graph->merging.origins.at[node].ranks.count > 1;
}

static void describe_slot(pg_text *out, const pg_graph *graph, uint32_t slot)
{
    static const char *const sentences[PG_MERGE_KIND_COUNT] = {
        [PG_MERGE_SHARDS] = "shards: the largest Max, the least Min, the Mean by size, the root of the "
                            "summed squares of the Norms",
        [PG_MERGE_SUM] = "partial sums: the statistics are those of the collective that adds them",
        [PG_MERGE_DIVERGED] = "replicas that disagree",
        [PG_MERGE_UNKNOWN] = "different on each rank, and not shards: not compared",
    };
    const pg_slot_merge *merge = &graph->merging.slots.at[slot];

    pg_slot_label(out, graph, slot);
    pg_text_printf(out, ": %s. Norm", sentences[merge->kind]);
    for (uint32_t i = 0; i < merge->pieces.count; i++) {
        pg_piece piece = graph->merging.pieces.at[merge->pieces.first + i];

        pg_text_printf(out, "%s on rank %u ", i ? "," : "", piece.rank);
        pg_stat_print(out, &graph->values.at[piece.value], PG_NORM);
    }
}

void pg_write_merge_info(pg_text *out, const char *key, const pg_graph *graph, uint32_t node)
{
    pg_origin origin = graph->merging.origins.at[node];
    pg_text sentence = {0};

    pg_text_printf(&sentence, "%s on ranks", pg_graph_string(graph, origin.name).at);
    for (uint32_t i = 0; i < origin.ranks.count; i++)
        pg_text_printf(&sentence, "%s %u", i ? "," : "", graph->merging.ranks.at[origin.ranks.first + i]);
    pg_json_array(out, key);
    pg_json_view(out, NULL, pg_text_view(&sentence));
    PG_EACH_SLOT (slot, graph, node) {
        if (graph->merging.slots.at[slot].kind < PG_MERGE_SHARDS)
            continue;
        sentence.size = 0;
        describe_slot(&sentence, graph, slot);
        pg_json_view(out, NULL, pg_text_view(&sentence));
    }
    pg_json_end_array(out);
    free(sentence.at);
}
