/* Groups a run's workers by its parallel layout, and applies --steps and --ranks. */
#include "base/files.h"
#include "report/plan.h"

/* Numbers and ranges, as in 0,4-7. None at all selects everything. */
typedef PG_VEC(pg_span) selection;

static pg_status parse_selection(selection *out, const char *text, const char *option, pg_error *err)
{
    for (const char *at = text; at && *at; at += strspn(at, ", ")) {
        char *end;
        unsigned long first = strtoul(at, &end, 10), last = first;
        bool sound = *at >= '0' && *at <= '9';

        if (sound && *end == '-' && end[1] >= '0' && end[1] <= '9')
            last = strtoul(end + 1, &end, 10);
        if (!sound || !strchr(", ", *end) || last < first || last > INT32_MAX)
            return pg_fail(err, PG_BAD_INPUT, "%s is a list such as 0,4-7, not '%s'", option, text);
        PG_PUSH(*out, {(uint32_t)first, (uint32_t)(last - first + 1)});
        at = end;
    }
    return PG_OK;
}

static bool selects(const selection *ranges, uint32_t number)
{
    PG_EACH (range, *ranges)
        if (number - range->first < range->count)
            return true;
    return !ranges->count;
}

static void report_absent(json_t *summary, const pg_plan *plan, const selection *ranges, bool of_steps)
{
    pg_map present = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        PG_EACH (worker, plan->runs[side].dumps.workers)
            pg_map_at(&present, of_steps ? worker->step : worker->rank, 0);
    PG_EACH (range, *ranges) {
        uint32_t number = range->first;

        while (number - range->first < range->count && pg_map_get(&present, number) != PG_NONE)
            number++;
        if (number - range->first < range->count)
            pg_summary_add_problem(summary, pg_format("%s %u was asked for, but is not in the dumps",
                                                      of_steps ? "step" : "rank", number));
    }
    pg_map_free(&present);
}

/* Unless the layout states it, the number of replicas follows from the highest rank. */
static pg_status count_replicas(pg_run *run, pg_error *err)
{
    uint32_t size = pg_layout_replica_size(&run->layout), ranks = 0, *replicas = &run->layout.sizes[PG_DP];

    if (pg_layout_merges(&run->layout) && run->dumps.workers.count &&
        run->dumps.workers.at[0].kernel_parts.count)
        return pg_fail(err, PG_BAD_INPUT,
                       "%s is a kernel dump, whose ranks cannot be merged; leave out its layout", run->path);
    PG_EACH (worker, run->dumps.workers)
        ranks = PG_MAX(ranks, worker->rank + 1);
    if (*replicas > 1 && ranks > *replicas * size)
        return pg_fail(err, PG_BAD_INPUT, "%s has a rank %u, but its layout has only %u ranks; check dp",
                       run->path, ranks - 1, *replicas * size);
    *replicas = PG_MAX(*replicas, (ranks + size - 1) / size);
    return PG_OK;
}

/* Ranks that share experts see each other's tokens, so they compare only with as many replicas taken
 * together. */
static void pool_replicas(pg_layout *layout, const pg_layout *other)
{
    uint32_t own = layout->sizes[PG_DP], wanted = other->sizes[PG_DP];

    if (other->sizes[PG_EP] > layout->sizes[PG_EP] && own > wanted && own % wanted == 0)
        layout->pooled = own / wanted;
}

static void check_crew(json_t *summary, const pg_run *run, pg_crew *crew)
{
    uint32_t size = pg_layout_replica_size(&run->layout), rank = 0;

    crew->is_complete = crew->workers.count == size;
    /* The first rank of this replica that is not there. */
    for (uint32_t i = 0; i < size; i++) {
        rank = pg_rank_of_replica(&run->layout, crew->replica, i);
        if (i == crew->workers.count || run->dumps.workers.at[crew->workers.at[i]].rank != rank)
            break;
    }
    if (!crew->is_complete)
        pg_summary_add_problem(
            summary,
            pg_format("step %u of %s has no rank %u, which its layout needs (%u of %u ranks are there); "
                      "dump them all, or check the layout",
                      crew->place.step, run->path, rank, crew->workers.count, size));
    PG_EACH (index, crew->workers) {
        const pg_worker *worker = &run->dumps.workers.at[*index];
        char *path = pg_join_path(worker->folder, "dump.json");

        if (!worker->kernel_parts.count && !pg_exists(path)) {
            pg_summary_add_problem(summary, pg_format("%s is missing; did that worker start?", path));
            crew->is_complete = false;
        }
        free(path);
    }
}

static void group_workers(pg_run *run, json_t *summary, const selection *steps, const pg_map *replicas)
{
    pg_map crew_of = {0};
    uint32_t kept = 0;

    for (uint32_t i = 0; i < run->dumps.workers.count; i++) {
        const pg_worker *worker = &run->dumps.workers.at[i];
        uint32_t replica = pg_seat_of(&run->layout, worker->rank).replica;

        if (!selects(steps, worker->step) || (replicas && pg_map_get(replicas, replica) == PG_NONE))
            continue;
        uint32_t crew = *pg_map_at(&crew_of, pg_pack(worker->step, replica), run->crews.count);
        if (crew == run->crews.count)
            PG_PUSH(run->crews, {{worker->step, worker->rank}, replica});
        PG_PUSH(run->crews.at[crew].workers, i);
    }
    PG_EACH (crew, run->crews)
        check_crew(summary, run, crew);
    PG_EACH (step, run->dumps.empty_steps)
        if (selects(steps, *step))
            run->dumps.empty_steps.at[kept++] = *step;
    run->dumps.empty_steps.count = kept;
    pg_map_free(&crew_of);
}

static bool has_crew(const pg_map *present, uint32_t step, uint32_t replica)
{
    return pg_map_get(present, pg_pack(step, replica)) != PG_NONE;
}

/* msprobe dumps the same ranks in every step, so one that drops out has died or was not copied. Where the
 * other run has it, pairing reports the loss. */
static void report_lost_ranks(json_t *summary, const pg_plan *plan)
{
    const pg_run *target = &plan->runs[PG_TARGET];
    pg_map present = {0}, seen = {0};
    PG_VEC(const pg_crew *) firsts = {0};

    if (!target->crews.count ||
        target->dumps.workers.at[0].kernel_parts.count) /* devices count steps alone */
        return;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        PG_EACH (crew, plan->runs[side].crews)
            pg_map_at(&present, pg_pack(crew->place.step, crew->replica), 0);
    PG_EACH (crew, target->crews)
        if (*pg_map_at(&seen, crew->replica, firsts.count) == firsts.count)
            PG_PUSH(firsts, crew);
    PG_EACH (crew, target->crews) {
        const pg_crew *lost = NULL;
        uint32_t step = crew->place.step, count = 0;

        if (crew > target->crews.at && crew[-1].place.step == step)
            continue;
        PG_EACH (first, firsts)
            if (!has_crew(&present, step, (*first)->replica) && !count++)
                lost = *first;
        if (lost)
            pg_summary_add_problem(
                summary,
                pg_format("step %u of %s has no rank %u, though step %u has (%u of %u ranks are "
                          "missing); did that worker die? --steps and --ranks can leave it out",
                          step, target->path, lost->place.rank, lost->place.step, count, firsts.count));
    }
    pg_map_free(&present);
    pg_map_free(&seen);
    free(firsts.at);
}

/* A rank of the target selects its whole replica, on both sides. */
static pg_map select_replicas(const pg_plan *plan, const selection *ranks)
{
    const pg_run *target = &plan->runs[PG_TARGET];
    pg_map replicas = {0};

    for (pg_side side = 0; side < (pg_layout_merges(&target->layout) ? 1 : PG_SIDE_COUNT); side++)
        PG_EACH (worker, plan->runs[side].dumps.workers)
            if (selects(ranks, worker->rank))
                pg_map_at(&replicas, pg_seat_of(&target->layout, worker->rank).replica, 0);
    return replicas;
}

pg_status pg_form_crews(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err)
{
    selection steps = {0}, ranks = {0};
    pg_status status = parse_selection(&steps, options->steps, "steps", err);

    if (status == PG_OK)
        status = parse_selection(&ranks, options->ranks, "ranks", err);
    for (int i = 0; i < PG_RUN_COUNT && status == PG_OK; i++)
        if ((status = pg_parse_layout(&plan->runs[i].layout,
                                      i == PG_TARGET ? options->target_layout : options->golden_layout,
                                      err)) == PG_OK)
            status = count_replicas(&plan->runs[i], err);
    if (status == PG_OK) {
        for (int i = 0; i < PG_RUN_COUNT; i++)
            pool_replicas(&plan->runs[i].layout, &plan->runs[i == PG_TARGET ? PG_GOLDEN : PG_TARGET].layout);
        pg_map replicas = select_replicas(plan, &ranks);
        report_absent(summary, plan, &steps, true);
        report_absent(summary, plan, &ranks, false);
        for (int i = 0; i < PG_RUN_COUNT; i++)
            group_workers(&plan->runs[i], summary, &steps, ranks.count ? &replicas : NULL);
        pg_map_free(&replicas);
        if (!options->golden || plan->runs[PG_GOLDEN].dumps.level == PG_RUN_FOLDER)
            report_lost_ranks(summary, plan);
    }
    free(steps.at);
    free(ranks.at);
    return status;
}
