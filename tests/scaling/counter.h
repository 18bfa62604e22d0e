/* What counting-stile and its children add to the file that $STILE_COST_FILE names. */
#pragma once

#include <stdint.h>

struct cost {
    uint64_t blocks; /* Basic blocks of stile's own code that ran. The C library's and the kernel's are not seen. */
    uint64_t bytes;  /* Asked of malloc. */
};
