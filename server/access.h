/* server/access.h: who may ask: tokens, and the checks that keep other sites' pages out. */
#ifndef PG_SERVER_ACCESS_H
#define PG_SERVER_ACCESS_H
#include "server/request.h"
#include "server/server.h"

/* Each refuses the request if it fails. The first sets reply.origin, the second request->clearance. */
bool pg_check_site(pg_request *request);
bool pg_check_token(pg_request *request, pg_clearance needed);
#endif
