/* `precigraph redump`. */
#include "report/redump.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/terminal.h"

static long long count_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_numbers(const char *what, const json_t *numbers)
{
    printf(", %s%s", what, json_array_size(numbers) == 1 ? "" : "s");
    for (size_t i = 0; i < json_array_size(numbers); i++)
        printf(" %lld", json_integer_value(json_array_get(numbers, i)));
}

static void print_choice(const char *side, const json_t *choice)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    const json_t *names = json_object_get(choice, "names");
    double size = (double)count_of(choice, "bytes") / 1000;
    size_t unit = 0;

    for (; size >= 999.5 && unit + 1 < PG_COUNT(units); unit++)
        size /= 1000;
    printf("%s: %zu name%s at level %s", side, json_array_size(names), json_array_size(names) == 1 ? "" : "s",
           json_string_value(json_object_get(choice, "level")));
    print_numbers("step", json_object_get(choice, "steps"));
    print_numbers("rank", json_object_get(choice, "ranks"));
    if (count_of(choice, "nodes"))
        printf("\n  about %.3g %s in %lld tensors; %lld other nodes are caught too", size, units[unit],
               count_of(choice, "tensors"), count_of(choice, "other_nodes"));
    putchar('\n');
}

static void print_plan(const json_t *plan, const char *folder)
{
    const json_t *files = json_object_get(plan, "files"), *notes = json_object_get(plan, "notes");

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (json_is_object(json_object_get(plan, pg_side_names[side])))
            print_choice(pg_side_names[side], json_object_get(plan, pg_side_names[side]));
    for (size_t i = 0; i < json_array_size(files); i++)
        printf("wrote %s/%s\n", folder, json_string_value(json_object_get(json_array_get(files, i), "name")));
    for (size_t i = 0; i < json_array_size(notes); i++)
        printf("notice: %s\n", json_string_value(json_object_get(json_array_get(notes, i), "text")));
}

int pg_run_redump(pg_invocation *invocation)
{
    const pg_options *options = &invocation->options;
    json_t *plan = NULL;
    pg_error err;

    if ((options->output ? pg_redump(&plan, invocation->operands[0], options, &err)
                         : pg_fail(&err, PG_BAD_INPUT, "redump needs -o DIR")) != PG_OK)
        return pg_print_failure(&err);
    if (invocation->json) {
        json_dumpf(plan, stdout, JSON_INDENT(1));
        putchar('\n');
    } else {
        print_plan(plan, options->output);
    }
    json_decref(plan);
    return PG_EXIT_PASS;
}
