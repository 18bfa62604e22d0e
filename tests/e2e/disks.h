/* Small disks that a test can fill. */
#ifndef TESTS_E2E_DISKS_H
#define TESTS_E2E_DISKS_H

#include "support/harness.h"

/* Moves the test program, for all its remaining tests, into a mount namespace of its own. It keeps its identity. */
void enter_mount_namespace(void);

/* Enters that namespace, and mounts an empty disk at `path`. */
void mount_disk(const char *path);

/* Resizes that disk so that just this much is free. */
void leave_room(const char *path, unsigned long blocks, unsigned long inodes);

#endif
