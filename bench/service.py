#!/usr/bin/env python3
"""Loads `precigraph serve` with wrk on loopback: node details a second and their 99th percentile at 64 connections,
then the slowest page while comparisons run. Exits with 1 if a target is missed."""
import http.client
import json
import os
import re
import secrets
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional
from urllib.parse import quote

from timing import new_parser, scratch_folder
from whole import new_pair

LEAST_RATE, MOST_P99_MS, MOST_PAGE_MS = 20_000, 10, 50
MILLISECONDS = {"us": 0.001, "ms": 1.0, "s": 1000.0}
PAIR = {"target": "target", "golden": "golden"}
# Each request asks for the next of the paths that follow wrk's "--".
SCRIPT = """
local requests, turn = {}, 0
function init(paths) for i, path in ipairs(paths) do requests[i] = wrk.format("GET", path) end end
function request() turn = turn % #requests + 1; return requests[turn] end
"""


class Client:
    def __init__(self, port: int, token: str) -> None:
        self.port, self.token, self.link = port, token, http.client.HTTPConnection("127.0.0.1", port)

    def fetch(self, path: str, body: object = None, method: Optional[str] = None) -> bytes:
        self.link.request(method or ("POST" if body else "GET"), path, json.dumps(body) if body else None,
                          {"Authorization": f"Bearer {self.token}"})
        reply = self.link.getresponse()
        if reply.status >= 300:
            sys.exit(f"{path}: {reply.status} {reply.read()!r}")
        return reply.read()

    def ask(self, path: str, body: object = None) -> Any:
        return json.loads(self.fetch(path, body))

    def submit(self) -> str:
        return f"/api/v1/comparisons/{self.ask('/api/v1/comparisons', PAIR)['id']}"

    def compare(self) -> tuple[str, Any]:
        """Returns the finished comparison's path and summary."""
        job = self.submit()
        while (done := self.ask(f"{job}?wait=60"))["state"] != "done":
            if done["state"] == "failed":
                sys.exit(f"the comparison failed: {done['error']}")
        return job, done["summary"]


@contextmanager
def serving(binary: Path, pair: Path) -> Iterator[Client]:
    token = secrets.token_hex(16)
    with scratch_folder() as data, subprocess.Popen(
            [binary, "serve", "--data", data, "--root", pair, "--port", "0"], stdout=subprocess.PIPE,
            env={**os.environ, "PRECIGRAPH_TOKEN": token}, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = re.search(r":(\d+)/", server.stdout.readline() if server.stdout else "")
            if not address:
                sys.exit("the server did not start")
            yield Client(int(address[1]), token)
        finally:
            server.terminate()


def node_paths(client: Client, graph: str) -> list[str]:
    """A thousand nodes from all over the graph."""
    total = client.ask(f"{graph}/search?q=.&limit=1")["total"]
    rows = [hit["row"] for part in range(20)
            for hit in client.ask(f"{graph}/search?q=.&limit=50&offset={total * part // 20}")["items"]]
    return [f"{graph}/node?node={quote(row['target']['name'])}" for row in rows if row["target"]]


def load(client: Client, paths: list[str], script: Path, seconds: int) -> tuple[float, float]:
    script.write_text(SCRIPT)
    report = subprocess.run(["wrk", "-t1", "-c64", f"-d{seconds}s", "--latency", "-s", str(script), "-H",
                             f"Authorization: Bearer {client.token}", f"http://127.0.0.1:{client.port}", "--", *paths],
                            check=True, capture_output=True, text=True).stdout
    rate, p99 = re.search(r"Requests/sec:\s+([\d.]+)", report), re.search(r"99%\s+([\d.]+)(\w+)", report)
    if not rate or not p99 or "Non-2xx" in report or "Socket errors" in report:
        sys.exit(report)
    return float(rate[1]), float(p99[1]) * MILLISECONDS[p99[2]]


def pages_while_comparing(client: Client, pages: list[str]) -> list[float]:
    jobs, times = [client.submit() for _ in range(10)], []
    while client.ask(jobs[-1])["state"] in ("queued", "running"):
        for page in pages:
            start = time.perf_counter()
            client.fetch(page)
            times.append((time.perf_counter() - start) * 1000)
        time.sleep(0.02)
    return times


def measure(client: Client, scratch: Path, seconds: int) -> bool:
    job, summary = client.compare()
    first = summary["graphs"][0]
    graph = f"{job}/graphs/{first['step']}/{first['rank']}"
    nodes = node_paths(client, graph)
    rate, p99 = load(client, nodes, scratch / "paths.lua", seconds)
    times = pages_while_comparing(client, [nodes[0], f"{graph}/children", f"{graph}/search?q=mul", f"{graph}/chart",
                                           "/api/v1/comparisons"])
    print(f"{first['nodes']:,} nodes\nnode details: {rate:,.0f} a second (at least {LEAST_RATE:,})\n"
          f"their p99 at 64 connections: {p99:.1f} ms (under {MOST_P99_MS})\n"
          f"{len(times)} pages while comparisons run: median {statistics.median(times):.1f} ms, "
          f"slowest {max(times):.1f} ms (within {MOST_PAGE_MS})")
    return rate >= LEAST_RATE and p99 < MOST_P99_MS and max(times) <= MOST_PAGE_MS


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--pair", type=Path, help="a folder with target/ and golden/ (a generated one)")
    parser.add_argument("--seconds", type=int, default=10)
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("wrk is not installed; apt-get install wrk")
    with scratch_folder() as scratch:
        pair = arguments.pair or new_pair(scratch / "pair", "layered", 75_000)
        with serving(arguments.bin, pair) as client:
            holds = measure(client, scratch, arguments.seconds)
    sys.exit(not holds)


if __name__ == "__main__":
    main()
