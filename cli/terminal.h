/* cli/terminal.h: what the user reads. Text from dumps is printed without its control characters. */
#ifndef PG_CLI_TERMINAL_H
#define PG_CLI_TERMINAL_H
#include <jansson.h>

#include "base/error.h"

/* The verdict, the problems and the first suspects, on standard output. */
void pg_print_report(const json_t *summary);

/* Prints the message on standard error and returns the exit status 2. */
int pg_print_failure(const pg_error *err);
#endif
