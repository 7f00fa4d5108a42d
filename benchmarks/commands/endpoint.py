"""A server that plays along with every method in 200 ms. It prints its address, and ends with its standard input."""

import sys
from collections import deque

from tests.scripted import plays_along
from tests.server import Server, good

if __name__ == "__main__":
    server = Server()
    server.delay = 0.2
    server.requests = deque(maxlen=1)
    server.respond = lambda number, body: (good if body["model"] == "scripts" else plays_along)(number, body)
    print(server.url, flush=True)
    sys.stdin.read()
