/* A fuzz target defines `fuzz`, and states with CHECK what must hold for every input. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"

#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* No NUL follows `input`, so a read past its end is seen. */
void fuzz(struct arena *arena, struct bytes input);

/* Checks that `err` is stile's own failure, and that it starts with the name of the file. */
void check_error(const struct error *err, const char *file);
