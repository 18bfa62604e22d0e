/* SHA-256, as lower-case hexadecimal. */
#pragma once

#include "policy/base/text.h"

#include <stdint.h>

const char *digest_bytes(struct arena *arena, struct bytes bytes);
/*
 * The digest of `head` and of the rest of the file `from` after it. Unless `copy` is -1, those same bytes are written
 * to it. They are taken off `*budget`. NULL with errno set on failure: E2BIG if the budget runs out.
 */
const char *digest_file(struct arena *arena, int from, struct bytes head, int copy, uint64_t *budget);
