/* PyTorch's .pt: a ZIP of stored entries under one top folder. Local headers hold no sizes, so the entries
 * are found through the central directory. */
#include "builder/tensor_formats.h"

enum { END_SIZE = 22, LOCATOR_SIZE = 20, END64_SIZE = 56, ENTRY_SIZE = 46, LOCAL_SIZE = 30 };
enum { TAIL = 2048, LARGEST_DIRECTORY = 1 << 20, LARGEST_PICKLE = 1 << 16 };

struct extent {
    uint64_t offset, size;
};

static bool find_directory(struct extent *directory, pg_tensor *tensor)
{
    size_t size = PG_MIN(tensor->file_size, TAIL);
    const char *tail = pg_tensor_bytes(tensor, tensor->file_size - size, size), *end = NULL;

    for (size_t back = END_SIZE; tail && !end && back <= size; back++)
        if (memcmp(tail + size - back, "PK\5\6", 4) == 0)
            end = tail + size - back;
    if (!end)
        return pg_tensor_fail(tensor, PG_FILE_CUT);
    *directory = (struct extent){pg_little_endian(end + 16, 4), pg_little_endian(end + 12, 4)};
    if (end - tail >= LOCATOR_SIZE && memcmp(end - LOCATOR_SIZE, "PK\6\7", 4) == 0) {
        if (!(end = pg_tensor_bytes(tensor, pg_little_endian(end - LOCATOR_SIZE + 8, 8), END64_SIZE)) ||
            memcmp(end, "PK\6\6", 4) != 0)
            return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
        *directory = (struct extent){pg_little_endian(end + 48, 8), pg_little_endian(end + 40, 8)};
    }
    return directory->size <= LARGEST_DIRECTORY || pg_tensor_fail(tensor, PG_FILE_DAMAGED);
}

/* ZIP64 lists, in a fixed order, those of the entry's numbers that did not fit into 32 bits. */
static struct extent extent_of(const char *entry, pg_view extra)
{
    uint64_t numbers[] = {pg_little_endian(entry + 24, 4), pg_little_endian(entry + 20, 4),
                          pg_little_endian(entry + 42, 4)};

    for (size_t at = 0; at + 4 <= extra.size; at += 4 + pg_little_endian(extra.at + at + 2, 2)) {
        if (pg_little_endian(extra.at + at, 2) != 1)
            continue;
        for (size_t i = 0, field = at + 4; i < PG_COUNT(numbers) && field + 8 <= extra.size; i++) {
            if (numbers[i] == UINT32_MAX) {
                numbers[i] = pg_little_endian(extra.at + field, 8);
                field += 8;
            }
        }
    }
    return (struct extent){numbers[2], numbers[0]};
}

/* Gives the local header's offset and the content's size. An absent entry is no fault. */
static bool find_entry(struct extent *found, pg_tensor *tensor, struct extent directory, const char *wanted)
{
    const char *entries = pg_tensor_bytes(tensor, directory.offset, directory.size);

    for (size_t at = 0; entries && at + ENTRY_SIZE <= directory.size;) {
        const char *entry = entries + at;
        pg_view name = {entry + ENTRY_SIZE, pg_little_endian(entry + 28, 2)};
        size_t extra_size = pg_little_endian(entry + 30, 2);

        at += ENTRY_SIZE + name.size + extra_size + pg_little_endian(entry + 32, 2);
        if (memcmp(entry, "PK\1\2", 4) != 0 || at > directory.size)
            return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
        const char *slash = memchr(name.at, '/', name.size), *end = name.at + name.size;
        if (!slash || !pg_view_is((pg_view){slash + 1, (size_t)(end - slash) - 1}, wanted))
            continue;
        *found = extent_of(entry, (pg_view){end, extra_size});
        return pg_little_endian(entry + 10, 2) == 0 || pg_tensor_fail(tensor, PG_FILE_UNSUPPORTED);
    }
    return false;
}

static bool skip_local_header(struct extent *entry, pg_tensor *tensor)
{
    const char *header = pg_tensor_bytes(tensor, entry->offset, LOCAL_SIZE);

    if (!header || memcmp(header, "PK\3\4", 4) != 0)
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    entry->offset += LOCAL_SIZE + pg_little_endian(header + 26, 2) + pg_little_endian(header + 28, 2);
    return (entry->size <= tensor->file_size && entry->offset <= tensor->file_size - entry->size) ||
           pg_tensor_fail(tensor, PG_FILE_CUT);
}

static bool read_small_entry(pg_view *content, pg_tensor *tensor, struct extent entry)
{
    if (entry.size > LARGEST_PICKLE || !skip_local_header(&entry, tensor))
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    *content = (pg_view){pg_tensor_bytes(tensor, entry.offset, entry.size), entry.size};
    return content->at != NULL;
}

bool pg_read_pt(pg_tensor *tensor, uint64_t *room)
{
    struct extent directory, pickle, order, data;
    pg_storage storage;
    pg_view content;
    char name[sizeof "data/" + sizeof storage.key] = "data/";

    if (!find_directory(&directory, tensor) || !find_entry(&pickle, tensor, directory, "data.pkl"))
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    if (find_entry(&order, tensor, directory, "byteorder") && read_small_entry(&content, tensor, order) &&
        !pg_view_is(content, "little"))
        return pg_tensor_fail(tensor, PG_FILE_UNSUPPORTED);
    if (!read_small_entry(&content, tensor, pickle) || !pg_read_pickle(tensor, &storage, content))
        return false;
    memcpy(name + strlen(name), storage.key, sizeof storage.key);
    if (!find_entry(&data, tensor, directory, name) || !skip_local_header(&data, tensor))
        return pg_tensor_fail(tensor, PG_FILE_DAMAGED);
    uint64_t skipped = PG_MIN(storage.offset, data.size / tensor->element.size) * tensor->element.size;
    tensor->start = data.offset + skipped;
    *room = data.size - skipped;
    return true;
}
