"""Every command and its function, on a small and a large input: python -m benchmarks.commands FOLDER [CASE...]

Each run is a process of its own. Results are kept in FOLDER, and only the missing ones are measured.
This process imports nothing heavy, since a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Case:
    name: str
    unit: str
    sizes: list[int]
    command: str
    function: str
    peer_name: str = ""
    peer: str = ""
    makes: str = ""


CASES = [Case(name, **it) for name, it in tomllib.loads(Path(__file__).with_name("cases.toml").read_text()).items()]
_TIMED_CALL = """
import sys, time, chinwag
from benchmarks.commands import clients
started = time.perf_counter()
{call}
print(time.perf_counter() - started, file=open(sys.argv[1], "w"))
"""


class Blanks(dict):
    """What a case's templates name. An input is made when it is first named."""

    def __missing__(self, name):
        if case := next((case for case in CASES if case.makes == name), None):
            path = place(self["folder"], case, case.sizes[1], "command") / "out"
            if not path.exists():
                sys.exit(f"Measure '{case.name}' first.")
            return path
        path = self["folder"] / "inputs" / f"{self['n']}-{name.replace('_', '.')}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run([sys.executable, "-m", "benchmarks.commands.inputs", name, str(self["n"]), path], check=True)
        return path


def place(folder, case, size, way):
    return folder / f"{'-'.join(case.name.replace(',', '').split())}-{size}-{way}"


def measure(folder, case, size, way, url):
    """Seconds, and the peak memory of the largest process."""
    here = place(folder, case, size, way)
    if (result := here / "result.json").exists():
        return json.loads(result.read_text())
    shutil.rmtree(here, ignore_errors=True)
    here.mkdir(parents=True)
    python = shlex.quote(sys.executable)
    text = getattr(case, way).format_map(Blanks(folder=folder, n=size, out=here / "out", url=url, python=python))
    line = {
        "command": f"{python} -m chinwag {text}",
        "function": shlex.join([sys.executable, "-c", _TIMED_CALL.format(call=text), str(here / "seconds")]),
        "peer": f"{python} -m benchmarks.commands.peers {text}",
    }[way]
    with (here / "log").open("w") as log:
        started = time.perf_counter()
        environment = os.environ | {"CHINWAG_LEDGER": str(here / "ledger.sqlite")}
        process = subprocess.Popen(line, shell=True, stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{case.name} failed. See {log.name}")
    if way == "function":
        seconds = float((here / "seconds").read_text())
    result.write_text(json.dumps([seconds, usage.ru_maxrss / 1024]))
    return json.loads(result.read_text())


def row(folder, case, url):
    def cell(way):
        if not getattr(case, way):
            return ""
        (small, _), (large, memory) = (measure(folder, case, size, way, url) for size in case.sizes)
        small, large = (f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}" for seconds in (small, large))
        return f"{small} / {large} s, {memory:,.0f} MB"

    sizes = f"{case.sizes[0]:,} / {case.sizes[1]:,} {case.unit}"
    cells = [case.name, sizes, cell("command"), cell("function"), case.peer and f"{case.peer_name}: {cell('peer')}"]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", help="Starts of names, such as slots.")
    arguments = parser.parse_args()
    serve = [sys.executable, "-m", "benchmarks.commands.endpoint"]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        print("| Job | Small / large | Command | Function | Peer |\n|---|---|---|---|---|")
        for case in CASES:
            if case.name.startswith(tuple(arguments.cases) or ""):
                print(row(arguments.folder.resolve(), case, url), flush=True)


if __name__ == "__main__":
    main()
