/* The route that downloads a result, or any format of it. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "report/export.h"
#include "report/gate.h"
#include "server/order.h"
#include "server/routes.h"

enum { PIECE = 128 << 10 };

struct download {
    int fd;
    off_t sent;
};

static bool next_piece(void *context, pg_text *piece)
{
    struct download *download = context;
    ssize_t count = pread(download->fd, pg_text_room(piece, PIECE), PIECE, download->sent);

    piece->size = count > 0 ? (size_t)count : 0;
    download->sent += (off_t)piece->size;
    return count > 0;
}

static void end_download(void *download)
{
    close(((struct download *)download)->fd);
    free(download);
}

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        {".zip", "application/zip"},
        {".xml", "application/xml"},
        {".md", "text/markdown; charset=utf-8"},
        {".csv", "text/csv; charset=utf-8"},
        {".html", "text/html; charset=utf-8"},
        {".db", "application/vnd.sqlite3"},
    };

    for (size_t i = 0; i < PG_COUNT(types); i++)
        if (pg_view_ends(pg_view_of(name), types[i][0]))
            return types[i][1];
    return "application/json";
}

/* Each edit writes summary.json anew. */
static uint64_t version_of(const pg_request *request, const pg_options *options)
{
    char *path = pg_join_path(pg_served_result(request->served)->folder, "summary.json");
    struct stat facts = {0};

    stat(path, &facts);
    char *all = pg_format("%s %s %s %u %u %d %lld.%ld", PG_VERSION, path, request->name, options->formats,
                          options->fail_on, options->complete_stack, (long long)facts.st_mtim.tv_sec,
                          facts.st_mtim.tv_nsec);
    uint64_t version = pg_hash(all, strlen(all));
    free(all);
    free(path);
    return version;
}

static bool export_parameters(pg_options *options, pg_request *request)
{
    static const char *const names[] = {"fail_on", "complete_stack"};
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);

    *options = pg_export_options_of(json_object_get(
        pg_sql_row(&transaction, "SELECT request AS 'request:json' FROM comparisons WHERE id = ?", "[s]",
                   request->id),
        "request"));
    pg_status status = pg_end_transaction(&transaction);
    for (size_t i = 0; i < PG_COUNT(names) && status == PG_OK; i++)
        if (pg_parameter(request, names[i]))
            status = pg_set_option(options, pg_find_option(pg_view_of(names[i])),
                                   pg_parameter(request, names[i]), &request->err);
    if (status == PG_OK && strcmp(request->name, "result") != 0 &&
        pg_set_option(options, pg_find_option(pg_view_of("format")), request->name, &request->err) != PG_OK)
        status = PG_NOT_FOUND;
    return pg_succeeds(request, status);
}

static bool make_export(pg_export_file *file, pg_request *request, const pg_options *options)
{
    json_t *answer = NULL;
    char *scratch;

    if (!pg_succeeds(request, pg_make_scratch(&scratch, request->service, &request->err)))
        return false;
    bool made =
        pg_ask_child(&answer, request,
                     json_pack("{ss ss ss si si si}", "do", "export", "result",
                               pg_served_result(request->served)->folder, "name", request->name, "formats",
                               (int)options->formats, "fail_on", (int)options->fail_on, "complete_stack",
                               (int)options->complete_stack),
                     scratch) &&
        pg_succeeds(request, pg_open_file(&file->fd, &file->size, pg_text_in(answer, "file"), &request->err));
    if (made) {
        file->name = pg_copy_string(strrchr(pg_text_in(answer, "file"), '/') + 1);
        pg_keep_export(request->service->exports, request->id, request->reply.version, *file);
    }
    pg_drop_scratch(scratch); /* the open file lives on */
    json_decref(answer);
    return made;
}

bool pg_download_export(pg_request *request)
{
    pg_options options;
    pg_export_file file;

    if (!export_parameters(&options, request))
        return false;
    request->reply.version = version_of(request, &options);
    if (pg_client_has(request, request->reply.version)) {
        request->reply.type = NULL;
        return true;
    }
    if (!pg_begin_transfer(request) ||
        !(pg_find_export(&file, request->service->exports, request->id, request->reply.version) ||
          make_export(&file, request, &options)))
        return false;
    struct download *download = pg_alloc(1, sizeof *download);
    download->fd = file.fd;
    request->reply.file_name = file.name;
    request->reply.type = type_of(file.name);
    request->reply.stream = (pg_stream){download, next_piece, end_download};
    return true;
}
