/* The rig's certificates and HTTPS server. Only the tests that call these need openssl and Python. */
#include "support/rig.h"

static const char https_server[] =
    "import functools, http.server, os, ssl, sys\n"
    "address, directory, log = sys.argv[1:]\n"
    "class Handler(http.server.SimpleHTTPRequestHandler):\n"
    "    protocol_version = 'HTTP/1.1'\n"
    "    def log_request(self, *_):\n"
    "        with open(log, 'a') as file:\n"
    "            print(self.command, self.headers['Host'], self.path, file=file)\n"
    "context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
    "context.load_cert_chain(os.environ['RIG_CERTIFICATE'], os.environ['RIG_KEY'])\n"
    "server = http.server.ThreadingHTTPServer((address, 443), functools.partial(Handler, directory=directory))\n"
    "server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)\n"
    "print('listening', flush=True)\n"
    "server.serve_forever()\n";

void rig_certificate(const char *names)
{
    static const char *const variables[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"};
    need_program("openssl");
    const char *request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    assert_status(
        run("cd $SCRATCH/rig && %s -subj /CN=authority -addext keyUsage=critical,keyCertSign "
            "-keyout authority.key -out authority.pem && "
            "%s -subj /CN=server -CA authority.pem -CAkey authority.key -keyout server.key -out server.pem "
            "-addext basicConstraints=CA:FALSE -addext \"subjectAltName=DNS:$(echo '%s' | sed 's/ /,DNS:/g')\"",
            request, request, names),
        0);
    setenv("RIG_CERTIFICATE", rig_log_path("server.pem"), 1);
    setenv("RIG_KEY", rig_log_path("server.key"), 1);
    for (size_t i = 0; i < LENGTH_OF(variables); i++)
        setenv(variables[i], rig_log_path("authority.pem"), 1);
}

void rig_https(const char *address, const char *directory)
{
    need_program("python3");
    write_file(rig_log_path("https.py"), "%s", https_server);
    assert_status(run("touch %s", rig_log_path("requests")), 0);
    /* Nobody reads its stderr, so a pipe would fill up. */
    await_output(start_remote("exec python3 %s %s %s %s 2>>%s", rig_log_path("https.py"), address, directory,
                              rig_log_path("requests"), rig_log_path("https.errors")),
                 "listening\n");
}

const char *rig_requests(void)
{
    return rig_log_news("requests");
}
