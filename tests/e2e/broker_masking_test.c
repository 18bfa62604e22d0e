/* The first measures the process that it started, and the second needs /dev/tty, which a brokered program lacks. */
#define LEFT_OUT                                         \
    " memory_does_not_grow_with_a_line_that_never_ends " \
    "a_pager_with_the_real_terminal_as_stderr_shows_masked_text_and_hears_its_keys "
#include "e2e/through_broker.h"

#include "e2e/masking_test.c" // NOLINT(bugprone-suspicious-include)
