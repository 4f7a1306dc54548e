/* Runs a job's units a few steps at a time. Each graph is judged alone, stored, outlined and freed; then the
 * outlines of a step are linked, and only a graph on which the job rules otherwise than hoped is read again.
 */
#include "report/job.h"

#include <pthread.h>

#include "base/files.h"
#include "base/parallel.h"
#include "compare/outline.h"
#include "compare/overrides.h"
#include "report/edits.h"
#include "report/export.h"
#include "report/graph_file.h"
#include "report/meter.h"
#include "report/slot_fields.h"
#include "report/unit.h"

enum { LEAST_BATCH = 64 }; /* units; keeps many cores busy when a step has few ranks */

/* What is kept of a unit until its step is in the summary. */
struct outcome {
    pg_unit_identity identity;
    pg_outline *outline; /* NULL if the unit was left to another shard */
    pg_links *hoped_for;
    json_t *digest;
    bool has_links;
};

struct job {
    pg_options options;
    const pg_progress *progress;
    pg_plan plan;
    pg_workshop workshop;
    json_t *summary;
    struct outcome *outcomes; /* by unit */
    uint32_t first;           /* the unit that task 0 of a parallel run stands for */
    pg_history history;
    pg_step_links *step;
    pg_ids linked;        /* the units of that step which have an outline */
    pthread_mutex_t lock; /* guards the rest */
    pg_map used_overrides;
    uint32_t finished, total;
    pg_meter meter;
};

static bool is_alone(const struct job *job)
{
    return job->plan.units.count == 1 && !job->options.shard.count;
}

static pg_status note_finished(struct job *job, const pg_comparison *comparison, pg_error *err)
{
    pthread_mutex_lock(&job->lock);
    PG_EACH (entry, comparison->used_overrides)
        pg_map_at(&job->used_overrides, *entry, 0);
    job->finished++;
    bool go_on = !job->progress || job->progress->report(job->progress->context, job->finished, job->total);
    pthread_mutex_unlock(&job->lock);
    return go_on ? PG_OK : pg_fail(err, PG_CANCELLED, "the job was cancelled");
}

static bool is_own(const struct job *job, uint32_t index)
{
    const pg_shard *shard = &job->options.shard;

    return !shard->count || (!shard->collects && index % shard->count == shard->index);
}

static pg_status run_unit(void *context, uint32_t task, pg_error *err)
{
    struct job *job = context;
    uint32_t index = job->first + task;
    const pg_unit *unit = &job->plan.units.at[index];
    struct outcome *outcome = &job->outcomes[index];
    pg_comparison *comparison = NULL;
    pg_status status = PG_OK;

    if (!is_own(job, index) && !job->options.shard.collects)
        return PG_OK;
    if (job->workshop.staging) {
        outcome->identity = pg_identify_unit(&job->workshop, unit);
        pg_reuse_unit(&comparison, &job->workshop, &outcome->identity);
    }
    if (comparison && job->workshop.settings.filter) /* for its tallies; the graph is marked already */
        status = pg_filter_apply(job->workshop.settings.filter, comparison, err);
    if (!comparison && is_own(job, index))
        status = pg_compute_unit(&comparison, &job->workshop, unit, &outcome->identity, err);
    if (status != PG_OK || !comparison) {
        pg_comparison_free(comparison);
        return status;
    }
    if (is_alone(job)) {
        status = job->workshop.staging
                     ? pg_export_graph(comparison, unit->place, &job->options, job->workshop.staging, err)
                     : PG_OK;
    } else {
        outcome->outline =
            pg_outline_graph(comparison, unit->place.step, unit->place.rank, pg_precision_index);
        pg_attach_links(comparison,
                        outcome->hoped_for = pg_hoped_for_links(
                            outcome->outline, unit->place.step > job->plan.units.at[0].place.step));
    }
    outcome->digest = pg_digest_graph(comparison, unit->place);
    comparison->links = NULL;
    if (status == PG_OK)
        status = note_finished(job, comparison, err);
    pg_comparison_free(comparison);
    return status;
}

static pg_status digest_again(struct job *job, uint32_t index, pg_links *links, pg_error *err)
{
    struct outcome *outcome = &job->outcomes[index];
    char *path = job->workshop.staging ? pg_join_path(job->workshop.staging, outcome->identity.name) : NULL;
    pg_comparison *comparison;
    pg_status status = path ? pg_graph_file_read(&comparison, path, err)
                            : pg_compute_unit(&comparison, &job->workshop, &job->plan.units.at[index],
                                              &outcome->identity, err);

    if (status == PG_OK && !pg_links_fit(links, comparison))
        status = pg_fail(err, PG_BAD_INPUT,
                         "the dumps changed while they were compared; wait for the job that writes them");
    if (status == PG_OK) {
        pg_attach_links(comparison, links);
        json_decref(outcome->digest);
        outcome->digest = pg_digest_graph(comparison, job->plan.units.at[index].place);
        comparison->links = NULL;
    }
    pg_comparison_free(comparison);
    free(path);
    return status;
}

static pg_status link_unit(void *context, uint32_t task, pg_error *err)
{
    struct job *job = context;
    struct outcome *outcome = &job->outcomes[job->linked.at[task]];
    pg_links *links = pg_links_for(job->step, task);
    pg_status status = pg_rulings_agree(links, outcome->hoped_for)
                           ? PG_OK
                           : digest_again(job, job->linked.at[task], links, err);

    outcome->has_links = job->workshop.staging && (links->ends.count || links->rulings.count);
    if (status == PG_OK && outcome->has_links) {
        char *path = pg_format("%s/%s" PG_LINKS_SUFFIX, job->workshop.staging, outcome->identity.name);

        status = pg_links_file_write(path, links, err);
        free(path);
    }
    pg_links_free(links);
    return status;
}

static pg_status link_step(struct job *job, pg_span units, pg_error *err)
{
    PG_VEC(pg_outline *) outlines = {0};

    job->linked.count = 0;
    for (uint32_t i = units.first; i < units.first + units.count; i++) {
        if (job->outcomes[i].outline) {
            PG_PUSH(job->linked, i);
            PG_PUSH(outlines, job->outcomes[i].outline);
        }
    }
    job->step = pg_link_step(outlines.at, outlines.count, &job->history);
    pg_status status = pg_parallel(outlines.count, link_unit, job, err);
    pg_step_links_free(job->step);
    PG_EACH (outline, outlines)
        pg_history_add(&job->history, *outline);
    free(outlines.at);
    return status;
}

static void clear_outcome(struct outcome *outcome)
{
    free(outcome->identity.name);
    pg_outline_free(outcome->outline);
    pg_links_free(outcome->hoped_for);
    json_decref(outcome->digest);
    *outcome = (struct outcome){0};
}

static void summarise_step(struct job *job, pg_span units)
{
    const char *node, *verdict;
    json_int_t step, rank;

    for (uint32_t i = units.first; i < units.first + units.count; i++) {
        struct outcome *outcome = &job->outcomes[i];
        pg_place place = job->plan.units.at[i].place;
        json_t *entry =
            outcome->digest ? pg_summary_put_graph(job->summary, json_incref(outcome->digest)) : NULL;

        if (entry && outcome->identity.name)
            json_object_set_new(entry, "file", json_string(outcome->identity.name));
        if (entry && outcome->has_links)
            json_object_set_new(entry, "linked", json_true());
        if (!entry && job->options.shard.collects)
            pg_summary_add_problem(
                job->summary,
                pg_format("step %u rank %u is missing: shard %u/%u did not finish it, or its dumps have "
                          "changed since; run that shard again",
                          place.step, place.rank, i % job->options.shard.count, job->options.shard.count));
        clear_outcome(outcome);
    }
    if (!job->history.fault_node &&
        json_unpack(json_array_get(json_object_get(job->summary, "suspects"), 0), "{ss ss sI sI}", "node",
                    &node, "verdict", &verdict, "step", &step, "rank", &rank) == 0 &&
        strcmp(verdict, pg_state_names[PG_ERROR]) == 0) {
        job->history.fault_node = pg_copy_string(node);
        job->history.fault_step = (uint32_t)step;
        job->history.fault_rank = (uint32_t)rank;
    }
}

static uint32_t end_of_step(const pg_plan *plan, uint32_t unit)
{
    uint32_t step = plan->units.at[unit].place.step;

    while (unit < plan->units.count && plan->units.at[unit].place.step == step)
        unit++;
    return unit;
}

static bool is_a_shard(const struct job *job)
{
    return job->options.shard.count && !job->options.shard.collects;
}

static pg_status run_units(struct job *job, pg_error *err)
{
    uint32_t count = job->plan.units.count;
    pg_status status = PG_OK;

    job->outcomes = pg_alloc(count, sizeof *job->outcomes);
    for (uint32_t i = 0; i < count; i++)
        job->total += is_own(job, i) || job->options.shard.collects;
    while (job->first < count && status == PG_OK) {
        uint32_t end = end_of_step(&job->plan, PG_MIN(job->first + LEAST_BATCH, count) - 1);

        status = pg_parallel(end - job->first, run_unit, job, err);
        for (pg_span step; job->first < end && status == PG_OK; job->first += step.count) {
            step = (pg_span){job->first, end_of_step(&job->plan, job->first) - job->first};
            if (!is_a_shard(job))
                status = link_step(job, step, err);
            summarise_step(job, step);
        }
    }
    return status;
}

static pg_status read_overrides(pg_compare_settings *settings, const pg_options *options, pg_error *err)
{
    pg_status status = options->layer_mapping
                           ? pg_layer_mapping_read(&settings->layers, options->layer_mapping, err)
                           : PG_OK;

    if (status == PG_OK && options->pairs)
        status = pg_pins_read(&settings->pins, options->pairs, err);
    if (status == PG_OK && options->policy)
        status = pg_policy_read(&settings->policy, options->policy, err);
    return status == PG_OK ? pg_filter_new(&settings->filter, &options->filter, 0, err) : status;
}

static pg_status read_guides(void *context, uint32_t side, pg_error *err)
{
    struct job *job = context;
    const char *ge_graph = job->options.ge_graph[side], *profile = job->options.profile[side];
    const pg_dumps *dumps = &job->plan.runs[side].dumps;

    if ((ge_graph || profile) && !(dumps->workers.count && dumps->workers.at[0].kernel_parts.count))
        return pg_fail(err, PG_BAD_INPUT, "%s tells of kernels, but the %s run is no kernel (L2) dump",
                       ge_graph ? ge_graph : profile, pg_side_names[side]);
    return pg_kernel_guides_read(&job->workshop.guides[side], ge_graph, profile, err);
}

static void report_unused_overrides(const struct job *job)
{
    const pg_compare_settings *settings = &job->workshop.settings;
    char *notices[] = {settings->layers ? pg_layer_mapping_unused(settings->layers, &job->used_overrides)
                                        : NULL,
                       settings->pins ? pg_pins_unused(settings->pins, &job->used_overrides) : NULL,
                       settings->policy ? pg_policy_unused(settings->policy, &job->used_overrides) : NULL,
                       settings->filter ? pg_filter_unused(settings->filter) : NULL,
                       settings->filter ? pg_filter_hidden(settings->filter) : NULL};
    char *problem = settings->filter ? pg_filter_problem(settings->filter) : NULL;

    for (size_t i = 0; i < PG_COUNT(notices); i++)
        if (notices[i])
            pg_summary_add_notice(job->summary, notices[i]);
    if (problem)
        pg_summary_add_problem(job->summary, problem);
}

static pg_status publish(const struct job *job, pg_error *err)
{
    const char *staging = job->workshop.staging;
    pg_result *result = NULL;

    if (is_a_shard(job))
        return pg_result_publish_graphs(job->options.output, staging, err);
    pg_note_edits_left_behind(job->summary, job->options.output);
    pg_status status = pg_result_write_summary(staging, job->summary, err);
    if (status == PG_OK && job->options.formats &&
        (status = pg_result_open(&result, staging, err)) == PG_OK && !is_alone(job))
        status = pg_export_stored_graphs(result, &job->options, staging, err);
    if (status == PG_OK && result)
        status = pg_export_whole(result, &job->options, staging, err);
    pg_result_free(result);
    return status == PG_OK ? pg_result_publish(job->options.output, staging, err) : status;
}

static pg_status run(struct job *job, char **staging, pg_error *err)
{
    const pg_options *options = &job->options;
    pg_status status;

    if ((options->formats || options->shard.count) && !options->output)
        return pg_fail(err, PG_BAD_INPUT, "a %s needs a folder to go into; add -o DIR",
                       options->formats ? "format" : "shard");
    job->workshop.steering_stamp = pg_stamp_steering_files(options);
    if ((status = read_overrides(&job->workshop.settings, options, err)) != PG_OK ||
        (status = pg_is_importable(options->target)
                      ? pg_import_open(&job->workshop.import, &job->plan, job->summary, options, err)
                      : pg_make_plan(&job->plan, job->summary, options, err)) != PG_OK ||
        (status = pg_parallel(PG_SIDE_COUNT, read_guides, job, err)) != PG_OK ||
        (options->output && (status = pg_make_output_folder(options, err)) != PG_OK) ||
        (options->output && (status = pg_result_stage(staging, options->output, err)) != PG_OK))
        return status;
    job->workshop.staging = *staging;
    job->meter = (pg_meter){job->progress, &job->lock, &job->finished, &job->total};
    job->options.vis_level = job->plan.runs[PG_TARGET].dumps.level;
    if ((status = run_units(job, err)) != PG_OK)
        return status;
    report_unused_overrides(job);
    pg_summary_conclude(job->summary);
    return *staging ? publish(job, err) : PG_OK;
}

pg_status pg_run_job(json_t **summary, const pg_options *options, const pg_progress *progress, pg_error *err)
{
    struct job job = {*options, progress,
                      .workshop = {&job.options,
                                   &job.plan,
                                   {options->match, .watcher = &(pg_watcher){pg_meter_advance, &job.meter}}},
                      .summary = pg_summary_new(options), .lock = PTHREAD_MUTEX_INITIALIZER};
    char *staging = NULL;
    pg_status status = run(&job, &staging, err);

    if (staging)
        pg_remove_tree(staging);
    for (uint32_t i = 0; job.outcomes && i < job.plan.units.count; i++)
        clear_outcome(&job.outcomes[i]);
    free(job.outcomes);
    free(job.linked.at);
    free(staging);
    pg_history_free(&job.history);
    pg_map_free(&job.used_overrides);
    pg_plan_free(&job.plan);
    pg_import_free(job.workshop.import);
    pg_layer_mapping_free(job.workshop.settings.layers);
    pg_pins_free(job.workshop.settings.pins);
    pg_policy_free(job.workshop.settings.policy);
    pg_filter_free(job.workshop.settings.filter);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        pg_kernel_guides_free(&job.workshop.guides[side]);
    *summary = status == PG_OK ? job.summary : NULL;
    if (status != PG_OK)
        json_decref(job.summary);
    return status;
}
