/* compare/links.h: what the rest of a job means for one graph: the peers of its communication calls, and
 * rulings on differences that come from outside it.
 *
 * A graph is judged alone, and then a difference that arrives from another rank or with last step's weights
 * is a suspect. It stays one unless the job explains it, so a peer that is missing can never make a graph
 * pass. */
#ifndef PG_COMPARE_LINKS_H
#define PG_COMPARE_LINKS_H
#include "builder/exchanges.h"
#include "compare/comparison.h"

enum { PG_MAX_LINKED_PEERS = 64 }; /* of one call; those whose inputs differ come first */

typedef struct {
    uint32_t node;      /* of this graph, on `side` */
    uint32_t operation; /* within a batch_isend_irecv; else 0 */
    uint32_t peer_rank;
    uint32_t peer_node; /* its name, in pg_links.strings */
    float peer_index;   /* its precision_index, or NaN */
    uint8_t side, role; /* pg_side; this end's pg_exchange_role */
    uint8_t peer_state, peer_overflow;
} pg_link_end;

/* Replaces a target node's state and finding. */
typedef struct {
    uint32_t node;
    uint32_t slot;       /* for a finding of the job's own; else PG_NONE */
    uint32_t other_node; /* in pg_links.strings: where the difference comes from, or what it differs from */
    uint32_t other_step, other_rank;
    uint8_t state, finding;
    uint8_t unused[2];
} pg_ruling;

typedef struct pg_links {
    pg_pool strings;
    PG_VEC(pg_link_end) ends;  /* by side, then node, then operation */
    PG_VEC(pg_ruling) rulings; /* by node */
} pg_links;

void pg_links_free(pg_links *links); /* accepts NULL */
/* Checks every id in links that came from elsewhere. */
bool pg_links_fit(const pg_links *links, const pg_comparison *comparison);

/* The run of pg_links.ends that belongs to a node; empty if the comparison has no links. */
pg_span pg_links_of(const pg_comparison *comparison, pg_side side, uint32_t node);
const pg_ruling *pg_ruling_on(const pg_comparison *comparison, uint32_t node); /* or NULL */

/* Gives a comparison that was judged alone its links, which it then owns, and ranks it again. */
void pg_attach_links(pg_comparison *comparison, pg_links *links);
void pg_apply_rulings(pg_comparison *comparison); /* between judging and ranking */
#endif
