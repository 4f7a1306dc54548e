#include "report/graph_file.h"

#include <stddef.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "result files are little-endian");

static const char magic[8] = "PGGRAPH\n";
enum { MAX_SECTIONS = 128, COMPARISON = PG_SIDE_COUNT, OWNERS };

struct section {
    char tag[7];
    uint8_t owner; /* a side, or COMPARISON */
    uint32_t element_size, count;
    uint64_t offset, checksum;
};

struct file_header {
    char magic[8];
    uint32_t version, section_count;
    uint64_t fingerprint;
    struct section sections[MAX_SECTIONS];
    uint64_t checksum; /* of all the above; a damaged tag would otherwise lose a section without a word */
};

static bool has_checksum(const void *bytes, size_t size, uint64_t checksum)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    checksum = pg_hash(bytes, size);
#endif
    return pg_hash(bytes, size) == checksum;
}

/* Any PG_VEC. */
struct array {
    void *at;
    uint32_t count, capacity;
};

struct layout {
    char tag[7];
    size_t offset, element_size;
};

#define ARRAY(type, tag, member)                                                                             \
    {                                                                                                        \
        tag, offsetof(type, member), sizeof *((type *)0)->member.at                                          \
    }

static const struct layout graph_layout[] = {
    ARRAY(pg_graph, "name", names.bytes),
    ARRAY(pg_graph, "nameix", names.ends),
    ARRAY(pg_graph, "text", strings.bytes),
    ARRAY(pg_graph, "textix", strings.ends),
    ARRAY(pg_graph, "node", nodes),
    ARRAY(pg_graph, "stem", stems),
    ARRAY(pg_graph, "slot", slots),
    ARRAY(pg_graph, "value", values),
    ARRAY(pg_graph, "form", forms),
    ARRAY(pg_graph, "stack", stacks),
    ARRAY(pg_graph, "notice", notices),
    ARRAY(pg_graph, "child", children),
    ARRAY(pg_graph, "frame", frames),
    ARRAY(pg_graph, "record", records),
    ARRAY(pg_graph, "origin", merging.origins),
    ARRAY(pg_graph, "merged", merging.slots),
    ARRAY(pg_graph, "piece", merging.pieces),
    ARRAY(pg_graph, "rank", merging.ranks),
    ARRAY(pg_graph, "kernel", kernels),
    ARRAY(pg_graph, "kerorg", tensor_origins),
    ARRAY(pg_graph, "kerwrd", kernel_words),
    {""},
};

static const struct layout comparison_layout[] = {
    ARRAY(pg_comparison, "target", standing[PG_TARGET]),
    ARRAY(pg_comparison, "golden", standing[PG_GOLDEN]),
    ARRAY(pg_comparison, "match", matches),
    ARRAY(pg_comparison, "member", members),
    ARRAY(pg_comparison, "pair", pairs),
    ARRAY(pg_comparison, "judged", verdicts),
    ARRAY(pg_comparison, "allow", allowances),
    ARRAY(pg_comparison, "ranked", suspects),
    ARRAY(pg_comparison, "repeat", repeats),
    ARRAY(pg_comparison, "tensor", tensors),
    ARRAY(pg_comparison, "stamp", dump_stamps),
    ARRAY(pg_comparison, "used", used_overrides),
    {""},
};

static const struct layout links_layout[] = {
    ARRAY(pg_links, "peer", strings.bytes),
    ARRAY(pg_links, "peerix", strings.ends),
    ARRAY(pg_links, "end", ends),
    ARRAY(pg_links, "ruling", rulings),
    {""},
};

static const struct layout header_layout = {"header", 0, sizeof(pg_graph_header)};

struct pg_graph_writer {
    pg_draft draft;
    struct file_header header;
    uint64_t size;
};

static pg_status write_section(pg_graph_writer *writer, const struct layout *layout, uint8_t owner,
                               struct array array, pg_error *err)
{
    struct section *section = &writer->header.sections[writer->header.section_count++];
    size_t size = array.count * layout->element_size;

    *section = (struct section){"",          owner,        (uint32_t)layout->element_size,
                                array.count, writer->size, pg_hash(size ? array.at : "", size)};
    memcpy(section->tag, layout->tag, sizeof section->tag);
    writer->size += size;
    return pg_draft_write(&writer->draft, array.at, size, section->offset, err);
}

static pg_status write_arrays(pg_graph_writer *writer, const struct layout *layout, uint8_t owner,
                              const void *holder, pg_error *err)
{
    pg_status status = PG_OK;

    for (struct array array; *layout->tag && status == PG_OK; layout++) {
        memcpy(&array, (const char *)holder + layout->offset, sizeof array);
        status = write_section(writer, layout, owner, array, err);
    }
    return status;
}

pg_status pg_graph_writer_open(pg_graph_writer **out, const char *path, uint64_t fingerprint, pg_error *err)
{
    pg_graph_writer *writer = pg_alloc(1, sizeof *writer);
    pg_status status = pg_draft_open(&writer->draft, path, err);

    memcpy(writer->header.magic, magic, sizeof magic);
    writer->header.version = PG_GRAPH_FILE_VERSION;
    writer->header.fingerprint = fingerprint;
    writer->size = sizeof writer->header;
    *out = status == PG_OK ? writer : NULL;
    if (status != PG_OK)
        free(writer);
    return status;
}

pg_status pg_graph_writer_add_graphs(pg_graph_writer *writer, const pg_comparison *comparison, pg_error *err)
{
    pg_status status = PG_OK;

    for (uint8_t side = 0; side < PG_SIDE_COUNT && comparison->graph[side] && status == PG_OK; side++) {
        pg_graph *graph = comparison->graph[side];

        if ((status = write_section(writer, &header_layout, side, (struct array){&graph->header, 1}, err)) ==
            PG_OK)
            status = write_arrays(writer, graph_layout, side, graph, err);
    }
    return status;
}

static pg_status finish_file(pg_graph_writer *writer, pg_status status, pg_error *err)
{
    writer->header.checksum = pg_hash(&writer->header, offsetof(struct file_header, checksum));
    if (status == PG_OK)
        status = pg_draft_write(&writer->draft, &writer->header, sizeof writer->header, 0, err);
    status = pg_draft_close(&writer->draft, status, err);
    free(writer);
    return status;
}

pg_status pg_graph_writer_close(pg_graph_writer *writer, const pg_comparison *comparison, pg_status status,
                                pg_error *err)
{
    if (status == PG_OK)
        status = write_arrays(writer, comparison_layout, COMPARISON, comparison, err);
    return finish_file(writer, status, err);
}

pg_status pg_links_file_write(const char *path, const pg_links *links, pg_error *err)
{
    pg_graph_writer *writer;
    pg_status status = pg_graph_writer_open(&writer, path, 0, err);

    return status == PG_OK
               ? finish_file(writer, write_arrays(writer, links_layout, COMPARISON, links, err), err)
               : status;
}

struct loader {
    int fd;
    uint64_t size;
    const char *path;
    struct file_header header;
    pg_comparison *comparison;
};

static pg_status fail_damaged(const struct loader *loader, pg_error *err)
{
    return pg_fail(err, PG_BAD_INPUT,
                   "%s is damaged or is no precigraph result; copy it again, or compare again", loader->path);
}

static const struct section *find_section(const struct loader *loader, const struct layout *layout,
                                          uint32_t owner)
{
    for (const struct section *section = loader->header.sections;
         section < loader->header.sections + loader->header.section_count; section++)
        if (section->owner == owner && memcmp(section->tag, layout->tag, sizeof section->tag) == 0)
            return section;
    return NULL;
}

/* A section that the file lacks is an empty array. */
static bool read_section(struct array *array, const struct loader *loader, const struct layout *layout,
                         uint32_t owner)
{
    const struct section *section = find_section(loader, layout, owner);
    uint64_t size = section ? (uint64_t)section->count * section->element_size : 0;

    if (section && (!section->element_size || size > loader->size || section->offset > loader->size - size))
        return false;
    char *stored = pg_alloc_to_fill(size);
    *array = (struct array){stored, size ? section->count : 0, size ? section->count : 0};
    if (!size)
        return true;
    if (pg_read_at(loader->fd, stored, size, section->offset) != (int64_t)size ||
        !has_checksum(stored, size, section->checksum))
        return false;
    if (section->element_size != layout->element_size) {
        array->at = pg_alloc(array->count, layout->element_size);
        for (size_t i = 0; i < array->count; i++)
            memcpy((char *)array->at + i * layout->element_size, stored + i * section->element_size,
                   PG_MIN(layout->element_size, section->element_size));
        free(stored);
    }
    return true;
}

static bool read_arrays(void *holder, const struct loader *loader, const struct layout *layout,
                        uint32_t owner)
{
    bool sound = true;

    for (; *layout->tag && sound; layout++) {
        struct array array = {0};

        sound = read_section(&array, loader, layout, owner);
        memcpy((char *)holder + layout->offset, &array, sizeof array);
    }
    return sound;
}

static pg_status read_owner(void *context, uint32_t owner, pg_error *err)
{
    const struct loader *loader = context;
    struct array header = {0};

    if (owner == COMPARISON)
        return read_arrays(loader->comparison, loader, comparison_layout, owner) ? PG_OK
                                                                                 : fail_damaged(loader, err);
    if (owner == PG_GOLDEN && !find_section(loader, &header_layout, owner))
        return PG_OK;
    pg_graph *graph = loader->comparison->graph[owner] = pg_alloc(1, sizeof *graph);
    bool sound = read_section(&header, loader, &header_layout, owner) && header.count == 1;
    if (sound)
        memcpy(&graph->header, header.at, sizeof graph->header);
    free(header.at);
    return sound && read_arrays(graph, loader, graph_layout, owner) && pg_graph_restore(graph)
               ? PG_OK
               : fail_damaged(loader, err);
}

/* Unless it fails, close loader->fd. */
static pg_status open_file(struct loader *loader, const char *path, pg_error *err)
{
    *loader = (struct loader){.path = path};
    pg_status status = pg_open_file(&loader->fd, &loader->size, path, err);

    if (status != PG_OK)
        return status;
    bool is_ours =
        pg_read_at(loader->fd, &loader->header, sizeof loader->header, 0) == sizeof loader->header &&
        memcmp(loader->header.magic, magic, sizeof magic) == 0;
    if (is_ours && loader->header.version > PG_GRAPH_FILE_VERSION)
        status = pg_fail(err, PG_BAD_INPUT, "%s was written by a newer precigraph; upgrade to open it", path);
    else if (!is_ours || loader->header.section_count > MAX_SECTIONS ||
             !has_checksum(&loader->header, offsetof(struct file_header, checksum), loader->header.checksum))
        status = fail_damaged(loader, err);
    if (status != PG_OK)
        close(loader->fd);
    return status;
}

bool pg_graph_file_has_fingerprint(const char *path, uint64_t fingerprint)
{
    struct loader loader;
    pg_error ignored;

    if (open_file(&loader, path, &ignored) != PG_OK)
        return false;
    close(loader.fd);
    return loader.header.fingerprint == fingerprint;
}

pg_status pg_graph_file_read(pg_comparison **out, const char *path, pg_error *err)
{
    struct loader loader;
    pg_status status = open_file(&loader, path, err);

    *out = NULL;
    if (status != PG_OK)
        return status;
    loader.comparison = pg_alloc(1, sizeof *loader.comparison);
    if ((status = pg_parallel(OWNERS, read_owner, &loader, err)) == PG_OK &&
        !pg_comparison_restore(loader.comparison))
        status = fail_damaged(&loader, err);
    close(loader.fd);
    if (status == PG_OK)
        *out = loader.comparison;
    else
        pg_comparison_free(loader.comparison);
    return status;
}

pg_status pg_links_file_attach(pg_comparison *comparison, const char *path, pg_error *err)
{
    struct loader loader;
    pg_status status = open_file(&loader, path, err);

    if (status != PG_OK)
        return status;
    pg_links *links = pg_alloc(1, sizeof *links);
    bool sound = read_arrays(links, &loader, links_layout, COMPARISON) && pg_pool_restore(&links->strings) &&
                 pg_links_fit(links, comparison);
    close(loader.fd);
    if (sound)
        pg_attach_links(comparison, links);
    else
        pg_links_free(links);
    return sound ? PG_OK : fail_damaged(&loader, err);
}

struct pg_peek {
    struct loader loader;
    const pg_comparison *loaded;
};

pg_status pg_peek_open(pg_peek **out, const char *path, const pg_comparison *loaded, pg_error *err)
{
    pg_peek *peek = pg_alloc(1, sizeof *peek);
    pg_status status = open_file(&peek->loader, path, err);

    peek->loaded = loaded;
    *out = status == PG_OK ? peek : NULL;
    if (status != PG_OK)
        free(peek);
    return status;
}

void pg_peek_close(pg_peek *peek)
{
    if (peek)
        close(peek->loader.fd);
    free(peek);
}

static const struct layout *layout_of(uint32_t owner, size_t member)
{
    const struct layout *layout = owner == COMPARISON ? comparison_layout : graph_layout;

    while (*layout->tag && layout->offset != member)
        layout++;
    return layout;
}

static struct array loaded_array(const pg_comparison *loaded, uint32_t owner, size_t member)
{
    const void *holder = owner == COMPARISON ? (const void *)loaded : loaded->graph[owner];
    struct array array = {0};

    if (holder)
        memcpy(&array, (const char *)holder + member, sizeof array);
    return array;
}

uint32_t pg_peek_count(const pg_peek *peek, uint32_t owner, size_t member)
{
    const struct section *section = find_section(&peek->loader, layout_of(owner, member), owner);

    if (peek->loaded)
        return loaded_array(peek->loaded, owner, member).count;
    return section && section->element_size &&
                   (uint64_t)section->count * section->element_size <= peek->loader.size
               ? section->count
               : 0;
}

bool pg_peek_at(void *out, const pg_peek *peek, uint32_t owner, size_t member, pg_span span)
{
    const struct layout *layout = layout_of(owner, member);
    const struct section *section = find_section(&peek->loader, layout, owner);
    size_t size = layout->element_size;

    if (!span.count || !pg_span_fits(span, pg_peek_count(peek, owner, member)))
        return false;
    if (peek->loaded) {
        const char *elements = loaded_array(peek->loaded, owner, member).at;

        return elements && memcpy(out, elements + span.first * size, span.count * size);
    }
    if (section->element_size != size) {
        if (span.count > 1)
            return false;
        memset(out, 0, size);
    }
    size = span.count * PG_MIN(size, section->element_size);
    return pg_read_at(peek->loader.fd, out, size,
                      section->offset + (uint64_t)span.first * section->element_size) == (int64_t)size;
}
