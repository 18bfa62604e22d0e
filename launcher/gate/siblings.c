#include "launcher/gate/siblings.h"

#include "launcher/gate/held_sockets.h"
#include "launcher/gate/listeners.h"
#include "launcher/system/file.h"
#include "launcher/system/thread.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { ANCESTORS_MAX = 1024, PRUNE_SLACK = 32, LISTING_MAX = 1 << 20 };

/* The byte for a gate is its process number. Sockets and files each have a range of their own above those. */
#define SOCKET_KEYS ((off_t)1 << 40)
#define FILE_KEYS ((off_t)1 << 62)

static bool set_lock(const struct siblings *siblings, off_t key, short type)
{
    struct flock lock = {.l_type = type, .l_start = key, .l_len = 1};
    return siblings->registry < 0 || fcntl(siblings->registry, F_SETLK, &lock) == 0;
}

/* The other gate that has published `key`, or 0. One in another PID namespace counts as none. */
static pid_t publisher(const struct siblings *siblings, off_t key)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = key, .l_len = 1};
    bool locked = siblings->registry >= 0 && fcntl(siblings->registry, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return locked ? lock.l_pid : 0;
}

static off_t file_key(int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return 0;
    uint64_t mixed = status.st_ino + status.st_dev * UINT64_C(0x9e3779b97f4a7c15);
    return FILE_KEYS + (off_t)(mixed % (uint64_t)(FILE_KEYS - 1));
}

bool siblings_start(struct siblings *siblings, int registry)
{
    siblings->registry = registry;
    siblings->prune_at = PRUNE_SLACK;
    siblings->alive = epoll_create1(EPOLL_CLOEXEC);
    return siblings->alive >= 0 && set_lock(siblings, getpid(), F_RDLCK);
}

pid_t siblings_find_gate(const struct siblings *siblings, pid_t process)
{
    /* A gate adopts its launch's orphans, so it stays an ancestor of them all. */
    for (int step = 0; step < ANCESTORS_MAX && process > 0; step++) {
        process = (pid_t)thread_number(process, "status", "PPid", 10);
        if (process > 0 && (process == getpid() || publisher(siblings, process) == process))
            return process;
    }
    return 0;
}

static void prune(struct siblings *siblings, struct arena *scratch)
{
    CLOSING int file = thread_open(getpid(), arena_format(scratch, "fdinfo/%d", siblings->alive), O_RDONLY);
    struct bytes listing;
    if (file < 0 || !file_read(scratch, file, LISTING_MAX, &listing))
        return;
    for (size_t i = siblings->count; i--;) {
        struct server *server = &siblings->servers[i];
        if (strstr(listing.data, arena_format(scratch, " ino:%lx ", (unsigned long)server->socket)))
            continue;
        set_lock(siblings, SOCKET_KEYS + (off_t)server->socket, F_UNLCK);
        if (server->file >= 0)
            set_lock(siblings, server->file_key, F_UNLCK);
        handle_close(&server->file);
        *server = siblings->servers[--siblings->count];
    }
    siblings->prune_at = siblings->count + PRUNE_SLACK;
}

int siblings_add_server(struct siblings *siblings, struct arena *scratch, int socket, int file)
{
    if (siblings->count >= siblings->prune_at || siblings->count == SERVERS_MAX)
        prune(siblings, scratch);
    if (siblings->count == SERVERS_MAX)
        return ENOBUFS;
    struct server server = {.socket = socket_inode(socket), .file = -1};
    if (!server.socket
        || (epoll_ctl(siblings->alive, EPOLL_CTL_ADD, socket, &(struct epoll_event){0}) != 0 && errno != EEXIST))
        return errno;
    if (file >= 0) {
        server.file_key = file_key(file);
        server.file = server.file_key ? fcntl(file, F_DUPFD_CLOEXEC, 0) : -1;
        if (server.file < 0)
            return errno;
    }
    siblings->servers[siblings->count++] = server;
    bool published = set_lock(siblings, SOCKET_KEYS + (off_t)server.socket, F_RDLCK)
                     && (file < 0 || set_lock(siblings, server.file_key, F_RDLCK));
    return published ? 0 : errno;
}

bool siblings_have_socket(const struct siblings *siblings, ino_t socket)
{
    for (size_t i = 0; i < siblings->count; i++)
        if (siblings->servers[i].socket == socket)
            return true;
    return publisher(siblings, SOCKET_KEYS + (off_t)socket) > 0;
}

bool siblings_have_file(const struct siblings *siblings, int file)
{
    off_t key = file_key(file);
    for (size_t i = 0; key && i < siblings->count; i++)
        if (siblings->servers[i].file_key == key)
            return true;
    return key && publisher(siblings, key) > 0;
}

/* A socket on :: may serve IPv4 too. */
static bool covers(const struct ip_address *bound, const struct ip_address *address)
{
    return ip_equal(bound, address) || (ip_is_unspecified(bound) && (!ip_is_v4(bound) || ip_is_v4(address)));
}

static enum server_owner owner_of(const struct siblings *siblings, struct listeners listeners,
                                  const struct ip_address *address)
{
    enum server_owner owner = SERVER_ABSENT;
    for (size_t i = 0; i < listeners.count && owner != SERVER_OUTSIDE; i++)
        if (!address || covers(&listeners.items[i].address, address))
            owner = siblings_have_socket(siblings, listeners.items[i].socket) ? SERVER_SIBLING : SERVER_OUTSIDE;
    return owner;
}

enum server_owner siblings_own_port(const struct siblings *siblings, struct arena *scratch,
                                    const struct ip_address *address, uint16_t port)
{
    struct listeners listeners;
    return listeners_on_port(scratch, port, &listeners) ? owner_of(siblings, listeners, address) : SERVER_OUTSIDE;
}

enum server_owner siblings_own_abstract_name(const struct siblings *siblings, struct arena *scratch, pid_t thread,
                                             const struct socket_address *name)
{
    struct listeners listeners;
    return listeners_on_name(scratch, thread, name, &listeners) ? owner_of(siblings, listeners, NULL) : SERVER_OUTSIDE;
}
