#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/files.h"
#include "builder/tensor_formats.h"

enum { READ_WHOLE = 68 * 1024, LEAST_READ = 2048, CACHE_LINE = 64 };
/* With strides of 0, a tiny file can ask for any amount of work. */
static const uint64_t most_repeated_elements = 1ULL << 34;

const char *const pg_file_fault_phrases[] = {
    "is sound",
    "is missing",
    "is reached through a link or lies outside dump_tensor_data; put the file itself there",
    "cannot be read; check its permissions and its disk",
    "is cut short",
    "is damaged, or holds no tensor",
    "is of a kind that is not read: compressed, big-endian, of objects, or from PyTorch before 1.6",
    "is over a limit: 32 axes, 2^34 elements in an expanded view, or 4,096 tensors in a raw dump",
};

static pg_file_fault fault_from_errno(void)
{
    return errno == ENOENT || errno == ENAMETOOLONG                          ? PG_FILE_MISSING
           : errno == ELOOP || errno == ENOTDIR || errno == PG_ERRNO_OUTSIDE ? PG_FILE_OUTSIDE
                                                                             : PG_FILE_UNREADABLE;
}

pg_tensor_folder pg_tensor_folder_open(const char *worker_folder)
{
    char *path = pg_join_path(worker_folder, "dump_tensor_data");
    pg_tensor_folder folder = {pg_open_path(path, O_PATH | O_DIRECTORY | O_NOFOLLOW)};

    folder.fault = folder.fd < 0 ? fault_from_errno() : PG_FILE_SOUND;
    free(path);
    return folder;
}

static void close_file(pg_tensor *tensor)
{
    if (tensor->is_open)
        close(tensor->fd);
    tensor->is_open = false;
    tensor->window.size = 0;
}

void pg_tensor_free(pg_tensor *tensor)
{
    close_file(tensor);
    free(tensor->window.memory);
    free(tensor->listing);
}

static bool is_in_window(const pg_tensor *tensor, uint64_t offset, size_t size)
{
    return offset >= tensor->window.offset && size <= tensor->window.size &&
           offset - tensor->window.offset <= tensor->window.size - size;
}

static bool read_exactly(pg_tensor *tensor, char *out, uint64_t offset, size_t size)
{
    int64_t count = pg_read_at(tensor->fd, out, size, offset);

    return count == (int64_t)size || pg_tensor_fail(tensor, count < 0 ? PG_FILE_UNREADABLE : PG_FILE_CUT);
}

const char *pg_tensor_bytes(pg_tensor *tensor, uint64_t offset, size_t size)
{
    if (size > tensor->file_size || offset > tensor->file_size - size)
        pg_tensor_fail(tensor, PG_FILE_CUT);
    if (tensor->fault)
        return NULL;
    if (tensor->window.at && is_in_window(tensor, offset, size))
        return tensor->window.at + (offset - tensor->window.offset);
    size = PG_MIN(PG_MAX(size, LEAST_READ), tensor->file_size - offset);
    if (size >= tensor->window.capacity) {
        free(tensor->window.memory);
        tensor->window.capacity = PG_MAX(size, READ_WHOLE) + 1;
        tensor->window.memory = pg_realloc(NULL, tensor->window.capacity + CACHE_LINE, 1);
        tensor->window.at = tensor->window.memory + -(uintptr_t)tensor->window.memory % CACHE_LINE;
    }
    tensor->window.offset = offset;
    tensor->window.size = size;
    return read_exactly(tensor, tensor->window.at, offset, size) ? tensor->window.at : NULL;
}

bool pg_tensor_copy(pg_tensor *tensor, char *out, uint64_t offset, size_t size)
{
    if (tensor->fault)
        return false;
    if (!is_in_window(tensor, offset, size))
        return read_exactly(tensor, out, offset, size);
    memcpy(out, tensor->window.at + (offset - tensor->window.offset), size);
    return true;
}

/* Counts the elements, and checks that the last of them lies within the storage. */
static bool check_bounds(pg_tensor *tensor, uint64_t room)
{
    uint64_t last = 0, reach, stored = room / tensor->element.size;
    bool overflows = false;

    tensor->elements = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        if (!tensor->shape[axis]) {
            tensor->elements = 0;
            return true;
        }
        overflows |= __builtin_mul_overflow(tensor->elements, tensor->shape[axis], &tensor->elements);
        overflows |= __builtin_mul_overflow(tensor->shape[axis] - 1, tensor->strides[axis], &reach);
        overflows |= __builtin_add_overflow(last, reach, &last);
    }
    if (!overflows && last >= stored)
        return pg_tensor_fail(tensor, PG_FILE_CUT);
    return (!overflows && tensor->elements <= PG_MAX(stored, most_repeated_elements)) ||
           pg_tensor_fail(tensor, overflows ? PG_FILE_DAMAGED : PG_FILE_TOO_LARGE);
}

pg_file_fault pg_tensor_adopt(pg_tensor *tensor, int fd)
{
    struct stat facts;
    uint64_t room;

    close_file(tensor);
    tensor->is_open = true;
    tensor->fd = fd;
    tensor->fault = PG_FILE_SOUND;
    tensor->negated = tensor->conjugated = false;
    tensor->rank = 0;
    if (fstat(fd, &facts) != 0 || !S_ISREG(facts.st_mode))
        return tensor->fault = PG_FILE_UNREADABLE;
    tensor->file_size = (uint64_t)facts.st_size;
    const char *head =
        pg_tensor_bytes(tensor, 0, tensor->file_size <= READ_WHOLE ? PG_MAX(tensor->file_size, 8) : 8);
    if (!head)
        return tensor->fault;
    bool is_npy = memcmp(head, "\x93NUMPY", 6) == 0;
    if (!is_npy && memcmp(head, "PK\3\4", 4) != 0)
        return tensor->fault = head[0] == '\x80' ? PG_FILE_UNSUPPORTED : PG_FILE_DAMAGED;
    if (is_npy ? pg_read_npy(tensor, &room) : pg_read_pt(tensor, &room))
        check_bounds(tensor, room);
    return tensor->fault;
}

pg_file_fault pg_tensor_open(pg_tensor *tensor, pg_tensor_folder folder, pg_view name)
{
    if (strcspn(name.at, "/") != name.size || pg_view_is(name, ".."))
        return tensor->fault = PG_FILE_OUTSIDE;
    if (folder.fault)
        return tensor->fault = folder.fault;
    int fd = openat(folder.fd, name.at, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? (tensor->fault = fault_from_errno()) : pg_tensor_adopt(tensor, fd);
}
