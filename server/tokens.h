/* server/tokens.h: the tokens that a server accepts. Only their hashes are kept. Safe on any thread. */
#ifndef PG_SERVER_TOKENS_H
#define PG_SERVER_TOKENS_H
#include "server/catalogue.h"
#include "server/digest.h"

/* Each may do all that those before it may. */
typedef enum { PG_ANYONE, PG_BADGE, PG_READER, PG_WRITER, PG_ADMIN, PG_CLEARANCE_COUNT } pg_clearance;
extern const char *const pg_clearance_names[PG_CLEARANCE_COUNT];
pg_clearance pg_clearance_named(const char *name); /* PG_ANYONE if there is none */

enum { PG_TOKEN_BYTES = 16, PG_ID_BYTES = 8, PG_SHORTEST_TOKEN = 16 };

typedef struct pg_tokens pg_tokens;

pg_tokens *pg_tokens_new(void);
void pg_tokens_free(pg_tokens *tokens); /* accepts NULL */
/* For as long as the process lives. */
void pg_tokens_accept(pg_tokens *tokens, const char *token, pg_clearance clearance);
pg_clearance pg_tokens_check(pg_tokens *tokens, const char *token);

/* These keep the set and the catalogue in step. */
pg_status pg_tokens_load(pg_tokens *tokens, pg_catalogue *catalogue, pg_error *err);
bool pg_tokens_have_admin(pg_tokens *tokens);
/* *out describes the new token, and alone holds its text, as "token". json_decref() it. */
pg_status pg_tokens_issue(json_t **out, pg_tokens *tokens, pg_catalogue *catalogue, const char *name,
                          pg_clearance clearance, pg_error *err);
pg_status pg_tokens_revoke(pg_tokens *tokens, pg_catalogue *catalogue, const char *id, pg_error *err);
#endif
