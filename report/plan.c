#include "report/plan.h"

#include <sys/stat.h>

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
    uint32_t step = last_step(&plan->runs[PG_TARGET].dumps);

    for (int run = 0; run < runs; run++)
        if (!step_is_blank(&plan->runs[run].dumps, step))
            return;
    for (int run = 0; run < runs; run++) {
        pg_dumps *dumps = &plan->runs[run].dumps;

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

static uint64_t key_in(struct view view, const pg_crew *crew)
{
    return pg_pack(view.by_step ? crew->place.step : 0, view.by_rank ? crew->replica : 0);
}

static pg_status index_crews(pg_map *index, const pg_run *run, struct view view, pg_error *err)
{
    for (uint32_t i = 0; i < run->crews.count; i++)
        if (*pg_map_at(index, key_in(view, &run->crews.at[i]), i) != i)
            return pg_fail(
                err, PG_BAD_INPUT,
                "%s has several steps or ranks, and the other dump's folder does not say which it is; "
                "name folders of the same depth on both sides",
                run->path);
    return PG_OK;
}

static bool was_selected(const pg_crew *crew, const pg_dumps *other, struct view view)
{
    const pg_worker *chosen = &other->workers.at[0];

    return (other->level == PG_RUN_FOLDER || !view.by_step || crew->place.step == chosen->step) &&
           (other->level != PG_WORKER_FOLDER || !view.by_rank || crew->replica == chosen->rank);
}

static void report_one_sided(json_t *summary, const pg_plan *plan, pg_side side, const pg_map *other_index,
                             struct view view)
{
    const pg_run *run = &plan->runs[side], *other = &plan->runs[pg_other_side(side)];

    PG_EACH (crew, run->crews)
        if (pg_map_get(other_index, key_in(view, crew)) == PG_NONE && was_selected(crew, &other->dumps, view))
            pg_summary_add_problem(
                summary,
                pg_format(
                    "step %u rank %u is only in the %s run (%s); dump the same steps and ranks, name the "
                    "folders to compare, or give each run's layout",
                    crew->place.step, crew->place.rank, pg_side_names[side],
                    run->dumps.workers.at[crew->workers.at[0]].folder));
}

static const pg_crew *find_crew(const pg_run *run, const pg_map *index, struct view view, const pg_crew *like)
{
    uint32_t found = pg_map_get(index, key_in(view, like));

    return found != PG_NONE && run->crews.at[found].is_complete ? &run->crews.at[found] : NULL;
}

/* By their dump.json where there is one, so that a folder of links counts too. */
static bool is_same_dump(const pg_plan *plan, const pg_unit *unit, int other)
{
    const int runs[] = {PG_TARGET, other};
    struct stat facts[2];
    bool found = unit->crews[other];

    for (int i = 0; i < 2 && found; i++) {
        const char *folder = plan->runs[runs[i]].dumps.workers.at[unit->crews[runs[i]]->workers.at[0]].folder;
        char *path = pg_join_path(folder, "dump.json");

        found = stat(path, &facts[i]) == 0 || stat(folder, &facts[i]) == 0;
        free(path);
    }
    return found && facts[0].st_dev == facts[1].st_dev && facts[0].st_ino == facts[1].st_ino;
}

static pg_status check_noise(const pg_plan *plan, pg_error *err)
{
    PG_EACH (unit, plan->units)
        if (is_same_dump(plan, unit, PG_NOISE_RUN) && !is_same_dump(plan, unit, PG_GOLDEN))
            return pg_fail(
                err, PG_BAD_INPUT,
                "%s is the target run, so every fault would count as noise; measure the noise by a "
                "second golden run",
                plan->runs[PG_NOISE_RUN].path);
    return PG_OK;
}

static pg_status pair_crews(pg_plan *plan, json_t *summary, pg_error *err)
{
    const pg_run *runs = plan->runs;
    struct view view = view_between(&runs[PG_TARGET].dumps, &runs[PG_GOLDEN].dumps);
    struct view noise_view = view_between(&runs[PG_GOLDEN].dumps, &runs[PG_NOISE_RUN].dumps);
    pg_map indexes[PG_RUN_COUNT] = {0};
    pg_status status = PG_OK;

    for (int run = 0; run < PG_RUN_COUNT && status == PG_OK; run++)
        status = index_crews(&indexes[run], &runs[run], run == PG_NOISE_RUN ? noise_view : view, err);
    for (pg_side side = 0; side < PG_SIDE_COUNT && status == PG_OK; side++)
        report_one_sided(summary, plan, side, &indexes[pg_other_side(side)], view);
    PG_EACH (target, runs[PG_TARGET].crews) {
        const pg_crew *golden = find_crew(&runs[PG_GOLDEN], &indexes[PG_GOLDEN], view, target);

        if (status != PG_OK || !golden || !target->is_complete)
            continue;
        const pg_crew *noise = find_crew(&runs[PG_NOISE_RUN], &indexes[PG_NOISE_RUN], noise_view, golden);
        if (runs[PG_NOISE_RUN].path && !noise)
            pg_summary_add_notice(summary,
                                  pg_format("%s has no step %u rank %u, so the noise there was not measured",
                                            runs[PG_NOISE_RUN].path, golden->place.step, golden->place.rank));
        PG_PUSH(plan->units, {target->place, {target, golden, noise}});
    }
    if (plan->units.count && is_same_dump(plan, plan->units.at, PG_GOLDEN))
        pg_summary_add_notice(
            summary, pg_format("the target and the golden run are the same dump, %s", runs[PG_TARGET].path));
    for (int run = 0; run < PG_RUN_COUNT; run++)
        pg_map_free(&indexes[run]);
    return status == PG_OK ? check_noise(plan, err) : status;
}

pg_status pg_make_plan(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err)
{
    int sides = options->golden ? PG_SIDE_COUNT : 1;
    pg_run *runs = plan->runs;
    pg_status status = PG_OK;

    *plan = (pg_plan){{{options->target}, {options->golden}, {options->golden ? options->noise : NULL}}};
    for (int run = 0; run < PG_RUN_COUNT && runs[run].path && status == PG_OK; run++)
        status = pg_find_dumps(&runs[run].dumps, runs[run].path, err);
    if (status != PG_OK)
        return status;
    skip_blank_last_step(plan, summary, sides);
    if ((status = pg_form_crews(plan, summary, options, err)) != PG_OK)
        return status;
    for (int side = 0; side < sides; side++)
        PG_EACH (step, runs[side].dumps.empty_steps)
            if (sides == 1 || runs[!side].dumps.level == PG_RUN_FOLDER)
                pg_summary_add_problem(summary, pg_format("step %u of %s holds no dump; did that step run?",
                                                          *step, runs[side].path));
    if (options->golden)
        return pair_crews(plan, summary, err);
    PG_EACH (crew, runs[PG_TARGET].crews)
        if (crew->is_complete)
            PG_PUSH(plan->units, {crew->place, {crew}});
    return PG_OK;
}

void pg_plan_free(pg_plan *plan)
{
    for (pg_run *run = plan->runs; run < plan->runs + PG_RUN_COUNT; run++) {
        PG_EACH (crew, run->crews)
            free(crew->workers.at);
        free(run->crews.at);
        pg_dumps_free(&run->dumps);
    }
    free(plan->units.at);
}
