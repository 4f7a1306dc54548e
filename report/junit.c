/* One test case for the inputs and one for each step and rank, whose names stay from run to run, and one for
 * each suspect. */
#include "report/gate.h"

struct suite {
    pg_fail_on fail_on;
    pg_text cases, details; /* the details are those of the case in hand, unescaped */
    unsigned tests, failures;
};

/* jansson's strings are valid UTF-8, but XML has no way to write control characters, U+FFFE or U+FFFF. */
static void add_escaped(pg_text *out, const char *text, bool in_attribute)
{
    for (; *text; text++) {
        if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            pg_text_add(out, "\xef\xbf\xbd");
            text += 2;
        } else if (strchr("&<>\"", *text)) {
            pg_text_add(out, *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : "&quot;");
        } else if ((unsigned char)*text >= ' ' || (*text == '\n' && !in_attribute)) {
            pg_text_add_char(out, *text);
        } else {
            pg_text_add_char(out, ' ');
        }
    }
}

static void add_attribute(pg_text *out, const char *name, const char *value)
{
    pg_text_printf(out, " %s=\"", name);
    add_escaped(out, value, true);
    pg_text_add_char(out, '"');
}

static void open_case(struct suite *suite, const char *group, const char *name)
{
    suite->tests++;
    suite->details.size = 0;
    pg_text_add(&suite->cases, "    <testcase time=\"0\"");
    add_attribute(&suite->cases, "classname", group);
    add_attribute(&suite->cases, "name", name);
}

/* `judged` is an object with a verdict. What does not fail the gate is still shown, as the case's output. */
static void close_case(struct suite *suite, const json_t *judged, const char *message)
{
    pg_text *out = &suite->cases;
    bool fails = judged && pg_summary_fails(judged, suite->fail_on);

    suite->failures += fails;
    pg_text_add(out, fails ? ">\n      <failure" : ">\n      <system-out");
    if (fails) {
        add_attribute(out, "type", pg_text_in(judged, "verdict"));
        add_attribute(out, "message", message);
    }
    pg_text_add_char(out, '>');
    add_escaped(out, pg_text_string(&suite->details), false);
    pg_text_printf(out, "</%s>\n    </testcase>\n", fails ? "failure" : "system-out");
}

static void add_lines(pg_text *out, const char *label, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        pg_text_printf(out, "%s: %s\n", label, pg_text_at(list, i));
}

static void add_inputs(struct suite *suite, const json_t *summary)
{
    const json_t *problems = json_object_get(summary, "problems");

    open_case(suite, "precigraph", "the dumps are complete and comparable");
    add_lines(&suite->details, "problem", problems);
    add_lines(&suite->details, "notice", json_object_get(summary, "notices"));
    close_case(suite, json_array_size(problems) ? summary : NULL, pg_text_at(problems, 0));
}

static void add_graph(struct suite *suite, const json_t *graph)
{
    const json_t *coverage = json_object_get(graph, "coverage");
    char *name = pg_format("step %lld rank %lld", pg_count_in(graph, "step"), pg_count_in(graph, "rank"));

    open_case(suite, "precigraph", name);
    pg_text_printf(&suite->details, "verdict: %s; suspects: %lld; nodes: %lld", pg_text_in(graph, "verdict"),
                   pg_count_in(graph, "suspects"), pg_count_in(graph, "nodes"));
    if (json_is_number(coverage))
        pg_text_printf(&suite->details, "; matched: %lld; coverage: %.1f%%", pg_count_in(graph, "matched"),
                       100 * json_number_value(coverage));
    close_case(suite, graph, pg_text_string(&suite->details));
    free(name);
}

static void add_source(struct suite *suite, const json_t *suspect)
{
    const char *source = pg_text_in(suspect, "source"), *colon = strrchr(source, ':');

    if (!colon || !pg_view_is_digits(pg_view_of(colon + 1)))
        return;
    char *file = pg_format("%.*s", (int)(colon - source), source);
    add_attribute(&suite->cases, "file", file);
    add_attribute(&suite->cases, "line", colon + 1);
    pg_text_printf(&suite->details, "%s: %s\n", source, pg_text_in(suspect, "code"));
    free(file);
}

static void add_suspect(struct suite *suite, const json_t *suspect, size_t index)
{
    char *group =
        pg_format("precigraph.step%lld.rank%lld", pg_count_in(suspect, "step"), pg_count_in(suspect, "rank"));

    open_case(suite, group, pg_text_in(suspect, "node"));
    pg_text_printf(&suite->details, "suspect %zu, %s: %s\n", index + 1, pg_text_in(suspect, "verdict"),
                   pg_text_in(suspect, "reason"));
    add_source(suite, suspect);
    if (*pg_text_in(suspect, "golden"))
        pg_text_printf(&suite->details, "golden: %s\n", pg_text_in(suspect, "golden"));
    pg_describe_reach(&suite->details, suspect);
    close_case(suite, suspect, pg_text_in(suspect, "reason"));
    free(group);
}

void pg_junit_render(pg_text *out, const json_t *summary, pg_fail_on fail_on)
{
    const json_t *suspects = json_object_get(summary, "suspects"),
                 *graphs = json_object_get(summary, "graphs");
    struct suite suite = {fail_on};

    add_inputs(&suite, summary);
    for (size_t i = 0; i < json_array_size(suspects); i++)
        add_suspect(&suite, json_array_get(suspects, i), i);
    for (size_t i = 0; i < json_array_size(graphs); i++)
        add_graph(&suite, json_array_get(graphs, i));
    char *counts = pg_format("name=\"precigraph\" tests=\"%u\" failures=\"%u\" errors=\"0\" time=\"0\"",
                             suite.tests, suite.failures);
    pg_text_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n", counts);
    pg_text_printf(out, "  <testsuite %s skipped=\"0\">\n", counts);
    pg_text_add_view(out, pg_text_view(&suite.cases));
    pg_text_add(out, "  </testsuite>\n</testsuites>\n");
    free(counts);
    free(suite.cases.at);
    free(suite.details.at);
}
