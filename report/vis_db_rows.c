#include "report/vis_db_rows.h"

#include <math.h>

#include "base/json_write.h"
#include "compare/explain.h"
#include "compare/links.h"
#include "report/pair_state.h"
#include "report/peers.h"

/* The plugin knows three levels. An inherited error is no pass, and must stay out of the list of errors. */
static const struct level {
    const char *name;
    double index;
} levels[PG_STATE_COUNT] = {
    [PG_PASS] = {"pass", 0},   [PG_INHERITED] = {"warning", 0.5}, [PG_WARNING] = {"warning", 0.5},
    [PG_ERROR] = {"error", 1}, [PG_UNMATCHED] = {"N/A", NAN},     [PG_NOT_COMPARED] = {"N/A", NAN},
};

double pg_vis_db_index(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (node == PG_ROOT || !comparison->graph[PG_GOLDEN] || graph->header.basis == PG_BY_STRUCTURE ||
        (!pg_match_of(comparison, PG_TARGET, node) && graph->nodes.at[node].kind != PG_COLLECTION))
        return NAN;
    return levels[comparison->standing[PG_TARGET].at[node].worst].index;
}

struct writer {
    pg_vis_page page; /* first, so that end_slot() finds the rest */
    uint32_t explained;
    pg_text reason, messages;
};

/* A JSON list, as text. */
static pg_view messages_for(struct writer *writer, uint32_t node, pg_state state)
{
    const pg_comparison *comparison = writer->page.parts->comparison;

    if (state != comparison->standing[PG_TARGET].at[node].state)
        return pg_view_of("[\"warning: this input differs already\"]");
    if (writer->explained != node) {
        writer->explained = node;
        writer->reason.size = writer->messages.size = 0;
        pg_text_printf(&writer->reason, "%s: ", levels[state].name);
        pg_explain(&writer->reason, comparison, node);
        pg_json_array(&writer->messages, NULL);
        pg_json_view(&writer->messages, NULL, pg_text_view(&writer->reason));
        pg_json_end_array(&writer->messages);
    }
    return pg_text_view(&writer->messages);
}

static void end_slot(pg_vis_page *page, uint32_t slot, const pg_slot_pair *pair)
{
    const char *requires_grad = pg_requires_grad_text(page->graph, slot);
    uint32_t node = page->graph->slots.at[slot].node;

    if (page->graph->slots.at[slot].value)
        pg_json_string(page->out, "requires_grad", requires_grad ? requires_grad : "null");
    if (!pair)
        return;
    pg_state state = pg_pair_state(page->parts->comparison, node, pair);
    pg_json_raw(page->out, "Requires_grad Consistent",
                pair->differences & PG_DIFFERS_IN_REQUIRES_GRAD ? "\"False\"" : "\"True\"");
    pg_json_string(page->out, "Result", levels[state].name);
    pg_json_view(page->out, "Err_message",
                 levels[state].index > 0 ? messages_for((struct writer *)page, node, state)
                                         : pg_view_of("[]"));
}

/* The colon keeps the JSON writer from putting a comma before the next cell. */
static void end_cell(pg_snippets *cells)
{
    pg_text_add_char(&cells->text, ':');
    PG_PUSH(cells->ends, cells->text.size);
}

pg_view pg_cell_of(const pg_snippets *cells, uint32_t row, pg_cell cell)
{
    pg_view text = pg_snippet(cells, row * PG_CELL_COUNT + cell);

    return (pg_view){text.at, text.size - 1};
}

void pg_render_cells(pg_snippets *cells, const pg_vis_parts *parts, pg_side side, const uint32_t *nodes,
                     uint32_t count)
{
    struct writer writer = {{.out = &cells->text,
                             .parts = parts,
                             .side = side,
                             .graph = parts->comparison->graph[side],
                             .end_slot = end_slot},
                            PG_NONE};

    cells->text.size = cells->ends.count = 0;
    for (const uint32_t *node = nodes; node < nodes + count; node++) {
        if (writer.page.graph->nodes.at[*node].children.count)
            pg_vis_add_children(&writer.page, NULL, *node);
        end_cell(cells);
        pg_vis_add_link(&writer.page, NULL, *node);
        end_cell(cells);
        pg_vis_add_slots(&writer.page, NULL, *node, false);
        end_cell(cells);
        pg_vis_add_slots(&writer.page, NULL, *node, true);
        end_cell(cells);
        if (pg_node_is_merged(writer.page.graph, *node))
            pg_write_merge_info(&cells->text, NULL, writer.page.graph, *node);
        end_cell(cells);
        if (pg_links_of(parts->comparison, side, *node).count)
            pg_write_matched_distributed(&cells->text, NULL, parts->comparison, side, *node, true);
        else
            pg_json_raw(&cells->text, NULL, "{}");
        end_cell(cells);
    }
    free(writer.page.label.at);
    free(writer.reason.at);
    free(writer.messages.at);
}
