/* cli/stop.h: how the commands that serve learn that they are to stop. */
#ifndef PG_CLI_STOP_H
#define PG_CLI_STOP_H
#include <stdbool.h>

void pg_catch_stop_signals(void);
/* Each takes one SIGINT, SIGTERM or SIGHUP. */
bool pg_stop_was_asked(void);
void pg_wait_for_stop(void);
#endif
