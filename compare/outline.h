/* compare/outline.h: the little that a job needs of each graph to link it with the others, so that the graph
 * can be freed. Then the linking itself, one step at a time. */
#ifndef PG_COMPARE_OUTLINE_H
#define PG_COMPARE_OUTLINE_H
#include "compare/links.h"

typedef struct {
    pg_exchange exchange;
    uint32_t name;    /* in pg_outline.names */
    uint64_t payload; /* a key of a transfer's tensor; 0 if unknown */
    float sent_error; /* how far off its inputs are */
    float arrived_error;
    float index;
    uint8_t state, overflow;
    bool sends_a_fault; /* its inputs' error has a known cause */
    bool is_arrival;    /* it is a suspect for what it received */
} pg_outlined_exchange;

/* A suspect for an input that no recorded op made: last step may have left it, or a batch received it unseen.
 */
typedef struct {
    uint32_t node;
    uint64_t payload;
    uint64_t module; /* the hash of its module's stem */
    float error;
    uint8_t finding;
} pg_carry_over;

typedef struct {
    uint64_t name, values; /* keys */
    uint64_t elements;
    uint32_t node, slot;
} pg_weight;

typedef struct {
    uint32_t step, rank;
    pg_pool names;
    PG_VEC(pg_outlined_exchange) exchanges[PG_SIDE_COUNT];
    PG_VEC(pg_carry_over) carry_overs;
    pg_ids faint_suspects;     /* warnings that weights a little off may have brought on */
    pg_map gradient_errors;    /* by module: the largest, as a float's bits */
    PG_VEC(pg_weight) weights; /* for one run alone */
    uint64_t gradient_group;   /* a key of the ranks that it sums most of its gradients with, or 0 */
} pg_outline;

/* `index_of` gives a target node's precision_index. */
pg_outline *pg_outline_graph(const pg_comparison *comparison, uint32_t step, uint32_t rank,
                             double (*index_of)(const pg_comparison *, uint32_t));
void pg_outline_free(pg_outline *outline); /* accepts NULL */

/* The rulings that hold if the job explains all that it could, as it mostly does. A graph can be summarised
 * with these, and need be looked at again only if the real ones differ. */
pg_links *pg_hoped_for_links(const pg_outline *outline, bool has_earlier_steps);
bool pg_rulings_agree(const pg_links *a, const pg_links *b);

/* What the earlier steps of a job leave to the next. Zero-initialise. */
typedef struct {
    bool has_steps;
    char *fault_node; /* the first error, or NULL */
    uint32_t fault_step, fault_rank;
    uint32_t last_step;
    pg_map gradient_errors;
} pg_history;

typedef struct pg_step_links pg_step_links;

/* Borrows the outlines of one step's graphs, by rank, and the history. */
pg_step_links *pg_link_step(pg_outline *const *outlines, uint32_t count, const pg_history *history);
pg_links *pg_links_for(const pg_step_links *step, uint32_t index); /* threads may call it at once */
void pg_step_links_free(pg_step_links *step);

void pg_history_add(pg_history *history, const pg_outline *outline);
void pg_history_free(pg_history *history);

/* For each outline, the one whose weights it should have: the commonest among its data-parallel replicas. */
uint32_t *pg_find_model_replicas(pg_outline *const *outlines, uint32_t count);
#endif
