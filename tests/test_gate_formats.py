"""--format junit, markdown and csv."""
import csv
import io
import re
from xml.etree import ElementTree

from runs import Run, RunCase, chain
from support import (EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, fixture, forward, frame, read_json, run, scalar,
                     tensor)
from tensor_runs import npy, write_tensor_dump

EXAMPLE = EXAMPLE_TARGET, EXAMPLE_GOLDEN
HOSTILE = "<b>&\"]]> `` @all #1 [x](http://a.b) www.a.b | \x01\uffff\n/close 层"


class Formats(RunCase):
    def export(self, name, pattern, *words):
        self.output = self.new_folder()
        self.status = run(*words, "-o", self.output, "--format", name, expect=(0, 1)).returncode
        (path,) = self.output.glob(pattern)
        return path.read_bytes()

    def hostile_pair(self, text=HOSTILE, count=1):
        def dump(factor):
            names = [f"Torch.{text}{call}.0.forward" for call in range(count)]
            return self.dump({name: forward([call + 1.0], [factor * (call + 1000.0)], {text: scalar(1)})
                              for call, name in enumerate(names)},
                             stack={name: [frame(f"/{text}.py", call, code=text)] for call, name in enumerate(names)})

        return dump(2), dump(1)

    def warning_pair(self):
        return self.written(*(chain(("Torch.abs", [1.0], [tensor(dtype=dtype)]))
                              for dtype in ("torch.float16", "torch.float32")))


class Junit(Formats):
    def failures(self, *words):
        root = ElementTree.fromstring(self.export("junit", "junit.xml", *words))
        self.cases = {case.get("name"): case for case in root.iter("testcase")}
        failed = {name: case.find("failure") for name, case in self.cases.items() if case.find("failure") is not None}
        for element in (root, root.find("testsuite")):
            self.assertEqual((element.get("tests"), element.get("failures")), (str(len(self.cases)), str(len(failed))))
        return failed

    def test_a_suspect_fails_with_its_reason_and_line(self):
        failed = self.failures("compare", *EXAMPLE)
        self.assertEqual(list(failed), [EXAMPLE_FAULT, "step 0 rank 0"])
        self.assertIn("60% larger", failed[EXAMPLE_FAULT].get("message"))
        self.assertIn("F.silu", failed[EXAMPLE_FAULT].text)
        self.assertEqual([self.cases[EXAMPLE_FAULT].get(key) for key in ("file", "line")],
                         ["/workspace/models.py", "87"])

    def test_it_fails_exactly_when_the_gate_does(self):
        for dumps, fails_on in (((EXAMPLE_GOLDEN,) * 2, []), (self.warning_pair(), ["warning"]),
                                (EXAMPLE, ["warning", "error"])):
            for line in ("warning", "error", "never"):
                self.assertEqual(bool(self.failures("compare", *dumps, "--fail-on", line)), line in fails_on)
                self.assertEqual(self.status, int(line in fails_on))
                self.assertIn("step 0 rank 0", self.cases)
                self.assertEqual(bool(self.failures("export", self.output, "--fail-on", line)), line in fails_on)

    def test_a_missing_rank_and_low_coverage_fail(self):
        toy = chain(("Torch.abs", [1.0], [2.0]))
        for folder in ("a/step0/rank0", "a/step0/rank1", "b/step0/rank0"):
            toy.write(self.folder / folder)
        for dumps, cause in (((self.folder / "a", self.folder / "b"), "rank"),
                             ((self.folder / "b", EXAMPLE_GOLDEN), "of the records were compared")):
            failure = self.failures("compare", *dumps)["the dumps are complete and comparable"]
            self.assertIn(cause, failure.get("message"))

    def test_text_from_dumps_stays_text(self):
        name, _ = self.failures("compare", *self.hostile_pair())
        self.assertEqual(name, "Torch." + HOSTILE.translate({1: " ", 10: " ", 0xFFFF: "\ufffd"}) + "0.0.forward")


class Markdown(Formats):
    def comment(self, *words):
        return self.export("markdown", "report.md", *words).decode()

    def test_it_names_the_verdict_the_cause_and_the_line(self):
        text = self.comment("compare", *EXAMPLE)
        for part in ("precigraph: error", f"1. `{EXAMPLE_FAULT}`", "60% larger", "`/workspace/models.py:87`"):
            self.assertIn(part, text)
        self.assertIn("precigraph: pass", self.comment("build", EXAMPLE_GOLDEN))
        self.assertIn("precigraph: warning", self.comment("compare", *self.warning_pair()))

    def test_problems_and_the_worst_graphs_are_shown(self):
        for rank in range(30):
            chain(("Torch.abs", [1.0], [3.0 if rank == 28 else 2.0])).write(self.folder / f"a/step0/rank{rank}")
            chain(("Torch.abs", [1.0], [2.0])).write(self.folder / f"b/step0/rank{rank + (rank == 29)}")
        text = self.comment("compare", self.folder / "a", self.folder / "b")
        self.assertIn("**Problem:**", text)
        self.assertIn("--:|\n| 0 | 28 | error | 1 | 100.0% |\n", text)
        self.assertIn("And 13 more", text)

    def test_text_from_dumps_is_only_in_code_spans(self):
        text = self.comment("compare", *self.hostile_pair())
        self.assertIn("@all", text)
        prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", text.removeprefix("###"))
        self.assertNotRegex(prose, r"[`<>&@#\[\]|/\x01]|www")

    def test_it_fits_a_comment(self):
        for text in ("`" * 3000, "` " * 1500, "层" * 1000):
            comment = self.comment("compare", *self.hostile_pair(text, 40))
            self.assertLess(len(comment), 65536)
            self.assertIn("\n10. ", comment)


class Csv(Formats):
    def rows(self, *words):
        self.content = self.export("csv", "*_step0_rank0.csv", *words)
        self.assertTrue(self.content.startswith(b"\xef\xbb\xbf"))
        heading, *rows = csv.reader(io.StringIO(self.content.decode("utf-8-sig"), newline=""))
        self.assertEqual({len(row) for row in rows}, {len(heading)})
        return {row[0] or f"golden {row[1]}": dict(zip(heading, row)) for row in rows}

    def test_each_slot_has_a_row_with_the_numbers_of_the_json(self):
        rows = self.rows("compare", *EXAMPLE, "--format", "vis")
        nodes = read_json(self.output / "compare_step0_rank0.vis")["NPU"]["node"].values()
        slots = {name: slot for node in nodes for name, slot in {**node["input_data"], **node["output_data"]}.items()}
        self.assertEqual(rows.keys(), slots.keys())
        for name, slot in slots.items():
            for column, key in (("NPU max", "Max"), ("NPU Dtype", "dtype"), ("NPU Tensor Shape", "shape"),
                                ("Mean diff", "Mean diff"), ("NormRelativeErr", "NormRelativeErr")):
                self.assertEqual(rows[name][column].lstrip("'"), slot.get(key, "").replace("null", ""))

    def test_only_the_cause_is_an_error(self):
        rows = self.rows("compare", *EXAMPLE)
        (cause,) = (row for row in rows.values() if row["Result"] == "error")
        self.assertEqual((cause["NPU Name"], cause["Source"]), (f"{EXAMPLE_FAULT}.output.0", "/workspace/models.py:87"))
        self.assertIn("60% larger", cause["Err_message"])
        self.assertEqual([rows[f"Tensor.__mul__.17.forward.{slot}"]["Result"]
                          for slot in ("input.0", "input.1", "output.0")], ["inherited", "pass", "inherited"])

    def test_nodes_of_one_side_are_listed(self):
        shared = ("Torch.abs", [1.0], [2.0])
        dumps = self.written(chain(shared, ("Torch.cos", [], [3.0])), chain(shared, ("Torch.sin", [], [5.0])))
        rows = self.rows("compare", *dumps, "--match", "exact")
        self.assertEqual([(name, row["Result"], row["NPU l2norm"], row["Bench l2norm"])
                          for name, row in rows.items()][2:],
                         [("Torch.cos.0.forward.output.0", "unmatched", "3.0", ""),
                          ("golden Torch.sin.0.forward.output.0", "unmatched", "", "5.0")])

    def test_no_cell_is_a_formula_and_numbers_stay_numbers(self):
        formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "-inf", "-1e", "a;=1", 'a";"=1', "a\r\n=1"]
        numbers = [-1, -2.5, -1e-07]
        toy = Run()
        toy.api("=cmd|层", [scalar(value) for value in formulas + numbers], [4.0])
        rows = list(self.rows("compare", *self.written(toy, toy)).values())
        self.assertEqual(rows[0]["NPU Name"], "'=cmd|层.0.forward.input.0")
        self.assertEqual([row["NPU value"] for row in rows[:3]], ["'=1+1", "'+A1", "'-2+3"])
        self.assertEqual([row["NPU value"] for row in rows[-4:-1]] + [rows[-1]["NPU min"]],
                         ["-1", "-2.5", "-1e-07", "-1.0"])
        for delimiter in ",;":
            for row in csv.reader(io.StringIO(self.content.decode(), newline=""), delimiter=delimiter):
                for cell in row:
                    self.assertNotRegex(cell, r"^\s*([=+@＝]|-(?![\d.]+(e-\d+)?$))")

    def test_the_columns_follow_the_kind_of_dump(self):
        checksums = self.written(*(chain(("Torch.abs", [], [tensor(md5=text)])) for text in ("00123e45", "abcdef01")))
        (row,) = self.rows("compare", *checksums).values()
        self.assertEqual((row["NPU MD5"], row["Bench MD5"], row["Result"]), ("'00123e45", "abcdef01", "error"))
        tensors = [write_tensor_dump(self.new_folder(), {"Torch.abs.0.forward": ([], [npy(values)])})
                   for values in ([3.0, 4.0], [4.0, 3.0])]
        (row,) = self.rows("compare", *tensors).values()
        self.assertEqual((row["Cosine"], row["MaxAbsErr"], row["Result"]), ("0.96", "1.0", "error"))
        rows = self.rows("compare", fixture("formats/v26-structure/target"), fixture("formats/v26-structure/golden"))
        self.assertEqual({row["Result"] for row in rows.values()}, {"pass", "unmatched"})

    def test_one_run_alone_marks_where_nan_begins(self):
        rows = self.rows("build", fixture("formats/v26-nan/target"))
        self.assertEqual([name for name, row in rows.items() if row["Result"] == "error"],
                         ["Torch.matmul.2.forward.output.0"])
