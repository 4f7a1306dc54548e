/* server/connections.h: counts the open connections, and ends those whose requests take too long to arrive.
 *
 * libmicrohttpd's own timeout starts anew with every byte, so a trickle would never meet it. */
#ifndef PG_SERVER_CONNECTIONS_H
#define PG_SERVER_CONNECTIONS_H
#include <microhttpd.h>
#include <stdbool.h>

#include "server/traffic.h"

enum { PG_STRANGER_SECONDS = 10 }; /* the patience with a connection until it has shown a token */

typedef struct pg_connections pg_connections;

pg_connections *pg_connections_new(pg_traffic *traffic, uint32_t most); /* NULL if no thread starts */
void pg_connections_free(pg_connections *connections);                  /* once all are closed */

/* For MHD_OPTION_NOTIFY_CONNECTION, with a pg_connections as its context. */
void pg_note_connection(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event);

bool pg_is_surplus(struct MHD_Connection *connection);    /* it came when there was no room */
bool pg_has_outstayed(struct MHD_Connection *connection); /* so the next reply is to be its last */
void pg_trust(struct MHD_Connection *connection);         /* it has shown a token */

/* The clock runs while it is the client's turn to send, and each piece of a wanted body sets it back a
 * little. */
void pg_start_clock(struct MHD_Connection *connection);
void pg_credit_bytes(struct MHD_Connection *connection, size_t size);
void pg_stop_clock(struct MHD_Connection *connection);
#endif
