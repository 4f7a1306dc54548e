#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void pg_out_of_memory(void)
{
    fputs("precigraph: out of memory; use fewer --threads, or a machine with more memory\n", stderr);
    _exit(2);
}

static void *checked(void *block)
{
    if (!block)
        pg_out_of_memory();
    return block;
}

void *pg_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *pg_realloc(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

void *pg_alloc_to_fill(size_t size)
{
    enum { HUGE_PAGE = 2 << 20 }; /* faulting small ones in takes longer than filling them */
    char *block = pg_realloc(NULL, size, 1);
    size_t before = -(uintptr_t)block % HUGE_PAGE;

    if (size >= before + HUGE_PAGE)
        madvise(block + before, (size - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

uint32_t *pg_alloc_ids(size_t count)
{
    return memset(pg_realloc(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

char *pg_copy_string(const char *string)
{
    return checked(strdup(string));
}

char *pg_format(const char *format, ...)
{
    char *string = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : string);
}

void *pg_vec_grow(void *elements, uint32_t *capacity, size_t needed, size_t size)
{
    size_t room = PG_MIN(PG_MAX(needed + 8, (size_t)*capacity * 2), PG_NONE - 1);

    *capacity = (uint32_t)room;
    return room < needed ? checked(NULL) : pg_realloc(elements, room, size);
}
