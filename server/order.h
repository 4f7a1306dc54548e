/* server/order.h: what a client asks to have compared: the body of POST /comparisons, less its labels. */
#ifndef PG_SERVER_ORDER_H
#define PG_SERVER_ORDER_H
#include "server/service.h"

/* A source is a path under the root, {"upload": HASH, "path": ..} or {"baseline": NAME}. Its pinned form is
 * an object with "path" and perhaps "upload", which keeps its meaning when the baseline moves. Gives that, or
 * NULL once the transaction has failed: with PG_BAD_INPUT for the form, or PG_NOT_FOUND for what it names. */
json_t *pg_pin_source(pg_transaction *transaction, const pg_service *service, const json_t *source,
                      const char *what);

/* Checks an order and pins its sources, failing as above. Appends the uploads that it names. */
json_t *pg_pin_order(pg_transaction *transaction, const pg_service *service, json_t *body, json_t *uploads);

/* Reads a pinned order, whose uploads lie in this folder and whose other paths are relative to the root.
 * `strings` is an array that comes to own what *options borrows. */
pg_status pg_read_order(pg_options *options, json_t *strings, const json_t *order, const char *uploads,
                        pg_error *err);
/* Only those of its options that bear on exports and the gate. */
pg_options pg_export_options_of(const json_t *order);

/* Whether a client may set this option of the table for a job of one of these kinds. */
bool pg_is_remote_option(const pg_option *option, unsigned jobs);
/* Why a path that a client gave is not one under the root, or NULL. Makes an absolute one relative. */
const char *pg_fault_of_path(const char **path, const pg_service *service);
#endif
