"""Manual matches: made through the API, kept with the result, undone, exported and imported."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from serving import GRAPH, RESULT, ViewerCase, api, module, names, write_toy
from support import run
from test_html import Export

SHARED = (module("first"), [api("abs", call) for call in range(8)])
OURS, THEIRS = module("ours"), module("theirs")
TARGET = [SHARED, (OURS, [api("mul"), api("silu")])]
GOLDEN = [SHARED, (THEIRS, [api("mul"), api("silu")])]


def edit(viewer, target, golden, descendants=False, link=None):
    body = json.dumps({"target": target, "golden": golden, "descendants": descendants})
    return viewer.json(f"{GRAPH}/edits", "POST", body, link)


def partner(viewer, node):
    return names([viewer.ask("node", node=node)["row"]])[0][1]


class EditsTest(ViewerCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"
        self.job = (*self.toys(TARGET, GOLDEN, fault=api("silu")), "--match", "exact")
        self.viewer = self.view(*self.job, "-o", self.out)

    def stored_summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def test_a_match_is_judged_stored_and_undone(self):
        before = {path.name: path.read_bytes() for path in self.out.iterdir()}
        self.assertEqual((self.stored_summary()["suspects"], partner(self.viewer, OURS)), ([], None))
        answer = edit(self.viewer, OURS, THEIRS, descendants=True)
        self.assertEqual(answer["edits"], [{"target": OURS, "golden": THEIRS, "descendants": True}])
        self.assertEqual((answer["summary"]["verdict"], answer["summary"]["suspects"][0]["node"]),
                         ("error", api("silu")))
        self.assertEqual(answer["summary"], self.stored_summary())
        self.assertEqual(answer["summary"], self.viewer.json(RESULT)["summary"])
        self.assertEqual(self.viewer.ask("node", node=OURS)["row"]["rule"], "manual")
        self.viewer.stop()

        reopened = self.view(self.out)
        self.assertEqual((reopened.ask("edits"), partner(reopened, api("silu"))), (answer, api("silu")))
        self.assertEqual(reopened.json(f"{GRAPH}/edits/last", "DELETE")["edits"], [])
        self.assertEqual({path.name: path.read_bytes() for path in self.out.iterdir()}, before)
        self.assert_problem(reopened.send(f"{GRAPH}/edits/last", "DELETE"), 404, "undo")

    def test_unmatching_with_and_without_descendants(self):
        edit(self.viewer, SHARED[0], None)
        self.assertEqual((partner(self.viewer, SHARED[0]), partner(self.viewer, api("abs"))), (None, api("abs")))
        edit(self.viewer, None, SHARED[0], descendants=True)
        self.assertIsNone(partner(self.viewer, api("abs")))

    def test_bad_edits_change_nothing(self):
        for body, status, words in (
            ("", 400, "JSON"),
            ("[]", 400, "target"),
            ('{"target": null, "golden": null}', 400, "name a"),
            (json.dumps({"target": OURS, "gloden": THEIRS}), 400, "golden"),
            (json.dumps({"target": OURS, "golden": THEIRS, "descendants": "yes"}), 400, "descendants"),
            (json.dumps({"target": THEIRS, "golden": OURS}), 404, THEIRS),
            (json.dumps({"target": "DefaultModel", "golden": THEIRS}), 400, "root"),
        ):
            with self.subTest(body=body):
                self.assert_problem(self.viewer.send(f"{GRAPH}/edits", "POST", body), status, words)
        self.assertEqual((self.viewer.ask("edits")["edits"], list(self.out.glob("*.edits.json"))), ([], []))

    def test_vis_config_goes_out_and_comes_back_as_one_step(self):
        edit(self.viewer, OURS, THEIRS, descendants=True)
        reply = self.viewer.send(f"{GRAPH}/vis.config")
        pairs = {OURS: THEIRS, api("mul"): api("mul"), api("silu"): api("silu")}
        self.assertEqual(json.loads(reply.data), pairs)
        self.assertIn('_0_0.vis.config"', reply.getheader("Content-Disposition"))
        self.viewer.json(f"{GRAPH}/edits/last", "DELETE")

        as_msprobe_writes_it = json.dumps({**pairs, THEIRS: OURS}, indent=4)
        answer = self.viewer.json(f"{GRAPH}/vis.config", "POST",
                                  as_msprobe_writes_it.replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual((len(answer["edits"]), answer["summary"]["suspects"][0]["node"]), (3, api("silu")))
        self.assertEqual(self.viewer.json(f"{GRAPH}/edits/last", "DELETE")["edits"], [])
        self.assert_problem(self.viewer.send(f"{GRAPH}/vis.config", "POST", '{"a": "b"}'), 400, "pairs no")

    def test_exports_and_the_graph_route_see_the_match(self):
        tag = self.viewer.send(GRAPH).getheader("ETag")
        edit(self.viewer, OURS, THEIRS, descendants=True)
        served = self.viewer.send(GRAPH, headers={"If-None-Match": tag})
        self.assertEqual(json.loads(served.data)["NPU"]["node"][OURS]["matched_node_link"][-1], THEIRS)
        run("export", self.out, "--format", "vis", "--format", "html", "-o", self.folder / "export")
        [vis] = (self.folder / "export").glob("*.vis")
        self.assertEqual(vis.read_bytes(), served.data)
        self.assertIn('"rule": "manual"', json.dumps(Export(self.folder / "export/report.html").data))

    def test_matches_outlive_a_rerun_on_the_same_dumps_only(self):
        answer = edit(self.viewer, OURS, THEIRS, descendants=True)
        self.assertEqual(self.view(*self.job, "-o", self.out).ask("edits"), answer)
        write_toy(self.folder / "target", [*TARGET, api("exp")])
        rerun = self.view(*self.job, "-o", self.out).ask("edits")
        self.assertEqual(rerun["edits"], [])
        former, name = re.search(r"rename (\S+) to (\S+)", rerun["summary"]["notices"][-1]).groups()
        (self.out / former).rename(self.out / name)
        self.assertEqual(self.view(self.out).ask("edits")["edits"], answer["edits"])

    def test_a_stale_viewer_does_not_overwrite_a_newer_result(self):
        self.viewer.ask("node")
        write_toy(self.folder / "target", [*TARGET, api("exp")])
        run("compare", *self.job, "-o", self.out)
        newer = self.stored_summary()
        body = json.dumps({"target": OURS, "golden": THEIRS})
        self.assert_problem(self.viewer.send(f"{GRAPH}/edits", "POST", body), 409, "another result")
        self.assertEqual(self.stored_summary(), newer)

    def test_a_damaged_file_of_matches_is_named_and_left_alone(self):
        edit(self.viewer, OURS, THEIRS)
        [path] = self.out.glob("*.edits.json")
        path.write_text(damaged := path.read_text()[:-9])
        self.assertIn(path.name, self.refused("view", self.out))
        self.assertEqual(path.read_text(), damaged)

    def test_a_temporary_result_with_matches_is_kept(self):
        viewer = self.view(*self.job)
        edit(viewer, OURS, THEIRS)
        kept = viewer.stop().split("precigraph view ")[-1].strip()
        self.assertEqual(partner(self.view(kept), OURS), THEIRS)

    def test_two_viewers_edit_at_once_while_others_read(self):
        viewers = [self.viewer, self.view(self.out)]

        def work(index):
            viewer = viewers[index % 2]
            link = viewer.connect()
            for _ in range(10):
                if index < 4:
                    edit(viewer, OURS, THEIRS, link=link)
                    edit(viewer, OURS, None, link=link)
                else:
                    rows = viewer.json(f"{GRAPH}/children", link=link)["items"]
                    self.assertIn(names(rows)[1:], ([(OURS, THEIRS)], [(None, THEIRS), (OURS, None)]))
                    self.assertIn(OURS, viewer.json(GRAPH, link=link)["NPU"]["node"])
            link.close()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
        self.assertEqual(len(self.view(self.out).ask("edits")["edits"]), 80)
