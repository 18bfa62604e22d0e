/* Verbs for the tests of pinned programs. */
#include "support/probe.h"

#include <limits.h>

/* Prints the file that this process runs from, and "sealed" if nothing can change that file any more. */
VERB(own_image, "")
{
    const int all = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
    char path[PATH_MAX];
    int length = step(readlink("/proc/self/exe", path, sizeof path));
    printf("%.*s\n", length, path);
    int seals = fcntl(step(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)), F_GET_SEALS);
    return seals >= 0 && (seals & all) == all ? puts("sealed") : 0;
}

static void put(const char *path, const char *content)
{
    int fd = step(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0755));
    step(write(fd, content, strlen(content)));
    close(fd);
}

/*
 * Until it is killed, gives PATH each of two contents of one length in turn, now by writing into it and now by renaming
 * over it. The pauses sweep the length of a launch, so that changes fall at every point of one.
 */
VERB(flicker, "PATH CONTENT CONTENT")
{
    enum { PAUSE_STEP = 37, PAUSE_LONGEST = 1500 };
    puts("flickering");
    for (unsigned turn = 0;; turn++) {
        const char *content = arguments[1 + turn % 2];
        if (turn % 3 == 0) {
            put("flicker.new", content);
            step(rename("flicker.new", arguments[0]));
        } else {
            put(arguments[0], content);
        }
        usleep(turn * PAUSE_STEP % PAUSE_LONGEST);
    }
    return 0;
}
