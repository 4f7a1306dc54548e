"""tests/fixtures/result-v1 stands for the results that users have kept. If this fails, mend the code.

It has two ranks, a notice, a policy and a manual edit. The expected file is its graph JSON as first exported.
"""
import json
import lzma
import shutil

from serving import RESULT, ViewerCase
from support import FIXTURES, read_json, run

WORDING = ("reason", "description", "ToolTip")  # may improve


class StoredResult(ViewerCase):
    def setUp(self):
        super().setUp()
        self.result = shutil.copytree(FIXTURES / "result-v1", self.folder / "result")
        self.expected = json.loads(lzma.decompress((FIXTURES / "result-v1.expected.json.xz").read_bytes()))

    def assert_holds(self, found, expected, place=""):
        """Later versions may add keys."""
        if not isinstance(expected, dict):
            self.assertEqual(found, expected, place)
            return
        for key in expected.keys() - WORDING:
            self.assertIn(key, found, place)
            self.assert_holds(found[key], expected[key], f"{place}/{key}")

    def test_every_node_slot_match_and_verdict_is_exported(self):
        out = self.folder / "out"
        run("export", self.result, "--format", "vis,vis.db,pairs,html", "--complete-stack", "-o", out, expect=0)
        self.assert_holds({path.name: read_json(path) for path in out.glob("*.vis")}, self.expected)

    def test_the_viewer_serves_its_summary_tree_and_manual_edit(self):
        viewer = self.view(self.result)
        summary = viewer.json(RESULT)["summary"]
        self.assertEqual((summary["suspects"][0]["node"], summary["suspects"][0]["rank"]),
                         ("Functional.silu.0.forward", 1))
        self.assertIn("stack.json is missing", summary["notices"][0])
        rows = {row["target"]["name"]: row for row in viewer.walk() if row["target"]}
        self.assertEqual({"DefaultModel", *rows}, set(self.expected["compare_step0_rank0.vis"]["NPU"]["node"]))
        self.assertIsNone(rows["Tensor.pow.0.forward"]["golden"])
