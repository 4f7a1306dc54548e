/* The containers, the JSON writer and the thread pool. */
#include <jansson.h>
#include <stdatomic.h>

#include "base/groups.h"
#include "base/json_write.h"
#include "base/parallel.h"
#include "base/pool.h"
#include "tests/unit.h"

TEST(written_strings_read_back_and_cannot_end_a_script)
{
    static const char *const pieces[][2] = {{"plain text, long enough to fill a vector"},
                                            {"a"},
                                            {"\""},
                                            {"\\"},
                                            {"\n"},
                                            {"\x01"},
                                            {"</script>"},
                                            {"\u4e2d"},
                                            {"\U0001f600"},
                                            {"\xff", "\uFFFD"},
                                            {"\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD"},
                                            {"\xc0\xaf", "\uFFFD\uFFFD"}};
    pg_text given = {0}, meant = {0}, written = {0};

    for (int i = 0; i < 5000; i++) {
        given.size = meant.size = written.size = 0;
        for (uint32_t count = random_below(12); count; count--) {
            const char *const *piece = RANDOM_OF(pieces);

            pg_text_add(&given, piece[0]);
            pg_text_add(&meant, piece[piece[1] != NULL]);
        }
        pg_json_view(&written, NULL, pg_text_view(&given));
        json_t *read = json_loads(pg_text_string(&written), JSON_DECODE_ANY, NULL);
        assert_non_null(read);
        assert_string_equal(json_string_value(read), pg_text_string(&meant));
        assert_null(strchr(written.at, '<'));
        json_decref(read);
    }
    free(given.at);
    free(meant.at);
    free(written.at);
}

TEST(a_pool_and_a_map_give_equal_keys_equal_ids)
{
    pg_pool pool = {0};
    pg_map map = {0};

    for (int i = 0; i < 20000; i++) {
        uint32_t key = random_below(5000), id = *pg_map_at(&map, key, map.entries.count);
        char *name = pg_format("%u", key);

        assert_int_equal(pg_pool_intern(&pool, pg_view_of(name)), id);
        assert_string_equal(pg_pool_get(&pool, id).at, name);
        free(name);
    }
    assert_int_equal(pg_pool_find(&pool, pg_view_of("5000")), PG_NONE);
    assert_int_equal(pg_map_get(&map, 5000), PG_NONE);
    pg_pool_free(&pool);
    pg_map_free(&map);
}

TEST(a_stored_pool_must_hold_c_strings)
{
    char bytes[] = "ab\0c";
    uint32_t ends[] = {3, 5};
    pg_pool sound = {{bytes, 5}, {ends, 2}}, with_nul = {{bytes, 5}, {ends + 1, 1}};

    assert_true(pg_pool_restore(&sound));
    assert_int_equal(pg_pool_find(&sound, pg_view_of("c")), 1);
    assert_false(pg_pool_restore(&with_nul));
    free(sound.index.cells);
    free(with_nul.index.cells);
}

TEST(groups_keep_the_order_of_their_members)
{
    static const uint32_t keys[] = {2, 0, PG_NONE, 2, 0}, expected[] = {1, 4, 0, 3};
    pg_groups groups = pg_group(NULL, PG_COUNT(keys), keys, 3);

    assert_memory_equal(groups.ids.at, expected, sizeof expected);
    assert_int_equal(pg_group_span(&groups, 1).count, 0);
    assert_int_equal(pg_group_span(&groups, 2).first, 2);
    pg_groups_free(&groups);
}

static pg_status add_index(void *sum, uint32_t index, pg_error *err)
{
    (void)err;
    *(atomic_uint *)sum += index;
    return PG_OK;
}

static pg_status nest(void *sum, uint32_t index, pg_error *err)
{
    return index < 50 ? pg_parallel(100, add_index, sum, err) : pg_fail(err, PG_BAD_INPUT, "task %u", index);
}

TEST(nested_tasks_each_run_once_and_the_first_failure_is_reported)
{
    atomic_uint sum = 0;
    pg_error err;

    pg_parallel_set_threads(8);
    assert_int_equal(pg_parallel(90, nest, &sum, &err), PG_BAD_INPUT);
    assert_int_equal(sum, 50 * 4950);
    assert_string_equal(err.message, "task 50");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_strings_read_back_and_cannot_end_a_script),
        cmocka_unit_test(a_pool_and_a_map_give_equal_keys_equal_ids),
        cmocka_unit_test(a_stored_pool_must_hold_c_strings),
        cmocka_unit_test(groups_keep_the_order_of_their_members),
        cmocka_unit_test(nested_tasks_each_run_once_and_the_first_failure_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
