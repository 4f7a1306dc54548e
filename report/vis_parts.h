/* report/vis_parts.h: the pieces of JSON that msprobe's two formats, .vis and .vis.db, have in common. */
#ifndef PG_REPORT_VIS_PARTS_H
#define PG_REPORT_VIS_PARTS_H
#include "compare/comparison.h"

/* Pieces of JSON that recur, rendered once. */
typedef struct {
    pg_text text;
    PG_VEC(size_t) ends;
} pg_snippets;

typedef struct {
    const pg_comparison *comparison; /* borrowed */
    bool complete_stack;
    struct pg_vis_side {
        pg_snippets names, stacks; /* quoted names, by node; the distinct lists of frames */
        uint32_t *stack_of;        /* by node */
    } side[PG_SIDE_COUNT];
    uint32_t *pair_of; /* by target slot */
} pg_vis_parts;

void pg_vis_parts_prepare(pg_vis_parts *parts, const pg_comparison *comparison, bool complete_stack);
void pg_vis_parts_free(pg_vis_parts *parts);

static inline pg_view pg_snippet(const pg_snippets *list, uint32_t index)
{
    size_t start = index ? list->ends.at[index - 1] : 0;

    return (pg_view){list->text.at + start, list->ends.at[index] - start};
}

/* A run of one side's nodes while it is rendered. A tensor recurs in neighbouring nodes, so its fields are
 * copied from where the page last had them: `out` may only grow. Afterwards, free(page.label.at). */
typedef struct pg_vis_page {
    pg_text *out, label;
    const pg_vis_parts *parts;
    pg_side side;
    const pg_graph *graph;
    /* If set, appends a slot's last members, "Result" among them. `pair` is NULL without a partner. */
    void (*end_slot)(struct pg_vis_page *page, uint32_t slot, const pg_slot_pair *pair);
    struct pg_vis_recent {
        uint64_t values; /* of the two sides */
        size_t start, size;
    } recent[256];
} pg_vis_page;

/* Each appends one JSON value under `key`, which may be NULL. */
void pg_vis_add_name(const pg_vis_page *page, const char *key, uint32_t node);
void pg_vis_add_slots(pg_vis_page *page, const char *key, uint32_t node, bool outputs);
void pg_vis_add_children(const pg_vis_page *page, const char *key, uint32_t node);
void pg_vis_add_link(const pg_vis_page *page, const char *key, uint32_t node); /* root to partner */

extern const char *const pg_vis_node_types[PG_KIND_COUNT];
const char *pg_vis_task(pg_basis basis);
const char *pg_vis_tool_tip(pg_basis basis); /* a JSON object */
#endif
