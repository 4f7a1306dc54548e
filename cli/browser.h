/* cli/browser.h: opens a link that holds a secret in the user's browser. */
#ifndef PG_CLI_BROWSER_H
#define PG_CLI_BROWSER_H
#include <stdbool.h>

bool pg_has_display(void);
/* Every user can read a command line, so the browser is given a page in `private_folder` that leads on to the
 * link. Failure is silent: the link has been printed. */
void pg_open_browser(const char *link, const char *private_folder);
#endif
