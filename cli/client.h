/* cli/client.h: calls to a precigraph service. */
#ifndef PG_CLI_CLIENT_H
#define PG_CLI_CLIENT_H
#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *url, *token, *ca_file;
} pg_client;

typedef struct {
    const char *method, *route; /* below /api/v1/ */
    const json_t *body;
    const char *file;   /* to send instead */
    const char *folder; /* to save the reply in, under the name that the server gives it */
} pg_call;

/* Tries again for two minutes while the server is busy or, once it has answered, away. A 404 gives
 * PG_NOT_FOUND. json_decref() *answer. */
pg_status pg_client_call(json_t **answer, const pg_client *client, pg_call call, pg_error *err);
#endif
