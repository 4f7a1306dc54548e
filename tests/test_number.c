/* Number printing against printf and strtod. test_reader.c covers reading. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "tests/unit.h"

static const char *printed(double number)
{
    static char text[PG_NUMBER_ROOM];

    text[pg_print_double(text, number)] = '\0';
    return text;
}

/* Less the sign, point, exponent and the zeros at both ends. */
static size_t significant_digits(char *out, const char *text)
{
    size_t count = 0;

    for (; *text && *text != 'e'; text++)
        if (*text >= (count ? '0' : '1'))
            out[count++] = *text;
    while (count && out[count - 1] == '0')
        count--;
    out[count] = '\0';
    return count;
}

static void check_shortest(double number)
{
    char ours[PG_NUMBER_ROOM], theirs[PG_NUMBER_ROOM], text[PG_NUMBER_ROOM];
    int count = (int)significant_digits(ours, printed(number));

    if (strtod(printed(number), NULL) != number)
        fail_msg("%a prints as %s", number, printed(number));
    snprintf(text, sizeof text, "%.*e", count - 2, number);
    if (count > 1 && strtod(text, NULL) == number)
        fail_msg("%s is shorter than %s", text, printed(number));
    /* At a power of two the nearest text of this length may not read back. */
    snprintf(text, sizeof text, "%.*e", count - 1, number);
    significant_digits(theirs, text);
    if (strtod(text, NULL) == number)
        assert_string_equal(ours, theirs);
}

TEST(doubles_are_spelt_as_python_does)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {{0, "0.0"},
                 {-0.0, "-0.0"},
                 {2, "2.0"},
                 {-100, "-100.0"},
                 {0.1, "0.1"},
                 {1e-4, "0.0001"},
                 {1e-5, "1e-05"},
                 {1.5e-7, "1.5e-07"},
                 {1e15, "1000000000000000.0"},
                 {1e16, "1e+16"},
                 {1e23, "1e+23"},
                 {5e-324, "5e-324"},
                 {DBL_MAX, "1.7976931348623157e+308"},
                 {0.6 - 0.5, "0.09999999999999998"},
                 {NAN, "nan"},
                 {-NAN, "nan"},
                 {INFINITY, "inf"},
                 {-INFINITY, "-inf"}};

    for (size_t i = 0; i < PG_COUNT(cases); i++)
        assert_string_equal(printed(cases[i].number), cases[i].text);
}

TEST(random_doubles_print_shortest_and_read_back)
{
    for (int i = 0; i < 40000; i++) {
        uint64_t bits = random_bits();
        double wide;
        float narrow;

        memcpy(&wide, &bits, sizeof wide);
        memcpy(&narrow, &bits, sizeof narrow);
        double numbers[] = {wide, narrow, (1 + random_below(1000000)) / pow(10, random_below(12))};
        for (size_t j = 0; j < PG_COUNT(numbers); j++)
            if (isfinite(numbers[j]) && numbers[j] != 0)
                check_shortest(numbers[j]);
    }
}

TEST(powers_of_two_and_their_neighbours_print_shortest)
{
    for (int power = -1073; power <= 1023; power++) {
        check_shortest(ldexp(1, power));
        check_shortest(nextafter(ldexp(1, power), 0));
        check_shortest(nextafter(ldexp(1, power), INFINITY));
    }
}

TEST(integers_print_as_printf_does)
{
    static const int64_t edges[] = {0, -1, 9, 10, 99, 100, INT64_MAX, INT64_MIN};
    char ours[PG_NUMBER_ROOM], theirs[PG_NUMBER_ROOM];

    for (size_t i = 0; i < 20000; i++) {
        int64_t number = i < PG_COUNT(edges) ? edges[i] : (int64_t)random_bits() >> random_below(64);

        ours[pg_print_integer(ours, number)] = '\0';
        snprintf(theirs, sizeof theirs, "%" PRId64, number);
        assert_string_equal(ours, theirs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_are_spelt_as_python_does),
        cmocka_unit_test(random_doubles_print_shortest_and_read_back),
        cmocka_unit_test(powers_of_two_and_their_neighbours_print_shortest),
        cmocka_unit_test(integers_print_as_printf_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
