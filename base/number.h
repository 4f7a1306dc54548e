/* base/number.h: exact conversion between doubles and decimal text.
 * A comparison converts millions of numbers; strtod and printf would take longer than all the rest. */
#ifndef PG_BASE_NUMBER_H
#define PG_BASE_NUMBER_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PG_NUMBER_ROOM = 48 }; /* bytes that a printer may touch */

/* The nearest double to digits * 10^exponent. False in the rare cases that need strtod. */
bool pg_decimal_to_double(double *out, uint64_t digits, int exponent);

/* The shortest text that reads back exactly, as Python spells it: 2.0, 1e-07, 1e+16, nan, -inf.
 * Both return the length and write no NUL. */
size_t pg_print_double(char *out, double number);
size_t pg_print_integer(char *out, int64_t number);
#endif
