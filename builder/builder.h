/* builder/builder.h: a graph under construction, shared by the readers and the passes that follow them. */
#ifndef PG_BUILDER_BUILDER_H
#define PG_BUILDER_BUILDER_H
#include "builder/graph.h"
#include "builder/reader.h"

enum {
    PG_MAX_NAME = 8192, /* bytes, of a node or a slot */
    PG_MAX_NODES = 100000000,
    PG_MAX_SLOTS = 1000000000,
    PG_MAX_TEXT = 2000000000, /* bytes of distinct names, and of other distinct strings */
};

/* What construct.json says of a node. */
typedef struct {
    uint32_t parent;   /* PG_NONE for null */
    uint32_t position; /* rises through the file; PG_NONE if the file never names the node */
    bool is_key;
} pg_listing;

typedef struct {
    pg_graph *graph;
    PG_VEC(pg_listing) listings; /* by node */
    uint32_t positions;          /* one more than the highest position */
    bool megatron;               /* construct.json gives the micro steps */
    pg_map stems;
    pg_ids sequence; /* all nodes but the root in execution order, once the files are read */
} pg_builder;

/* Begins a graph that has only its root. `origin` is the folder or file that it comes from. */
pg_builder pg_builder_open(const char *origin);
pg_status pg_builder_finish(pg_builder *builder, pg_error *err);   /* runs the passes */
pg_status pg_builder_complete(pg_builder *builder, pg_error *err); /* only those after parents are assigned */
void pg_builder_free(pg_builder *builder); /* the graph too, unless it is set to NULL */

/* Finds or creates the node of this name. */
uint32_t pg_builder_node(pg_builder *builder, pg_view name);
/* The same for a name that the reader has just given; on a failure, which sticks to the reader, the root. */
uint32_t pg_builder_read_node(pg_builder *builder, pg_reader *reader, pg_view name);
/* Fails the reader if the graph has outgrown a limit. */
void pg_builder_check_size(const pg_builder *builder, pg_reader *reader);
void pg_link_twins(pg_graph *graph);

void pg_read_construct(pg_builder *builder, pg_reader *reader);
void pg_read_dump(pg_builder *builder, pg_reader *reader);
/* Mends what it can of a dump.json that another tool has saved, and makes the rest problems. */
void pg_check_resaved(pg_graph *graph, const char *path, bool has_msprobes_layout);
void pg_read_stacks(pg_builder *builder, pg_reader *reader);
/* Consumes one list of frames and gives its stack. `known` indexes the graph's stacks. */
uint32_t pg_read_stack(pg_builder *builder, pg_reader *reader, pg_index *known);
void pg_infer_framework(pg_graph *graph); /* from its tensors' types, unless the header names one */

/* The passes, in order. */
void pg_order_nodes(pg_builder *builder);
void pg_find_recomputation(pg_builder *builder);
void pg_assign_parents(pg_builder *builder);
pg_status pg_assemble_tree(pg_builder *builder, pg_error *err);
void pg_grade_overflow(pg_graph *graph);
void pg_infer_data_flow(pg_graph *graph);
#endif
