/* server/access.h: who may ask: tokens, and the checks that keep other sites' pages out. */
#ifndef PG_SERVER_ACCESS_H
#define PG_SERVER_ACCESS_H
#include "server/request.h"

/* Each may do all that those before it may. */
typedef enum { PG_ANYONE, PG_READER, PG_WRITER } pg_clearance;

enum { PG_TOKEN_LENGTH = 32 };

typedef struct {
    char token[PG_TOKEN_LENGTH + 1]; /* a writer's, in hex */
} pg_access;

pg_status pg_access_init(pg_access *access, pg_error *err); /* makes a random token */

/* Each refuses the request if it fails. */
bool pg_check_site(pg_request *request);
bool pg_check_token(pg_request *request, const pg_access *access, pg_clearance needed);
#endif
