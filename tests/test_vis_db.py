"""--format vis.db, held to what msprobe's TensorBoard plugin needs, and msprobe 26's command line."""
import contextlib
import json
import os
import resource
import signal
import sqlite3

from runs import Run, chain
from serving import GRAPH, ViewerCase, api, module, write_toy
from support import EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, fixture, read_json, read_vis, run

EXAMPLE = EXAMPLE_TARGET, EXAMPLE_GOLDEN
COLUMNS = ("id graph_id node_order node_name node_type up_node sub_nodes precision_index overflow_level micro_step_id "
           "matched_node_link stack_id parallel_merge_info matched_distributed modified input_data output_data "
           "data_source dump_data_dir step rank is_distributed").split()


def query(path, sql, *parameters):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, parameters)]


def nodes(path, source="NPU"):
    sql = "SELECT n.*, stack_info FROM tb_nodes n JOIN tb_stack s ON stack_id = s.id WHERE data_source = ?"
    return {row["node_name"]: row for row in query(path, f"{sql} ORDER BY node_order", source)}


def config(path):
    (row,) = query(path, "SELECT * FROM tb_config")
    return row


class Database(ViewerCase):
    def write(self, *words, output=None, **options):
        output = output or self.new_folder()
        run(*words, "-o", output, "--format", "vis.db,vis", "-cs", expect=(0, 1), **options)
        (path,) = output.glob("*.vis.db")
        return path

    def test_it_has_msprobes_tables_and_indexes(self):
        path = self.write("compare", *EXAMPLE)
        self.assertEqual([row["name"] for row in query(path, "PRAGMA table_info(tb_nodes)")], COLUMNS)
        indexes = query(path, "SELECT name FROM sqlite_master WHERE name GLOB 'index?'")
        self.assertEqual([row["name"] for row in indexes], [f"index{number}" for number in (1, 2, 3, 4, 6, 7)])
        self.assertEqual(query(path, "PRAGMA integrity_check"), [{"integrity_check": "ok"}])
        row = config(path)
        self.assertEqual((path.name, row["graph_type"], row["task"], row["micro_steps"]),
                         ("compare.vis.db", "compare", "summary", 2))
        self.assertEqual([color["accuracy_level"] for color in json.loads(row["node_colors"]).values()],
                         ["pass", "warning", "error", "unmatched node"])

    def test_it_holds_the_same_graphs_as_the_json(self):
        path = self.write("compare", *EXAMPLE)
        for source in ("NPU", "Bench"):
            rows, expected = nodes(path, source), read_vis(path.parent)[source]["node"]
            self.assertEqual(rows.keys(), expected.keys())
            self.assertEqual([row["node_order"] for row in rows.values()], list(range(len(rows))))
            self.assertEqual([name for name, row in rows.items() if row["up_node"] == ""], list(rows)[-1:])
            for name, row in rows.items():
                node = expected[name]
                self.assertEqual(json.loads(row["sub_nodes"] or "[]"), node["subnodes"])
                self.assertEqual([other for other in rows if rows[other]["up_node"] == name], node["subnodes"])
                self.assertEqual((row["id"], int(row["node_type"])), (f"{source}_0_0_{name}", node["node_type"]))
                for key in ("matched_node_link", "stack_info"):
                    self.assertEqual(json.loads(row[key]), node[key])
                for key in ("input_data", "output_data"):
                    slots = json.loads(row[key])
                    self.assertEqual(list(slots), list(node[key]))
                    for slot, fields in node[key].items():
                        self.assertLessEqual(fields.items(), slots[slot].items())

    def test_the_index_leads_to_the_cause_and_no_consequence_passes(self):
        path = self.write("compare", *EXAMPLE)
        rows = nodes(path)
        self.assertEqual([name for name, row in rows.items() if row["precision_index"] == 1],
                         json.loads(rows[EXAMPLE_FAULT]["matched_node_link"])[:0:-1])
        self.assertEqual([rows[name]["precision_index"] for name in
                          ("Functional.silu.0.forward", "Tensor.__mul__.17.forward", "DefaultModel")], [0, 0.5, None])
        self.assertEqual({row["precision_index"] for row in nodes(path, "Bench").values()}, {None})
        (given,), (made,) = (json.loads(rows[EXAMPLE_FAULT][key]).values() for key in ("input_data", "output_data"))
        self.assertEqual((given["Result"], given["Err_message"], given["requires_grad"]), ("pass", "[]", "True"))
        self.assertEqual(made["Result"], "error")
        self.assertRegex(json.loads(made["Err_message"])[0], "^error: .*60% larger")

    def test_with_checksums_one_means_different_and_a_slot_has_one_result(self):
        path = self.write("compare", fixture("formats/v26-md5/target"), fixture("formats/v26-md5/golden"))
        rows = nodes(path)
        self.assertEqual([rows[f"Functional.silu.{call}.forward"]["precision_index"] for call in (0, 1)], [0, 1])
        self.assertEqual((config(path)["task"], rows[EXAMPLE_FAULT]["output_data"].count('"Result"')), ("md5", 1))

    def test_the_configuration_covers_every_step_and_rank(self):
        for step, rank, micro_steps in ((3, 10, 1), (3, 2, 1), (7, 5, 3)):
            toy = Run()
            for _ in range(micro_steps):
                with toy.module("net.Net", [1.0], [2.0]) as name:
                    toy.api("Distributed.all_reduce", [1.0], [2.0])
                toy.backward(name, [3.0], [4.0])
            toy.write(self.folder / f"run/step{step}/rank{rank}")
        path = self.write("build", self.folder / "run")
        row = config(path)
        self.assertEqual((path.name, row["graph_type"], row["task"], row["node_colors"], row["micro_steps"]),
                         ("build.vis.db", "build", "", "null", 3))
        self.assertEqual((json.loads(row["step_list"]), json.loads(row["rank_list"])), ([3, 7], [2, 5, 10]))
        found = query(path, "SELECT graph_id, micro_step_id FROM tb_nodes WHERE is_distributed ORDER BY rowid")
        self.assertEqual([tuple(row.values()) for row in found],
                         [("NPU_3_2", 0), ("NPU_3_10", 0), ("NPU_7_5", 0), ("NPU_7_5", 1), ("NPU_7_5", 2)])

    def test_names_and_paths_stay_text(self):
        stem = "Torch.x'); DROP TABLE tb_nodes; --\"层"
        dump = chain((stem, [1.0], [2.0])).write(self.new_folder())
        path = self.write("compare", dump, dump, output=self.folder / "a?mode=ro#%41 b")
        self.assertEqual(json.loads(nodes(path)["DefaultModel"]["sub_nodes"]), [f"{stem}.0.forward"])

    def test_no_umask_makes_a_file_that_the_plugin_refuses(self):
        path = self.write("compare", *EXAMPLE, output=self.folder / "new", preexec_fn=lambda: os.umask(0))
        self.assertEqual([place.stat().st_mode & 0o777 for place in (path, path.parent)], [0o644, 0o755])

    def test_manual_matches_are_modified(self):
        output = self.folder / "result"
        dumps = self.toys([api("relu"), api("silu"), (module("a"), [api("abs")])])
        viewer = self.view(*dumps, "-o", output)
        viewer.json(f"{GRAPH}/edits", "POST", json.dumps({"target": api("relu"), "golden": api("silu")}))
        path = self.write("export", output)
        for source, links in (("NPU", {api("relu"): [api("silu")], api("silu"): []}),
                              ("Bench", {api("relu"): [], api("silu"): [api("relu")]})):
            self.assertEqual({name: json.loads(row["matched_node_link"])[-1:]
                              for name, row in nodes(path, source).items() if row["modified"]}, links)

    def test_writing_again_keeps_matches_made_in_the_plugin_and_replays_no_log(self):
        for change, kept in (("modified = 1", 1), ("precision_index = 1", 0)):
            path = self.write("compare", *EXAMPLE)
            with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as plugin:
                plugin.executescript(f"PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
                                     f"UPDATE tb_nodes SET {change} WHERE node_name = '{EXAMPLE_FAULT}'")
                dump = write_toy(self.new_folder(), [api("relu")])
                self.write("compare", dump, dump, output=path.parent)
                self.assertEqual(list(nodes(path)), [api("relu"), "DefaultModel"])
                self.assertEqual([nodes(old)[EXAMPLE_FAULT]["modified"] for old in path.parent.glob("edited-*/*.db")],
                                 [1] * kept)

    def test_a_full_disk_leaves_the_earlier_file(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

        path = self.write("compare", *EXAMPLE)
        before = {file: file.read_bytes() for file in path.parent.iterdir()}
        done = run("export", path.parent, "-o", path.parent, "--format", "vis.db", expect=2, preexec_fn=limit)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual({file: file.read_bytes() for file in path.parent.iterdir()}, before)


class GraphVisualize(ViewerCase):
    def visualize(self, *words):
        self.output = self.new_folder()
        done = run("graph_visualize", "-o", self.output, *words, expect=0)
        (self.path,) = self.output.glob("*.vis.db")
        return done.stdout

    def test_it_compares_under_msprobes_name_and_exits_with_zero(self):
        self.assertIn(EXAMPLE_FAULT, self.visualize("-tp", EXAMPLE_TARGET, f"--golden_path={EXAMPLE_GOLDEN}", "-oc",
                                                    "-tensor_log"))
        self.assertRegex(self.path.name, r"^compare_\d{14}\.vis\.db$")
        self.assertEqual(nodes(self.path)[EXAMPLE_FAULT]["precision_index"], 1)

    def test_it_builds_without_a_golden_run(self):
        for words in ([], ["-gp", ""]):
            self.visualize("--target_path", EXAMPLE_TARGET, *words)
            self.assertRegex(self.path.name, r"^build_\d{14}\.vis\.db$")

    def test_flags_choose_the_matching(self):
        for words, match in (([], "auto"), (["-fm"], "fuzzy"), (["-lm"], "auto"), (["-lm", "--fuzzy_match"], "fuzzy")):
            self.visualize(*words, "-tp", EXAMPLE_TARGET, "-gp", EXAMPLE_GOLDEN)
            self.assertEqual(read_json(self.output / "summary.json")["match"], match)

    def test_the_progress_log_ends_with_success_or_the_cause(self):
        def last(printed):
            return json.loads(printed.splitlines()[-1].removeprefix("PROGRESS: "))

        self.assertEqual(last(self.visualize("-tp", EXAMPLE_TARGET, "-progress_log")),
                         {"current_progress": 100, "process_running": False, "error_msg": []})
        failed = last(run("graph_visualize", "-tp", "nowhere", "-o", self.folder, "-progress_log", expect=2).stdout)
        self.assertEqual((failed["process_running"], "nowhere" in failed["error_msg"][0]), (False, True))

    def test_bad_command_lines_are_refused(self):
        whole = ["-tp", EXAMPLE_TARGET, "-o", self.folder / "out"]
        for words, cause in ((whole[:2], "usage"), (whole[2:], "usage"), ([*whole, "-gp"], "-gp needs a path"),
                             ([*whole, "-cs"], "no option -cs"), ([*whole, "-fm=no"], "no option -fm=no"),
                             ([*whole, "--tp", "2"], "--tp")):
            self.assertIn(cause, self.refused("graph_visualize", *words))
        self.assertFalse((self.folder / "out").exists())
