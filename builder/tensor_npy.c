/* NumPy's .npy: a header such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, then the data.
 */
#include "builder/tensor_formats.h"

enum { LONGEST_HEADER = 65535 };

static const struct {
    char kind;
    pg_element element;
} descriptions[] = {
    {'f', {PG_F32, 4, 1}}, {'f', {PG_F16, 2, 1}},  {'f', {PG_F64, 8, 1}}, {'i', {PG_I64, 8, 1}},
    {'i', {PG_I32, 4, 1}}, {'i', {PG_I16, 2, 1}},  {'i', {PG_I8, 1, 1}},  {'u', {PG_U64, 8, 1}},
    {'u', {PG_U32, 4, 1}}, {'u', {PG_U16, 2, 1}},  {'u', {PG_U8, 1, 1}},  {'b', {PG_BOOL, 1, 1}},
    {'c', {PG_F32, 8, 2}}, {'c', {PG_F64, 16, 2}},
};

static void skip_any(pg_view *text, const char *characters)
{
    while (text->size && *text->at && strchr(characters, *text->at))
        *text = (pg_view){text->at + 1, text->size - 1};
}

static char take_char(pg_view *text)
{
    if (!text->size)
        return 0;
    text->size--;
    return *text->at++;
}

static bool take_number(uint64_t *number, pg_view *text)
{
    enum { MOST_DIGITS = 18 };
    pg_view digits = *text;

    skip_any(text, "0123456789");
    digits.size -= text->size;
    *number = 0;
    for (size_t i = 0; i < digits.size && i < MOST_DIGITS; i++)
        *number = *number * 10 + (uint64_t)(digits.at[i] - '0');
    return digits.size && digits.size <= MOST_DIGITS;
}

/* The rest of the header from the key's value on, less an opening quote; empty if the key is absent. */
static pg_view value_of(pg_view header, const char *key)
{
    const char *found = memmem(header.at, header.size, key, strlen(key));
    size_t start = found ? (size_t)(found - header.at) + strlen(key) : header.size;
    pg_view rest = {header.at + start, header.size - start};

    skip_any(&rest, "'\": ");
    return rest;
}

static bool has_room_for_axis(pg_tensor *tensor)
{
    return tensor->rank < PG_MAX_AXES || pg_tensor_fail(tensor, PG_FILE_TOO_LARGE);
}

static bool read_shape(pg_tensor *tensor, pg_view text)
{
    if (take_char(&text) != '(')
        return false;
    for (skip_any(&text, " "); !pg_view_starts(text, ")"); skip_any(&text, "L, "))
        if (!has_room_for_axis(tensor) || !take_number(&tensor->shape[tensor->rank++], &text))
            return false;
    return true;
}

/* A string is read as its characters, along one more axis. */
static bool read_description(pg_tensor *tensor, uint64_t *characters, pg_view text)
{
    char order = take_char(&text), kind = take_char(&text);
    uint64_t size;

    if (!take_number(&size, &text) || (order != '<' && order != '|' && order != '='))
        return false;
    if (kind == 'U' || kind == 'S') {
        tensor->element = kind == 'U' ? (pg_element){PG_U32, 4, 1} : (pg_element){PG_U8, 1, 1};
        *characters = size;
        return size > 0;
    }
    for (size_t i = 0; i < PG_COUNT(descriptions); i++) {
        tensor->element = descriptions[i].element;
        if (descriptions[i].kind == kind && tensor->element.size == size)
            return true;
    }
    return false;
}

bool pg_read_npy(pg_tensor *tensor, uint64_t *room)
{
    const char *head = pg_tensor_bytes(tensor, 0, 12);

    if (!head)
        return false;
    size_t width = head[6] == 1 ? 2 : 4, length = pg_little_endian(head + 8, width);
    if (length > LONGEST_HEADER)
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    pg_view header = {pg_tensor_bytes(tensor, 8 + width, length), length};
    if (!header.at)
        return false;
    pg_view description = value_of(header, "descr"), order = value_of(header, "fortran_order");
    bool fortran = pg_view_starts(order, "True");
    uint64_t characters = 0;
    if (!description.size || !(fortran || pg_view_starts(order, "False")) ||
        !read_shape(tensor, value_of(header, "shape")))
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    if (!read_description(tensor, &characters, description))
        return pg_tensor_fail(tensor, PG_FILE_UNSUPPORTED);
    if (characters && !has_room_for_axis(tensor))
        return false;

    uint64_t stride = PG_MAX(characters, 1); /* if it overflows, so does the count, which is checked */
    for (uint32_t i = 0; i < tensor->rank; i++) {
        uint32_t axis = fortran ? i : tensor->rank - 1 - i;

        tensor->strides[axis] = stride;
        stride *= tensor->shape[axis];
    }
    if (characters) {
        tensor->shape[tensor->rank] = characters;
        tensor->strides[tensor->rank++] = 1;
    }
    tensor->start = 8 + width + length;
    *room = tensor->file_size - tensor->start;
    return true;
}
