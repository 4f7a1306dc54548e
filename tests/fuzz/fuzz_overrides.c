/* One file, tried as a layer mapping, as pairs and as a policy on a pair of dumps. */
#include "base/files.h"
#include "compare/overrides.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static pg_graph *graphs[PG_SIDE_COUNT];

static void read_pair(void)
{
    pg_text text = {0};
    pg_error err;

    require(pg_read_file(&text, given_input("pair"), SIZE_MAX, &err) == PG_OK);
    pg_view files = {text.at + 1, text.size - 1};
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        graphs[side] = take_graph(&files);
    free(text.at);
}

static void compare_with(const pg_compare_settings *settings)
{
    pg_comparison *comparison = pg_comparison_new(graphs[PG_TARGET], graphs[PG_GOLDEN]);
    pg_map none_used = {0};
    pg_error err;

    comparison->borrows_graphs = true;
    if (pg_compare(comparison, settings, &err) == PG_OK)
        check_outputs(comparison);
    pg_comparison_free(comparison);
    free(settings->layers ? pg_layer_mapping_unused(settings->layers, &none_used) : NULL);
    free(settings->pins ? pg_pins_unused(settings->pins, &none_used) : NULL);
    free(settings->policy ? pg_policy_unused(settings->policy, &none_used) : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_compare_settings settings = {size % 3};
    const char *path = scratch_file("overrides", (pg_view){(const char *)data, size});
    pg_error err;

    if (!graphs[PG_TARGET])
        read_pair();
    pg_layer_mapping_read(&settings.layers, path, &err);
    pg_pins_read(&settings.pins, path, &err);
    pg_policy_read(&settings.policy, path, &err);
    if (settings.layers || settings.pins || settings.policy)
        compare_with(&settings);
    pg_layer_mapping_free(settings.layers);
    pg_pins_free(settings.pins);
    pg_policy_free(settings.policy);
    return 0;
}
