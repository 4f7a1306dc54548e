/* `precigraph serve`. */
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"
#include "cli/stop.h"
#include "cli/terminal.h"
#include "server/queue.h"
#include "server/server.h"

enum {
    DEFAULT_PORT = 8642,
    DEFAULT_JOBS = 2,
    DEFAULT_QUEUE = 100,
    DEFAULT_DRAIN = 60,
    LARGEST_PEM = 1 << 20
};

struct setup {
    pg_service_settings service;
    pg_server_settings server;
    uint64_t cache;
    uint32_t port, drain_seconds;
    pg_text certificate, key;
};

/* Such as 500M or 20GiB. */
static pg_status parse_size(uint64_t *out, const char *text, const char *name, pg_error *err)
{
    static const char units[] = "KMGT", *const endings[] = {"", "B", "iB", NULL};
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

    /* A bare --keep-size 500 would remove nearly everything. */
    if (!unit || !pg_view_among(pg_view_of(end + 1), endings) || !(size >= 0.001 && size < 1e6))
        return pg_fail(err, PG_BAD_INPUT, "--%s is a size with a unit, such as 500M or 20G, not '%s'", name,
                       text);
    *out = (uint64_t)(size * (double)((uint64_t)1024 << 10 * (unit - units)));
    return PG_OK;
}

static pg_status parse_numbers(struct setup *setup, const pg_invocation *invocation, pg_error *err)
{
    const pg_serve_words *words = &invocation->serve;
    const struct {
        const char *name, *text;
        uint32_t *count, least, most;
    } counts[] = {
        {"port", invocation->port, &setup->port, 0, UINT16_MAX},
        {"jobs", words->jobs, &setup->service.jobs, 1, 256},
        {"max-queue", words->queue, &setup->service.queue, 0, 1000000},
        {"max-connections", words->connections, &setup->server.connections, 1, 100000},
        {"keep-days", words->keep_days, &setup->service.keep_days, 1, 100000},
        {"drain-seconds", words->drain_seconds, &setup->drain_seconds, 0, 100000},
    };
    const struct {
        const char *name, *text;
        uint64_t *size;
    } sizes[] = {
        {"max-upload", words->largest_upload, &setup->service.largest_upload},
        {"max-expanded", words->largest_expanded, &setup->service.largest_expanded},
        {"keep-size", words->keep_size, &setup->service.keep_size},
        {"cache", words->cache, &setup->cache},
    };
    pg_status status = PG_OK;

    for (size_t i = 0; i < PG_COUNT(counts) && status == PG_OK; i++)
        if (counts[i].text)
            status = pg_parse_count(counts[i].count, counts[i].text, counts[i].name, counts[i].least,
                                    counts[i].most, err);
    for (size_t i = 0; i < PG_COUNT(sizes) && status == PG_OK; i++)
        if (sizes[i].text)
            status = parse_size(sizes[i].size, sizes[i].text, sizes[i].name, err);
    setup->server.port = (uint16_t)setup->port;
    return status;
}

static pg_status check_sites(const pg_serve_words *words, pg_error *err)
{
    for (const char *const *host = words->hosts.at; *host; host++)
        if (strpbrk(*host, ":/,*"))
            return pg_fail(err, PG_BAD_INPUT, "--host is one name, without scheme or port, not '%s'", *host);
    for (const char *const *origin = words->origins.at; *origin; origin++)
        if (!strstr(*origin, "://") || strpbrk(strstr(*origin, "://") + 3, "/,*"))
            return pg_fail(
                err, PG_BAD_INPUT,
                "--cors-origin is one origin with no path, such as https://grafana.example.com, not '%s'",
                *origin);
    return PG_OK;
}

static pg_status read_tls(struct setup *setup, const pg_serve_words *words, pg_error *err)
{
    bool is_loopback = !words->address || pg_view_starts(pg_view_of(words->address), "127.") ||
                       strcmp(words->address, "::1") == 0;
    pg_status status;

    if (!words->certificate != !words->key)
        return pg_fail(err, PG_BAD_INPUT, "HTTPS needs both --tls-cert and --tls-key");
    if (!words->certificate && !is_loopback && !words->plain_http)
        return pg_fail(err, PG_BAD_INPUT,
                       "on %s, tokens would cross the network unencrypted; add --tls-cert and --tls-key, or "
                       "--plain-http if a proxy in front does the TLS",
                       words->address);
    if (!words->certificate)
        return PG_OK;
    if ((status = pg_read_file(&setup->certificate, words->certificate, LARGEST_PEM, err)) == PG_OK)
        status = pg_read_file(&setup->key, words->key, LARGEST_PEM, err);
    setup->server.certificate = pg_text_string(&setup->certificate);
    setup->server.key = pg_text_string(&setup->key);
    return status;
}

/* Once it is hashed, the variable is removed, so that no job inherits it. */
static pg_status take_token_variable(pg_tokens *tokens, pg_error *err)
{
    char *token = pg_token_from_environment();
    pg_status status = PG_OK;

    if (token && strlen(token) < PG_SHORTEST_TOKEN)
        status =
            pg_fail(err, PG_BAD_INPUT,
                    "PRECIGRAPH_TOKEN needs at least %d characters; make one with `openssl rand -hex 16`",
                    PG_SHORTEST_TOKEN);
    else if (token)
        pg_tokens_accept(tokens, token, PG_ADMIN);
    free(token);
    unsetenv("PRECIGRAPH_TOKEN");
    return status;
}

static pg_status announce(const pg_server *server, const pg_server_settings *settings, pg_error *err)
{
    json_t *first = NULL;
    pg_status status =
        pg_tokens_have_admin(settings->tokens)
            ? PG_OK
            : pg_tokens_issue(&first, settings->tokens, settings->service->catalogue, "first", PG_ADMIN, err);
    char *link = pg_server_link(server, json_string_value(json_object_get(first, "token")));

    if (status == PG_OK)
        printf("Serving at %s\n%s", link,
               first ? "That is the admin token. It is shown only this once.\n" : "");
    fflush(stdout);
    free(link);
    json_decref(first);
    return status;
}

static void drain(pg_service *service, uint32_t seconds)
{
    enum { TICKS_A_SECOND = 50 };

    service->draining = true;
    pg_log("stopping: running jobs and transfers have %u s, or until a second signal", seconds);
    for (uint32_t tick = 0; tick < seconds * TICKS_A_SECOND && !pg_stop_was_asked() &&
                            (pg_queue_running(service->queue) || service->transfers);
         tick++)
        usleep(1000000 / TICKS_A_SECOND);
}

static pg_status serve(struct setup *setup, pg_error *err)
{
    pg_server_settings *settings = &setup->server;
    pg_server *server = NULL;
    pg_status status;

    settings->library = pg_library_new(setup->cache);
    if ((status = pg_service_open(&settings->service, &setup->service, settings->library, err)) == PG_OK &&
        (status = pg_tokens_load(settings->tokens, settings->service->catalogue, err)) == PG_OK &&
        (status = pg_server_start(&server, settings, err)) == PG_OK &&
        (status = pg_queue_start(settings->service->queue, err)) == PG_OK &&
        (status = announce(server, settings, err)) == PG_OK) {
        pg_wait_for_stop();
        drain(settings->service, setup->drain_seconds);
    }
    if (settings->service)
        pg_queue_stop(settings->service->queue);
    pg_server_stop(server);
    pg_service_close(settings->service);
    pg_library_free(settings->library);
    return status;
}

static void prepare_process(void)
{
    struct rlimit files;

    umask(077);
    pg_catch_stop_signals();
    signal(SIGXFSZ, SIG_IGN); /* so that it is an error, as a full disk is; jobs inherit this */
    signal(SIGCHLD, SIG_DFL);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int pg_run_serve(pg_invocation *invocation)
{
    const pg_serve_words *words = &invocation->serve;
    struct setup setup = {
        {words->data, words->root, DEFAULT_JOBS, DEFAULT_QUEUE, (uint64_t)8 << 30, (uint64_t)32 << 30},
        {.tokens = pg_tokens_new(),
         .address = words->address,
         .hosts = words->hosts.at,
         .origins = words->origins.at},
        pg_default_budget(),
        DEFAULT_PORT,
        DEFAULT_DRAIN};
    pg_error err;
    pg_status status =
        words->data && *words->data && (!words->root || *words->root)
            ? parse_numbers(&setup, invocation, &err)
            : pg_fail(&err, PG_BAD_INPUT, "usage: precigraph serve --data DIR [--root DUMPS]; see --help");

    prepare_process();
    if (status == PG_OK && (status = check_sites(words, &err)) == PG_OK &&
        (status = read_tls(&setup, words, &err)) == PG_OK &&
        (status = take_token_variable(setup.server.tokens, &err)) == PG_OK)
        status = serve(&setup, &err);
    pg_tokens_free(setup.server.tokens);
    free(setup.certificate.at);
    free(setup.key.at);
    return status == PG_OK ? PG_EXIT_PASS : pg_print_failure(&err);
}
