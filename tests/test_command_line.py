"""Options, exit status and the report on the terminal; and msprobe's own command line."""
import json
import re

from support import (EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, Case, forward, frame, read_vis, run, summary,
                     tensor, write_dump)

OP = "Torch.op.0.forward"


class Commands(Case):
    def test_the_report_names_the_fault_and_its_line(self):
        printed = run("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, expect=1).stdout
        self.assertRegex(printed, rf"(?s)^verdict: error .*\n1\. {EXAMPLE_FAULT} .*/workspace/models\.py:87")
        self.assertNotIn("\x1b", printed)

    def test_fail_on_moves_the_line(self):
        golden = self.dump({OP: forward()})
        half = self.dump({OP: forward([1.0], [tensor(2.0, dtype="torch.float16")])})
        for target, verdict, statuses in ((golden, "pass", (0, 0, 0)), (half, "warning", (1, 0, 0)),
                                          (self.dump({OP: forward([1.0], [9.0])}), "error", (1, 1, 0))):
            self.assertEqual(summary("compare", target, golden, expect=statuses[1])["verdict"], verdict)
            for line, status in zip(("warning", "error", "never"), statuses):
                run("compare", target, golden, f"--fail-on={line}", expect=status)

    def test_coverage_is_that_of_the_lower_side_and_has_a_floor(self):
        few, many = (self.dump({f"Torch.op{n}.0.forward": forward() for n in range(count)}) for count in (2, 5))
        for pair in ((few, many), (many, few)):
            result = summary("compare", *pair, "--match", "exact", expect=1)
            self.assertEqual(result["coverage"], 0.4)
            self.assertIn("only 40.0% of the records were compared", result["problems"][0])
        for floor, status in (("40%", 0), ("40", 0), ("0.4", 0), ("41%", 1), ("1%", 0), ("1", 1)):
            run("compare", few, many, "--match", "exact", "--min-coverage", floor, expect=status)

    def test_comparing_nothing_fails_even_without_a_floor(self):
        run("compare", self.dump({OP: forward()}), self.dump({"Torch.other.0.forward": forward()}), "--match", "exact",
            "--min-coverage", "0", expect=1)

    def test_options_may_stand_anywhere_and_be_spelt_either_way(self):
        write_dump(self.folder / "-dump", {OP: forward()})
        run("compare", "--min_coverage=90%", "--format", "vis,pairs", "--output=out", "--", "-dump", "-dump",
            cwd=self.folder, expect=0)
        self.assertEqual(len(list((self.folder / "out").glob("*.vis*"))), 2)

    def test_a_wrong_command_line_says_what_is_wrong(self):
        pair = ("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN)
        cases = [((), "precigraph compare"), (("diff",), "no command 'diff'"), (pair[:2], "usage: precigraph compare"),
                 ((*pair, "more"), "usage:"), ((*pair, "--fast"), "no option --fast"), ((*pair, "-o"), "needs a value"),
                 ((*pair, "-o", "--json"), "needs a value"), ((*pair, "--json=no"), "takes no value"),
                 ((*pair, "--match", "best"), "auto|exact|fuzzy"), ((*pair, "--format", "pdf"), "the formats are vis"),
                 ((*pair, "--format", "vis"), "add -o DIR"), ((*pair, "--threads", "0"), "from 1 to"),
                 ((*pair, "--min-coverage", "0,8"), "such as 80%"), ((*pair, "--min-coverage", "nan"), "such as 80%"),
                 (("build", EXAMPLE_TARGET, "--match", "exact"), "no option --match"),
                 (("export", "."), "needs --format")]
        for words, message in cases:
            self.assertIn(message, self.refused(*words))

    def test_help_and_version(self):
        self.assertIn("--min-coverage", run("compare", "--help", expect=0).stdout)
        self.assertIn("Exit status", run("--help", expect=0).stdout)
        self.assertIn("-i compare.json", run("-f", "pytorch", "graph", "-h", expect=0).stdout)
        self.assertRegex(run("--version", expect=0).stdout, r"^precigraph \d+\.\d+\.\d+\n$")


class MsprobeGraph(Case):
    MODULE = "Module.fc.Linear.forward.0"
    STACK = [frame(code="hook()"), frame(code="self.fc(x)")]

    def setUp(self):
        super().setUp()
        self.write("a", self.MODULE, "Torch.add.4.forward")
        self.write("b", self.MODULE, "Torch.add.0.forward")

    def write(self, name, module, api):
        write_dump(self.folder / name / "step1/rank2", {api: forward([1.0], [float("inf")]), module: forward()},
                   {module: None, api: module}, {module: self.STACK})

    def graph(self, *flags, paths=None, expect=0, start=("-f", "pytorch", "graph", "-i", "compare.json", "-o")):
        paths = {"npu_path": "a", "bench_path": "b", "is_print_compare_log": True} if paths is None else paths
        text = paths if isinstance(paths, str) else json.dumps(paths)
        (self.folder / "compare.json").write_text(text, encoding="utf-8")
        self.output = self.new_folder()
        return run(*start, self.output, *flags, cwd=self.folder, expect=expect)

    def node(self, name):
        return read_vis(self.output)["NPU"]["node"][name]

    def test_it_matches_exactly_and_exits_with_0_whatever_the_verdict(self):
        self.assertIn("verdict: error", self.graph(paths={"npu_path": str(EXAMPLE_TARGET),
                                                          "bench_path": str(EXAMPLE_GOLDEN)}).stdout)
        self.graph()
        self.assertEqual(self.node("Torch.add.4.forward")["matched_node_link"], [])
        self.assertEqual(self.node(self.MODULE)["stack_info"], self.STACK[1:])

    def test_files_are_named_by_the_depth_of_the_folders(self):
        for below, middle in (("", "_step1_rank2"), ("/step1", "_rank2"), ("/step1/rank2", "")):
            for kind, golden in (("compare", {"bench_path": "b" + below}), ("build", {})):
                self.graph(paths={"npu_path": "a" + below, **golden})
                self.assertEqual([re.sub(r"\d{14}", "TIME", path.name) for path in self.output.glob("*.vis")],
                                 [f"{kind}{middle}_TIME.vis"])

    def test_every_flag_in_both_spellings(self):
        for flags, start in ((["-f", "-cs", "-oc"], ["-f", "mindspore", "graph", "-i", "compare.json", "-o"]),
                             (["--fuzzy_match", "--complete_stack", "--overflow_check"],
                              ["--framework=pytorch", "graph", "--input_path=compare.json", "--output_path"])):
            self.graph(*flags, start=start)
            self.assertEqual(self.node("Torch.add.4.forward")["matched_node_link"][-1], "Torch.add.0.forward")
            self.assertEqual(self.node("Torch.add.4.forward")["data"]["overflow_level"], "critical")
            self.assertEqual(self.node(self.MODULE)["stack_info"], self.STACK)

    def test_layer_mapping_with_a_file_or_without_and_fuzzy_wins_over_it(self):
        renamed = "Module.proj.Linear.forward.0"
        self.write("b", renamed, "Torch.add.0.forward")
        (self.folder / "map.yaml").write_text("TopLayer:\n  fc: proj\n")
        for flags, link in ((["-lm", "map.yaml"], [renamed]), (["--layer_mapping"], [renamed]),
                            (["-lm", "map.yaml", "-f"], [])):
            self.graph(*flags)
            self.assertEqual(self.node(self.MODULE)["matched_node_link"][1:], link)
        self.assertIn("missing.yaml", self.graph("-lm", "missing.yaml", expect=2).stderr)

    def test_compare_json_as_people_save_it(self):
        self.graph(paths='\ufeff{\r\n\t"bench_note": "x", "npu_path": "./a/",\r\n"bench_path": "b"}\r\n')
        self.assertIn("Bench", read_vis(self.output))

    def test_a_mistyped_compare_json_never_builds_one_side_in_silence(self):
        cases = [({"npu_path": "a", key: "b"}, f'has "{key}" but no "bench_path"')
                 for key in ("Bench_Path", "bench", "golden_path", "bnech_path")]
        cases += [({"bench_path": "b"}, 'has no "npu_path"'), ({"npu_path": ["a"]}, "should be text"),
                  ('{"npu_path": "a", "npu_path": "b"}', "given twice"), ('{"npu_path": "a",\n}', "compare.json:2: "),
                  ("{'npu_path': 'a'}", "double quotes"), ('{"npu_path": "a"', "ends too early")]
        for paths, message in cases:
            self.assertRegex(self.graph(paths=paths, expect=2).stderr, f"{message}.*write it as")

    def test_a_wrong_line_shows_the_usage(self):
        line = ["-f", "pytorch", "graph", "-i", "x"]
        for words in (["-f"], ["-f", "jax", "graph"], ["-f", "pytorch", "compare"], line, [*line, "-o", ""],
                      [*line, "-o=y", "-z"], [*line, "-o=y", "--fuzzy_match=false"]):
            self.assertIn("usage: precigraph -f", self.refused(*words))
