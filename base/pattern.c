#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

enum { MAX_STEPS = 200000, MAX_HEAP_KIB = 4096 };

struct pg_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

pg_status pg_pattern_compile(pg_pattern **out, const char *source, unsigned flags, pg_error *err)
{
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                       (flags & PG_PATTERN_LITERAL ? PCRE2_LITERAL : 0) |
                       (flags & PG_PATTERN_ANY_CASE ? PCRE2_CASELESS : 0);
    PCRE2_SIZE offset;
    int problem;

    *out = NULL;
    if (strlen(source) > PG_PATTERN_MAX_LENGTH)
        return pg_fail(err, PG_TOO_LARGE, "a pattern may have at most %d bytes", PG_PATTERN_MAX_LENGTH);
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];

        pcre2_get_error_message(problem, reason, sizeof reason);
        return pg_fail(err, PG_BAD_INPUT, "'%s' is not a regular expression: %s at character %zu", source,
                       (const char *)reason, offset + 1);
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    *out = pg_alloc(1, sizeof **out);
    **out = (pg_pattern){code, pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL)};
    pcre2_set_match_limit((*out)->limits, MAX_STEPS);
    pcre2_set_heap_limit((*out)->limits, MAX_HEAP_KIB);
    return PG_OK;
}

pg_status pg_pattern_find(bool *found, pg_pattern *pattern, pg_view subject, pg_error *err)
{
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)subject.at, subject.size, 0, 0, pattern->match,
                             pattern->limits);

    *found = result >= 0;
    if (result < PCRE2_ERROR_NOMATCH)
        return pg_fail(err, PG_TOO_LARGE, "the pattern takes too many steps; simplify its nested repeats");
    return PG_OK;
}

void pg_pattern_free(pg_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern);
}
