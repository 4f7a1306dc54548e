#include "builder/kernel_raw.h"

#include "base/files.h"

enum { LONGEST_HEADER = 16 << 20, MOST_TENSORS = 4096 };
enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 };

struct field {
    uint64_t number, value;
    pg_view bytes; /* of a delimited field; else .at is NULL */
};

/* A failure empties the view and sets .at to NULL. */
static uint64_t take_varint(pg_view *bytes)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && bytes->size; shift += 7) {
        uint8_t byte = (uint8_t)*bytes->at++;

        bytes->size--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *bytes = (pg_view){0};
    return 0;
}

static bool take_field(struct field *field, pg_view *message)
{
    if (!message->size)
        return false;
    uint64_t tag = take_varint(message), type = tag & 7;
    *field = (struct field){tag >> 3, type == VARINT || type == DELIMITED ? take_varint(message) : 0};
    uint64_t size = type == VARINT ? 0 : type == DELIMITED ? field->value : type == FIXED64 ? 8 : 4;
    if (!message->at || size > message->size || (type > DELIMITED && type != FIXED32)) {
        *message = (pg_view){0};
        return false;
    }
    if (type == DELIMITED)
        field->bytes = (pg_view){message->at, size};
    *message = (pg_view){message->at + size, message->size - size};
    return true;
}

static bool add_axis(pg_raw_tensor *tensor, uint64_t size)
{
    if (tensor->rank == PG_MAX_AXES)
        return false;
    tensor->shape[tensor->rank++] = size;
    return !__builtin_mul_overflow(tensor->elements, size, &tensor->elements);
}

/* The sizes come packed, or one to a field. */
static bool read_shape(pg_raw_tensor *tensor, pg_view message)
{
    bool sound = true;

    for (struct field field; sound && take_field(&field, &message);) {
        if (field.number == 1 && !field.bytes.at)
            sound = add_axis(tensor, field.value);
        while (field.number == 1 && sound && field.bytes.size)
            sound = add_axis(tensor, take_varint(&field.bytes)) && field.bytes.at;
    }
    return sound && message.at;
}

static void name_codes(pg_raw_tensor *tensor, uint64_t dtype, uint64_t format)
{
    static const struct {
        const char *name;
        pg_element element;
    } dtypes[] = {[1] = {"float32", {PG_F32, 4, 1}},
                  {"float16", {PG_F16, 2, 1}},
                  {"int8", {PG_I8, 1, 1}},
                  {"uint8", {PG_U8, 1, 1}},
                  {"int16", {PG_I16, 2, 1}},
                  {"uint16", {PG_U16, 2, 1}},
                  {"int32", {PG_I32, 4, 1}},
                  {"int64", {PG_I64, 8, 1}},
                  {"uint32", {PG_U32, 4, 1}},
                  {"uint64", {PG_U64, 8, 1}},
                  {"bool", {PG_BOOL, 1, 1}},
                  {"float64", {PG_F64, 8, 1}},
                  [27] = {"bfloat16", {PG_BF16, 2, 1}}};
    static const char *const formats[] = {"NCHW", "NHWC", "ND", "NC1HWC0", "FRACTAL_Z", [29] = "FRACTAL_NZ"};
    enum { LAST_PLAIN_FORMAT = 2 };
    bool known = dtype < PG_COUNT(dtypes) && dtypes[dtype].name;

    tensor->dtype = known ? dtypes[dtype].name : "unknown";
    tensor->format = format < PG_COUNT(formats) && formats[format] ? formats[format] : "unknown";
    tensor->element = dtypes[known ? dtype : 0].element;
    /* The device rounds a buffer's size up, so there may be bytes to spare. */
    tensor->is_plain =
        known && format <= LAST_PLAIN_FORMAT && tensor->elements <= tensor->size / tensor->element.size;
}

static bool read_tensor(pg_raw_tensor *tensor, pg_view message)
{
    uint64_t dtype = 0, format = 0;

    for (struct field field; take_field(&field, &message);) {
        if (field.number == 1)
            dtype = field.value;
        else if (field.number == 2)
            format = field.value;
        else if (field.number == 3 && !read_shape(tensor, field.bytes))
            return false;
        else if (field.number == (tensor->role == PG_OUTPUT ? 6 : 5))
            tensor->size = field.value;
    }
    name_codes(tensor, dtype, format);
    return message.at;
}

static pg_file_fault list_tensors(pg_raw_tensors *out, pg_view header, uint64_t file_size)
{
    uint64_t start = sizeof(uint64_t) + header.size;

    for (int outputs = 0; outputs <= 1; outputs++) {
        pg_view message = header;
        uint32_t index = 0;

        for (struct field field; take_field(&field, &message);) {
            if (field.number != (outputs ? 3 : 4))
                continue;
            pg_raw_tensor tensor = {index++, outputs ? PG_OUTPUT : PG_ARGUMENT, .elements = 1,
                                    .start = start};
            if (!read_tensor(&tensor, field.bytes))
                return tensor.rank == PG_MAX_AXES ? PG_FILE_TOO_LARGE : PG_FILE_DAMAGED;
            if (out->count == MOST_TENSORS)
                return PG_FILE_TOO_LARGE;
            if (tensor.size > file_size - start)
                return PG_FILE_CUT;
            start += tensor.size;
            PG_PUSH(*out, tensor);
        }
        if (!message.at)
            return PG_FILE_DAMAGED;
    }
    return PG_FILE_SOUND;
}

pg_file_fault pg_list_raw_tensors(pg_raw_tensors *out, int fd, uint64_t file_size)
{
    uint64_t size = 0;

    out->count = 0;
    if (pg_read_at(fd, &size, sizeof size, 0) != sizeof size || file_size < sizeof size)
        return PG_FILE_CUT;
    if (size > LONGEST_HEADER)
        return PG_FILE_DAMAGED;
    if (size > file_size - sizeof size)
        return PG_FILE_CUT;
    char *header = pg_realloc(NULL, size + 1, 1);
    pg_file_fault fault = pg_read_at(fd, header, size, sizeof size) == (int64_t)size
                              ? list_tensors(out, (pg_view){header, size}, file_size)
                              : PG_FILE_UNREADABLE;
    free(header);
    out->count = fault ? 0 : out->count;
    return fault;
}
