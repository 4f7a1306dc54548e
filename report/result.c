#include "report/result.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "report/graph_file.h"

#define STAGING_PREFIX ".precigraph-staging-"

static const char summary_name[] = "summary.json";

bool pg_is_result_folder(const char *path)
{
    char *summary = pg_join_path(path, summary_name);
    bool exists = pg_exists(summary);

    free(summary);
    return exists;
}

static bool list_graphs(pg_result *result)
{
    json_t *graphs = json_object_get(result->summary, "graphs"), *graph;
    size_t index;

    json_array_foreach (graphs, index, graph) {
        json_int_t step, rank;
        const char *file;

        if (json_unpack(graph, "{sI sI ss}", "step", &step, "rank", &rank, "file", &file) != 0 || step < 0 ||
            rank < 0 || step >= PG_NONE || rank >= PG_NONE || strchr(file, '/') ||
            !pg_view_ends(pg_view_of(file), ".graph"))
            return false;
        PG_PUSH(result->graphs, {{(uint32_t)step, (uint32_t)rank},
                                 pg_join_path(result->folder, file),
                                 json_is_true(json_object_get(graph, "linked"))});
    }
    return json_is_array(graphs) && json_is_array(json_object_get(result->summary, "suspects")) &&
           json_is_string(json_object_get(result->summary, "verdict"));
}

static pg_status read_summary(pg_result *result, const char *path, pg_error *err)
{
    pg_text text = {0};
    json_error_t problem;
    pg_status status = pg_read_file(&text, path, 1 << 30, err);

    if (status == PG_OK && !(result->summary = json_loadb(text.at, text.size, 0, &problem)))
        status = pg_fail(err, PG_BAD_INPUT, "%s:%d: %s; copy the result again, or compare again", path,
                         problem.line, problem.text);
    else if (status == PG_OK &&
             json_integer_value(json_object_get(result->summary, "schema")) > PG_SUMMARY_SCHEMA)
        status = pg_fail(err, PG_BAD_INPUT, "%s was written by a newer precigraph; upgrade to open it", path);
    else if (status == PG_OK && !list_graphs(result))
        status = pg_fail(err, PG_BAD_INPUT,
                         "%s is not the summary of a precigraph result; name a folder that -o wrote", path);
    free(text.at);
    return status;
}

pg_status pg_result_open(pg_result **out, const char *folder, pg_error *err)
{
    pg_result *result = pg_alloc(1, sizeof *result);
    char *path = pg_join_path(folder, summary_name);

    result->folder = pg_copy_string(folder);
    pg_status status =
        pg_exists(path)
            ? read_summary(result, path, err)
            : pg_fail(err, PG_NOT_FOUND, "%s has no summary.json; name a folder that -o wrote", folder);
    free(path);
    *out = status == PG_OK ? result : NULL;
    if (status != PG_OK)
        pg_result_free(result);
    return status;
}

void pg_result_free(pg_result *result)
{
    if (!result)
        return;
    PG_EACH (graph, result->graphs)
        free(graph->path);
    free(result->graphs.at);
    json_decref(result->summary);
    free(result->folder);
    free(result);
}

uint32_t pg_result_find(const pg_result *result, pg_place place)
{
    for (uint32_t i = 0; i < result->graphs.count; i++)
        if (result->graphs.at[i].place.step == place.step && result->graphs.at[i].place.rank == place.rank)
            return i;
    return PG_NONE;
}

pg_status pg_result_load(pg_comparison **out, const pg_result *result, uint32_t index, pg_error *err)
{
    const pg_result_graph *graph = &result->graphs.at[index];
    char *links = pg_format("%s" PG_LINKS_SUFFIX, graph->path);
    pg_status status = pg_graph_file_read(out, graph->path, err);

    if (status == PG_OK && graph->has_links && (status = pg_links_file_attach(*out, links, err)) != PG_OK) {
        pg_comparison_free(*out);
        *out = NULL;
    }
    free(links);
    return status;
}

pg_status pg_result_write_summary(const char *folder, const json_t *summary, pg_error *err)
{
    char *path = pg_join_path(folder, summary_name);
    pg_text text = {0};

    pg_summary_print(&text, summary);
    pg_status status = pg_write_file(path, pg_text_view(&text), err);
    free(text.at);
    free(path);
    return status;
}

/* A killed job leaves its staging folder. Only age tells that from one of a shard on another machine. */
static void remove_abandoned_staging(const char *folder)
{
    enum { DAY = 24 * 3600 };
    DIR *listing = pg_open_listing(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat facts;

        if (fnmatch(STAGING_PREFIX "??????", entry->d_name, 0) != 0)
            continue;
        char *path = pg_join_path(folder, entry->d_name);
        if (lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_mtime < time(NULL) - DAY)
            pg_remove_tree(path);
        free(path);
    }
    if (listing)
        closedir(listing);
}

pg_status pg_result_stage(char **staging, const char *folder, pg_error *err)
{
    pg_result *earlier = NULL;
    pg_status status = pg_make_folders(folder, err);

    *staging = NULL;
    if (status == PG_OK && pg_is_result_folder(folder) && pg_result_open(&earlier, folder, err) != PG_OK)
        status = pg_fail(
            err, PG_BAD_INPUT,
            "%s has a summary.json that this precigraph did not write; move it, or write elsewhere", folder);
    pg_result_free(earlier);
    if (status != PG_OK)
        return status;
    remove_abandoned_staging(folder);
    *staging = pg_join_path(folder, STAGING_PREFIX "XXXXXX");
    if (mkdtemp(*staging))
        return PG_OK;
    status = pg_fail_errno(err, "write in", folder);
    free(*staging);
    *staging = NULL;
    return status;
}

static pg_status move_files(const char *folder, const char *staging, pg_pool *names, pg_error *err);

/* A link stands for a graph file that the folder has already. */
static pg_status move_file(const char *folder, const char *staging, const char *name, pg_error *err)
{
    char *from = pg_join_path(staging, name), *to = pg_join_path(folder, name);
    struct stat facts = {0};
    pg_status status = PG_OK;

    if (lstat(from, &facts) == 0 && S_ISDIR(facts.st_mode) && pg_is_folder(to))
        status = move_files(to, from, NULL, err);
    else if (!S_ISLNK(facts.st_mode) && rename(from, to) != 0)
        status = pg_fail_errno(err, "write", to);
    free(from);
    free(to);
    return status;
}

/* All but the summary; `names`, if given, collects what there was. */
static pg_status move_files(const char *folder, const char *staging, pg_pool *names, pg_error *err)
{
    struct dirent **entries = NULL;
    int count = pg_scan_folder(staging, &entries, alphasort);
    pg_status status = count < 0 ? pg_fail_errno(err, "list", staging) : PG_OK;

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (names)
            pg_pool_intern(names, pg_view_of(name));
        if (status == PG_OK && *name != '.' && strcmp(name, summary_name) != 0)
            status = move_file(folder, staging, name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

pg_status pg_result_publish_graphs(const char *folder, const char *staging, pg_error *err)
{
    return move_files(folder, staging, NULL, err);
}

static void remove_unless_among(const pg_pool *kept, const char *graph_path, const char *suffix)
{
    char *path = pg_format("%s%s", graph_path, suffix);

    if (pg_pool_find(kept, pg_view_of(strrchr(path, '/') + 1)) == PG_NONE)
        unlink(path);
    free(path);
}

pg_status pg_result_publish(const char *folder, const char *staging, pg_error *err)
{
    pg_result *earlier = NULL;
    pg_pool written = {0};
    pg_error ignored;

    pg_result_open(&earlier, folder, &ignored);
    pg_status status = move_files(folder, staging, &written, err);
    if (status == PG_OK)
        status = move_file(folder, staging, summary_name, err);
    for (uint32_t i = 0; status == PG_OK && earlier && i < earlier->graphs.count; i++) {
        remove_unless_among(&written, earlier->graphs.at[i].path, "");
        remove_unless_among(&written, earlier->graphs.at[i].path, PG_LINKS_SUFFIX);
    }
    pg_pool_free(&written);
    pg_result_free(earlier);
    return status;
}
