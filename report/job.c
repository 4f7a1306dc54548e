#include "report/job.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/parallel.h"
#include "builder/build.h"
#include "builder/kernel.h"
#include "compare/kernel.h"
#include "compare/overrides.h"
#include "report/export.h"
#include "report/graph_file.h"
#include "report/import.h"
#include "report/meter.h"
#include "report/plan.h"

struct job {
    pg_options options;
    const pg_progress *progress;
    pg_compare_settings settings;
    pg_kernel_guides guides[PG_SIDE_COUNT];
    pg_plan plan;
    pg_import *import;    /* NULL if the job reads dumps */
    char *staging;        /* NULL if nothing is written */
    pthread_mutex_t lock; /* guards the rest */
    json_t *summary;
    json_t **digests; /* by unit, until those before it are in the summary too */
    uint32_t finished, summarised;
    pg_meter meter;
};

/* One step and rank while it is worked on. */
struct work {
    struct job *job;
    const pg_unit *unit;
    pg_graph *graphs[PG_RUN_COUNT];
    pg_stored_matches stored;
    pg_comparison *comparison;
    pg_graph_writer *writer;
};

static uint64_t mix_file(uint64_t hash, const char *path)
{
    struct stat facts = {0};

    if (path)
        stat(path, &facts);
    hash = pg_mix(pg_mix(hash, facts.st_ino), (uint64_t)facts.st_size);
    return pg_mix(pg_mix(hash, (uint64_t)facts.st_mtim.tv_sec), (uint64_t)facts.st_mtim.tv_nsec);
}

/* Of all that decides a graph file's content. */
static uint64_t fingerprint_of(const pg_unit *unit, const pg_plan *plan, const pg_options *options)
{
    uint64_t hash = pg_mix(pg_hash(PG_VERSION, sizeof PG_VERSION), options->match);

    if (pg_is_importable(options->target))
        hash = mix_file(pg_mix(hash, options->rematch), options->target);
    hash = pg_mix_filter_terms(hash, &options->filter);
    for (int run = 0; run < PG_RUN_COUNT; run++) {
        const pg_worker *kernels = pg_kernel_worker(plan, run, unit->folders[run]);

        for (uint32_t part = 0; kernels && part < kernels->kernel_parts.count; part++) {
            char *table = pg_join_path(kernels->kernel_parts.at[part], "statistic.csv");

            hash = mix_file(mix_file(hash, kernels->kernel_parts.at[part]), table);
            hash = mix_file(mix_file(hash, options->ge_graph[run != PG_TARGET]),
                            options->profile[run != PG_TARGET]);
            free(table);
        }
        for (const char *const *name = pg_dump_files; *name && unit->folders[run]; name++) {
            char *path = pg_join_path(unit->folders[run], *name);

            hash = mix_file(hash, path);
            free(path);
        }
    }
    return mix_file(mix_file(mix_file(hash, options->layer_mapping), options->pairs), options->policy);
}

static pg_status build_run(void *context, uint32_t run, pg_error *err)
{
    struct work *work = context;
    const char *folder = work->unit->folders[run];
    const pg_worker *kernels = pg_kernel_worker(&work->job->plan, (int)run, folder);

    if (kernels)
        return pg_build_kernel_graph(&work->graphs[run], kernels, &work->job->guides[run != PG_TARGET],
                                     pg_best_kernel()->widen, err);
    pg_status status = folder ? pg_build_graph(&work->graphs[run], folder, err) : PG_OK;
    pg_graph *graph = work->graphs[run];

    if (graph && !graph->records.count && graph->header.basis != PG_BY_STRUCTURE)
        pg_graph_notice(
            graph, true,
            pg_format("%s/dump.json has no records; check that the step ran, and the dump's scope", folder));
    return status;
}

static pg_status compare_or_store(void *context, uint32_t index, pg_error *err)
{
    struct work *work = context;
    pg_compare_settings settings = work->job->settings;

    settings.stored = work->job->import ? &work->stored : NULL;
    settings.noise = work->graphs[PG_NOISE_RUN];
    settings.watcher = &(pg_watcher){pg_meter_advance, &work->job->meter};
    return index == 0 ? pg_compare(work->comparison, &settings, err)
                      : pg_graph_writer_add_graphs(work->writer, work->comparison, err);
}

/* In order, so that the summary does not depend on which thread was faster. */
static pg_status summarise(struct job *job, uint32_t index, json_t *digest, pg_error *err)
{
    pthread_mutex_lock(&job->lock);
    job->digests[index] = digest;
    for (; job->summarised < job->plan.units.count && job->digests[job->summarised]; job->summarised++) {
        pg_summary_put_graph(job->summary, job->digests[job->summarised]);
        job->digests[job->summarised] = NULL;
    }
    bool go_on = !job->progress ||
                 job->progress->report(job->progress->context, ++job->finished, job->plan.units.count);
    pthread_mutex_unlock(&job->lock);
    return go_on ? PG_OK : pg_fail(err, PG_CANCELLED, "the job was cancelled");
}

static pg_status run_unit(void *context, uint32_t index, pg_error *err)
{
    struct job *job = context;
    struct work work = {job, &job->plan.units.at[index]};
    pg_place place = work.unit->place;
    uint64_t fingerprint = fingerprint_of(work.unit, &job->plan, &job->options);
    char *name = pg_format("step%u-rank%u.%016" PRIx64 ".graph", place.step, place.rank, fingerprint);
    char *path = job->staging ? pg_join_path(job->staging, name) : NULL;
    pg_status status = job->import
                           ? pg_import_unit(work.graphs, &work.stored, job->import, place, err)
                           : pg_parallel(work.unit->folders[PG_NOISE_RUN] ? PG_RUN_COUNT : PG_SIDE_COUNT,
                                         build_run, &work, err);

    if (status == PG_OK && path)
        status = pg_graph_writer_open(&work.writer, path, fingerprint, err);
    if (status == PG_OK) {
        work.comparison = pg_comparison_new(work.graphs[PG_TARGET], work.graphs[PG_GOLDEN]);
        work.comparison->borrows_graphs = true;
        status = pg_parallel(work.writer ? 2 : 1, compare_or_store, &work, err);
    }
    if (work.writer && (status = pg_graph_writer_close(work.writer, work.comparison, status, err)) == PG_OK)
        status = pg_export_graph(work.comparison, place, &job->options, job->staging, err);
    if (status == PG_OK) {
        json_t *digest = pg_digest_graph(work.comparison, place);

        if (path)
            json_object_set_new(json_object_get(digest, "graph"), "file", json_string(name));
        status = summarise(job, index, digest, err);
    }
    pg_comparison_free(work.comparison);
    pg_stored_matches_free(&work.stored);
    for (int run = 0; run < PG_RUN_COUNT; run++)
        pg_graph_free(work.graphs[run]);
    free(name);
    free(path);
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
    const pg_dumps *dumps = &job->plan.dumps[side];

    if ((ge_graph || profile) && !(dumps->workers.count && dumps->workers.at[0].kernel_parts.count))
        return pg_fail(err, PG_BAD_INPUT, "%s tells of kernels, but the %s run is no kernel (L2) dump",
                       ge_graph ? ge_graph : profile, pg_side_names[side]);
    return pg_kernel_guides_read(&job->guides[side], ge_graph, profile, err);
}

static void report_unused_overrides(const struct job *job)
{
    const pg_compare_settings *settings = &job->settings;
    char *notices[] = {settings->layers ? pg_layer_mapping_unused(settings->layers) : NULL,
                       settings->pins ? pg_pins_unused(settings->pins) : NULL,
                       settings->policy ? pg_policy_unused(settings->policy) : NULL,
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
    pg_result *result = NULL;
    pg_status status = pg_result_write_summary(job->staging, job->summary, err);

    if (status == PG_OK && job->options.formats &&
        (status = pg_result_open(&result, job->staging, err)) == PG_OK)
        status = pg_export_whole(result, &job->options, job->staging, err);
    pg_result_free(result);
    return status == PG_OK ? pg_result_publish(job->options.output, job->staging, err) : status;
}

static pg_status run(struct job *job, pg_error *err)
{
    const pg_options *options = &job->options;
    pg_status status;

    if (options->formats && !options->output)
        return pg_fail(err, PG_BAD_INPUT, "a format needs a folder to go into; add -o DIR");
    if ((status = read_overrides(&job->settings, options, err)) != PG_OK ||
        (status = pg_is_importable(options->target)
                      ? pg_import_open(&job->import, &job->plan, job->summary, options, err)
                      : pg_make_plan(&job->plan, job->summary, options, err)) != PG_OK ||
        (status = pg_parallel(PG_SIDE_COUNT, read_guides, job, err)) != PG_OK ||
        (options->output && (status = pg_make_output_folder(options, err)) != PG_OK) ||
        (options->output && (status = pg_result_stage(&job->staging, options->output, err)) != PG_OK))
        return status;
    job->options.vis_level = job->plan.dumps[PG_TARGET].level;
    job->meter = (pg_meter){job->progress, &job->lock, &job->finished, &job->plan.units.count};
    job->digests = pg_alloc(job->plan.units.count, sizeof(json_t *));
    if ((status = pg_parallel(job->plan.units.count, run_unit, job, err)) != PG_OK)
        return status;
    report_unused_overrides(job);
    pg_summary_conclude(job->summary);
    return job->staging ? publish(job, err) : PG_OK;
}

pg_status pg_run_job(json_t **summary, const pg_options *options, const pg_progress *progress, pg_error *err)
{
    struct job job = {*options,
                      progress,
                      {options->match},
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .summary = pg_summary_new(options)};
    pg_status status = run(&job, err);

    if (job.staging)
        pg_remove_tree(job.staging);
    for (uint32_t i = 0; job.digests && i < job.plan.units.count; i++)
        json_decref(job.digests[i]);
    free(job.digests);
    free(job.staging);
    pg_plan_free(&job.plan);
    pg_import_free(job.import);
    pg_layer_mapping_free(job.settings.layers);
    pg_pins_free(job.settings.pins);
    pg_policy_free(job.settings.policy);
    pg_filter_free(job.settings.filter);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        pg_kernel_guides_free(&job.guides[side]);
    *summary = status == PG_OK ? job.summary : NULL;
    if (status != PG_OK)
        json_decref(job.summary);
    return status;
}
