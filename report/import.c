#include "report/import.h"

#include <sys/stat.h>

#include "base/files.h"
#include "report/export.h"
#include "report/shown.h"

struct pg_import {
    const char *path;
    bool is_database, rematch;
    pg_shown_pair only; /* of a .vis, which does not say what it holds before it is read */
    uint32_t graphs;
};

bool pg_is_importable(const char *path)
{
    return (pg_view_ends(pg_view_of(path), ".vis") || pg_view_ends(pg_view_of(path), ".vis.db")) &&
           !pg_is_folder(path);
}

static int tag_size(const char *path)
{
    return (int)(strlen(path) - strlen(pg_view_ends(pg_view_of(path), ".db") ? ".vis.db" : ".vis"));
}

bool pg_goes_with_import(const char *name, const char *import_name)
{
    if (strncmp(name, import_name, (size_t)tag_size(import_name)) != 0)
        return false;
    const char *rest = name + tag_size(import_name);
    return strcmp(rest, ".vis.db-wal") == 0 || strcmp(rest + strspn(rest, "_0123456789"), ".vis.config") == 0;
}

static void free_sides(pg_shown_pair *pair)
{
    pg_shown_free(pair->side[PG_TARGET]);
    pg_shown_free(pair->side[PG_GOLDEN]);
    *pair = (pg_shown_pair){0};
}

void pg_import_free(pg_import *import)
{
    if (import)
        free_sides(&import->only);
    free(import);
}

/* In compare_step2_rank3_20250102030405.vis; 0 if the name does not say. */
static uint32_t number_after(const char *path, const char *mark)
{
    const char *slash = strrchr(path, '/'), *found = strstr(slash ? slash : path, mark);
    unsigned long number = found ? strtoul(found + strlen(mark), NULL, 10) : 0;

    return number < PG_NONE ? (uint32_t)number : 0;
}

static bool lies_in(const char *path, const char *folder)
{
    char *real = realpath(path, NULL);
    struct stat a, b;

    if (real)
        strrchr(real, '/')[1] = '\0';
    bool same =
        real && stat(real, &a) == 0 && stat(folder, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    free(real);
    return same;
}

static pg_status check_options(const pg_import *import, const pg_options *options, pg_error *err)
{
    if (options->golden || options->noise || options->target_layout || options->golden_layout)
        return pg_fail(err, PG_BAD_INPUT, "%s is a finished result; open it alone, without %s", import->path,
                       options->golden  ? "a golden run"
                       : options->noise ? "--noise"
                                        : "a layout");
    if (!options->rematch && (options->layer_mapping || options->match != PG_MATCH_AUTO))
        return pg_fail(err, PG_BAD_INPUT, "%s has its matches already; add --rematch to pair its nodes anew",
                       import->path);
    if (options->output && pg_wants_format(options, import->is_database ? "vis.db" : "vis") &&
        lies_in(import->path, options->output))
        return pg_fail(err, PG_BAD_INPUT, "the new file could replace %s; write to another folder",
                       import->path);
    return PG_OK;
}

pg_status pg_import_open(pg_import **out, pg_plan *plan, json_t *summary, const pg_options *options,
                         pg_error *err)
{
    const char *path = options->target;
    pg_import *import = *out = pg_alloc(1, sizeof *import);
    pg_places places = {0};
    bool is_comparison = false;

    *import = (pg_import){path, pg_view_ends(pg_view_of(path), ".db"), options->rematch};
    pg_status status = check_options(import, options, err);
    if (status == PG_OK && import->is_database) {
        status = pg_list_vis_db(&places, &is_comparison, path, err);
    } else if (status == PG_OK) {
        status = pg_read_vis(&import->only, path, err);
        is_comparison = import->only.side[PG_GOLDEN];
        PG_PUSH(places, {number_after(path, "_step"), number_after(path, "_rank")});
    }
    PG_EACH (place, places)
        PG_PUSH(plan->units, {*place});
    import->graphs = places.count;
    free(places.at);
    if (is_comparison) {
        json_object_set_new(summary, "kind", json_string("compare"));
        json_object_set(summary, "golden", json_object_get(summary, "target"));
    }
    return status;
}

/* The plugin saves TAG_STEP_RANK.vis.config; its earlier versions, for a file of one graph, TAG.vis.config.
 */
static pg_status read_saved_matches(pg_pins **out, const pg_import *import, pg_place place, pg_error *err)
{
    int tag = tag_size(import->path);
    char *own = pg_format("%.*s_%u_%u.vis.config", tag, import->path, place.step, place.rank);
    char *plain = pg_format("%.*s.vis.config", tag, import->path);
    const char *path = pg_exists(own) ? own : import->graphs == 1 && pg_exists(plain) ? plain : NULL;
    pg_status status = path ? pg_pins_read(out, path, err) : PG_OK;

    free(own);
    free(plain);
    return status;
}

static uint32_t count_fitting(const pg_pins *pins, pg_graph *const graphs[PG_SIDE_COUNT])
{
    uint32_t count = 0;

    PG_EACH (pin, pins->pins)
        count +=
            pg_find_node(graphs[PG_TARGET], pg_pool_get(&pins->names, pin->name[PG_TARGET])) != PG_NONE &&
            (pin->name[PG_GOLDEN] == PG_NONE ||
             pg_find_node(graphs[PG_GOLDEN], pg_pool_get(&pins->names, pin->name[PG_GOLDEN])) != PG_NONE);
    return count;
}

static void report_links(pg_graph *const graphs[PG_SIDE_COUNT], const pg_stored_matches *stored,
                         const pg_import *import, pg_place place)
{
    pg_graph *target = graphs[PG_TARGET];
    uint32_t unpaired = 0;

    PG_EACH (node, target->records)
        unpaired += stored->links[PG_TARGET][*node].partner == PG_NONE &&
                    stored->links[PG_TARGET][*node].rule != PG_RULE_MANUAL;
    if (stored->saved)
        pg_graph_notice(target, false,
                        pg_format("%s is applied: %u of its %u entries fit this graph", stored->saved->path,
                                  count_fitting(stored->saved, graphs), stored->saved->pins.count));
    if (unpaired && !import->rematch)
        pg_graph_notice(
            target, false,
            pg_format("step %u rank %u: %s leaves %u of the target's records unmatched; --rematch "
                      "pairs the nodes anew",
                      place.step, place.rank, import->path, unpaired));
}

pg_status pg_import_unit(pg_graph *graphs[PG_SIDE_COUNT], pg_stored_matches *stored, pg_import *import,
                         pg_place place, pg_error *err)
{
    pg_shown_pair own = {0}, *pair = import->is_database ? &own : &import->only;
    pg_status status = import->is_database ? pg_read_vis_db(pair, import->path, place, err) : PG_OK;

    stored->only_manual = import->rematch;
    if (status == PG_OK && pair->side[PG_GOLDEN])
        status = read_saved_matches(&stored->saved, import, place, err);
    if (status == PG_OK)
        status = pg_shown_build(graphs, stored, pair, err);
    free_sides(pair);
    if (status == PG_OK && graphs[PG_GOLDEN])
        report_links(graphs, stored, import, place);
    for (pg_side side = 0; side < PG_SIDE_COUNT && graphs[side]; side++)
        if (!graphs[side]->records.count && graphs[side]->header.basis != PG_BY_STRUCTURE)
            pg_graph_notice(graphs[side], true,
                            pg_format("%s has no %s data for step %u rank %u; check that the step ran",
                                      import->path, pg_side_names[side], place.step, place.rank));
    return status;
}
