/* What a stored comparison must hold to. */
#include "builder/build.h"
#include "compare/compare.h"
#include "tests/scratch.h"
#include "tests/unit.h"

TEST(a_stored_run_alone_may_have_no_golden_nodes)
{
    pg_graph *graph;
    pg_error err;

    scratch_file("dump.json", pg_view_of("{\"data\": {\"Torch.abs.0.forward\": {}}}"));
    assert_int_equal(pg_build_graph(&graph, scratch_path("."), &err), PG_OK);
    pg_comparison *comparison = pg_comparison_new(graph, NULL);
    assert_int_equal(pg_compare(comparison, &(pg_compare_settings){0}, &err), PG_OK);
    assert_true(pg_comparison_restore(comparison));
    PG_PUSH(comparison->standing[PG_GOLDEN], {PG_NONE, .state = PG_STATE_COUNT});
    assert_false(pg_comparison_restore(comparison));
    pg_comparison_free(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stored_run_alone_may_have_no_golden_nodes)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
