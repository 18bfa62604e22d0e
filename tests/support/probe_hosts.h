/* What the probe's verbs for the network of rig.h share. A step that fails ends the probe, as in probe.h. */
#ifndef TESTS_SUPPORT_PROBE_HOSTS_H
#define TESTS_SUPPORT_PROBE_HOSTS_H

#include "support/address_text.h"
#include "support/probe.h"
#include "support/rig_addresses.h"

#include <stdbool.h>

enum { MESSAGE_SIZE = 20000 };

struct message {
    unsigned char bytes[MESSAGE_SIZE];
    size_t size;
};

void message_add(struct message *message, const void *bytes, size_t size);

/* Fails as a system call would, with this errno. */
long failure(int error);

/* A DNS question. The name may hold escapes such as \000 and \. */
struct message question_for(const char *name, int type);

/* HOST is an address, a name to look up for IPv4, or "v6:NAME". It asks the rig's name server, and reads no file. */
struct address find_host(const char *host, const char *port);

/* A TLS hello with its record's header. The name may hold the escape \000, and "-" leaves it out. */
struct message hello_for(const char *name, size_t padding);

/* What a client of that host says first: a hello on port 443, and "hello" on any other. */
struct message greeting_for(const char *host, const char *port);

/* A socket whose calls give up after half a minute. */
int patient_socket(int family, int type);
int connect_to(struct address address);

/* Reads the answer of rig_echo to `sent`, and prints its first line if asked. ECONNRESET means that there was none. */
long hear_echo(int fd, const struct message *sent, bool prints);
/* Sends the message first. */
long exchange(int fd, const struct message *message, bool prints);

/* Sends datagrams that start with "leak-", by every call and from sockets of every history. */
void send_datagrams_every_way(struct address to);

#endif
