/* base/dynamic.h: libraries that are loaded only by the command that needs them. Linked in, libarchive and
 * libcurl would bring some thirty others, and every run would wait for them. */
#ifndef PG_BASE_DYNAMIC_H
#define PG_BASE_DYNAMIC_H
#include "base/error.h"

/* For a list of functions F(one) F(two): the members of a table, and the names in the same order. */
#define PG_FUNCTION_MEMBER(name) __typeof__(name) *(name);
#define PG_FUNCTION_NAME(name) #name,

/* Fills the table. The names end with NULL. */
pg_status pg_load_functions(void *table, const char *library, const char *const *names, pg_error *err);
#endif
