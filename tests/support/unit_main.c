#include "support/test.h"

int main(int argc, char **argv)
{
    return test_run_all(argc > 1 ? argv[1] : NULL, NULL, NULL);
}
