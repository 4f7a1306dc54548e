"""`precigraph view` as a command and as an HTTP server."""

import gzip
import json
import os
import signal
import stat
import time

from serving import GRAPH, RESULT, ViewerCase, api, module, write_toy
from support import run

MODEL = [(module("a"), [api("mul", i) for i in range(20)]), (module("b"), [api("silu"), api("add")])]


class HttpTest(ViewerCase):
    def setUp(self):
        super().setUp()
        self.viewer = self.view(*self.toys(MODEL, fault=api("silu")), "-o", self.folder / "out", "--format", "vis")

    def test_lists_its_one_comparison_with_the_stored_summary(self):
        page = self.viewer.json("/api/v1/comparisons")
        summary = json.loads((self.folder / "out/summary.json").read_text())
        self.assertEqual(page,
                         {"total": 1, "offset": 0, "items": [{"id": "local", "state": "done", "summary": summary}]})
        self.assertEqual(self.viewer.json(RESULT), page["items"][0])
        self.assertIn(api("silu"), self.viewer.printed)

    def test_every_data_route_needs_the_token(self):
        token = self.viewer.token
        routes = [("GET", path) for path in ("/api/v1/comparisons", RESULT, f"{RESULT}/search", GRAPH)]
        routes += [("GET", f"{GRAPH}/{name}")
                   for name in ("node", "children", "flow", "trace", "trend", "search", "ops", "chart", "edits",
                                "vis.config")]
        routes += [("POST", f"{GRAPH}/edits"), ("POST", f"{GRAPH}/vis.config"), ("DELETE", f"{GRAPH}/edits/last")]
        for method, path in routes:
            for header in (None, "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token}0", f"Bearer {'0' * 32}", token):
                with self.subTest(path=path, header=header):
                    reply = self.viewer.send(path, method, headers={"Authorization": header})
                    self.assert_problem(reply, 401, "token")
                    self.assertEqual(reply.getheader("WWW-Authenticate"), "Bearer")

    def test_the_page_needs_no_token_and_has_a_strict_policy(self):
        for path, kind in (("/", "text/html"), ("/app.js", "text/javascript"), ("/app.css", "text/css"),
                           ("/healthz", "application/json")):
            reply = self.viewer.send(path, headers={"Authorization": None})
            self.assertEqual((reply.status, reply.getheader("Content-Type").split(";")[0]), (200, kind))
            self.assertTrue(reply.data)
            self.assertNotIn(self.viewer.token.encode(), reply.data)
            policy = reply.getheader("Content-Security-Policy")
            self.assertIn("default-src 'none'; script-src 'self'; style-src 'self'", policy)
            self.assertNotIn("unsafe", policy)

    def test_other_hosts_and_origins_are_refused(self):
        own = f"127.0.0.1:{self.viewer.port}"
        for host in ("example.test", "localhost.example.test", f"{own}.example.test", ""):
            self.assert_problem(self.viewer.send("/", headers={"Host": host}), 403)
        for origin in ("http://example.test", "null", "http://127.0.0.1:1", f"http://{own}0"):
            self.assert_problem(self.viewer.send(RESULT, headers={"Origin": origin}), 403)
        for host in (own, "localhost:9000", "[::1]:9000"):  # as through a tunnel
            self.assertEqual(self.viewer.send(RESULT, headers={"Host": host, "Origin": f"http://{host}"}).status, 200)

    def test_bad_requests_name_their_fault(self):
        for path, status, words in (
            ("/api/v1/comparisons/other", 404, "other"),
            (f"{RESULT}/graphs/0/7/node", 404, "rank 7"),
            (f"{RESULT}/graphs/0/4294967296/node", 404, "no route"),
            (f"{RESULT}%2Fsearch", 404, ""),
            ("/app.js%00.css", 404, "no route"),
            ("/../app.js", 404, "no route"),
            (f"{GRAPH}/node?node=nothing", 404, "nothing"),
            (f"{GRAPH}/node?node=%ff%22", 404, '\ufffd"'),
            (f"{GRAPH}/node?node=DefaultModel%00x", 400, "NUL"),
            (f"{GRAPH}/node?side=left", 400, "target, golden"),
            (f"{GRAPH}/children?offset=-1", 400, "offset"),
            (f"{GRAPH}/children?limit=99999999999999999999", 400, "limit"),
            (f"{GRAPH}/children?differences=maybe", 400, "differences"),
            (f"{GRAPH}/search?state=error,bad", 400, "'bad'"),
            (f"{GRAPH}/search?regex=true&q=(", 400, "not a regular expression"),
            (f"{GRAPH}/search?q={'a' * 2000}", 422, "at most"),
            (f"{GRAPH}/search?regex=true&q=(.*)*(.*)*(.*)*%5Cd%5Cd%5Cd", 422, "simplify"),
        ):
            with self.subTest(path=path):
                self.assert_problem(self.viewer.send(path), status, words)

    def test_a_wrong_method_is_told_the_right_ones(self):
        reply = self.viewer.send(f"{GRAPH}/edits", "PUT", "{}")
        self.assert_problem(reply, 405)
        self.assertEqual(reply.getheader("Allow"), "GET, POST")

    def test_bodies_are_capped(self):
        path = f"{GRAPH}/edits"
        self.assert_problem(self.viewer.send(path, "POST", b" " * 70_000), 413)
        self.assert_problem(self.viewer.send(path, "POST", iter([b" " * 7_000] * 10)), 413)
        self.assert_problem(self.viewer.send(path, "POST", headers={"Content-Length": str(2**40)}), 413)

    def test_the_connection_stays_open(self):
        self.viewer.send("/healthz")
        first = self.viewer.link.sock
        for path in (RESULT, "/nothing", GRAPH):
            self.viewer.send(path)
            self.assertEqual(self.viewer.send(RESULT, "HEAD").data, b"")
        self.assertIsNotNone(first)
        self.assertIs(self.viewer.link.sock, first)

    def test_replies_are_compressed_on_request_and_revalidated(self):
        for path in (f"{GRAPH}/search", GRAPH):
            plain = self.viewer.send(path, headers={"Accept-Encoding": "gzip;q=0"})
            packed = self.viewer.send(path, headers={"Accept-Encoding": "gzip, br;q=0"})
            self.assertEqual((plain.getheader("Content-Encoding"), packed.getheader("Content-Encoding")),
                             (None, "gzip"))
            self.assertEqual(gzip.decompress(packed.data), plain.data)
            again = self.viewer.send(path, headers={"If-None-Match": plain.getheader("ETag")})
            self.assertEqual((again.status, again.data), (304, b""))
            self.assertEqual(self.viewer.send(path, headers={"If-None-Match": 'W/"0"'}).status, 200)

    def test_the_graph_route_gives_the_vis_file(self):
        [written] = (self.folder / "out").glob("*.vis")
        self.assertEqual(self.viewer.send(GRAPH).data, written.read_bytes())

    def test_a_taken_port_is_reported(self):
        port = self.viewer.port
        self.assertIn(f"port {port}", self.refused("view", self.folder / "out", "--port", port))


class CommandTest(ViewerCase):
    def test_the_temporary_result_is_private_and_goes_with_the_viewer(self):
        pair, tokens = self.toys(MODEL), set()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_IGN:  # under nohup
                continue
            viewer = self.view(*pair)
            self.assertNotIn(viewer.token, tokens)
            tokens.add(viewer.token)
            [scratch] = self.temporary.iterdir()
            self.assertEqual(stat.S_IMODE(scratch.stat().st_mode), 0o700)
            viewer.stop(number)
            self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_failed_job_leaves_nothing_behind(self):
        self.assertIn("absent", self.refused("view", self.folder / "absent", write_toy(self.folder / "golden", MODEL)))
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_result_opens_without_its_dumps(self):
        pair = self.toys(MODEL, fault=api("silu"))
        run("compare", *pair, "-o", self.folder / "out", expect=1)
        self.assertIn("finished result", self.refused("view", self.folder / "out", pair[1]))
        for dump in pair:
            (dump / "dump.json").unlink()
        self.assertEqual(self.view(self.folder / "out").ask("node", node=api("silu"))["row"]["state"], "error")

    def test_the_browser_is_opened_without_the_token_in_a_command_line(self):
        opener, log = self.folder / "bin/xdg-open", self.folder / "opened"
        opener.parent.mkdir()
        opener.write_text('#!/bin/sh\nprintf %s "$*" > "$LOG.new" && mv "$LOG.new" "$LOG"\n')
        opener.chmod(0o755)
        env = {"DISPLAY": ":0", "LOG": str(log), "PATH": f"{opener.parent}:{os.environ['PATH']}"}
        env["HOME"] = str(self.folder)
        pair = self.toys(MODEL)
        self.view(*pair, "--no-open", env=env).stop()
        self.assertFalse(log.exists())
        viewer = self.view(*pair, env=env)
        for _ in range(1000):
            if log.exists():
                break
            time.sleep(0.01)
        [page] = self.folder.glob("precigraph-*.html")
        self.assertEqual(log.read_text(), str(page))
        self.assertIn(f":{viewer.port}/#token={viewer.token}", page.read_text())
        self.assertEqual(page.stat().st_mode & 0o077, 0)
        viewer.stop()
        self.assertFalse(page.exists())
