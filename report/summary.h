/* report/summary.h: summary.json, the verdict and ranked suspects of a whole job. */
#ifndef PG_REPORT_SUMMARY_H
#define PG_REPORT_SUMMARY_H
#include <jansson.h>

#include "report/options.h"

enum { PG_SUMMARY_SCHEMA = 1 };

/* The step and rank of one graph. */
typedef struct {
    uint32_t step, rank;
} pg_place;

json_t *pg_summary_new(const pg_options *options);
/* A problem makes the verdict "error"; a notice changes nothing. Both take and free the text. */
void pg_summary_add_problem(json_t *summary, char *text);
void pg_summary_add_notice(json_t *summary, char *text);

/* All that the summary needs of one graph, so that the graph itself can be freed. */
json_t *pg_digest_graph(const pg_comparison *comparison, pg_place place);
/* Adds a digest, or replaces the figures and suspects of the same step and rank. Releases the digest.
 * Returns the graph's entry in "graphs", which the summary owns. Call pg_summary_conclude() afterwards. */
json_t *pg_summary_put_graph(json_t *summary, json_t *digest);
/* Ranks the suspects of all graphs and sets "verdict", "coverage" and "problems". */
void pg_summary_conclude(json_t *summary);

/* With jansson's flags, and reals of nine digits. */
void pg_add_json(pg_text *out, const json_t *value, size_t flags);
void pg_summary_print(pg_text *out, const json_t *summary); /* as in summary.json */
/* Whether the gate fails. */
bool pg_summary_fails(const json_t *summary, pg_fail_on fail_on);

/* Of a graph or a suspect in a summary. */
static inline pg_place pg_place_of(const json_t *entry)
{
    return (pg_place){(uint32_t)json_integer_value(json_object_get(entry, "step")),
                      (uint32_t)json_integer_value(json_object_get(entry, "rank"))};
}
#endif
