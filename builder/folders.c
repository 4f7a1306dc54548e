#include "builder/folders.h"

#include <libgen.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "builder/kernel.h"

/* The number in a name such as step12, or PG_NONE. */
static uint32_t step_of(const char *name)
{
    return pg_number_after("step", pg_view_of(name));
}

static uint32_t rank_of(const char *name)
{
    return strcmp(name, "rank") == 0 || pg_number_after("proc", pg_view_of(name)) != PG_NONE
               ? 0
               : pg_number_after("rank", pg_view_of(name));
}

bool pg_is_worker_or_step_name(const char *name)
{
    return step_of(name) != PG_NONE || rank_of(name) != PG_NONE;
}

bool pg_is_layout_name(const char *name)
{
    return pg_is_worker_or_step_name(name) || pg_number_after("step_", pg_view_of(name)) != PG_NONE ||
           pg_number_after("rank_", pg_view_of(name)) != PG_NONE || pg_view_is_digits(pg_view_of(name));
}

const char *pg_placing_part(const char *path)
{
    enum { TALLEST_LAYOUT = 7, TIME_DIGITS = 14 };
    char *copy = pg_copy_string(path);
    const char *part = strrchr(path, '/') + 1;
    bool number_counts = !pg_is_folder(path); /* a file's iteration, or the step above a time */

    *strrchr(copy, '/') = '\0';
    number_counts |= strlen(part) == TIME_DIGITS && pg_is_layout_name(part);
    char *slash;
    for (int height = 0; height < TALLEST_LAYOUT && (slash = strrchr(copy, '/')); height++) {
        bool is_number = pg_view_is_digits(pg_view_of(slash + 1));
        bool is_time = is_number && strlen(slash + 1) == TIME_DIGITS;

        /* Other numbers, such as a build's, would make each copy of one dump differ. */
        if (is_number ? is_time || number_counts : pg_is_layout_name(slash + 1))
            part = path + (slash + 1 - copy);
        number_counts = is_time;
        *slash = '\0';
    }
    free(copy);
    return part;
}

static bool holds(const char *folder, const char *name)
{
    char *path = pg_join_path(folder, name);
    bool exists = pg_exists(path);

    free(path);
    return exists;
}

typedef struct {
    uint32_t number;
    char *path;
} subfolder;
typedef PG_VEC(subfolder) subfolders;

static int by_number(const void *first, const void *second)
{
    const subfolder *a = first, *b = second;

    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->path, b->path);
}

static pg_status list_numbered(subfolders *out, const char *folder, uint32_t (*number_of)(const char *),
                               pg_error *err)
{
    DIR *listing = pg_open_listing(folder);

    if (!listing)
        return pg_fail_errno(err, "open", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        subfolder found = {number_of(entry->d_name), pg_join_path(folder, entry->d_name)};

        /* What cannot be reached stays in, so that the loss is reported. */
        if (found.number != PG_NONE && (pg_is_folder(found.path) || !pg_can_reach(found.path)))
            PG_PUSH(*out, found);
        else
            free(found.path);
    }
    closedir(listing);
    if (out->count)
        qsort(out->at, out->count, sizeof *out->at, by_number);
    return PG_OK;
}

static void free_subfolders(subfolders *list)
{
    PG_EACH (entry, *list)
        free(entry->path);
    free(list->at);
}

static pg_status refuse_both(const char *what, uint32_t number, const char *one, const char *other,
                             pg_error *err)
{
    return pg_fail(
        err, PG_BAD_INPUT,
        "%s and %s are both %s %u, as after two runs into one dump_path; name one of them, or remove "
        "the other",
        one, other, what, number);
}

static pg_status add_step(pg_dumps *dumps, const char *folder, uint32_t step, pg_error *err)
{
    subfolders ranks = {0};
    pg_status status = list_numbered(&ranks, folder, rank_of, err);
    uint32_t first = dumps->workers.count;

    for (uint32_t i = 0; i < ranks.count && status == PG_OK; i++) {
        const subfolder *rank = &ranks.at[i];
        pg_worker *last = dumps->workers.count > first ? &dumps->workers.at[dumps->workers.count - 1] : NULL;

        if (!pg_can_reach(rank->path) || access(rank->path, X_OK) != 0) {
            status = pg_fail_errno(err, "open", rank->path);
        } else if (!last || last->rank != rank->number) {
            PG_PUSH(dumps->workers, {step, rank->number, pg_copy_string(rank->path)});
        } else if (!holds(last->folder, "dump.json")) { /* left over when msprobe renamed it to rank<M> */
            free(last->folder);
            last->folder = pg_copy_string(rank->path);
        } else if (holds(rank->path, "dump.json")) {
            status = refuse_both("rank", rank->number, last->folder, rank->path, err);
        }
    }
    free_subfolders(&ranks);
    return status;
}

static pg_status add_run(pg_dumps *dumps, const char *folder, pg_error *err)
{
    subfolders steps = {0};
    pg_status status = list_numbered(&steps, folder, step_of, err);

    for (uint32_t i = 0; i < steps.count && status == PG_OK; i++) {
        const subfolder *step = &steps.at[i];
        uint32_t before = dumps->workers.count;

        status = i && step[-1].number == step->number
                     ? refuse_both("step", step->number, step[-1].path, step->path, err)
                     : add_step(dumps, step->path, step->number, err);
        if (dumps->workers.count == before)
            PG_PUSH(dumps->empty_steps, step->number);
    }
    free_subfolders(&steps);
    return status;
}

/* Takes the step and rank from the names of the folder and its parent: as typed, or else with links resolved.
 */
static pg_worker place_by_name(pg_dumps *dumps, const char *folder)
{
    char *spellings[] = {pg_copy_string(folder), realpath(folder, NULL)};
    uint32_t step = PG_NONE, rank = PG_NONE;

    for (size_t i = 0; i < PG_COUNT(spellings); i++) {
        char *path = spellings[i];

        if (path && dumps->level == PG_WORKER_FOLDER) {
            rank = rank == PG_NONE ? rank_of(basename(path)) : rank;
            path = dirname(path);
        }
        step = path && step == PG_NONE ? step_of(basename(path)) : step;
        free(spellings[i]);
    }
    dumps->knows_step = step != PG_NONE;
    dumps->knows_rank = rank != PG_NONE || dumps->level != PG_WORKER_FOLDER;
    return (pg_worker){step == PG_NONE ? 0 : step, rank == PG_NONE ? 0 : rank};
}

static pg_status search_folder(pg_dumps *dumps, const char *folder, pg_error *err)
{
    if (holds(folder, "dump.json")) {
        pg_worker worker = place_by_name(dumps, folder);

        worker.folder = pg_copy_string(folder);
        PG_PUSH(dumps->workers, worker);
        return PG_OK;
    }
    *dumps = (pg_dumps){.level = PG_RUN_FOLDER, .knows_step = true, .knows_rank = true};
    pg_status status = add_run(dumps, folder, err);
    if (status == PG_OK && !dumps->workers.count && holds(folder, "pynative")) {
        char *eager = pg_join_path(folder, "pynative");

        status = add_run(dumps, eager, err);
        free(eager);
    }
    if (status == PG_OK && !dumps->workers.count) {
        dumps->level = PG_STEP_FOLDER;
        status = add_step(dumps, folder, place_by_name(dumps, folder).step, err);
    }
    if (status == PG_OK && !dumps->workers.count)
        status = pg_find_kernel_dumps(dumps, folder, err);
    if (status == PG_OK && !dumps->workers.count)
        return pg_fail(
            err, PG_NOT_FOUND,
            "%s holds no dump; name msprobe's dump_path, a step<N> or rank<M> folder in it, or a dump.json",
            folder);
    return status;
}

pg_status pg_find_dumps(pg_dumps *out, const char *path, pg_error *err)
{
    *out = (pg_dumps){0};
    if (pg_is_folder(path))
        return search_folder(out, path, err);
    if (!pg_can_reach(path))
        return pg_fail_errno(err, "open", path);
    if (pg_view_ends(pg_view_of(path), ".csv") || pg_view_ends(pg_view_of(path), ".CSV"))
        return pg_find_kernel_dumps(out, path, err);
    char *copy = pg_copy_string(path);
    pg_status status =
        strcmp(basename(copy), "dump.json") == 0
            ? search_folder(out, dirname(copy), err)
            : pg_fail(err, PG_BAD_INPUT,
                      "%s is not a dump; name a run, step or worker folder, or a file called dump.json",
                      path);
    free(copy);
    return status;
}

void pg_dumps_free(pg_dumps *dumps)
{
    PG_EACH (worker, dumps->workers) {
        PG_EACH (part, worker->kernel_parts)
            free(*part);
        free(worker->kernel_parts.at);
        free(worker->passed_over);
        free(worker->folder);
    }
    free(dumps->workers.at);
    free(dumps->empty_steps.at);
}
