"""A running `precigraph serve`, each of whose replies is checked against its own OpenAPI document."""

import contextlib
import gzip
import http.client
import io
import json
import os
import re
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

from jsonschema import Draft202012Validator

from support import BINARY, ENVIRONMENT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, Case

TOKEN = "0123456789abcdef-admin"
API = "/api/v1"
PAIR = {"target": "target", "golden": "golden"}


def until(condition):
    deadline = time.monotonic() + 120
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return answer


def tar(*members, mode="w"):
    """A member is a name with a path to add or with bytes, or a TarInfo."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            elif isinstance(member[1], bytes):
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                archive.addfile(info, io.BytesIO(member[1]))
            else:
                archive.add(member[1], member[0])
    return packed.getvalue()


def make_certificate(folder):
    certificate, key = folder / "cert.pem", folder / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
                   check=True, capture_output=True)
    return certificate, key


class Service:
    document = None

    def __init__(self, data, *arguments, token=TOKEN, through=(), tls=None):
        self.log = Path(f"{data}.log")
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(str, (*through, BINARY, "serve", "--data", data, "--port", 0, *arguments))], text=True,
                stdout=subprocess.PIPE, stderr=log, env={**ENVIRONMENT, "PRECIGRAPH_TOKEN": token})
        self.printed = self.process.stdout.readline()
        found = re.search(r"(https?://127\.0\.0\.1:(\d+))/(?:#token=(\w+))?", self.printed)
        assert found, f"serve ended with {self.process.wait()}: {self.log.read_text()}"
        self.url, self.port, self.token, self.tls = found[1], int(found[2]), found[3] or token, tls

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=120, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def exchange(self, method, path, body=None, token=None, headers=None):
        link = self.connect()
        token = self.token if token is None else token
        try:
            link.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                         {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})})
            reply = link.getresponse()
            reply.data = reply.read()
        finally:
            link.close()
        if reply.getheader("Content-Encoding") == "gzip":
            reply.data = gzip.decompress(reply.data)
        reply.type = reply.getheader("Content-Type", "").split(";")[0]
        reply.json = json.loads(reply.data) if reply.type.endswith("json") and reply.data else None
        return reply

    def describe(self):
        Service.document = Service.document or self.exchange("GET", f"{API}/openapi.json").json
        return Service.document

    def check(self, method, path, reply):
        document = self.describe()
        for template, operations in document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path.split("?")[0]) and method in operations:
                promised = (operations[method]["responses"][str(reply.status)] if reply.status < 400
                            else document["components"]["responses"]["Problem"])
                content = promised.get("content", {"": {}})
                schema = content.get("*/*") if "*/*" in content else content[reply.type]
                if schema:
                    Draft202012Validator({**schema["schema"], "components": document["components"]}).validate(
                        reply.json)

    def send(self, method, path, body=None, expect=200, **options):
        path = path if path.startswith("/") else f"{API}/{path}"
        reply = self.exchange(method, path, body, **options)
        assert reply.status == expect, f"{method} {path}: {reply.status}, not {expect}: {reply.data[:500]}"
        if expect != 304:
            self.check(method.lower(), path, reply)
        return reply

    def get(self, path, **options):
        return self.send("GET", path, **options).json

    def refusal(self, status, method, path, body=None, **options):
        return self.send(method, path, body, expect=status, **options).json["detail"]

    def submit(self, order=None, **more):
        return self.send("POST", "comparisons", {**(order or PAIR), **more}, expect=202).json["id"]

    def finished(self, id):
        return self.get(f"comparisons/{id}?wait=60")

    def compare(self, order=None, **more):
        return self.finished(self.submit(order, **more))

    def upload(self, archive):
        return {"upload": self.send("POST", "uploads", archive, expect=201).json["id"]}

    def workers(self):
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                if (int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid
                        and b"serve-worker" in stat.with_name("cmdline").read_bytes()):
                    found.append(int(stat.parent.name))
            except OSError:
                continue
        return found

    def open_files(self):
        for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                yield os.readlink(descriptor)

    def held_job(self):
        """A comparison that is certain to be running, and its process, which waits for SIGCONT."""
        id = self.submit({"target": "long", "golden": "long"})
        until(lambda: self.get(f"comparisons/{id}")["progress"])
        (worker,) = self.workers()
        os.kill(worker, signal.SIGSTOP)
        return id, worker

    def stop(self, number=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(number)
            self.wait(0 if number == signal.SIGTERM else -number)

    def wait(self, expect=0):
        self.process.communicate(timeout=120)
        assert self.process.returncode == expect, f"{self.process.returncode}: {self.log.read_text()}"


class ServiceCase(Case):
    def setUp(self):
        super().setUp()
        self.root, self.data = self.folder / "root", self.folder / "data"
        shutil.copytree(EXAMPLE_TARGET, self.root / "target")
        shutil.copytree(EXAMPLE_GOLDEN, self.root / "golden")

    def make_long_run(self):
        (self.root / "long").mkdir()
        for step in range(150):
            (self.root / "long" / f"step{step}").symlink_to("../golden/step0")

    def serve(self, *arguments, **options):
        service = Service(self.data, "--root", self.root, "--drain-seconds", 0, *arguments, **options)
        self.addCleanup(service.stop)
        return service

    def stored(self, part):
        return sorted(path.name for path in (self.data / part).iterdir())
