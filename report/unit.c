#include "report/unit.h"

#include <fts.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "builder/build.h"
#include "builder/merge.h"
#include "compare/simd.h"
#include "report/graph_file.h"

static uint64_t program_hash;

/* Another build may judge differently, whatever its version says. */
static void hash_program(void)
{
    pg_text program = {0};
    pg_error ignored;

    pg_read_file(&program, "/proc/self/exe", SIZE_MAX, &ignored);
    pg_text_add(&program, PG_VERSION);
    program_hash = pg_hash(program.at, program.size);
    free(program.at);
}

struct hashes {
    uint64_t inputs;  /* paths, sizes and times of last change */
    uint64_t touches; /* and the times that copying a file with its dates cannot keep */
};

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return pg_mix(hash, text ? pg_hash(text, strlen(text)) : 0);
}

static uint64_t mix_time(uint64_t hash, struct timespec time)
{
    return pg_mix(pg_mix(hash, (uint64_t)time.tv_sec), (uint64_t)time.tv_nsec);
}

/* A file, or the files in a folder and in its folders, such as dump_tensor_data. */
static void mix_files(struct hashes *hashes, const char *path)
{
    char *absolute = path ? realpath(path, NULL) : NULL;
    FTS *tree = absolute ? fts_open((char *[]){absolute, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL) : NULL;
    struct hashes sum = {0};

    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && entry->fts_level == 2)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F)
            continue;
        uint64_t file = mix_time(mix_text((uint64_t)entry->fts_statp->st_size, entry->fts_path),
                                 entry->fts_statp->st_mtim);
        sum.inputs += file;
        sum.touches += mix_time(file, entry->fts_statp->st_ctim);
    }
    *hashes = (struct hashes){pg_mix(hashes->inputs, sum.inputs), pg_mix(hashes->touches, sum.touches)};
    if (tree)
        fts_close(tree);
    free(absolute);
}

static void mix_worker(struct hashes *hashes, const pg_worker *worker)
{
    mix_files(hashes, worker->folder);
    for (uint32_t part = 1; part < worker->kernel_parts.count; part++)
        mix_files(hashes, worker->kernel_parts.at[part]);
}

uint64_t pg_stamp_steering_files(const pg_options *options)
{
    const char *paths[] = {options->layer_mapping,
                           options->pairs,
                           options->policy,
                           options->ge_graph[PG_TARGET],
                           options->ge_graph[PG_GOLDEN],
                           options->profile[PG_TARGET],
                           options->profile[PG_GOLDEN]};
    struct hashes hashes = {0};

    for (size_t i = 0; i < PG_COUNT(paths); i++)
        mix_files(&hashes, paths[i]);
    return hashes.touches;
}

pg_unit_identity pg_identify_unit(const pg_workshop *workshop, const pg_unit *unit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const pg_options *options = workshop->options;
    struct hashes hashes = {pg_mix_filter_terms(options->match, &options->filter), workshop->steering_stamp};

    for (int i = 0; i < PG_RUN_COUNT && unit->crews[i]; i++) {
        const pg_run *run = &workshop->plan->runs[i];

        hashes.inputs = pg_mix(
            hashes.inputs, pg_layout_merges(&run->layout) ? pg_hash(&run->layout, sizeof run->layout) : 0);
        PG_EACH (worker, unit->crews[i]->workers)
            mix_worker(&hashes, &run->dumps.workers.at[*worker]);
        mix_files(&hashes, options->ge_graph[i != PG_TARGET]);
        mix_files(&hashes, options->profile[i != PG_TARGET]);
    }
    if (workshop->import) {
        hashes.inputs = pg_mix(hashes.inputs, options->rematch);
        mix_files(&hashes, options->target);
    }
    mix_files(&hashes, options->layer_mapping);
    mix_files(&hashes, options->pairs);
    mix_files(&hashes, options->policy);
    pthread_once(&once, hash_program);
    return (pg_unit_identity){
        pg_format("step%u-rank%u.%016" PRIx64 ".graph", unit->place.step, unit->place.rank, hashes.inputs),
        pg_mix(pg_mix(hashes.inputs, hashes.touches), program_hash)};
}

void pg_reuse_unit(pg_comparison **out, const pg_workshop *workshop, const pg_unit_identity *identity)
{
    char *stored = pg_join_path(workshop->options->output, identity->name),
         *staged = pg_join_path(workshop->staging, identity->name);
    char *from_staging = pg_join_path("..", identity->name);
    pg_error ignored;

    *out = NULL;
    /* An imported file may have changed in its write-ahead log or a .vis.config, which no fingerprint covers.
     */
    if (!workshop->import && pg_graph_file_has_fingerprint(stored, identity->fingerprint) &&
        pg_graph_file_read(out, stored, &ignored) == PG_OK && symlink(from_staging, staged) != 0) {
        pg_comparison_free(*out);
        *out = NULL;
    }
    free(stored);
    free(staged);
    free(from_staging);
}

struct work {
    const pg_workshop *workshop;
    const pg_unit *unit;
    pg_graph *graphs[PG_RUN_COUNT];
    pg_stored_matches stored;
    pg_comparison *comparison;
    pg_graph_writer *writer;
};

struct crew_work {
    const pg_run *run;
    const pg_crew *crew;
    pg_rank_graph *ranks;
    const pg_kernel_guides *guides;
};

static pg_status build_rank(void *context, uint32_t index, pg_error *err)
{
    const struct crew_work *work = context;
    const pg_worker *worker = &work->run->dumps.workers.at[work->crew->workers.at[index]];

    if (worker->kernel_parts.count && pg_layout_merges(&work->run->layout))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s is a kernel dump, whose ranks cannot be merged; leave the layout out",
                       worker->folder);
    if (worker->kernel_parts.count)
        return pg_build_kernel_graph(&work->ranks[index].graph, worker, work->guides, pg_best_simd()->widen,
                                     err);
    pg_status status = pg_build_graph(&work->ranks[index].graph, worker->folder, err);
    pg_graph *graph = work->ranks[index].graph;

    work->ranks[index].seat = pg_seat_of(&work->run->layout, worker->rank);
    if (graph && !graph->records.count && graph->header.basis != PG_BY_STRUCTURE)
        pg_graph_notice(
            graph, true,
            pg_format("%s/dump.json has no records; check that the step ran, and the dump's scope",
                      worker->folder));
    return status;
}

static pg_status build_run(void *context, uint32_t run, pg_error *err)
{
    struct work *work = context;
    const pg_crew *crew = work->unit->crews[run];
    struct crew_work ranks = {&work->workshop->plan->runs[run], crew,
                              pg_alloc(crew->workers.count, sizeof(pg_rank_graph)),
                              &work->workshop->guides[run != PG_TARGET]};
    pg_status status = pg_parallel(crew->workers.count, build_rank, &ranks, err);

    if (status == PG_OK && pg_layout_merges(&ranks.run->layout)) {
        status =
            pg_merge_graphs(&work->graphs[run], ranks.ranks, crew->workers.count, &ranks.run->layout, err);
    } else if (status == PG_OK) {
        work->graphs[run] = ranks.ranks[0].graph;
        ranks.ranks[0].graph = NULL;
    }
    for (uint32_t i = 0; i < crew->workers.count; i++)
        pg_graph_free(ranks.ranks[i].graph);
    free(ranks.ranks);
    return status;
}

static pg_status compare_or_store(void *context, uint32_t index, pg_error *err)
{
    struct work *work = context;
    pg_compare_settings settings = work->workshop->settings;

    settings.stored = work->workshop->import ? &work->stored : NULL;
    settings.is_first_step = work->unit->place.step == 0;
    settings.noise = work->graphs[PG_NOISE_RUN];
    return index == 0 ? pg_compare(work->comparison, &settings, err)
                      : pg_graph_writer_add_graphs(work->writer, work->comparison, err);
}

pg_status pg_compute_unit(pg_comparison **out, const pg_workshop *workshop, const pg_unit *unit,
                          const pg_unit_identity *identity, pg_error *err)
{
    struct work work = {workshop, unit};
    char *path = workshop->staging ? pg_join_path(workshop->staging, identity->name) : NULL;
    uint32_t runs = 1U + (unit->crews[PG_GOLDEN] != NULL) + (unit->crews[PG_NOISE_RUN] != NULL);
    pg_status status = workshop->import
                           ? pg_import_unit(work.graphs, &work.stored, workshop->import, unit->place, err)
                           : pg_parallel(runs, build_run, &work, err);

    if (status == PG_OK && path)
        status = pg_graph_writer_open(&work.writer, path, identity->fingerprint, err);
    if (status == PG_OK) {
        work.comparison = pg_comparison_new(work.graphs[PG_TARGET], work.graphs[PG_GOLDEN]);
        work.graphs[PG_TARGET] = work.graphs[PG_GOLDEN] = NULL;
        /* Comparing changes a merged graph; any other can be written meanwhile. */
        bool at_once = work.writer && !pg_has_merged_side(work.comparison);
        status = pg_parallel(at_once ? 2 : 1, compare_or_store, &work, err);
        if (status == PG_OK && work.writer && !at_once)
            status = compare_or_store(&work, 1, err);
    }
    if (work.writer)
        status = pg_graph_writer_close(work.writer, work.comparison, status, err);
    for (int run = 0; run < PG_RUN_COUNT; run++)
        pg_graph_free(work.graphs[run]);
    pg_stored_matches_free(&work.stored);
    free(path);
    *out = status == PG_OK ? work.comparison : NULL;
    if (status != PG_OK)
        pg_comparison_free(work.comparison);
    return status;
}
