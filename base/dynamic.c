#include "base/dynamic.h"

#include <dlfcn.h>
#include <string.h>

pg_status pg_load_functions(void *table, const char *library, const char *const *names, pg_error *err)
{
    void *handle = dlopen(library, RTLD_LAZY), *function = handle;

    for (size_t i = 0; function && names[i]; i++) {
        function = dlsym(handle, names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return function ? PG_OK
                    : pg_fail(err, PG_IO_FAILED, "%s; install the package with %s", dlerror(), library);
}
