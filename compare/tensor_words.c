#include "compare/tensor_words.h"

#include <inttypes.h>

#include "base/json_write.h"
#include "builder/tensor.h"

void pg_unravel(uint64_t *index, uint64_t place, const uint64_t *shape, uint32_t rank)
{
    for (uint32_t axis = rank; axis-- > 0; place /= PG_MAX(shape[axis], 1))
        index[axis] = axis ? place % PG_MAX(shape[axis], 1) : place;
}

void pg_add_worst_index(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    const char *at = pg_graph_string(graph, pg_slot_form(graph, pair->slot[PG_TARGET])->shape).at;
    uint64_t sizes[PG_MAX_AXES], index[PG_MAX_AXES];
    uint32_t rank = 0;

    for (char *end; rank < PG_MAX_AXES && (at = strpbrk(at, "0123456789")); at = end)
        sizes[rank++] = strtoull(at, &end, 10);
    pg_unravel(index, pair->worst_place, sizes, rank);
    pg_text_add_char(out, '[');
    for (uint32_t axis = 0; axis < rank; axis++)
        pg_text_printf(out, "%s%" PRIu64, axis ? ", " : "", index[axis]);
    pg_text_add_char(out, ']');
}

void pg_add_why_not_compared(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair)
{
    pg_side side = pair->faults[PG_TARGET] ? PG_TARGET : PG_GOLDEN;
    const pg_graph *graph = comparison->graph[side];

    if (pair->outcome == PG_TENSORS_UNREADABLE)
        pg_text_printf(out, "the %s run's %s %s", pg_side_names[side],
                       pg_graph_string(graph, graph->slots.at[pair->slot[side]].data_name).at,
                       pg_file_fault_phrases[pair->faults[side]]);
    else if (pair->outcome == PG_TENSORS_OTHER_SHAPE)
        pg_text_add(out, "the shapes differ, so the statistics were compared");
    else if (comparison->dump_stamps.count && !comparison->dump_stamps.at[PG_TARGET])
        pg_text_add(out, "the imported file has no metrics for this pair, so the statistics were compared");
    else
        pg_text_add(
            out,
            "the dumps were moved or changed before this match was made, so the statistics were compared");
}

const pg_tensor_pair *pg_first_unreadable(const pg_comparison *comparison, const pg_match *match)
{
    for (uint32_t i = 0; match && comparison->tensors.count && i < match->pairs.count; i++)
        if (comparison->pairs.at[match->pairs.first + i].tensors == PG_TENSORS_UNREADABLE)
            return pg_find_tensor_pair(comparison, comparison->pairs.at[match->pairs.first + i].slot);
    return NULL;
}

static uint32_t count_pairs(const pg_comparison *comparison, pg_tensor_outcome outcome)
{
    uint32_t count = 0;

    for (uint32_t i = 0; comparison->tensors.count && i < comparison->pairs.count; i++)
        count += comparison->pairs.at[i].tensors == outcome;
    return count;
}

void pg_write_tensor_counts(pg_text *out, const pg_comparison *comparison)
{
    if (!comparison->tensors.count)
        return;
    pg_json_object(out, "tensors");
    pg_json_integer(out, "compared", count_pairs(comparison, PG_TENSORS_COMPARED));
    pg_json_integer(out, "other_shape", count_pairs(comparison, PG_TENSORS_OTHER_SHAPE));
    pg_json_integer(out, "unreadable", count_pairs(comparison, PG_TENSORS_UNREADABLE));
    pg_json_end_object(out);
}

void pg_write_tensor_notice(pg_text *out, const pg_comparison *comparison)
{
    uint32_t count = count_pairs(comparison, PG_TENSORS_UNREADABLE);
    const pg_tensor_pair *first = NULL;
    pg_text notice = {0};

    for (uint32_t i = 0; count && !first && i < comparison->matches.count; i++)
        first = pg_first_unreadable(comparison, &comparison->matches.at[i]);
    if (!first)
        return;
    const pg_graph *graph = comparison->graph[first->faults[PG_TARGET] ? PG_TARGET : PG_GOLDEN];
    pg_text_printf(&notice, "%s: %u tensor%s not compared; ", pg_graph_string(graph, graph->header.folder).at,
                   count, count == 1 ? " was" : "s were");
    pg_add_why_not_compared(&notice, comparison, first);
    pg_json_view(out, NULL, pg_text_view(&notice));
    free(notice.at);
}
