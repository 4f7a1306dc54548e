/* server/server.h: the HTTP server. It listens on loopback and answers on threads of its own. */
#ifndef PG_SERVER_SERVER_H
#define PG_SERVER_SERVER_H
#include "server/library.h"

typedef struct pg_server pg_server;

/* Port 0 picks a free one. The library is borrowed, and may gain results later. */
pg_status pg_server_start(pg_server **out, pg_library *library, uint16_t port, pg_error *err);
/* Waits for running handlers, then closes every connection. Accepts NULL. */
void pg_server_stop(pg_server *server);

/* The page's address. The token is in the fragment, which browsers never send. free() it. */
char *pg_server_link(const pg_server *server);
#endif
