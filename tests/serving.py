"""A running `precigraph view`, and toy dumps whose every name and number the test chooses."""

import http.client
import json
import random
import re
import signal
import subprocess
from urllib.parse import urlencode

from support import BINARY, ENVIRONMENT, Case, forward, frame, run, tensor, write_dump

RESULT = "/api/v1/comparisons/local"
GRAPH = f"{RESULT}/graphs/0/0"
ROOT = "DefaultModel"


def write_toy(folder, layers, fault=None, factor=1.5, code="y = f(x)"):
    """Writes a chain of calls. A layer is an API's name, or a module's name with its own layers.

    An API's output depends on its name alone, times `factor` from the API named `fault` onwards.
    """
    records, parents = {}, {}
    scale = 1.0

    def output_of(name):
        return tensor(random.Random(name).uniform(1, 2) * scale)

    def call(layer, parent, given):
        nonlocal scale
        name, inside = (layer, None) if isinstance(layer, str) else layer
        if name == fault:
            scale *= factor
        made = given if inside else output_of(name)
        for child in inside or []:
            made = call(child, name, made)
        records[name] = forward([given], [made])
        parents[name] = parent
        return made

    value = output_of("input")
    for layer in layers:
        value = call(layer, None, value)
    return write_dump(folder, records, parents, {"0": [list(records), [frame(line=7, code=code)]]})


def api(op, call=0):
    return f"Torch.{op}.{call}.forward"


def module(path, call=0):
    return f"Module.{path}.Block.forward.{call}"


def names(rows):
    """Each row as its target's and its golden's name."""
    return [tuple(row[side] and row[side]["name"] for side in ("target", "golden")) for row in rows]


def address(row):
    side = "target" if row["target"] else "golden"
    return {"side": side, "node": row[side]["name"]}


class Viewer:
    def __init__(self, *arguments, env=None):
        quiet = {name: value for name, value in ENVIRONMENT.items() if not name.endswith("DISPLAY")}
        self.process = subprocess.Popen([BINARY, "view", *map(str, arguments)], stdout=subprocess.PIPE, text=True,
                                        env={**quiet, **(env or {})})
        self.printed = ""
        for line in self.process.stdout:
            self.printed += line
            if found := re.search(r"http://127\.0\.0\.1:(\d+)/#token=([0-9a-f]+)", line):
                self.port, self.token = int(found[1]), found[2]
                self.link = self.connect()
                return
        raise AssertionError(f"view ended with {self.process.wait()} and no link: {self.printed}")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(self, path, method="GET", body=None, headers=None, link=None):
        """The reply, with its body as .data. A header set to None is left out."""
        link = link or self.link
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        link.request(method, path, body, {name: value for name, value in headers.items() if value is not None})
        reply = link.getresponse()
        reply.data = reply.read()
        return reply

    def json(self, path, method="GET", body=None, link=None):
        reply = self.send(path, method, body, link=link)
        assert reply.status == 200, f"{path}: {reply.status} {reply.data}"
        return json.loads(reply.data)

    def ask(self, route, **query):
        return self.json(f"{GRAPH}/{route}?{urlencode(query)}")

    def children(self, **query):
        rows = []
        while len(rows) < (page := self.ask("children", offset=len(rows), **query))["total"]:
            rows += page["items"]
        return rows

    def walk(self, parent=None, **query):
        """Every row below the parent, in tree order."""
        for row in self.children(**(parent or {}), **query):
            yield row
            if row["children"]:
                yield from self.walk(address(row), **query)

    def stop(self, number=signal.SIGTERM):
        """Returns what else it printed."""
        self.link.close()
        if self.process.returncode is not None:
            return ""
        self.process.send_signal(number)
        with self.process:
            rest = self.process.stdout.read()
        assert self.process.returncode == 0, f"view ended with {self.process.returncode}"
        return rest


class ViewerCase(Case):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()

    def view(self, *arguments, env=None):
        viewer = Viewer(*arguments, env={"TMPDIR": str(self.temporary), **(env or {})})
        self.addCleanup(viewer.stop)
        return viewer

    def toys(self, target, golden=None, **options):
        return (write_toy(self.folder / "target", target, **options),
                write_toy(self.folder / "golden", golden or target))

    def refused(self, *words):
        return run(*words, expect=2, env={"TMPDIR": str(self.temporary)}).stderr

    def assert_problem(self, reply, status, words=""):
        self.assertEqual((reply.status, reply.getheader("Content-Type")), (status, "application/problem+json"))
        problem = json.loads(reply.data)
        self.assertEqual((set(problem), problem["status"]), ({"title", "status", "detail"}, status))
        self.assertIn(words, problem["detail"])
