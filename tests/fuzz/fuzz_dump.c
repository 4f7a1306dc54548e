/* A byte that picks the match mode, then a target's three files and perhaps a golden's: through the
 * comparison and a result file to every output. */
#include "tests/fuzz/outputs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data + (size > 0), size - (size > 0)};
    pg_graph *target = take_graph(&input);
    pg_error err;

    if (!target)
        return 0;
    pg_comparison *comparison = pg_comparison_new(target, input.size ? take_graph(&input) : NULL);
    if (pg_compare(comparison, &(pg_compare_settings){size ? *data % 3 : 0}, &err) == PG_OK)
        check_stored(comparison);
    pg_comparison_free(comparison);
    return 0;
}
