#include "fuzz.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {.exhausted = abort};
    fuzz(&arena, (struct bytes){(const char *)data, size});
    arena_release(&arena);
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void check_error(const struct error *err, const char *file)
{
    CHECK(err->status == STATUS_FAILED);
    CHECK(text_starts(err->text, file) && err->text[strlen(file)] == ':');
    CHECK(!strchr(err->text, '\n'));
}
