#include "server/tokens.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <stdio.h>

#include "report/gate.h"

const char *const pg_clearance_names[PG_CLEARANCE_COUNT] = {NULL, "badge", "reader", "writer", "admin"};

struct pg_tokens {
    pthread_rwlock_t lock;
    PG_VEC(struct token {
        pg_hex hash;
        pg_clearance clearance;
    })
    known;
};

pg_clearance pg_clearance_named(const char *name)
{
    for (pg_clearance role = PG_BADGE; role < PG_CLEARANCE_COUNT; role++)
        if (strcmp(name, pg_clearance_names[role]) == 0)
            return role;
    return PG_ANYONE;
}

pg_tokens *pg_tokens_new(void)
{
    pg_tokens *tokens = pg_alloc(1, sizeof *tokens);

    pthread_rwlock_init(&tokens->lock, NULL);
    return tokens;
}

void pg_tokens_free(pg_tokens *tokens)
{
    if (!tokens)
        return;
    pthread_rwlock_destroy(&tokens->lock);
    free(tokens->known.at);
    free(tokens);
}

static void accept_hash(pg_tokens *tokens, const char *hash, pg_clearance clearance)
{
    struct token token = {.clearance = clearance};

    snprintf(token.hash.text, sizeof token.hash.text, "%s", hash);
    pthread_rwlock_wrlock(&tokens->lock);
    PG_PUSH(tokens->known, token);
    pthread_rwlock_unlock(&tokens->lock);
}

/* Tokens are long and random, so a fast hash is enough. */
void pg_tokens_accept(pg_tokens *tokens, const char *token, pg_clearance clearance)
{
    accept_hash(tokens, pg_digest_of(pg_view_of(token)).text, clearance);
}

pg_clearance pg_tokens_check(pg_tokens *tokens, const char *token)
{
    pg_hex hash = pg_digest_of(pg_view_of(token));
    pg_clearance clearance = PG_ANYONE;

    pthread_rwlock_rdlock(&tokens->lock);
    PG_EACH (known, tokens->known)
        if (CRYPTO_memcmp(&known->hash, &hash, sizeof hash) == 0)
            clearance = PG_MAX(clearance, known->clearance);
    pthread_rwlock_unlock(&tokens->lock);
    return clearance;
}

bool pg_tokens_have_admin(pg_tokens *tokens)
{
    bool found = false;

    pthread_rwlock_rdlock(&tokens->lock);
    PG_EACH (known, tokens->known)
        found |= known->clearance == PG_ADMIN;
    pthread_rwlock_unlock(&tokens->lock);
    return found;
}

pg_status pg_tokens_load(pg_tokens *tokens, pg_catalogue *catalogue, pg_error *err)
{
    pg_transaction transaction = pg_begin_reading(catalogue, err);
    json_t *rows = pg_sql(&transaction, "SELECT hash, role FROM tokens", "[]"), *row;
    size_t index;

    json_array_foreach (rows, index, row)
        accept_hash(tokens, pg_text_in(row, "hash"), pg_clearance_named(pg_text_in(row, "role")));
    return pg_end_transaction(&transaction);
}

pg_status pg_tokens_issue(json_t **out, pg_tokens *tokens, pg_catalogue *catalogue, const char *name,
                          pg_clearance clearance, pg_error *err)
{
    pg_hex token = pg_random_hex(PG_TOKEN_BYTES), hash = pg_digest_of(pg_view_of(token.text));
    pg_transaction transaction = pg_begin_writing(catalogue, err);

    *out = json_incref(pg_sql_row(
        &transaction,
        "INSERT INTO tokens VALUES (?, ?, ?, ?, " PG_SQL_NOW ") RETURNING id, name, role, created", "[ssss]",
        pg_random_hex(PG_ID_BYTES).text, name, pg_clearance_names[clearance], hash.text));
    if (pg_end_transaction(&transaction) == PG_OK) {
        accept_hash(tokens, hash.text, clearance);
        json_object_set_new(*out, "token", json_string(token.text));
    }
    return transaction.status;
}

pg_status pg_tokens_revoke(pg_tokens *tokens, pg_catalogue *catalogue, const char *id, pg_error *err)
{
    pg_transaction transaction = pg_begin_writing(catalogue, err);
    json_t *row = pg_sql_row(&transaction, "DELETE FROM tokens WHERE id = ? RETURNING hash", "[s]", id);

    /* Even if the commit fails, the token had better stop working. */
    pthread_rwlock_wrlock(&tokens->lock);
    PG_EACH (known, tokens->known)
        if (strcmp(known->hash.text, pg_text_in(row, "hash")) == 0)
            known->clearance = PG_ANYONE;
    pthread_rwlock_unlock(&tokens->lock);
    if (!row && transaction.status == PG_OK)
        transaction.status =
            pg_fail(err, PG_NOT_FOUND, "no token has that id; GET /api/v1/tokens lists them");
    return pg_end_transaction(&transaction);
}
