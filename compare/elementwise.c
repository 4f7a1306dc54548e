#include "compare/elementwise.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "builder/kernel.h"
#include "compare/metrics.h"
#include "compare/tally.h"

enum {
    WORKERS = 16,             /* enough to saturate memory, and few enough to bound the buffers */
    SHARE_ELEMENTS = 2 << 20, /* a larger tensor is shared among threads */
    MOST_SHARES = 1024,
    FILE_COST = 16 << 10, /* opening two files takes as long as comparing this many elements */
    FIRST_ROUND = 1 << 20,
    LONGEST_ROUND = 1 << 30,
};

/* A share of one pair of tensors. The shares do not depend on the threads, so neither do the sums. */
struct share {
    uint32_t pair; /* in pg_comparison.tensors */
    uint32_t part, parts;
    uint8_t outcome, faults[PG_SIDE_COUNT];
    uint64_t cost;
    pg_tally tally;
};

struct pass {
    pg_comparison *comparison;
    const pg_watcher *watcher;
    pg_tensor_folder folders[PG_SIDE_COUNT];
    PG_VEC(struct share) round;
    atomic_uint next;
    pg_tiles tiles[WORKERS];
};

/* Changes when the folder is dumped into again. */
static uint64_t stamp_of(const pg_graph *graph)
{
    char *path = pg_join_path(pg_graph_string(graph, graph->header.folder).at,
                              pg_is_kernel_graph(graph) ? "." : "dump.json");
    struct stat facts = {0};

    stat(path, &facts);
    free(path);
    return pg_mix(pg_mix((uint64_t)facts.st_size, (uint64_t)facts.st_mtim.tv_sec),
                  (uint64_t)facts.st_mtim.tv_nsec);
}

static void open_dumps(pg_tensor_folder folders[PG_SIDE_COUNT], const pg_comparison *comparison)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        folders[side] = pg_tensor_folder_open(
            pg_graph_string(comparison->graph[side], comparison->graph[side]->header.folder).at);
}

void pg_close_dumps(const pg_tensor_folder folders[PG_SIDE_COUNT])
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (!folders[side].fault)
            close(folders[side].fd);
}

bool pg_reopen_dumps(pg_tensor_folder folders[PG_SIDE_COUNT], const pg_comparison *comparison)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (comparison->dump_stamps.count != PG_SIDE_COUNT ||
            comparison->dump_stamps.at[side] != stamp_of(comparison->graph[side]))
            return false;
    open_dumps(folders, comparison);
    return true;
}

pg_tensor_outcome pg_open_tensor_pair(pg_tiles *tiles, const pg_tensor_folder folders[PG_SIDE_COUNT],
                                      const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT])
{
    bool sound = true;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = comparison->graph[side];

        sound &= pg_is_kernel_graph(graph)
                     ? !pg_open_kernel_tensor(&tiles->file[side], graph, slots[side])
                     : !pg_tensor_open(&tiles->file[side], folders[side],
                                       pg_graph_string(graph, graph->slots.at[slots[side]].data_name));
    }
    return !sound                 ? PG_TENSORS_UNREADABLE
           : pg_tiles_plan(tiles) ? PG_TENSORS_COMPARED
                                  : PG_TENSORS_OTHER_SHAPE;
}

bool pg_pair_is_masked(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT])
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (pg_slot_form(comparison->graph[side], slots[side])->dtype == PG_DTYPE_INTEGER ||
            !pg_value_is_masked(pg_slot_value(comparison->graph[side], slots[side])))
            return false;
    return true;
}

/* Returns the bytes that were compared. */
static uint64_t compare_share(struct share *share, pg_tiles *tiles, const struct pass *pass)
{
    const uint32_t *slots = pass->comparison->tensors.at[share->pair].slot;
    const pg_tensor *files = tiles->file;
    bool masked = pg_pair_is_masked(pass->comparison, slots);

    share->outcome = (uint8_t)pg_open_tensor_pair(tiles, pass->folders, pass->comparison, slots);
    for (uint64_t tile = pg_tiles_share(tiles, share->part, share->parts);
         share->outcome == PG_TENSORS_COMPARED && tile < pg_tiles_share(tiles, share->part + 1, share->parts);
         tile++) {
        if (pg_tiles_load(tiles, tile))
            pg_tally_tile(&share->tally, tiles, masked);
        else
            share->outcome = PG_TENSORS_UNREADABLE;
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        share->faults[side] = (uint8_t)files[side].fault;
    return share->tally.numbers ? share->tally.numbers / files->element.parts *
                                      (files[PG_TARGET].element.size + files[PG_GOLDEN].element.size)
                                : 0;
}

static pg_status tell(const pg_watcher *watcher, pg_tensor_work work, pg_error *err)
{
    return !watcher || watcher->advance(watcher->context, work)
               ? PG_OK
               : pg_fail(err, PG_CANCELLED, "the job was cancelled");
}

static pg_status work(void *context, uint32_t worker, pg_error *err)
{
    struct pass *pass = context;
    pg_tensor_work untold = {0};
    pg_status status = PG_OK;

    for (uint32_t index; status == PG_OK && (index = pass->next++) < pass->round.count;) {
        untold.bytes += compare_share(&pass->round.at[index], &pass->tiles[worker], pass);
        untold.done += pass->round.at[index].cost;
        if (untold.done >= SHARE_ELEMENTS / 2) {
            status = tell(pass->watcher, untold, err);
            untold = (pg_tensor_work){0};
        }
    }
    return status == PG_OK ? tell(pass->watcher, untold, err) : status;
}

static void conclude_round(struct pass *pass)
{
    PG_EACH (share, pass->round) {
        struct share *first = share - share->part;
        pg_tensor_pair *pair = &pass->comparison->tensors.at[share->pair];

        if (share != first)
            pg_tally_merge(&first->tally, &share->tally);
        if (share == first || pair->outcome == PG_TENSORS_COMPARED) {
            pair->outcome = share->outcome;
            memcpy(pair->faults, share->faults, sizeof pair->faults);
        }
        if (share->part + 1 == share->parts && pair->outcome == PG_TENSORS_COMPARED)
            pg_tally_conclude(pair, &first->tally);
    }
}

static uint64_t cost_of(const pg_comparison *comparison, uint32_t pair)
{
    const pg_form *form =
        pg_slot_form(comparison->graph[PG_TARGET], comparison->tensors.at[pair].slot[PG_TARGET]);

    return FILE_COST + PG_MIN(form->elements, 1ULL << 40);
}

/* Compares the pairs from `first` on. Each round takes up the cores that have fallen idle since the last. */
static pg_status compare_from(struct pass *pass, uint32_t first, pg_error *err)
{
    const pg_comparison *comparison = pass->comparison;
    pg_tensor_work whole = {0};

    for (uint32_t pair = first; pair < comparison->tensors.count; pair++)
        whole.planned += cost_of(comparison, pair);
    pg_status status = tell(pass->watcher, whole, err);
    for (uint64_t budget = FIRST_ROUND; status == PG_OK && first < comparison->tensors.count;
         budget = PG_MIN(4 * budget, LONGEST_ROUND)) {
        pass->round.count = 0;
        pass->next = 0;
        for (uint64_t spent = 0; spent < budget && first < comparison->tensors.count; first++) {
            uint64_t cost = cost_of(comparison, first);
            uint32_t parts = (uint32_t)PG_MIN(cost / SHARE_ELEMENTS + 1, MOST_SHARES);

            for (uint32_t part = 0; part < parts; part++)
                PG_PUSH(pass->round, {first, part, parts, .cost = (cost + part) / parts});
            spent += cost;
        }
        if ((status = pg_parallel(PG_MIN(WORKERS, pass->round.count), work, pass, err)) == PG_OK)
            conclude_round(pass);
    }
    return status;
}

static pg_status read_files(pg_comparison *comparison, uint32_t first,
                            const pg_tensor_folder folders[PG_SIDE_COUNT], const pg_watcher *watcher,
                            pg_error *err)
{
    struct pass *pass = pg_alloc(1, sizeof *pass);

    pass->comparison = comparison;
    pass->watcher = watcher;
    memcpy(pass->folders, folders, sizeof pass->folders);
    pg_status status = compare_from(pass, first, err);
    for (int worker = 0; worker < WORKERS; worker++)
        pg_tiles_free(&pass->tiles[worker]);
    free(pass->round.at);
    free(pass);
    pg_close_dumps(folders);
    return status;
}

static bool has_two_files(const pg_comparison *comparison, const pg_slot_pair *pair)
{
    pg_dtype dtypes[PG_SIDE_COUNT];

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = comparison->graph[side];

        if (pair->slot[side] == PG_NONE || !graph->slots.at[pair->slot[side]].data_name ||
            !pg_slot_is_tensor(graph, pair->slot[side]) || pair->differences & PG_DIFFERS_IN_FORMAT)
            return false;
        dtypes[side] = pg_slot_form(graph, pair->slot[side])->dtype;
    }
    /* A boolean mask and an additive one say the same with other numbers. */
    return PG_MIN(dtypes[0], dtypes[1]) != PG_DTYPE_BOOL || PG_MAX(dtypes[0], dtypes[1]) <= PG_DTYPE_INTEGER;
}

static void apply_findings(pg_comparison *comparison)
{
    if (!comparison->tensors.count)
        return;
    qsort(comparison->tensors.at, comparison->tensors.count, sizeof(pg_tensor_pair), pg_tensor_pair_order);
    PG_EACH (pair, comparison->pairs) {
        const pg_tensor_pair *found = pg_find_tensor_pair(comparison, pair->slot);

        pair->tensors = found ? found->outcome : PG_TENSORS_ABSENT;
        if (pair->tensors == PG_TENSORS_UNREADABLE) /* what the statistics show still counts against it */
            pair->measured = false;
        if (!found || pair->tensors != PG_TENSORS_COMPARED)
            continue;
        pair->error = pg_level_error(pg_measure_elements(comparison, found, PG_AS_WRITTEN));
        pair->measured =
            !pg_value_has_nan(pg_slot_value(comparison->graph[PG_TARGET], pair->slot[PG_TARGET])) ||
            found->non_finite_mismatches;
        pair->differences &= (uint8_t)~PG_DIFFERS_IN_FINITENESS;
        pair->differences |= found->non_finite_mismatches ? PG_DIFFERS_IN_FINITENESS : 0;
    }
}

pg_status pg_compare_tensors(pg_comparison *comparison, const pg_watcher *watcher, pg_error *err)
{
    pg_tensor_folder folders[PG_SIDE_COUNT];

    PG_EACH (pair, comparison->pairs)
        if (has_two_files(comparison, pair))
            PG_PUSH(comparison->tensors, {{pair->slot[PG_TARGET], pair->slot[PG_GOLDEN]}});
    if (!comparison->tensors.count && comparison->graph[PG_TARGET]->header.basis != PG_BY_TENSOR)
        return PG_OK;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        PG_PUSH(comparison->dump_stamps, stamp_of(comparison->graph[side]));
    open_dumps(folders, comparison);
    pg_status status = read_files(comparison, 0, folders, watcher, err);
    if (status == PG_OK)
        apply_findings(comparison);
    return status;
}

void pg_recompare_tensors(pg_comparison *comparison, const pg_comparison *base)
{
    pg_tensor_folder folders[PG_SIDE_COUNT];
    pg_error never;

    if (!base->dump_stamps.count)
        return;
    PG_EACH (stamp, base->dump_stamps)
        PG_PUSH(comparison->dump_stamps, *stamp);
    PG_EACH (known, base->tensors)
        PG_PUSH(comparison->tensors, *known);
    PG_EACH (pair, comparison->pairs)
        if (has_two_files(comparison, pair) && !pg_find_tensor_pair(base, pair->slot))
            PG_PUSH(comparison->tensors, {{pair->slot[PG_TARGET], pair->slot[PG_GOLDEN]}, PG_TENSORS_GONE});
    if (comparison->tensors.count > base->tensors.count && pg_reopen_dumps(folders, comparison))
        read_files(comparison, base->tensors.count, folders, NULL, &never);
    apply_findings(comparison);
}
