/* cli/browser.h: opens a link that holds a secret in the user's browser. */
#ifndef PG_CLI_BROWSER_H
#define PG_CLI_BROWSER_H
#include <stdbool.h>

bool pg_has_display(void);
/* Every user can read a command line, so the browser is given a private page that leads on to the link. It
 * lies in the home folder, as a snap cannot read /tmp. Returns its path, to unlink and free; or NULL,
 * silently: the link has been printed. */
char *pg_open_browser(const char *link);
#endif
