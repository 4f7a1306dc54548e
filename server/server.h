/* server/server.h: the HTTP server. It answers on threads of its own. */
#ifndef PG_SERVER_SERVER_H
#define PG_SERVER_SERVER_H
#include "server/service.h"
#include "server/tokens.h"

enum { PG_DEFAULT_CONNECTIONS = 512 };

/* All is borrowed. Only the library and the tokens are needed. */
typedef struct {
    pg_library *library;
    pg_tokens *tokens;
    pg_service *service;
    const char *address;                       /* in digits; 127.0.0.1 without it */
    uint16_t port;                             /* 0 picks a free one */
    const char *certificate, *key;             /* PEM text */
    const char *const *hosts, *const *origins; /* each ends with NULL */
    uint32_t connections;
} pg_server_settings;

typedef struct pg_server pg_server;

pg_status pg_server_start(pg_server **out, const pg_server_settings *settings, pg_error *err);
/* Waits for running handlers, then closes every connection. Accepts NULL. */
void pg_server_stop(pg_server *server);

/* The page's address, with any token in the fragment, which browsers never send. free() it. */
char *pg_server_link(const pg_server *server, const char *token);
#endif
