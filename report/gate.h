/* report/gate.h: the summary as CI systems show it: JUnit XML, and Markdown for a merge-request comment. */
#ifndef PG_REPORT_GATE_H
#define PG_REPORT_GATE_H
#include "report/result.h"

/* The report has a failure exactly when pg_summary_fails(). */
void pg_junit_render(pg_text *out, const json_t *summary, pg_fail_on fail_on);
/* Stays below the 65,536 characters that GitHub takes in a comment. */
void pg_markdown_render(pg_text *out, const json_t *summary);

/* The writers of the formats "junit" and "markdown". */
pg_status pg_junit_write(const pg_result *result, const pg_options *options, const char *folder,
                         pg_error *err);
pg_status pg_markdown_write(const pg_result *result, const pg_options *options, const char *folder,
                            pg_error *err);

/* Parts of a summary; "" and 0 where they are missing. */
const char *pg_text_in(const json_t *object, const char *key);
const char *pg_text_at(const json_t *array, size_t index);
long long pg_count_in(const json_t *object, const char *key);

/* Appends "the same is found at 2 more calls; 40 later nodes inherit it", or what of that is so. */
void pg_describe_reach(pg_text *out, const json_t *suspect);
#endif
