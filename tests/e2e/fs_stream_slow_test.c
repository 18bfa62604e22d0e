/* `stile fs` streams: a file of any size goes through a small address space. */
#include "support/harness.h"

TEST(a_gibibyte_is_written_appended_to_and_read_in_16_mebibytes_of_memory)
{
    skip_unless(!stile_is_instrumented(), "a build without sanitizers");
    fence("");
    assert_prints(run("ulimit -v 16384; head -c 1G /dev/zero | stile fs write big && echo end | stile fs append big"),
                  "");
    assert_prints(run("ulimit -v 16384; stile fs read big | cksum"),
                  run("{ head -c 1G /dev/zero; echo end; } | cksum").out);
}
