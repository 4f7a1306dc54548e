/* compare/overrides.h: the user's files that steer a comparison: layer mapping, explicit pairs and policy.
 * Each is read once and shared by all graphs of a job, and each graph notes which entries it used. */
#ifndef PG_COMPARE_OVERRIDES_H
#define PG_COMPARE_OVERRIDES_H
#include "base/error.h"
#include "compare/matcher.h"

typedef enum { PG_MAPPING_RULE, PG_EXPLICIT_PAIR, PG_POLICY_RULE, PG_OVERRIDE_KINDS = 4 } pg_override_kind;

/* As in pg_comparison.used_overrides. The `used` below are sets of these, over all graphs. */
static inline uint32_t pg_override_id(pg_override_kind kind, uint32_t entry)
{
    return entry * PG_OVERRIDE_KINDS + kind;
}

static inline bool pg_was_used(const pg_map *used, pg_override_kind kind, uint32_t entry)
{
    return pg_map_get(used, pg_override_id(kind, entry)) != PG_NONE;
}

/* msprobe's layer mapping: {class on the target side: {target child path: golden child path}}. */
typedef struct pg_layer_mapping pg_layer_mapping;
pg_status pg_layer_mapping_read(pg_layer_mapping **out, const char *path, pg_error *err);
/* Pairs the forward calls whose own name a rule translates or, with `all`, every one whose path corresponds.
 */
void pg_layer_mapping_apply(const pg_layer_mapping *mapping, pg_matcher *matcher, bool all);
char *pg_layer_mapping_unused(const pg_layer_mapping *mapping,
                              const pg_map *used);     /* a notice to free(), or NULL */
void pg_layer_mapping_free(pg_layer_mapping *mapping); /* accepts NULL, as do the other two */

/* A .vis.config: {"target name": "golden name"}. A null leaves the target node unmatched. */
typedef struct pg_pins {
    char *path;
    pg_pool names;
    PG_VEC(struct pg_pin {
        uint32_t name[PG_SIDE_COUNT]; /* in `names`; PG_NONE for null */
    })
    pins;

} pg_pins;
pg_status pg_pins_read(pg_pins **out, const char *path, pg_error *err);
void pg_pins_apply(const pg_pins *pins, pg_matcher *matcher);
char *pg_pins_unused(const pg_pins *pins, const pg_map *used);
void pg_pins_free(pg_pins *pins);

/* Tolerances and ignores, by patterns on node names. */
typedef struct pg_policy pg_policy;
pg_status pg_policy_read(pg_policy **out, const char *path, pg_error *err);
pg_status pg_policy_apply(const pg_policy *policy, pg_comparison *comparison,
                          pg_error *err); /* into its allowances */
char *pg_policy_unused(const pg_policy *policy, const pg_map *used);
void pg_policy_free(pg_policy *policy);

/* Builds the notice that lists a file's unused entries. Zero-initialise. */
typedef struct {
    pg_text list;
    uint32_t count;
} pg_unused;
void pg_unused_add(pg_unused *unused, char *entry); /* takes and frees the entry */
char *pg_unused_notice(pg_unused *unused, const char *path, const char *what);
#endif
