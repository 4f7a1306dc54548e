#include "report/summary.h"

#include "base/json_write.h"
#include "builder/kernel.h"
#include "compare/explain.h"
#include "compare/reconcile.h"
#include "compare/tensor_words.h"

enum { LISTED_SUSPECTS = 100, LISTED_REPEATS = 10, LISTED_PATH = 24 };

/* Paths may be any bytes, and jansson takes only UTF-8; the writer mends that. */
static json_t *parse_text(pg_text *text)
{
    json_t *value = json_loadb(text->at, text->size, JSON_DECODE_ANY, NULL);

    free(text->at);
    return value;
}

static void append_text(json_t *array, char *text)
{
    pg_text quoted = {0};

    pg_json_string(&quoted, NULL, text);
    json_array_append_new(array, parse_text(&quoted));
    free(text);
}

json_t *pg_summary_new(const pg_options *options)
{
    pg_text out = {0};

    pg_json_object(&out, NULL);
    pg_json_integer(&out, "schema", PG_SUMMARY_SCHEMA);
    pg_json_string(&out, "kind", options->golden ? "compare" : "build");
    pg_json_null(&out, "verdict");
    pg_json_string(&out, "target", options->target);
    pg_json_string(&out, "golden", options->golden);
    pg_json_view(&out, "match", pg_option_choice(pg_find_option(pg_view_of("match")), options->match));
    pg_json_null(&out, "coverage");
    pg_json_double(&out, "min_coverage", options->min_coverage);
    pg_text_add(&out, ",\"problems\":[],\"notices\":[],\"suspects\":[],\"graphs\":[],\"input_problems\":[]}");
    return parse_text(&out);
}

void pg_summary_add_problem(json_t *summary, char *text)
{
    append_text(json_object_get(summary, "input_problems"), text);
}

void pg_summary_add_notice(json_t *summary, char *text)
{
    append_text(json_object_get(summary, "notices"), text);
}

static void write_place(pg_text *out, pg_place place)
{
    pg_json_integer(out, "step", place.step);
    pg_json_integer(out, "rank", place.rank);
}

/* The first steps from the suspect towards its farthest consequence, and that consequence. */
static void write_path(pg_text *out, const pg_comparison *comparison, const pg_suspect *suspect)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    pg_ids way = {0};

    pg_trace_back(&way, comparison,
                  suspect->last_consequence == PG_NONE ? suspect->node : suspect->last_consequence,
                  graph->nodes.count);
    pg_json_array(out, "path");
    for (uint32_t i = 0; i < way.count; i++)
        if (i + 1 < LISTED_PATH || i + 1 == way.count)
            pg_json_view(out, NULL, pg_node_name(graph, way.at[way.count - 1 - i]));
    pg_json_end_array(out);
    free(way.at);
}

static void write_origin(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    pg_origin origin = graph->merging.origins.at[node];
    uint32_t at_fault = pg_rank_at_fault(comparison, node);

    pg_json_object(out, "origin");
    pg_json_view(out, "node", pg_graph_string(graph, origin.name));
    pg_json_array(out, "ranks");
    for (uint32_t i = 0; i < origin.ranks.count; i++)
        pg_json_integer(out, NULL, graph->merging.ranks.at[origin.ranks.first + i]);
    pg_json_end_array(out);
    if (at_fault == PG_NONE)
        pg_json_null(out, "rank_at_fault");
    else
        pg_json_integer(out, "rank_at_fault", at_fault);
    pg_json_end_object(out);
}

/* Gradients that pass are left out: where terms cancel, one can be all noise. */
static double largest_error(const pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    float largest = 0;

    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        pg_state state = comparison->standing[PG_TARGET].at[node].state;

        if (state <= PG_ERROR && (state != PG_PASS || graph->nodes.at[node].direction != PG_BACKWARD))
            largest = PG_MAX(largest, comparison->verdicts.at[node].output_error);
    }
    return largest;
}

static void write_suspect(pg_text *out, const pg_comparison *comparison, const pg_suspect *suspect,
                          pg_place place)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    const pg_stack *stack = pg_node_stack(graph, suspect->node);
    uint32_t golden = pg_partner(comparison, PG_TARGET, suspect->node);
    uint32_t upstream = comparison->verdicts.at[suspect->node].upstream;
    pg_text reason = {0};

    pg_json_object(out, NULL);
    pg_json_view(out, "node", pg_node_name(graph, suspect->node));
    pg_json_string(out, "golden",
                   golden == PG_NONE ? NULL : pg_node_name(comparison->graph[PG_GOLDEN], golden).at);
    write_place(out, place);
    pg_json_view(out, "op", pg_node_op(graph, suspect->node));
    pg_json_string(out, "verdict", pg_state_names[comparison->standing[PG_TARGET].at[suspect->node].state]);
    pg_json_string(out, "finding", pg_finding_names[comparison->verdicts.at[suspect->node].finding]);
    pg_explain(&reason, comparison, suspect->node);
    pg_json_view(out, "reason", pg_text_view(&reason));
    pg_json_string(out, "source", stack->source ? pg_graph_string(graph, stack->source).at : NULL);
    pg_json_string(out, "code", stack->code ? pg_graph_string(graph, stack->code).at : NULL);
    pg_explain_facts(out, comparison, suspect->node);
    pg_json_integer(out, "repeats", suspect->repeats.count);
    pg_json_array(out, "repeated_at");
    for (uint32_t i = 0; i < PG_MIN(suspect->repeats.count, LISTED_REPEATS); i++)
        pg_json_view(out, NULL, pg_node_name(graph, comparison->repeats.at[suspect->repeats.first + i]));
    pg_json_end_array(out);
    pg_json_integer(out, "consequences", suspect->consequences);
    write_path(out, comparison, suspect);
    if (pg_graph_is_merged(graph))
        write_origin(out, comparison, suspect->node);
    pg_json_integer(out, "tier", suspect->tier);
    /* Its inputs were off already, so a suspect on another rank may have come first. */
    pg_json_integer(out, "downstream",
                    upstream != PG_NONE && comparison->verdicts.at[upstream].cause != PG_NONE);
    pg_json_double(out, "progress",
                   (double)graph->nodes.at[suspect->node].order / PG_MAX(graph->records.count, 1));
    pg_json_end_object(out);
    free(reason.at);
}

static void write_counts(pg_text *out, const pg_comparison *comparison)
{
    static const char *const keys[PG_SIDE_COUNT][2] = {{"nodes", "matched"},
                                                       {"golden_nodes", "golden_matched"}};
    uint32_t states[PG_STATE_COUNT] = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        uint32_t matched = 0;

        PG_EACH (standing, comparison->standing[side]) {
            matched += standing->match != PG_NONE;
            states[standing->state] += side == PG_TARGET;
        }
        pg_json_integer(out, keys[side][0], comparison->standing[side].count);
        pg_json_integer(out, keys[side][1], matched);
    }
    pg_json_object(out, "states");
    for (pg_state state = 0; state < PG_STATE_COUNT; state++)
        pg_json_integer(out, pg_state_names[state], states[state]);
    pg_json_end_object(out);
}

/* The module's nodes if none of them has a partner; else 0, as for a wrapper. */
static uint32_t size_if_unmatched(const pg_comparison *comparison, pg_side side, uint32_t module,
                                  pg_ids *scratch)
{
    scratch->count = 0;
    PG_PUSH(*scratch, module);
    for (uint32_t i = 0; i < scratch->count; i++) {
        uint32_t node = scratch->at[i];

        if (pg_match_of(comparison, side, node))
            return 0;
        PG_EACH_CHILD (child, comparison->graph[side], node)
            PG_PUSH(*scratch, *child);
    }
    return scratch->count;
}

/* Unmatched nodes only lower the coverage, so a missing layer could pass unseen. */
static void write_unmatched_notice(pg_text *out, const pg_comparison *comparison, pg_side side)
{
    const pg_graph *graph = comparison->graph[side];
    uint32_t largest = PG_NONE, most = 0;
    pg_ids scratch = {0};

    for (uint32_t id = PG_ROOT + 1; id < graph->nodes.count; id++) {
        const pg_node *node = &graph->nodes.at[id];

        if (node->kind != PG_MODULE || node->direction != PG_FORWARD || node->recomputed ||
            node->parent == PG_NONE ||
            (node->parent != PG_ROOT && !pg_match_of(comparison, side, node->parent)))
            continue;
        uint32_t size = size_if_unmatched(comparison, side, id, &scratch);
        largest = size > most ? id : largest;
        most = PG_MAX(most, size);
    }
    free(scratch.at);
    if (largest == PG_NONE)
        return;
    char *text = pg_format("the largest module that only the %s run has is %s", pg_side_names[side],
                           pg_node_name(graph, largest).at);
    pg_json_string(out, NULL, text);
    free(text);
}

/* One run alone has no coverage to fail by. */
static bool has_nothing_to_check(const pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (comparison->graph[PG_GOLDEN] || graph->header.basis != PG_BY_STATISTICS || !graph->records.count)
        return false;
    PG_EACH (standing, comparison->standing[PG_TARGET])
        if (standing->state <= PG_ERROR)
            return false;
    PG_EACH (form, graph->forms)
        if (form->kind == PG_TENSOR)
            return true;
    return false;
}

static void write_notices(pg_text *out, const pg_comparison *comparison, bool fails)
{
    pg_json_array(out, fails ? "problems" : "notices");
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++)
        PG_EACH (notice, comparison->graph[side]->notices)
            if (notice->fails == fails)
                pg_json_view(out, NULL, pg_graph_string(comparison->graph[side], notice->text));
    if (fails && has_nothing_to_check(comparison)) {
        const pg_graph *graph = comparison->graph[PG_TARGET];
        char *problem =
            pg_format("no tensor of %s has statistics, so no NaN or Inf could be seen; did the step finish?",
                      pg_graph_string(graph, graph->header.folder).at);

        pg_json_string(out, NULL, problem);
        free(problem);
    }
    if (!fails)
        pg_write_tensor_notice(out, comparison);
    for (pg_side side = 0; side < PG_SIDE_COUNT && !fails && comparison->graph[PG_GOLDEN]; side++)
        write_unmatched_notice(out, comparison, side);
    pg_json_end_array(out);
}

static void write_early_end(pg_text *out, const pg_comparison *comparison)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[PG_GOLDEN]; side++) {
        uint32_t next = pg_first_record_past_end(comparison, pg_other_side(side));

        if (next == PG_NONE)
            continue;
        pg_json_object(out, "ends_early");
        pg_json_string(out, "side", pg_side_names[side]);
        pg_json_view(out, "before", pg_node_name(comparison->graph[pg_other_side(side)], next));
        pg_json_end_object(out);
    }
}

json_t *pg_digest_graph(const pg_comparison *comparison, pg_place place)
{
    static const char *const bases[] = {"statistics", "checksum", "tensor", "structure", "nothing"};
    const pg_graph *target = comparison->graph[PG_TARGET];
    pg_state worst = comparison->standing[PG_TARGET].at[PG_ROOT].worst;
    pg_text out = {0};

    pg_json_object(&out, NULL);
    pg_json_object(&out, "graph");
    write_place(&out, place);
    write_counts(&out, comparison);
    if (comparison->graph[PG_GOLDEN])
        pg_json_double(&out, "coverage", pg_coverage(comparison));
    else
        pg_json_null(&out, "coverage");
    pg_json_string(&out, "verdict",
                   pg_state_names[worst == PG_WARNING || worst == PG_ERROR ? worst : PG_PASS]);
    pg_json_double(&out, "error", largest_error(comparison));
    pg_json_string(&out, "basis", bases[target->header.basis]);
    pg_write_tensor_counts(&out, comparison);
    if (pg_is_kernel_graph(target))
        pg_json_string(&out, "kernel_edges", target->tensor_origins.count ? "ge-graph" : "inferred");
    pg_json_integer(&out, "micro_steps", target->header.micro_steps);
    pg_json_integer(&out, "suspects", comparison->suspects.count);
    write_early_end(&out, comparison);
    write_notices(&out, comparison, true);
    pg_json_end_object(&out);
    write_notices(&out, comparison, false);
    pg_json_array(&out, "suspects");
    for (uint32_t i = 0; i < PG_MIN(comparison->suspects.count, LISTED_SUSPECTS); i++)
        write_suspect(&out, comparison, &comparison->suspects.at[i], place);
    pg_json_end_array(&out);
    pg_json_end_object(&out);
    return parse_text(&out);
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool same_place(const json_t *a, const json_t *b)
{
    return number_of(a, "step") == number_of(b, "step") && number_of(a, "rank") == number_of(b, "rank");
}

/* Across graphs: the graver tier, then the earlier step, then the one on clean inputs, then the earlier. */
static bool goes_before(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"tier", "step", "downstream", "progress", "rank"};

    for (size_t i = 0; i < PG_COUNT(keys); i++)
        if (number_of(a, keys[i]) != number_of(b, keys[i]))
            return number_of(a, keys[i]) < number_of(b, keys[i]);
    return false;
}

/* A merge of two ranked lists, so that each graph's own order stands. */
static void merge_suspects(json_t *summary, const json_t *graph, const json_t *fresh)
{
    json_t *known = json_object_get(summary, "suspects"), *merged = json_array();

    for (size_t i = 0, j = 0; json_array_size(merged) < LISTED_SUSPECTS;) {
        json_t *old = json_array_get(known, i), *new = json_array_get(fresh, j);

        if (old && same_place(old, graph))
            i++;
        else if (new && (!old || goes_before(new, old)))
            json_array_append(merged, json_array_get(fresh, j++));
        else if (old)
            json_array_append(merged, json_array_get(known, i++));
        else
            break;
    }
    json_object_set_new(summary, "suspects", merged);
}

/* The graphs of a job mostly have the same things to say. */
static void add_new_notices(json_t *known, const json_t *fresh)
{
    enum { REMEMBERED = 256 };
    json_t *notice;
    size_t index;

    json_array_foreach (fresh, index, notice) {
        size_t count = json_array_size(known), same = count - PG_MIN(count, REMEMBERED);

        while (same < count && !json_equal(json_array_get(known, same), notice))
            same++;
        if (same == count)
            json_array_append(known, notice);
    }
}

json_t *pg_summary_put_graph(json_t *summary, json_t *digest)
{
    json_t *graphs = json_object_get(summary, "graphs"), *graph = json_object_get(digest, "graph"),
           *entry = NULL;
    size_t index = json_array_size(graphs);

    for (; index; index--) { /* graphs mostly arrive in order */
        entry = json_array_get(graphs, index - 1);
        if (number_of(entry, "step") != number_of(graph, "step")
                ? number_of(entry, "step") < number_of(graph, "step")
                : number_of(entry, "rank") <= number_of(graph, "rank"))
            break;
    }
    if (index && same_place(entry, graph)) {
        json_object_del(entry, "ends_early");
        json_object_update(entry, graph);
    } else {
        json_array_insert(graphs, index, entry = graph);
        add_new_notices(json_object_get(summary, "notices"), json_object_get(digest, "notices"));
    }
    merge_suspects(summary, graph, json_object_get(digest, "suspects"));
    json_decref(digest);
    return entry;
}

static bool has_verdict(const json_t *object, const char *verdict)
{
    const char *own = json_string_value(json_object_get(object, "verdict"));

    return own && strcmp(own, verdict) == 0;
}

static void add_graph_problems(json_t *problems, const json_t *summary, json_t *graph)
{
    const json_t *coverage = json_object_get(graph, "coverage");
    const char *side, *before;
    double share = json_number_value(coverage), least = number_of(summary, "min_coverage");

    json_array_extend(problems, json_object_get(graph, "problems"));
    if (json_is_number(coverage) && (share < least || share == 0))
        append_text(
            problems,
            pg_format("step %.0f rank %.0f: only %.1f%% of the records were compared, and the least is %g%%; "
                      "check that both dumps are of one model and scope",
                      number_of(graph, "step"), number_of(graph, "rank"), 100 * share, 100 * least));
    else if (least >= pg_default_options().min_coverage &&
             json_unpack(graph, "{s{ss ss}}", "ends_early", "side", &side, "before", &before) == 0)
        append_text(problems,
                    pg_format("step %.0f rank %.0f: the %s run ends where the other goes on with %s; did it "
                              "stop early? If that is meant, give a --min-coverage under 50%%",
                              number_of(graph, "step"), number_of(graph, "rank"), side, before));
}

void pg_summary_conclude(json_t *summary)
{
    json_t *problems = json_array(), *graph, *least = json_null();
    bool error = false, warning = false;
    size_t index;

    json_array_extend(problems, json_object_get(summary, "input_problems"));
    json_array_foreach (json_object_get(summary, "graphs"), index, graph) {
        size_t before = json_array_size(problems);
        json_t *coverage = json_object_get(graph, "coverage");

        add_graph_problems(problems, summary, graph);
        if (json_array_size(problems) > before)
            json_object_set_new(graph, "verdict", json_string("error"));
        if (json_is_number(coverage) &&
            (json_is_null(least) || json_number_value(coverage) < json_number_value(least)))
            least = coverage;
        error |= has_verdict(graph, "error");
        warning |= has_verdict(graph, "warning");
    }
    error |= json_array_size(problems) > 0;
    json_object_set(summary, "coverage", least);
    json_object_set_new(summary, "problems", problems);
    json_object_set_new(summary, "verdict", json_string(error ? "error" : warning ? "warning" : "pass"));
}

static int append_dumped(const char *bytes, size_t size, void *out)
{
    pg_text_add_view(out, (pg_view){bytes, size});
    return 0;
}

void pg_add_json(pg_text *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append_dumped, out, flags | JSON_REAL_PRECISION(9));
}

void pg_summary_print(pg_text *out, const json_t *summary)
{
    pg_add_json(out, summary, JSON_INDENT(1));
    pg_text_add_char(out, '\n');
}

bool pg_summary_fails(const json_t *summary, pg_fail_on fail_on)
{
    return fail_on != PG_FAIL_NEVER && !has_verdict(summary, "pass") &&
           (fail_on == PG_FAIL_ON_WARNING || !has_verdict(summary, "warning"));
}
