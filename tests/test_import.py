"""Opening .vis and .vis.db files: our own exports, made to look like msprobe's, and msprobe's own."""
import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import unittest
from pathlib import Path

from runs import Run, chain
from serving import RESULT, ViewerCase, api, module, names
from support import EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, ROOT, fixture, read_json, read_vis, run, tensor
from tensor_runs import npy, write_tensor_dump

EXAMPLE = EXAMPLE_TARGET, EXAMPLE_GOLDEN
CORPUS = ROOT.parent / "shared" / "corpus"
RELU, SILU, ABS = api("relu"), api("silu"), api("abs")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def partners(graph):
    return {name: (node["matched_node_link"] or [None])[-1] for name, node in graph["node"].items()
            if not name.startswith("Apis_")}


def suspects(summary):
    return [(suspect["node"], suspect["verdict"], suspect["source"]) for suspect in summary["suspects"]]


def round_as_msprobe(path):
    def rounded(found):
        number = float(found[2])
        return f'{found[1]}{number:.6e}"' if "e" in found[2] else f'{found[1]}{round(number, 6)}"'

    path.write_text(re.sub(r'("(?:Max|Min|Mean|Norm)":")(-?\d+[.e][^"]*)"', rounded, path.read_text("utf-8")), "utf-8")


class Imports(ViewerCase):
    def files(self, *words):
        """The .vis and the .vis.db of a job, each alone in a folder."""
        self.original = self.new_folder()
        run(*words, "-o", self.original, "--format", "vis,vis.db", "-cs", expect=(0, 1))
        return [Path(shutil.copy(next(self.original.glob(pattern)), self.new_folder()))
                for pattern in ("*.vis", "*.vis.db")]

    def imported(self, path, *words):
        """The summary. The file and its folder must stay as they are."""
        self.output, before = self.new_folder(), contents(path.parent)
        run("export", path, "-o", self.output, "--format", "vis", "-cs", *words, expect=0)
        self.assertEqual(contents(path.parent), before)
        return read_json(self.output / "summary.json")

    def links(self, path, *words):
        self.imported(path, *words)
        return partners(read_vis(self.output)["NPU"])


class RoundTrips(Imports):
    def test_real_pairs_keep_their_trees_slots_matches_and_suspects(self):
        cases = [*fixture("formats").iterdir(), *fixture("structure").iterdir()]
        for case in sorted(path for path in cases if path.is_dir()):
            for path in self.files("compare", case / "target", case / "golden"):
                with self.subTest(case=case.name, file=path.name):
                    summary, expected = self.imported(path), read_json(self.original / "summary.json")
                    self.assertEqual((summary["verdict"], suspects(summary)), (expected["verdict"], suspects(expected)))
                    self.assertEqual(summary["graphs"][0]["basis"], expected["graphs"][0]["basis"])
                    ours, theirs = read_vis(self.output), read_vis(self.original)
                    for side in ("NPU", "Bench"):
                        self.assertEqual(partners(ours[side]), partners(theirs[side]))
                    for name, node in theirs["Bench"]["node"].items():
                        for key in ("subnodes", "input_data", "output_data", "stack_info", "micro_step_id"):
                            self.assertEqual(ours["Bench"]["node"][name].get(key), node.get(key), (name, key))

    def test_one_run_alone_still_names_where_nan_begins(self):
        for path in self.files("build", fixture("formats/v26-nan/target")):
            summary = self.imported(path)
            self.assertEqual((summary["kind"], summary["suspects"][0]["node"]), ("build", "Torch.matmul.2.forward"))

    def test_steps_and_ranks_come_from_the_rows_or_the_name(self):
        for step, rank in ((2, 3), (2, 10), (4, 3)):
            chain(("Torch.abs", [1.0], [2.0])).write(self.folder / f"run/step{step}/rank{rank}")
        vis, database = self.files("compare", self.folder / "run", self.folder / "run")
        vis = vis.rename(vis.with_name("compare_step5_rank7_20250102030405.vis"))
        for path, places in ((database, [(2, 3), (2, 10), (4, 3)]), (vis, [(5, 7)])):
            self.assertEqual([(graph["step"], graph["rank"]) for graph in self.imported(path)["graphs"]], places)

    def test_sorted_keys_indentation_and_a_byte_order_mark_change_nothing(self):
        path, _ = self.files("compare", *EXAMPLE)
        expected = self.imported(path)["suspects"]
        path.write_text(json.dumps(read_json(path), indent=4, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
        self.assertEqual(self.imported(path)["suspects"][0]["reason"], expected[0]["reason"])

    def test_the_gradient_of_a_tied_weight_comes_after_what_flows_into_it(self):
        def tied(factor):
            toy = Run()
            calls = [toy.linear("first", 1.0, 9.0, 2.0), toy.api("Torch.tanh", [2.0], [3.0]),
                     toy.linear("last", 3.0, 9.0, 4.0)]
            toy.backward("Module.last.Linear.forward.0", [5.0], [6.0])
            toy.backward(calls[1], [6.0], [7.0 * factor])
            toy.backward("Module.first.Linear.forward.0", [7.0 * factor], [8.0 * factor])
            toy.data["Module.last.Linear.parameters_grad.0"] = {"weight": [tensor(10.0 * factor)]}
            return toy.write(self.new_folder())

        for path in self.files("compare", tied(1.5), tied(1)):
            self.assertEqual([suspect["node"] for suspect in self.imported(path)["suspects"]],
                             ["Torch.tanh.0.backward"])

    def test_six_decimals_raise_no_alarm_and_hide_no_fault(self):
        def small(most):
            return tensor(0.001, Max=most, Min=-0.0001234567)

        for most, verdict in ((0.00020050001, "pass"), (0.0003000001, "error")):
            dumps = [chain(("Torch.abs", [1.0], [small(value)])).write(self.new_folder())
                     for value in (most, 0.00020049999)]
            path, _ = self.files("compare", *dumps)
            round_as_msprobe(path)
            self.assertIn('"Max":"0.0002"', path.read_text())
            self.assertEqual(self.imported(path)["verdict"], verdict)

    def test_stored_tensor_metrics_still_catch_a_permutation(self):
        given, name = npy([5.0, 6.0, 9.0]), "Torch.flip.0.forward"
        dumps = [write_tensor_dump(self.new_folder(), {name: ([given], [npy(values)])})
                 for values in ([1.0, 2.0, 4.0], [4.0, 2.0, 1.0])]
        vis, database = self.files("compare", *dumps)
        older = self.new_folder() / vis.name
        older.write_text(re.sub('"EucDist":"[^"]*",', "", vis.read_text()))
        for path in (vis, database, older):
            (suspect,) = self.imported(path)["suspects"]
            self.assertEqual((suspect["node"], suspect["verdict"]), (name, "error"))
            self.assertIn("MaxAbsErr is 3", suspect["reason"])
            (slot,) = read_vis(self.output)["NPU"]["node"][name]["output_data"].values()
            self.assertAlmostEqual(float(slot["Cosine"]), 12 / 21)
            self.assertNotIn("WorstIndex", slot)


class Matches(Imports):
    def setUp(self):
        super().setUp()
        self.vis_file, self.database = self.files("compare", *self.toys([RELU, SILU, (module("a"), [ABS])]))

    def edit_as_the_plugin(self, plugin):
        plugin.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
        for source, name, link in (("NPU", RELU, [SILU]), ("Bench", SILU, [RELU]),
                                   ("NPU", SILU, []), ("Bench", RELU, [])):
            plugin.execute("UPDATE tb_nodes SET modified = 1, matched_node_link = ? "
                           "WHERE data_source = ? AND node_name = ?", (json.dumps(link), source, name))

    def test_the_plugins_matches_count_even_from_its_log(self):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as plugin:
            self.edit_as_the_plugin(plugin)
            copy = shutil.copytree(self.database.parent, self.folder / "copy", ignore=shutil.ignore_patterns("*-shm"))
        for path in (copy / self.database.name, self.database):
            for words in ([], ["--rematch"]):
                links = self.links(path, *words)
                self.assertEqual([links[name] for name in (RELU, SILU, ABS)], [SILU, None, ABS])
                self.assertEqual(read_vis(self.output)["NPU"]["node"][RELU]["data"]["match_rule"], "manual")

    def test_a_saved_config_beside_the_file_is_applied(self):
        for path, name in ((self.vis_file, f"{self.vis_file.name}.config"), (self.database, "compare_0_0.vis.config")):
            path.with_name("compare_0_1.vis.config").write_text(json.dumps({ABS: None}))
            path.with_name(name).write_text(json.dumps({RELU: SILU, "Torch.gone.0.forward": RELU}))
            links = self.links(path)
            self.assertEqual([links[name] for name in (RELU, SILU, ABS)], [SILU, None, ABS])
            self.assertIn("1 of its 2 entries", read_json(self.output / "summary.json")["notices"][0])

    def test_the_files_matches_stand_unless_rematch_is_given(self):
        dumps = self.toys([(module("ours"), [RELU, SILU])], [(module("theirs"), [RELU, SILU])])
        for path in self.files("compare", *dumps, "--match", "exact"):
            summary = self.imported(path)
            self.assertEqual((summary["verdict"], summary["coverage"]), ("error", 0))
            self.assertIn("--rematch", summary["notices"][0])
            self.assertEqual(self.links(path, "--rematch")[module("ours")], module("theirs"))

    def test_view_serves_the_file(self):
        for path in self.files("compare", *EXAMPLE):
            viewer = self.view(path)
            self.assertEqual(viewer.json(RESULT)["summary"]["suspects"][0]["node"], EXAMPLE_FAULT)
            self.assertEqual(names(viewer.children())[0], ("Module.embed_tokens.Embedding.forward.0",) * 2)
            viewer.stop()
            self.assertEqual((list(self.temporary.iterdir()), list(path.parent.iterdir())), ([], [path]))

    def test_unreachable_nodes_and_cycles_are_shown(self):
        document = read_json(self.vis_file)
        nodes = document["NPU"]["node"]
        nodes["DefaultModel"]["subnodes"] = []
        nodes[ABS]["subnodes"] = [module("a")]
        self.vis_file.write_text(json.dumps(document))
        self.assertEqual(self.links(self.vis_file),
                         {name: name for name in ("DefaultModel", RELU, SILU, module("a"), ABS)})


class BadFiles(Imports):
    def assert_refused(self, path, cause, *words):
        self.assertIn(cause, self.refused("export", path, "-o", self.folder / "out", *words))
        self.assertFalse((self.folder / "out" / "summary.json").exists())

    def test_a_damaged_vis_is_refused_with_the_cause(self):
        path, _ = self.files("compare", *self.toys([RELU]))
        text, document = path.read_text(), read_json(path)
        deep = {"root": "0", "node": {str(depth): {"subnodes": [str(depth + 1)]} for depth in range(5000)}}
        for content, cause in ((text[:len(text) // 2], "cut short"), ("", "cut short"), ("[]", "should be an object"),
                               ('{"data": {}}', "has no graph"), (json.dumps({"NPU": document["NPU"]}), '"Bench"'),
                               (text.replace('"subnodes":[]', '"subnodes":7'), "should be a list"),
                               ('{"root": "a", "node": {"a": {}, "a": {}}}', "twice"),
                               (json.dumps(deep), "nested deeper")):
            path.write_text(content)
            self.assert_refused(path, cause)
        self.assert_refused(self.folder / "missing.vis", "No such file")

    def test_a_damaged_database_is_refused_with_the_cause(self):
        endless = "CREATE VIEW tb_nodes AS WITH RECURSIVE n(step) AS (VALUES (0) UNION ALL SELECT step FROM n) " \
                  "SELECT step, 0 AS rank FROM n"
        dumps = self.toys([RELU])
        for sql, cause in (("DELETE FROM tb_config", "tb_config"), ("DELETE FROM tb_nodes", "no nodes"),
                           ("DELETE FROM tb_nodes WHERE data_source = 'Bench'", "no Bench graph"),
                           ("UPDATE tb_nodes SET input_data = '{\"a\": '", f"in the row of {RELU}"),
                           ("UPDATE tb_nodes SET rank = -1", "rank '-1'"),
                           ("UPDATE tb_nodes SET node_name = x'ff'", "not UTF-8"),
                           (f"DROP TABLE tb_nodes; {endless}", "name a .vis.db")):
            _, path = self.files("compare", *dumps)
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.executescript(sql)
            self.assert_refused(path, cause)
        path.write_bytes(path.read_bytes()[:20000])
        self.assert_refused(path, "copy the file again")
        path.write_text("not a database " * 100)
        self.assert_refused(path, "not a database")
        self.assert_refused(self.folder / "missing.vis.db", "No such file")

    def test_a_file_without_data_never_passes(self):
        path, _ = self.files("compare", *self.toys([RELU]))
        document = read_json(path)
        for side in ("NPU", "Bench"):
            document[side]["node"][RELU].update(input_data={}, output_data={})
        path.write_text(json.dumps(document))
        self.assertEqual(self.imported(path)["verdict"], "error")

    def test_an_export_never_replaces_its_input(self):
        for path, name in zip(self.files("compare", *self.toys([RELU])), ("vis", "vis.db")):
            before = contents(path.parent)
            self.assertIn("another folder", self.refused("export", path, "-o", f"{path.parent}/.", "--format", name))
            self.assertIn("alone", self.refused("view", path, EXAMPLE_GOLDEN))
            self.assertIn("--rematch", self.refused("view", path, "--match", "exact"))
            self.assertEqual(contents(path.parent), before)


@unittest.skipUnless(CORPUS.is_dir(), "msprobe's own results are not in ../shared")
class MsprobeFiles(Imports):
    def unpacked(self, archive, pattern):
        subprocess.run(["tar", "-xf", CORPUS / f"{archive}.tar.xz", "-C", self.folder, "--wildcards", pattern],
                       check=True)
        return sorted(self.folder.rglob(pattern))

    def test_they_keep_their_matches_and_name_the_fault(self):
        faults = {"L0": "Module.layers.1.mlp.down_proj.Linear.forward.0", "v26-nan": "Torch.matmul.2.forward",
                  "resnet": "Functional.conv2d.7.forward", "fp16": "Functional.embedding.0.forward"}
        paths = self.unpacked("formats", "*msprobe.*")
        self.assertGreater(len(paths), 20)
        for path in paths:
            with self.subTest(file=str(path.relative_to(self.folder))):
                self.imported(path)
                if path.suffix == ".vis":
                    self.assertEqual(partners(read_vis(self.output)["NPU"]), partners(read_json(path)["NPU"]))
                if not re.search("structure|other-shape", path.parent.name):
                    fault = next((faults[key] for key in faults if key in path.parent.name), EXAMPLE_FAULT)
                    found = self.imported(path, *["--rematch"] * ("extra-ops" in path.parent.name))["suspects"]
                    self.assertEqual([suspect["node"] for suspect in found], [fault])

    def test_an_older_plugins_file_comes_with_its_saved_match(self):
        path, _ = self.unpacked("public", "*.vis*")
        self.assertEqual(self.imported(path)["verdict"], "pass")
        node = read_vis(self.output)["NPU"]["node"]["Module.fc.Linear.forward.0"]
        self.assertEqual(node["data"]["match_rule"], "manual")
