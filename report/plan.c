#include "report/plan.h"

#include "base/files.h"
#include "builder/build.h"

/* msprobe makes the next step's files before that step runs, so a finished job often ends on a blank step. */
static bool is_blank(const char *folder)
{
    enum { BLANK_SIZE = 8192 };
    char *path = pg_join_path(folder, "dump.json");
    pg_graph *graph = NULL;
    pg_text text = {0};
    pg_error ignored;
    bool blank = !pg_exists(path) || (pg_read_file(&text, path, BLANK_SIZE, &ignored) == PG_OK &&
                                      pg_build_graph(&graph, folder, &ignored) == PG_OK &&
                                      graph->nodes.count == 1 && graph->header.task);

    for (uint32_t i = 0; graph && i < graph->notices.count; i++)
        blank &= !graph->notices.at[i].fails; /* a cut file may have held more */
    pg_graph_free(graph);
    free(text.at);
    free(path);
    return blank;
}

static uint32_t last_step(const pg_dumps *dumps)
{
    uint32_t last = dumps->workers.at[dumps->workers.count - 1].step;

    PG_EACH (step, dumps->empty_steps)
        last = PG_MAX(last, *step);
    return last;
}

static bool step_is_blank(const pg_dumps *dumps, uint32_t step)
{
    if (dumps->level != PG_RUN_FOLDER || dumps->workers.at[0].step == step || last_step(dumps) != step)
        return false;
    PG_EACH (worker, dumps->workers)
        if (worker->step == step && (worker->kernel_parts.count || !is_blank(worker->folder)))
            return false;
    return true;
}

static void skip_blank_last_step(pg_plan *plan, json_t *summary, int runs)
{
    uint32_t step = last_step(&plan->dumps[PG_TARGET]);

    for (int run = 0; run < runs; run++)
        if (!step_is_blank(&plan->dumps[run], step))
            return;
    for (int run = 0; run < runs; run++) {
        pg_dumps *dumps = &plan->dumps[run];

        while (dumps->workers.at[dumps->workers.count - 1].step == step)
            free(dumps->workers.at[--dumps->workers.count].folder);
        dumps->empty_steps.count -=
            dumps->empty_steps.count && dumps->empty_steps.at[dumps->empty_steps.count - 1] == step;
    }
    pg_summary_add_notice(
        summary, pg_format("step %u is empty%s, and was skipped", step, runs > 1 ? " on both sides" : ""));
}

/* Folders named at the same depth are compared whatever they are called: step 3 with step 0, rank 1 with rank
 * 0. Where one side is named deeper than the other, it selects its own step and rank from the other. */
struct view {
    bool by_step, by_rank;
};

static struct view view_between(const pg_dumps *a, const pg_dumps *b)
{
    pg_folder_level widest = PG_MAX(a->level, b->level);

    return (struct view){widest == PG_RUN_FOLDER && a->knows_step && b->knows_step,
                         widest >= PG_STEP_FOLDER && a->knows_rank && b->knows_rank};
}

static uint64_t key_in(struct view view, const pg_worker *worker)
{
    return pg_pack(view.by_step ? worker->step : 0, view.by_rank ? worker->rank : 0);
}

static pg_status index_workers(pg_map *index, const pg_dumps *dumps, struct view view, const char *path,
                               pg_error *err)
{
    for (uint32_t i = 0; i < dumps->workers.count; i++)
        if (*pg_map_at(index, key_in(view, &dumps->workers.at[i]), i) != i)
            return pg_fail(
                err, PG_BAD_INPUT,
                "%s has several steps or ranks, and the other dump's folder does not say which it is; "
                "name folders of the same depth on both sides",
                path);
    return PG_OK;
}

static bool was_selected(const pg_worker *worker, const pg_dumps *other, struct view view)
{
    const pg_worker *chosen = &other->workers.at[0];

    return (other->level == PG_RUN_FOLDER || !view.by_step || worker->step == chosen->step) &&
           (other->level != PG_WORKER_FOLDER || !view.by_rank || worker->rank == chosen->rank);
}

static bool has_dump(json_t *summary, const pg_worker *worker)
{
    char *path = pg_join_path(worker->folder, "dump.json");
    bool exists = worker->kernel_parts.count || pg_exists(path);

    if (!exists)
        pg_summary_add_problem(summary, pg_format("%s is missing; did that worker start?", path));
    free(path);
    return exists;
}

static void report_one_sided(json_t *summary, const pg_plan *plan, pg_side side, const pg_map *other_index,
                             struct view view)
{
    const pg_dumps *dumps = &plan->dumps[side], *other = &plan->dumps[pg_other_side(side)];

    PG_EACH (worker, dumps->workers)
        if (pg_map_get(other_index, key_in(view, worker)) == PG_NONE && was_selected(worker, other, view))
            pg_summary_add_problem(
                summary, pg_format("step %u rank %u is only in the %s run (%s); dump the same steps and "
                                   "ranks, or name the folders to compare",
                                   worker->step, worker->rank, pg_side_names[side], worker->folder));
}

static pg_status pair_workers(pg_plan *plan, json_t *summary, const char *const *paths, pg_error *err)
{
    const pg_dumps *dumps = plan->dumps;
    struct view view = view_between(&dumps[PG_TARGET], &dumps[PG_GOLDEN]),
                noise_view = view_between(&dumps[PG_GOLDEN], &dumps[PG_NOISE_RUN]);
    pg_map indexes[PG_RUN_COUNT] = {0};
    pg_status status = PG_OK;

    for (int run = 0; run < PG_RUN_COUNT && status == PG_OK; run++)
        status = index_workers(&indexes[run], &dumps[run], run == PG_NOISE_RUN ? noise_view : view,
                               paths[run], err);
    for (pg_side side = 0; side < PG_SIDE_COUNT && status == PG_OK; side++)
        report_one_sided(summary, plan, side, &indexes[pg_other_side(side)], view);
    PG_EACH (target, dumps[PG_TARGET].workers) {
        uint32_t found = status == PG_OK ? pg_map_get(&indexes[PG_GOLDEN], key_in(view, target)) : PG_NONE;

        if (found == PG_NONE || !has_dump(summary, target) ||
            !has_dump(summary, &dumps[PG_GOLDEN].workers.at[found]))
            continue;
        const pg_worker *golden = &dumps[PG_GOLDEN].workers.at[found];
        uint32_t noise = pg_map_get(&indexes[PG_NOISE_RUN], key_in(noise_view, golden));
        if (paths[PG_NOISE_RUN] && noise == PG_NONE)
            pg_summary_add_notice(summary,
                                  pg_format("%s has no step %u rank %u, so the noise there was not measured",
                                            paths[PG_NOISE_RUN], golden->step, golden->rank));
        PG_PUSH(plan->units, {{target->step, target->rank},
                              {target->folder, golden->folder,
                               noise == PG_NONE ? NULL : dumps[PG_NOISE_RUN].workers.at[noise].folder}});
    }
    for (int run = 0; run < PG_RUN_COUNT; run++)
        pg_map_free(&indexes[run]);
    return status;
}

pg_status pg_make_plan(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err)
{
    const char *paths[PG_RUN_COUNT] = {options->target, options->golden,
                                       options->golden ? options->noise : NULL};
    int sides = options->golden ? PG_SIDE_COUNT : 1;
    pg_status status = PG_OK;

    *plan = (pg_plan){0};
    for (int run = 0; run < PG_RUN_COUNT && paths[run] && status == PG_OK; run++)
        status = pg_find_dumps(&plan->dumps[run], paths[run], err);
    if (status != PG_OK)
        return status;
    skip_blank_last_step(plan, summary, sides);
    for (int side = 0; side < sides; side++)
        PG_EACH (step, plan->dumps[side].empty_steps)
            if (sides == 1 || plan->dumps[!side].level == PG_RUN_FOLDER)
                pg_summary_add_problem(summary, pg_format("step %u of %s holds no dump; did that step run?",
                                                          *step, paths[side]));
    if (options->golden)
        return pair_workers(plan, summary, paths, err);
    PG_EACH (worker, plan->dumps[PG_TARGET].workers)
        if (has_dump(summary, worker))
            PG_PUSH(plan->units, {{worker->step, worker->rank}, {worker->folder}});
    return PG_OK;
}

const pg_worker *pg_kernel_worker(const pg_plan *plan, int run, const char *folder)
{
    PG_EACH (worker, plan->dumps[run].workers)
        if (!worker->kernel_parts.count || worker->folder == folder)
            return worker->kernel_parts.count ? worker : NULL;
    return NULL;
}

void pg_plan_free(pg_plan *plan)
{
    for (int run = 0; run < PG_RUN_COUNT; run++)
        pg_dumps_free(&plan->dumps[run]);
    free(plan->units.at);
}
