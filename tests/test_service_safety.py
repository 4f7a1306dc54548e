"""Tokens, sites, caps, and the walls around --root and --data."""

import os
import re
import shutil
import select
import signal
import socket
import ssl
import tarfile
import time

from servicing import API, PAIR, TOKEN, ServiceCase, make_certificate, tar, until
from support import EXAMPLE_GOLDEN, ROOT, run
from tensor_runs import TensorCase, npy

OUTSIDE = "outside the server's folders"


def link(name, to, kind=tarfile.SYMTYPE):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, str(to)
    return info


class Access(ServiceCase):
    def test_roles_revocation_and_no_token_on_disk(self):
        service = self.serve(token="")
        made = {role: service.send("POST", "tokens", {"name": "ci", "role": role}, expect=201).json
                for role in ("badge", "reader", "writer")}
        badge, reader, writer = (token["token"] for token in made.values())
        for token, statuses in (("", (401, 401, 401)), (badge, (403, 403, 403)), (reader, (200, 403, 403)),
                                (writer, (200, 202, 403))):
            service.send("GET", "/metrics", token=token, expect=statuses[0])
            service.send("POST", "comparisons", PAIR, token=token, expect=statuses[1])
            service.send("GET", "tokens", token=token, expect=statuses[2])
        service.send("GET", f"badge.svg?token={badge}", token="")
        service.refusal(401, "GET", f"badge.svg?token={reader}", token="")
        service.send("DELETE", f"tokens/{made['writer']['id']}", expect=204)
        service.refusal(401, "GET", "comparisons", token=writer)
        service.stop()
        again = self.serve(token="")
        self.assertNotIn("token", again.printed)
        again.refusal(401, "GET", "comparisons", token=writer)
        self.assertEqual(again.get("tokens", token=service.token)["total"], 3)
        written = b"".join(path.read_bytes() for path in (service.log, *self.data.glob("catalogue*")))
        for token in (service.token, badge, reader, writer):
            self.assertNotIn(token.encode(), written)

    def test_hosts_and_origins_must_be_listed(self):
        service = self.serve("--host", "ci.test", "--cors-origin", "https://board.test")
        service.get("labels", headers={"Host": "ci.test", "Origin": "https://ci.test"})
        service.refusal(403, "GET", "labels", headers={"Host": "other.test"})
        for method, token, status in (("OPTIONS", "", 204), ("GET", None, 200), ("GET", "", 401)):
            reply = service.send(method, "labels", token=token, headers={"Origin": "https://board.test"}, expect=status)
            self.assertEqual(reply.getheader("Access-Control-Allow-Origin"), "https://board.test")
            reply = service.send(method, "labels", token=token, headers={"Origin": "https://other.test"}, expect=403)
            self.assertIsNone(reply.getheader("Access-Control-Allow-Origin"))

    def test_https(self):
        certificate, key = make_certificate(self.folder)
        service = self.serve("--tls-cert", certificate, "--tls-key", key,
                             tls=ssl.create_default_context(cafile=certificate))
        self.assertEqual(service.compare()["state"], "done")
        words = ("submit", service.url, "golden", "golden", "--remote", "--wait")
        self.assertIn("certificate", run(*words, env={"PRECIGRAPH_TOKEN": TOKEN}, expect=2).stderr)
        run(*words, "--ca-file", certificate, env={"PRECIGRAPH_TOKEN": TOKEN}, expect=0)

    def test_unsafe_starts_are_refused(self):
        (self.folder / "mine" / "scratch").mkdir(parents=True)
        self.serve()
        for words, token, said in ((("--listen", "0.0.0.0"), TOKEN, "unencrypted"), ((), "short", "at least 16"),
                                   (("--keep-size", "500"), TOKEN, "with a unit"), ((), TOKEN, "another precigraph"),
                                   (("--data", self.folder / "mine"), TOKEN, "no catalogue.db")):
            self.assertIn(said, run("serve", "--data", self.data, "--port", 0, *words, expect=2,
                                    env={"PRECIGRAPH_TOKEN": token}).stderr)


class Confinement(ServiceCase):
    def setUp(self):
        super().setUp()
        self.outside = shutil.copytree(EXAMPLE_GOLDEN, self.folder / "root-not")

    def test_the_engine_opens_nothing_but_through_base_confine(self):
        # These open a name in a folder that is already open, or a folder that precigraph itself has made.
        known = {"tensor.c: openat", "edits.c: open"}
        self.assertEqual({f"{path.name}: {call}" for folder in ("builder", "compare", "report")
                          for path in (ROOT / folder).glob("*.c")
                          for call in re.findall(r"(?<![\w.>*])(f?open|openat|opendir|scandir|json_load_file)\(",
                                                 path.read_text())} - known, set())

    def test_a_request_cannot_name_or_probe_what_is_outside(self):
        (self.root / "door").symlink_to(self.outside)
        service = self.serve()
        for path in ("../root-not", str(self.outside), "door", "door/step0", "door/nothing", "target/../../data"):
            for order in ({"target": path}, {"result": path}, {**PAIR, "options": {"policy": path}}):
                self.assertIn(OUTSIDE, service.refusal(422, "POST", "comparisons", order))
            self.assertIn(OUTSIDE, service.refusal(404, "GET", f"folders?path={path}"))
        self.assertEqual(service.get("folders")["items"], ["golden", "target"])
        self.assertEqual(service.compare(target=str(self.root / "golden"))["verdict"], "pass")

    def test_a_link_at_any_depth_fails_the_job(self):
        service = self.serve()
        for index, part in enumerate(("step0", "step0/rank0", "step0/rank0/dump.json", "step0/rank0/stack.json",
                                      "step0/rank0/construct.json")):
            spot = shutil.copytree(EXAMPLE_GOLDEN, self.root / f"run{index}") / part
            spot.rename(self.root / f"inside{index}")
            spot.symlink_to(self.root / f"inside{index}")
            self.assertEqual(service.compare(target=f"run{index}")["verdict"], "pass", part)
            spot.unlink()
            spot.symlink_to(self.outside / part)
            self.assertIn(OUTSIDE, service.compare(target=f"run{index}")["error"], part)

    def test_archives_with_links_or_ways_out_are_refused_whole(self):
        service = self.serve()
        for members in ([("../escaped", b"x")], [(str(self.folder / "escaped"), b"x")], [("a/../../escaped", b"x")],
                        [link("a", self.folder), ("a/escaped", b"x")], [link("pipe", "", tarfile.FIFOTYPE)],
                        [link("a", "../../../catalogue.db", tarfile.LNKTYPE)], [("a", b"x"), ("a/b", b"x")]):
            self.assertIn("the member", service.refusal(400, "POST", "uploads", tar(*members)))
        for body in (b"", b"no archive" * 99, tar(("run", EXAMPLE_GOLDEN), mode="w:gz")[:-5000]):
            service.refusal(400, "POST", "uploads", body)
        self.assertEqual((list(self.folder.rglob("escaped")), self.stored("uploads"), self.stored("scratch")),
                         ([], [], []))
        source = service.upload(tar(("a", b"x"), link("b", "a", tarfile.LNKTYPE)))
        service.refusal(422, "POST", "comparisons", {"target": {**source, "path": "../.."}})


class UploadedResult(ServiceCase, TensorCase):
    def test_its_dump_paths_lead_to_no_tensor_outside(self):
        dumps = self.outputs((npy([1, 2]), npy([1, 3])))
        run("compare", *dumps, "-o", self.folder / "result")
        service = self.serve()
        id = service.compare({"result": service.upload(tar(("result", self.folder / "result")))})["id"]
        route = f"comparisons/{id}/graphs/0/0/pictures?node=Torch.mul.0.forward"
        service.refusal(404, "GET", route)
        service.stop()
        self.assertEqual(self.serve("--root", self.folder).get(route)["worst"][0]["golden"], 3)


class Caps(ServiceCase):
    def begin_upload(self, service, size):
        connection = service.connect()
        self.addCleanup(connection.close)
        connection.request("POST", f"{API}/uploads", None,
                           {"Authorization": f"Bearer {TOKEN}", "Content-Length": str(size)})
        return connection

    def test_sizes(self):
        service = self.serve("--max-upload", "100K", "--max-expanded", "1M")
        self.assertEqual(self.begin_upload(service, 1 << 40).getresponse().status, 413)
        service.refusal(413, "POST", "uploads", iter([bytes(50_000)] * 3))
        service.refusal(413, "POST", "comparisons", bytes(70_000))
        for members in ([("zeros", bytes(2 << 20))], [(f"empty{i}", b"") for i in range(300)]):
            self.assertIn("--max-expanded", service.refusal(413, "POST", "uploads", tar(*members, mode="w:gz")))
        self.assertEqual(self.stored("scratch"), [])

    def test_connections(self):
        service = self.serve("--max-connections", 4)
        statuses = []
        for _ in range(5):
            connection = service.connect()
            self.addCleanup(connection.close)
            connection.request("GET", "/healthz")
            statuses.append(connection.getresponse().status)
        self.assertEqual(statuses, [200] * 4 + [503])

    def test_a_trickle_loses_its_connection_but_a_slow_upload_does_not(self):
        service, archive = self.serve(), tar(("run", EXAMPLE_GOLDEN))
        upload, probe = self.begin_upload(service, len(archive)), service.connect()
        self.addCleanup(probe.close)
        trickles = []
        for start in (b"GET /", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET / HTTP/1.1\r\nAccept: ",
                      b"POST /api/v1/comparisons HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"):
            trickles.append(socket.create_connection(("127.0.0.1", service.port)))
            self.addCleanup(trickles[-1].close)
            trickles[-1].sendall(start)

        def is_open(trickle):
            try:
                return (trickle.recv(9999) if select.select([trickle], [], [], 0.1)[0] else trickle.send(b"x"))
            except ConnectionError:
                return False

        sent, last_reply = 0, False
        while trickles or not last_reply:
            self.assertLess(sent, 1000, "a stranger keeps its connection")
            sent += upload.sock.send(archive[sent:sent + 1])
            trickles = [trickle for trickle in trickles if is_open(trickle)]
            probe.request("GET", "/healthz")
            reply = probe.getresponse()
            last_reply |= bool(reply.read()) and reply.will_close
            time.sleep(0.1)
        upload.sock.sendall(archive[sent:])
        self.assertEqual(upload.getresponse().status, 201)

    def test_transfers(self):
        service = self.serve()
        held = [self.begin_upload(service, 1000) for _ in range(16)]
        until(lambda: len(self.stored("scratch")) == 16)
        service.refusal(503, "POST", "uploads", b"x")
        for connection in held:
            connection.sock.sendall(b"x" * 1000)
            self.assertEqual(connection.getresponse().status, 400)

    def test_the_queue_and_cancelling(self):
        self.make_long_run()
        service = self.serve("--jobs", 1, "--max-queue", 1)
        running, worker = service.held_job()
        waiting = service.submit()
        self.assertEqual(service.send("POST", "comparisons", PAIR, expect=503).getheader("Retry-After"), "5")
        self.assertEqual(service.get(f"comparisons/{waiting}?wait=1")["state"], "queued")
        service.refusal(409, "GET", f"comparisons/{waiting}/graphs/0/0/node")
        for id in (waiting, running):
            cancelled = service.send("POST", f"comparisons/{id}/cancel").json
            self.assertEqual((cancelled["state"], cancelled["cancelled"]), ("failed", True))
        done = service.compare()["id"]
        self.assertRaises(ProcessLookupError, os.kill, worker, signal.SIGCONT)
        service.refusal(409, "POST", f"comparisons/{done}/cancel")
        self.assertEqual(self.stored("results"), [done])

    def test_pattern_time(self):
        service = self.serve()
        self.assertIn("too many steps", service.refusal(
            422, "GET", f"comparisons/{service.compare()['id']}/search?regex=true&q=(.*.*)*[0-9]{{9}}(?!)"))
