/* What other JSON tools do to a dump.json that they save again. */
#include <float.h>
#include <math.h>

#include "builder/builder.h"
#include "builder/ops.h"

/* No model runs many calls in alphabetical order, but `jq -S` and sort_keys leave them so. */
static bool looks_sorted(const pg_graph *graph)
{
    enum { LEAST_RECORDS = 32 };
    const uint32_t *records = graph->records.at;

    for (uint32_t i = 1; i < graph->records.count; i++)
        if (strcmp(pg_node_name(graph, records[i - 1]).at, pg_node_name(graph, records[i]).at) > 0)
            return false;
    return graph->records.count >= LEAST_RECORDS;
}

static bool has_float_statistics(const pg_form *form)
{
    return form->kind == PG_TENSOR && form->elements && form->dtype >= PG_DTYPE_BFLOAT16 &&
           form->dtype <= PG_DTYPE_FLOAT64;
}

/* jq writes Infinity as the largest double, which no narrower tensor can hold. */
static void restore_infinities(pg_graph *graph)
{
    PG_EACH (value, graph->values)
        for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
            if (fabs(value->stats[stat]) == DBL_MAX && has_float_statistics(&graph->forms.at[value->form]) &&
                graph->forms.at[value->form].dtype != PG_DTYPE_FLOAT64)
                value->stats[stat] = copysign(INFINITY, value->stats[stat]);
}

/* msprobe has no statistics for a tensor without storage, but no such tensor is computed from real ones. */
static bool turns_numbers_into_null(const pg_graph *graph, uint32_t node)
{
    bool takes_numbers = false;

    PG_EACH_SLOT (slot, graph, node) {
        bool has_numbers = pg_slot_value(graph, slot)->stat_types[PG_MAXIMUM] != PG_STAT_NULL;

        if (!pg_slot_is_result(graph, slot))
            takes_numbers |= has_numbers && pg_slot_is_tensor(graph, slot);
        else if (takes_numbers && !has_numbers && has_float_statistics(pg_slot_form(graph, slot)))
            return true;
    }
    return false;
}

static uint32_t first_lost_nan(const pg_graph *graph)
{
    const uint32_t computes_nothing =
        PG_OP_ALLOCATES | PG_OP_IGNORES_FIRST | PG_OP_MOVES | PG_OP_COMMUNICATES;
    uint32_t *traits = pg_stem_traits(graph), found = PG_NONE;

    PG_EACH (node, graph->records)
        if (found == PG_NONE && !(traits[graph->nodes.at[*node].stem] & computes_nothing) &&
            turns_numbers_into_null(graph, *node))
            found = *node;
    free(traits);
    return found;
}

void pg_check_resaved(pg_graph *graph, const char *path, bool has_msprobes_layout)
{
    uint32_t node = has_msprobes_layout ? PG_NONE : first_lost_nan(graph);

    if (!has_msprobes_layout)
        restore_infinities(graph);
    if (looks_sorted(graph))
        pg_graph_notice(graph, true,
                        pg_format("%s has its keys sorted, so the order of execution is lost and suspects "
                                  "may be misranked; use the file as msprobe wrote it",
                                  path));
    if (node != PG_NONE)
        pg_graph_notice(graph, true,
                        pg_format("%s has null statistics, first at %s, which is how jq and other tools save "
                                  "NaN; use the file as msprobe wrote it",
                                  path, pg_node_name(graph, node).at));
}
