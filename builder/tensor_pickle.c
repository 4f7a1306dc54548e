/* The pickle inside a .pt. It is read into a tree of inert values, in which a call is only a function's name
 * and its arguments; then the one call that rebuilds a tensor is looked up in that tree. */
#include "builder/tensor_formats.h"

enum { MOST_VALUES = 1024, MOST_WRAPPERS = 8 };

enum kind { OPAQUE, NUMBER, STRING, GLOBAL, TUPLE, CALL, DICT };
enum { CONJUGATED = 1, NEGATED = 2 }; /* all that is kept of a dict */

struct value {
    enum kind kind;
    pg_span items; /* in `items`; a call has its function and its arguments */
    int64_t number;
    pg_view text; /* a global's name, less its module */
};

struct machine {
    pg_view rest;
    uint32_t value_count, item_count, depth, mark_count;
    struct value values[MOST_VALUES]; /* 0 is opaque, and stands for whatever is absent */
    uint16_t items[MOST_VALUES], stack[MOST_VALUES], marks[MOST_VALUES], memo[MOST_VALUES];
};

/* Storage classes, and the dtypes of tensors on untyped storage. */
static const struct {
    const char *name;
    pg_element element;
} types[] = {
    {"FloatStorage", {PG_F32, 4, 1}},
    {"BFloat16Storage", {PG_BF16, 2, 1}},
    {"HalfStorage", {PG_F16, 2, 1}},
    {"DoubleStorage", {PG_F64, 8, 1}},
    {"LongStorage", {PG_I64, 8, 1}},
    {"IntStorage", {PG_I32, 4, 1}},
    {"ShortStorage", {PG_I16, 2, 1}},
    {"CharStorage", {PG_I8, 1, 1}},
    {"ByteStorage", {PG_U8, 1, 1}},
    {"BoolStorage", {PG_BOOL, 1, 1}},
    {"ComplexFloatStorage", {PG_F32, 8, 2}},
    {"ComplexDoubleStorage", {PG_F64, 16, 2}},
    {"float8_e4m3fn", {PG_F8_E4M3, 1, 1}},
    {"float8_e5m2", {PG_F8_E5M2, 1, 1}},
    {"float8_e8m0fnu", {PG_F8_E8M0, 1, 1}},
    {"float4_e2m1fn_x2", {PG_F4_E2M1, 1, 2}},
    {"uint16", {PG_U16, 2, 1}},
    {"uint32", {PG_U32, 4, 1}},
    {"uint64", {PG_U64, 8, 1}},
    {"complex32", {PG_F16, 4, 2}},
};

static bool take(pg_view *taken, struct machine *machine, uint64_t size)
{
    if (size > machine->rest.size)
        return false;
    *taken = (pg_view){machine->rest.at, size};
    machine->rest = (pg_view){machine->rest.at + size, machine->rest.size - size};
    return true;
}

static bool take_number(uint64_t *number, struct machine *machine, uint64_t size)
{
    pg_view bytes;

    if (size > sizeof *number || !take(&bytes, machine, size))
        return false;
    *number = pg_little_endian(bytes.at, size);
    return true;
}

static bool take_line(pg_view *line, struct machine *machine)
{
    const char *end = memchr(machine->rest.at, '\n', machine->rest.size);

    return end && take(line, machine, (size_t)(end - machine->rest.at) + 1) && line->size--;
}

static bool push_id(struct machine *machine, uint32_t id)
{
    if (machine->depth == MOST_VALUES)
        return false;
    machine->stack[machine->depth++] = (uint16_t)id;
    return true;
}

static bool push(struct machine *machine, struct value value)
{
    if (machine->value_count == MOST_VALUES)
        return false;
    machine->values[machine->value_count] = value;
    return push_id(machine, machine->value_count++);
}

static bool push_number(struct machine *machine, uint64_t size, bool is_signed)
{
    uint64_t bits;

    if (!take_number(&bits, machine, size))
        return false;
    if (is_signed && size && size < sizeof bits && bits >> (8 * size - 1))
        bits |= UINT64_MAX << 8 * size;
    return push(machine, (struct value){NUMBER, .number = (int64_t)bits});
}

/* Replaces the top `count` values by one that holds them. */
static bool gather(struct machine *machine, enum kind kind, uint32_t count)
{
    pg_span items = {machine->item_count, count};

    if (count > machine->depth || !pg_span_fits(items, MOST_VALUES))
        return false;
    machine->depth -= count;
    memcpy(machine->items + items.first, machine->stack + machine->depth, count * sizeof *machine->items);
    machine->item_count += count;
    return push(machine, (struct value){kind, items});
}

/* How many values follow the last mark, which is dropped; more than the stack holds if there is none. */
static uint32_t since_mark(struct machine *machine)
{
    return machine->mark_count && machine->marks[machine->mark_count - 1] <= machine->depth
               ? machine->depth - machine->marks[--machine->mark_count]
               : PG_NONE;
}

/* Pops `count` values into the dict, list or object below them. */
static bool fill(struct machine *machine, uint32_t count)
{
    if (count >= machine->depth)
        return false;
    machine->depth -= count;
    struct value *holder = &machine->values[machine->stack[machine->depth - 1]];
    for (uint32_t i = 0; holder->kind == DICT && i + 1 < count; i += 2) {
        const struct value *key = &machine->values[machine->stack[machine->depth + i]];

        if (key->kind == STRING && machine->values[machine->stack[machine->depth + i + 1]].number)
            holder->number |= pg_view_is(key->text, "conj")  ? CONJUGATED
                              : pg_view_is(key->text, "neg") ? NEGATED
                                                             : 0;
    }
    return true;
}

static bool use_memo(struct machine *machine, uint64_t width, bool put)
{
    uint64_t index;

    if (!take_number(&index, machine, width) || index >= MOST_VALUES || (put && !machine->depth))
        return false;
    if (put)
        machine->memo[index] = machine->stack[machine->depth - 1];
    return put || push_id(machine, machine->memo[index]);
}

static bool step(struct machine *machine, uint64_t opcode)
{
    uint64_t number;
    pg_view text, module;

    switch (opcode) {
    case 0x80: /* PROTO */
        return take_number(&number, machine, 1);
    case 'c': /* GLOBAL */
        return take_line(&module, machine) && take_line(&text, machine) &&
               push(machine, (struct value){GLOBAL, .text = text});
    case 'X': /* BINUNICODE */
        return take_number(&number, machine, 4) && take(&text, machine, number) &&
               push(machine, (struct value){STRING, .text = text});
    case 'K': /* BININT1, BININT2, BININT */
    case 'M':
    case 'J':
        return push_number(machine, opcode == 'K' ? 1 : opcode == 'M' ? 2 : 4, opcode == 'J');
    case 0x8a: /* LONG1 */
        return take_number(&number, machine, 1) && push_number(machine, number, true);
    case 0x88: /* NEWTRUE, NEWFALSE */
    case 0x89:
        return push(machine, (struct value){NUMBER, .number = opcode == 0x88});
    case 'G': /* BINFLOAT */
        return take(&text, machine, 8) && push_id(machine, 0);
    case 'N': /* NONE, EMPTY_LIST */
    case ']':
        return push_id(machine, 0);
    case '}': /* EMPTY_DICT */
        return push(machine, (struct value){DICT});
    case '(': /* MARK */
        if (machine->mark_count == MOST_VALUES)
            return false;
        machine->marks[machine->mark_count++] = (uint16_t)machine->depth;
        return true;
    case ')': /* EMPTY_TUPLE, TUPLE1 to TUPLE3 */
    case 0x85:
    case 0x86:
    case 0x87:
        return gather(machine, TUPLE, opcode == ')' ? 0 : (uint32_t)opcode - 0x84);
    case 't': /* TUPLE */
        return gather(machine, TUPLE, since_mark(machine));
    case 'R': /* REDUCE, NEWOBJ */
    case 0x81:
        return gather(machine, CALL, 2);
    case 'a': /* APPEND, BUILD, SETITEM */
    case 'b':
    case 's':
        return fill(machine, opcode == 's' ? 2 : 1);
    case 'e': /* APPENDS, SETITEMS */
    case 'u':
        return fill(machine, since_mark(machine));
    case 'q': /* BINPUT, LONG_BINPUT */
    case 'r':
        return use_memo(machine, opcode == 'q' ? 1 : 4, true);
    case 'h': /* BINGET, LONG_BINGET */
    case 'j':
        return use_memo(machine, opcode == 'h' ? 1 : 4, false);
    default: /* BINPERSID leaves the storage's description where it is */
        return opcode == 'Q';
    }
}

static const struct value *item(const struct machine *machine, const struct value *holder, uint32_t index)
{
    return &machine->values[index < holder->items.count ? machine->items[holder->items.first + index] : 0];
}

static bool is_named(const struct value *value, const char *name)
{
    return value->kind == GLOBAL && pg_view_is(value->text, name);
}

static bool read_count(uint64_t *count, const struct value *value)
{
    *count = (uint64_t)value->number;
    return value->kind == NUMBER && value->number >= 0;
}

/* (storage, offset, shape, strides, requires_grad, hooks, [dtype,] [metadata]) */
static bool read_arguments(pg_tensor *tensor, pg_storage *storage, const struct machine *machine,
                           const struct value *arguments, bool untyped)
{
    const struct value *id = item(machine, arguments, 0), *key = item(machine, id, 2),
                       *shape = item(machine, arguments, 2), *strides = item(machine, arguments, 3),
                       *type = untyped ? item(machine, arguments, 6) : item(machine, id, 1),
                       *metadata = item(machine, arguments, untyped ? 7 : 6);
    bool sound = key->kind == STRING && key->text.size < sizeof storage->key &&
                 read_count(&storage->offset, item(machine, arguments, 1)) && shape->kind == TUPLE &&
                 shape->items.count == strides->items.count;

    if (shape->kind == TUPLE && shape->items.count > PG_MAX_AXES)
        return pg_tensor_fail(tensor, PG_FILE_TOO_LARGE);
    for (; sound && tensor->rank < shape->items.count; tensor->rank++)
        sound = read_count(&tensor->shape[tensor->rank], item(machine, shape, tensor->rank)) &&
                read_count(&tensor->strides[tensor->rank], item(machine, strides, tensor->rank));
    if (!sound)
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    memset(storage->key, 0, sizeof storage->key);
    memcpy(storage->key, key->text.at, key->text.size);
    tensor->negated = metadata->kind == DICT && metadata->number & NEGATED;
    for (size_t i = 0; i < PG_COUNT(types); i++) {
        if (is_named(type, types[i].name)) {
            tensor->element = types[i].element;
            tensor->conjugated =
                metadata->kind == DICT && metadata->number & CONJUGATED && tensor->element.parts == 2;
            return true;
        }
    }
    return pg_tensor_fail(tensor, PG_FILE_UNSUPPORTED);
}

bool pg_read_pickle(pg_tensor *tensor, pg_storage *storage, pg_view pickle)
{
    struct machine machine; /* clearing all of it would take longer than a small tensor's comparison */
    uint64_t opcode = 0;

    machine.rest = pickle;
    machine.values[0] = (struct value){OPAQUE};
    machine.value_count = 1;
    machine.item_count = machine.depth = machine.mark_count = 0;
    memset(machine.memo, 0, sizeof machine.memo);
    while (opcode != '.')
        if (!take_number(&opcode, &machine, 1) || (opcode == '.' ? !machine.depth : !step(&machine, opcode)))
            return pg_tensor_fail(tensor, PG_FILE_DAMAGED);

    const struct value *call = &machine.values[machine.stack[machine.depth - 1]];
    const struct value *function = item(&machine, call, 0), *arguments = item(&machine, call, 1);
    for (int i = 0; i < MOST_WRAPPERS; i++) {
        if (is_named(function, "_rebuild_from_type_v2")) { /* (rebuild, class, arguments, state) */
            function = item(&machine, arguments, 0);
            arguments = item(&machine, arguments, 2);
        } else if (is_named(function, "_rebuild_parameter") ||
                   is_named(function, "_rebuild_parameter_with_state")) {
            call = item(&machine, arguments, 0);
            function = item(&machine, call, 0);
            arguments = item(&machine, call, 1);
        }
    }
    bool untyped = is_named(function, "_rebuild_tensor_v3");
    if (!untyped && !is_named(function, "_rebuild_tensor_v2") && !is_named(function, "_rebuild_npu_tensor"))
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    return read_arguments(tensor, storage, &machine, arguments, untyped);
}
