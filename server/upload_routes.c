/* The routes for uploads, which are known by the SHA-256 of the archive, and for baselines and folders. */
#include <fcntl.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "base/json_write.h"
#include "report/gate.h"
#include "server/child.h"
#include "server/order.h"
#include "server/queue.h"
#include "server/routes.h"

#define UPLOAD_COLUMNS "id, name, top, files, size, created, used"

struct pg_spool {
    char *scratch;
    pg_draft file;
    uint64_t size;
    EVP_MD_CTX *digest;
    pg_status status;
    pg_error err;
};

bool pg_begin_spool(pg_request *request)
{
    char *scratch;

    if (!pg_begin_transfer(request) ||
        !pg_succeeds(request, pg_make_scratch(&scratch, request->service, &request->err)))
        return false;
    struct pg_spool *spool = request->spool = pg_alloc(1, sizeof *spool);
    *spool =
        (struct pg_spool){scratch, {.path = pg_join_path(scratch, "upload")}, .digest = pg_digest_begin()};
    spool->file.fd = open(spool->file.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return spool->file.fd >= 0 ||
           pg_succeeds(request, pg_fail_errno(&request->err, "create", spool->file.path));
}

/* After a failure the space is given back, and the rest is read so that the sender gets to hear why. */
void pg_add_to_spool(struct pg_spool *spool, pg_view piece)
{
    if (spool->status != PG_OK)
        return;
    spool->status = pg_draft_write(&spool->file, piece.at, piece.size, spool->size, &spool->err);
    spool->size += piece.size;
    EVP_DigestUpdate(spool->digest, piece.at, piece.size);
    if (spool->status != PG_OK)
        (void)!ftruncate(spool->file.fd, 0);
}

void pg_end_spool(pg_request *request)
{
    struct pg_spool *spool = request->spool;

    if (!spool)
        return;
    if (spool->file.fd >= 0)
        close(spool->file.fd);
    pg_drop_scratch(spool->scratch);
    EVP_MD_CTX_free(spool->digest);
    free(spool->file.path);
    free(spool);
    request->spool = NULL;
}

/* Replies with the upload if it is there, and keeps retention off it until it has been used. */
static pg_status send_known(bool *is_known, pg_request *request, const char *id)
{
    pg_transaction transaction = pg_begin_writing(request->service->catalogue, &request->err);
    json_t *row = pg_sql_row(&transaction,
                             "UPDATE uploads SET awaited = 1, used = " PG_SQL_NOW
                             " WHERE id = ? RETURNING " UPLOAD_COLUMNS,
                             "[s]", id);

    if ((*is_known = row))
        pg_write_json(&request->reply.body, row);
    return pg_end_transaction(&transaction);
}

static pg_status store_upload(pg_request *request, const char *id, const json_t *facts)
{
    pg_service *service = request->service;
    char *folder = pg_join_path(request->spool->scratch, "out");
    bool is_known;

    pthread_mutex_lock(&service->shelving);
    pg_status status = send_known(&is_known, request, id); /* another client may have been faster */
    if (status == PG_OK && !is_known &&
        (status = pg_shelve(folder, service->uploads, id, &request->err)) == PG_OK) {
        pg_transaction transaction = pg_begin_writing(service->catalogue, &request->err);

        pg_write_json(&request->reply.body,
                      pg_sql_row(&transaction,
                                 "INSERT INTO uploads VALUES (?, substr(?, 1, 256), ?, ?, ?, " PG_SQL_NOW
                                 ", " PG_SQL_NOW ", 1) RETURNING " UPLOAD_COLUMNS,
                                 "[ss?sII]", id, pg_parameter(request, "name"), pg_text_in(facts, "top"),
                                 pg_count_in(facts, "files"), pg_count_in(facts, "size")));
        request->reply.status = MHD_HTTP_CREATED;
        if ((status = pg_end_transaction(&transaction)) != PG_OK)
            pg_drop_scratch(pg_join_path(service->uploads, id));
    }
    pthread_mutex_unlock(&service->shelving);
    free(folder);
    return status;
}

bool pg_add_upload(pg_request *request)
{
    struct pg_spool *spool = request->spool;
    pg_hex id = pg_digest_end(spool->digest);
    json_t *facts = NULL;
    bool is_known;

    request->err = spool->err;
    bool going =
        pg_succeeds(request, spool->status) && pg_succeeds(request, send_known(&is_known, request, id.text));
    if (going && !is_known)
        going = pg_ask_child(&facts, request,
                             json_pack("{ss ss sI}", "do", "unpack", "archive", spool->file.path, "largest",
                                       (json_int_t)request->service->settings.largest_expanded),
                             spool->scratch) &&
                pg_succeeds(request, store_upload(request, id.text, facts));
    if (request->err.status == PG_TOO_LARGE)
        pg_report_problem(request, 413);
    json_decref(facts);
    pg_end_spool(request); /* here, because removing it is slow */
    return going;
}

bool pg_list_uploads(pg_request *request)
{
    return pg_send_page(request, UPLOAD_COLUMNS, "uploads", "created DESC");
}

bool pg_show_upload(pg_request *request)
{
    return pg_send_row(request, "upload", "SELECT " UPLOAD_COLUMNS " FROM uploads WHERE id = ?");
}

bool pg_delete_upload(pg_request *request)
{
    return pg_send_nothing(request, pg_remove_upload(request->service, request->name, &request->err));
}

bool pg_list_baselines(pg_request *request)
{
    return pg_send_page(request, "*", "baselines", "name");
}

bool pg_show_baseline(pg_request *request)
{
    return pg_send_row(request, "baseline", "SELECT * FROM baselines WHERE name = ?");
}

bool pg_set_baseline(pg_request *request)
{
    if (!pg_parse_body(request))
        return false;
    pg_transaction transaction = pg_begin_writing(request->service->catalogue, &request->err);
    json_t *pinned =
        pg_pin_source(&transaction, request->service, json_object_get(request->json, "source"), "source");
    pg_write_json(&request->reply.body,
                  pg_sql_row(&transaction,
                             "REPLACE INTO baselines VALUES (?, ?, ?, " PG_SQL_NOW ") RETURNING *", "[sO?s]",
                             request->name, json_object_get(pinned, "upload"), pg_text_in(pinned, "path")));
    json_decref(pinned);
    return pg_accepts_body(request, pg_end_transaction(&transaction));
}

bool pg_delete_baseline(pg_request *request)
{
    pg_transaction transaction = pg_begin_writing(request->service->catalogue, &request->err);

    if (!pg_sql_row(&transaction, "DELETE FROM baselines WHERE name = ? RETURNING name", "[s]",
                    request->name) &&
        transaction.status == PG_OK)
        transaction.status = pg_fail(&request->err, PG_NOT_FOUND, "there is no baseline '%s'", request->name);
    return pg_send_nothing(request, pg_end_transaction(&transaction));
}

bool pg_list_folders(pg_request *request)
{
    const char *path = pg_parameter(request, "path") ? pg_parameter(request, "path") : ".";
    const char *fault = pg_fault_of_path(&path, request->service);
    pg_text *out = &request->reply.body;
    struct dirent **entries = NULL;
    pg_ids folders = {0};
    pg_paging paging;

    if (fault)
        return pg_refuse(request, MHD_HTTP_NOT_FOUND, "cannot list %s: %s", path, fault);
    if (!pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    char *folder = pg_join_path(request->service->root, path);
    int count = pg_scan_folder(folder, &entries, versionsort);
    if (count < 0)
        pg_error_from_errno(&request->err, "list", path);
    for (int i = 0; i < count; i++) {
        char *inner = pg_join_path(folder, entries[i]->d_name);

        if (entries[i]->d_name[0] != '.' && entries[i]->d_type != DT_REG && pg_is_folder(inner))
            PG_PUSH(folders, (uint32_t)i);
        free(inner);
    }
    pg_span page = pg_page_span(paging, folders.count);
    pg_begin_page(out, NULL, folders.count, paging.offset);
    for (uint32_t i = page.first; i < page.first + page.count; i++)
        pg_json_string(out, NULL, entries[folders.at[i]]->d_name);
    pg_end_page(out);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    free(folders.at);
    free(folder);
    return count >= 0 || pg_report_problem(request, MHD_HTTP_NOT_FOUND);
}
