/* The rig that the tests of the gate rely on, with no gate: each of its mocks sees what is sent to it. */
#include "support/rig.h"

TEST(a_command_looks_up_and_reaches_the_mock_hosts_and_each_step_is_logged)
{
    rig_start();
    rig_name("www.example.com", "edge.example.net");
    rig_name("edge.example.net", "203.0.113.7 2001:db8::7");
    rig_echo(REMOTE_MACHINE, 443);
    rig_tap();
    fence("network = on");
    assert_prints(run("stile -- probe reach www.example.com 443 v6:www.example.com 443"),
                  "started\n203.0.113.7:443\n[2001:db8::7]:443\nok\n");
    assert_string_equal(rig_questions(), "A www.example.com\nAAAA www.example.com\n");
    assert_string_equal(rig_arrivals(), "203.0.113.7:443\n[2001:db8::7]:443\n");
    assert_contains(rig_packets(), "www.example.com");
    assert_lacks(rig_packets(), "www.example.com");
    assert_string_equal(rig_arrivals(), "");
    assert_probe(run("probe lookup other.example.com"), "ENOENT");
    assert_prints(run("stile -- busybox nc www.example.com 443 | wc -l"), "1\n");
}

TEST(a_name_can_change_its_answer)
{
    rig_start();
    rig_name("www.example.com", "203.0.113.7");
    rig_name("www.example.com", RIG_PRIVATE);
    rig_echo(REMOTE_MACHINE, 22);
    assert_probe(run("probe reach www.example.com 22 www.example.com 22 www.example.com 22"), "ok");
    assert_string_equal(rig_arrivals(), "203.0.113.7:22\n" RIG_PRIVATE ":22\n" RIG_PRIVATE ":22\n");
}

TEST(the_two_machines_have_separate_loopbacks_and_no_way_out)
{
    rig_start();
    rig_echo(THIS_MACHINE, 8080);
    assert_probe(run_remote("probe reach " RIG_HERE " 8080 " RIG_HERE_IPV6 " 8080"), "ok");
    assert_probe(run_remote("probe reach 127.0.0.1 8080"), "ECONNREFUSED");
    assert_prints(run("ip route show default; ip -6 route show default"), "");
    assert_prints(run_remote("ip route show default; ip -6 route show default"), "");
}

TEST(the_proxy_tunnels_to_the_names_that_it_knows)
{
    const char *line = "printf 'CONNECT %s:22 HTTP/1.1\\r\\n\\r\\nhello' | busybox nc " RIG_PROXY_HOST " 3128";
    rig_start();
    rig_name("git.example.com", "203.0.113.7");
    rig_echo(REMOTE_MACHINE, 22);
    rig_proxy();
    assert_out_has(run(line, "git.example.com"), "\r\n\r\n203.0.113.7:22\nhello");
    assert_string_equal(rig_tunnels(), "CONNECT git.example.com:22 HTTP/1.1\n\n");
    assert_out_has(
        run("printf 'CONNECT other.example.com:22 HTTP/1.1\\r\\n\\r\\n' | busybox nc " RIG_PROXY_HOST " 3128"), "403");
    assert_string_equal(rig_questions(), "");
}

TEST(a_client_trusts_the_https_server_through_the_test_authority_alone)
{
    const char *fetch =
        "python3 -c 'import urllib.request as r; print(r.urlopen(\"https://www.example.com/file\").read())'";
    rig_start();
    rig_name("www.example.com", "203.0.113.7");
    rig_certificate("example.com www.example.com");
    rig_https("203.0.113.7", scratch.outside);
    assert_out_has(run("%s", fetch), "the outside file");
    assert_err_has(run("env -u SSL_CERT_FILE %s", fetch), "CERTIFICATE_VERIFY_FAILED");
    assert_string_equal(rig_requests(), "GET www.example.com /file\n");
}

USER_TEST(an_ordinary_users_commands_get_no_capability_from_the_rig)
{
    rig_start();
    assert_prints(run("grep -c '^Cap\\(Inh\\|Prm\\|Eff\\|Amb\\):.0*$' /proc/self/status"), "4\n");
    assert_prints(run_remote("grep -c '^Cap\\(Inh\\|Prm\\|Eff\\|Amb\\):.0*$' /proc/self/status"), "4\n");
}
