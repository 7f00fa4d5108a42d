"""A client of `improv serve`, which sends each line of a file and waits for its answer."""

import json
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

PORT = 18642


def ask_each(path):
    connection = HTTPConnection("127.0.0.1", PORT)
    for _ in range(100):
        try:
            connection.connect()
            break
        except ConnectionRefusedError:
            time.sleep(0.05)
    for line in Path(path).read_text().splitlines():
        body = json.dumps({"messages": [{"role": "user", "content": line}]})
        connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
        json.load(connection.getresponse())["choices"]


if __name__ == "__main__":
    ask_each(sys.argv[1])
