/* report/shown.h: one side of a .vis or .vis.db while it is read: nodes as msprobe shows them, in any order.
 * Closing it runs the builder's passes, which mend msprobe's tree as they mend a dump's. */
#ifndef PG_REPORT_SHOWN_H
#define PG_REPORT_SHOWN_H
#include "builder/builder.h"
#include "builder/leaves.h"
#include "compare/stored.h"
#include "report/summary.h"

typedef struct {
    uint32_t parent;  /* the entry that lists it, or PG_NONE */
    uint32_t partner; /* in pg_shown.partners, or PG_NONE */
    pg_span slots[2]; /* in pg_shown.slots: inputs, outputs */
    uint32_t stack, micro_step;
    uint32_t node; /* once the graph is built; PG_NONE for a collection */
    uint8_t rule;
    bool is_collection, is_described, is_placed;
} pg_entry;

typedef struct {
    pg_builder builder;
    pg_leaves *leaves;
    pg_pool names, partners;
    PG_VEC(pg_entry) entries; /* by name */
    PG_VEC(pg_slot) slots;    /* until they are recorded, `node` is an index into `metrics`, or PG_NONE */
    pg_stored_metrics_list metrics, recorded_metrics;
    pg_ids listed; /* the entries that have a parent, siblings in order */
    uint32_t root;
    pg_index stacks;
    pg_text extra;
    bool has_checksums, has_unrounded_numbers;
} pg_shown;

pg_shown *pg_shown_new(const char *path);
void pg_shown_free(pg_shown *shown); /* accepts NULL */

/* Finds or makes the entry of a name that the reader has just given. */
uint32_t pg_shown_entry(pg_shown *shown, pg_reader *reader, pg_view name);
/* The same, but fails the reader if the name has been described before. */
uint32_t pg_shown_describe(pg_shown *shown, pg_reader *reader, pg_view name);

/* Each consumes one value. */
void pg_shown_read_children(pg_shown *shown, pg_reader *reader, uint32_t entry);
void pg_shown_read_link(pg_shown *shown, pg_reader *reader, uint32_t entry);
void pg_shown_read_slots(pg_shown *shown, pg_reader *reader, uint32_t entry, bool outputs);

/* What a file holds of one step and rank. */
typedef struct {
    pg_shown *side[PG_SIDE_COUNT]; /* no golden for one run alone */
    pg_basis basis;                /* as the file's task says; PG_BY_NOTHING without one */
} pg_shown_pair;

pg_basis pg_basis_of_task(pg_view task);
/* Builds the graphs and their links. Free *graphs and *stored even after a failure. */
pg_status pg_shown_build(pg_graph *graphs[PG_SIDE_COUNT], pg_stored_matches *stored,
                         const pg_shown_pair *pair, pg_error *err);

/* The two readers. Free the pair's sides even after a failure. */
pg_status pg_read_vis(pg_shown_pair *out, const char *path, pg_error *err);
typedef PG_VEC(pg_place) pg_places;
pg_status pg_list_vis_db(pg_places *places, bool *is_comparison, const char *path, pg_error *err);
pg_status pg_read_vis_db(pg_shown_pair *out, const char *path, pg_place place, pg_error *err);
#endif
