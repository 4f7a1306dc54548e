#include "cli/terminal.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/gate.h"

enum { SHOWN = 5 };

static void print_safely(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;

        at += c1_control;
        fputc(*at < ' ' || *at == 0x7f || c1_control ? ' ' : *at, out);
    }
}

int pg_print_failure(const pg_error *err)
{
    fputs("precigraph: ", stderr);
    print_safely(stderr, err->message);
    fputc('\n', stderr);
    return PG_EXIT_TROUBLE;
}

static void print_styled(const char *style, const char *text)
{
    bool colored = isatty(STDOUT_FILENO) && !getenv("NO_COLOR");

    if (colored)
        printf("\033[%sm", style);
    print_safely(stdout, text);
    if (colored)
        fputs("\033[0m", stdout);
}

static void print_verdict(const char *verdict)
{
    print_styled(strcmp(verdict, "pass") == 0      ? "1;32"
                 : strcmp(verdict, "warning") == 0 ? "1;33"
                                                   : "1;31",
                 verdict);
}

static const char *plural(long long count)
{
    return count == 1 ? "" : "s";
}

/* Where a merged node ran. */
static void print_origin(const json_t *origin)
{
    const json_t *ranks = json_object_get(origin, "ranks");

    if (!origin)
        return;
    fputs("\n   ", stdout);
    print_safely(stdout, pg_text_in(origin, "node"));
    printf(" on rank%s", plural((long long)json_array_size(ranks)));
    for (size_t i = 0; i < json_array_size(ranks); i++)
        printf("%s %lld", i ? "," : "", (long long)json_integer_value(json_array_get(ranks, i)));
    if (json_array_size(ranks) > 1 && json_is_integer(json_object_get(origin, "rank_at_fault")))
        printf("; it is off on rank %lld", pg_count_in(origin, "rank_at_fault"));
}

static void print_suspect(const json_t *suspect, size_t index, bool with_place)
{
    pg_text reach = {0};

    printf("\n%zu. ", index + 1);
    print_styled("1", pg_text_in(suspect, "node"));
    fputs("  ", stdout);
    print_verdict(pg_text_in(suspect, "verdict"));
    if (with_place)
        printf("  step %lld rank %lld", pg_count_in(suspect, "step"), pg_count_in(suspect, "rank"));
    fputs("\n   ", stdout);
    print_safely(stdout, pg_text_in(suspect, "reason"));
    if (*pg_text_in(suspect, "source")) {
        fputs("\n   ", stdout);
        print_styled("36", pg_text_in(suspect, "source"));
        fputs("  ", stdout);
        print_styled("2", pg_text_in(suspect, "code"));
    }
    if (*pg_text_in(suspect, "golden") &&
        strcmp(pg_text_in(suspect, "golden"), pg_text_in(suspect, "node")) != 0) {
        fputs("\n   golden: ", stdout);
        print_safely(stdout, pg_text_in(suspect, "golden"));
    }
    print_origin(json_object_get(suspect, "origin"));
    pg_describe_reach(&reach, suspect);
    if (reach.size)
        printf("\n   %s", pg_text_string(&reach));
    free(reach.at);
    putchar('\n');
}

static void print_list(const json_t *list, const char *label, const char *style)
{
    for (size_t i = 0; i < json_array_size(list) && i < SHOWN; i++) {
        const char *text = json_string_value(json_array_get(list, i));

        print_styled(style, label);
        fputs(": ", stdout);
        print_safely(stdout, text ? text : "");
        putchar('\n');
    }
    if (json_array_size(list) > SHOWN)
        printf("and %zu more; --json lists them\n", json_array_size(list) - SHOWN);
}

void pg_print_report(const json_t *summary)
{
    const json_t *graphs = json_object_get(summary, "graphs"),
                 *suspects = json_object_get(summary, "suspects");
    const json_t *coverage = json_object_get(summary, "coverage");
    const char *basis = pg_text_in(json_array_get(graphs, 0), "basis");
    long long nodes = 0, matched = 0, found = 0;

    for (size_t i = 0; i < json_array_size(graphs); i++) {
        nodes += pg_count_in(json_array_get(graphs, i), "nodes");
        matched += pg_count_in(json_array_get(graphs, i), "matched");
        found += pg_count_in(json_array_get(graphs, i), "suspects");
    }
    fputs("verdict: ", stdout);
    print_verdict(pg_text_in(summary, "verdict"));
    printf("  (%lld suspect%s; ", found, plural(found));
    if (json_is_number(coverage))
        printf("%lld of %lld nodes matched, coverage %.1f%%", matched, nodes,
               100 * json_number_value(coverage));
    else
        printf("%lld nodes", nodes);
    printf(json_array_size(graphs) == 1 ? ")\n" : "; %zu graphs)\n", json_array_size(graphs));
    print_list(json_object_get(summary, "problems"), "problem", "31");
    print_list(json_object_get(summary, "notices"), "notice", "2");
    for (size_t i = 0; i < json_array_size(suspects) && i < SHOWN; i++)
        print_suspect(json_array_get(suspects, i), i, json_array_size(graphs) > 1);
    if (found > SHOWN)
        printf("\nand %lld more; `precigraph view` or --json lists them\n", found - SHOWN);
    if (json_is_number(coverage) && strcmp(pg_text_in(summary, "verdict"), "error") != 0 &&
        (strcmp(basis, "statistics") == 0 ||
         (strcmp(basis, "tensor") == 0 &&
          !pg_count_in(json_object_get(json_array_get(graphs, 0), "tensors"), "compared"))))
        puts("\nStatistics cannot see values that only change places, as in a permutation or a wrong "
             "transpose.");
}
