#include "server/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "server/routes.h"

enum {
    /* A slow handler stalls the other connections of its thread, so there are several even on few cores. */
    FEWEST_THREADS = 4,
    MOST_THREADS = 16,
    MOST_CONNECTIONS = 512,
    IDLE_SECONDS = 120,
    /* A refused body up to this size is read and dropped, so that its sender gets to see the reply. */
    LARGEST_DRAINED = 1 << 20,
};

struct pg_server {
    struct MHD_Daemon *daemon;
    pg_library *library;
    pg_access access;
    uint16_t port;
};

struct exchange {
    pg_request *request;
    size_t dropped;
};

static bool is_refused(const pg_request *request)
{
    return request->reply.status != MHD_HTTP_OK;
}

static bool check_body_size(pg_request *request, uint64_t size)
{
    return size <= request->route->largest_body ||
           pg_refuse(request, 413, "this route takes a body of at most %zu bytes",
                     request->route->largest_body);
}

/* Returns false if the request is refused and its body is too large to wait for. */
static bool admit(const pg_server *server, pg_request *request, const char *method, const char *path)
{
    const char *length = pg_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = length ? strtoull(length, NULL, 10) : 0;

    return (pg_check_site(request) && pg_find_route(request, method, path) &&
            pg_check_token(request, &server->access, request->route->clearance) &&
            check_body_size(request, size)) ||
           size <= LARGEST_DRAINED;
}

/* No reply can be queued in mid-body: past the limit, all that is left is to hang up. */
static enum MHD_Result receive(struct exchange *exchange, pg_view piece)
{
    pg_request *request = exchange->request;

    if (!is_refused(request) && check_body_size(request, request->body.size + piece.size))
        pg_text_add_view(&request->body, piece);
    else
        exchange->dropped += piece.size;
    return exchange->dropped <= LARGEST_DRAINED ? MHD_YES : MHD_NO;
}

/* Called once with the headers, then with each piece of the body, then once more. A reply to the first call
 * would close the connection. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *piece, size_t *piece_size,
                              void **state)
{
    const pg_server *server = context;
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        *state = exchange = pg_alloc(1, sizeof *exchange);
        pg_request *request = exchange->request = pg_alloc(1, sizeof *request);
        request->connection = connection;
        request->library = server->library;
        request->reply = (pg_reply){MHD_HTTP_OK, "application/json"};
        return admit(server, request, method, path) ? MHD_YES : pg_send_reply(request, false);
    }
    if (*piece_size) {
        pg_view received = {piece, *piece_size};

        *piece_size = 0;
        return receive(exchange, received);
    }
    pg_request *request = exchange->request;
    if (!is_refused(request))
        pg_run_route(request);
    return pg_send_reply(request, request->route && strcmp(request->route->method, MHD_HTTP_METHOD_GET) == 0);
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    struct exchange *exchange = *state;

    (void)context, (void)connection, (void)reason;
    if (exchange)
        pg_request_free(exchange->request);
    free(exchange);
    *state = NULL;
}

/* libmicrohttpd would decode before routing, and let %00 cut a path or a name short. */
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static pg_status listen_on_loopback(int *listener, uint16_t *port, pg_error *err)
{
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener < 0)
        return pg_fail_errno(err, "open", "a socket");
    if (setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*listener, (struct sockaddr *)&address, size) != 0 || listen(*listener, SOMAXCONN) != 0 ||
        getsockname(*listener, (struct sockaddr *)&address, &size) != 0) {
        pg_error_set(err, PG_IO_FAILED,
                     "cannot listen on port %u: %s; choose another with --port, or leave it out", *port,
                     strerror(errno));
        close(*listener);
        return PG_IO_FAILED;
    }
    *port = ntohs(address.sin_port);
    return PG_OK;
}

static pg_status start_daemon(pg_server *server, int listener, pg_error *err)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    unsigned threads = (unsigned)PG_MIN(PG_MAX(cores, FEWEST_THREADS), MOST_THREADS);

    /* Without ITC, stopping hangs while the connection limit is reached. */
    // clang-format off
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
                                      MHD_OPTION_LISTEN_SOCKET, listener,
                                      MHD_OPTION_THREAD_POOL_SIZE, threads,
                                      MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                      MHD_OPTION_NOTIFY_COMPLETED, finish, NULL,
                                      MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
                                      MHD_OPTION_END);
    // clang-format on
    return server->daemon ? PG_OK : pg_fail_errno(err, "start", "the server's threads");
}

pg_status pg_server_start(pg_server **out, pg_library *library, uint16_t port, pg_error *err)
{
    pg_server *server = pg_alloc(1, sizeof *server);
    pg_status status;
    int listener;

    *out = NULL;
    *server = (pg_server){.library = library, .port = port};
    if ((status = pg_access_init(&server->access, err)) == PG_OK &&
        (status = listen_on_loopback(&listener, &server->port, err)) == PG_OK &&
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
    MHD_stop_daemon(server->daemon);
    free(server);
}

char *pg_server_link(const pg_server *server)
{
    return pg_format("http://127.0.0.1:%u/#token=%s", server->port, server->access.token);
}
