#include "cli/client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dynamic.h"
#include "base/files.h"
#include "report/gate.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

enum { PATIENCE_SECONDS = 120, LONGEST_PAUSE = 8, CONNECT_SECONDS = 30, SILENCE_SECONDS = 900 };

// clang-format off
#define FUNCTIONS(F) \
    F(curl_easy_init) F(curl_easy_setopt) F(curl_easy_perform) F(curl_easy_getinfo) F(curl_easy_cleanup) \
    F(curl_slist_append) F(curl_slist_free_all)
// clang-format on

static struct {
    FUNCTIONS(PG_FUNCTION_MEMBER)
} lib;

struct attempt {
    FILE *sent, *received;
    char file_name[128], failure[CURL_ERROR_SIZE];
    CURLcode code;
    long status;
};

static size_t note_header(char *line, size_t size, size_t count, void *context)
{
    struct attempt *attempt = context;
    char *text = pg_format("%.*s", (int)(size * count), line);

    if (strncasecmp(text, "Content-Disposition:", strlen("Content-Disposition:")) == 0)
        sscanf(text, "%*[^\"]\"%127[A-Za-z0-9._-]", attempt->file_name);
    free(text);
    return size * count;
}

static void perform(struct attempt *attempt, const pg_client *client, const pg_call *call)
{
    CURL *curl = lib.curl_easy_init();
    char *api = pg_join_path(client->url, "api/v1"), *url = pg_join_path(api, call->route);
    char *authorization = pg_format("Authorization: Bearer %s", client->token);
    char *body = call->body ? json_dumps(call->body, JSON_COMPACT) : NULL;
    struct curl_slist *headers = lib.curl_slist_append(NULL, authorization);
    struct stat facts;

    lib.curl_easy_setopt(curl, CURLOPT_URL, url);
    lib.curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    lib.curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    lib.curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    lib.curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    lib.curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_SECONDS);
    lib.curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, attempt->failure);
    lib.curl_easy_setopt(curl, CURLOPT_WRITEDATA, attempt->received);
    lib.curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, note_header);
    lib.curl_easy_setopt(curl, CURLOPT_HEADERDATA, attempt);
    if (client->ca_file)
        lib.curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
    if (body) {
        headers = lib.curl_slist_append(headers, "Content-Type: application/json");
        lib.curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    }
    if (attempt->sent && fstat(fileno(attempt->sent), &facts) == 0) {
        rewind(attempt->sent);
        lib.curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        lib.curl_easy_setopt(curl, CURLOPT_READDATA, attempt->sent);
        lib.curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)facts.st_size);
    }
    lib.curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    attempt->code = lib.curl_easy_perform(curl);
    lib.curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &attempt->status);
    lib.curl_easy_cleanup(curl);
    lib.curl_slist_free_all(headers);
    free(api);
    free(url);
    free(authorization);
    free(body);
}

/* A POST that may have arrived is not sent twice, unless it is an upload, which is known by its content. */
static bool is_worth_repeating(const struct attempt *attempt, const pg_call *call)
{
    static bool has_answered;
    bool is_harmless = strcmp(call->method, "POST") != 0 || call->file;

    has_answered |= attempt->code == CURLE_OK;
    if (attempt->code == CURLE_OK)
        return attempt->status == 503 || (is_harmless && (attempt->status == 502 || attempt->status == 504));
    return has_answered && attempt->code != CURLE_WRITE_ERROR &&
           (is_harmless || attempt->code == CURLE_COULDNT_CONNECT);
}

static pg_status conclude(json_t **answer, const struct attempt *attempt, const pg_client *client,
                          const pg_call *call, pg_error *err)
{
    bool succeeded = attempt->status / 100 == 2;

    if (attempt->code != CURLE_OK)
        return pg_fail(err, PG_IO_FAILED, "no answer from %s: %s", client->url, attempt->failure);
    if (fflush(attempt->received) != 0)
        return pg_fail_errno(err, "save", "the server's answer");
    rewind(attempt->received);
    if (succeeded && call->folder && *attempt->file_name && *attempt->file_name != '.')
        return PG_OK;
    *answer = json_loadf(attempt->received, 0, NULL);
    if (succeeded && *answer && !call->folder)
        return PG_OK;
    return pg_fail(err, attempt->status == 404 ? PG_NOT_FOUND : PG_BAD_INPUT, "%s answers %ld: %s",
                   client->url, attempt->status,
                   *pg_text_in(*answer, "detail") ? pg_text_in(*answer, "detail")
                                                  : "is it a precigraph service?");
}

pg_status pg_client_call(json_t **answer, const pg_client *client, pg_call call, pg_error *err)
{
    static const char *const names[] = {FUNCTIONS(PG_FUNCTION_NAME) NULL};
    char *draft = call.folder ? pg_format("%s/.download-%d", call.folder, (int)getpid()) : NULL;
    struct attempt attempt = {0};
    pg_status status = pg_load_functions(&lib, "libcurl.so.4", names, err);

    *answer = NULL;
    if (status == PG_OK && call.file && !(attempt.sent = fopen(call.file, "rbe")))
        status = pg_fail_errno(err, "open", call.file);
    if (status == PG_OK && !(attempt.received = draft ? fopen(draft, "w+be") : tmpfile()))
        status = pg_fail_errno(err, "write in", draft ? call.folder : "the temporary folder");
    for (unsigned waited = 0, pause = 1; status == PG_OK;
         waited += pause, pause = PG_MIN(2 * pause, LONGEST_PAUSE)) {
        perform(&attempt, client, &call);
        if (!is_worth_repeating(&attempt, &call) || waited >= PATIENCE_SECONDS)
            break;
        if (!waited)
            fprintf(stderr, "The server is busy or away; trying again for %d s.\n", PATIENCE_SECONDS);
        rewind(attempt.received);
        (void)!ftruncate(fileno(attempt.received), 0);
        sleep(pause);
    }
    if (status == PG_OK && (status = conclude(answer, &attempt, client, &call, err)) == PG_OK && draft) {
        char *path = pg_join_path(call.folder, attempt.file_name);

        status = rename(draft, path) == 0 ? PG_OK : pg_fail_errno(err, "write", path);
        free(path);
    }
    if (attempt.sent)
        fclose(attempt.sent);
    if (attempt.received)
        fclose(attempt.received);
    if (draft)
        unlink(draft);
    free(draft);
    return status;
}
