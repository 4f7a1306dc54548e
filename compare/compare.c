#include "compare/compare.h"

#include <math.h>

#include "compare/elementwise.h"
#include "compare/filter.h"
#include "compare/judge.h"
#include "compare/kernel_rules.h"
#include "compare/reconcile.h"
#include "compare/stored.h"

static pg_status check_comparable(const pg_graph *target, const pg_graph *golden, pg_error *err)
{
    const pg_graph *graphs[] = {target, golden};
    const char *folders[2], *tasks[2];

    if (pg_is_kernel_graph(target) != pg_is_kernel_graph(golden))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s is a kernel (L2) dump, and the other run is not; dump both at one level",
                       pg_graph_string(graphs[pg_is_kernel_graph(golden)],
                                       graphs[pg_is_kernel_graph(golden)]->header.folder)
                           .at);
    if (pg_is_kernel_graph(target)) /* tensors have statistics too */
        return PG_OK;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph_header *header = &graphs[side]->header;

        folders[side] = pg_graph_string(graphs[side], header->folder).at;
        tasks[side] = header->basis == PG_BY_CHECKSUM ? "statistics with checksums"
                      : header->task                  ? pg_graph_string(graphs[side], header->task).at
                                                      : "statistics";
        if (header->basis == PG_BY_NOTHING)
            return pg_fail(
                err, PG_BAD_INPUT,
                "%s/dump.json has the task %s, which cannot be compared; dump with the task statistics, "
                "tensor or structure, or look at this run alone with `precigraph build`",
                folders[side], tasks[side]);
        /* Too little is left of such a dump to tell its kind; the verdict will say so. */
        if (!graphs[side]->records.count && header->basis != PG_BY_STRUCTURE)
            return PG_OK;
    }
    /* A merged graph has only statistics, and is compared on those. */
    if (target->header.basis != golden->header.basis &&
        !((pg_graph_is_merged(target) || pg_graph_is_merged(golden)) &&
          target->header.basis != PG_BY_STRUCTURE && golden->header.basis != PG_BY_STRUCTURE))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s/dump.json holds %s but %s/dump.json holds %s; dump both runs with the same task "
                       "and summary_mode",
                       folders[PG_TARGET], tasks[PG_TARGET], folders[PG_GOLDEN], tasks[PG_GOLDEN]);
    return PG_OK;
}

static void apply_rules(pg_matcher *matcher, const pg_compare_settings *settings)
{
    if (settings->layers)
        pg_layer_mapping_apply(settings->layers, matcher, settings->mode == PG_MATCH_EXACT);
    if (pg_is_kernel_graph(matcher->side[PG_TARGET].graph))
        pg_match_kernels(matcher, settings->mode == PG_MATCH_EXACT);
    else if (settings->mode == PG_MATCH_AUTO)
        pg_match_auto(matcher);
    else if (settings->mode == PG_MATCH_FUZZY)
        pg_match_fuzzy(matcher);
    else if (!settings->layers)
        pg_match_exact(matcher);
    if (settings->mode != PG_MATCH_AUTO && settings->layers)
        pg_match_followers(matcher);
}

static void pair(pg_comparison *comparison, const pg_compare_settings *settings)
{
    pg_matcher matcher = pg_matcher_open(comparison);

    if (settings->pins)
        pg_pins_apply(settings->pins, &matcher);
    if (settings->stored)
        pg_stored_matches_apply(settings->stored, &matcher);
    if (!settings->stored || settings->stored->only_manual)
        apply_rules(&matcher, settings);
    pg_match_collections(&matcher);
    pg_pair_slots(&matcher);
    pg_matcher_close(&matcher);
    if (!pg_has_merged_side(comparison))
        return;
    pg_reconcile_merged(comparison);
    comparison->pairs.count = 0;
    matcher = pg_matcher_open(comparison); /* there are new shapes to hash */
    pg_pair_slots(&matcher);
    pg_matcher_close(&matcher);
}

/* A run from another seed differs everywhere, and would excuse any fault. After an update, noise moves the
 * weights. */
static const char *other_start(const pg_comparison *control, uint32_t node, bool is_first_step)
{
    const pg_verdict *verdict = &control->verdicts.at[node];

    if (verdict->finding == PG_FINDING_WEIGHT_DIFFERS)
        return is_first_step && verdict->input_error > 0.01F ? "weights" : NULL;
    if (verdict->finding == PG_FINDING_ERROR_JUMPS)
        return pg_takes_unseen_indices(control, node) ? "inputs" : NULL;
    return verdict->finding == PG_FINDING_INPUT_DIFFERS && verdict->input_error > 0.01F ? "inputs" : NULL;
}

static bool have_equal_values(const pg_graph *a, const pg_graph *b)
{
    bool equal = a->values.count == b->values.count;

    for (uint32_t i = 0; equal && i < a->values.count; i++)
        equal = memcmp((const void *)a->values.at[i].stats, (const void *)b->values.at[i].stats,
                       sizeof a->values.at->stats) == 0;
    return equal;
}

static pg_status check_control(const pg_comparison *control, const pg_graph *target, bool is_first_step,
                               pg_error *err)
{
    const pg_graph *again = control->graph[PG_GOLDEN];
    const char *folder = pg_graph_string(again, again->header.folder).at;

    if (!control->suspects.count)
        return PG_OK;
    if (have_equal_values(again, target))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s is a copy of the target run, so every fault would count as noise; measure the "
                       "noise by a second golden run",
                       folder);
    uint32_t node = control->suspects.at[0].node;
    const char *what = other_start(control, node, is_first_step);
    return what ? pg_fail(err, PG_BAD_INPUT,
                          "%s starts from other %s than the golden run, first at %s, so it cannot measure "
                          "noise; record it with the same seed and data",
                          folder, what, pg_node_name(control->graph[PG_TARGET], node).at)
                : PG_OK;
}

/* Whatever separates two golden runs is noise. One node may agree by luck, so its neighbours count too. */
static pg_status calibrate(pg_comparison *comparison, const pg_compare_settings *settings, pg_error *err)
{
    pg_comparison *control = pg_comparison_new(comparison->graph[PG_GOLDEN], settings->noise);
    pg_status status =
        pg_compare(control, &(pg_compare_settings){PG_MATCH_AUTO, .watcher = settings->watcher}, err);
    float recent = 0;

    control->borrows_graphs = true;
    if (status == PG_OK)
        status = check_control(control, comparison->graph[PG_TARGET], settings->is_first_step, err);
    for (uint32_t i = 0; status == PG_OK && i < comparison->graph[PG_TARGET]->records.count; i++) {
        uint32_t node = comparison->graph[PG_TARGET]->records.at[i],
                 golden = pg_partner(comparison, PG_TARGET, node);

        if (golden == PG_NONE)
            continue;
        float error =
            fmaxf(control->verdicts.at[golden].input_error, control->verdicts.at[golden].output_error);
        error = isfinite(error) ? error : 0;
        comparison->allowances.at[node].noise = fmaxf(error, recent);
        if (comparison->graph[PG_TARGET]->nodes.at[node].kind != PG_GRADIENTS)
            recent = 0.8F * fmaxf(error, recent);
    }
    pg_comparison_free(control);
    return status;
}

static pg_status conclude(pg_comparison *comparison, const pg_compare_settings *settings, pg_error *err)
{
    pg_judge_kernels(comparison);
    pg_status status = settings->filter ? pg_filter_apply(settings->filter, comparison, err) : PG_OK;
    pg_rank(comparison);
    return status;
}

pg_status pg_compare(pg_comparison *comparison, const pg_compare_settings *settings, pg_error *err)
{
    if (!comparison->graph[PG_GOLDEN]) {
        pg_judge_alone(comparison);
        return conclude(comparison, settings, err);
    }
    pg_status status = check_comparable(comparison->graph[PG_TARGET], comparison->graph[PG_GOLDEN], err);
    if (status != PG_OK)
        return status;
    pair(comparison, settings);
    if (settings->stored)
        pg_stored_metrics_apply(settings->stored, comparison);
    else if ((status = pg_compare_tensors(comparison, settings->watcher, err)) != PG_OK)
        return status;
    if (settings->noise || settings->policy)
        PG_FILL(comparison->allowances, comparison->graph[PG_TARGET]->nodes.count);
    if ((settings->noise && (status = calibrate(comparison, settings, err)) != PG_OK) ||
        (settings->policy && (status = pg_policy_apply(settings->policy, comparison, err)) != PG_OK))
        return status;
    pg_allow_for_printing(comparison);
    pg_judge(comparison);
    return conclude(comparison, settings, err);
}
