/* cli/view.h: `precigraph view`: compares, builds or opens a result, and serves it until it is interrupted.
 */
#ifndef PG_CLI_VIEW_H
#define PG_CLI_VIEW_H
#include "cli/command.h"

int pg_run_view(pg_invocation *invocation); /* returns the exit status */
#endif
