"""What the service does for a client that behaves."""

import hashlib
import io
import json
import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

from servicing import API, TOKEN, ServiceCase, tar, until
from support import EXAMPLE_FAULT, ROOT, run, summary

CLEAN = {"target": "golden", "golden": "golden"}


class Api(ServiceCase):
    def test_the_document_has_exactly_the_routes_of_the_table_with_their_roles(self):
        source = (ROOT / "server" / "routes.c").read_text()
        prefixes = {"API": API, "RESULT": f"{API}/comparisons/{{id}}"}
        prefixes["GRAPH"] = prefixes["RESULT"] + "/graphs/{step}/{rank}"
        rows = re.findall(r'\{"([A-Z]+)",\s*([A-Z]*)\s*(?:"([^"]*)")?,\s*PG_([A-Z]+),', source)
        self.assertEqual(len(rows), len(re.findall(r'\{"[A-Z]+",', source)))
        described = {(method.upper(), path, operation.get("x-role", "anyone"))
                     for path, item in self.serve().describe()["paths"].items()
                     for method, operation in item.items() if method != "parameters"}
        self.assertEqual({(method, prefixes.get(prefix, "") + rest, role.lower())
                          for method, prefix, rest, role in rows}, described, "describe it in server/openapi.yaml")

    def test_a_comparison_gives_what_the_command_line_does_and_every_page(self):
        service = self.serve()
        done = service.compare(labels={"project": "toy", "build": 7})
        self.assertEqual(done["summary"]["suspects"],
                         summary("compare", self.root / "target", self.root / "golden")["suspects"])
        self.assertEqual([done[key] for key in ("state", "verdict", "passed", "first_suspect", "labels")],
                         ["done", "error", False, EXAMPLE_FAULT, {"project": "toy", "build": "7"}])
        self.assertGreater(done["worst_error"], 0.01)
        base = f"comparisons/{done['id']}"
        for route in ("", "/children", f"/node?node={EXAMPLE_FAULT}", "/flow", f"/trace?node={EXAMPLE_FAULT}", "/ops",
                      "/search?q=silu", "/chart", "/edits", "/sifting?op_type=silu",
                      f"/children/towards?node={EXAMPLE_FAULT}", f"/flow/towards?node={EXAMPLE_FAULT}"):
            self.assertTrue(service.get(f"{base}/graphs/0/0{route}"), route)
        self.assertTrue(service.get(f"{base}/redump")["files"])
        reply = service.send("GET", base, headers={"Accept-Encoding": "gzip"})
        self.assertEqual(reply.getheader("Content-Encoding"), "gzip")
        service.send("GET", base, headers={"If-None-Match": reply.getheader("ETag")}, expect=304)
        service.send("DELETE", base, expect=204)
        service.refusal(404, "GET", f"{base}/graphs/0/0/node")
        self.assertEqual(self.stored("results"), [])

    def test_options_come_from_the_table_and_mistakes_are_refused(self):
        service = self.serve()
        done = service.compare(options={"match": "exact", "fail_on": "never", "min-coverage": 0.8, "noise": "golden"})
        self.assertEqual((done["summary"]["match"], done["summary"]["min_coverage"], done["passed"]),
                         ("exact", 0.8, True))
        for status, body, words in (
                (400, b"{", "not JSON"), (400, {"golden": "golden"}, "give a target"),
                (400, {"target": "target", "goldn": "golden"}, "goldn"),
                (400, {"target": "target", "golden": None}, "give a target"),
                (400, {**CLEAN, "options": {"output": "x"}}, "no option 'output'"),
                (400, {**CLEAN, "options": {"match": "loose"}}, "auto|exact|fuzzy"),
                (400, {**CLEAN, "labels": {"a b": "c"}}, "label's name"),
                (422, {**CLEAN, "target": "nowhere"}, "target: cannot open nowhere"),
                (422, {**CLEAN, "golden": {"baseline": "main"}}, "no baseline 'main'")):
            self.assertIn(words, service.refusal(status, "POST", "comparisons", body))
        self.assertEqual(service.get("comparisons")["total"], 1)

    def test_each_kind_of_archive_is_stored_once(self):
        service = self.serve()
        plain = tar(("wrapper/run", self.root / "target"), ("._run", b"litter"))
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            for path in (self.root / "target").rglob("*.json"):
                archive.write(path, "转储" / path.relative_to(self.root / "target"))
        squeezed = subprocess.run(["zstd"], input=plain, capture_output=True, check=True).stdout
        for archive in (plain, tar((".", self.root / "target"), mode="w:gz"), squeezed, zipped.getvalue()):
            source = service.upload(archive)
            self.assertEqual(source["upload"], hashlib.sha256(archive).hexdigest())
            self.assertEqual(service.compare(target=source)["first_suspect"], EXAMPLE_FAULT)
            service.send("POST", "uploads", archive, expect=200)
            service.refusal(409, "DELETE", f"uploads/{source['upload']}")
        self.assertEqual((len(self.stored("uploads")), service.get("uploads")["total"]), (4, 4))

    def test_a_baseline_is_pinned_when_the_comparison_is_accepted(self):
        service = self.serve()
        source = service.upload(tar(("golden", self.root / "golden")))
        service.send("PUT", "baselines/main", {"source": source})
        service.refusal(409, "DELETE", f"uploads/{source['upload']}")
        id = service.submit(golden={"baseline": "main"})
        shutil.copytree(self.root / "target", self.root / "copy")
        service.send("PUT", "baselines/main", {"source": "copy"})
        self.assertEqual(service.finished(id)["verdict"], "error")
        self.assertEqual(service.compare(golden={"baseline": "main"})["verdict"], "pass")
        self.assertEqual(service.get("baselines")["items"], [service.get("baselines/main")])
        for path in ("baselines/main", f"comparisons/{id}", f"uploads/{source['upload']}"):
            service.send("DELETE", path, expect=204)
            service.refusal(404, "GET", path)

    def test_every_format_downloads_and_a_result_can_be_uploaded_again(self):
        service = self.serve()
        base = f"comparisons/{service.compare()['id']}/exports"
        files = {name: service.send("GET", f"{base}/{name}").data
                 for name in service.describe()["components"]["schemas"]["Format"]["enum"]}
        self.assertIn(EXAMPLE_FAULT.encode(), files["markdown"])
        self.assertIn(b"<failure", files["junit"])
        self.assertNotIn(b"<failure", service.send("GET", f"{base}/junit?fail_on=never").data)
        self.assertIn("the formats are", service.refusal(404, "GET", f"{base}/pdf"))
        for archive in (files["result"], tar(("old.vis.db", files["vis.db"]))):
            again = service.compare({"result": service.upload(archive)})
            self.assertEqual(again["first_suspect"], EXAMPLE_FAULT, again["error"])
        self.assertEqual(self.stored("scratch"), [])

    def test_an_export_is_kept_until_an_edit_or_a_deletion(self):
        service = self.serve()
        id = service.compare()["id"]
        report = f"comparisons/{id}/exports/markdown"
        first = service.send("GET", report)
        (graph,) = (self.data / "results" / id).glob("*.graph")
        table = service.send("GET", f"comparisons/{id}/exports/csv").data
        away = graph.rename(self.folder / "away")
        self.assertEqual(service.send("GET", f"comparisons/{id}/exports/csv").data, table)
        away.rename(graph)
        known = {"If-None-Match": first.getheader("ETag")}
        service.send("GET", report, expect=304, headers=known)
        service.send("POST", f"comparisons/{id}/graphs/0/0/edits", {"target": EXAMPLE_FAULT, "golden": None})
        self.assertNotEqual(service.send("GET", report, headers=known).data, first.data)
        service.send("DELETE", f"comparisons/{id}", expect=204)
        until(lambda: not any("scratch" in path for path in service.open_files()))

    def test_the_text_search_follows_every_change_and_a_restart(self):
        def found(text):
            return [item["id"] for item in service.get(f"comparisons?q={text}")["items"]]

        service = self.serve()
        bad, good = service.compare(labels={"commit": "C0FFEE"})["id"], service.compare(CLEAN)["id"]
        for _ in range(2):
            self.assertEqual([found(text) for text in ("c0ffee", "silu", "GOLDEN", good, "%25")],
                             [[bad], [bad], [good, bad], [good], []])
            service.stop()
            service = self.serve()
        service.send("DELETE", f"comparisons/{bad}", expect=204)
        self.assertEqual(found("golden"), [good])
        service.refusal(400, "GET", "comparisons?" + "label=a=b&" * 33)

    def test_lists_history_changes_badge_and_metrics_follow_the_labels(self):
        service = self.serve()
        main, odd = {"project": "toy", "branch": "main"}, {"project": 'a"\n\'', "branch": "main"}
        good, other, bad = (service.compare(order, labels=labels)["id"]
                            for order, labels in ((CLEAN, main), (CLEAN, odd), (None, main)))
        for query, want in (("", [bad, other, good]), ("label=project=toy&label=branch=main", [bad, good]),
                            ("label=project=toy&label=branch=dev", []), ("verdict=pass&offset=1", [good]),
                            ("state=queued,failed", []), ("q=SILU", [bad]), ("until=2001-01-01", []),
                            ("since=2001-01-01&limit=1", [bad])):
            self.assertEqual([item["id"] for item in service.get(f"comparisons?{query}")["items"]], want, query)
        service.refusal(400, "GET", "comparisons?since=yesterday")
        self.assertEqual([(point["verdict"], point["coverage"])
                          for point in service.get("history?label=project=toy")["items"]], [("pass", 1), ("error", 1)])
        self.assertEqual(service.get("labels")[1], {"name": "project", "values": ["toy", odd["project"]]})
        changes = service.get(f"comparisons/{bad}/changes")
        self.assertEqual((changes["before"]["id"], changes["suspects"]["new"][0]["node"]), (good, EXAMPLE_FAULT))
        self.assertEqual(service.get(f"comparisons/{good}/changes?since={bad}")["suspects"]["gone"],
                         changes["suspects"]["new"])
        for label, word in (("project=toy", "error"), ("project=none", "none")):
            self.assertEqual(ElementTree.fromstring(service.send("GET", f"badge.svg?label={label}").data)[0].text,
                             f"precision: {word}")
        metrics = service.send("GET", "/metrics").data.decode()
        self.assertIn('precigraph_last_verdict{project="toy",branch="main"} 2\n', metrics)
        self.assertIn('precigraph_last_verdict{project="a\\"\\n\'",branch="main"} 0\n', metrics)
        for name in re.findall(r"precigraph_\w+", (ROOT / "examples" / "ci" / "grafana.json").read_text()):
            self.assertIn(name, metrics)

    def test_a_manual_match_reaches_the_list(self):
        service = self.serve()
        id = service.compare(CLEAN)["id"]
        service.send("POST", f"comparisons/{id}/graphs/0/0/edits",
                     {"target": EXAMPLE_FAULT, "golden": None, "descendants": False})
        self.assertLess(service.get("comparisons")["items"][0]["coverage"], 1)


class Submit(ServiceCase):
    def setUp(self):
        super().setUp()
        self.service = self.serve()

    def submit(self, *words, expect, token=f"{TOKEN}\n"):
        return run("submit", self.service.url, *words, expect=expect, env={"PRECIGRAPH_TOKEN": token}, cwd=self.root)

    def test_it_uploads_once_and_ends_in_the_verdict(self):
        done = self.submit("target", "golden", "--wait", "--json", "--label", "branch=a=b", "-o", "reports",
                           "--format", "junit,markdown", expect=1)
        self.assertEqual(json.loads(done.stdout)["suspects"][0]["node"], EXAMPLE_FAULT)
        self.assertEqual(sorted(path.name for path in (self.root / "reports").iterdir()), ["junit.xml", "report.md"])
        self.assertEqual(self.service.get("comparisons")["items"][0]["labels"], {"branch": "a=b"})
        self.submit("target", "golden", "--wait", "--fail-on", "never", expect=0)
        self.submit("golden", "golden", "--wait", "--remote", expect=0)
        self.assertEqual(len(self.stored("uploads")), 2)

    def test_only_a_run_that_passes_is_promoted(self):
        self.submit("golden", "--alone", "--wait", "--promote", "main", expect=0)
        self.submit("target", "--baseline", "main", "--wait", "--promote", "main", "--fail-on", "never", expect=0)
        for _ in range(2):
            self.submit("target", "--baseline", "main", "--wait", "--promote", "main", expect=1)

    def test_a_worker_folder_keeps_its_step_and_a_result_is_taken_as_it_is(self):
        shutil.copytree(self.root / "target" / "step0" / "rank0", self.root / "step3" / "rank2")
        graph = json.loads(self.submit("step3/rank2/dump.json", "--alone", "--wait", "--json", expect=0).stdout)
        self.assertEqual((graph["graphs"][0]["step"], graph["graphs"][0]["rank"]), (3, 2))
        run("compare", "target", "golden", "-o", "result", cwd=self.root, expect=1)
        self.assertIn(EXAMPLE_FAULT, self.submit("result", "--wait", expect=1).stdout)
        self.assertIn("cannot take", self.submit("result", "--wait", "--min-coverage", "99%", expect=2).stderr)

    def test_a_result_under_the_root_is_taken_in_but_a_dump_alone_is_not(self):
        run("compare", "target", "golden", "-o", self.root / "kept", cwd=self.root, expect=1)
        done = run("submit", self.service.url, "kept", "--remote", "--wait", env={"PRECIGRAPH_TOKEN": TOKEN}, expect=1)
        self.assertIn(EXAMPLE_FAULT, done.stdout)
        self.assertEqual(self.stored("uploads"), [])
        self.assertIn("needs a golden run", self.submit("target", "--remote", expect=2).stderr)

    def test_trouble_is_status_2(self):
        (self.root / "empty").mkdir()
        self.assertIn("--baseline", self.submit("target", "--wait", expect=2).stderr)
        self.assertIn("holds no dump", self.submit("empty", "golden", "--wait", expect=2).stderr)
        self.assertIn("401", self.submit("target", "golden", expect=2, token="wrong").stderr)
