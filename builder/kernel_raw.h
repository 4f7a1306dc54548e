/* builder/kernel_raw.h: ACL's raw dump of one kernel: a length, a protobuf that describes the tensors, and
 * then the bytes of all inputs and of all outputs. */
#ifndef PG_BUILDER_KERNEL_RAW_H
#define PG_BUILDER_KERNEL_RAW_H
#include "builder/graph.h"
#include "builder/tensor.h"

typedef struct {
    uint32_t index; /* among those of its role */
    uint8_t role;
    const char *dtype, *format; /* "unknown" for a code that is not known */
    bool is_plain;              /* its bytes are its elements, in order and of a known type */
    pg_element element;
    uint32_t rank;
    uint64_t shape[PG_MAX_AXES], elements, start, size;
} pg_raw_tensor;

typedef PG_VEC(pg_raw_tensor) pg_raw_tensors;

/* Lists the inputs and then the outputs. On a fault the list is empty. free(out->at). */
pg_file_fault pg_list_raw_tensors(pg_raw_tensors *out, int fd, uint64_t file_size);
#endif
