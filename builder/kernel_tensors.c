/* Kernels' tensors, from .npy files and raw dumps. Nothing else describes them, so each is read once while
 * the graph is built, for the statistics by which edges are inferred and NaN and Inf are found. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "base/parallel.h"
#include "builder/kernel_dump.h"
#include "builder/kernel_raw.h"

enum { BLOCK = 2048, BLOCKS_AT_ONCE = 32, LANES = 4, WORKERS = 16 };

/* As with API dumps, a link is not followed. */
static pg_file_fault open_file(int *fd, uint64_t *size, const char *path)
{
    struct stat facts;

    if ((*fd = pg_open_path(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)) < 0)
        return errno == ENOENT ? PG_FILE_MISSING : errno == ELOOP ? PG_FILE_OUTSIDE : PG_FILE_UNREADABLE;
    if (fstat(*fd, &facts) == 0 && S_ISREG(facts.st_mode)) {
        *size = (uint64_t)facts.st_size;
        return PG_FILE_SOUND;
    }
    close(*fd);
    return PG_FILE_UNREADABLE;
}

struct pg_raw_listing {
    uint64_t file; /* a hash of its path and size */
    uint32_t inputs, count;
    pg_raw_tensor at[];
};

static pg_file_fault list_raw(pg_tensor *tensor, const char *path, int fd, uint64_t size)
{
    uint64_t file = pg_mix(pg_hash(path, strlen(path)), size);
    pg_raw_tensors listed = {0};

    if (tensor->listing && tensor->listing->file == file)
        return PG_FILE_SOUND;
    pg_file_fault fault = pg_list_raw_tensors(&listed, fd, size);
    if (!fault) {
        struct pg_raw_listing *listing = tensor->listing =
            pg_realloc(tensor->listing, 1, sizeof *listing + listed.count * sizeof *listed.at);

        *listing = (struct pg_raw_listing){file};
        PG_EACH (raw, listed) {
            listing->inputs += raw->role != PG_OUTPUT;
            listing->at[listing->count++] = *raw;
        }
    }
    free(listed.at);
    return fault;
}

static const pg_raw_tensor *find_raw(const struct pg_raw_listing *listing, pg_role role, uint32_t index)
{
    uint64_t place = (uint64_t)index + (role == PG_OUTPUT ? listing->inputs : 0);

    return place < listing->count && listing->at[place].role == role && listing->at[place].is_plain
               ? &listing->at[place]
               : NULL;
}

/* Takes the descriptor. */
static void adopt_raw(pg_tensor *tensor, int fd, uint64_t size, const pg_raw_tensor *raw)
{
    uint64_t stride = 1;

    if (tensor->is_open)
        close(tensor->fd);
    tensor->window.size = 0;
    *tensor = (pg_tensor){raw->element,        .rank = raw->rank,        .elements = raw->elements,
                          .start = raw->start, .is_open = true,          .fd = fd,
                          .file_size = size,   .window = tensor->window, .listing = tensor->listing};
    for (uint32_t axis = raw->rank; axis-- > 0; stride *= raw->shape[axis]) {
        tensor->shape[axis] = raw->shape[axis];
        tensor->strides[axis] = stride;
    }
}

static pg_file_fault open_tensor(pg_tensor *tensor, const char *path, pg_role role, uint32_t index)
{
    uint64_t size;
    int fd;

    if ((tensor->fault = open_file(&fd, &size, path)))
        return tensor->fault;
    if (pg_view_ends(pg_view_of(path), ".npy"))
        return pg_tensor_adopt(tensor, fd);
    pg_file_fault fault = list_raw(tensor, path, fd, size);
    const pg_raw_tensor *raw = fault ? NULL : find_raw(tensor->listing, role, index);
    if (raw) {
        adopt_raw(tensor, fd, size, raw);
    } else {
        close(fd);
        tensor->fault = fault ? fault : PG_FILE_DAMAGED;
    }
    return tensor->fault;
}

pg_file_fault pg_open_kernel_tensor(pg_tensor *tensor, const pg_graph *graph, uint32_t slot)
{
    const pg_slot *place = &graph->slots.at[slot];
    const char *name = pg_graph_string(graph, place->data_name).at;

    if (strchr(name, '/'))
        return tensor->fault = PG_FILE_OUTSIDE;
    char *path = pg_join_path(pg_graph_string(graph, graph->kernels.at[place->node].folder).at, name);
    open_tensor(tensor, path, place->role, pg_kernel_slot_index(graph, slot));
    free(path);
    return tensor->fault;
}

static uint32_t form_of(pg_kernel_dump *dump, pg_view dtype, pg_view format, const uint64_t *shape,
                        uint32_t rank, uint64_t elements)
{
    pg_text text = {0};

    pg_text_add_char(&text, '[');
    for (uint32_t axis = 0; axis < rank; axis++)
        pg_text_printf(&text, "%s%llu", axis ? ", " : "", (unsigned long long)shape[axis]);
    pg_text_add_char(&text, ']');
    uint32_t form = pg_kernel_form(dump, dtype, format, pg_text_view(&text), elements);
    free(text.at);
    return form;
}

static void report_fault(pg_kernel_dump *dump, const char *path, pg_file_fault fault)
{
    char *example =
        pg_format("%s %s", path, fault == PG_FILE_OUTSIDE ? "is a link" : pg_file_fault_phrases[fault]);

    pg_tally_add(&dump->unreadable, dump, example);
    free(example);
}

static void add_sighting(pg_kernel_dump *dump, pg_sighting sighting, uint32_t form, const char *path)
{
    sighting.value = pg_kernel_value(dump, &(pg_value){.form = form});
    sighting.data_name = path ? pg_dump_string(dump, pg_view_of(strrchr(path, '/') + 1)) : 0;
    PG_PUSH(dump->sightings, sighting);
}

void pg_read_kernel_npy(pg_kernel_dump *dump, const char *path, pg_sighting sighting, pg_view format,
                        pg_view dtype)
{
    static const char *const names[PG_NUMBER_TYPE_COUNT] = {
        "float64",     "float32",     "float16", "bfloat16", "float8_e5m2", "float8_e4m3",
        "float8_e8m0", "float4_e2m1", "int64",   "int32",    "int16",       "int8",
        "uint64",      "uint32",      "uint16",  "uint8",    "bool"};
    pg_tensor tensor = {0};

    if (open_tensor(&tensor, path, sighting.role, sighting.index)) {
        report_fault(dump, path, tensor.fault);
        add_sighting(dump, sighting, pg_kernel_form(dump, dtype, format, pg_view_of(""), 0), NULL);
    } else {
        /* The name has the type that the device worked in, which the file may have widened. */
        dtype = dtype.size ? dtype
                           : pg_view_of(tensor.element.parts > 1 ? "complex" : names[tensor.element.type]);
        add_sighting(dump, sighting, form_of(dump, dtype, format, tensor.shape, tensor.rank, tensor.elements),
                     path);
    }
    pg_tensor_free(&tensor);
}

void pg_read_raw_kernel(pg_kernel_dump *dump, const char *path, pg_sighting sighting)
{
    pg_raw_tensors listed = {0};
    uint64_t size;
    int fd;
    pg_file_fault fault = open_file(&fd, &size, path);

    if (!fault) {
        fault = pg_list_raw_tensors(&listed, fd, size);
        close(fd);
    }
    if (fault)
        report_fault(dump, path, fault);
    sighting.role = PG_ROLE_COUNT;
    if (!listed.count)
        PG_PUSH(dump->sightings, sighting);
    PG_EACH (raw, listed) {
        sighting.role = raw->role;
        sighting.index = raw->index;
        if (!raw->is_plain)
            pg_tally_add(&dump->tiled, dump, path);
        add_sighting(dump, sighting,
                     form_of(dump, pg_view_of(raw->dtype), pg_view_of(raw->format), raw->shape, raw->rank,
                             raw->elements),
                     raw->is_plain ? path : NULL);
    }
    free(listed.at);
}

struct lanes {
    double most[LANES], least[LANES], sum[LANES], squares[LANES];
};

static inline void add_number(struct lanes *lanes, size_t lane, double number)
{
    lanes->most[lane] = number > lanes->most[lane] ? number : lanes->most[lane];
    lanes->least[lane] = number < lanes->least[lane] ? number : lanes->least[lane];
    lanes->sum[lane] += number;
    lanes->squares[lane] += number * number;
}

static void add_numbers(struct lanes *total, const double *numbers, size_t count)
{
    struct lanes lanes = *total;
    size_t i = 0;

    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            add_number(&lanes, lane, numbers[i + lane]);
    for (; i < count; i++)
        add_number(&lanes, 0, numbers[i]);
    *total = lanes;
}

/* Both kinds of file are dense, and these statistics do not depend on the order. */
static void summarise(pg_value *value, pg_tensor *tensor, pg_widen *widen)
{
    struct lanes lanes = {{-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                          {INFINITY, INFINITY, INFINITY, INFINITY}};
    size_t size = tensor->element.size / tensor->element.parts;
    uint64_t count = tensor->elements * tensor->element.parts;
    double numbers[BLOCK], *stats = value->stats;

    for (uint64_t first = 0; first < count; first += BLOCK) {
        if (first % ((uint64_t)BLOCK * BLOCKS_AT_ONCE) == 0)
            pg_tensor_bytes(tensor, tensor->start + first * size,
                            PG_MIN(count - first, (uint64_t)BLOCK * BLOCKS_AT_ONCE) * size);
        size_t taken = PG_MIN(count - first, BLOCK);
        const char *bytes = pg_tensor_bytes(tensor, tensor->start + first * size, taken * size);
        if (!bytes)
            return;
        widen(numbers, bytes, taken, tensor->element.type);
        add_numbers(&lanes, numbers, taken);
    }
    stats[PG_MAXIMUM] = fmax(fmax(lanes.most[0], lanes.most[1]), fmax(lanes.most[2], lanes.most[3]));
    stats[PG_MINIMUM] = fmin(fmin(lanes.least[0], lanes.least[1]), fmin(lanes.least[2], lanes.least[3]));
    stats[PG_MEAN] = (lanes.sum[0] + lanes.sum[1] + lanes.sum[2] + lanes.sum[3]) / (double)count;
    stats[PG_NORM] = sqrt(lanes.squares[0] + lanes.squares[1] + lanes.squares[2] + lanes.squares[3]);
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        /* Only a NaN among the numbers makes one of their squares' sum. */
        stats[stat] = !count ? 0 : isnan(stats[PG_NORM]) || isnan(stats[stat]) ? NAN : stats[stat];
        value->stat_types[stat] = !count                                                 ? PG_STAT_NULL
                                  : stat <= PG_MINIMUM && tensor->element.type >= PG_I64 ? PG_STAT_INTEGER
                                                                                         : PG_STAT_FLOAT;
    }
}

struct survey {
    const pg_graph *graph;
    pg_widen *widen;
    pg_ids slots;
    pg_value *values;
};

static pg_status summarise_share(void *context, uint32_t worker, pg_error *err)
{
    const struct survey *survey = context;
    pg_tensor tensor = {0};

    (void)err;
    for (uint32_t i = worker; i < survey->slots.count; i += WORKERS) {
        survey->values[i] = *pg_slot_value(survey->graph, survey->slots.at[i]);
        if (!pg_open_kernel_tensor(&tensor, survey->graph, survey->slots.at[i]))
            summarise(&survey->values[i], &tensor, survey->widen);
    }
    pg_tensor_free(&tensor);
    return PG_OK;
}

void pg_summarise_kernel_tensors(pg_kernel_dump *dump, pg_widen *widen)
{
    pg_graph *graph = dump->graph;
    struct survey survey = {graph, widen};
    pg_error never;

    for (uint32_t slot = 0; slot < graph->slots.count; slot++)
        if (graph->slots.at[slot].data_name)
            PG_PUSH(survey.slots, slot);
    survey.values = pg_alloc(survey.slots.count, sizeof *survey.values);
    pg_parallel(PG_MIN(WORKERS, survey.slots.count), summarise_share, &survey, &never);
    for (uint32_t i = 0; i < survey.slots.count; i++)
        graph->slots.at[survey.slots.at[i]].value = pg_kernel_value(dump, &survey.values[i]);
    free(survey.values);
    free(survey.slots.at);
}
