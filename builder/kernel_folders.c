/* Finds the folders of a kernel dump, and their steps and ranks, in any of these layouts:
 *   rank_<r>/<time>/step_<s>/                          adump
 *   rank_<r>/<net>/<graph>/<iteration>/                MindSpore
 *   [<step>/]<time>/<device>/[[<model>/]<id>/<iteration>/]   ACL, alone or under MindSpore
 *   step<s>/<time>/<device>/                           msprobe for PyTorch */
#include <dirent.h>
#include <sys/stat.h>

#include "base/confine.h"
#include "base/files.h"
#include "builder/kernel_dump.h"

enum { DEEPEST = 8, MOST_FOLDERS = 200000, TIME_DIGITS = 14 };

struct find {
    char *path;
    uint32_t step, rank;
    uint64_t time;
    /* How many folders up the step and the rank are named, counting the folder itself as 0; or PG_NONE. */
    uint32_t step_height, rank_height;
    uint32_t layout_height; /* how many folders the layout accounts for */
    uint32_t depth;         /* below the path that the user named */
};

struct search {
    PG_VEC(struct find) finds;
    uint32_t visited;
    struct stat open_folders[DEEPEST + 1]; /* by depth */
};

/* Takes the number from names[height], unless there is one already. */
static void take(uint32_t *number, uint32_t *place, const pg_view *names, uint32_t height, const char *prefix)
{
    if (*place == PG_NONE && height <= DEEPEST && pg_number_after(prefix, names[height]) != PG_NONE) {
        *number = pg_number_after(prefix, names[height]);
        *place = height;
    }
}

/* names[0] is the folder's own name, names[1] its parent's, and so on. */
static void place_by_names(struct find *find, const pg_view *names)
{
    uint32_t time = PG_NONE; /* the innermost */

    for (uint32_t height = 0; height < DEEPEST; height++) {
        bool is_time = names[height].size == TIME_DIGITS && pg_view_is_digits(names[height]);

        /* adump's own time folder lies above its step, and ACL may add another below. */
        if (is_time && time == PG_NONE && height <= 4)
            find->time = strtoull(names[time = height].at, NULL, 10);
        if (time != PG_NONE || height <= 3)
            take(&find->rank, &find->rank_height, names, height, "rank_");
    }
    take(&find->step, &find->step_height, names, 0, "step_");
    if (time != PG_NONE) {
        take(&find->step, &find->step_height, names, time + 1, "step_");
        take(&find->step, &find->step_height, names, time + 1, "step");
        if (find->rank_height != PG_NONE || find->depth > time) /* not any folder that is called 1 */
            take(&find->step, &find->step_height, names, time + 1, "");
        take(&find->rank, &find->rank_height, names, time - 1, "");
    }
    if (time == PG_NONE || time >= 3)
        take(&find->step, &find->step_height, names, 0, "");
    /* PG_NONE + 1 is 0. An iteration lies below a net and a graph. */
    find->layout_height = PG_MAX(PG_MAX(find->step_height + 1, find->rank_height + 1), time + 1);
    if (find->layout_height == 1 && pg_view_is_digits(names[0]))
        find->layout_height = 3;
}

static void add_find(struct search *search, const char *path, uint32_t depth)
{
    char *absolute = realpath(path, NULL);
    /* As typed where that is long enough, since a link's name may be all that tells the rank. */
    pg_view rest = pg_view_of(absolute && depth < 3 ? absolute : path), names[DEEPEST + 1];
    struct find find = {pg_copy_string(path), .step_height = PG_NONE, .rank_height = PG_NONE, .depth = depth};

    for (uint32_t height = pg_is_folder(path) ? 0 : PG_NONE; height + 1 <= DEEPEST + 1; height++) {
        const char *slash = memrchr(rest.at, '/', rest.size), *start = slash ? slash + 1 : rest.at;

        if (height != PG_NONE)
            names[height] = (pg_view){start, (size_t)(rest.at + rest.size - start)};
        rest.size = slash ? (size_t)(slash - rest.at) : 0;
    }
    place_by_names(&find, names);
    PG_PUSH(search->finds, find);
    free(absolute);
}

/* A link such as `latest -> .` would show each dump again and again. */
static bool leads_back(struct search *search, DIR *listing, uint32_t depth)
{
    struct stat *own = &search->open_folders[depth];

    if (fstat(dirfd(listing), own) != 0)
        return false;
    for (const struct stat *above = search->open_folders; above < own; above++)
        if (above->st_dev == own->st_dev && above->st_ino == own->st_ino)
            return true;
    return false;
}

static pg_status walk(struct search *search, const char *folder, uint32_t depth, pg_error *err)
{
    DIR *listing = pg_open_listing(folder);
    pg_status status = listing ? PG_OK : pg_fail_errno(err, "open", folder);
    bool has_data = false, is_loop = listing && leads_back(search, listing, depth);

    if (++search->visited > MOST_FOLDERS)
        status = pg_fail(err, PG_TOO_LARGE,
                         "the search for a dump gave up at %s, after %d folders; name the dump itself",
                         folder, MOST_FOLDERS);
    for (const struct dirent *entry; status == PG_OK && !is_loop && (entry = readdir(listing));) {
        has_data = has_data || (entry->d_type != DT_DIR && pg_is_kernel_file(entry->d_name));
        if (entry->d_type == DT_REG || *entry->d_name == '.' || depth == DEEPEST ||
            strcmp(entry->d_name, "constants") == 0)
            continue;
        char *path = pg_join_path(folder, entry->d_name);
        if (pg_is_folder(path))
            status = walk(search, path, depth + 1, err);
        else if (!pg_is_kernel_file(entry->d_name) && !pg_can_reach(path)) /* it may be a rank or a step */
            status = pg_fail_errno(err, "open", path);
        free(path);
    }
    if (listing)
        closedir(listing);
    if (has_data)
        add_find(search, folder, depth);
    return status;
}

static int by_place_and_newest(const void *first, const void *second)
{
    const struct find *a = first, *b = second;

    if (a->step != b->step || a->rank != b->rank)
        return pg_pack(a->step, a->rank) < pg_pack(b->step, b->rank) ? -1 : 1;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time) : strverscmp(a->path, b->path);
}

/* The path above the folders that the layout accounts for. */
static pg_view run_of(const struct find *find)
{
    pg_view run = pg_view_of(find->path);
    uint32_t height = PG_MIN(find->layout_height, find->depth);

    for (const char *slash; height-- && (slash = memrchr(run.at, '/', run.size));)
        run.size = (size_t)(slash - run.at);
    return run;
}

static pg_status make_workers(pg_dumps *dumps, struct search *search, pg_error *err)
{
    const struct find *newest = NULL;
    bool spans_steps = false, spans_ranks = false;

    qsort(search->finds.at, search->finds.count, sizeof *search->finds.at, by_place_and_newest);
    *dumps = (pg_dumps){0};
    PG_EACH (find, search->finds) {
        if (!newest || newest->step != find->step || newest->rank != find->rank)
            PG_PUSH(dumps->workers, {find->step, find->rank, pg_copy_string((newest = find)->path)});
        pg_worker *worker = &dumps->workers.at[dumps->workers.count - 1];

        if (!pg_view_equal(run_of(find), run_of(newest)))
            return pg_fail(err, PG_BAD_INPUT, "%s and %s are dumps of two runs; name one of them",
                           newest->path, find->path);
        if (find->time == newest->time)
            PG_PUSH(worker->kernel_parts, pg_copy_string(find->path));
        else if (!worker->passed_over)
            worker->passed_over = pg_copy_string(find->path);
        spans_steps |= find->step_height < find->depth;
        spans_ranks |= find->rank_height < find->depth;
        dumps->knows_step |= find->step_height != PG_NONE;
        dumps->knows_rank |= find->rank_height != PG_NONE;
    }
    dumps->level = spans_steps ? PG_RUN_FOLDER : spans_ranks ? PG_STEP_FOLDER : PG_WORKER_FOLDER;
    /* Two runs of one device each compare, whichever devices those were. */
    dumps->knows_rank &= dumps->level == PG_WORKER_FOLDER || spans_ranks;
    return PG_OK;
}

pg_status pg_find_kernel_dumps(pg_dumps *dumps, const char *path, pg_error *err)
{
    struct search search = {0};
    char *named = pg_copy_string(path);
    pg_status status = PG_OK;

    for (size_t size = strlen(named); size > 1 && named[size - 1] == '/';)
        named[--size] = '\0';
    if (pg_is_folder(named))
        status = walk(&search, named, 0, err);
    else
        add_find(&search, named, 0);
    if (status == PG_OK && search.finds.count) {
        pg_dumps_free(dumps);
        status = make_workers(dumps, &search, err);
    }
    PG_EACH (find, search.finds)
        free(find->path);
    free(search.finds.at);
    free(named);
    return status;
}
