/* builder/merger.h: a merge in progress, shared by its three parts: names, tree and slots. */
#ifndef PG_BUILDER_MERGER_H
#define PG_BUILDER_MERGER_H
#include "base/groups.h"
#include "builder/builder.h"
#include "builder/merge.h"

/* What a module's stem becomes in the whole model. */
typedef struct {
    uint32_t name;  /* in pg_merger.stem_names */
    uint32_t chunk; /* of a virtual pipeline; PG_NONE for an API */
} pg_renamed_stem;

typedef struct {
    const pg_graph *graph;
    pg_seat seat;
    pg_renamed_stem *stems;
    uint32_t *entries;          /* by node: the merged node that it goes into */
    uint32_t *strings, *values; /* to the merged graph's, filled in as needed */
    uint32_t *reducers; /* by result slot: the all-reduce or reduce-scatter that sums it over the ranks */
} pg_source;

/* One rank's node, as a part of a merged one. */
typedef struct {
    uint32_t source, node;
    uint32_t stage; /* virtual: chunk * pp + stage */
} pg_part;

typedef struct {
    pg_builder builder;
    const pg_layout *layout;
    pg_source *sources;
    uint32_t source_count;
    pg_pool stem_names;
    bool is_sequential; /* the layers are numbered children of the root */
    PG_VEC(pg_part) parts;
    pg_groups parts_of; /* by entry, in source order */
    pg_value_maker maker;
} pg_merger;

void pg_rename_stems(pg_merger *merger);
pg_string pg_import_string(pg_merger *merger, pg_source *source, pg_string id);
void pg_find_partial_sums(pg_merger *merger);
/* Appends the slots of a merged node, from those of its parts. */
void pg_merge_slots(pg_merger *merger, uint32_t entry, uint32_t node);
#endif
