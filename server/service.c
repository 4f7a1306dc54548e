#include "server/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "report/gate.h"
#include "server/order.h"
#include "server/queue.h"

void pg_log(const char *format, ...)
{
    char line[1024], stamp[32];
    time_t now = time(NULL);
    va_list arguments;
    struct tm parts;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++) /* messages quote dumps */
        *c = (unsigned char)*c < ' ' ? '?' : *c;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
    fprintf(stderr, "%s %s\n", stamp, line);
}

static pg_status real_folder(char **out, const char *path, pg_error *err)
{
    char *inside = pg_join_path(path, ".");
    pg_status status = (*out = realpath(inside, NULL)) ? PG_OK : pg_fail_errno(err, "open", path);
    json_t *text = json_string(*out);

    if (status == PG_OK && !text)
        status = pg_fail(err, PG_BAD_INPUT, "the path of %s is not in UTF-8; choose another folder", path);
    json_decref(text);
    free(inside);
    return status;
}

static pg_status make_part(char **out, const char *data, const char *name, pg_error *err)
{
    char *path = pg_join_path(data, name);
    pg_status status = pg_make_folders(path, err);

    if (status == PG_OK)
        status = real_folder(out, path, err);
    free(path);
    return status;
}

/* Scratch is emptied at each start, so a folder that holds someone's own files must not be taken over. */
static pg_status check_unused(const char *data, pg_error *err)
{
    static const char *const ours[] = {"scratch", "uploads", "results"};
    char *catalogue = pg_join_path(data, "catalogue.db");
    pg_status status = PG_OK;

    for (size_t i = 0; i < PG_COUNT(ours) && !pg_exists(catalogue); i++) {
        char *path = pg_join_path(data, ours[i]);

        if (pg_exists(path))
            status =
                pg_fail(err, PG_BAD_INPUT,
                        "%s is there, but no catalogue.db; restore that, or give --data a new folder", path);
        free(path);
    }
    free(catalogue);
    return status;
}

static pg_status take_data_folder(pg_service *service, pg_error *err)
{
    const char *data = service->settings.data;
    pg_status status;

    if ((status = pg_make_folders(data, err)) != PG_OK || (status = check_unused(data, err)) != PG_OK)
        return status;
    if ((service->lock = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return pg_fail_errno(err, "open", data);
    if (flock(service->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? pg_fail(err, PG_BAD_INPUT, "another precigraph serves from %s; stop it first", data)
                   : pg_fail_errno(err, "lock", data);
    char *leftovers = pg_join_path(data, "scratch");
    pg_remove_tree(leftovers);
    free(leftovers);
    if ((status = pg_catalogue_open(&service->catalogue, data, err)) == PG_OK &&
        (status = make_part(&service->scratch, data, "scratch", err)) == PG_OK &&
        (status = make_part(&service->uploads, data, "uploads", err)) == PG_OK)
        status = make_part(&service->results, data, "results", err);
    return status;
}

pg_status pg_service_open(pg_service **out, const pg_service_settings *settings, pg_library *library,
                          pg_error *err)
{
    pg_service *service = pg_alloc(1, sizeof *service);
    pg_status status;

    *service = (pg_service){*settings, .lock = -1, .library = library, .exports = pg_export_cache_new(),
                            .shelving = PTHREAD_MUTEX_INITIALIZER};
    status = settings->root ? real_folder(&service->root, settings->root, err) : PG_OK;
    if (status == PG_OK && (status = take_data_folder(service, err)) == PG_OK) {
        const char *folders[] = {service->uploads, service->results, service->scratch, service->root};

        for (size_t i = 0; i < PG_COUNT(folders) && folders[i]; i++)
            pg_confine_to(folders[i]);
        service->queue = pg_queue_new(service);
    }
    *out = status == PG_OK ? service : NULL;
    if (status != PG_OK)
        pg_service_close(service);
    return status;
}

void pg_service_close(pg_service *service)
{
    if (!service)
        return;
    pg_queue_free(service->queue);
    pg_export_cache_free(service->exports);
    pg_catalogue_close(service->catalogue);
    if (service->lock >= 0)
        close(service->lock);
    free(service->root);
    free(service->uploads);
    free(service->results);
    free(service->scratch);
    free(service);
}

pg_status pg_make_scratch(char **out, const pg_service *service, pg_error *err)
{
    if (mkdtemp(*out = pg_join_path(service->scratch, "XXXXXX")))
        return PG_OK;
    pg_error_from_errno(err, "write in", service->scratch);
    free(*out);
    *out = NULL;
    return PG_IO_FAILED;
}

void pg_drop_scratch(char *scratch)
{
    if (scratch)
        pg_remove_tree(scratch);
    free(scratch);
}

pg_status pg_shelve(const char *folder, const char *shelf, const char *name, pg_error *err)
{
    char *path = pg_join_path(shelf, name);
    int fd = -1;

    pg_remove_tree(path);
    pg_status status =
        rename(folder, path) == 0 && (fd = pg_open_path(shelf, O_RDONLY | O_DIRECTORY)) >= 0 && fsync(fd) == 0
            ? PG_OK
            : pg_fail_errno(err, "write", path);
    if (fd >= 0)
        close(fd);
    free(path);
    return status;
}

static pg_status check_done(pg_service *service, const char *id, pg_error *err)
{
    pg_transaction transaction = pg_begin_reading(service->catalogue, err);
    json_t *row = pg_sql_row(&transaction, "SELECT state FROM comparisons WHERE id = ?", "[s]", id);

    if (transaction.status == PG_OK && !row)
        transaction.status = pg_fail(err, PG_NOT_FOUND, "there is no comparison '%s'", id);
    else if (row && strcmp(pg_text_in(row, "state"), "done") != 0)
        transaction.status = pg_fail(err, PG_CANCELLED, "comparison %s has no result: its state is %s", id,
                                     pg_text_in(row, "state"));
    return pg_end_transaction(&transaction);
}

pg_status pg_service_result(pg_served **out, pg_service *service, const char *id, pg_error *err)
{
    pg_status status = PG_OK;
    pg_result *result;

    if ((*out = pg_library_find(service->library, pg_view_of(id))))
        return PG_OK;
    pthread_mutex_lock(&service->shelving);
    if (!(*out = pg_library_find(service->library, pg_view_of(id))) &&
        (status = check_done(service, id, err)) == PG_OK) {
        char *folder = pg_join_path(service->results, id);

        if (pg_result_open_edited(&result, folder, err) == PG_OK)
            *out = pg_library_add(service->library, id, result);
        else
            status = PG_IO_FAILED; /* whatever is wrong with a stored file, the request is not at fault */
        free(folder);
    }
    pthread_mutex_unlock(&service->shelving);
    return status;
}

/* The larger of *worst and an error in a summary, where "inf" and "nan" are strings. */
static void take_worse(const json_t **worst, const json_t *error)
{
    if (json_is_string(error) || (json_is_number(error) && !json_is_string(*worst) &&
                                  (!*worst || json_number_value(error) > json_number_value(*worst))))
        *worst = error;
}

void pg_record_summary(pg_transaction *transaction, const char *id, const json_t *summary)
{
    json_t *suspects = json_object_get(summary, "suspects"), *entry;
    const json_t *worst = NULL, *coverage = json_object_get(summary, "coverage");
    json_int_t count = 0;
    size_t index;

    json_array_foreach (json_object_get(summary, "graphs"), index, entry) {
        take_worse(&worst, json_object_get(entry, "error"));
        count += PG_MIN(PG_MAX(pg_count_in(entry, "suspects"), 0), PG_NONE);
    }
    json_t *row =
        pg_sql_row(transaction, "SELECT request AS 'request:json' FROM comparisons WHERE id = ?", "[s]", id);
    pg_options options = pg_export_options_of(json_object_get(row, "request"));
    pg_sql(transaction,
           "UPDATE comparisons SET verdict = iif(?2 IN ('pass', 'warning'), ?2, 'error'), passed = ?3,"
           " coverage = ?4, worst_error = iif(typeof(?5) = 'text', 9e999, ?5), suspects = ?6,"
           " first_suspect = nullif(?7, '') WHERE id = ?1",
           "[ssbO?O?Is]", id, pg_text_in(summary, "verdict"), !pg_summary_fails(summary, options.fail_on),
           json_is_number(coverage) ? coverage : NULL, worst, count,
           pg_text_in(json_array_get(suspects, 0), "node"));
}
