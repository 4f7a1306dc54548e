/* The files in one folder of a kernel dump. Each is named <type>.<name>.<task>.<stream>.<time>, and what
 * follows says what it holds; a name too long for the file system is a number that mapping.csv explains. */
#include <dirent.h>
#include <strings.h>

#include "base/confine.h"
#include "base/files.h"
#include "builder/builder.h"
#include "builder/csv.h"
#include "builder/kernel_dump.h"

enum { MOST_SEGMENTS = 24, LEAST_SHORT_NAME = 8 };
typedef enum { NOT_OURS, RAW, STATISTICS, NPY, BARE_BYTES, DECODED_RECORD } file_kind;

struct file_name {
    file_kind kind;
    pg_view stem, type, name, format, dtype;
    pg_launch launch;
    pg_role role;
    uint32_t index;
};

static uint64_t number_in(pg_view digits)
{
    return strtoull(digits.at, NULL, 10);
}

/* task, stream, time; old files lack the stream, and FFTS+ adds four more. */
static bool parse_ids(pg_launch *launch, const pg_view *ids, size_t count)
{
    bool has_stream = count == 3 || count == 7;

    if (!has_stream && count != 2 && count != 6)
        return false;
    *launch = (pg_launch){number_in(ids[1 + has_stream]), .task = (uint32_t)number_in(ids[0]),
                          .stream = has_stream ? (uint32_t)number_in(ids[1]) : PG_UNSET_ID,
                          .context = count > 3 ? (uint32_t)number_in(ids[count - 3]) : PG_UNSET_ID,
                          .thread = count > 3 ? (uint32_t)number_in(ids[count - 2]) : PG_UNSET_ID};
    return true;
}

/* <io>.<slot>[.<more numbers>][.<format>[.<dtype>] | .<shape>][.npy] */
static file_kind parse_tensor(struct file_name *out, const pg_view *at, const pg_view *end)
{
    bool is_npy = pg_view_is(end[-1], "npy");

    if (end - at < 2 || (out->role = pg_role_named(*at)) == PG_ROLE_COUNT || !pg_view_is_digits(at[1]))
        return NOT_OURS;
    if (pg_view_is(end[-1], "json"))
        return DECODED_RECORD;
    out->index = (uint32_t)number_in(at[1]);
    for (at += 2, end -= is_npy; at < end && *at->at >= '0' && *at->at <= '9';)
        at++;
    out->format = at < end ? at[0] : out->format;
    out->dtype = at + 1 < end ? at[1] : out->dtype;
    return is_npy ? NPY : end - at == 2 ? BARE_BYTES : NOT_OURS;
}

static struct file_name parse_name(pg_view text)
{
    struct file_name name = {NOT_OURS, text, .format = {"", 0}, .dtype = {"", 0}};
    pg_view segments[MOST_SEGMENTS];
    size_t count = 0, end = 2;

    while (text.size && count < MOST_SEGMENTS)
        segments[count++] = pg_take_first_segment(&text);
    while (end < count && pg_view_is_digits(segments[end]))
        end++;
    if (text.size || count < 4 || !segments[1].size || !parse_ids(&name.launch, segments + 2, end - 2))
        return name;
    name.type = segments[0];
    name.name = segments[1];
    name.stem.size = (size_t)(segments[end - 1].at - name.stem.at) + segments[end - 1].size;
    name.kind = end == count ? RAW
                : end + 1 == count && pg_view_is(segments[end], "csv")
                    ? STATISTICS
                    : parse_tensor(&name, segments + end, segments + count);
    return name;
}

static bool is_statistics_table(const char *name)
{
    return strcasecmp(name, "statistic.csv") == 0;
}

static bool is_shortened(pg_view name)
{
    pg_view number = pg_take_first_segment(&name);

    return number.size >= LEAST_SHORT_NAME && pg_view_is_digits(number) &&
           (!name.size || pg_view_ends(name, "npy") || pg_view_is(name, "csv") || pg_view_ends(name, "json"));
}

bool pg_is_kernel_file(const char *name)
{
    return is_statistics_table(name) || strcmp(name, "mapping.csv") == 0 ||
           parse_name(pg_view_of(name)).kind != NOT_OURS;
}

struct folder {
    pg_kernel_dump *dump;
    const char *path;
    uint32_t part;
    pg_pool mapped;    /* the cells of mapping.csv, which are only ever read as text */
    pg_map originals;  /* from one of those to another */
    pg_pool converted; /* stems that have .npy or .json files */
    pg_text name;
};

static pg_status read_mapping(struct folder *folder, pg_error *err)
{
    char *path = pg_join_path(folder->path, "mapping.csv");
    pg_status status = PG_OK;
    pg_csv csv;

    if (pg_exists(path)) {
        for (pg_csv_open(&csv, path, err); pg_csv_next(&csv);) {
            pg_view short_name = pg_csv_cell(&csv, 0), original = pg_csv_cell(&csv, 1);

            if (pg_view_contains(short_name, "E+"))
                pg_csv_fail(&csv, "a spreadsheet has rounded the short name to %.40s; use the original file",
                            short_name.at);
            if (!original.size || original.size > PG_MAX_NAME || folder->mapped.bytes.count > PG_MAX_TEXT / 2)
                pg_csv_fail(&csv, "a row is a short name and an original one of at most %d bytes",
                            PG_MAX_NAME);
            uint32_t key = pg_pool_intern(&folder->mapped, short_name);
            pg_map_at(&folder->originals, key, pg_pool_intern(&folder->mapped, original));
        }
        status = pg_csv_close(&csv);
    }
    free(path);
    return status;
}

/* The mapping has the whole name or, for a file that was converted since, the number that it starts with. */
static struct file_name name_of(struct folder *folder, const char *file)
{
    pg_view spellings[] = {pg_view_of(file), {file, strcspn(file, ".")}};

    for (size_t i = 0; i < PG_COUNT(spellings); i++) {
        uint32_t key = pg_pool_find(&folder->mapped, spellings[i]);
        uint32_t original = key == PG_NONE ? PG_NONE : pg_map_get(&folder->originals, key);

        if (original != PG_NONE) {
            folder->name.size = 0;
            pg_text_printf(&folder->name, "%s%s", pg_pool_get(&folder->mapped, original).at,
                           file + spellings[i].size);
            return parse_name(pg_view_of(pg_text_string(&folder->name)));
        }
    }
    return parse_name(spellings[0]);
}

static pg_status read_file(struct folder *folder, const char *file, const char *path, pg_error *err)
{
    pg_kernel_dump *dump = folder->dump;
    struct file_name name = name_of(folder, file);
    bool is_record = name.kind != NOT_OURS && pg_view_is(name.type, "Opdebug");

    if (is_statistics_table(file))
        return pg_read_kernel_statistics(dump, path, pg_unknown_launch(folder->part), false, err);
    if (name.kind == NOT_OURS && is_shortened(pg_view_of(file)) && !pg_is_folder(path))
        pg_tally_add(&dump->unnamed, dump, path);
    if (name.kind == NOT_OURS || (name.kind == RAW && pg_pool_find(&folder->converted, name.stem) != PG_NONE))
        return PG_OK;
    if (is_record && name.kind == RAW)
        pg_tally_add(&dump->undecoded, dump, path);
    if (is_record || name.kind == DECODED_RECORD)
        return is_record && name.kind == DECODED_RECORD
                   ? pg_read_overflow_record(dump, path, folder->part, err)
                   : PG_OK;
    name.launch.part = folder->part;
    pg_name_launch(&name.launch, dump, name.type, name.name);
    if (name.kind == STATISTICS)
        return pg_read_kernel_statistics(dump, path, name.launch, true, err);
    pg_sighting sighting = {name.launch, name.index, .role = (uint8_t)name.role, .from_file = true};
    if (name.kind == RAW) {
        pg_read_raw_kernel(dump, path, sighting);
    } else if (name.kind == NPY) {
        pg_read_kernel_npy(dump, path, sighting, name.format, name.dtype);
    } else {
        pg_tally_add(&dump->shapeless, dump, path);
        sighting.value = pg_kernel_value(
            dump, &(pg_value){.form = pg_kernel_form(dump, name.dtype, name.format, pg_view_of(""), 0)});
        PG_PUSH(dump->sightings, sighting);
    }
    return PG_OK;
}

pg_status pg_read_kernel_part(pg_kernel_dump *dump, const char *path, uint32_t part, pg_error *err)
{
    if (!pg_is_folder(path))
        return pg_read_kernel_statistics(dump, path, pg_unknown_launch(part), false, err);
    struct folder folder = {dump, path, part};
    struct dirent **entries = NULL;
    int count = pg_scan_folder(path, &entries, versionsort);
    pg_status status = count < 0 ? pg_fail_errno(err, "list", path) : read_mapping(&folder, err);

    for (int i = 0; i < count; i++) {
        struct file_name name = name_of(&folder, entries[i]->d_name);

        if (name.kind == (pg_view_starts(name.stem, "Opdebug.") ? DECODED_RECORD : NPY))
            pg_pool_intern(&folder.converted, name.stem);
    }
    for (int i = 0; i < count; i++) {
        char *file = pg_join_path(path, entries[i]->d_name);

        if (status == PG_OK)
            status = read_file(&folder, entries[i]->d_name, file, err);
        free(file);
        free(entries[i]);
    }
    free(entries);
    free(folder.name.at);
    pg_pool_free(&folder.mapped);
    pg_pool_free(&folder.converted);
    pg_map_free(&folder.originals);
    return status;
}
