#include "server/connections.h"

#include <math.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/memory.h"

enum { TRUSTED_SECONDS = 120, LEAST_BYTES_A_SECOND = 1024 };

struct link {
    int socket;
    bool is_surplus, is_trusted;
    double opened;
    _Atomic double deadline;
    LIST_ENTRY(link) others;
};

struct pg_connections {
    pg_traffic *traffic;
    uint32_t most;
    pthread_t watcher;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t woken;
    bool stopping;
    LIST_HEAD(, link) links;
};

/* A link leaves the list before its socket is closed, so the number is never another's. */
static void *watch(void *context)
{
    pg_connections *connections = context;

    pthread_mutex_lock(&connections->lock);
    while (!connections->stopping) {
        struct timespec next;
        double now = pg_seconds();

        for (struct link *link = LIST_FIRST(&connections->links); link; link = LIST_NEXT(link, others))
            if (link->deadline < now)
                shutdown(link->socket, SHUT_RDWR);
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        pthread_cond_timedwait(&connections->woken, &connections->lock, &next);
    }
    pthread_mutex_unlock(&connections->lock);
    return NULL;
}

pg_connections *pg_connections_new(pg_traffic *traffic, uint32_t most)
{
    pg_connections *connections = pg_alloc(1, sizeof *connections);

    *connections =
        (pg_connections){traffic, most, .lock = PTHREAD_MUTEX_INITIALIZER, .woken = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&connections->watcher, NULL, watch, connections) == 0)
        return connections;
    free(connections);
    return NULL;
}

void pg_connections_free(pg_connections *connections)
{
    pthread_mutex_lock(&connections->lock);
    connections->stopping = true;
    pthread_cond_signal(&connections->woken);
    pthread_mutex_unlock(&connections->lock);
    pthread_join(connections->watcher, NULL);
    free(connections);
}

void pg_note_connection(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event)
{
    pg_connections *connections = context;
    struct link *link = *state;

    pthread_mutex_lock(&connections->lock);
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = link = pg_alloc(1, sizeof *link);
        link->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        link->is_surplus = connections->traffic->connections >= connections->most;
        link->opened = pg_seconds();
        link->deadline = link->opened + PG_STRANGER_SECONDS;
        connections->traffic->connections += !link->is_surplus;
        LIST_INSERT_HEAD(&connections->links, link, others);
    } else {
        connections->traffic->connections -= !link->is_surplus;
        LIST_REMOVE(link, others);
        free(link);
    }
    pthread_mutex_unlock(&connections->lock);
}

static struct link *link_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

bool pg_is_surplus(struct MHD_Connection *connection)
{
    return link_of(connection)->is_surplus;
}

bool pg_has_outstayed(struct MHD_Connection *connection)
{
    const struct link *link = link_of(connection);

    return link->is_surplus || (!link->is_trusted && pg_seconds() > link->opened + PG_STRANGER_SECONDS);
}

void pg_trust(struct MHD_Connection *connection)
{
    link_of(connection)->is_trusted = true;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)TRUSTED_SECONDS);
}

static double latest_deadline(const struct link *link)
{
    return pg_seconds() + (link->is_trusted ? TRUSTED_SECONDS : PG_STRANGER_SECONDS);
}

void pg_start_clock(struct MHD_Connection *connection)
{
    struct link *link = link_of(connection);

    link->deadline = latest_deadline(link);
}

void pg_credit_bytes(struct MHD_Connection *connection, size_t size)
{
    struct link *link = link_of(connection);

    link->deadline = fmin(link->deadline + (double)size / LEAST_BYTES_A_SECOND, latest_deadline(link));
}

void pg_stop_clock(struct MHD_Connection *connection)
{
    link_of(connection)->deadline = INFINITY;
}
