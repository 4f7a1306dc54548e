/* Search. Plain text is found in one sweep over each side's names, which lie end to end in their pool;
 * a pattern is tried on the names of the rows that pass the other terms. */
#include <ctype.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/pattern.h"
#include "report/query_index.h"

enum { TRIES_BETWEEN_CLOCKS = 16 };

struct pg_search {
    pg_search_terms terms;
    pg_paging paging;
    pg_pattern *pattern; /* NULL for ASCII text, or none */
    double seconds, deadline;
    uint64_t total, tries;
    pg_text items;
    /* Of the graph in hand. */
    const pg_query *query;
    uint32_t op;
    bool *has_text[PG_SIDE_COUNT]; /* by node, after a sweep */
    bool *passes;                  /* by row, with a filter */
};

static pg_status check_deadline(const pg_search *search, pg_error *err)
{
    if (pg_seconds() <= search->deadline)
        return PG_OK;
    return pg_fail(err, PG_TOO_LARGE,
                   "the search takes more than %g s; simplify it, or search one step and rank",
                   search->seconds);
}

static unsigned either_case(const char *at, char c)
{
    pg_bytes bytes = pg_bytes_load(at);

    return pg_bytes_equal(bytes, (char)tolower(c)) | pg_bytes_equal(bytes, (char)toupper(c));
}

/* The first offset from `start` at which the text stands in any case, or PG_NONE. The bytes end in a NUL. */
static uint32_t find_text(pg_view bytes, size_t start, pg_view text)
{
    const char first = text.at[0], middle = text.at[text.size / 2], last = text.at[text.size - 1];

    for (; start + text.size + 15 <= bytes.size; start += 16) {
        const char *at = bytes.at + start;
        unsigned candidates = either_case(at, first) & either_case(at + text.size / 2, middle) &
                              either_case(at + text.size - 1, last);

        for (; candidates; candidates &= candidates - 1)
            if (strncasecmp(at + __builtin_ctz(candidates), text.at, text.size) == 0)
                return (uint32_t)start + (uint32_t)__builtin_ctz(candidates);
    }
    for (; start + text.size <= bytes.size; start++)
        if (strncasecmp(bytes.at + start, text.at, text.size) == 0)
            return (uint32_t)start;
    return PG_NONE;
}

static bool *sweep_names(const pg_pool *names, pg_view text)
{
    bool *has_text = pg_alloc(names->ends.count, sizeof *has_text);
    pg_view bytes = {names->bytes.at, names->ends.at[names->ends.count - 1]};
    uint32_t node = 0;

    for (uint32_t at = find_text(bytes, 0, text); at != PG_NONE;
         at = find_text(bytes, names->ends.at[node], text)) {
        while (names->ends.at[node] <= at)
            node++;
        has_text[node] = true;
    }
    return has_text;
}

static bool allows(unsigned set, unsigned member)
{
    return !set || set >> member & 1;
}

static bool node_passes(const pg_search *search, pg_side side, uint32_t node)
{
    const pg_search_terms *terms = &search->terms;

    if (node == PG_NONE || !allows(terms->sides, side) ||
        (search->has_text[side] && !search->has_text[side][node]))
        return false;
    const pg_node *facts = &search->query->comparison->graph[side]->nodes.at[node];
    return allows(terms->overflows, facts->overflow) && allows(terms->directions, facts->direction) &&
           (terms->micro_step == PG_NONE || terms->micro_step == facts->micro_step) &&
           (!terms->op || search->op == search->query->side[side].op[facts->stem]);
}

static pg_status test_row(bool *hit, pg_search *search, uint32_t row, pg_error *err)
{
    const pg_query *query = search->query;
    pg_view tried = {"", 0};
    pg_status status = PG_OK;

    *hit = false;
    if (!allows(search->terms.states, query->rows[row].state) || (search->passes && !search->passes[row]))
        return PG_OK;
    for (pg_side side = 0; side < PG_SIDE_COUNT && !*hit && status == PG_OK; side++) {
        uint32_t node = pg_row_node(query, row, side);

        if (!node_passes(search, side, node))
            continue;
        if (!search->pattern) {
            *hit = true;
            break;
        }
        pg_view name = pg_node_name(query->comparison->graph[side], node);
        if (pg_view_equal(name, tried))
            continue;
        tried = name;
        status = pg_pattern_find(hit, search->pattern, name, err);
        if (status == PG_OK && ++search->tries % TRIES_BETWEEN_CLOCKS == 0)
            status = check_deadline(search, err);
    }
    return status;
}

static void add_hit(pg_search *search, pg_place place, uint32_t row)
{
    uint64_t position = search->total++;

    if (position < search->paging.offset || position - search->paging.offset >= search->paging.limit)
        return;
    pg_json_object(&search->items, NULL);
    pg_json_integer(&search->items, "step", place.step);
    pg_json_integer(&search->items, "rank", place.rank);
    pg_write_row(&search->items, "row", search->query, row, PG_ALL_ROWS);
    pg_json_end_object(&search->items);
}

pg_status pg_search_graph(pg_search *search, const pg_query *query, pg_place place, pg_error *err)
{
    const pg_search_terms *terms = &search->terms;
    pg_status status = check_deadline(search, err);

    free(search->passes);
    search->passes = NULL;
    if (terms->filter && status == PG_OK)
        status = pg_rows_passing(&search->passes, query, terms->filter, err);
    search->query = query;
    search->op = terms->op ? pg_pool_find(&query->ops, pg_view_of(terms->op)) : PG_NONE;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = query->comparison->graph[side];
        bool sweeps = graph && terms->text && !search->pattern && allows(terms->sides, side);

        free(search->has_text[side]);
        search->has_text[side] = sweeps ? sweep_names(&graph->names, pg_view_of(terms->text)) : NULL;
    }
    for (uint32_t i = 1; i < query->preorder.count && status == PG_OK; i++) {
        bool hit;

        status = test_row(&hit, search, query->preorder.at[i], err);
        if (hit)
            add_hit(search, place, query->preorder.at[i]);
    }
    return status;
}

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

pg_status pg_search_new(pg_search **out, const pg_search_terms *terms, pg_paging paging, double seconds,
                        pg_error *err)
{
    const char *text = terms->text && *terms->text ? terms->text : NULL;
    pg_pattern *pattern = NULL;

    *out = NULL;
    if (text && (terms->regex || !is_ascii(text) || strlen(text) > PG_PATTERN_MAX_LENGTH)) {
        unsigned flags = PG_PATTERN_ANY_CASE | (terms->regex ? 0 : PG_PATTERN_LITERAL);
        pg_status status = pg_pattern_compile(&pattern, text, flags, err);

        if (status != PG_OK)
            return status;
    }
    *out = pg_alloc(1, sizeof **out);
    **out = (pg_search){*terms, paging, pattern, seconds, pg_seconds() + seconds};
    (*out)->terms.text = text;
    return PG_OK;
}

void pg_search_write(pg_text *out, const pg_search *search)
{
    pg_begin_page(out, NULL, search->total, search->paging.offset);
    pg_text_add_view(out, pg_text_view(&search->items));
    pg_end_page(out);
}

void pg_search_free(pg_search *search)
{
    if (!search)
        return;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        free(search->has_text[side]);
    free(search->passes);
    pg_pattern_free(search->pattern);
    free(search->items.at);
    free(search);
}
