/* Each runtime's own resolver and HTTPS client, unchanged and with no proxy variable. */
#include "network/web.h"

/* `client` prints what is at the URL that follows it. */
static void assert_fetches_only_the_listed_host(const char *lines, const char *client)
{
    fence("connect = www.example.com\n%s", lines);
    assert_out_has(assert_status(run("stile -- %s https://www.example.com/file", client), 0), OUTSIDE_TEXT);
    assert_err_has(assert_fails(run("stile -- %s https://other.example.net/file", client)),
                   "connect = other.example.net");
    assert_string_equal(rig_requests(), "GET www.example.com /file\n");
    assert_lacks(rig_questions(), "other");
    assert_status(run("stile --connect other.example.net -- %s https://other.example.net/file", client), 0);
    assert_string_equal(rig_requests(), "GET other.example.net /file\n");
}

TEST(curl_fetches_only_from_the_listed_host)
{
    need_program("curl");
    start_web();
    assert_fetches_only_the_listed_host("", "curl -sS");
    const char *fronted =
        "curl -sS --connect-to other.example.net:443:www.example.com:443 https://other.example.net/file";
    assert_fails(run("stile -- %s", fronted));
    assert_string_equal(rig_requests(), "");
    assert_prints(run("%s", fronted), OUTSIDE_TEXT);
}

TEST(curl_tries_the_next_address_when_one_refuses)
{
    need_program("curl");
    rig_start();
    rig_name("www.example.com", "2001:db8::7 203.0.113.6 203.0.113.7");
    rig_certificate("www.example.com");
    rig_https("203.0.113.7", scratch.outside);
    fence("connect = www.example.com");
    assert_prints(run("stile -- curl -sS https://www.example.com/file"), OUTSIDE_TEXT);
}

TEST(decimal_octal_and_mapped_addresses_lead_curl_nowhere)
{
    const char *const spellings[] = {"3405803785", "0313.0.0161.011", "0xcb007109", "[::ffff:cb00:7109]"};
    need_program("curl");
    start_two_hosts();
    fence("connect = 203.0.113.7:22");
    for (size_t i = 0; i < LENGTH_OF(spellings); i++) {
        const char *line = text("exec curl -Ns --http0.9 'http://%s:22/'", spellings[i]);
        assert_status(run("stile -- curl -s --http0.9 'http://%s:22/'", spellings[i]), 7);
        assert_string_equal(rig_arrivals(), "");
        struct process *control = start("%s", line);
        await_output(control, "203.0.113.9:22\n");
        assert_string_equal(rig_arrivals(), "203.0.113.9:22\n");
    }
}

TEST(python_fetches_with_urllib_and_with_asyncio)
{
    start_web();
    write_file("plain.py", "import sys, urllib.request\nprint(urllib.request.urlopen(sys.argv[1]).read().decode())\n");
    write_file("loop.py", "import asyncio, sys\n"
                          "async def fetch(host):\n"
                          "    reader, writer = await asyncio.open_connection(host, 443, ssl=True)\n"
                          "    writer.write(f'GET /file HTTP/1.0\\r\\nHost: {host}\\r\\n\\r\\n'.encode())\n"
                          "    print((await reader.readuntil(b'outside file\\n')).decode())\n"
                          "asyncio.run(fetch(sys.argv[1].split('/')[2]))\n");
    assert_fetches_only_the_listed_host("use = python", "python3 plain.py");
    rig_questions();
    assert_fetches_only_the_listed_host("use = python", "python3 loop.py");
}

TEST(node_fetches_directly_and_behind_a_proxy_that_it_knows_nothing_of)
{
    need_program("node");
    start_web();
    write_file("fetch.mjs", "console.log(await (await fetch(process.argv[2])).text());\n");
    assert_fetches_only_the_listed_host("use = node", "node fetch.mjs");
    assert_out_has(run("stile -- node -e 'dns.resolve4(\"www.example.com\", (error, all) => console.log(error, all))'"),
                   "null [ '");
    rig_proxy();
    assert_out_has(run("HTTPS_PROXY=" RIG_PROXY " stile -- node fetch.mjs https://www.example.com/file"), OUTSIDE_TEXT);
    assert_contains(rig_tunnels(), "CONNECT www.example.com:443");
}

TEST(java_fetches_with_its_http_client)
{
    need_program("javac");
    start_web();
    write_file("Fetch.java",
               "import java.net.*;\nimport java.net.http.*;\n"
               "public class Fetch {\n"
               "    public static void main(String[] arguments) throws Exception {\n"
               "        new DatagramSocket().close();\n"
               "        var request = HttpRequest.newBuilder(URI.create(arguments[0])).build();\n"
               "        var client = HttpClient.newHttpClient();\n"
               "        System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());\n"
               "    }\n}\n");
    assert_status(run("javac -J-XX:-UsePerfData Fetch.java && keytool -J-XX:-UsePerfData -importcert -noprompt "
                      "-file $SSL_CERT_FILE -keystore trusted -storepass public"),
                  0);
    assert_fetches_only_the_listed_host(
        "use = java", "java -Djavax.net.ssl.trustStore=trusted -Djavax.net.ssl.trustStorePassword=public Fetch");
}

TEST(a_static_go_program_fetches_with_its_own_resolver)
{
    need_program("go");
    start_web();
    write_file("fetch.go", "package main\n\nimport (\"io\"; \"log\"; \"net/http\"; \"os\")\n\n"
                           "func main() {\n"
                           "\tresponse, err := http.Get(os.Args[1])\n"
                           "\tif err != nil { log.Fatal(err) }\n"
                           "\tio.Copy(os.Stdout, response.Body)\n}\n");
    assert_status(run("CGO_ENABLED=0 go build fetch.go && ! ldd fetch"), 0);
    assert_fetches_only_the_listed_host("", "./fetch");
}

TEST(a_static_musl_program_resolves_and_connects)
{
    need_program("musl-gcc");
    start_two_hosts();
    write_file("dial.c", "#include <netdb.h>\n#include <unistd.h>\n"
                         "int main(int argc, char **argv) {\n"
                         "    char line[64];\n"
                         "    struct addrinfo *to, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_ADDRCONFIG};\n"
                         "    if (getaddrinfo(argv[1], \"22\", &hints, &to) != 0) return 2;\n"
                         "    int fd = socket(to->ai_family, SOCK_STREAM, 0);\n"
                         "    if (connect(fd, to->ai_addr, to->ai_addrlen) != 0) return 3;\n"
                         "    return write(1, line, read(fd, line, sizeof line)) <= 0;\n}\n");
    assert_status(run("musl-gcc -static -o dial dial.c"), 0);
    fence("connect = www.example.com:22");
    assert_out_has(assert_status(run("stile -- ./dial www.example.com"), 0), "7");
    assert_status(run("stile -- ./dial other.example.net"), 2);
    assert_int_equal(count_of("\n", rig_arrivals()), 1);
    assert_lacks(rig_questions(), "other");
    assert_out_has(assert_status(run("./dial other.example.net"), 0), "9");
}

TEST(a_failed_npm_install_names_the_line_that_makes_it_work)
{
    need_program("npm");
    rig_start();
    rig_name("registry.example.com", "203.0.113.7");
    rig_name("other.example.net", "203.0.113.7");
    rig_certificate("registry.example.com other.example.net");
    rig_https("203.0.113.7", scratch.outside);
    write_file("../outside/package/index.js", "module.exports = 42;\n");
    write_file("../outside/package/package.json", "{\"name\": \"answer\", \"version\": \"1.0.0\"}\n");
    write_file("../outside/answer", "{\"name\": \"answer\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": "
                                    "{\"1.0.0\": {\"name\": \"answer\", \"version\": \"1.0.0\", \"dist\": "
                                    "{\"tarball\": \"https://registry.example.com/answer-1.0.0.tgz\"}}}}\n");
    assert_status(run("cd $OUTSIDE && tar -czf answer-1.0.0.tgz package"), 0);
    write_file(".npmrc", "registry=https://registry.example.com/\naudit=false\nfetch-retries=0\ncafile=%s\n",
               getenv("SSL_CERT_FILE"));
    write_file("package.json", "{\"dependencies\": {\"answer\": \"1\"}, \"scripts\": {\"postinstall\": "
                               "\"curl -s https://other.example.net/file || touch stopped\"}}\n");

    fence("use = node\nnetwork = own");
    const char *advice =
        strstr(assert_err_has(assert_fails(run("stile -- npm install")), "connect = ").err, "connect = ");
    fence("use = node\nnetwork = own\n%.*s", (int)strcspn(advice, "'\n"), advice);
    assert_status(run("stile -- npm install"), 0);
    assert_prints(run("stile -- node -p 'require(\"answer\")'"), "42\n");
    assert_exists("stopped");
    assert_string_equal(rig_requests(),
                        "GET registry.example.com /answer\nGET registry.example.com /answer-1.0.0.tgz\n");
}
