/* builder/tensor.h: a dumped tensor's file, .pt or .npy: where its elements lie, and of what type they are.
 * The file alone says so, since dumpers widen some types and still write the old name into dump.json. */
#ifndef PG_BUILDER_TENSOR_H
#define PG_BUILDER_TENSOR_H
#include "base/memory.h"
#include "base/view.h"

enum { PG_MAX_AXES = 32 };

typedef enum {
    PG_F64,
    PG_F32,
    PG_F16,
    PG_BF16,
    PG_F8_E5M2,
    PG_F8_E4M3,
    PG_F8_E8M0,
    PG_F4_E2M1,
    PG_I64, /* the first of the integers */
    PG_I32,
    PG_I16,
    PG_I8,
    PG_U64,
    PG_U32,
    PG_U16,
    PG_U8,
    PG_BOOL,
    PG_NUMBER_TYPE_COUNT
} pg_number_type;

typedef struct {
    pg_number_type type;
    uint8_t size;  /* in bytes */
    uint8_t parts; /* 2 for a complex number, and for two 4-bit floats in a byte; else 1 */
} pg_element;

/* Why a file cannot be used. Results store these, so the enum only gains members. */
typedef enum {
    PG_FILE_SOUND,
    PG_FILE_MISSING,
    PG_FILE_OUTSIDE,
    PG_FILE_UNREADABLE,
    PG_FILE_CUT,
    PG_FILE_DAMAGED,
    PG_FILE_UNSUPPORTED,
    PG_FILE_TOO_LARGE,
    PG_FILE_FAULT_COUNT
} pg_file_fault;

/* Each follows the file's name: "is missing". */
extern const char *const pg_file_fault_phrases[PG_FILE_FAULT_COUNT];

/* Zero-initialise. One of these opens file after file, and keeps its buffer until pg_tensor_free(). */
typedef struct {
    pg_element element;
    bool negated, conjugated;
    uint32_t rank;
    uint64_t elements;
    uint64_t start;                                    /* of the first element, in bytes */
    uint64_t shape[PG_MAX_AXES], strides[PG_MAX_AXES]; /* in elements; all of them lie within the file */

    bool is_open;
    int fd;
    uint64_t file_size;
    pg_file_fault fault; /* the first; nothing is read after it */
    struct {
        char *memory, *at;
        uint64_t offset;
        size_t size, capacity;
    } window;
    struct pg_raw_listing *listing; /* of the last raw kernel dump, which may hold many tensors; one block */
} pg_tensor;

/* dump_tensor_data in a worker's folder. Close .fd unless there is a fault. */
typedef struct {
    int fd;
    pg_file_fault fault;
} pg_tensor_folder;

/* Neither of these follows a link, and `name` must be a plain file name. Opening closes the earlier file. */
pg_tensor_folder pg_tensor_folder_open(const char *worker_folder);
pg_file_fault pg_tensor_open(pg_tensor *tensor, pg_tensor_folder folder, pg_view name);
pg_file_fault pg_tensor_adopt(pg_tensor *tensor, int fd); /* takes the descriptor */
void pg_tensor_free(pg_tensor *tensor);

/* Bytes of the file, valid until the next call. NULL after a fault. */
const char *pg_tensor_bytes(pg_tensor *tensor, uint64_t offset, size_t size);
bool pg_tensor_copy(pg_tensor *tensor, char *out, uint64_t offset, size_t size);
#endif
