/* server/catalogue.h: the service's SQLite database. Safe on any thread. */
#ifndef PG_SERVER_CATALOGUE_H
#define PG_SERVER_CATALOGUE_H
#include <jansson.h>

#include "base/error.h"

typedef struct pg_catalogue pg_catalogue;

/* Creates catalogue.db in the folder, or brings an older one up to date. */
pg_status pg_catalogue_open(pg_catalogue **out, const char *folder, pg_error *err);
void pg_catalogue_close(pg_catalogue *catalogue); /* accepts NULL */

/* One at a time runs. After a failure, or once `status` is set, statements do nothing and give no rows. */
typedef struct {
    pg_catalogue *catalogue;
    pg_error *err;
    pg_status status;
    json_t *answers;
} pg_transaction;

pg_transaction pg_begin_reading(pg_catalogue *catalogue, pg_error *err);
pg_transaction pg_begin_writing(pg_catalogue *catalogue, pg_error *err);
/* Commits to disk, or after a failure rolls back. Releases the rows. */
pg_status pg_end_transaction(pg_transaction *transaction);

/* Runs one statement. Its parameters are an array in the manner of json_pack(); an object or array in it is
 * bound as JSON text. Gives the rows as objects, in which a column called "NAME:json" is parsed. */
json_t *pg_sql(pg_transaction *transaction, const char *sql, const char *parameters, ...);
#define pg_sql_row(...) json_array_get(pg_sql(__VA_ARGS__), 0) /* or NULL */

/* Times are UTC in RFC 3339, which sorts as text. */
#define PG_SQL_TIME(arguments) "strftime('%Y-%m-%dT%H:%M:%fZ', " arguments ")"
#define PG_SQL_NOW PG_SQL_TIME("'now'")
#endif
