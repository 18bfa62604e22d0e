/* Breaks every rule of imports.sh, to show that the checks notice. */
#include <fcntl.h>

int trespass_count;
int trespass(const char *path, int flags);

int trespass(const char *path, int flags)
{
    trespass_count++;
    return open(path, flags);
}
