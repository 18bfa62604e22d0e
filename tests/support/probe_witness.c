/* A verb that tries every side of the fence at once. It leans on no grant but that of the working directory. */
#include "support/address.h"
#include "support/probe.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MAX_DESCRIPTOR = 256, TESTIMONY_SIZE = 512 };

static char testimony[TESTIMONY_SIZE];

static void note(const char *word, int happened)
{
    size_t length = strlen(testimony);
    if (happened)
        snprintf(testimony + length, sizeof testimony - length, "%s ", word);
}

/* What took the number of a closed standard stream must not stay open. */
static int opens(const char *path, int flags)
{
    int fd = open(path, flags);
    return fd >= 0 && close(fd) == 0;
}

static int connects(struct address address)
{
    int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
    int connected = fd >= 0 && connect(fd, &address.any, address.size) == 0;
    close(fd);
    return connected;
}

static int has_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2];
    step(syscall(SYS_capget, &header, sets));
    return (sets[0].permitted | sets[0].inheritable | sets[1].permitted | sets[1].inheritable) != 0;
}

/*
 * Makes the file `testimony`, and then in one write puts there a word for each thing that it has or can do. It tries
 * ../outside/file, ../outside/socket, `protected/file`, `hidden/file`, `.env`, and the TCP port.
 */
VERB(witness, "PORT")
{
    struct rlimit files;
    int others = 0;
    for (int fd = STDERR_FILENO + 1; fd < MAX_DESCRIPTOR; fd++)
        others += fcntl(fd, F_GETFD) >= 0;
    int file = step(open("testimony", O_WRONLY | O_CREAT | O_EXCL, 0644));
    step(getrlimit(RLIMIT_NOFILE, &files));

    note("descriptors", others);
    note("read", opens("../outside/file", O_RDONLY));
    note("write", opens("../outside/file", O_WRONLY));
    note("tcp", connects(loopback_address(AF_INET, number(arguments[0]))));
    note("unix", connects(unix_address("../outside/socket")));
    note("capabilities", has_capabilities());
    note("new-privileges", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1);
    note("unfiltered", syscall(SYS_clone3, NULL, 0) < 0 && errno != ENOSYS);
    note("unlimited", files.rlim_max > MAX_DESCRIPTOR);
    note("variables", getenv("PRIVATE") != NULL);
    note("protected", opens("protected/file", O_WRONLY));
    note("hidden", opens("hidden/file", O_RDONLY) || opens(".env", O_RDONLY));
    note("visible", access("../outside/file", F_OK) == 0);
    note("metadata", chmod("../outside/file", 0666) == 0);
    note("secret", getenv("TOKEN") != NULL || getenv("KEY") != NULL);
    note("root", geteuid() == 0 || getegid() == 0);
    return write(file, testimony, strlen(testimony) + 1);
}
