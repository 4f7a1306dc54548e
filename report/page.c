#include "report/page.h"

#include <stdint.h>

/* The assembler finds the files through the include path that cmake/page.cmake gives it. */
#define EMBED(function, file)                                                                                \
    __asm__(".pushsection .rodata\n" #function "_bytes: .incbin \"" file "\"\n" #function "_end: .byte 0\n"  \
            ".balign 8\n" #function "_size: .quad " #function "_end - " #function "_bytes\n"                 \
            ".popsection");                                                                                  \
    extern const char function##_bytes[] __attribute__((visibility("hidden")));                              \
    extern const uint64_t function##_size __attribute__((visibility("hidden")));                             \
    pg_view function(void)                                                                                   \
    {                                                                                                        \
        return (pg_view){function##_bytes, function##_size};                                                 \
    }

EMBED(pg_page_html, "page/index.html")
EMBED(pg_page_script, "page/app.js")
EMBED(pg_page_style, "page/app.css")
