/* Shared by the tests of the gate. They need only stile, the probe, busybox and ip, and hold on every kernel. */
#ifndef TESTS_E2E_GATE_H
#define TESTS_E2E_GATE_H

#include "e2e/promise.h"
#include "support/rig.h"

/*
 * Starts the rig with two hosts, which echo on ports 22 and 443:
 *
 *     www.example.com    203.0.113.7  2001:db8::7
 *     other.example.net  203.0.113.9  2001:db8::9
 */
void start_two_hosts(void);

/* The probe does this inside the fence, and exactly these connections arrive. */
#define assert_arrives(action, arrivals) check_arrives(action, arrivals, __FILE__, __LINE__)
/* The probe fails at this inside the fence, and nothing arrives. Outside the fence the same action does arrive. */
#define assert_stopped(action) check_stopped(action, __FILE__, __LINE__)

struct result check_arrives(const char *action, const char *arrivals, const char *file, int line);
struct result check_stopped(const char *action, const char *file, int line);

/* The number after `label` in the output, such as the 8080 of "port 8080". */
int number_after(const char *label, const char *output);
size_t count_of(const char *part, const char *whole);

enum { MAX_STILES = 32 };

/* The running processes that this test started, however indirectly, and that are still stile: gates and supervisors. */
size_t find_stiles(pid_t found[MAX_STILES]);
void await_no_stile(void);
/* Their resident memory, without the pages of files, in KiB. */
long memory_of_stiles(void);

#endif
