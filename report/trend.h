/* report/trend.h: one slot of one node, followed through the graphs of a result. */
#ifndef PG_REPORT_TREND_H
#define PG_REPORT_TREND_H
#include "report/query.h"
#include "report/result.h"

typedef struct {
    const pg_graph *graph; /* the target's, at `place` */
    pg_place place;
    uint32_t slot;
    bool along_steps; /* or else along the ranks of that step */
} pg_trend;

/* Fails with PG_NOT_FOUND. */
pg_status pg_resolve_slot(uint32_t *slot, const pg_graph *graph, uint32_t node, const char *label,
                          pg_error *err);

/* Appends a Page<TrendPoint>, which ends early once `seconds` have passed. It holds one graph at most. */
pg_status pg_write_trend(pg_text *out, const pg_result *result, const pg_trend *trend, pg_paging paging,
                         double seconds, pg_error *err);
#endif
