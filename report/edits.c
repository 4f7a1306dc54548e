#include "report/edits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json_write.h"
#include "report/query.h"

enum { EDITS_SCHEMA = 1, LARGEST_FILE = 256 << 20 };

#define EDITS_SUFFIX ".edits.json"

/* In a graph's entry in the summary: which manual matches its figures reflect. */
#define FINGERPRINT_KEY "edits_fingerprint"

typedef PG_VEC(pg_edit) edit_list;

static char *edits_path(const pg_result *result, uint32_t index)
{
    return pg_format("%s" EDITS_SUFFIX, result->graphs.at[index].path);
}

static pg_status parse_json(json_t **out, pg_view text, const char *what, pg_error *err)
{
    json_error_t problem;

    if (pg_view_starts(text, "\xef\xbb\xbf"))
        text = (pg_view){text.at + 3, text.size - 3};
    *out = json_loadb(text.at, text.size, JSON_REJECT_DUPLICATES, &problem);
    if (!*out)
        return pg_fail(err, PG_BAD_INPUT, "%s is not valid JSON: line %d: %s", what, problem.line,
                       problem.text);
    return PG_OK;
}

static pg_status read_steps(json_t **steps, const pg_result *result, uint32_t index, pg_error *err)
{
    char *path = edits_path(result, index);
    pg_text text = {0};
    json_t *document = NULL;
    pg_status status = PG_OK;

    *steps = NULL;
    if (!pg_exists(path)) {
        *steps = json_array();
    } else if ((status = pg_read_file(&text, path, LARGEST_FILE, err)) == PG_OK &&
               (status = parse_json(&document, pg_text_view(&text), path, err)) == PG_OK) {
        if (json_integer_value(json_object_get(document, "schema")) == EDITS_SCHEMA &&
            json_is_array(json_object_get(document, "steps")))
            *steps = json_incref(json_object_get(document, "steps"));
        else
            status = pg_fail(
                err, PG_BAD_INPUT,
                "%s holds no manual matches that this version reads; upgrade, or remove the file", path);
    }
    json_decref(document);
    free(text.at);
    free(path);
    return status;
}

static pg_status write_steps(json_t *steps, const pg_result *result, uint32_t index, pg_error *err)
{
    char *path = edits_path(result, index);
    json_t *document = json_pack("{s:i,s:O}", "schema", EDITS_SCHEMA, "steps", steps);
    char *text = json_dumps(document, JSON_INDENT(1));
    pg_status status = PG_OK;

    if (strlen(text) > LARGEST_FILE)
        status = pg_fail(err, PG_TOO_LARGE, "the manual matches would take over %d MiB; undo some",
                         LARGEST_FILE >> 20);
    else if (json_array_size(steps))
        status = pg_write_file(path, pg_view_of(text), err);
    else if (remove(path) != 0)
        status = pg_fail_errno(err, "remove", path);
    free(text);
    json_decref(document);
    free(path);
    return status;
}

static pg_status resolve_edit(pg_edit *out, const json_t *edit, const pg_comparison *comparison,
                              pg_error *err)
{
    const json_t *descendants = json_object_get(edit, "descendants");

    *out = (pg_edit){{PG_NONE, PG_NONE}, json_is_true(descendants)};
    if (!comparison->graph[PG_GOLDEN])
        return pg_fail(err, PG_BAD_INPUT, "this result holds one run alone, so there is nothing to match");
    if (descendants && !json_is_boolean(descendants))
        return pg_fail(err, PG_BAD_INPUT, "\"descendants\" must be true or false");
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const json_t *name = json_object_get(edit, pg_side_names[side]);

        if (!json_is_null(name) && !json_is_string(name))
            return pg_fail(err, PG_BAD_INPUT, "\"%s\" must be a node's name, or null to unmatch the other",
                           pg_side_names[side]);
        if (json_is_string(name) &&
            pg_resolve_node(&out->node[side], comparison, side, json_string_value(name), err) != PG_OK)
            return err->status;
        if (out->node[side] == PG_ROOT)
            return pg_fail(err, PG_BAD_INPUT, "the roots always match each other; pick a node below");
    }
    if (out->node[PG_TARGET] == PG_NONE && out->node[PG_GOLDEN] == PG_NONE)
        return pg_fail(err, PG_BAD_INPUT, "name a \"target\" node, a \"golden\" node or both");
    return PG_OK;
}

static pg_status resolve_steps(edit_list *out, const pg_edited *edited, pg_error *err)
{
    size_t i, j;
    json_t *step, *edit;

    json_array_foreach (edited->steps, i, step) {
        json_array_foreach (step, j, edit) {
            pg_edit resolved;
            pg_status status = resolve_edit(&resolved, edit, edited->comparison, err);

            if (status != PG_OK)
                return status;
            PG_PUSH(*out, resolved);
        }
    }
    return PG_OK;
}

/* Replaces the comparison as it was stored with the edited one, which takes over its graphs. */
static pg_status apply_steps(pg_edited *edited, const pg_result *result, uint32_t index, pg_error *err)
{
    edit_list edits = {0};
    pg_error cause;
    pg_status status = PG_OK;

    if (resolve_steps(&edits, edited, &cause) != PG_OK) {
        char *path = edits_path(result, index);

        status = pg_fail(err, PG_BAD_INPUT, "%s: %s; mend or remove the file", path, cause.message);
        free(path);
    } else if (edits.count) {
        pg_comparison *base = edited->comparison;

        edited->comparison = pg_comparison_edited(base, edits.at, edits.count);
        edited->comparison->borrows_graphs = false;
        base->borrows_graphs = true;
        pg_comparison_free(base);
    }
    free(edits.at);
    return status;
}

static pg_status load_unapplied(pg_edited *out, const pg_result *result, uint32_t index, pg_error *err)
{
    *out = (pg_edited){0};
    pg_status status = read_steps(&out->steps, result, index, err);
    return status == PG_OK ? pg_result_load(&out->comparison, result, index, err) : status;
}

pg_status pg_edited_load(pg_edited *out, const pg_result *result, uint32_t index, pg_error *err)
{
    pg_status status = load_unapplied(out, result, index, err);

    if (status != PG_OK || (status = apply_steps(out, result, index, err)) != PG_OK)
        pg_edited_free(out);
    return status;
}

void pg_edited_free(pg_edited *edited)
{
    pg_comparison_free(edited->comparison);
    json_decref(edited->steps);
    *edited = (pg_edited){0};
}

static void add_edit(json_t *step, json_t *target, json_t *golden, bool descendants)
{
    json_array_append_new(
        step, json_pack("{s:O,s:O,s:b}", "target", target, "golden", golden, "descendants", descendants));
}

static pg_status step_from_edit(json_t *step, json_t *edit, const pg_comparison *comparison, pg_error *err)
{
    pg_edit resolved;
    pg_status status = resolve_edit(&resolved, edit, comparison, err);

    if (status == PG_OK)
        add_edit(step, json_object_get(edit, "target"), json_object_get(edit, "golden"),
                 resolved.descendants);
    return status;
}

/* msprobe writes each pair both ways round, so pairs that do not fit are passed over. */
static pg_status step_from_config(json_t *step, json_t *config, const pg_comparison *comparison,
                                  pg_error *err)
{
    const char *key;
    json_t *golden;

    json_object_foreach (config, key, golden) {
        if (!json_is_string(golden) && !json_is_null(golden))
            return pg_fail(err, PG_BAD_INPUT, "the value of \"%s\" must be a golden node's name, or null",
                           key);
        json_t *edit = json_pack("{s:s,s:O}", "target", key, "golden", golden);
        step_from_edit(step, edit, comparison, err);
        json_decref(edit);
    }
    if (!json_array_size(step))
        return pg_fail(err, PG_BAD_INPUT,
                       "the file pairs no target node of this step and rank with a golden node; "
                       "it should read {\"TARGET NAME\": \"GOLDEN NAME\", ...}");
    return PG_OK;
}

static pg_status change_steps(pg_edited *edited, pg_change change, pg_error *err)
{
    if (change.kind == PG_UNDO_STEP) {
        if (json_array_remove(edited->steps, json_array_size(edited->steps) - 1) != 0)
            return pg_fail(err, PG_NOT_FOUND, "there is no manual match to undo");
        return PG_OK;
    }
    json_t *document, *step = json_array();
    pg_status status =
        parse_json(&document, change.document, change.kind == PG_ADD_EDIT ? "the edit" : "the file", err);

    if (status == PG_OK)
        status = (change.kind == PG_ADD_EDIT ? step_from_edit : step_from_config)(step, document,
                                                                                  edited->comparison, err);
    json_array_append_new(edited->steps, step);
    json_decref(document);
    return status;
}

/* NULL without steps. */
static json_t *fingerprint_of(const json_t *steps)
{
    if (!json_array_size(steps))
        return NULL;
    char *text = json_dumps(steps, JSON_COMPACT);
    json_t *fingerprint = json_sprintf("%016llx", (unsigned long long)pg_hash(text, strlen(text)));
    free(text);
    return fingerprint;
}

static void put_in_summary(pg_result *result, uint32_t index, const pg_edited *edited)
{
    json_t *digest = pg_digest_graph(edited->comparison, result->graphs.at[index].place);
    json_t *entry = pg_summary_put_graph(result->summary, digest),
           *fingerprint = fingerprint_of(edited->steps);

    if (fingerprint)
        json_object_set_new(entry, FINGERPRINT_KEY, fingerprint);
    else
        json_object_del(entry, FINGERPRINT_KEY);
    pg_summary_conclude(result->summary);
}

static pg_status refresh_summary(pg_result *result, uint32_t index, pg_error *err)
{
    json_t *steps, *entry = json_array_get(json_object_get(result->summary, "graphs"), index);
    pg_status status = read_steps(&steps, result, index, err);
    json_t *actual = fingerprint_of(steps), *recorded = json_object_get(entry, FINGERPRINT_KEY);
    pg_edited edited;

    if (status == PG_OK && (actual || recorded) && !json_equal(actual, recorded) &&
        (status = pg_edited_load(&edited, result, index, err)) == PG_OK) {
        put_in_summary(result, index, &edited);
        pg_edited_free(&edited);
    }
    json_decref(actual);
    json_decref(steps);
    return status;
}

pg_status pg_result_open_edited(pg_result **out, const char *folder, pg_error *err)
{
    pg_status status = pg_result_open(out, folder, err);

    for (uint32_t index = 0; status == PG_OK && index < (*out)->graphs.count; index++)
        status = refresh_summary(*out, index, err);
    if (status != PG_OK) {
        pg_result_free(*out);
        *out = NULL;
    }
    return status;
}

bool pg_graph_has_edits(const pg_result *result, uint32_t index)
{
    char *path = edits_path(result, index);
    bool found = pg_exists(path);

    free(path);
    return found;
}

bool pg_result_has_edits(const pg_result *result)
{
    bool found = false;

    for (uint32_t index = 0; index < result->graphs.count && !found; index++)
        found = pg_graph_has_edits(result, index);
    return found;
}

void pg_note_edits_left_behind(json_t *summary, const char *folder)
{
    pg_result *earlier = NULL;
    pg_error ignored;
    json_t *graph;
    size_t i;

    if (pg_result_open(&earlier, folder, &ignored) != PG_OK || !pg_result_has_edits(earlier)) {
        pg_result_free(earlier);
        return;
    }
    json_array_foreach (json_object_get(summary, "graphs"), i, graph) {
        pg_place place = pg_place_of(graph);
        uint32_t index = pg_result_find(earlier, place);
        const char *name = json_string_value(json_object_get(graph, "file")),
                   *former = index == PG_NONE ? name : strrchr(earlier->graphs.at[index].path, '/') + 1;

        if (strcmp(name, former) != 0 && pg_graph_has_edits(earlier, index))
            pg_summary_add_notice(
                summary, pg_format("step %u rank %u: its manual matches were made on other dumps or options; "
                                   "to apply them here, rename %s" EDITS_SUFFIX " to %s" EDITS_SUFFIX,
                                   place.step, place.rank, former, name));
    }
    pg_result_free(earlier);
}

static pg_status check_same_graphs(const pg_result *stored, const pg_result *result, pg_error *err)
{
    bool same = stored->graphs.count == result->graphs.count;

    for (uint32_t index = 0; same && index < result->graphs.count; index++)
        same = strcmp(stored->graphs.at[index].path, result->graphs.at[index].path) == 0;
    if (!same)
        return pg_fail(err, PG_CANCELLED, "%s now holds another result; open it again", result->folder);
    return PG_OK;
}

/* The edits are written first: pg_result_open_edited() mends a summary that lags behind them. */
static pg_status store_change(pg_edited *edited, pg_result *stored, uint32_t index, pg_change change,
                              pg_error *err)
{
    pg_status status;

    if ((status = load_unapplied(edited, stored, index, err)) != PG_OK)
        return status;
    json_t *earlier = json_copy(edited->steps);
    if ((status = change_steps(edited, change, err)) == PG_OK &&
        (status = apply_steps(edited, stored, index, err)) == PG_OK &&
        (status = write_steps(edited->steps, stored, index, err)) == PG_OK) {
        pg_error ignored;

        put_in_summary(stored, index, edited);
        if ((status = pg_result_write_summary(stored->folder, stored->summary, err)) != PG_OK)
            write_steps(earlier, stored, index, &ignored);
    }
    json_decref(earlier);
    return status;
}

pg_status pg_edits_change(pg_edited *out, json_t **summary, const pg_result *result, uint32_t index,
                          pg_change change, pg_error *err)
{
    int lock = open(result->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    pg_result *stored = NULL;
    pg_status status;

    *out = (pg_edited){0};
    *summary = NULL;
    if (lock < 0)
        return pg_fail_errno(err, "open", result->folder);
    flock(lock, LOCK_EX); /* some network file systems refuse; editing must still work there */
    if ((status = pg_result_open_edited(&stored, result->folder, err)) == PG_OK &&
        (status = check_same_graphs(stored, result, err)) == PG_OK &&
        (status = store_change(out, stored, index, change, err)) == PG_OK)
        *summary = json_incref(stored->summary);
    else
        pg_edited_free(out);
    pg_result_free(stored);
    close(lock);
    return status;
}

void pg_edits_write(pg_text *out, const pg_edited *edited)
{
    size_t i, j;
    json_t *step, *edit;

    pg_json_array(out, "edits");
    json_array_foreach (edited->steps, i, step) {
        json_array_foreach (step, j, edit) {
            pg_json_object(out, NULL);
            for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
                pg_json_string(out, pg_side_names[side],
                               json_string_value(json_object_get(edit, pg_side_names[side])));
            pg_json_bool(out, "descendants", json_is_true(json_object_get(edit, "descendants")));
            pg_json_end_object(out);
        }
    }
    pg_json_end_array(out);
}
