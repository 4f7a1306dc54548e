/* What only a kernel dump can show: overflows that the device recorded, and tensors in different formats. */
#include <math.h>

#include "base/json_write.h"
#include "compare/kernel_rules.h"

bool pg_formats_differ(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT])
{
    static const char *const natural[] = {"", "ND", "NCL", "NCHW", "NCDHW", NULL};
    pg_view formats[PG_SIDE_COUNT];

    if (!pg_slot_form(comparison->graph[PG_TARGET], slots[PG_TARGET])->format &&
        !pg_slot_form(comparison->graph[PG_GOLDEN], slots[PG_GOLDEN])->format)
        return false;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        formats[side] = pg_graph_string(comparison->graph[side],
                                        pg_slot_form(comparison->graph[side], slots[side])->format);
    return !pg_view_equal(formats[0], formats[1]) &&
           !(pg_view_among(formats[0], natural) && pg_view_among(formats[1], natural));
}

void pg_allow_for_printing(pg_comparison *comparison)
{
    float resolution = fmaxf(comparison->graph[PG_TARGET]->header.resolution,
                             comparison->graph[PG_GOLDEN]->header.resolution);

    if (!(resolution > 0))
        return;
    if (!comparison->allowances.count)
        PG_FILL(comparison->allowances, comparison->graph[PG_TARGET]->nodes.count);
    PG_EACH (allowance, comparison->allowances)
        allowance->noise = fmaxf(allowance->noise, resolution);
}

/* The kernel with an overflow record among those that a target node stands for on one side, or NULL. */
static const pg_kernel_facts *overflow_on(const pg_comparison *comparison, uint32_t node, pg_side side)
{
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);
    const uint32_t *members = match ? comparison->members.at + match->members[side].first : &node;

    for (uint32_t i = 0; i < (match ? match->members[side].count : side == PG_TARGET); i++) {
        const pg_kernel_facts *kernel = pg_node_kernel(comparison->graph[side], members[i]);

        if (kernel && kernel->overflow_status)
            return kernel;
    }
    return NULL;
}

/* Appends the meaning of the target's record, or else the golden's. Returns the runs that have one. */
static const char *describe_record(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    const pg_kernel_facts *target = overflow_on(comparison, node, PG_TARGET),
                          *golden = overflow_on(comparison, node, PG_GOLDEN);

    if (target || golden)
        pg_describe_overflow(out, comparison->graph[target ? PG_TARGET : PG_GOLDEN],
                             target ? target : golden);
    return !golden ? "target" : target ? "both" : "golden";
}

void pg_explain_overflow(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    pg_text record = {0};
    const char *runs = describe_record(&record, comparison, node);

    pg_text_printf(out, "the device recorded an overflow here%s (%s)",
                   *runs == 'b'   ? " in both runs"
                   : *runs == 'g' ? " in the golden run only"
                                  : "",
                   pg_text_string(&record));
    free(record.at);
}

void pg_write_overflow_facts(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    pg_text record = {0};

    pg_json_string(out, "recorded_in", describe_record(&record, comparison, node));
    pg_json_view(out, "record", pg_text_view(&record));
    free(record.at);
}

static bool receives_non_finite(const pg_graph *graph, uint32_t node)
{
    PG_EACH_SLOT (slot, graph, node)
        if (!pg_slot_is_result(graph, slot) && pg_value_is_bad(pg_slot_value(graph, slot)))
            return true;
    return false;
}

/* A device that saturates leaves no Inf behind, so the record counts even where the numbers look well. */
static bool judge_overflow(pg_comparison *comparison, uint32_t node)
{
    pg_verdict *verdict = &comparison->verdicts.at[node];
    uint8_t *state = &comparison->standing[PG_TARGET].at[node].state;
    bool in_target = overflow_on(comparison, node, PG_TARGET),
         in_golden = overflow_on(comparison, node, PG_GOLDEN);
    pg_state due = in_target && !in_golden ? PG_ERROR : PG_WARNING;

    if ((!in_target && !in_golden) || (*state == PG_ERROR && due != PG_ERROR) ||
        (*state == PG_INHERITED && receives_non_finite(comparison->graph[PG_TARGET], node)))
        return false;
    if (verdict->finding != PG_FINDING_NON_FINITE && verdict->finding != PG_FINDING_ERROR_JUMPS)
        verdict->pair = PG_NONE;
    *state = (uint8_t)due;
    verdict->finding = PG_FINDING_OVERFLOW;
    verdict->excess = INFINITY;
    verdict->cause = node;
    return true;
}

/* Each pair of formats is reported once, where it first appears. */
static bool judge_formats(pg_comparison *comparison, uint32_t node, pg_span pairs, pg_map *reported)
{
    uint8_t *state = &comparison->standing[PG_TARGET].at[node].state;

    for (uint32_t id = pairs.first;
         id < pairs.first + pairs.count && *state != PG_WARNING && *state != PG_ERROR; id++) {
        const pg_slot_pair *pair = &comparison->pairs.at[id];

        if (!(pair->differences & PG_DIFFERS_IN_FORMAT) ||
            *pg_map_at(reported,
                       pg_pack(pg_slot_form(comparison->graph[PG_TARGET], pair->slot[PG_TARGET])->format,
                               pg_slot_form(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN])->format),
                       id) != id ||
            !pair->measured)
            continue;
        *state = PG_WARNING;
        comparison->verdicts.at[node].finding = PG_FINDING_FORMAT_DIFFERS;
        comparison->verdicts.at[node].pair = id;
        return true;
    }
    return false;
}

void pg_judge_kernels(pg_comparison *comparison)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    pg_map reported = {0};

    for (uint32_t i = 0; i < target->records.count && pg_is_kernel_graph(target); i++) {
        uint32_t node = target->records.at[i];
        const pg_match *match = pg_match_of(comparison, PG_TARGET, node);

        if ((match && match->boundary[PG_TARGET] != node) ||
            (comparison->allowances.count && comparison->allowances.at[node].ignored) ||
            !(judge_overflow(comparison, node) ||
              (match && judge_formats(comparison, node, match->pairs, &reported))))
            continue;
        for (uint32_t j = 0; match && j < match->members[PG_TARGET].count; j++) {
            uint32_t member = comparison->members.at[match->members[PG_TARGET].first + j];

            comparison->verdicts.at[member] = comparison->verdicts.at[node];
            comparison->standing[PG_TARGET].at[member].state = comparison->standing[PG_TARGET].at[node].state;
        }
    }
    pg_map_free(&reported);
}
