#include "server/order.h"

#include <sys/stat.h>

#include "base/confine.h"
#include "base/files.h"
#include "report/gate.h"
#include "report/import.h"
#include "server/archive.h"

#define refuse(transaction, code, ...)                                                                       \
    ((transaction)->status == PG_OK ? (transaction)->status = pg_fail((transaction)->err, code, __VA_ARGS__) \
                                    : PG_OK,                                                                 \
     NULL)

bool pg_is_remote_option(const pg_option *option, unsigned jobs)
{
    return option && option->jobs & jobs && option->type != PG_OPTION_OUTPUT_PATH &&
           option->type != PG_OPTION_FORMAT;
}

const char *pg_fault_of_path(const char **path, const pg_service *service)
{
    if (!service->root)
        return "this server has no --root; upload the dump instead";
    const char *spellings[] = {service->root, service->settings.root};
    for (size_t i = 0; i < PG_COUNT(spellings) && **path == '/'; i++) {
        size_t size = strlen(spellings[i]) - pg_view_ends(pg_view_of(spellings[i]), "/");

        if (strncmp(*path, spellings[i], size) == 0 && ((*path)[size] == '/' || !(*path)[size]))
            *path += size + strspn(*path + size, "/");
    }
    return pg_path_escapes(*path) ? "it leads outside the server's folders; give a path relative to --root"
                                  : NULL;
}

/* The job checks again, as it opens each file. This is so that the client hears at once. */
static json_t *pin_path(pg_transaction *transaction, const char *folder, const char *path, const char *what)
{
    char *whole = pg_join_path(folder, path);
    pg_error why;

    if (!pg_can_reach(whole)) {
        pg_error_from_errno(&why, "open", path);
        (void)refuse(transaction, PG_NOT_FOUND, "%s: %s", what, why.message);
    }
    free(whole);
    return transaction->status == PG_OK ? json_pack("{ss}", "path", *path ? path : ".") : NULL;
}

static json_t *pin_under_root(pg_transaction *transaction, const pg_service *service, const char *path,
                              const char *what)
{
    if (!*path)
        return refuse(transaction, PG_BAD_INPUT, "%s is empty; for the root itself, write \".\"", what);
    const char *fault = pg_fault_of_path(&path, service);
    return fault ? refuse(transaction, PG_NOT_FOUND, "%s: cannot open %s: %s", what, path, fault)
                 : pin_path(transaction, service->root, path, what);
}

static json_t *pin_in_upload(pg_transaction *transaction, const pg_service *service, const char *upload,
                             const char *path, const char *what)
{
    json_t *row = pg_sql_row(
        transaction, "UPDATE uploads SET used = " PG_SQL_NOW ", awaited = 0 WHERE id = ? RETURNING top",
        "[s]", upload);

    if (!row)
        return refuse(transaction, PG_NOT_FOUND, "%s: there is no upload '%s'; send it again", what, upload);
    if (path && pg_path_escapes(path))
        return refuse(transaction, PG_NOT_FOUND, "%s: %s leads outside the upload", what, path);
    char *folder = pg_join_path(service->uploads, upload);
    json_t *pinned = pin_path(transaction, folder, path ? path : pg_text_in(row, "top"), what);
    json_object_set_new(pinned, "upload", json_string(upload));
    free(folder);
    return pinned;
}

json_t *pg_pin_source(pg_transaction *transaction, const pg_service *service, const json_t *source,
                      const char *what)
{
    const char *upload = NULL, *path = json_string_value(source), *baseline = NULL;

    if (!path && (json_unpack((json_t *)source, "{s?s s?s s?s !}", "upload", &upload, "path", &path,
                              "baseline", &baseline) != 0 ||
                  !baseline == !(upload || path)))
        return refuse(transaction, PG_BAD_INPUT,
                      "%s is a path under the root, {\"upload\": ID} or {\"baseline\": NAME}", what);
    if (baseline) {
        json_t *row =
            pg_sql_row(transaction, "SELECT upload, path FROM baselines WHERE name = ?", "[s]", baseline);

        if (!row)
            return refuse(transaction, PG_NOT_FOUND, "%s: there is no baseline '%s'", what, baseline);
        upload = json_string_value(json_object_get(row, "upload"));
        path = pg_text_in(row, "path");
    }
    json_t *pinned = upload ? pin_in_upload(transaction, service, upload, path, what)
                            : pin_under_root(transaction, service, path, what);
    json_object_set_new(pinned, "baseline", json_string(baseline));
    return pinned;
}

static void pin_member(json_t *out, const char *key, pg_transaction *transaction, const pg_service *service,
                       const json_t *source, json_t *uploads)
{
    json_t *pinned =
        source && !json_is_null(source) ? pg_pin_source(transaction, service, source, key) : NULL;

    json_array_append(uploads, json_object_get(pinned, "upload"));
    json_object_set_new(out, key, pinned);
}

static unsigned kind_of(const json_t *order)
{
    return json_object_get(order, "result")   ? PG_FOR_IMPORT | PG_FOR_COMPARE
           : json_object_get(order, "golden") ? PG_FOR_COMPARE
                                              : PG_FOR_BUILD;
}

static void pin_options(json_t *order, pg_transaction *transaction, const pg_service *service, json_t *given,
                        json_t *uploads)
{
    json_t *pinned = json_object(), *value;
    const char *name;

    json_object_foreach (given, name, value) {
        const pg_option *option = pg_find_option(pg_view_of(name));

        if (!pg_is_remote_option(option, kind_of(order)))
            (void)refuse(transaction, PG_BAD_INPUT,
                         "this kind of job has no option '%s'; GET /api/v1/openapi.json lists them", name);
        else if (option->type == PG_OPTION_INPUT_PATH)
            pin_member(pinned, option->name, transaction, service, value, uploads);
        else if (json_is_array(value) && option->type != PG_OPTION_TERMS)
            (void)refuse(transaction, PG_BAD_INPUT, "%s takes one value, not a list", name);
        else
            json_object_set(pinned, option->name, value);
    }
    json_object_set_new(order, "options", pinned);
}

static bool stat_under_root(struct stat *facts, const pg_service *service, const json_t *source)
{
    if (!source || json_object_get(source, "upload"))
        return false;
    char *path = pg_join_path(service->root, pg_text_in(source, "path"));
    bool found = stat(path, facts) == 0;

    free(path);
    return found;
}

/* A baseline under the root is no copy. If a pipeline dumps there again, every run would equal it. */
static void refuse_own_baseline(pg_transaction *transaction, const pg_service *service, const json_t *order)
{
    const json_t *golden = json_object_get(order, "golden");
    struct stat a, b;

    if (json_object_get(golden, "baseline") && stat_under_root(&a, service, golden) &&
        stat_under_root(&b, service, json_object_get(order, "target")) && a.st_dev == b.st_dev &&
        a.st_ino == b.st_ino)
        (void)refuse(
            transaction, PG_BAD_INPUT,
            "the baseline '%s' is the target's own folder, %s; give each run its own folder, or upload "
            "the baseline",
            pg_text_in(golden, "baseline"), pg_text_in(golden, "path"));
}

/* So that a script whose golden run is unset hears of it, even if it does not wait. */
static void refuse_dump_as_result(pg_transaction *transaction, const pg_service *service,
                                  const json_t *source)
{
    const char *path = pg_text_in(source, "path");

    if (!source || json_object_get(source, "upload") || pg_is_importable(path))
        return;
    char *summary = pg_format("%s/%s/summary.json", service->root, path);
    if (!pg_can_reach(summary))
        (void)refuse(
            transaction, PG_NOT_FOUND,
            "%s is no finished result; a dump needs a golden run or a baseline, or to be checked alone",
            path);
    free(summary);
}

json_t *pg_pin_order(pg_transaction *transaction, const pg_service *service, json_t *body, json_t *uploads)
{
    json_t *target = NULL, *golden = NULL, *result = NULL, *given = NULL, *labels;
    json_error_t problem;
    pg_options options;

    if (json_unpack_ex(body, &problem, 0, "{s?o s?o s?o s?o s?o !}", "target", &target, "golden", &golden,
                       "result", &result, "options", &given, "labels", &labels) != 0)
        return refuse(transaction, PG_BAD_INPUT,
                      "the body takes target, golden, result, options and labels: %s", problem.text);
    /* A null is more likely a script's unset variable than a wish to compare with nothing. */
    if (!target == !result || (result && golden) || json_is_null(target) || json_is_null(golden) ||
        json_is_null(result))
        return refuse(transaction, PG_BAD_INPUT, "give a target with or without a golden, or else a result");
    if (given && !json_is_object(given))
        return refuse(transaction, PG_BAD_INPUT,
                      "options is an object, such as {\"min-coverage\": \"80%%\"}");
    json_t *order = json_object(), *strings = json_array();
    pin_member(order, "target", transaction, service, target, uploads);
    pin_member(order, "golden", transaction, service, golden, uploads);
    pin_member(order, "result", transaction, service, result, uploads);
    pin_options(order, transaction, service, given, uploads);
    refuse_own_baseline(transaction, service, order);
    refuse_dump_as_result(transaction, service, json_object_get(order, "result"));
    if (transaction->status == PG_OK &&
        pg_read_order(&options, strings, order, "", transaction->err) != PG_OK)
        transaction->status = PG_BAD_INPUT;
    json_decref(strings);
    if (transaction->status == PG_OK)
        return order;
    json_decref(order);
    return NULL;
}

/* Takes and frees the text. */
static const char *keep(json_t *strings, char *text)
{
    json_t *kept = json_string_nocheck(text);

    json_array_append_new(strings, kept);
    free(text);
    return json_string_value(kept);
}

static const char *path_of(json_t *strings, const json_t *source, const char *uploads)
{
    if (!json_object_get(source, "upload"))
        return json_string_value(json_object_get(source, "path"));
    return keep(strings,
                pg_format("%s/%s/%s", uploads, pg_text_in(source, "upload"), pg_text_in(source, "path")));
}

static pg_status set_option(pg_options *options, json_t *strings, const pg_option *option,
                            const json_t *value, pg_error *err)
{
    if (json_is_string(value))
        return pg_set_option(options, option, json_string_value(value), err);
    if (!json_is_number(value) && !json_is_boolean(value))
        return pg_fail(err, PG_BAD_INPUT, "%s is a string, a number or a boolean", option->name);
    return pg_set_option(options, option, keep(strings, json_dumps(value, JSON_ENCODE_ANY)), err);
}

pg_status pg_read_order(pg_options *options, json_t *strings, const json_t *order, const char *uploads,
                        pg_error *err)
{
    const json_t *result = json_object_get(order, "result");
    pg_status status = PG_OK;
    const char *name;
    json_t *value;

    *options = pg_default_options();
    options->target = path_of(strings, result ? result : json_object_get(order, "target"), uploads);
    options->golden = path_of(strings, json_object_get(order, "golden"), uploads);
    json_object_foreach (json_object_get(order, "options"), name, value) {
        const pg_option *option = pg_find_option(pg_view_of(name));

        if (!option)
            return pg_fail(err, PG_BAD_INPUT, "this precigraph has no option '%s'", name);
        if (option->type == PG_OPTION_INPUT_PATH)
            status = pg_set_option(options, option, path_of(strings, value, uploads), err);
        else if (!json_is_array(value))
            status = set_option(options, strings, option, value, err);
        for (size_t i = 0; i < json_array_size(value) && status == PG_OK; i++)
            status = set_option(options, strings, option, json_array_get(value, i), err);
        if (status != PG_OK)
            break;
    }
    return status;
}

pg_options pg_export_options_of(const json_t *order)
{
    pg_options all, kept = pg_default_options();
    json_t *strings = json_array();
    pg_error ignored;

    pg_read_order(&all, strings, order, "", &ignored);
    kept.fail_on = all.fail_on;
    kept.complete_stack = all.complete_stack;
    json_decref(strings);
    return kept;
}
