/* compare/yaml.h: reads a YAML file of settings into jansson values. Every scalar stays a string. */
#ifndef PG_COMPARE_YAML_H
#define PG_COMPARE_YAML_H
#include <jansson.h>

#include "base/error.h"

/* Refuses an empty file, a second document, a key given twice, over 1 MiB and nesting over 16 deep.
 * An alias shares its anchor's value. Release *out with json_decref(). */
pg_status pg_read_yaml(json_t **out, const char *path, pg_error *err);
#endif
