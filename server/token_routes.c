/* The routes for tokens. */
#include "report/gate.h"
#include "server/routes.h"

enum { LONGEST_NAME = 100 };

bool pg_list_tokens(pg_request *request)
{
    return pg_send_page(request, "id, name, role, created", "tokens", "created");
}

bool pg_add_token(pg_request *request)
{
    json_t *token;

    if (!pg_parse_body(request))
        return false;
    const char *name = pg_text_in(request->json, "name");
    pg_clearance role = pg_clearance_named(pg_text_in(request->json, "role"));
    if (!*name || strlen(name) > LONGEST_NAME || role == PG_ANYONE)
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST,
                         "a token needs a name of up to %d bytes, and a role: badge, reader, writer or admin",
                         LONGEST_NAME);
    pg_status status = pg_tokens_issue(&token, request->settings->tokens, request->service->catalogue, name,
                                       role, &request->err);
    request->reply.status = MHD_HTTP_CREATED;
    pg_write_json(&request->reply.body, token);
    json_decref(token);
    return pg_succeeds(request, status);
}

bool pg_delete_token(pg_request *request)
{
    return pg_send_nothing(request, pg_tokens_revoke(request->settings->tokens, request->service->catalogue,
                                                     request->name, &request->err));
}
