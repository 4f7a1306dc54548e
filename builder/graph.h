/* builder/graph.h: one worker's dump of one step as a tree, in flat arrays with 32-bit ids.
 *
 * A node owns a run of slots; a slot points to an interned value; a value to an interned form. The arrays
 * go into result files as they are, so structs only grow at their end and enums only gain members. */
#ifndef PG_BUILDER_GRAPH_H
#define PG_BUILDER_GRAPH_H
#include "base/pool.h"
#include "base/text.h"

typedef uint32_t pg_string; /* in pg_graph.strings; 0 is "" */

enum { PG_ROOT = 0, PG_MAX_TREE_DEPTH = 1000, PG_MAX_MICRO_STEPS = 100000000 };

typedef enum { PG_MODULE, PG_API, PG_COLLECTION, PG_GRADIENTS, PG_KIND_COUNT } pg_kind;
typedef enum { PG_NO_DIRECTION, PG_FORWARD, PG_BACKWARD, PG_DIRECTION_COUNT } pg_direction;
typedef enum {
    PG_NO_OVERFLOW,
    PG_OVERFLOW_MEDIUM,
    PG_OVERFLOW_HIGH,
    PG_OVERFLOW_CRITICAL,
    PG_OVERFLOW_COUNT
} pg_overflow;

/* A node's id is also the id of its name in pg_graph.names. */
typedef struct {
    uint32_t parent;     /* PG_NONE for the root */
    pg_span children;    /* in pg_graph.children, in execution order */
    pg_span slots;       /* sorted by role */
    uint32_t stem;       /* in pg_graph.stems */
    uint32_t call;       /* the counter in the name, or PG_NONE */
    uint32_t twin;       /* the same call in the other direction, or PG_NONE */
    uint32_t original;   /* the call that this one recomputes, or PG_NONE */
    uint32_t order;      /* position in pg_graph.records, or PG_NONE without a record */
    uint32_t stack;      /* in pg_graph.stacks; 0 is the empty stack */
    uint32_t micro_step; /* PG_NONE for the root */
    uint16_t depth;
    uint8_t kind, direction, overflow;
    uint8_t recomputed; /* runs again during backward, whether or not its original is known */
    uint8_t unused[2];
} pg_node;

/* What all calls of one module or API share. */
typedef struct {
    pg_string name; /* Module.layers.0.fc.Linear; Tensor.__add__ */
    pg_string op;   /* Linear; __add__ */
    pg_string path; /* layers.0.fc; "" for an API */
} pg_stem;

typedef enum { PG_ARGUMENT, PG_KEYWORD, PG_OUTPUT, PG_PARAMETER, PG_GRADIENT, PG_ROLE_COUNT } pg_role;
typedef enum { PG_GRAD_UNKNOWN, PG_GRAD_OFF, PG_GRAD_ON } pg_requires_grad;

typedef struct {
    uint32_t node;
    pg_string key;       /* the path below the role: 0, 1.0, mask, weight */
    uint32_t value;      /* in pg_graph.values; 0 is null */
    pg_string data_name; /* the tensor's file */
    /* Inferred data flow: the earlier output slot that holds the same tensor, or PG_NONE. An output has one
     * only where it hands on a tensor made elsewhere, as a module does with its last child's. */
    uint32_t producer;
    uint8_t role, requires_grad;
    uint8_t unused[2];
} pg_slot;

typedef enum { PG_MAXIMUM, PG_MINIMUM, PG_MEAN, PG_NORM, PG_STAT_COUNT } pg_stat;
typedef enum { PG_STAT_NULL, PG_STAT_FLOAT, PG_STAT_INTEGER, PG_STAT_BOOL } pg_stat_type;

typedef struct {
    double stats[PG_STAT_COUNT]; /* a number or a bool stands for all four */
    uint8_t stat_types[PG_STAT_COUNT];
    uint32_t form;   /* in pg_graph.forms */
    pg_string text;  /* a tensor's checksum; a scalar's value as Python prints it */
    pg_string extra; /* the leaf's other keys as JSON members with string values: "group_id":"77849d8c" */
} pg_value;

typedef enum { PG_NULL, PG_TENSOR, PG_SCALAR } pg_value_kind;

/* The same for every framework's spelling. */
typedef enum {
    PG_DTYPE_OTHER,
    PG_DTYPE_BOOL,
    PG_DTYPE_INTEGER,
    PG_DTYPE_FLOAT8,
    PG_DTYPE_BFLOAT16,
    PG_DTYPE_FLOAT16,
    PG_DTYPE_FLOAT32,
    PG_DTYPE_FLOAT64,
    PG_DTYPE_COMPLEX,
    PG_DTYPE_COUNT
} pg_dtype;

typedef struct {
    uint64_t elements;
    pg_string type, dtype_name, shape; /* torch.Tensor, torch.float32, [2, 3] */
    uint8_t kind, dtype;
    uint8_t unused[2];
    pg_string format; /* of a kernel's tensor on the device: ND, NC1HWC0 */
    uint32_t spare;
} pg_form;

typedef struct {
    pg_span frames;   /* in pg_graph.frames, innermost first */
    pg_string source; /* the innermost frame of the user's own code, as file:line */
    pg_string code;   /* the text of that line */
} pg_stack;

/* What a comparison of two such dumps goes by. */
typedef enum { PG_BY_STATISTICS, PG_BY_CHECKSUM, PG_BY_TENSOR, PG_BY_STRUCTURE, PG_BY_NOTHING } pg_basis;

typedef struct {
    pg_string folder; /* where dump.json was, as an absolute path */
    pg_string task, level, framework, dump_data_dir;
    uint32_t micro_steps;
    uint32_t basis;
    uint32_t is_rounded; /* its statistics come from a .vis of msprobe's, which keeps six decimals */
    float resolution;    /* the relative error of statistics that were printed with few digits, or 0 */
} pg_graph_header;

typedef struct {
    pg_string text; /* a sentence for the user */
    uint32_t fails; /* no job on this dump can pass, as when it is incomplete */
} pg_notice;

typedef enum {
    PG_TASK_UNKNOWN,
    PG_TASK_AI_CORE,
    PG_TASK_AI_CPU,
    PG_TASK_COMMUNICATION,
    PG_TASK_OTHER,
    PG_TASK_CLASS_COUNT
} pg_task_class;

/* What a kernel dump and its guides say of a node, beyond what an API has; see builder/kernel.h. */
typedef struct {
    pg_string true_name; /* with its slashes, if a guide has it */
    pg_string folder;    /* where its files are, as an absolute path */
    uint32_t task, stream;
    pg_string graph_op;                        /* its op in the GE graph, flattened; "" if it has none */
    pg_span originals, original_types, passes; /* in pg_graph.kernel_words; the types may be missing */
    pg_string fusion_group;                    /* kernels with the same one were fused in the L1 buffer */
    pg_string task_type;                       /* the profile's own word */
    float duration;                            /* microseconds; negative if unknown */
    uint32_t overflow_status;                  /* of its overflow record, or 0 */
    pg_string overflow_unit;
    uint8_t task_class;
    uint8_t added_by_compiler, duration_is_mean;
    uint8_t unused;
} pg_kernel_facts;

/* The tensor of the model, before any fusion, that a kernel's slot holds. */
typedef struct {
    pg_string op; /* flattened; "" if unknown */
    uint32_t output;
} pg_tensor_origin;

/* How the ranks' tensors became one slot of a merged graph. */
typedef enum {
    PG_MERGE_ONE_RANK,
    PG_MERGE_REPLICAS,
    PG_MERGE_SHARDS,
    PG_MERGE_SUM,      /* partial sums; the value is that of the collective that adds them */
    PG_MERGE_DIVERGED, /* replicas that disagree; the value is one of them */
    PG_MERGE_UNKNOWN,  /* cannot be combined; a tensor's value has no statistics */
    PG_MERGE_KIND_COUNT
} pg_merge_kind;

typedef struct {
    uint32_t rank, value;
} pg_piece;

typedef struct {
    pg_span pieces; /* in pg_merging.pieces */
    uint32_t kind;
} pg_slot_merge;

typedef struct {
    pg_span ranks;  /* in pg_merging.ranks; none for the root and collections */
    pg_string name; /* on the first of them */
} pg_origin;

/* Empty unless the graph was merged from several ranks. */
typedef struct {
    PG_VEC(pg_origin) origins;   /* by node */
    PG_VEC(pg_slot_merge) slots; /* by slot */
    PG_VEC(pg_piece) pieces;
    pg_ids ranks;
} pg_merging;

typedef struct {
    pg_graph_header header;
    pg_pool names, strings;
    PG_VEC(pg_node) nodes;
    PG_VEC(pg_stem) stems;
    PG_VEC(pg_slot) slots;
    PG_VEC(pg_value) values;
    PG_VEC(pg_form) forms;
    PG_VEC(pg_stack) stacks;
    PG_VEC(pg_notice) notices;
    pg_ids children, frames;
    pg_ids records; /* the nodes that have one, in dump order: roughly the order in which they finished */
    PG_VEC(pg_kernel_facts) kernels;         /* by node; only for a kernel dump */
    PG_VEC(pg_tensor_origin) tensor_origins; /* by slot; only with a GE graph */
    pg_ids kernel_words;                     /* strings */
    pg_merging merging;
} pg_graph;

pg_graph *pg_graph_new(void);        /* holds "", the null value and the empty stack, but no node */
void pg_graph_free(pg_graph *graph); /* accepts NULL */
void pg_graph_notice(pg_graph *graph, bool fails, char *text); /* takes and frees the text */

/* Checks every id in a graph that came from a file, and rebuilds its name indexes. */
bool pg_graph_restore(pg_graph *graph);

/* Names as the API spells them; NULL for "none". */
extern const char *const pg_kind_names[PG_KIND_COUNT];
extern const char *const pg_direction_names[PG_DIRECTION_COUNT];
extern const char *const pg_overflow_names[PG_OVERFLOW_COUNT];
extern const char *const pg_role_names[PG_ROLE_COUNT];
extern const char *const pg_stat_names[PG_STAT_COUNT];

#define PG_EACH_CHILD(child, graph, node)                                                                    \
    for (const uint32_t *child = (graph)->children.at + (graph)->nodes.at[node].children.first,              \
                        *child##_end = child + (graph)->nodes.at[node].children.count;                       \
         child < child##_end; child++)
#define PG_EACH_SLOT(slot, graph, node)                                                                      \
    for (uint32_t slot = (graph)->nodes.at[node].slots.first,                                                \
                  slot##_end = slot + (graph)->nodes.at[node].slots.count;                                   \
         slot < slot##_end; slot++)

static inline pg_view pg_graph_string(const pg_graph *graph, pg_string id)
{
    return pg_pool_get(&graph->strings, id);
}

static inline pg_view pg_node_name(const pg_graph *graph, uint32_t node)
{
    return pg_pool_get(&graph->names, node);
}

static inline uint32_t pg_find_node(const pg_graph *graph, pg_view name)
{
    return pg_pool_find(&graph->names, name);
}

static inline const pg_stem *pg_node_stem(const pg_graph *graph, uint32_t node)
{
    return &graph->stems.at[graph->nodes.at[node].stem];
}

static inline pg_view pg_node_op(const pg_graph *graph, uint32_t node)
{
    return pg_graph_string(graph, pg_node_stem(graph, node)->op);
}

static inline const pg_stack *pg_node_stack(const pg_graph *graph, uint32_t node)
{
    return &graph->stacks.at[graph->nodes.at[node].stack];
}

static inline const pg_value *pg_slot_value(const pg_graph *graph, uint32_t slot)
{
    return &graph->values.at[graph->slots.at[slot].value];
}

static inline const pg_form *pg_slot_form(const pg_graph *graph, uint32_t slot)
{
    return &graph->forms.at[pg_slot_value(graph, slot)->form];
}

static inline bool pg_slot_is_tensor(const pg_graph *graph, uint32_t slot)
{
    return pg_slot_form(graph, slot)->kind == PG_TENSOR;
}

/* Whether the node computed this slot, rather than received it. */
static inline bool pg_slot_is_result(const pg_graph *graph, uint32_t slot)
{
    return graph->slots.at[slot].role == PG_OUTPUT || graph->slots.at[slot].role == PG_GRADIENT;
}

static inline bool pg_graph_is_merged(const pg_graph *graph)
{
    return graph->merging.origins.count > 0;
}

/* The node's first tensor among its results, or among its inputs; PG_NONE if there is none. */
uint32_t pg_first_tensor(const pg_graph *graph, uint32_t node, bool result);

/* The parent, looking through collections, which are only presentation. */
uint32_t pg_node_owner(const pg_graph *graph, uint32_t node);
/* Appends the children, with each collection replaced by its members. */
void pg_node_members(pg_ids *out, const pg_graph *graph, uint32_t node);
bool pg_node_is_inside(const pg_graph *graph, uint32_t node, uint32_t ancestor); /* or is the ancestor */
/* Appends the node and all below it, each before its children. */
void pg_node_subtree(pg_ids *out, const pg_graph *graph, uint32_t node);

/* Appends the slot's name less its node's: input.0, output.1, parameters.weight, weight. */
void pg_slot_label(pg_text *out, const pg_graph *graph, uint32_t slot);
/* Appends one statistic as Python prints it; "null" if there is none. */
void pg_stat_print(pg_text *out, const pg_value *value, pg_stat stat);
/* Whether Max, Min or Mean is NaN or infinite. Norm overflows on healthy half-precision tensors. */
bool pg_value_is_bad(const pg_value *value);
bool pg_value_has_nan(const pg_value *value);
pg_dtype pg_dtype_named(pg_view name); /* a C string: torch.float32, Float32, float32 */
#endif
