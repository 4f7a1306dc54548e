#include "server/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/dynamic.h"
#include "base/hash.h"
#include "report/import.h"

enum { BLOCK = 256 << 10, LEAST_FILE_SIZE = 4096, ZIP_EPOCH = 315619200 };
enum { DEEPEST_FOLDER = 32, DEEPEST_MEMBER = 64 }; /* to pack, and to unpack */

// clang-format off
#define FUNCTIONS(F) \
    F(archive_errno) F(archive_error_string) F(archive_read_new) F(archive_read_free) F(archive_read_data) \
    F(archive_read_support_format_tar) F(archive_read_support_format_zip_seekable) \
    F(archive_read_support_filter_gzip) F(archive_read_support_filter_zstd) F(archive_read_open_filename) \
    F(archive_read_next_header) F(archive_entry_pathname) F(archive_entry_hardlink) F(archive_entry_filetype) \
    F(archive_entry_size) F(archive_entry_new) F(archive_entry_free) F(archive_entry_set_pathname) \
    F(archive_entry_set_mode) F(archive_entry_set_size) F(archive_entry_set_mtime) F(archive_write_new) \
    F(archive_write_free) F(archive_write_close) F(archive_write_set_format_zip) F(archive_write_set_options) \
    F(archive_write_set_format_pax_restricted) F(archive_write_add_filter_zstd) F(archive_write_open_filename) \
    F(archive_write_header) F(archive_write_data) F(archive_filter_bytes)
// clang-format on

static struct {
    FUNCTIONS(PG_FUNCTION_MEMBER)
} lib;

static char block[BLOCK];

static pg_status load_library(pg_error *err)
{
    static const char *const names[] = {FUNCTIONS(PG_FUNCTION_NAME) NULL};

    setlocale(LC_CTYPE, "C.UTF-8"); /* or names beyond ASCII are lost */
    return pg_load_functions(&lib, "libarchive.so.13", names, err);
}

bool pg_path_escapes(const char *path)
{
    pg_view all = pg_view_of(path);

    return *path == '/' || pg_view_is(all, "..") || pg_view_starts(all, "../") || pg_view_ends(all, "/..") ||
           pg_view_contains(all, "/../");
}

struct unpacking {
    struct archive *reader;
    const char *folder;
    pg_extent taken, most;
    pg_map folders; /* the hashes of those that are made */
    pg_error *err;
};

static pg_status refuse_archive(const struct unpacking *unpacking)
{
    const char *reason = lib.archive_error_string(unpacking->reader);

    return pg_fail(unpacking->err, PG_BAD_INPUT, "the upload is not a whole tar, tar.gz, tar.zst or zip: %s",
                   reason ? reason : "it is damaged");
}

static pg_status check_extent(const struct unpacking *unpacking, uint64_t more)
{
    if (unpacking->taken.files + unpacking->folders.index.count > unpacking->most.files)
        return pg_fail(unpacking->err, PG_TOO_LARGE, "the upload has over %llu members; send fewer steps",
                       (unsigned long long)unpacking->most.files);
    /* What is passed over, such as litter and long headers, has to be decompressed all the same. */
    if (more > unpacking->most.size || unpacking->taken.size + more > unpacking->most.size ||
        (uint64_t)lib.archive_filter_bytes(unpacking->reader, 0) / 2 > unpacking->most.size)
        return pg_fail(unpacking->err, PG_TOO_LARGE,
                       "the upload expands to over %llu bytes; send fewer steps, or raise --max-expanded",
                       (unsigned long long)unpacking->most.size);
    return PG_OK;
}

static pg_status fail_to_write(const struct unpacking *unpacking, const char *name)
{
    if (errno == EISDIR || errno == ENOTDIR || errno == ENAMETOOLONG)
        return pg_fail(unpacking->err, PG_BAD_INPUT, "the member '%s' cannot be unpacked: %s", name,
                       strerror(errno));
    return pg_fail_errno(unpacking->err, "unpack", name);
}

/* Makes the folders above a member; each counts as a member too. */
static pg_status make_parents(struct unpacking *unpacking, char *path)
{
    char *name = path + strlen(unpacking->folder) + 1;
    pg_status status = PG_OK;
    int depth = 0;

    for (char *slash = strchr(name, '/'); slash && status == PG_OK; slash = strchr(slash + 1, '/')) {
        uint32_t known = unpacking->folders.index.count;

        if (++depth > DEEPEST_MEMBER)
            return pg_fail(unpacking->err, PG_TOO_LARGE, "the member '%.200s' lies over %d folders deep",
                           name, DEEPEST_MEMBER);
        if (*pg_map_at(&unpacking->folders, pg_hash(name, (size_t)(slash - name)), known) != known)
            continue;
        unpacking->taken.size += LEAST_FILE_SIZE;
        *slash = '\0';
        status = mkdir(path, 0700) == 0 || errno == EEXIST ? check_extent(unpacking, 0)
                                                           : fail_to_write(unpacking, name);
        *slash = '/';
    }
    return status;
}

static pg_status write_member(struct unpacking *unpacking, const char *path, const char *name)
{
    pg_draft file = {open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), (char *)name};
    pg_status status = PG_OK;
    uint64_t size = 0;

    if (file.fd < 0)
        return fail_to_write(unpacking, name);
    for (la_ssize_t count;
         status == PG_OK && (count = lib.archive_read_data(unpacking->reader, block, BLOCK));
         size += (uint64_t)count) {
        if (count < 0)
            status = refuse_archive(unpacking);
        else if ((status = check_extent(unpacking, size + (uint64_t)count)) == PG_OK)
            status = pg_draft_write(&file, block, (size_t)count, size, unpacking->err);
    }
    unpacking->taken.size += PG_MAX(size, LEAST_FILE_SIZE);
    return close(file.fd) != 0 && status == PG_OK ? fail_to_write(unpacking, name) : status;
}

/* tar stores the second name of a file as a hard link. No symbolic link is ever made, so this stays inside.
 */
static pg_status link_member(const struct unpacking *unpacking, const char *path, const char *name,
                             const char *first_name)
{
    char *first = pg_join_path(unpacking->folder, first_name);
    bool linked = !pg_path_escapes(first_name) && link(first, path) == 0;

    free(first);
    return linked ? PG_OK
                  : pg_fail(unpacking->err, PG_BAD_INPUT,
                            "the member '%s' is a link to no file in the upload", name);
}

/* What macOS adds to archives. */
static bool is_litter(const char *name)
{
    const char *last = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;

    return pg_view_starts(pg_view_of(name), "__MACOSX/") || pg_view_starts(pg_view_of(last), "._") ||
           strcmp(last, ".DS_Store") == 0;
}

static pg_status unpack_member(struct unpacking *unpacking, struct archive_entry *entry)
{
    const char *name = lib.archive_entry_pathname(entry), *first_name = lib.archive_entry_hardlink(entry);
    unsigned type = lib.archive_entry_filetype(entry);

    if (!name)
        return pg_fail(unpacking->err, PG_BAD_INPUT, "a member's name is not in UTF-8; pack it with tar");
    if (pg_path_escapes(name))
        return pg_fail(unpacking->err, PG_BAD_INPUT,
                       "the member '%s' leads outside the upload; pack from inside the folder, with tar -C",
                       name);
    if (!first_name && type != AE_IFREG && type != AE_IFDIR)
        return pg_fail(unpacking->err, PG_BAD_INPUT,
                       "the member '%s' is a link or a device; pack the files themselves, with tar -h", name);
    unpacking->taken.files++;
    pg_status status = check_extent(unpacking, (uint64_t)lib.archive_entry_size(entry));
    if (status != PG_OK || is_litter(name))
        return status;
    char *path = pg_format("%s/%s%s", unpacking->folder, name, type == AE_IFDIR ? "/" : "");
    if ((status = make_parents(unpacking, path)) == PG_OK && type != AE_IFDIR) {
        /* Of two members with one name the later counts, as with tar. */
        if (unlink(path) != 0 && errno != ENOENT)
            status = fail_to_write(unpacking, name);
        else
            status = first_name ? link_member(unpacking, path, name, first_name)
                                : write_member(unpacking, path, name);
    }
    free(path);
    return status;
}

pg_status pg_unpack(pg_extent *out, const char *archive, const char *folder, pg_extent most, pg_error *err)
{
    struct unpacking unpacking = {.folder = folder, .most = most, .err = err};
    struct archive_entry *entry;
    pg_status status;

    if ((status = load_library(err)) != PG_OK || (status = pg_make_folders(folder, err)) != PG_OK)
        return status;
    unpacking.reader = lib.archive_read_new();
    lib.archive_read_support_format_tar(unpacking.reader);
    lib.archive_read_support_format_zip_seekable(unpacking.reader);
    lib.archive_read_support_filter_gzip(unpacking.reader);
    lib.archive_read_support_filter_zstd(unpacking.reader);
    if (lib.archive_read_open_filename(unpacking.reader, archive, BLOCK) != ARCHIVE_OK)
        status = refuse_archive(&unpacking);
    for (int code;
         status == PG_OK && (code = lib.archive_read_next_header(unpacking.reader, &entry)) != ARCHIVE_EOF;)
        status = code == ARCHIVE_OK || code == ARCHIVE_WARN ? unpack_member(&unpacking, entry)
                                                            : refuse_archive(&unpacking);
    if (status == PG_OK && !unpacking.taken.files)
        status = pg_fail(err, PG_BAD_INPUT, "the upload is empty; check the folder that was packed");
    lib.archive_read_free(unpacking.reader);
    pg_map_free(&unpacking.folders);
    *out = unpacking.taken;
    return status;
}

static pg_status fail_to_pack(struct archive *writer, const char *name, pg_error *err)
{
    errno = lib.archive_errno(writer);
    return pg_fail_errno(err, "pack", name);
}

static pg_status add_header(struct archive *writer, const char *name, mode_t mode, uint64_t size,
                            pg_error *err)
{
    struct archive_entry *entry = lib.archive_entry_new();

    lib.archive_entry_set_pathname(entry, name);
    lib.archive_entry_set_mode(entry, mode);
    lib.archive_entry_set_size(entry, (la_int64_t)size);
    lib.archive_entry_set_mtime(entry, ZIP_EPOCH, 0);
    int code = lib.archive_write_header(writer, entry);
    lib.archive_entry_free(entry);
    return code >= ARCHIVE_WARN ? PG_OK : fail_to_pack(writer, name, err);
}

static pg_status add_file(struct archive *writer, const char *path, const char *name, pg_error *err)
{
    uint64_t size;
    int fd;
    pg_status status = pg_open_file(&fd, &size, path, err);

    if (status != PG_OK)
        return status;
    status = add_header(writer, name, AE_IFREG | 0644, size, err);
    for (uint64_t offset = 0; offset < size && status == PG_OK; offset += BLOCK) {
        size_t count = PG_MIN(size - offset, BLOCK);

        if (pg_read_at(fd, block, count, offset) != (int64_t)count)
            status = pg_fail(err, PG_IO_FAILED, "cannot read all of %s; wait for the job to finish", path);
        else if (lib.archive_write_data(writer, block, count) < 0)
            status = fail_to_pack(writer, name, err);
    }
    close(fd);
    return status;
}

static pg_status add_tree(struct archive *writer, const char *path, const char *name, int depth,
                          pg_error *err)
{
    struct dirent **entries;

    if (!pg_is_folder(path))
        return add_file(writer, path, name, err);
    if (depth == DEEPEST_FOLDER)
        return pg_fail(err, PG_TOO_LARGE, "%s lies over %d folders deep; is there a loop of links?", path,
                       depth);
    int count = pg_scan_folder(path, &entries, alphasort);
    if (count < 0)
        return pg_fail_errno(err, "list", path);
    pg_status status = add_header(writer, name, AE_IFDIR | 0755, 0, err);
    for (int i = 0; i < count; i++) {
        char *inner_path = pg_join_path(path, entries[i]->d_name),
             *inner_name = pg_join_path(name, entries[i]->d_name);

        if (status == PG_OK && entries[i]->d_name[0] != '.')
            status = add_tree(writer, inner_path, inner_name, depth + 1, err);
        free(inner_path);
        free(inner_name);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');

    return pg_format("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

static pg_status add_saved_matches(struct archive *writer, const char *path, const char *name, pg_error *err)
{
    char *folder = beside(path, ".");
    struct dirent **entries = NULL;
    int count = pg_scan_folder(folder, &entries, alphasort);
    pg_status status = count < 0 ? pg_fail_errno(err, "list", folder) : PG_OK;

    for (int i = 0; i < count; i++) {
        char *other_path = beside(path, entries[i]->d_name), *other_name = beside(name, entries[i]->d_name);

        if (status == PG_OK && pg_goes_with_import(entries[i]->d_name, basename(path)))
            status = add_file(writer, other_path, other_name, err);
        free(other_path);
        free(other_name);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return status;
}

pg_status pg_pack_archive(const char *archive, const char *path, const char *name, pg_error *err)
{
    pg_status status = load_library(err);

    if (status != PG_OK)
        return status;
    struct archive *writer = lib.archive_write_new();
    if (pg_view_ends(pg_view_of(archive), ".zip")) {
        lib.archive_write_set_format_zip(writer);
    } else {
        lib.archive_write_set_format_pax_restricted(writer);
        lib.archive_write_add_filter_zstd(writer);
    }
    lib.archive_write_set_options(writer, "compression-level=1");
    status = lib.archive_write_open_filename(writer, archive) == ARCHIVE_OK
                 ? add_tree(writer, path, name, 0, err)
                 : fail_to_pack(writer, name, err);
    if (status == PG_OK && pg_is_importable(path))
        status = add_saved_matches(writer, path, name, err);
    if (lib.archive_write_close(writer) != ARCHIVE_OK && status == PG_OK)
        status = fail_to_pack(writer, name, err);
    lib.archive_write_free(writer);
    return status;
}
