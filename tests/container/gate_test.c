/* The gate as a container's first process, under Docker's default seccomp profile. */
#include "container/podman.h"
#include "e2e/gate.h"

#define HOSTS "connect = www.example.com\nconnect = www.example.com:22\nnetwork = own\n"

static const char work[] = "#!/bin/sh -e\n"
                           "id -u\n"
                           "probe reach www.example.com 443 v6:www.example.com 22\n"
                           "probe talk_to_self 127.0.0.1\n"
                           "probe talk_to_self ./socket\n"
                           "probe udp_every_way 203.0.113.9 443\n"
                           "for action in 'lookup leak.example.net' 'reach 203.0.113.9 22' 'reach 127.0.0.1 5432' \\\n"
                           "    'hello www.example.com other.example.net whole'; do probe $action || true; done\n"
                           "exec probe serve 0.0.0.0 3000\n";

/* Returns the start of a command line that lacks only the container's command. */
static const char *prepare(const char *options, const char *lines)
{
    need_podman();
    start_two_hosts();
    rig_echo(THIS_MACHINE, 5432);
    rig_tap();
    write_script("image/bin/work", "%s", work);
    write_file("image/etc/stile/stile.policy", "root = /srv\naudit = stderr\n" HOSTS "%s\n", lines);
    assert_status(run("cd image && mkdir -m 1777 srv tmp && cp $BIN/stile $BIN/probe /bin/busybox bin && "
                      "for applet in sh id; do ln -s busybox bin/$applet; done"),
                  0);
    return text("exec podman run --rm --name gated --network host -w /srv %s %s --rootfs $PROJECT/image",
                docker_seccomp_option(), options);
}

static void assert_gate_works(const char *options, const char *lines, const char *uid)
{
    struct process *container = start("%s stile -- work", prepare(options, lines));
    const char *output = await_output(container, "listening\n");
    assert_contains(output, text("%s\nstarted\n203.0.113.7:443\n[2001:db8::7]:22\nok\n", uid));
    assert_int_equal(count_of("ok\n", output), 4);
    assert_string_equal(rig_arrivals(), "203.0.113.7:443\n[2001:db8::7]:22\n");
    assert_lacks(rig_packets(), "leak");
    assert_probe(unconfined("reach 127.0.0.1 3000"), "ok");
    assert_probe(run_remote("probe reach " RIG_HERE " 3000"), "ECONNREFUSED");
    assert_status(run("podman stop -t 600 gated"), 0);
    assert_err_has(assert_status(finish(container), 128 + SIGTERM), "other.example.net");
}

ROOT_TEST(the_profile_forbids_namespaces_and_taking_descriptors_but_no_host)
{
    const char *line = prepare("--cap-drop all", "");
    assert_prints(run("%s sh -c 'probe unshare 0; probe take_descriptor $$ 1; true'", line),
                  "started\nEPERM\nstarted\nEPERM\n");
    struct process *container = start("%s work", line);
    assert_int_equal(count_of("ok\n", await_output(container, "listening\n")), 7);
    assert_contains(rig_arrivals(), "203.0.113.9:22\n127.0.0.1:5432\n203.0.113.7:443\n");
    assert_contains(rig_packets(), "leak");
    assert_probe(run_remote("probe reach " RIG_HERE " 3000"), "ok");
    assert_status(run("podman rm -f -t 0 gated"), 0);
}

ROOT_TEST(the_gate_works_as_root_with_no_capability)
{
    assert_gate_works("--cap-drop all", "", "0");
}

ROOT_TEST(the_gate_works_as_a_stranger_with_no_capability)
{
    assert_gate_works("--cap-drop all --security-opt no-new-privileges --user 10001:10001 --passwd=false -e HOME=", "",
                      "10001");
}

ROOT_TEST(the_gate_works_when_stile_changes_user_with_the_default_capabilities)
{
    assert_gate_works("", "user = 10001", "10001");
}
