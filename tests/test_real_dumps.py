"""Dumps that msprobe 1.2.1, 8.1.1 and 26 wrote, and generated ones, from end to end."""
import subprocess
import sys

from support import EXAMPLE_FAULT, ROOT, Case, fixture, read_json, summary


def pair(case):
    return fixture(f"formats/{case}/target"), fixture(f"formats/{case}/golden")


class RealDumps(Case):
    def test_every_record_and_listed_node_is_in_the_tree(self):
        folders = sorted(fixture("formats").glob("*/target/step0/*"))
        self.assertEqual(len(folders), 22)
        for folder in folders:
            with self.subTest(folder.parents[2].name):
                nodes, reached = self.vis("build", folder)["node"], ["DefaultModel"]
                for name in reached:
                    reached += nodes[name]["subnodes"]
                self.assertEqual(sorted(reached), sorted(nodes))
                self.assertLessEqual({*read_json(folder / "dump.json")["data"], *read_json(folder / "construct.json")},
                                     set(nodes))

    def test_a_run_passes_against_itself(self):
        for case in ("v1.2-statistics", "v1.2-md5", "v8-statistics", "v26-L0", "v26-L1", "v26-structure",
                     "v26-recompute", "v26-inplace-resnet"):
            for mode in ("exact", "fuzzy", "auto"):
                with self.subTest(case=case, mode=mode):
                    result = summary("compare", pair(case)[1], pair(case)[1], "--match", mode)
                    self.assertEqual((result["verdict"], result["graphs"][0]["matched"]),
                                     ("pass", result["graphs"][0]["nodes"]))

    def test_the_fault_is_named_in_every_version(self):
        for case in ("v1.2-statistics", "v1.2-tensor", "v8-statistics", "v26-statistics", "v26-L1", "v26-tensor"):
            with self.subTest(case):
                suspect = summary("compare", *pair(case), expect=1)["suspects"][0]
                self.assertEqual(suspect["node"], EXAMPLE_FAULT)
                self.assertRegex(suspect["source"], r"^/workspace/models\.py:\d+$")


class GeneratedDumps(Case):
    def test_the_known_fault_is_the_only_suspect_in_every_shape(self):
        for shape in ("layered", "flat", "deep", "unique"):
            with self.subTest(shape):
                out = self.folder / shape
                subprocess.run([sys.executable, ROOT / "bench" / "generate.py", out, "--nodes=2000", "--ranks=2",
                                f"--shape={shape}"], check=True, stdout=subprocess.DEVNULL)
                suspects = summary("compare", out / "target", out / "golden")["suspects"]
                self.assertEqual([(suspect["node"], suspect["rank"]) for suspect in suspects],
                                 [(read_json(out / "truth.json")["node"], 1)])
