/* `listen` below 1024: the gate lends the caller's right to bind, and for the listed ports only. */
#include "e2e/promise.h"
#include "support/rig.h"

static void assert_serves_80_alone(void)
{
    struct process *server = start("stile -- probe tcp_serve 80");
    await_output(server, "listening");
    assert_probe(unconfined("tcp_send 80"), "ok");
    assert_prints(finish(server), "started\nlistening\nhello\nok\n");
    assert_probe(confined("tcp_listen 81"), "EACCES");
    assert_probe(confined("udp_bind 80"), "EACCES");
    assert_out_has(run("stile -- grep CapPrm /proc/self/status"), "0000000000000000");
}

ROOT_TEST(a_listed_low_port_is_served_as_root_and_after_the_switch_of_user)
{
    static const char *const lines[] = {"", "network = own", "network = on"};
    assert_status(run("chmod 777 ."), 0);
    for (size_t i = 0; i < 2 * LENGTH_OF(lines); i++) {
        rig_start();
        fence("listen = 80\n%s\n%s", lines[i / 2], i % 2 ? "user = 54321:54321" : "");
        assert_serves_80_alone();
    }
}

ROOT_TEST(a_low_port_stays_shut_where_the_caller_could_not_bind_it)
{
    rig_start();
    fence("listen = 80");
    assert_probe(confined("tcp_listen 80"), "ok");
    assert_probe(run("setpriv --bounding-set -net_bind_service stile -- probe tcp_listen 80"), "EACCES");
}

USER_TEST(a_low_port_stays_shut_for_an_ordinary_user)
{
    rig_start();
    fence("listen = 80\nlisten = 8080\nnetwork = own");
    assert_probe(confined("tcp_listen 80"), "EACCES");
    assert_probe(confined("tcp_listen 8080"), "ok");
}
