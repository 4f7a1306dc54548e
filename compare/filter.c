#include "compare/filter.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/pattern.h"
#include "builder/kernel.h"
#include "compare/overrides.h"

enum { OUTLINES = 4096 };
enum field { TYPE, NAME, TASK_CLASS };
static const char *const option_names[] = {"op-type", "op-name", "task-class"};
static const char regex_opening[] = "name-regex(";

struct term {
    enum field field;
    char *text;
    char *pattern; /* NULL for an exact term */
    atomic_bool used;
};

struct pg_filter {
    PG_VEC(struct term) terms;
    pg_map exact;            /* by field and the hash of the text, which for a name is flattened */
    bool outlines[OUTLINES]; /* of the exact terms, so that few texts need to be hashed */
    uint32_t task_classes[PG_TASK_CLASS_COUNT]; /* the term that asks for each, or PG_NONE */
    bool asks_for[TASK_CLASS + 1];
    double seconds, start;
    atomic_uint judged, hidden_suspects;
};

static uint64_t exact_key(pg_text *scratch, enum field field, pg_view text)
{
    if (field == NAME) {
        scratch->size = 0;
        pg_flatten_name(scratch, text);
        text = pg_text_view(scratch);
    }
    return pg_mix(pg_hash(text.at, text.size), field);
}

/* From the length, and the digits that tell calls apart. Flattening changes neither. */
static size_t outline_of(pg_view text)
{
    enum { TAIL = 16 };
    size_t outline = text.size;

    for (size_t i = text.size - PG_MIN(text.size, TAIL); i < text.size; i++)
        outline += text.at[i] >= '0' && text.at[i] <= '9' ? (size_t)text.at[i] * (i + 1) * (i + 1) : 0;
    return outline % OUTLINES;
}

/* A comma inside parentheses is part of a pattern. */
pg_view pg_take_term(const char **list)
{
    const char *start = *list + strspn(*list, " "), *at = start;
    bool is_pattern = pg_view_starts(pg_view_of(start), regex_opening);

    for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
        depth += is_pattern ? (*at == '(') - (*at == ')') : 0;
        at += is_pattern && *at == '\\' && at[1];
    }
    *list = at + (*at == ',');
    while (at > start && at[-1] == ' ')
        at--;
    return (pg_view){start, (size_t)(at - start)};
}

static pg_status add_task_class(pg_filter *filter, const char *text, pg_error *err)
{
    for (pg_task_class each = 0; each < PG_TASK_CLASS_COUNT; each++) {
        if (strcmp(text, pg_task_class_names[each]) == 0) {
            filter->task_classes[each] = filter->terms.count - 1;
            return PG_OK;
        }
    }
    return pg_fail(err, PG_BAD_INPUT,
                   "task-class is one of ai-core, ai-cpu, communication, other and unknown, not '%s'", text);
}

static pg_status add_term(pg_filter *filter, enum field field, pg_view text, pg_error *err)
{
    pg_text scratch = {0};
    uint64_t key = exact_key(&scratch, field, text);
    pg_pattern *compiled = NULL;

    free(scratch.at);
    if (*pg_map_at(&filter->exact, key, filter->terms.count) != filter->terms.count)
        return PG_OK;
    PG_PUSH(filter->terms, {field, pg_format("%.*s", PG_VIEW_ARGS(text))});
    struct term *term = &filter->terms.at[filter->terms.count - 1];
    if (field == TASK_CLASS)
        return add_task_class(filter, term->text, err);
    if (!pg_view_starts(text, regex_opening)) {
        filter->outlines[outline_of(text)] = true;
        return PG_OK;
    }
    if (!pg_view_ends(text, ")"))
        return pg_fail(err, PG_BAD_INPUT, "%s lacks its closing parenthesis", term->text);
    char *bare = pg_format("%.*s", (int)(text.size - sizeof regex_opening), text.at + strlen(regex_opening));
    pg_status status = pg_pattern_compile(&compiled, bare, 0, err);
    term->pattern = pg_format("\\A(?:%s)\\z", bare);
    pg_pattern_free(compiled);
    free(bare);
    return status;
}

pg_status pg_filter_new(pg_filter **out, const pg_filter_terms *terms, double seconds, pg_error *err)
{
    const pg_terms *fields[] = {&terms->types, &terms->names, &terms->task_classes};
    pg_filter *filter = pg_alloc(1, sizeof *filter);
    pg_status status = PG_OK;

    filter->seconds = seconds;
    filter->start = pg_seconds();
    memset(filter->task_classes, 0xff, sizeof filter->task_classes);
    for (enum field field = 0; field <= TASK_CLASS; field++) {
        for (uint32_t i = 0; i < fields[field]->count; i++) {
            filter->asks_for[field] = true;
            for (const char *list = fields[field]->at[i]; *list && status == PG_OK;)
                status = add_term(filter, field, pg_take_term(&list), err);
        }
    }
    *out = status == PG_OK && (terms->types.count || terms->names.count || terms->task_classes.count) ? filter
                                                                                                      : NULL;
    if (!*out)
        pg_filter_free(filter);
    return status;
}

uint64_t pg_mix_filter_terms(uint64_t hash, const pg_filter_terms *terms)
{
    const pg_terms *fields[] = {&terms->types, &terms->names, &terms->task_classes};

    for (enum field field = 0; field <= TASK_CLASS; field++)
        for (uint32_t i = 0; i < fields[field]->count; i++)
            hash = pg_mix(pg_mix(hash, field), pg_hash(fields[field]->at[i], strlen(fields[field]->at[i])));
    return hash;
}

void pg_filter_free(pg_filter *filter)
{
    if (!filter)
        return;
    PG_EACH (term, filter->terms) {
        free(term->text);
        free(term->pattern);
    }
    free(filter->terms.at);
    pg_map_free(&filter->exact);
    free(filter);
}

/* One use of a filter, by one thread. */
struct sieve {
    pg_filter *filter;
    PG_VEC(struct compiled {
        pg_pattern *pattern;
        struct term *term;
    })
    patterns;
    pg_text flattened, full_name;
    bool *named; /* by target node: its own name matches */
    pg_status status;
    pg_error *err;
};

static void check_time(struct sieve *sieve)
{
    const pg_filter *filter = sieve->filter;

    if (filter->seconds > 0 && sieve->status == PG_OK && pg_seconds() - filter->start > filter->seconds)
        sieve->status = pg_fail(sieve->err, PG_TOO_LARGE,
                                "the filter takes more than %g s; simplify its patterns", filter->seconds);
}

/* Tries every term, even after a hit, so that each knows whether it was of use. */
static bool matches(struct sieve *sieve, enum field field, pg_view text)
{
    if (!sieve->filter->asks_for[field] || !text.size)
        return false;
    uint32_t exact = sieve->filter->outlines[outline_of(text)]
                         ? pg_map_get(&sieve->filter->exact, exact_key(&sieve->flattened, field, text))
                         : PG_NONE;
    bool any = exact != PG_NONE;

    if (any)
        sieve->filter->terms.at[exact].used = true;
    PG_EACH (compiled, sieve->patterns) {
        bool found = false;

        if (compiled->term->field != field || sieve->status != PG_OK)
            continue;
        sieve->status = pg_pattern_find(&found, compiled->pattern, text, sieve->err);
        check_time(sieve);
        if (found)
            compiled->term->used = true;
        any |= found;
    }
    return any;
}

/* What all calls of one op share. A fused kernel also passes by the ops that it replaces. */
static bool stem_passes(struct sieve *sieve, const pg_graph *graph, uint32_t node)
{
    const pg_kernel_facts *kernel = pg_node_kernel(graph, node);
    pg_view stem = pg_graph_string(graph, pg_node_stem(graph, node)->name);
    bool passes = matches(sieve, TYPE, pg_node_op(graph, node));

    passes |= matches(sieve, NAME, stem);
    if (!kernel)
        return matches(sieve, TYPE, stem) || passes; /* Functional.linear is a type, too */
    sieve->full_name.size = 0;
    if (kernel->true_name || sieve->patterns.count) /* else it would only flatten to the stem */
        pg_kernel_full_name(&sieve->full_name, graph, node);
    passes |= matches(sieve, NAME, pg_text_view(&sieve->full_name));
    for (uint32_t i = 0; i < kernel->originals.count; i++)
        passes |= matches(sieve, NAME, pg_kernel_word(graph, kernel->originals, i));
    for (uint32_t i = 0; i < kernel->original_types.count; i++)
        passes |= matches(sieve, TYPE, pg_kernel_word(graph, kernel->original_types, i));
    return passes;
}

static bool has_task_class(pg_filter *filter, const pg_kernel_facts *kernel)
{
    uint32_t term = kernel ? filter->task_classes[kernel->task_class] : PG_NONE;

    if (term != PG_NONE)
        filter->terms.at[term].used = true;
    return term != PG_NONE || !filter->asks_for[TASK_CLASS];
}

/* A golden node mostly has its partner's name, which need not be tried again. */
static bool name_matches(struct sieve *sieve, const pg_comparison *comparison, pg_side side, uint32_t node)
{
    pg_view name = pg_node_name(comparison->graph[side], node);

    if (side == PG_TARGET)
        return sieve->named[node] = matches(sieve, NAME, name);
    uint32_t partner = pg_partner(comparison, side, node);
    if (partner != PG_NONE && !pg_node_kernel(comparison->graph[PG_TARGET], partner) &&
        pg_view_equal(name, pg_node_name(comparison->graph[PG_TARGET], partner)))
        return sieve->named[partner];
    return matches(sieve, NAME, name);
}

static void mark_side(struct sieve *sieve, const pg_comparison *comparison, pg_side side, uint8_t *marks)
{
    const pg_graph *graph = comparison->graph[side];
    pg_filter *filter = sieve->filter;
    uint32_t *stems = pg_alloc_ids(graph->stems.count);

    marks[PG_ROOT] = PG_HOLDS_SHOWN;
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        const pg_kernel_facts *kernel = pg_node_kernel(graph, node);
        uint32_t *stem = &stems[graph->nodes.at[node].stem];

        if (*stem == PG_NONE)
            *stem = stem_passes(sieve, graph, node) || !(filter->asks_for[TYPE] || filter->asks_for[NAME]);
        bool is_its_stem = kernel && !graph->nodes.at[node].call;
        bool passes =
            (filter->asks_for[NAME] && !is_its_stem && name_matches(sieve, comparison, side, node)) || *stem;
        marks[node] = has_task_class(filter, kernel) && passes ? PG_SHOWN : PG_FILTERED_OUT;
    }
    free(stems);
}

static void share_within_matches(uint8_t *const marks[2], const pg_comparison *comparison)
{
    PG_EACH (match, comparison->matches) {
        bool passes = false;

        for (int sharing = 0; sharing <= (int)passes; sharing++) {
            for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
                for (uint32_t i = 0; i < match->members[side].count; i++) {
                    uint8_t *mark = &marks[side][comparison->members.at[match->members[side].first + i]];

                    passes |= *mark == PG_SHOWN;
                    *mark = sharing ? PG_SHOWN : *mark;
                }
            }
        }
    }
}

/* Keeps the parents of what is kept, and their partners, so that no link leads to a node that is left out. */
static void keep_ancestors(uint8_t *const marks[2], const pg_comparison *comparison)
{
    PG_VEC(uint64_t) waiting = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++)
        for (uint32_t node = 1; node < comparison->graph[side]->nodes.count; node++)
            if (marks[side][node] == PG_SHOWN)
                PG_PUSH(waiting, pg_pack(side, node));
    while (waiting.count) {
        pg_side side = (pg_side)(waiting.at[--waiting.count] >> 32);
        uint32_t node = (uint32_t)waiting.at[waiting.count], next[PG_SIDE_COUNT];

        next[side] = comparison->graph[side]->nodes.at[node].parent;
        next[pg_other_side(side)] = pg_partner(comparison, side, node);
        for (pg_side each = 0; each < PG_SIDE_COUNT; each++) {
            if (next[each] != PG_NONE && marks[each][next[each]] == PG_FILTERED_OUT) {
                marks[each][next[each]] = PG_HOLDS_SHOWN;
                PG_PUSH(waiting, pg_pack(each, next[each]));
            }
        }
    }
    free(waiting.at);
}

pg_status pg_filter_mark(uint8_t *marks[PG_SIDE_COUNT], pg_filter *filter, const pg_comparison *comparison,
                         pg_error *err)
{
    struct sieve sieve = {filter, .named = pg_alloc(comparison->standing[PG_TARGET].count, sizeof(bool)),
                          .err = err};

    PG_EACH (term, filter->terms) {
        pg_pattern *pattern = NULL;

        if (term->pattern && sieve.status == PG_OK &&
            (sieve.status = pg_pattern_compile(&pattern, term->pattern, 0, err)) == PG_OK)
            PG_PUSH(sieve.patterns, {pattern, term});
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        marks[side] = pg_alloc(comparison->standing[side].count, sizeof *marks[side]);
        if (comparison->graph[side])
            mark_side(&sieve, comparison, side, marks[side]);
    }
    share_within_matches(marks, comparison);
    keep_ancestors(marks, comparison);
    PG_EACH (compiled, sieve.patterns)
        pg_pattern_free(compiled->pattern);
    free(sieve.patterns.at);
    free(sieve.named);
    free(sieve.flattened.at);
    free(sieve.full_name.at);
    return sieve.status;
}

pg_status pg_filter_apply(pg_filter *filter, pg_comparison *comparison, pg_error *err)
{
    uint8_t *marks[PG_SIDE_COUNT];
    pg_status status = pg_filter_mark(marks, filter, comparison, err);
    uint32_t judged = 0, hidden = 0;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        for (uint32_t node = 0; node < comparison->standing[side].count; node++)
            comparison->standing[side].at[node].showing = marks[side][node];
        free(marks[side]);
    }
    for (uint32_t node = 0; node < comparison->standing[PG_TARGET].count; node++) {
        const pg_standing *standing = &comparison->standing[PG_TARGET].at[node];

        judged += standing->showing == PG_SHOWN && standing->state <= PG_ERROR;
        hidden += standing->showing != PG_SHOWN && comparison->verdicts.at[node].cause == node;
    }
    filter->judged += judged;
    filter->hidden_suspects += hidden;
    return status;
}

void pg_filter_write_terms(pg_text *out, const pg_filter *filter)
{
    PG_EACH (term, filter->terms)
        pg_text_printf(out, "%s %zu:%s ", option_names[term->field], strlen(term->text), term->text);
}

void pg_filter_write_unused(pg_text *out, const char *key, const pg_filter *filter)
{
    pg_json_array(out, key);
    PG_EACH (term, filter->terms)
        if (!term->used)
            pg_json_string(out, NULL, term->text);
    pg_json_end_array(out);
}

char *pg_filter_unused(const pg_filter *filter)
{
    pg_unused unused = {0};

    PG_EACH (term, filter->terms)
        if (!term->used)
            pg_unused_add(&unused, pg_format("%s %s", option_names[term->field], term->text));
    return pg_unused_notice(&unused, "the filter", "terms that match nothing");
}

char *pg_filter_hidden(const pg_filter *filter)
{
    unsigned count = filter->hidden_suspects;

    return count ? pg_format(
                       "the filter leaves out %u node%s where an error begins; run without it to see them",
                       count, count == 1 ? "" : "s")
                 : NULL;
}

char *pg_filter_problem(const pg_filter *filter)
{
    return filter->judged
               ? NULL
               : pg_copy_string("no node that could be judged passes the filter; types and names must "
                                "match exactly, and task classes need --profile");
}
