/* For the tests that run containers, as root. Add one with add_container_test in CMakeLists.txt. */
#ifndef TESTS_CONTAINER_PODMAN_H
#define TESTS_CONTAINER_PODMAN_H

#include "support/harness.h"

/*
 * Puts a podman with private storage on PATH. The tests of one program share the storage. To give a container the mock
 * hosts of support/rig.h, start the rig after this call, and pass `--network host`.
 */
void need_podman(void);

/* The option of `podman run` for Docker's own default seccomp profile. */
const char *docker_seccomp_option(void);

#endif
