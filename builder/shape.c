#include "builder/shape.h"

#include <math.h>

uint64_t pg_count_elements(const char *shape)
{
    double count = (*shape == '[' || *shape == '(') && !shape[strspn(shape, "[](), 0123456789")];

    for (char *end; *(shape += strcspn(shape, "0123456789")); shape = end)
        count *= (double)strtoull(shape, &end, 10);
    return count < 0x1p63 ? (uint64_t)count : 0;
}

bool pg_respell_shape(pg_text *out, const char *text)
{
    text += pg_view_starts(pg_view_of(text), "torch.Size") ? strlen("torch.Size") : 0;
    if (*text != '[' && *text != '(')
        return false;
    out->size = 0;
    pg_text_add_char(out, '[');
    for (char *end; *(text += strspn(text, "[(, )]")); text = end) {
        double size = strtod(text, &end);

        if (end == text || !(size >= 0 && size < 0x1p53) || size != floor(size))
            return false;
        pg_text_add(out, out->size > 1 ? ", " : "");
        pg_text_add_integer(out, (int64_t)size);
    }
    pg_text_add_char(out, ']');
    return true;
}
