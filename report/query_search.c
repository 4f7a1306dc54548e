/* Search. Plain text is found in one sweep over each side's names, which lie end to end in their pool;
 * a pattern is tried on the names of the rows that pass the other terms. */
#include <ctype.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/pattern.h"
#include "report/query_index.h"

enum { TRIES_BETWEEN_CLOCKS = 16, WORD_BITS = 64 };

struct pg_search {
    pg_search_terms terms;
    pg_paging paging;
    pg_pattern *pattern; /* NULL for ASCII text, or none */
    double seconds, deadline;
    uint64_t total, tries;
    pg_text question, items;
    /* Of the graph in hand. */
    const pg_query *query;
    uint32_t op;
    bool *has_text[PG_SIDE_COUNT]; /* by node, after a sweep */
    const pg_narrowing *narrowing; /* with a filter */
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
    if (!allows(search->terms.states, query->rows[row].state) ||
        (search->narrowing && !pg_row_passes(query, search->narrowing, row)))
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

static size_t words_for(const pg_query *query)
{
    return query->preorder.count / WORD_BITS + 1;
}

/* The answer has a bit for each row, in preorder. */
static pg_status find_hits(void **answer, void *context, pg_error *err)
{
    pg_search *search = context;
    const pg_search_terms *terms = &search->terms;
    const pg_query *query = search->query;
    uint64_t *hits = pg_alloc(words_for(query), sizeof *hits);
    pg_answer *narrowed = NULL;
    pg_status status = terms->filter ? pg_narrow(&narrowed, query, terms->filter, err) : PG_OK;

    search->narrowing = narrowed && status == PG_OK ? pg_answer_of(narrowed) : NULL;
    search->op = terms->op ? pg_pool_find(&query->ops, pg_view_of(terms->op)) : PG_NONE;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = query->comparison->graph[side];
        bool sweeps = graph && terms->text && !search->pattern && allows(terms->sides, side);

        search->has_text[side] = sweeps ? sweep_names(&graph->names, pg_view_of(terms->text)) : NULL;
    }
    for (uint32_t i = 1; i < query->preorder.count && status == PG_OK; i++) {
        bool hit;

        status = test_row(&hit, search, query->preorder.at[i], err);
        if (hit)
            hits[i / WORD_BITS] |= 1ULL << i % WORD_BITS;
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        free(search->has_text[side]);
    pg_answer_release(narrowed);
    if (status == PG_OK)
        *answer = hits;
    else
        free(hits);
    return status;
}

static void add_hit(pg_search *search, pg_place place, uint32_t row)
{
    pg_json_object(&search->items, NULL);
    pg_json_integer(&search->items, "step", place.step);
    pg_json_integer(&search->items, "rank", place.rank);
    pg_write_row(&search->items, "row", search->query, row, PG_ALL_ROWS);
    pg_json_end_object(&search->items);
}

/* Counts them all, and adds those that fall on the page. */
static void take_hits(pg_search *search, pg_place place, const uint64_t *hits)
{
    const uint64_t first = search->paging.offset, end = first + search->paging.limit;

    for (size_t word = 0; word < words_for(search->query); word++) {
        uint64_t position = search->total;

        search->total += (uint64_t)__builtin_popcountll(hits[word]);
        for (uint64_t bits = hits[word]; bits && search->total > first && position < end; bits &= bits - 1)
            if (position++ >= first)
                add_hit(search, place,
                        search->query->preorder.at[word * WORD_BITS + (size_t)__builtin_ctzll(bits)]);
    }
}

pg_status pg_search_graph(pg_search *search, const pg_query *query, pg_place place, pg_error *err)
{
    pg_status status = check_deadline(search, err);
    pg_answer *found = NULL;

    search->query = query;
    if (status == PG_OK && (status = pg_recall(&found, query->searches, pg_search_question(search), find_hits,
                                               search, err)) == PG_OK)
        take_hits(search, place, pg_answer_of(found));
    pg_answer_release(found);
    return status;
}

bool pg_search_skips(pg_search *search, uint32_t count)
{
    uint64_t first = search->paging.offset;

    if (PG_MAX(search->total, first) < PG_MIN(search->total + count, first + search->paging.limit))
        return false;
    search->total += count;
    return true;
}

uint64_t pg_search_total(const pg_search *search)
{
    return search->total;
}

const char *pg_search_question(pg_search *search)
{
    return pg_text_string(&search->question);
}

static void write_question(pg_text *out, const pg_search_terms *terms)
{
    const char *text = terms->text ? terms->text : "", *op = terms->op ? terms->op : "";

    pg_text_printf(out, "%d %u %u %u %u %u %zu:%s %zu:%s ", terms->regex, terms->states, terms->overflows,
                   terms->directions, terms->sides, terms->micro_step, strlen(text), text, strlen(op), op);
    if (terms->filter)
        pg_filter_write_terms(out, terms->filter);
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
    write_question(&(*out)->question, terms);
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
    free(search->question.at);
    pg_pattern_free(search->pattern);
    free(search->items.at);
    free(search);
}
