/* Overflow levels: critical where a NaN or Inf first appears, high where it goes on or the Norm leaps a
 * hundredfold, medium where it vanishes. */
#include "builder/builder.h"
#include "builder/ops.h"

struct survey {
    bool bad, has_norm;
    bool bad_beyond_buffer; /* other than in an argument that the call writes over */
    double norm;
};

enum { INPUTS, OUTPUTS };

static void survey_slots(struct survey *surveys, const pg_graph *graph, uint32_t node, uint32_t traits)
{
    PG_EACH_SLOT (slot, graph, node) {
        const pg_value *value = pg_slot_value(graph, slot);
        struct survey *survey = &surveys[pg_slot_is_result(graph, slot) ? OUTPUTS : INPUTS];

        if (graph->slots.at[slot].role == PG_PARAMETER || !pg_slot_is_tensor(graph, slot) ||
            pg_slot_is_excused(graph, slot, traits))
            continue;
        survey->bad |= pg_value_is_bad(value);
        survey->bad_beyond_buffer |=
            pg_value_is_bad(value) &&
            !(traits & PG_OP_WRITES_PART && graph->nodes.at[node].direction == PG_FORWARD &&
              slot == graph->nodes.at[node].slots.first);
        if (value->stat_types[PG_NORM] != PG_STAT_NULL && value->stats[PG_NORM] >= survey->norm) {
            survey->has_norm = true;
            survey->norm = value->stats[PG_NORM];
        }
    }
}

void pg_grade_overflow(pg_graph *graph)
{
    uint32_t *traits = pg_stem_traits(graph);

    PG_EACH (id, graph->records) {
        pg_node *node = &graph->nodes.at[*id];
        struct survey own[2] = {0}, parents[2] = {0};

        survey_slots(own, graph, *id, traits[node->stem]);
        struct survey in = own[INPUTS], out = own[OUTPUTS];
        if (node->kind == PG_GRADIENTS && out.bad) { /* they come of what the backward call received */
            survey_slots(parents, graph, node->parent, 0);
            in.bad = parents[INPUTS].bad;
        }
        if (out.bad)
            node->overflow = in.bad ? PG_OVERFLOW_HIGH : PG_OVERFLOW_CRITICAL;
        else if (in.bad_beyond_buffer)
            node->overflow = PG_OVERFLOW_MEDIUM;
        else if (in.has_norm && out.has_norm && out.norm > 100 * (in.norm > 0 ? in.norm : 1))
            node->overflow = PG_OVERFLOW_HIGH;
    }
    free(traits);
}
