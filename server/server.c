#include "server/server.h"

#include <errno.h>
#include <netdb.h>
#include <semaphore.h>
#include <unistd.h>

#include "server/connections.h"
#include "server/queue.h"
#include "server/routes.h"

enum {
    FEWEST_THREADS = 4,
    MOST_THREADS = 16,
    /* At its own limit libmicrohttpd leaves clients waiting. These are let in to be told 503. */
    SPARE_CONNECTIONS = 64,
    TURN_SECONDS = 5,
    LAST_REPLY_MILLISECONDS = 2000,
    /* A refused body up to this size is read and dropped, so that its sender gets to see the reply. */
    LARGEST_DRAINED = 1 << 20,
};

struct pg_server {
    pg_server_settings settings;
    struct MHD_Daemon *daemon;
    pg_traffic traffic;
    pg_connections *connections;
    sem_t turns; /* for handlers that work hard */
    _Atomic uint32_t deferred, exchanges;
    _Atomic bool stopping;
};

struct exchange {
    pg_server *server;
    pg_request *request;
    uint64_t received, dropped, began;
    _Atomic bool handled;
};

static uint64_t microseconds(void)
{
    struct timespec now = pg_seconds_from_now(0);

    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool is_refused(const pg_request *request)
{
    return request->reply.status != MHD_HTTP_OK;
}

static bool check_body_size(pg_request *request, uint64_t size)
{
    uint64_t largest = request->route->traits & PG_SPOOLS ? request->service->settings.largest_upload
                                                          : request->route->largest_body;

    return size <= largest || pg_refuse(request, 413, "this route takes a body of at most %llu bytes",
                                        (unsigned long long)largest);
}

static bool check_room(pg_request *request)
{
    return !pg_is_surplus(request->connection) ||
           pg_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server has its %u connections; try again",
                     request->settings->connections);
}

/* A browser's preflight carries no token. */
static bool is_plain_request(pg_request *request, const char *method)
{
    if (request->reply.origin && strcmp(method, MHD_HTTP_METHOD_OPTIONS) == 0)
        request->reply.status = MHD_HTTP_NO_CONTENT;
    return !is_refused(request);
}

/* Returns false if the request is refused and its body is too large to wait for. */
static bool admit(pg_request *request, const char *method, const char *path)
{
    const char *length = pg_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = length ? strtoull(length, NULL, 10) : 0;
    bool admitted = check_room(request) && pg_check_site(request) && is_plain_request(request, method) &&
                    pg_find_route(request, method, path) &&
                    pg_check_token(request, request->route->clearance) && pg_check_service(request) &&
                    check_body_size(request, size) && pg_decode_parameters(request) &&
                    (!(request->route->traits & PG_SPOOLS) || pg_begin_spool(request));

    if (request->clearance >= PG_READER)
        pg_trust(request->connection);
    pg_start_clock(request->connection);
    return admitted || size <= LARGEST_DRAINED;
}

/* No reply can be queued in mid-body: past the limit, all that is left is to hang up. */
static enum MHD_Result receive(struct exchange *exchange, pg_view piece)
{
    pg_request *request = exchange->request;

    if (is_refused(request) || !check_body_size(request, exchange->received += piece.size))
        return (exchange->dropped += piece.size) <= LARGEST_DRAINED ? MHD_YES : MHD_NO;
    if (request->spool)
        pg_add_to_spool(request->spool, piece);
    else
        pg_text_add_view(&request->body, piece);
    pg_credit_bytes(request->connection, piece.size);
    return MHD_YES;
}

static bool wait_for_turn(pg_server *server, pg_request *request)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += TURN_SECONDS;
    while (sem_timedwait(&server->turns, &deadline) != 0)
        if (errno != EINTR)
            return pg_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                             "the server is busy with searches; try again");
    return true;
}

static void hand_back(struct exchange *exchange)
{
    pg_server *server = exchange->server;
    struct MHD_Connection *connection = exchange->request->connection;

    exchange->handled = true; /* from here on it is the connection's thread's again */
    MHD_resume_connection(connection);
    server->deferred--;
}

static void *run_deferred(void *context)
{
    struct exchange *exchange = context;

    if (exchange->request->route->traits & PG_WAITS) {
        pg_run_route(exchange->request);
    } else if (wait_for_turn(exchange->server, exchange->request)) {
        pg_run_route(exchange->request);
        sem_post(&exchange->server->turns);
    }
    hand_back(exchange);
    return NULL;
}

/* A slow handler would stall the other connections of its thread, so it gets a thread of its own. A
 * connection has one request at a time, which bounds their number. */
static bool defer(struct exchange *exchange)
{
    pg_server *server = exchange->server;
    pthread_t thread;

    server->deferred++;
    if (server->stopping) {
        server->deferred--;
        return pg_refuse(exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    }
    MHD_suspend_connection(exchange->request->connection);
    if (pthread_create(&thread, NULL, run_deferred, exchange) == 0) {
        pthread_detach(thread);
    } else {
        pg_refuse(exchange->request, MHD_HTTP_SERVICE_UNAVAILABLE,
                  "the server has no thread to spare; try again");
        hand_back(exchange);
    }
    return true;
}

static enum MHD_Result reply(struct exchange *exchange)
{
    pg_request *request = exchange->request;
    pg_traffic *traffic = &exchange->server->traffic;

    pg_end_spool(request);
    if (exchange->began && !(request->route->traits & PG_WAITS))
        pg_count_duration(traffic, microseconds() - exchange->began);
    enum MHD_Result queued =
        pg_send_reply(request, request->route && strcmp(request->route->method, MHD_HTTP_METHOD_GET) == 0);
    traffic->replies[request->reply.status / 100]++;
    return queued;
}

/* Called once with the headers, then with each piece of the body, then once more, and again after a deferred
 * handler. A reply to the first call would close the connection. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *piece, size_t *piece_size,
                              void **state)
{
    pg_server *server = context;
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        *state = exchange = pg_alloc(1, sizeof *exchange);
        pg_request *request = exchange->request = pg_alloc(1, sizeof *request);
        exchange->server = server;
        server->exchanges++;
        request->connection = connection;
        request->settings = &server->settings;
        request->library = server->settings.library;
        request->service = server->settings.service;
        request->traffic = &server->traffic;
        request->reply = (pg_reply){MHD_HTTP_OK, "application/json"};
        return admit(request, method, path) ? MHD_YES : reply(exchange);
    }
    if (*piece_size) {
        pg_view received = {piece, *piece_size};

        *piece_size = 0;
        return receive(exchange, received);
    }
    pg_stop_clock(connection);
    if (!exchange->handled && !is_refused(exchange->request)) {
        exchange->began = microseconds();
        if (!pg_run_route_at_once(exchange->request) && defer(exchange))
            return MHD_YES;
    }
    return reply(exchange);
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    struct exchange *exchange = *state;

    (void)context, (void)reason;
    pg_start_clock(connection);
    if (!exchange)
        return;
    (void)(bool)exchange->handled; /* orders this after a deferred handler */
    pg_end_spool(exchange->request);
    pg_request_free(exchange->request);
    exchange->server->exchanges--;
    free(exchange);
    *state = NULL;
}

/* libmicrohttpd would decode before routing, and let %00 cut a path or a name short. */
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static pg_status listen_at(int *listener, const char *host, uint16_t *port, pg_error *err)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    union {
        struct sockaddr any;
        struct sockaddr_in6 v6; /* the port lies at the same place in IPv4 */
    } address;

    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return pg_fail(err, PG_BAD_INPUT, "--listen is an address such as 0.0.0.0 or ::, not '%s'", host);
    socklen_t size = found->ai_addrlen;
    memcpy(&address, found->ai_addr, size);
    freeaddrinfo(found);
    address.v6.sin6_port = htons(*port);
    if ((*listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) < 0)
        return pg_fail_errno(err, "open", "a socket");
    if (setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*listener, &address.any, size) != 0 || listen(*listener, SOMAXCONN) != 0 ||
        getsockname(*listener, &address.any, &size) != 0) {
        pg_error_set(err, PG_IO_FAILED, "cannot listen on port %u: %s; choose another with --port", *port,
                     strerror(errno));
        close(*listener);
        return PG_IO_FAILED;
    }
    *port = ntohs(address.v6.sin6_port);
    return PG_OK;
}

static pg_status start_daemon(pg_server *server, int listener, pg_error *err)
{
    const pg_server_settings *settings = &server->settings;
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    unsigned threads = (unsigned)PG_MIN(PG_MAX(cores, FEWEST_THREADS), MOST_THREADS);
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings->key},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                   {MHD_OPTION_END}};

    if (!(server->connections = pg_connections_new(&server->traffic, settings->connections)))
        return pg_fail(err, PG_IO_FAILED, "cannot start the server's threads");
    sem_init(&server->turns, 0, threads);
    // clang-format off
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME |
                                      (settings->certificate ? MHD_USE_TLS : 0), 0, NULL, NULL, answer, server,
                                      MHD_OPTION_LISTEN_SOCKET, listener,
                                      MHD_OPTION_THREAD_POOL_SIZE, threads,
                                      MHD_OPTION_CONNECTION_LIMIT, settings->connections + SPARE_CONNECTIONS,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)PG_STRANGER_SECONDS,
                                      MHD_OPTION_NOTIFY_COMPLETED, finish, NULL,
                                      MHD_OPTION_NOTIFY_CONNECTION, pg_note_connection, server->connections,
                                      MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
                                      MHD_OPTION_ARRAY, settings->certificate ? tls : &tls[PG_COUNT(tls) - 1],
                                      MHD_OPTION_END);
    // clang-format on
    if (!server->daemon)
        pg_connections_free(server->connections);
    if (!server->daemon && settings->certificate)
        return pg_fail(
            err, PG_BAD_INPUT,
            "cannot start HTTPS; --tls-cert and --tls-key must be a pair in PEM, with no passphrase");
    return server->daemon ? PG_OK : pg_fail_errno(err, "start", "the server's threads");
}

static const char *address_of(const pg_server_settings *settings)
{
    return settings->address ? settings->address : "127.0.0.1";
}

pg_status pg_server_start(pg_server **out, const pg_server_settings *settings, pg_error *err)
{
    pg_server *server = pg_alloc(1, sizeof *server);
    pg_status status;
    int listener;

    *out = NULL;
    json_object_seed(0); /* before threads race to */
    server->settings = *settings;
    if (!settings->connections)
        server->settings.connections = PG_DEFAULT_CONNECTIONS;
    if ((status = listen_at(&listener, address_of(settings), &server->settings.port, err)) == PG_OK &&
        (status = start_daemon(server, listener, err)) == PG_OK)
        *out = server;
    else
        free(server);
    return status;
}

void pg_server_stop(pg_server *server)
{
    if (!server)
        return;
    server->stopping = true;
    while (server->deferred) /* libmicrohttpd aborts if a connection is suspended */
        usleep(1000);
    for (int waited = 0; server->exchanges && waited < LAST_REPLY_MILLISECONDS; waited++)
        usleep(1000);
    MHD_stop_daemon(server->daemon);
    pg_connections_free(server->connections);
    sem_destroy(&server->turns);
    free(server);
}

char *pg_server_link(const pg_server *server, const char *token)
{
    const pg_server_settings *settings = &server->settings;
    bool is_v6 = strchr(address_of(settings), ':');

    return pg_format("http%s://%s%s%s:%u/%s%s", settings->certificate ? "s" : "", is_v6 ? "[" : "",
                     address_of(settings), is_v6 ? "]" : "", settings->port, token ? "#token=" : "",
                     token ? token : "");
}
