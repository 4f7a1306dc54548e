/* builder/tensor_formats.h: what the readers of the tensor formats share. Each returns false after a fault.
 */
#ifndef PG_BUILDER_TENSOR_FORMATS_H
#define PG_BUILDER_TENSOR_FORMATS_H
#include "builder/tensor.h"

/* Both set the element, the shape, the strides and the start, and give the bytes of storage from there on. */
bool pg_read_npy(pg_tensor *tensor, uint64_t *room);
bool pg_read_pt(pg_tensor *tensor, uint64_t *room);

/* The storage that a pickled tensor is a view of. */
typedef struct {
    char key[64];
    uint64_t offset; /* in elements */
} pg_storage;

bool pg_read_pickle(pg_tensor *tensor, pg_storage *storage, pg_view pickle);

static inline bool pg_tensor_fail(pg_tensor *tensor, pg_file_fault fault)
{
    tensor->fault = tensor->fault ? tensor->fault : fault;
    return false;
}

static inline uint64_t pg_little_endian(const char *bytes, size_t size)
{
    uint64_t number = 0;

    memcpy(&number, bytes, size);
    return number;
}
#endif
