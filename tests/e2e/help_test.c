/* How --help and `stile check` look to a reader. */
#include "support/harness.h"

enum { COLUMNS = 80, ROWS_OF_TWO_SCREENS = 72 };

TEST(the_help_fits_two_screens_of_80_columns)
{
    size_t rows = 0;
    for (char *rest = text("%s", assert_status(run("stile --help"), 0).out); *rest; rows++) {
        const char *line = strsep(&rest, "\n");
        if (strlen(line) > COLUMNS)
            fail_test("this line wraps: %s", line);
    }
    assert_in_range(rows, 1, ROWS_OF_TWO_SCREENS);
}

TEST(each_example_in_the_help_stands_apart_from_its_description_and_works)
{
    need_abi(ABI_TCP);
    write_script("tools/npm", "#!/bin/sh\n");
    write_script("tools/make", "#!/bin/sh\n");
    write_script("deploy.sh", "#!/bin/sh\n");
    write_file("examples", "%s", run("stile --help | sed -n '/^Examples:/,/^$/s/^  //p'").out);
    assert_prints(run("sed '/  /d' examples"), "");
    assert_out_has(run("cat examples"), "stile -- ");
    assert_status(run("PATH=$PROJECT/tools:$PATH; sed 's/  .*//' examples | sh -e"), 0);
}

static const char *check_on_terminal(const char *variables)
{
    return assert_status(finish(start_on_terminal("TERM=xterm %s stile check", variables)), 0).out;
}

TEST(colour_changes_none_of_the_words_of_check)
{
    fence("network = on");
    write_file("../coloured", "%s", check_on_terminal("NO_COLOR="));
    assert_contains(read_file("../coloured"), "\033[");
    assert_prints(run("sed 's/\033\\[[0-9;]*m//g' ../coloured"), check_on_terminal("NO_COLOR=1"));
}
