"""Reading kernel dumps: layouts, statistics files, hierarchy and overflow records."""
import csv
import io
import math

from kernels import (
    ALL_REDUCE,
    CAST,
    MATMUL,
    MODEL,
    SAMPLES,
    START,
    SUM,
    Kernel,
    Tensor,
    chain,
    flat,
    needs_samples,
    noise,
    write_acl,
    write_adump,
    write_lines,
    write_mindspore,
    write_overflow,
)
from support import EXAMPLE_GOLDEN, Case, summary

TIME, LATER = "20250101120000", "20250101130000"
WRITERS = write_mindspore, write_adump, write_acl


def places(result):
    return [(graph["step"], graph["rank"]) for graph in result["graphs"]]


def suspects(result):
    return [(suspect["node"], suspect["finding"]) for suspect in result["suspects"]]


def poisoned(kernels, first, number):
    """From the output of kernel `first` on, one element of the data is `number`."""

    def spoil(tensor):
        return tensor._replace(values=[number, *tensor.values[1:]])

    return [
        kernel._replace(
            inputs=[spoil(kernel.inputs[0]), *kernel.inputs[1:]] if index > first else kernel.inputs,
            outputs=[spoil(kernel.outputs[0])] if index >= first else kernel.outputs,
        )
        for index, kernel in enumerate(kernels)
    ]


class Layouts(Case):
    def test_each_layout_gives_its_steps_and_ranks(self):
        layouts = [
            "rank_{rank}/%s/step_{step}" % TIME,
            "rank_{rank}/Net/0/{step}",
            TIME + "/{rank}/resnet/1/{step}",
            "{step}/%s/{rank}/resnet/1/0" % TIME,
            "{step}/%s/{rank}/1/0" % TIME,
            "step{step}/%s/{rank}" % TIME,
        ]
        for layout in layouts:
            with self.subTest(layout):
                runs = self.new_folder(), self.new_folder()
                for run in runs:
                    for step, rank in (2, 0), (2, 3), (5, 0), (5, 3):
                        wrong = MATMUL if (run, step, rank) == (runs[0], 5, 3) else None
                        write_acl(run / layout.format(step=step, rank=rank), chain(MODEL, wrong))
                result = summary("compare", *runs)
                self.assertEqual(places(result), [(2, 0), (2, 3), (5, 0), (5, 3)])
                self.assertEqual(
                    [(s["node"], s["step"], s["rank"]) for s in result["suspects"]], [(flat(MATMUL), 5, 3)]
                )
                self.assertEqual(result["problems"], [])

    def test_single_ops_lie_in_the_device_folder(self):
        write_acl(self.folder / TIME / "4", chain(MODEL))
        self.assertEqual(places(summary("build", self.folder)), [(0, 4)])

    def test_graphs_of_one_step_are_merged_and_constants_skipped(self):
        kernels = chain(MODEL)
        write_mindspore(self.folder / "rank_0/Net/0/1", kernels[:3])
        write_mindspore(self.folder / "rank_0/Net/1/1", kernels[3:])
        write_mindspore(self.folder / "rank_0/Net/0/constants", chain(["Default/Constant-op9"]))
        nodes = self.vis("build", self.folder)["node"]
        self.assertEqual({name for name in nodes if "-op" in name}, set(map(flat, MODEL)))

    def test_the_newest_dump_of_a_step_is_used(self):
        target, golden = self.new_folder(), self.new_folder()
        write_adump(target / "rank_0" / TIME / "step_0", chain(MODEL, MATMUL))
        write_adump(target / "rank_0" / LATER / "step_0", chain(MODEL))
        write_adump(golden / "rank_0" / TIME / "step_0", chain(MODEL))
        result = summary("compare", target, golden)
        self.assertEqual(result["verdict"], "pass")
        self.assertRegex(result["notices"][0], f"newest.*{LATER}.*not.*{TIME}")

    def test_two_runs_below_one_folder_are_not_merged(self):
        for layout in "rank_0/Net/0/0", f"{TIME}/0/model/1/0", f"rank_0/{TIME}/step_0", ".":
            with self.subTest(layout):
                folder = self.new_folder()
                for run in "npu", "npu2":
                    write_mindspore(folder / run / layout, chain(MODEL))
                self.assertIn("two runs", self.refused("build", folder))

    def test_runs_on_different_devices_compare_when_their_folders_are_named(self):
        target = write_acl(self.folder / "a" / TIME / "3/model/1/0", chain(MODEL, MATMUL))
        golden = write_acl(self.folder / "b" / TIME / "0/model/1/0", chain(MODEL))
        for up in 0, 3:
            result = summary(
                "compare", target.parents[up - 1] if up else target, golden.parents[up - 1] if up else golden
            )
            self.assertEqual((result["problems"], suspects(result)), ([], [(flat(MATMUL), "error-jumps")]))

    def test_ranks_are_not_merged(self):
        for rank in 0, 1:
            write_adump(self.folder / f"rank_{rank}" / TIME / "step_0", chain(MODEL))
        self.assertIn("cannot be merged", self.refused("build", self.folder, "--target-layout", "tp=2"))

    def test_a_kernel_dump_does_not_compare_with_an_api_dump(self):
        self.assertIn("kernel (L2)", self.refused("compare", write_adump(self.folder, chain(MODEL)), EXAMPLE_GOLDEN))


class Statistics(Case):
    def test_every_kind_of_file_compares_with_every_other(self):
        for write_target in WRITERS:
            for write_golden in WRITERS:
                with self.subTest(target=write_target.__name__, golden=write_golden.__name__):
                    golden = write_golden(self.new_folder(), chain(MODEL))
                    clean = summary("compare", write_target(self.new_folder(), chain(MODEL)), golden)
                    wrong = summary("compare", write_target(self.new_folder(), chain(MODEL, MATMUL)), golden)
                    self.assertEqual((clean["verdict"], clean["coverage"]), ("pass", 1))
                    self.assertEqual(suspects(wrong), [(flat(MATMUL), "error-jumps")])
                    self.assertEqual(wrong["suspects"][0]["consequences"], 3)

    def test_counts_of_nan_and_inf_flag_a_kernel_whose_statistics_leave_them_out(self):
        for write in WRITERS:
            for number in math.nan, math.inf, -math.inf:
                with self.subTest(write=write.__name__, number=number):
                    target = write(self.new_folder(), poisoned(chain(MODEL), 4, number))
                    for words in ["build", target], ["compare", target, write(self.new_folder(), chain(MODEL))]:
                        self.assertEqual(suspects(summary(*words))[0], (flat(CAST), "non-finite"))

    def test_a_repeated_slot_starts_the_next_execution(self):
        names = ["Default/Add-op0", "Default/Mul-op1"] * 3
        result = summary(
            "compare",
            write_mindspore(self.new_folder(), chain(names, wrong=4)),
            write_mindspore(self.new_folder(), chain(names)),
        )
        self.assertEqual(suspects(result), [("Default_Add-op0.2", "error-jumps")])

    def test_a_collective_kernels_first_input_is_its_data(self):
        names = ["Default/Add-op0", "Default/AllGather-op1"]
        result = summary("build", write_mindspore(self.new_folder(), poisoned(chain(names), 0, math.nan)))
        self.assertEqual(suspects(result), [("Default_Add-op0", "non-finite")])

    def table(self, heading, *rows):
        write_lines(
            folder := self.new_folder() / "statistic.csv",
            [
                "Op Type,Op Name,Task ID,Stream ID,Timestamp,Input/Output,Slot,Data Size,Data Type,Format,Shape,"
                + heading,
                *(f"Add,add{index},1,1,{START + index},Output,0,24,{row}" for index, row in enumerate(rows)),
            ],
        )
        return folder

    def test_checksums_come_with_an_unquoted_shape(self):
        target = self.table("MD5 Value", "FLOAT,ND,(2,3),aa11", "FLOAT,ND,(2,3),bb22")
        golden = self.table("MD5 Value", "FLOAT,ND,(2,3),AA11", "FLOAT,ND,(2,3),bb23")
        self.assertEqual(suspects(summary("compare", target, golden)), [("add1", "checksum-differs")])
        (slot,) = self.vis("build", target)["node"]["add0"]["output_data"].values()
        self.assertEqual((slot["shape"], slot["dtype"], slot["md5"]), ("[2, 3]", "float32", "aa11"))

    def test_a_norm_alone_is_compared(self):
        result = summary(
            "compare", self.table("L2Norm Value", "DT_FLOAT,ND,2x3,3"), self.table("l2norm", "DT_FLOAT,ND,2x3,2")
        )
        self.assertEqual(suspects(result), [("add0", "error-jumps")])

    def test_missing_statistics_are_not_zeros_and_never_pass(self):
        for cell in "null", "", "N/A":
            table = self.table("Max Value,Min Value", f"DT_FLOAT,ND,2x3,{cell},{cell}")
            result = summary("compare", table, table)
            self.assertEqual((result["verdict"], result["coverage"]), ("error", 0))

    def test_the_last_printed_digit_is_no_fault(self):
        heading = "Max Value,Min Value,L2Norm Value"
        result = summary(
            "compare",
            self.table(heading, "DT_FLOAT,ND,2x3,0.9,0.1,1.00001"),
            self.table(heading, "DT_FLOAT,ND,2x3,0.9,0.1,1"),
        )
        self.assertEqual(result["verdict"], "pass")

    def test_a_padded_format_is_a_warning_and_hides_no_fault(self):
        def padded(tensor):
            return Tensor(tensor.values + [0.0] * len(tensor.values), (1, 1, 16, 16), format="FRACTAL_NZ")

        def run(wrong):
            kernels = chain(MODEL, wrong)
            kernels[3] = kernels[3]._replace(outputs=[padded(kernels[3].outputs[0])])
            kernels[4] = kernels[4]._replace(inputs=[padded(kernels[4].inputs[0]), kernels[4].inputs[1]])
            return summary(
                "compare", write_adump(self.new_folder(), kernels), write_adump(self.new_folder(), chain(MODEL))
            )

        self.assertEqual(suspects(run(None)), [(flat(MATMUL), "format-differs")])
        self.assertIn("FRACTAL_NZ against ND", run(None)["suspects"][0]["reason"])
        self.assertEqual(suspects(run(MATMUL))[0], (flat(MATMUL), "error-jumps"))

    def test_a_cut_table_never_passes(self):
        table = write_mindspore(self.new_folder(), chain(MODEL)) / "statistic.csv"
        golden = write_mindspore(self.new_folder(), chain(MODEL))
        for cut in 14, 60:
            table.write_text((golden / "statistic.csv").read_text()[:-cut])
            self.assertIn("cut short", summary("compare", table, golden, expect=1)["problems"][0])

    @needs_samples
    def test_the_real_mindspore_table(self):
        nodes = self.vis("build", SAMPLES / "statistic")["node"]
        self.assertEqual(nodes["Default/"]["subnodes"], [f"Default_{op}-op0" for op in "Sub Add Cast Div Mul".split()])
        division = nodes["Default_Div-op0"]
        self.assertEqual([slot["Max"] for slot in division["input_data"].values()], ["2.0", "4.0"])
        self.assertEqual([slot["Norm"] for slot in division["output_data"].values()], ["0.5"])


def saved_again(text, separator=",", cell=lambda cell: cell, **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **options).writerows(
        [list(map(cell, row)) for row in csv.reader(text.splitlines())]
    )
    return out.getvalue()


class Spreadsheets(Case):
    def setUp(self):
        super().setUp()
        self.golden = write_mindspore(self.new_folder(), chain(MODEL))
        self.table = write_mindspore(self.new_folder(), chain(MODEL, MATMUL)) / "statistic.csv"
        self.text = self.table.read_text()

    def test_a_table_that_was_saved_again_gives_the_same_result(self):
        text, (heading, rows) = self.text, self.text.split("\n", 1)
        expected = self.vis("compare", self.table, self.golden)
        versions = {
            "BOM and CRLF": "\ufeff" + text.replace("\n", "\r\n"),
            "CR": text.replace("\n", "\r"),
            "other case": heading.upper() + "\n" + rows.replace("input", "INPUT").replace("float32", "FLOAT32"),
            "empty rows": "\n,,,\n" + text.replace("\n", "\n,,,,\n\n"),
            "semicolons": saved_again(text, ";"),
            "decimal commas": saved_again(text, ";", lambda cell: cell.replace(".", ",")),
            "sep line": "sep=;\r\n" + saved_again(text, ";"),
            "tabs": saved_again(text, "\t"),
            "all quoted": saved_again(text, quoting=csv.QUOTE_ALL),
            "rounded times": saved_again(text, cell=lambda cell: "1.73391E+15" if cell.startswith("17339") else cell),
            "no last line end": text.rstrip("\n"),
            "repeated heading": heading + "\n" + rows.replace("\n", "\n" + heading + "\n", 1),
        }
        for name, version in versions.items():
            with self.subTest(name):
                self.table.write_bytes(version.encode())
                self.assertEqual(self.vis("compare", self.table, self.golden), expected)

    def test_what_a_spreadsheet_destroyed_is_named(self):
        first_max = next(csv.DictReader(self.text.splitlines()))["Max Value"]
        for content, words in [
            (self.text.encode("utf-16"), "UTF-16"),
            (b"PK\3\4\0", "workbook"),
            (self.text.encode() + bytes(99), "NUL bytes"),
            (self.text.replace(first_max, "#NAME?", 1).encode(), "statistic.csv:2: Max Value.*formula"),
            (self.text.replace('"(8,16)"', "-816").encode(), "parentheses"),
            (self.text.replace("Slot", "Place").encode(), "no heading 'Slot'"),
        ]:
            with self.subTest(words):
                self.table.write_bytes(content)
                self.assertRegex(self.refused("build", self.table), words)


class Hierarchy(Case):
    def scopes(self, names):
        """For each name, the scopes above it, outermost first."""
        value = noise(0, (2,))
        folder = write_mindspore(self.new_folder(), [Kernel("Op", name, [value], [value]) for name in names])
        nodes = self.vis("build", folder)["node"]

        def above(name):
            parent = nodes[name]["upnode"]
            return [] if parent == "DefaultModel" else [*above(parent), parent.split("/")[-2]]

        return [above(flat(name)) for name in names]

    def test_scopes_are_rebuilt_from_flattened_names(self):
        names = [
            "Gradients/Default/network-WithLossCell/_backbone-AlexNet/fc3-Dense/gradMatMul/MatMul-op37",
            "Gradients/recompute_Default/net-_Inner/Grad_Add/ReduceSum-op2",
            "Default/loss_fn-Loss/Mul-op1",
            "Default/Sub-op0",
            "trans_Cast_0",
            "a-B_c-D_Add-op1",
        ]
        self.assertEqual(self.scopes(names), [name.split("/")[:-1] for name in names])

    @needs_samples
    def test_all_real_names_get_their_true_hierarchy(self):
        tables = [
            [row[3] for row in csv.reader(path.read_text().splitlines()[1:])] for path in SAMPLES.glob("scope/*.csv")
        ]
        self.assertEqual(sum(map(len, tables)), 186)
        for names in tables:
            self.assertEqual(self.scopes(names), [name.split("/")[:-1] for name in names])


class OverflowRecords(Case):
    def test_the_inner_ids_name_the_kernel_and_its_scopes_are_flagged(self):
        for new_form in False, True:
            folder = write_adump(self.new_folder(), chain(MODEL))
            write_overflow(folder, task=5, status=0x400, new_form=new_form, own_task=2)
            write_overflow(folder, task=4, status=0x120, new_form=new_form)
            result = summary("build", folder, expect=1)
            self.assertEqual(suspects(result), [(flat(CAST), "overflow"), (flat(SUM), "overflow")])
            self.assertIn("0x120: floating arithmetic, narrowing to float16", result["suspects"][0]["reason"])
            flagged = {
                name
                for name, node in self.vis("build", folder)["node"].items()
                if node["data"].get("overflow_level") == "critical"
            }
            self.assertEqual(
                flagged,
                {
                    flat(CAST),
                    flat(SUM),
                    "DefaultModel",
                    "Default/",
                    "Default/network-Net/",
                    "Default/network-Net/fc1-Dense/",
                },
            )

    def test_an_overflow_in_both_runs_is_a_warning(self):
        runs = [write_adump(self.new_folder(), chain(MODEL)) for _ in range(2)]
        write_overflow(runs[0], task=6)
        self.assertEqual(summary("compare", *runs)["verdict"], "error")
        write_overflow(runs[1], task=6)
        result = summary("compare", *runs)
        self.assertEqual((result["verdict"], suspects(result)), ("warning", [(flat(ALL_REDUCE), "overflow")]))

    def test_a_status_of_zero_is_no_overflow(self):
        write_overflow(write_adump(self.folder, chain(MODEL)), task=2, status=0)
        self.assertEqual(summary("build", self.folder)["verdict"], "pass")

    def test_unmatched_and_undecoded_records_are_listed_and_never_pass(self):
        write_overflow(write_adump(self.folder, chain(MODEL)), task=99)
        (self.folder / f"Opdebug.Node_OpDebug.3.7.{START}").write_bytes(bytes(64))
        problems = "\n".join(summary("build", self.folder, expect=1)["problems"])
        self.assertIn("task 99 of stream 7", problems)
        first = f"Opdebug.Node_OpDebug.3.7.{START}"
        self.assertRegex(problems, f"not decoded.*1, the first: .*{first}.*msaccucmp.py convert")
