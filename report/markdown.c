/* Text from dumps goes into code spans: only there do GitHub and GitLab leave alone markup, links, mentions,
 * issue numbers and quick actions. */
#include "report/gate.h"

/* Escaping at most quadruples a text, which with these bounds keeps the whole within its limit. */
enum { SUSPECTS = 10, MESSAGES = 5, GRAPHS = 16, NAME_BYTES = 200, SENTENCE_BYTES = 400 };

static pg_view clipped(const char *text, size_t limit)
{
    size_t size = strnlen(text, limit);

    while (size && ((unsigned char)text[size] & 0xc0) == 0x80)
        size--;
    return (pg_view){text, size};
}

static void add_span(pg_text *out, pg_view text)
{
    size_t longest = 0;

    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.at[i] == '`' ? run + 1 : 0;
        longest = PG_MAX(longest, run);
    }
    for (size_t i = 0; i <= longest; i++)
        pg_text_add_char(out, '`');
    pg_text_add(out, longest || !text.size ? " " : "");
    for (size_t i = 0; i < text.size; i++)
        pg_text_add_char(out, (unsigned char)text.at[i] < ' ' ? (char)' ' : text.at[i]);
    pg_text_add(out, longest ? " " : "");
    for (size_t i = 0; i <= longest; i++)
        pg_text_add_char(out, '`');
}

static void add_code(pg_text *out, const char *text)
{
    pg_view shown = clipped(text, NAME_BYTES);

    add_span(out, shown);
    pg_text_add(out, text[shown.size] ? "..." : "");
}

/* A word of letters, or a number, that means nothing to any dialect. */
static bool is_plain(pg_view word)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'-";

    return strspn(word.at, letters) >= word.size || strspn(word.at, "0123456789.e+-%") >= word.size;
}

/* Brackets, stops and 's stay outside the span. */
static void add_word(pg_text *out, pg_view word)
{
    size_t start = word.size && *word.at == '(', end = word.size;

    while (end > start && strchr(".,;:)", word.at[end - 1]))
        end--;
    if (end > start + 2 && pg_view_ends((pg_view){word.at, end}, "'s"))
        end -= 2;
    pg_view core = {word.at + start, end - start};
    pg_text_add_view(out, (pg_view){word.at, start});
    (is_plain(core) ? pg_text_add_view : add_span)(out, core);
    pg_text_add_view(out, (pg_view){word.at + end, word.size - end});
}

/* Never at the start of a line, where even a number could begin a list. */
static void add_sentence(pg_text *out, const char *text)
{
    size_t size = clipped(text, SENTENCE_BYTES).size;

    for (size_t at = 0, length; at < size; at += length + 1) {
        length = PG_MIN(strcspn(text + at, " "), size - at);
        pg_text_add(out, at ? " " : "");
        add_word(out, (pg_view){text + at, length});
    }
    pg_text_add(out, text[size] ? "..." : "");
}

static const char *verdict_of(const json_t *judged)
{
    return pg_summary_fails(judged, PG_FAIL_ON_ERROR)     ? "error"
           : pg_summary_fails(judged, PG_FAIL_ON_WARNING) ? "warning"
                                                          : "pass";
}

static long long total(const json_t *graphs, const char *key)
{
    long long sum = 0;

    for (size_t i = 0; i < json_array_size(graphs); i++)
        sum += pg_count_in(json_array_get(graphs, i), key);
    return sum;
}

static void add_heading(pg_text *out, const json_t *summary)
{
    const json_t *graphs = json_object_get(summary, "graphs"),
                 *coverage = json_object_get(summary, "coverage");
    const char *verdict = verdict_of(summary), *target = pg_text_in(summary, "target"),
               *golden = pg_text_in(summary, "golden");

    pg_text_printf(out, "### %s precigraph: %s\n\n",
                   *verdict == 'e'   ? "❌"
                   : *verdict == 'w' ? "⚠️"
                                     : "✅",
                   verdict);
    add_code(out, target);
    if (*golden && strcmp(golden, target) != 0) {
        pg_text_add(out, " against ");
        add_code(out, golden);
    }
    if (json_is_number(coverage))
        pg_text_printf(out, ": %lld of %lld nodes matched, coverage %.1f%%.\n", total(graphs, "matched"),
                       total(graphs, "nodes"), 100 * json_number_value(coverage));
    else
        pg_text_printf(out, ": %lld nodes checked for NaN and Inf.\n", total(graphs, "nodes"));
}

static void add_messages(pg_text *out, const char *label, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list) && i < MESSAGES; i++) {
        pg_text_printf(out, "%s- %s ", i ? "" : "\n", label);
        add_sentence(out, pg_text_at(list, i));
        pg_text_add_char(out, '\n');
    }
    if (json_array_size(list) > MESSAGES)
        pg_text_printf(out, "- and %zu more in `summary.json`\n", json_array_size(list) - MESSAGES);
}

static void add_suspect(pg_text *out, const json_t *suspect, size_t index, bool with_place)
{
    const char *golden = pg_text_in(suspect, "golden");

    pg_text_printf(out, "%zu. ", index + 1);
    add_code(out, pg_text_in(suspect, "node"));
    if (with_place)
        pg_text_printf(out, " at step %lld, rank %lld", pg_count_in(suspect, "step"),
                       pg_count_in(suspect, "rank"));
    pg_text_printf(out, "\n    - **%s**: ", verdict_of(suspect));
    add_sentence(out, pg_text_in(suspect, "reason"));
    if (*pg_text_in(suspect, "source")) {
        pg_text_add(out, "\n    - ");
        add_code(out, pg_text_in(suspect, "source"));
        pg_text_add(out, ": ");
        add_code(out, pg_text_in(suspect, "code"));
    }
    if (*golden && strcmp(golden, pg_text_in(suspect, "node")) != 0) {
        pg_text_add(out, "\n    - golden: ");
        add_code(out, golden);
    }
    if (pg_count_in(suspect, "repeats") || pg_count_in(suspect, "consequences")) {
        pg_text_add(out, "\n    - ");
        pg_describe_reach(out, suspect);
    }
    pg_text_add_char(out, '\n');
}

static void add_suspects(pg_text *out, const json_t *summary)
{
    const json_t *graphs = json_object_get(summary, "graphs"),
                 *suspects = json_object_get(summary, "suspects");
    size_t shown = PG_MIN(json_array_size(suspects), SUSPECTS);

    if (shown)
        pg_text_add(out, "\n**Suspects, the likeliest cause first**\n\n");
    for (size_t i = 0; i < shown; i++)
        add_suspect(out, json_array_get(suspects, i), i, json_array_size(graphs) > 1);
    if (total(graphs, "suspects") > (long long)shown)
        pg_text_printf(out, "\nAnd %lld more; `precigraph view` lists them.\n",
                       total(graphs, "suspects") - (long long)shown);
}

/* The worst first, so that a long job's table still has the graphs that matter. */
static void add_graphs(pg_text *out, const json_t *graphs)
{
    static const char *const verdicts[] = {"error", "warning", "pass"};
    size_t shown = 0;

    pg_text_add(out, "\n| Step | Rank | Verdict | Suspects | Coverage |\n|--:|--:|---|--:|--:|\n");
    for (size_t turn = 0; turn < PG_COUNT(verdicts); turn++) {
        for (size_t i = 0; i < json_array_size(graphs) && shown < GRAPHS; i++) {
            const json_t *graph = json_array_get(graphs, i), *coverage = json_object_get(graph, "coverage");

            if (strcmp(verdict_of(graph), verdicts[turn]) != 0)
                continue;
            shown++;
            pg_text_printf(out, "| %lld | %lld | %s | %lld | ", pg_count_in(graph, "step"),
                           pg_count_in(graph, "rank"), verdicts[turn], pg_count_in(graph, "suspects"));
            if (json_is_number(coverage))
                pg_text_printf(out, "%.1f%% ", 100 * json_number_value(coverage));
            pg_text_add(out, "|\n");
        }
    }
    if (json_array_size(graphs) > shown)
        pg_text_printf(out, "\nAnd %zu more, none of them worse.\n", json_array_size(graphs) - shown);
}

void pg_markdown_render(pg_text *out, const json_t *summary)
{
    add_heading(out, summary);
    add_messages(out, "**Problem:**", json_object_get(summary, "problems"));
    add_suspects(out, summary);
    if (json_array_size(json_object_get(summary, "graphs")) > 1)
        add_graphs(out, json_object_get(summary, "graphs"));
    add_messages(out, "Notice:", json_object_get(summary, "notices"));
}
