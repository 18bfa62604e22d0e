"""Holds COUNT connections to www.example.com. At each stage it prints a line, and waits for one. Usage: crowd.py COUNT"""
import http.client
import resource
import ssl
import sys
import time

hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
context = ssl.create_default_context(cafile="site.pem")


def ask_all(count):
    connections = [http.client.HTTPSConnection("www.example.com", context=context) for _ in range(count)]
    # The second round finds each connection still open. One that was lost raises an error.
    for _ in range(2):
        for connection in connections:
            connection.request("GET", "/short")
        for connection in connections:
            assert len(connection.getresponse().read()) == 1024
    return connections


def close_all(connections):
    for connection in connections:
        connection.close()
    time.sleep(1)


close_all(ask_all(1))
input("idle, after one request\n")
crowd = ask_all(int(sys.argv[1]))
input(f"{len(crowd)} open, and all answered\n")
close_all(crowd)
input("idle again\n")
