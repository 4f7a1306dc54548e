/* The JSON reader against jansson and strtod, on seeded generated input. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "builder/reader.h"
#include "tests/scratch.h"
#include "tests/unit.h"

static void add_space(pg_text *out)
{
    static const char *const spaces[] = {"", "", "", " ", "\n", "\r\n", "\t", "\n                   "};

    pg_text_add(out, RANDOM_OF(spaces));
}

static void add_digits(pg_text *out, uint32_t count)
{
    while (count--)
        pg_text_add_char(out, (char)('0' + (random_below(4) ? random_below(10) : 9 * random_below(2))));
}

static void add_number(pg_text *out, uint32_t exponent_bound)
{
    static const char *const exponents[] = {"e", "E", "e+", "e-", "E-0"};

    pg_text_add(out, random_below(2) ? "-" : "");
    if (random_below(3)) {
        pg_text_add_integer(out, 1 + random_below(9));
        add_digits(out, random_below(random_below(4) ? 3 : 24));
    } else {
        pg_text_add_char(out, '0');
    }
    if (random_below(4)) {
        pg_text_add(out, random_below(4) ? "." : ".00000");
        add_digits(out, 1 + random_below(22));
    }
    if (random_below(2))
        pg_text_printf(out, "%s%u", RANDOM_OF(exponents), random_below(exponent_bound));
}

static void add_string(pg_text *out)
{
    static const char *const pieces[] = {"a",
                                         "Module.layers.0.",
                                         "}",
                                         "\\n",
                                         "\\\"",
                                         "\\\\",
                                         "\\/",
                                         "\\b\\f\\r\\t",
                                         "\\u0041",
                                         "\\u00e9",
                                         "\\u4E2D",
                                         "\\ud83d\\ude00",
                                         "\xc3\xa9",
                                         "\xe4\xb8\xad",
                                         "\xf0\x9f\x98\x80",
                                         "\x7f",
                                         " "};

    pg_text_add_char(out, '"');
    for (uint32_t count = random_below(7); count; count--)
        pg_text_add(out, RANDOM_OF(pieces));
    pg_text_add_char(out, '"');
}

static void add_value(pg_text *out, int depth);

static void add_container(pg_text *out, int depth, bool is_object)
{
    pg_text_add_char(out, is_object ? '{' : '[');
    for (uint32_t count = random_below(6); count; count--) {
        add_space(out);
        if (is_object) {
            add_string(out);
            add_space(out);
            pg_text_add_char(out, ':');
        }
        add_value(out, depth + 1);
        pg_text_add(out, count > 1 ? "," : "");
    }
    add_space(out);
    pg_text_add_char(out, is_object ? '}' : ']');
}

static void add_value(pg_text *out, int depth)
{
    static const char *const literals[] = {"true", "false", "null"};
    uint32_t kind = random_below(depth < 4 ? 5 : 3);

    add_space(out);
    if (kind == 0)
        add_number(out, 280); /* jansson refuses an overflow */
    else if (kind == 1)
        add_string(out);
    else if (kind == 2)
        pg_text_add(out, RANDOM_OF(literals));
    else
        add_container(out, depth, kind == 3);
    add_space(out);
}

static json_t *read_value(pg_reader *reader)
{
    pg_json_type type = pg_reader_peek(reader);
    json_t *value = NULL;
    pg_view text;

    if (type == PG_JSON_OBJECT) {
        pg_reader_enter(reader);
        for (value = json_object(); pg_reader_next_key(reader, &text);) {
            char *key = pg_format("%.*s", PG_VIEW_ARGS(text));

            json_object_set_new(value, key, read_value(reader));
            free(key);
        }
    } else if (type == PG_JSON_ARRAY) {
        pg_reader_enter(reader);
        for (value = json_array(); pg_reader_next_item(reader);)
            json_array_append_new(value, read_value(reader));
    } else if (type == PG_JSON_STRING) {
        text = pg_reader_string(reader);
        value = json_stringn(text.at, text.size);
    } else if (type == PG_JSON_NUMBER) {
        value = json_real(pg_reader_number(reader).value);
    } else if (type != PG_JSON_NOTHING) {
        bool truth = pg_reader_literal(reader);

        value = type == PG_JSON_NULL ? json_null() : json_boolean(truth);
    }
    return value;
}

static pg_error last_error;

static pg_status skip_document(pg_view text)
{
    pg_reader reader;

    pg_reader_open(&reader, scratch_file("document.json", text), &last_error);
    pg_reader_skip(&reader);
    return pg_reader_close(&reader);
}

/* `reference` is the same document, perhaps with less space. Returns whether it is JSON. */
static bool check_against_jansson(pg_view text, pg_view reference)
{
    json_error_t problem;
    json_t *theirs =
        json_loadb(reference.at, reference.size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &problem);
    pg_reader reader;

    /* Python reads these, and so do we. */
    if (!theirs && (strstr(problem.text, "overflow") || strstr(problem.text, "Unicode") ||
                    strstr(problem.text, "\\u0000") || strstr(problem.text, "NUL byte")))
        return false;
    pg_reader_open(&reader, scratch_file("document.json", text), &last_error);
    json_t *ours = read_value(&reader);
    pg_status status = pg_reader_close(&reader);
    bool is_json = theirs;
    if (is_json ? status != PG_OK || !json_equal(ours, theirs) : status == PG_OK)
        fail_msg("jansson says '%s' and we give status %d for %.*s", problem.text, status,
                 PG_VIEW_ARGS(reference));
    json_decref(ours);
    json_decref(theirs);
    return is_json;
}

TEST(documents_read_as_jansson_reads_them)
{
    pg_text text = {0};

    for (int i = 0; i < 3000; i++) {
        text.size = 0;
        add_value(&text, 0);
        assert_true(check_against_jansson(pg_text_view(&text), pg_text_view(&text)));
        assert_int_equal(skip_document(pg_text_view(&text)), PG_OK);
    }
    free(text.at);
}

TEST(damaged_documents_are_refused_when_jansson_refuses_them)
{
    static const char bytes[] = "\"\\,:{}[]0.-+eu \n\x01\x80\xc0\xed\xf5";
    pg_text text = {0};
    int refused = 0;

    for (int i = 0; i < 8000; i++) {
        text.size = 0;
        add_container(&text, 2, i % 2);
        text.at[random_below(text.size)] = bytes[random_below(sizeof bytes - 1)];
        refused += !check_against_jansson(pg_text_view(&text), pg_text_view(&text));
    }
    assert_in_range(refused, 4000, 7900);
    free(text.at);
}

TEST(a_cut_at_any_byte_is_reported_as_a_cut)
{
    pg_text text = {0};

    pg_text_add(&text, "[NaN, Infinity, -Infinity");
    while (text.size < 6000) {
        pg_text_add_char(&text, ',');
        add_value(&text, 1);
    }
    for (size_t size = 0; size <= text.size; size++)
        if (skip_document((pg_view){text.at, size}) != PG_CUT_SHORT)
            fail_msg("after %zu bytes: %s", size, last_error.message);
    free(text.at);
}

TEST(any_byte_may_fall_on_the_edge_of_the_window)
{
    static const size_t edges[] = {PG_READER_WINDOW - PG_READER_LOOKAHEAD, PG_READER_WINDOW};
    pg_view document =
        pg_view_of("{\"key\" : [-1.25e-07, true, null], \"a\\ud83d\\ude00\xe4\xb8\xad\":\"\\n\"}");
    pg_text text = {0};

    for (size_t i = 0; i < PG_COUNT(edges); i++) {
        for (size_t shift = 0; shift <= document.size + 1; shift++) {
            text.size = 0;
            memset(pg_text_room(&text, edges[i]), ' ', edges[i]);
            text.size = edges[i] - shift;
            pg_text_add_view(&text, document);
            assert_true(check_against_jansson(pg_text_view(&text), document));
            assert_int_equal(skip_document((pg_view){text.at, text.size - 1}), PG_CUT_SHORT);
        }
    }
    free(text.at);
}

TEST(a_string_may_span_windows)
{
    static const char tail[] = "\\ud83d\\ude00\xf0\x9f\x98\x80\\\"\"  : 1}";
    pg_text text = {0};

    for (size_t shift = 0; shift <= sizeof tail; shift++) {
        text.size = 0;
        pg_text_add(&text, "{\"");
        memset(pg_text_room(&text, PG_READER_WINDOW), 'a', PG_READER_WINDOW);
        text.size = PG_READER_WINDOW - shift;
        pg_text_add(&text, tail);
        assert_true(check_against_jansson(pg_text_view(&text), pg_text_view(&text)));
    }
    free(text.at);
}

TEST(a_document_of_many_windows_reads_as_jansson_reads_it)
{
    pg_text text = {0};

    pg_text_add(&text, "[0");
    while (text.size < (size_t)12 * PG_READER_WINDOW) {
        pg_text_add_char(&text, ',');
        add_value(&text, 0);
    }
    pg_text_add_char(&text, ']');
    assert_true(check_against_jansson(pg_text_view(&text), pg_text_view(&text)));
    free(text.at);
}

static void add_hard_numbers(pg_text *text)
{
    uint64_t bits = random_bits() >> 2;
    double number;

    memcpy(&number, &bits, sizeof number);
    pg_text_printf(text, ",%.17g,%.17g,", number, (double)(float)ldexp(number, -ilogb(number)));
    /* Exactly between two doubles, and next to that. */
    pg_text_printf(text, "%llu", ((1ULL << 53 | bits >> 9 | 1) << random_below(11)) + random_below(3) - 1);
    pg_text_printf(text, ",%llu.5", 1ULL << 52 | bits >> 10);
}

TEST(numbers_read_as_strtod_reads_them)
{
    pg_text text = {0};
    pg_reader reader;
    int count = 0;

    pg_text_add(&text, "[Infinity,-Infinity,-0,-0.0,1e999,1e-999,5e-324,2.2250738585072011e-308,1e23,"
                       "18446744073709551615,18446744073709551616,1e18446744073709551617,0e99999");
    for (int i = 0; i < 40000; i++) {
        pg_text_add_char(&text, ',');
        add_number(&text, 345);
        add_hard_numbers(&text);
    }
    pg_text_add_char(&text, ']');
    pg_reader_open(&reader, scratch_file("numbers.json", pg_text_view(&text)), &last_error);
    assert_int_equal(pg_reader_peek(&reader), PG_JSON_ARRAY);
    pg_reader_enter(&reader);
    for (char *at = text.at; pg_reader_next_item(&reader) && pg_reader_peek(&reader); count++) {
        double theirs = strtod(at + 1, &at);
        pg_number ours = pg_reader_number(&reader);

        if (ours.value != theirs || !signbit(ours.value) != !signbit(theirs))
            fail_msg("%.*s reads as %a, not %a", PG_VIEW_ARGS(ours.text), ours.value, theirs);
    }
    assert_int_equal(pg_reader_close(&reader), PG_OK);
    assert_int_equal(count, 13 + 5 * 40000);
    free(text.at);
}

TEST(nan_is_a_number_and_lone_surrogates_are_replaced)
{
    pg_reader reader;

    pg_reader_open(&reader, scratch_file("odd.json", pg_view_of("NaN \"\\ud800\\u0041\\udc00\\u0000\"")),
                   &last_error);
    assert_int_equal(pg_reader_peek(&reader), PG_JSON_NUMBER);
    assert_true(isnan(pg_reader_number(&reader).value));
    assert_int_equal(pg_reader_peek(&reader), PG_JSON_STRING);
    assert_true(pg_view_is(pg_reader_string(&reader), "\uFFFDA\uFFFD\uFFFD"));
    assert_int_equal(pg_reader_close(&reader), PG_OK);
}

TEST(a_failure_names_its_line_even_windows_later)
{
    pg_text text = {0};

    pg_text_add_char(&text, '[');
    for (int line = 1; line < 200000; line++)
        pg_text_add(&text, "1,\r\n");
    pg_text_add(&text, "oops]");
    assert_int_equal(skip_document(pg_text_view(&text)), PG_BAD_INPUT);
    assert_non_null(strstr(last_error.message, "document.json:200000: expected a value but found 'o'"));
    free(text.at);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents_read_as_jansson_reads_them),
        cmocka_unit_test(damaged_documents_are_refused_when_jansson_refuses_them),
        cmocka_unit_test(a_cut_at_any_byte_is_reported_as_a_cut),
        cmocka_unit_test(any_byte_may_fall_on_the_edge_of_the_window),
        cmocka_unit_test(a_string_may_span_windows),
        cmocka_unit_test(a_document_of_many_windows_reads_as_jansson_reads_it),
        cmocka_unit_test(numbers_read_as_strtod_reads_them),
        cmocka_unit_test(nan_is_a_number_and_lone_surrogates_are_replaced),
        cmocka_unit_test(a_failure_names_its_line_even_windows_later),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
