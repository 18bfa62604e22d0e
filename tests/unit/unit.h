/* What the unit tests share: an arena, assertions on a failure, and a seeded source of chance. */
#pragma once

#include "policy/language/policy.h"
#undef PRINTF_LIKE /* Both headers define it, alike. */
#include "support/test.h"

/* Released when the program ends. */
extern struct arena *const arena;
/* For the calls that can fail. */
extern struct error err;

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})
#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})
#define NO_WORDS ((char *[]){NULL})

/* A copy with no NUL after it, so that a sanitizer sees a read past its end. */
struct bytes exactly(const char *string);
const char *string_of(struct bytes bytes);
char *repeated(const char *part, size_t times);
/* The strings with `|` between them. */
const char *joined(char *const *strings);

#define assert_ok(succeeded) check_ok(succeeded, __FILE__, __LINE__)
/* The call failed with exit status 125, and `err` holds these words. */
#define assert_error(succeeded, words) check_error(succeeded, STATUS_FAILED, words, __FILE__, __LINE__)
/* The same with 126. */
#define assert_refusal(succeeded, words) check_error(succeeded, STATUS_REFUSED, words, __FILE__, __LINE__)
/* As assert_string_equal, but either may be NULL. */
#define assert_text(got, expected) check_text(got, expected, __FILE__, __LINE__)

void check_ok(bool succeeded, const char *file, int line);
void check_error(bool succeeded, enum status status, const char *words, const char *file, int line);
void check_text(const char *got, const char *expected, const char *file, int line);

/* Parses `source` as the file "p". */
bool parse(const char *source, struct policy *policy);
struct policy *parsed(const char *source);
/* Adds pairs of a key and its value as options. */
void add_options(struct policy *policy, char *const *pairs);

void chance_seed(uint64_t seed);
size_t chance_below(size_t bound);
/* `length` bytes of `alphabet`, or of all 256 where that is NULL. A NUL follows them. */
struct bytes chance_bytes(const char *alphabet, size_t length);
